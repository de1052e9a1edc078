"""Judges a plan of comparisons: the figures, the flags, and the sentences that explain them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from regretlab.analysis.comparing import reasons
from regretlab.analysis.comparing.grouping import GroupedRounds
from regretlab.analysis.comparing.measuring import Measurer
from regretlab.messages.progress import Progress, silent
from regretlab.stats.comparison import MATCHED, STATUSES

FIGURES = (
    *("raw_diff", "adjusted_diff", "adjusted_low", "adjusted_high", "mix_effect"),
    *("reward_diff", "reward_low", "reward_high", "overlap", "tv_distance", "p_value"),
)
VERDICT_COLUMNS = pl.Schema(
    {
        **dict.fromkeys(("rounds_a", "rounds_b"), pl.Int64()),
        **dict.fromkeys(FIGURES, pl.Float64()),
        "mix_status": pl.String(),
        **dict.fromkeys(("reversed", "different_mu", "disjoint_periods", "flagged"), pl.Boolean()),
        **dict.fromkeys(("reason", "note"), pl.String()),
        **dict.fromkeys(("lift", "lift_low", "lift_high"), pl.Float64()),
        "rank_by": pl.String(),
        "hidden_context": pl.Boolean(),
        "differing": pl.List(pl.String()),
    }
)
NEW_VERSIONS = "μ versions, and a new μ can look like learning"


@dataclass(frozen=True)
class Rules:
    tolerance: float
    alpha: float
    supplied_mu: bool
    other_bases: Sequence[str] = ()  # what else sets the groups apart, such as "reward bounds"
    progress: Progress = silent


def judge(rounds: GroupedRounds, plan: pl.DataFrame, rules: Rules, rest: str = "") -> pl.DataFrame:
    """One row per row of a plan that has any, with VERDICT_COLUMNS and more.

    The groups need a `name` for sentences, and `rest` names the rest of a family. Each of their
    columns comes back twice, ending in _a and _b.
    """
    measurer = Measurer(rounds, plan, rules.tolerance, rules.alpha, rules.progress)
    found = pl.concat(
        [
            _with_groups(plan, rounds.groups, rest),
            measurer.differences(partial(reasons.stratum_name, rounds.labels)),
        ],
        how="horizontal",
    )
    bases = pl.lit(" and ".join(rules.other_bases) or None, pl.String)
    found = _with_aspects(found, measurer).with_columns(
        bases=bases.fill_null(pl.when(measurer.different_versions()).then(pl.lit(NEW_VERSIONS))),
        hidden_context=pl.col("distorted_a") | pl.col("distorted_b"),
        worst=pl.max_horizontal("status", "aspect_status"),
        least_p_value=pl.min_horizontal("p_value", "aspect_p_value"),
        disjoint_periods=(
            (pl.col("ends_a") <= pl.col("starts_b")) | (pl.col("ends_b") <= pl.col("starts_a"))
        ).fill_null(False),
    )
    different_mu = pl.col("bases").is_not_null()
    unsound = different_mu | pl.col("hidden_context")
    return found.with_columns(
        mix_status=pl.col("worst").replace_strict(dict(enumerate(STATUSES))),
        different_mu=different_mu,
        flagged=(pl.col("worst") != MATCHED) | unsound,
        rank_by=pl.when(~unsound & rules.supplied_mu)
        .then(pl.lit("regret"))
        .otherwise(pl.lit("reward")),
        reason=reasons.reasons(found, rules.tolerance),
        note=reasons.notes(found),
    )


def _with_groups(plan: pl.DataFrame, groups: pl.DataFrame, rest: str) -> pl.DataFrame:
    a, b = (groups.select(pl.all().gather(plan[one]).name.suffix(f"_{one}")) for one in ("a", "b"))
    of_rest = {
        "name_b": pl.lit(rest),
        "starts_b": pl.col("starts_a").min().over("family"),
        "ends_b": pl.col("ends_a").max().over("family"),
        "distorted_b": pl.col("distorted_a").any().over("family"),
    }
    against_rest = pl.col("b").is_null()
    return pl.concat([plan, a, b], how="horizontal").with_columns(
        **{name: pl.when(against_rest).then(new).otherwise(name) for name, new in of_rest.items()},
        against_rest=against_rest,
    )


def _with_aspects(found: pl.DataFrame, measurer: Measurer) -> pl.DataFrame:
    """Adds what differs besides the strata. Only the worst aspect is described."""
    parts = list(measurer.differing_aspects(partial(reasons.bin_name, measurer.rounds.labels)))
    if not parts:
        return found.with_columns(
            aspect_status=MATCHED,
            aspect_p_value=pl.lit(None, pl.Float64),
            aspect_reason=pl.lit(None, pl.String),
            differing=pl.lit([], pl.List(pl.String)),
        )
    aspects = pl.concat(parts).filter(pl.col("status") == pl.col("status").max().over("comparison"))
    worst = (
        aspects.sort("kind", "tv_distance", descending=[False, True], maintain_order=True)
        .group_by("comparison")
        .agg(
            pl.exclude("p_value").first(),
            aspect_p_value=pl.col("p_value").min(),
            differing=pl.col("aspect").unique(maintain_order=True),
            features=pl.col("aspect").filter(pl.col("kind") == "feature"),
        )
    )
    worst = worst.select(
        "comparison",
        "aspect_p_value",
        "differing",
        aspect_status="status",
        aspect_reason=reasons.aspect_reasons(worst),
    )
    return found.join(worst, "comparison", "left", maintain_order="left").with_columns(
        pl.col("aspect_status").fill_null(MATCHED), pl.col("differing").fill_null([])
    )
