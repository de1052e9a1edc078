"""How much more one group earns than another: at the same time, or through a bridge."""

from dataclasses import replace

import numpy as np

from regretlab.stats.adjustment import Adjusted, adjust, unless_rounding
from regretlab.stats.arrays import Flags, Floats, Integers, stacked
from regretlab.stats.comparison import REWARD_FIGURES, Columns, reward_figures
from regretlab.stats.concurrent import (
    Cells,
    Paired,
    by_stratum,
    scaled,
    time_factors,
    windows_shared,
)
from regretlab.stats.groups import Aligned, Groups, Plan, align
from regretlab.stats.sequences import Z_95, is_settled, standard_error

# A last quarter slides, so each night asks a partly new question. That costs as many tests.
SLIDING = 3
_LEARNING = 5  # learning moves regret by half, where a likely lift moves reward by a tenth
_CLEAR = 3  # in standard errors; the log of a mean nearer to 0 than that is far from normal
# A change in μ decides a change in regret once it moves regret by more than both of these shares.
SHARE_OF_REGRET, SHARE_OF_CHANGE = 0.1, 0.5


def settled(found: Columns, name: str, level: Floats, tests: Integers | int) -> Flags:
    """Whether the difference called `name` is clear to someone who looks every night."""
    error = standard_error(found[f"{name}_low"], found[f"{name}_high"])
    return is_settled(found[f"{name}_diff"], error, level, tests)


def settled_change(change: Floats, low: Floats, high: Floats, before: Floats, tests: int) -> Flags:
    """The same for a change in regret, by the end of its interval that is nearer to 0."""
    error = np.where(change > 0, change - low, high - change) / Z_95
    level = _LEARNING * np.maximum(before, before + change)
    return is_settled(change, error, level, SLIDING * tests)


def is_slight(moved: Floats, regret: Floats, change: Floats) -> Flags:
    """Whether μ moved too little to decide a change in regret."""
    limit = np.maximum(SHARE_OF_REGRET * regret, SHARE_OF_CHANGE * np.abs(change))
    return np.asarray(np.abs(moved) <= limit)


def widened(leads: Columns, bias: Floats, level: Floats, tests: Integers | int) -> Columns:
    """The intervals and verdicts, if either mean may be off by `bias` as a share of the `level`."""
    off, off_lift = np.nan_to_num(bias * level), bias * (1 + np.fmax(leads["lift"], 0))
    error = standard_error(leads["reward_low"], leads["reward_high"])
    stands = is_settled(np.maximum(np.abs(leads["reward_diff"]) - off, 0), error, level, tests)
    return {
        "reward_low": leads["reward_low"] - off,
        "reward_high": leads["reward_high"] + off,
        "lift_low": np.maximum(leads["lift_low"] - off_lift, np.minimum(leads["lift_low"], -1)),
        "lift_high": leads["lift_high"] + off_lift,
        "settled": leads["settled"] & (stands | (bias == 0)),
    }


def concurrent_leads(table: Aligned, cells: Cells) -> Columns:
    """From a table of cells. The figures are NaN for groups that never met.

    `covered` is the share of rounds in the strata compared, and `together` that in the windows
    compared, each for the group where it is smaller. `efficiency` is the share of precision that is
    left. Gaps are compared too, if they are summed.
    """
    factors = time_factors(table, cells)
    paired = by_stratum(table, cells, factors)
    strata, met = paired.aligned()
    found = reward_figures(adjust(strata, "reward"))
    found["settled"] = settled(found, "reward", found["level"], table.plan.tests[met])
    if "regret" in paired.sums:
        gap = adjust(strata, "gap")
        found |= {"gap_diff": gap.difference, "gap_margin": gap.interval()[1] - gap.difference}
    found = _spread(found | {"looseness": _looseness(strata)}, met)
    return found | {
        "covered": _least_share(table, paired.covers, paired.covers),
        "together": _least_share(table, factors[0] > 0, factors[1] > 0),
        "efficiency": np.nan_to_num(_looseness(table) / found["looseness"]),
        "windows": windows_shared(table, cells, factors),
    }


