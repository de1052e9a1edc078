"""How much more one group earns than another: at the same time, or through a bridge."""

from dataclasses import replace

import numpy as np

from regretlab.stats.adjustment import Adjusted, adjust
from regretlab.stats.arrays import Flags, Floats, Integers
from regretlab.stats.comparison import Columns, reward_figures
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

# A trend's quarters slide, so each night asks a partly new question. That costs as many tests.
SLIDING = 3
_LEARNING = 5  # learning moves regret by half, where a likely lift moves reward by a tenth
_CLEAR_OF_ZERO = 3  # in standard errors; the log of a mean nearer than that is far from normal


def settled(found: Columns, name: str, level: Floats, tests: Integers | int) -> Flags:
    """Whether the difference called `name` is clear to someone who looks every night."""
    error = standard_error(found[f"{name}_low"], found[f"{name}_high"])
    return is_settled(found[f"{name}_diff"], error, level, tests)


def settled_change(change: Floats, low: Floats, high: Floats, before: Floats, tests: int) -> Flags:
    """The same for a change in regret, by the end of its interval that is nearer to 0."""
    error = np.where(change > 0, change - low, high - change) / Z_95
    level = _LEARNING * np.maximum(before, before + change)
    return is_settled(change, error, level, SLIDING * tests)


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
    weights = table.sums("weight")
    together = (
        table.total(weight * (factor > 0)) / table.total(weight)
        for weight, factor in zip(weights, factors, strict=True)
    )
    return found | {
        "covered": _covered(table, cells, paired),
        "together": np.minimum(*together),
        "efficiency": np.nan_to_num(_looseness(table) / found["looseness"]),
        "windows": windows_shared(table, cells, factors),
    }


def bridged_leads(legs: Paired, a: Integers, b: Integers, tests: Integers) -> Columns:
    """The ratio of the lifts in legs `a` and `b`, each of which is a group against its bridge.

    Both lifts are taken under one mix, and their errors as independent. Where the legs share rounds
    or users, that errs on the wide side. The figures are NaN where the legs share no stratum, or
    their mean rewards are not all clearly on one side of 0.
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
        found = _ratio_of_lifts(
            adjust(first, "reward"), adjust(second, "reward"), table.plan.tests[met]
        )
        own = legs.sums["weight"][0]
        covered = (
            shared.total(own[lines]) / np.maximum(legs.total(own)[leg], 1e-300)
            for lines, leg in sides
        )
        parts.append(_spread(found, met) | {"covered": np.minimum(*covered)})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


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


def _ratio_of_lifts(first: Adjusted, second: Adjusted, tests: Integers) -> Columns:
    """The difference is stated at the level of reward that the second group met."""
    legs = first, second
    means = np.array([(leg.base + leg.difference, leg.base) for leg in legs])
    noise = np.array([(leg.noise - leg.noise_b + leg.share_noise, leg.noise_b) for leg in legs])
    is_clear = means * np.sign(first.base) > _CLEAR_OF_ZERO * np.sqrt(np.maximum(noise, 0))
    means = np.where(is_clear.all(axis=(0, 1)), means, np.nan)
    (a, via_a), (b, via_b) = means
    change = np.log(a / via_a * via_b / b)
    margin = np.maximum(first.quantile, second.quantile) * np.sqrt((noise / means**2).sum((0, 1)))
    lifts = np.expm1([change, change - margin, change + margin])
    return {
        "reward_diff": b * lifts[0],
        **dict(zip(("reward_low", "reward_high"), np.sort(b * lifts[1:], axis=0), strict=True)),
        **dict(zip(("lift", "lift_low", "lift_high"), np.where(b > 0, lifts, np.nan), strict=True)),
        "settled": is_settled(change, standard_error(-margin, margin), 1, tests),
    }


def _looseness(table: Aligned) -> Floats:
    """The variance of a difference in means, for rewards whose variance is 1."""
    sides = zip(table.sums("weight"), table.sums("weight_w2"), strict=True)
    return np.add(*(table.total(squares) / table.total(weight) ** 2 for weight, squares in sides))


def _covered(table: Aligned, cells: Cells, paired: Paired) -> Floats:
    width = int(cells.stratum.max()) + 1
    keys = table.each(np.arange(paired.size)) * width + cells.stratum.take(table.stratum)
    counts = np.isin(keys, paired.comparison * width + paired.stratum)
    return np.minimum(*(table.total(w * counts) / table.total(w) for w in table.sums("weight")))


def _spread(found: Columns, met: Flags) -> Columns:
    """With NaN, or false, for the comparisons that were left out."""
    columns = {}
    for name, values in found.items():
        columns[name] = np.full(met.size, False if values.dtype == bool else np.nan)
        columns[name][met] = values
    return columns
