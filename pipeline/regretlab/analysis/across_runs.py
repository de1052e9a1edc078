"""Compares the policies of two published runs, or of two periods."""

import json
from dataclasses import dataclass, replace

import polars as pl

from regretlab.analysis.comparing.grouping import (
    GroupedRounds,
    Grouping,
    list_groups,
    load_groups,
    load_labels,
    stratum_columns,
)
from regretlab.analysis.comparing.periods import Period
from regretlab.analysis.comparing.verdicts import VERDICT_COLUMNS, Rules, judge
from regretlab.errors import InputError
from regretlab.messages.wording import quoted
from regretlab.settings.names import fold
from regretlab.warehouse.published import PublishedRun

COLUMNS = [
    *("a", "b", "comparator_a", "comparator_b"),
    *("regret_a", "regret_b", "avg_regret_a", "avg_regret_b"),
    *VERDICT_COLUMNS,
]
BASES = {
    "comparators": ("comparator",),
    "μ tables": ("oracle_fingerprint",),
    "reward bounds": ("reward_low", "reward_high"),
}
NOISE = "Estimated regret here is not distinguishable from noise."
OTHER_REWARDS = "The runs take their rewards from different columns or expressions."


@dataclass(frozen=True)
class _Part:
    run: PublishedRun
    period: Period | None
    name: str


def compare_runs(
    run_a: PublishedRun,
    run_b: PublishedRun,
    period_a: Period | None = None,
    period_b: Period | None = None,
) -> pl.DataFrame:
    """Policies of the same name, or each with each if there are none. Stricter settings apply."""
    runs = run_a, run_b
    noun = "period" if period_a or period_b else "run"
    parts = _Part(run_a, period_a, f"{noun} A"), _Part(run_b, period_b, f"{noun} B")
    stratum = _common_stratum(run_a, run_b)
    a, b = (_load(part, stratum) for part in parts)
    rules = Rules(
        tolerance=min(run.facts["mix_tolerance"] for run in runs),
        alpha=max(run.facts["alpha"] for run in runs),
        supplied_mu=run_a.facts["comparator"] == "oracle",
        other_bases=[
            name
            for name, columns in BASES.items()
            if any(run_a.facts[column] != run_b.facts[column] for column in columns)
        ],
    )
    found = judge(_together(a, b, run_a.file == run_b.file), _plan(a, b), rules)
    notes = (
        pl.when(pl.col("is_noise_a") | pl.col("is_noise_b")).then(pl.lit(NOISE)),
        pl.when(_reward_of(run_a) != _reward_of(run_b)).then(pl.lit(OTHER_REWARDS)),
        pl.col("note"),
    )
    note = pl.concat_str(notes, separator=" ", ignore_nulls=True).replace("", None)
    return found.with_columns(a="policy_a", b="policy_b", note=note).select(COLUMNS)


def _common_stratum(run_a: PublishedRun, run_b: PublishedRun) -> tuple[str, ...]:
    by_segment = run_a.facts["segment_columns"] == run_b.facts["segment_columns"] != []
    with run_a.connect() as db_a, run_b.connect() as db_b:
        a, b = stratum_columns(db_a, by_segment), stratum_columns(db_b, by_segment)
    # Each run learns its own bands of reward.
    return tuple(name for name in a if name in b and (name != "level" or run_a.file == run_b.file))


def _load(part: _Part, stratum: tuple[str, ...]) -> GroupedRounds:
    """Under labels, since ids mean nothing in another run."""
    windows = (part.period.first_window, part.period.last_window) if part.period else None
    with part.run.connect() as db:
        labels = load_labels(db)
        grouping = Grouping(("policy_id",), stratum, windows)
        rounds = load_groups(db, grouping, list_groups(db, grouping), {})
        policies, spans = db.frame("compare/run_policies"), db.frame("windows").sort("window_id")
    if rounds.groups.is_empty():
        raise InputError(f"There are no rounds in {part.name}.")

    def labelled(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(
            pl.col(name).replace_strict(labels[name], return_dtype=pl.String)
            for name in rows.columns
            if name in labels
        )

    totals = rounds.strata.group_by("group").agg(
        pl.col("regret").sum(), avg_regret=pl.col("regret").sum() / pl.col("weight").sum()
    )
    groups = rounds.groups.join(policies, "policy_id").join(totals, "group").sort("group")
    groups = groups.with_columns(
        name=pl.Series([f"policy {quoted(name)} of {part.name}" for name in groups["policy"]]),
        starts=pl.col("starts").replace_strict(spans["window_id"], spans["window_start"]),
        ends=(pl.col("ends") - 1).replace_strict(spans["window_id"], spans["window_end"]),
    )
    return replace(
        rounds,
        groups=groups,
        strata=labelled(rounds.strata),
        aspects=labelled(rounds.aspects),
        estimated=part.run.facts["comparator"] == "estimated_oracle",
    )


def _together(a: GroupedRounds, b: GroupedRounds, one_run: bool) -> GroupedRounds:
    def both(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
        second = second.with_columns(pl.col("group") + a.groups.height)
        return pl.concat([first, second], how="vertical_relaxed")

    groups = [a.groups, b.groups]
    if a.groups["starts"].dtype != b.groups["starts"].dtype:  # times, and numbers of rounds
        unknown = pl.lit(None, pl.Int64)
        groups = [one.with_columns(starts=unknown, ends=unknown) for one in groups]
    aspects = both(a.aspects, b.aspects)
    return GroupedRounds(
        a.stratum,
        both(*groups),
        both(a.strata, b.strata),
        both(a.versions, b.versions),
        # Each run cuts a feature into its own bins.
        aspects if one_run else aspects.filter(pl.col("kind") != "feature"),
        estimated=a.estimated or b.estimated,
    )


def _plan(a: GroupedRounds, b: GroupedRounds) -> pl.DataFrame:
    first = a.groups.select("policy", a="group")
    second = b.groups.select("policy", b=pl.col("group") + a.groups.height)
    plan = first.join(second, "policy")
    if plan.is_empty():
        plan = first.join(second, how="cross")
    return plan.select("a", "b", family=1, tests=pl.len()).sort("a", "b")


def _reward_of(run: PublishedRun) -> tuple[str, str | None]:
    settings = json.loads(run.facts["settings"])
    derived = {fold(name): sql for name, sql in settings["derive"].items()}
    return fold(settings["reward"]), derived.get(fold(settings["reward"]))
