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
    return MixDistance(observed, min(bound, 1.0), _tail(pearson / design_effect, mean, variance))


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


def _tail(statistic: float, mean: float, variance: float) -> float:
    """The upper tail of a chi-square that is scaled to this mean and variance."""
    if variance < 1e-9 * mean:  # every way of dealing the rounds gives the same X²
        return 1.0
    scale = variance / (2 * mean)
    return float(chdtrc(mean / scale, statistic / scale))


def _noncentrality_bound(excess: float, variance: float, design_effect: float) -> float:
    """The λ that lies z standard deviations above X²'s excess, the variance being d²V + 4dλ.

    The design effect d is a worst case, so it widens the bound but explains none of the excess:
    dividing X² by it would call different mixes matched when users move between contexts.
    """
    excess = max(excess, 0.0) / design_effect
    spread = math.sqrt(variance + 4 * excess + 4 * _BOUND_Z**2)
    return design_effect * (excess + 2 * _BOUND_Z**2 + _BOUND_Z * spread)
