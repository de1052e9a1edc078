"""Builds `comparisons`: every two figures that a run sets beside each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from regretlab.analysis.comparing import plans
from regretlab.analysis.comparing.grouping import (
    QUERIES,
    GroupedRounds,
    Grouping,
    Labels,
    list_groups,
    load_groups,
    load_labels,
    stratum_columns,
)
from regretlab.analysis.comparing.verdicts import VERDICT_COLUMNS, Rules, judge
from regretlab.domain.log import Log
from regretlab.domain.names import fold
from regretlab.messages.progress import Progress
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

COLUMNS = pl.Schema(
    {
        **dict.fromkeys(("dimension", "policy", "segment", "a", "b", "comparator"), pl.String()),
        **VERDICT_COLUMNS,
        "against_rest": pl.Boolean(),
    }
)
PLURALS = {"policy": "policies", "segment": "segments", "window": "windows"}
MOST_POLICIES_BY_PERIOD = 12
MOST_SEGMENTS_BY_PERIOD = 8


@dataclass(frozen=True)
class RunComparer:
    db: Database
    settings: Settings
    labels: Labels
    stratum: tuple[str, ...]
    rules: Rules

    @classmethod
    def of(cls, db: Database, settings: Settings, progress: Progress) -> "RunComparer":
        supplied = settings.comparator == "oracle"
        rules = Rules(settings.mix_tolerance, settings.alpha, supplied, progress=progress)
        return cls(db, settings, load_labels(db), stratum_columns(db, with_segment=True), rules)

    def grouping(self, by: Sequence[str]) -> Grouping:
        return Grouping(tuple(by), tuple(name for name in self.stratum if name not in by))

    def load(self, grouping: Grouping, groups: pl.DataFrame) -> GroupedRounds:
        labels = self.labels
        if grouping.across_segments:
            shared = dict(self.db.frame("compare/shared_labels").iter_rows())
            labels = {**labels, "context_id": shared}
        return load_groups(
            self.db,
            grouping,
            groups,
            labels,
            weighted=bool(self.settings.weight),
            versions=groups["first_version"].min() != groups["last_version"].max(),
            aspects=bool(self.settings.has_offers or self.settings.feature),
            units=bool(self.settings.unit),
            estimated=self.settings.estimate_oracle,
        )

    def label(self, kind: str, suffix: str = "") -> pl.Expr:
        ids = pl.col(f"{kind}_id{suffix}")
        if kind == "window":
            return ids.cast(pl.String)
        return ids.replace_strict(self.labels[f"{kind}_id"], return_dtype=pl.String)

    def compare(
        self, kind: str, within: Sequence[str], segments: Sequence[int] = ()
    ) -> pl.DataFrame:
        """Policies, segments or windows, among those that agree in the columns `within`."""
        grouping = self.grouping([*within, f"{kind}_id"])
        grouping = replace(grouping, segments=segments, across_segments=kind == "segment")
        groups = list_groups(self.db, grouping)
        choose = plans.each_with_previous if kind == "window" else plans.each_with_each
        plan = choose(groups, within)
        if plan.is_empty():
            return pl.DataFrame(schema=COLUMNS)
        named = self.load(grouping, groups.with_columns(name=self._name(kind)))
        found = judge(named, plan, self.rules, f"the other {PLURALS[kind]}")
        scopes = [one for one in ("policy", "segment") if f"{one}_id" in within]
        return found.with_columns(
            **{scope: self.label(scope, "_a") for scope in scopes},
            a=self.label(kind, "_a"),
            b=self.label(kind, "_b").fill_null(f"(other {PLURALS[kind]})"),
            comparator=pl.lit(self.settings.comparator),
        )

    def in_the_only_segment(self, overall: pl.DataFrame) -> pl.DataFrame | None:
        """With one segment, the figures within it are the overall ones."""
        first, *others = self.labels["segment_id"].values()
        return None if others else overall.with_columns(segment=pl.lit(first))

    def _name(self, kind: str) -> pl.Expr:
        if kind == "window":
            return pl.format("window {}", "window_id")
        names = {key: f"{kind} {quoted(label)}" for key, label in self.labels[f"{kind}_id"].items()}
        return pl.col(f"{kind}_id").replace_strict(names)


@step()
def shared_columns(log: Log) -> list[int]:
    """The places, from 1, of the context columns that are not also the segment."""
    segment = {fold(name) for name in log.segment}
    return [place for place, name in enumerate(log.context, 1) if fold(name) not in segment]


@step(
    reads=[*QUERIES, "compare/shared_labels"],
    makes={"comparisons": "main", "mix_tests": "temp"},
    stage="Comparing",
)
def build_comparisons(db: Database, settings: Settings, progress: Progress) -> None:
    run = RunComparer.of(db, settings, progress)
    parts = []
    if len(run.labels["policy_id"]) > 1:
        overall = run.compare("policy", [])
        if (by_segment := run.in_the_only_segment(overall)) is None:
            by_segment = run.compare("policy", ["segment_id"])
        parts += [("policy", overall), ("policy", by_segment)]
        parts += [("policy_recent", run.compare("policy", ["recent"]))]
    if len(run.labels["segment_id"]) > 1:
        parts += [("segment", run.compare("segment", ["policy_id"]))]
    parts += [("window", run.compare("window", ["policy_id"]))]
    columns = pl.Schema({**COLUMNS, "least_p_value": pl.Float64()})
    found = pl.concat(
        fitted(part, columns).with_columns(dimension=pl.lit(name)) for name, part in parts
    )
    db.store("comparisons", found.select(COLUMNS.names()))
    db.store("mix_tests", found.filter(dimension="policy"))


@step(
    reads=[*QUERIES, "recent_periods", "compare/largest_segments"],
    makes={"period_comparisons": "work"},
)
def build_period_comparisons(db: Database, settings: Settings, progress: Progress) -> None:
    """Policies against each other in each recent period, for the report's explorer."""
    run = RunComparer.of(db, settings, progress)
    columns = pl.Schema({**COLUMNS, "period_a": pl.Int64()})
    parts = [pl.DataFrame(schema=columns)]
    if 1 < len(run.labels["policy_id"]) <= MOST_POLICIES_BY_PERIOD:
        parts.append(fitted(run.compare("policy", ["period"]), columns))
        if len(run.labels["segment_id"]) > 1:
            largest = db.frame("compare/largest_segments", most=MOST_SEGMENTS_BY_PERIOD)
            by_segment = run.compare(
                "policy", ["period", "segment_id"], largest["segment_id"].to_list()
            )
            parts.append(fitted(by_segment, columns))
    periods = db.frame("recent_periods").with_columns(
        period_a=pl.col("first_window").cast(pl.Int64)
    )
    found = pl.concat(parts).join(periods, "period_a", maintain_order="left").drop("period_a")
    db.store("period_comparisons", found.with_columns(dimension=pl.lit("policy")))


def fitted(found: pl.DataFrame, columns: pl.Schema) -> pl.DataFrame:
    """With just these columns, null where it had none."""
    return found.match_to_schema(
        columns, missing_columns="insert", extra_columns="ignore", integer_cast="upcast"
    )
