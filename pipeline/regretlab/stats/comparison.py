"""Groups compared on the strata they share, with a verdict on their mixes.

Results are columns with one entry per comparison. Differences are a minus b, per round.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretlab.stats.adjustment import ROUNDING, Adjusted, adjust, best_rewards, unless_rounding
from regretlab.stats.arrays import Flags, Floats
from regretlab.stats.groups import Aligned
from regretlab.stats.mix_distance import MixDistance, measure_distance

Columns = dict[str, NDArray[Any]]

MATCHED, UNDETERMINED, MISMATCHED = range(3)  # the worst of several verdicts is their maximum
STATUSES = ("matched", "undetermined", "mismatched")
DRIVERS = 2
REWARD_FIGURES = ("reward_diff", "reward_low", "reward_high", "lift", "lift_low", "lift_high")

# The mix matters, however close, once it explains this much of the raw difference and the regret.
_MATERIAL_SHARE_OF_DIFFERENCE = 0.5
_MATERIAL_SHARE_OF_REGRET = 0.05
# Mixes that differ only as chance would have them are matched within these limits.
_CHANCE_OVERLAP = 0.95
_CHANCE_SHARE_OF_REGRET = 0.1
_CHANCE_TOLERANCES = 10


def compare(
    table: Aligned,
    *,
    tolerance: float,
    alpha: float,
    estimate_variance: Callable[[Aligned], Floats] | None = None,
) -> Columns:
    """Regret and reward under one mix. The figures are NaN where no stratum is shared."""
    distance = measure_distance(table)
    gap, reward = adjust(table, "gap"), adjust(table, "reward")
    regret = np.maximum(np.abs(gap.raw_a), np.abs(gap.raw_b))
    raw = unless_rounding(gap.raw_a - gap.raw_b, regret)
    mix_effect = unless_rounding(raw - gap.difference, regret)
    estimate_noise = estimate_variance(table) if estimate_variance else 0.0
    low, high = gap.interval(estimate_noise)
    overlap = np.minimum(
        *(table.total(w * table.is_shared) / table.total(w) for w in table.sums("weight"))
    )

    beyond_chance = distance.p_value < alpha / table.plan.tests
    material = np.maximum(
        _MATERIAL_SHARE_OF_DIFFERENCE * np.abs(raw), _MATERIAL_SHARE_OF_REGRET * regret
    )
    harmless = (overlap >= _CHANCE_OVERLAP) & (
        np.abs(mix_effect) <= _CHANCE_SHARE_OF_REGRET * regret
    )
    status = np.select(
        [
            (overlap == 0) & (distance.p_value < alpha),
            overlap == 0,
            beyond_chance & (np.abs(mix_effect) > material),
        ],
        [MISMATCHED, UNDETERMINED, MISMATCHED],
        _verdict(distance, beyond_chance, harmless, tolerance, alpha),
    )
    best_a, best_b = best_rewards(table)
    are_positive = (best_a > 0) & (best_b > 0)
    rounds_a, rounds_b = (np.rint(table.total(n)).astype(np.int64) for n in table.sums("rounds"))
    return {
        "rounds_a": rounds_a,
        "rounds_b": rounds_b,
        "raw_diff": raw,
        "adjusted_diff": gap.difference,
        "adjusted_low": low,
        "adjusted_high": high,
        "mix_effect": mix_effect,
        "estimate_margin": gap.quantile * np.sqrt(estimate_noise),
        **reward_figures(reward),
        "overlap": overlap,
        "tv_distance": distance.observed,
        "p_value": distance.p_value,
        "status": status,
        "reversed": ((high < 0) & (raw > 0)) | ((raw < 0) & (low > 0)),
        "base_regret": gap.base,
        "base_best": best_b,
        "best_diff": best_a - best_b,
        "level_ratio": np.divide(best_a, best_b, out=np.ones(raw.size), where=are_positive),
        **_drivers(table),
    }


def reward_figures(reward: Adjusted) -> Columns:
    """REWARD_FIGURES, and the `level` of reward that they are a change in."""
    figures = (reward.difference, *reward.interval(), *reward.lift())
    level = np.maximum(np.abs(reward.base), np.abs(reward.base + reward.difference))
    return dict(zip(REWARD_FIGURES, figures, strict=True)) | {"level": level}


def compare_mixes(table: Aligned, *, tolerance: float, alpha: float) -> Columns:
    """A verdict on something that is not adjusted for, such as the offers or a feature."""
    distance = measure_distance(table)
    beyond_chance = distance.p_value < alpha / table.plan.tests
    return {
        "status": _verdict(distance, beyond_chance, np.True_, tolerance, alpha),
        "tv_distance": distance.observed,
        "p_value": distance.p_value,
        **_drivers(table),
    }


def versions_differ(table: Aligned, tolerance: float) -> Flags:
    """With μ versions as strata: whether the groups saw others, or clearly other shares of them."""
    weights, squares = table.sums("weight"), table.sums("weight_w2")
    distance = table.total(np.abs(table.shares(weights[0]) - table.shares(weights[1]))) / 2
    size = np.minimum(
        *(table.total(w) ** 2 / table.total(q) for w, q in zip(weights, squares, strict=True))
    )
    by_chance = np.sqrt(table.total(table.is_shared) / size)
    return (table.total(~table.is_shared) > 0) | (distance > tolerance + by_chance)


def _verdict(
    distance: MixDistance,
    beyond_chance: Flags,
    harmless: Flags | np.bool_,
    tolerance: float,
    alpha: float,
) -> NDArray[np.integer]:
    close = np.minimum(distance.observed, distance.upper_bound) <= tolerance + ROUNDING
    # α is not shared out here, since many comparisons are no reason to trust each one more. The
    # bound keeps out logs that are too short to have shown a difference.
    by_chance = (distance.p_value >= alpha) & (
        distance.upper_bound <= _CHANCE_TOLERANCES * tolerance
    )
    return np.select(
        [close | (by_chance & harmless), beyond_chance], [MATCHED, MISMATCHED], UNDETERMINED
    )


def _drivers(table: Aligned) -> Columns:
    """The strata whose shares differ most, largest first, or else -1, with each group's share."""
    shares_a, shares_b = map(table.shares, table.sums("weight"))
    # Rounded, so that a tie goes the same way however the sums were added up.
    shift = np.abs(shares_a - shares_b).round(12)
    # Of equals the first is named, and a's strata come before those that only b met.
    rank = np.arange(shift.size) + shift.size * (table.entry_a < 0)
    columns = {}
    for place in range(DRIVERS):
        largest = np.maximum.reduceat(shift, table.starts)
        top = np.where(shift == table.each(largest), rank, 2 * shift.size)
        line = np.minimum.reduceat(top, table.starts) % shift.size
        shift[line] = 0
        columns[f"driver_{place}"] = np.where(largest > 0, table.stratum[line], -1)
        columns[f"driver_{place}_a"], columns[f"driver_{place}_b"] = shares_a[line], shares_b[line]
    return columns
