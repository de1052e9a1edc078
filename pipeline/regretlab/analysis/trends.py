"""Builds `trends`: whether a policy chose better in its last quarter than in the one before.

A gap also moves when the level of reward does, and when μ gets a new version. Neither is learning.
"""

from dataclasses import replace

import polars as pl

from regretlab.analysis.comparing import plans
from regretlab.analysis.comparing.grouping import QUERIES, list_groups
from regretlab.analysis.comparing.verdicts import VERDICT_COLUMNS, judge
from regretlab.analysis.comparisons import RunComparer, fitted
from regretlab.messages.progress import Progress
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

CHANGE = ("change", "change_low", "change_high")
COLUMNS = pl.Schema(
    {
        **dict.fromkeys(("policy", "segment", "trend", "comparator"), pl.String()),
        **VERDICT_COLUMNS,
        **dict.fromkeys((*CHANGE, "level_ratio"), pl.Float64()),
    }
)
ADJUSTED = ("adjusted_diff", "adjusted_low", "adjusted_high")
QUARTERS = {3: "the quarter before", 4: "the last quarter"}
ONE_MU = "The trend is taken under one μ, the mean of the versions."
# New versions decide the trend once they move regret by more than both of these shares.
_SHARE_OF_REGRET, _SHARE_OF_CHANGE = 0.1, 0.5


@step(reads=[*QUERIES, "compare/rescored_strata"], makes={"trends": "main"})
def build_trends(db: Database, settings: Settings, progress: Progress) -> None:
    run = RunComparer.of(db, settings, progress)
    overall = fitted(_trends(run, ["policy"]), COLUMNS)
    if (by_segment := run.in_the_only_segment(overall)) is None:
        by_segment = fitted(_trends(run, ["policy", "segment"]), COLUMNS)
    db.store("trends", pl.concat([overall, by_segment]))


def _trends(run: RunComparer, scope: list[str]) -> pl.DataFrame:
    within = [f"{one}_id" for one in scope]
    grouping = run.grouping([*within, "quarter"])
    groups = list_groups(run.db, grouping)
    plan = plans.each_with_previous(groups, within)
    if plan.is_empty():
        return pl.DataFrame(schema=COLUMNS)
    groups = groups.with_columns(name=pl.col("quarter").replace_strict(QUARTERS))
    rounds = run.load(grouping, groups)
    found = _whatever_the_level(judge(rounds, plan, run.rules))

    if not rounds.versions.is_empty() and not run.settings.scores:
        gaps = run.db.frame("compare/rescored_strata", grouping=grouping)
        gaps = gaps.join(groups.select("group", *grouping.by), grouping.by).drop(grouping.by)
        keys = ["group", *grouping.stratum]
        strata = rounds.strata.update(gaps, keys)
        found = _under_one_mu(found, judge(replace(rounds, strata=strata), plan, run.rules))

    trend = (
        pl.when(pl.col("change").is_null() | pl.col("hidden_context"))
        .then(pl.lit("unknown"))
        .when(pl.col("change_high") < 0)
        .then(pl.lit("improving"))
        .when(pl.col("change_low") > 0)
        .then(pl.lit("worsening"))
        .otherwise(pl.lit("flat"))
    )
    return found.with_columns(
        **{one: run.label(one, "_a") for one in scope},
        trend=trend,
        comparator=pl.lit(run.settings.comparator),
    )


def _whatever_the_level(found: pl.DataFrame) -> pl.DataFrame:
    """A level may scale every gap or leave them alone, so the interval covers both."""
    base = pl.col("base_regret")
    value, low, high = plain = [pl.col(name) for name in ADJUSTED]
    scaled = [one + (one + base) * (1 / pl.col("level_ratio") - 1) for one in plain]
    return found.with_columns(
        change=pl.when(scaled[0].abs() < value.abs()).then(scaled[0]).otherwise(value),
        change_low=pl.min_horizontal(low, scaled[1]),
        change_high=pl.max_horizontal(high, scaled[2]),
        scaled_diff=scaled[0],
    )


def _under_one_mu(found: pl.DataFrame, rescored: pl.DataFrame) -> pl.DataFrame:
    """Takes the change from `rescored`, or has none where the new versions moved regret more."""
    change = rescored["adjusted_diff"]
    ends = ("adjusted_diff", "scaled_diff")
    nearest = pl.lit(change).clip(pl.min_horizontal(ends), pl.max_horizontal(ends))
    slight = (nearest - change).abs() <= pl.max_horizontal(
        _SHARE_OF_REGRET * pl.col("base_regret"), _SHARE_OF_CHANGE * pl.lit(change).abs()
    )
    new_mu = pl.col("different_mu")
    return found.with_columns(
        *(
            pl.when(~new_mu).then(name).when(slight).then(rescored[source]).alias(name)
            for name, source in zip(CHANGE, ADJUSTED, strict=True)
        ),
        note=pl.when(new_mu & slight)
        .then(pl.concat_str("note", pl.lit(ONE_MU), separator=" ", ignore_nulls=True))
        .otherwise("note"),
    )
