"""How far apart two context mixes are, and whether chance can explain it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from regretlab.stats.arrays import Floats

_BOUND_Z = 1.96  # the upper bound on the distance holds at 97.5%


@dataclass(frozen=True)
class MixDistance:
    """Total variation distance: half the summed absolute difference of shares."""

    observed: float
    upper_bound: float  # on the distance between the mixes that the rounds were drawn from
    p_value: float  # of both sides being drawn from one mix


def measure_distance(a: Floats, b: Floats, design_effects: tuple[float, float]) -> MixDistance:
    """`a` and `b` count rounds in the same strata, each of which at least one side met."""
    rounds_a, rounds_b = float(a.sum()), float(b.sum())
    rounds = rounds_a + rounds_b
    both = a + b
    shift = a / rounds_a - b / rounds_b
    observed = min(float(np.abs(shift).sum()) / 2, 1.0)
    if both.size == 1:
        return MixDistance(observed=0.0, upper_bound=0.0, p_value=1.0)

    pearson = rounds_a * rounds_b * float(shift @ (shift / both))
    mean, variance = permutation_moments(rounds_a, rounds_b, both)
    design_effect = (design_effects[0] * rounds_b + design_effects[1] * rounds_a) / rounds
    noncentrality = _noncentrality_bound(pearson - mean, variance, design_effect)
    # A stratum seen once adds the same to X² whatever the mixes are, so it could hide anything.
    seen_once = int(np.count_nonzero(both == 1)) / rounds
    bound = math.sqrt(noncentrality * rounds / (rounds_a * rounds_b)) / 2 + seen_once
    third = third_cumulant(rounds_a, rounds_b, both)
    p_value = _tail(pearson / design_effect, mean, variance, third)
    return MixDistance(observed, min(bound, 1.0), p_value)


def permutation_moments(rounds_a: float, rounds_b: float, both: Floats) -> tuple[float, float]:
    """Haldane's exact mean and variance of Pearson's X² when rounds are dealt to sides at random.

    The variance is given as 0 under four rounds, where the formula does not hold.
    """
    n, strata = rounds_a + rounds_b, both.size
    mean = (strata - 1) * n / (n - 1)
    if n < 4:
        return mean, 0.0
    side_freedom = (n - 2) / (n - 1)
    strata_freedom = (strata - 1) * (n - strata) / (n - 1)
    side_imbalance = (n / rounds_a + n / rounds_b - 4) / (n - 2)
    strata_imbalance = (n * float((1 / both).sum()) - strata**2) / (n - 2)
    variance = (
        2 * n / (n - 3) * (side_freedom - side_imbalance) * (strata_freedom - strata_imbalance)
        + n * n / (n - 1) * side_imbalance * strata_imbalance
    )
    return mean, max(variance, 0.0)


def third_cumulant(rounds_a: float, rounds_b: float, both: Floats) -> float:
    """X²'s third cumulant, to leading order in the number of strata.

    Each stratum adds that of Z² − γZ, where Z is its standardised binomial count and γZ is the
    part that the fixed sizes of the sides remove. The last term is the lost degree of freedom.
    """
    n, strata, inverse = rounds_a + rounds_b, both.size, 1 / both
    v = rounds_a * rounds_b / n**2
    tilt = (1 - 4 * v) * strata / (n * v)
    inverses, squares = float(inverse.sum()) / v, float(inverse @ inverse) / v**2
    return (
        8 * strata
        + (22 - 112 * v) * inverses
        + (1 - 30 * v + 120 * v**2) * squares
        - 3 * tilt * ((1 - 12 * v) * inverses + 6 * strata)
        + tilt * strata**2 / (n * v) * (2 - 14 * v)
        - 8
    )


def _tail(statistic: float, mean: float, variance: float, third: float) -> float:
    """The upper tail of a chi-square that is scaled and shifted to these three cumulants.

    Two moments are too few when a small side meets rare strata, which skews X². The third is
    approximate, so it may lengthen the tail but not shorten it.
    """
    if variance < 1e-9 * mean:  # every way of dealing the rounds gives the same X²
        return 1.0
    scale = max(variance / (2 * mean), third / (4 * variance))
    freedom = variance / (2 * scale**2)
    return float(chdtrc(freedom, max(freedom + (statistic - mean) / scale, 0.0)))


def _noncentrality_bound(excess: float, variance: float, design_effect: float) -> float:
    """The λ that lies z standard deviations above X²'s excess, the variance being d²V + 4dλ.

    The design effect d is a worst case, so it widens the bound but explains none of the excess:
    dividing X² by it would call different mixes matched when users move between contexts.
    """
    excess = max(excess, 0.0) / design_effect
    spread = math.sqrt(variance + 4 * excess + 4 * _BOUND_Z**2)
    return design_effect * (excess + 2 * _BOUND_Z**2 + _BOUND_Z * spread)
