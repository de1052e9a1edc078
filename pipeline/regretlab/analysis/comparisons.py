"""Builds `comparisons`: every two figures that a run sets beside each other."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from regretlab.analysis.comparing import footing, plans
from regretlab.analysis.comparing.grouping import (
    OFFER_KINDS,
    CountUnits,
    Grouping,
    Rows,
    Strata,
    labelled,
    load_labels,
    load_sums,
    stratum_columns,
)
from regretlab.analysis.comparing.hours import Hours, hour_totals
from regretlab.analysis.comparing.measuring import GroupedRounds
from regretlab.analysis.comparing.timing import REWARD_SUMS, Bridges, in_time
from regretlab.analysis.comparing.turns import Turns
from regretlab.analysis.comparing.uniform_play import uniform_sums
from regretlab.analysis.comparing.verdicts import (
    TIME_COLUMNS,
    VERDICT_COLUMNS,
    Rules,
    judge,
    table_of,
)
from regretlab.analysis.reward_history import Windows
from regretlab.analysis.slates import count_slates
from regretlab.domain.log import Log
from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.messages.progress import Progress
from regretlab.messages.wording import listed, quoted, suggestion
from regretlab.settings import Settings
from regretlab.stats.adjustment import SUMS
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.comparison import Columns
from regretlab.stats.footing import UNIFORM_SUMS
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.once import once

COLUMNS = {
    **dict.fromkeys(("dimension", "policy", "segment", "a", "b", "comparator"), pa.string()),
    **VERDICT_COLUMNS,
    "against_rest": pa.bool_(),
    **TIME_COLUMNS,
    **dict.fromkeys(("misled_by_time", "other_hours"), pa.bool_()),
    "widened_for": pa.string(),
}
PLURALS = {"policy": "policies", "segment": "segments", "window": "windows"}
QUERIES = ("labels", "stratum_columns", "stratum_sums", "aspect_sums", "estimate_errors")

Verdicts = dict[str, Any]  # a part for `table_of`


@dataclass(frozen=True)
class RunComparer:
    db: Database
    settings: Settings
    strata: Strata
    stratum: tuple[str, ...]
    rules: Rules
    count_units: CountUnits | None
    bridges: Bridges

    @property
    def has_times(self) -> bool:
        return bool(self.db.value("log").clock != "file_order")

    @cached_property
    def turns(self) -> Turns:
        hours = partial(self.db.value("rounds").by_hour, "window_id")
        windows = self.db.value("log_windows")
        return Turns(self.strata, windows, hours, in_shares=self.bridges.floor >= 0)

    def count(self, kind: str) -> int:
        return len(self.strata.labels[f"{kind}_id"])

    def grouping(self, by: Sequence[str]) -> Grouping:
        return Grouping(tuple(by), tuple(name for name in self.stratum if name not in by))

    def grouped(
        self, grouping: Grouping, groups: Columns, group_of_slot: Integers
    ) -> GroupedRounds:
        entries = self.strata.rows.grouped(group_of_slot, grouping.stratum)
        if self.count_units:
            entries = replace(entries, groups=self.count_units(grouping, groups, entries))
        return GroupedRounds(self.strata, groups, group_of_slot, entries)

    def scopes(self, found: Columns, within: Sequence[str]) -> Verdicts:
        """The policy and segment within which each comparison was made, and its comparator."""
        names = (name for name in ("policy_id", "segment_id") if name in within)
        labels = {
            name[:-3]: labelled(found[f"{name}_a"], self.strata.labels[name]) for name in names
        }
        return labels | {"comparator": self.settings.comparator}

    def compare(
        self, kind: str, within: Sequence[str], segments: Sequence[int] = (), since: int = 0
    ) -> Verdicts:
        """Policies, segments or windows, among those that agree in the columns `within`."""
        grouping = self.grouping([*within, f"{kind}_id"])
        grouping = replace(grouping, segments=segments, since=since)
        grouping = replace(grouping, across_segments=kind == "segment")
        groups, group_of_slot = self.strata.groups(grouping)
        ids = groups[f"{kind}_id"]
        if kind == "window":
            labels = shown = {one: str(one) for one in np.unique(ids).tolist()}
        else:
            labels = dict(self.strata.labels[f"{kind}_id"])
            shown = {one: quoted(label) for one, label in labels.items()}
        groups |= {"label": labelled(ids, labels), "name": f"{kind} " + labelled(ids, shown)}
        if kind == "window":
            pairings = plans.each_with_previous(groups, within)
        else:
            control = (groups["label"] == self.bridges.control) & (kind == "policy")
            pairings = plans.each_with_each(groups, within, control)
            pairings = replace(pairings, slides=bool(since or {"recent", "period"} & set(within)))
        if not pairings.a.size:
            return {}
        groups["scope"] = plans.families(groups, within)
        rounds = self.grouped(grouping, groups, group_of_slot)
        timed = None
        if kind == "policy":
            bridges, gaps = self.bridges if self.has_times else None, not self.rules.supplied_mu
            timed = partial(in_time, rounds, pairings, self.stratum, bridges, gaps=gaps)
        found = judge(rounds, pairings, self.rules, f"the other {PLURALS[kind]}", timed)
        found["label_b"][found["against_rest"]] = f"(other {PLURALS[kind]})"
        sides = {"dimension": kind, "a": found["label_a"], "b": found["label_b"]}
        return found | sides | self.scopes(found, within)

    def outcome_differences(self, sums: pl.DataFrame, within: Sequence[str]) -> Verdicts:
        """Every two policies in another outcome, whose sums by stratum bear the reward's names."""
        rows = self.strata.rows
        outcome = rows.summed(sums, REWARD_SUMS)
        strata = replace(self.strata, rows=replace(rows, sums={**rows.sums, **outcome}), aspects={})
        bridges = Bridges(self.bridges.control, by_hour=self.bridges.by_hour)
        return replace(self, strata=strata, bridges=bridges).compare("policy", within)

    def in_the_only_segment(self, overall: Verdicts) -> Verdicts | None:
        """With one segment, the figures within it are the overall ones."""
        first, *others = self.strata.labels["segment_id"].values()
        return None if others else overall | {"segment": first}

    def across_segments(self) -> "RunComparer":
        """Without what the columns of the segment say, since no two segments share that."""
        strata, shared = self.strata, self.db.frame("shared_contexts")
        new_ids = np.zeros(shared["context_id"].to_numpy().max() + 1, np.int32)
        new_ids[shared["context_id"]] = shared["shared_id"]
        segment = {name.lower() for name in self.db.value("log").segment}
        aspects = {
            (kind, name): rows.with_contexts(new_ids)
            for (kind, name), rows in strata.aspects.items()
            if kind != "feature" or name.lower() not in segment
        }
        names = dict(shared.select("shared_id", "shared_context").iter_rows())
        rows, labels = strata.rows.with_contexts(new_ids), {**strata.labels, "context_id": names}
        return replace(self, strata=replace(strata, rows=rows, aspects=aspects, labels=labels))


