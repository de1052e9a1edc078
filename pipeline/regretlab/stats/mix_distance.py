"""How far apart two mixes are, and whether chance can explain it, for many comparisons at once."""

from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import chdtrc

from regretlab.stats.adjustment import ROUNDING
from regretlab.stats.arrays import Floats
from regretlab.stats.groups import Aligned

_BOUND_Z = 1.96  # the upper bound on the distance holds at 97.5%
_PRIOR_DRAWS = 20  # a stratum's own weights set its scale only once it has more draws than this


@dataclass(frozen=True)
class MixDistance:
    """Total variation distance: half the summed absolute difference of shares."""

    observed: Floats
    upper_bound: Floats  # on the distance between the mixes that the rounds were drawn from
    p_value: Floats  # of both groups being drawn from one mix


@dataclass(frozen=True)
class _Statistic:
    """A sum of squared standardised shifts, with its cumulants under one mix."""

    value: Floats
    mean: Floats
    variance: Floats
    third: Floats
    share_variance: Floats  # of the shifts in share, summed over the strata


def measure_distance(table: Aligned) -> MixDistance:
    """A draw is a round or, where the sums have `units` and `unit_variance`, a unit."""
    measured = "units" in table.groups.sums
    draws = table.sums("units" if measured else "rounds")
    variances = table.sums("unit_variance" if measured else "weight_w2")
    weight_a, weight_b = weights = table.sums("weight")
    observed = table.total(np.abs(table.shares(weight_a) - table.shares(weight_b))) / 2

    statistic = _pearson(table, *draws)
    strata, uneven = table.lines.astype(np.float64), np.zeros(weight_a.size, bool)
    for column, weight in zip((*draws, *variances), weights * 2, strict=True):
        if column is not weight:  # shares of a round add up to a whole one only within rounding
            uneven |= np.abs(column - weight) > ROUNDING * weight
    if uneven.any():
        weighted = _weighted(table, draws, weights, variances)
        is_weighted = table.total(uneven) > 0
        statistic = _Statistic(*np.where(is_weighted, astuple(weighted), astuple(statistic)))

    least, most = _linkage(table, strata)
    second = most + least - most * least
    variance = statistic.variance * second
    third = statistic.third * ((most + least) * second - most * least)
    assumed = 1.0 if measured else _assumed_effect(table, weights, variances)
    p_value = _tail(statistic.value / assumed, statistic.mean, variance, third)

    # An assumed effect may be too large, so it widens the bound but explains none of the excess:
    # dividing by it would call different mixes matched when users move between contexts.
    excess = np.maximum(statistic.value - statistic.mean, 0)
    noncentrality = _noncentrality_bound(excess, variance * assumed**2, most * assumed)
    # A stratum drawn once adds the same to X² whatever the mixes are, so it could hide anything.
    once = table.total(table.shares(weight_a + weight_b) * (draws[0] + draws[1] == 1))
    bound = np.sqrt(noncentrality * statistic.share_variance) / 2 + once
    several = strata > 1
    return MixDistance(
        np.minimum(observed, 1), np.minimum(bound, 1) * several, np.where(several, p_value, 1)
    )


def _pearson(table: Aligned, a: Floats, b: Floats) -> _Statistic:
    """Pearson's X², when rounds of equal weight are dealt to the groups at random."""
    rounds_a, rounds_b, inverse = table.total(a), table.total(b), 1 / (a + b)
    shift = table.shares(a) - table.shares(b)
    sizes = rounds_a, rounds_b, table.lines.astype(np.float64), table.total(inverse)
    return _Statistic(
        rounds_a * rounds_b * table.total(shift**2 * inverse),
        *permutation_moments(*sizes),
        third_cumulant(*sizes, table.total(inverse**2)),
        1 / rounds_a + 1 / rounds_b,
    )


def permutation_moments(
    rounds_a: Floats, rounds_b: Floats, strata: Floats, inverses: Floats
) -> tuple[Floats, Floats]:
    """Haldane's exact mean and variance of X². `inverses` sums 1 / rounds over the strata.

    The variance is given as 0 under four rounds, where the formula does not hold.
    """
    rounds = rounds_a + rounds_b
    n = np.maximum(rounds, 4)
    group_freedom = (n - 2) / (n - 1)
    strata_freedom = (strata - 1) * (n - strata) / (n - 1)
    group_imbalance = (n / rounds_a + n / rounds_b - 4) / (n - 2)
    strata_imbalance = (n * inverses - strata**2) / (n - 2)
    variance = (
        2 * n / (n - 3) * (group_freedom - group_imbalance) * (strata_freedom - strata_imbalance)
        + n * n / (n - 1) * group_imbalance * strata_imbalance
    )
    return (strata - 1) * rounds / (rounds - 1), np.maximum(variance, 0) * (rounds >= 4)