def bridged_leads(
    legs: Paired, a: Integers, b: Integers, tests: Integers, floor: float = 0.0
) -> Columns:
    """The ratio of the lifts in legs `a` and `b`, each of which is a group against its bridge.

    Both lifts are taken under one mix, and their errors as independent. Where the legs share rounds
    or users, that errs on the wide side. The figures are NaN where the legs share no stratum, or
    their mean rewards are not all clearly on one side of 0, and clear of the `floor` of rewards.
    If gaps are summed, under one μ, they tell the `bridge_change`.
    """
    weight = np.add(*legs.sums["weight"])
    groups = Groups(legs.size, legs.comparison, legs.stratum, {})
    parts = []
    for table in align(groups, Plan(a, b, np.zeros(a.size, bool), tests)):
        shared = table.shared
        common = weight[shared.entry_a] + weight[shared.entry_b]
        sides = (shared.entry_a, table.plan.a), (shared.entry_b, table.plan.b)
        (first, met), (second, _) = (
            _leg(legs, shared, lines, leg, common / weight[lines]).aligned() for lines, leg in sides
        )
        rewards, gain = (adjust(first, "reward"), adjust(second, "reward")), np.zeros(met.sum())
        if "regret" in legs.sums:
            gain = _gain_of_bridge(adjust(first, "gap"), adjust(second, "gap"))
        found = _through_the_bridge(*rewards, gain, floor, table.plan.tests[met])
        own = legs.sums["weight"][0]
        covered = (
            shared.total(own[lines]) / np.maximum(legs.total(own)[leg], 1e-300)
            for lines, leg in sides
        )
        parts.append(_spread(found, met) | {"covered": np.minimum(*covered)})
    return stacked(parts)


def _leg(legs: Paired, shared: Aligned, lines: Integers, leg: Integers, factor: Floats) -> Paired:
    return replace(
        legs,
        size=leg.size,
        comparison=shared.each(np.arange(leg.size)),
        stratum=shared.stratum,
        sums={
            name: (scaled(name, own[lines], factor), scaled(name, via[lines], factor))
            for name, (own, via) in legs.sums.items()
        },
        effects={name: (own[leg], via[leg]) for name, (own, via) in legs.effects.items()},
    )


def _gain_of_bridge(first: Adjusted, second: Adjusted) -> Floats:
    """From gaps: how much better the bridge chose in the first leg, or 0 unless that is clear."""
    gain, error = second.base - first.base, np.sqrt(first.noise_b + second.noise_b)
    return np.where(np.abs(gain) > _CLEAR * error, unless_rounding(gain, first.base), 0.0)


def _through_the_bridge(
    first: Adjusted, second: Adjusted, gain: Floats, floor: float, tests: Integers
) -> Columns:
    """The difference is stated at the level of reward that the second group met.

    The level may scale rewards about 0 or about their floor, and the bridge's own `gain` may be
    real or an error of μ. The interval covers all those readings, and all must be settled.
    `diff_if_added` is given only where a level that adds to rewards would leave no such lead.
    """
    legs = first, second
    means = np.array([(leg.base + leg.difference, leg.base) for leg in legs])
    noise = np.array([(leg.noise - leg.noise_b + leg.share_noise, leg.noise_b) for leg in legs])
    noise, quantile = np.maximum(noise, 0), np.maximum(first.quantile, second.quantile)
    diffs, ends, verdicts = [], [], []
    for origin in dict.fromkeys((0.0, floor)):
        above = means - origin
        is_clear = above * np.sign(above[0, 0]) > _CLEAR * np.sqrt(noise)
        (a, via_a), (b, via_b) = above = np.where(is_clear.all(axis=(0, 1)), above, np.nan)
        margin = quantile * np.sqrt((noise / above**2).sum((0, 1)))
        for own in (0, 2 * gain / (via_a + via_b)):
            change = np.log(a / via_a * via_b / b) + own
            diffs.append(b * np.expm1(change))
            ends += [b * np.expm1(change - margin), b * np.expm1(change + margin)]
            verdicts.append(np.sign(diffs[-1]) * is_settled(change, margin / Z_95, 1, tests))
    low, high, base = np.min(ends, axis=0), np.max(ends, axis=0), means[1, 0]
    figures = np.array([np.where(np.isnan(low), np.nan, diffs[0]), low, high])
    lifts = figures / np.where(base > 0, base, np.nan)
    added, margin = first.difference - second.difference, quantile * np.sqrt(noise.sum((0, 1)))
    return dict(zip(REWARD_FIGURES, (*figures, *lifts), strict=True)) | {
        "settled": np.abs(np.sum(verdicts, axis=0)) == len(verdicts),
        "bridge_change": gain,
        "diff_if_added": np.where(
            (low * high > 0) & (added * np.sign(low) <= margin), added, np.nan
        ),
    }


def _looseness(table: Aligned) -> Floats:
    """The variance of a difference in means, for rewards whose variance is 1."""
    sides = zip(table.sums("weight"), table.sums("weight_w2"), strict=True)
    return np.add(*(table.total(squares) / table.total(weight) ** 2 for weight, squares in sides))


def _least_share(table: Aligned, a: Flags, b: Flags) -> Floats:
    """The share of a group's weight that is in those lines, for the group where it is smaller."""
    sides = zip(table.sums("weight"), (a, b), strict=True)
    return np.minimum(*(table.total(one * counts) / table.total(one) for one, counts in sides))


def _spread(found: Columns, met: Flags) -> Columns:
    """With NaN, or false, for the comparisons that were left out."""
    columns = {}
    for name, values in found.items():
        columns[name] = np.full(met.size, False if values.dtype == bool else np.nan)
        columns[name][met] = values
    return columns