@step()
def shared_columns(log: Log) -> list[int]:
    """The places, from 1, of the context columns that are not also the segment."""
    segment = {fold(name) for name in log.segment}
    return [place for place, name in enumerate(log.context, 1) if fold(name) not in segment]


@step(
    reads=[
        *(f"compare/{name}" for name in QUERIES),
        "compare/rescored_strata",
        "phases",
        "shared_contexts",
        "uniform_strata",
        *footing.READS,
    ],
    makes={"hour_totals": "work", "lost_rows": "work"},
    stage="Comparing",
)
def run_comparer(
    db: Database, settings: Settings, progress: Progress, log_windows: Windows
) -> RunComparer:
    stratum = stratum_columns(db, with_segment=True)
    kinds = OFFER_KINDS * settings.has_offers + ("feature",) * bool(settings.feature)
    sums = load_sums(db, stratum, weighted=bool(settings.weight), kinds=kinds)
    distorts = pl.col("policy_id").is_in(db.value("distorting_policies"))
    known = db.frame("phases").with_columns(distorts=distorts.cast(int))
    strata = replace(Strata.of(*sums, known), labels=load_labels(db))
    strata = _with_footing(db, settings, strata)
    if settings.estimate_oracle:
        errors = _estimate_errors(
            db.frame("compare/estimate_errors", stratum=stratum[1:]), strata.rows
        )
        strata = replace(strata, estimate_errors=errors)
    supplied = settings.comparator == "oracle"
    rules = Rules(
        settings.mix_tolerance,
        settings.alpha,
        supplied,
        progress=progress,
        from_scores=bool(settings.scores),
        incident=log_windows.incident,
    )
    uniform = once(lambda: uniform_sums(db.frame("uniform_strata"), strata.rows))
    gaps = once(lambda: None if settings.scores else _gaps_under_one_mu(db, strata.rows, stratum))
    control = _control(settings, strata.labels["policy_id"].values())
    db.store("hour_totals", hours := hour_totals(db, strata))  # for `compare`
    bridges = Bridges(control, uniform, gaps, settings.reward_bounds[0], Hours.of(hours, strata))
    counter = db.value("units").counter(strata.rows) if settings.unit else None
    if settings.slate and not settings.unit:
        counter = partial(count_slates, db.value("slate_effects"), strata.rows)
    return RunComparer(db, settings, strata, stratum, rules, counter, bridges)