def third_cumulant(
    rounds_a: Floats, rounds_b: Floats, strata: Floats, inverses: Floats, inverse_squares: Floats
) -> Floats:
    """X²'s third cumulant, to leading order in the number of strata.

    Each stratum adds that of Z² − γZ, where Z is its standardised binomial count and γZ is the
    part that the fixed sizes of the groups remove. The last term is the lost degree of freedom.
    """
    n = rounds_a + rounds_b
    v = rounds_a * rounds_b / n**2
    tilt = (1 - 4 * v) * strata / (n * v)
    return (
        8 * strata
        + (22 - 112 * v) * inverses / v
        + (1 - 30 * v + 120 * v**2) * inverse_squares / v**2
        - 3 * tilt * ((1 - 12 * v) * inverses / v + 6 * strata)
        + tilt * strata**2 / (n * v) * (2 - 14 * v)
        - 8
    )


def _weighted(
    table: Aligned,
    draws: tuple[Floats, Floats],
    weights: tuple[Floats, Floats],
    variances: tuple[Floats, Floats],
) -> _Statistic:
    """X² on effective counts, held against what each draw adds to it by itself.

    Where the weight depends on the reward, a better policy logs other rows, so rows cannot be dealt
    at random. Products of two different draws still average 0, provided that a stratum's divisor
    hardly depends on which draws fell in it. Hence the prior on each stratum's scale.
    """
    typical = [table.total(v) / table.total(w) for w, v in zip(weights, variances, strict=True)]
    a, b = (w / table.each(t) for w, t in zip(weights, typical, strict=True))
    noise_a, noise_b = (v / table.each(t**2) for v, t in zip(variances, typical, strict=True))
    count = draws[0] + draws[1]
    size_a, size_b = table.total(a), table.total(b)
    prior = table.each(_PRIOR_DRAWS * (size_a + size_b) / table.total(count))
    scale = (noise_a + noise_b + prior) / (a + b + prior)
    effective = count * (a + b + prior) / (count + _PRIOR_DRAWS) / scale

    total_a, total_b = table.total(a / scale), table.total(b / scale)
    divisor = effective / table.each(total_a * total_b)
    own_a = noise_a / (scale * table.each(total_a)) ** 2 / divisor
    own_b = noise_b / (scale * table.each(total_b)) ** 2 / divisor
    free = 1 - table.shares(effective)
    seen = (own_a + own_b) ** 2
    seen -= own_a**2 / np.maximum(draws[0], 1) + own_b**2 / np.maximum(draws[1], 1)
    seen = np.maximum(seen, 0)
    # A small group that missed a stratum shows no variance there, though one mix implies some.
    implied = 1 - 1 / count
    return _Statistic(
        table.total((table.shares(a / scale) - table.shares(b / scale)) ** 2 / divisor),
        table.total(free * (own_a + own_b)),
        2 * np.maximum(table.total(free * seen), table.total(free * implied)),
        8 * np.maximum(table.total(free * seen**1.5), table.total(free * implied)),
        table.total(effective * scale**2) / (size_a * size_b),
    )


def _linkage(table: Aligned, strata: Floats) -> tuple[Floats, Floats]:
    """The least and the most variance in any direction, as multiples of the strata's own.

    A unit, or a list of offers, moves several strata at once. Taking every direction to lie at
    one of the two extremes gives the largest variance and skew that X² can have.
    """
    (mix_a, mix_b), (size_a, size_b) = table.effects("mix"), table.effects("unit_size")
    least = 1 / np.maximum(mix_a, mix_b)
    most = np.maximum(size_a / mix_a, size_b / mix_b)
    if "list_size" in table.groups.effects:
        least, most = np.zeros(strata.size), np.maximum(*table.effects("list_size"))
    return least, np.maximum(np.minimum(most, strata - 1), 1)


def _assumed_effect(
    table: Aligned, weights: tuple[Floats, Floats], variances: tuple[Floats, Floats]
) -> Floats:
    """The groups' design effects, by how much of the shifts' variance each group causes."""
    a, b = (table.total(v) / table.total(w) ** 2 for w, v in zip(weights, variances, strict=True))
    effect_a, effect_b = table.effects("mix")
    return (effect_a * a + effect_b * b) / (a + b)


def _tail(statistic: Floats, mean: Floats, variance: Floats, third: Floats) -> Floats:
    """The upper tail of a chi-square that is scaled and shifted to these three cumulants.

    Two moments are too few when a small group meets rare strata, which skews X². The third is
    approximate, so it may lengthen the tail but not shorten it.
    """
    # Otherwise every way of dealing the rounds gives the same X².
    varies = (mean > 0) & (variance > 1e-9 * mean)
    mean, variance = np.where(varies, mean, 1), np.where(varies, variance, 1)
    scale = np.maximum(variance / (2 * mean), third / (4 * variance))
    freedom = variance / (2 * scale**2)
    tail = chdtrc(freedom, np.maximum(freedom + (statistic - mean) / scale, 0))
    return np.where(varies, tail, 1.0)


def _noncentrality_bound(excess: Floats, variance: Floats, most: Floats) -> Floats:
    """The λ that lies z standard deviations above X²'s excess, whose variance grows by 4·most·λ."""
    spread = np.sqrt(variance + 4 * most * excess + 4 * (most * _BOUND_Z) ** 2)
    return np.asarray(excess + 2 * most * _BOUND_Z**2 + _BOUND_Z * spread)