def _with_footing(db: Database, settings: Settings, strata: Strata) -> Strata:
    lost, uniform = pl.DataFrame(), None
    if db.value("ledger").rejected:
        db.store("lost_rows", lost := footing.lost_rows(db, strata))  # for `compare`
    if db.value("has_propensities") and not settings.slate:
        uniform = partial(db.frame, "compare/uniform_slots", sums=UNIFORM_SUMS)
    return footing.with_footing(strata, settings.reward_bounds[0], lost, uniform)


def _gaps_under_one_mu(db: Database, rows: Rows, stratum: Sequence[str]) -> dict[str, Floats]:
    if not np.ptp(rows.codes["version"]):
        return {name: rows.sums[name] for name in SUMS["gap"]}
    gaps = db.frame("compare/rescored_strata", stratum=stratum[1:], only_late=False)
    return rows.summed(gaps, SUMS["gap"])


def _control(settings: Settings, policies: Collection[str]) -> str | None:
    if settings.control is None or settings.control in policies:
        return settings.control
    raise InputError(
        f"--control {quoted(settings.control)} is not a policy of the rounds that were scored,"
        f" which are {listed(policies)}.{suggestion(settings.control, policies)} Name one of"
        " them, or name the column that has it with --policy."
    )


def _estimate_errors(cells: pl.DataFrame, rows: Rows) -> csr_array:
    """A round counts against the action played, and for the best one. A mean that no round of its
    version played has no error of its own."""
    means, errors = (
        cells[f"played_{name}"].append(cells[f"best_{name}"]).fill_null(0).to_numpy()
        for name in ("mean", "error")
    )
    shape = rows.slot.size, int(means.max(initial=0)) + 1
    return csr_array((errors, (np.tile(rows.find(cells), 2), means)), shape)


def _tested(*parts: Verdicts) -> pa.Table:
    return table_of(parts, COLUMNS | {"least_p_value": pa.float64()})


# Each kind is a step of its own, so that they can be made side by side.
@step()
def compared_policies(run_comparer: RunComparer) -> pa.Table:
    run = run_comparer
    if run.count("policy") < 2:
        return _tested()
    overall = run.compare("policy", [])
    return _tested(overall, run.in_the_only_segment(overall) or {})


@step()
def compared_in_segments(run_comparer: RunComparer) -> pa.Table:
    if min(map(run_comparer.count, ("policy", "segment"))) < 2:
        return _tested()
    return _tested(run_comparer.compare("policy", ["segment_id"]))


@step(makes={"mix_tests": "temp"})
def list_mix_tests(
    db: Database, compared_in_segments: pa.Table, compared_policies: pa.Table
) -> None:
    """Within a segment, only a mismatch counts. `tests` is how many comparisons there were."""
    found = pa.concat_tables([compared_policies, compared_in_segments])
    tested = found.append_column("tests", pa.repeat(len(found), len(found)))
    counts = pc.or_(found["segment"].is_null(), pc.equal(found["mix_status"], "mismatched"))
    db.store("mix_tests", tested.filter(counts))


@step()
def compared_lately(run_comparer: RunComparer) -> pa.Table:
    if run_comparer.count("policy") < 2:
        return _tested()
    return _tested(run_comparer.compare("policy", ["recent"]) | {"dimension": "policy_recent"})


@step()
def compared_segments(run_comparer: RunComparer) -> pa.Table:
    if run_comparer.count("segment") < 2:
        return _tested()
    return _tested(run_comparer.across_segments().compare("segment", ["policy_id"]))


@step()
def compared_windows(run_comparer: RunComparer) -> pa.Table:
    return _tested(run_comparer.compare("window", ["policy_id"]))


@step(makes={"comparisons": "main"})
def build_comparisons(
    db: Database,
    compared_policies: pa.Table,
    compared_in_segments: pa.Table,
    compared_lately: pa.Table,
    compared_segments: pa.Table,
    compared_windows: pa.Table,
) -> None:
    of_policies = compared_policies, compared_in_segments, compared_lately
    found = pa.concat_tables([*of_policies, compared_segments, compared_windows])
    db.store("comparisons", found.select([*COLUMNS]))
