"""Whether two groups' rounds differ in ways that no context shows, and so no adjustment can mend.

A table's strata are segments in a window. Both tests pool them as Mantel and Haenszel do, and give
0 for a difference that chance explains.
"""

import numpy as np
from scipy.special import ndtri

from regretlab.stats.arrays import Floats, ratio
from regretlab.stats.groups import Aligned

ALPHA = 0.002  # for the comparisons of one kind; small, since they are made again every night
# Propensities that pass their audit, and mixes that match, can still move random play this much.
TOLERANCE = 0.05
_SQUARED = ("weight_w2", "reward_sum_w2", "reward_squares_w2")
UNIFORM_SUMS = ("rounds", "weight", "reward_sum", *_SQUARED)


def uneven_share(table: Aligned) -> Floats:
    """How much more of its `rounds` one group `lost` than the other."""
    (rows_a, rows_b), (lost_a, lost_b) = table.sums("rounds"), table.sums("lost")
    weight, share = rows_a * rows_b / (rows_a + rows_b), (lost_a + lost_b) / (rows_a + rows_b)
    excess = np.abs(table.total(weight * (lost_a / rows_a - lost_b / rows_b)))
    is_clear = excess > _critical(table) * np.sqrt(table.total(weight * share * (1 - share)))
    return ratio(excess * is_clear, table.total(weight))


def random_play_gap(table: Aligned) -> Floats:
    """How much more random play earns on a's rounds than on b's, as a share of the two's mean.

    UNIFORM_SUMS are under weights of 1 / propensity. Only plain counts divide them, since a ratio
    of such sums is biased in a thin stratum, and more so for the side that explores less.
    """
    rounds, (weight_a, weight_b) = np.add(*table.sums("rounds")), table.sums("weight")
    scales = weight_b / rounds, weight_a / rounds
    earned_a, earned_b = map(table.total, np.multiply(scales, table.sums("reward_sum")))
    both = np.abs(earned_a + earned_b) / 2
    mean = table.each(ratio(earned_a + earned_b, 2 * table.total(scales[0] * weight_a)))
    sizes, spreads = [], []
    for scale, weight, reward, squares in zip(scales, *map(table.sums, _SQUARED), strict=True):
        sizes.append(table.total(scale**2 * weight))
        residuals = scale**2 * (squares - 2 * mean * reward + mean**2 * weight)
        spreads.append(ratio(table.total(residuals), sizes[-1]))
    # A side whose few exploring rounds earned nothing would look certain, so the wider serves both.
    variance = np.add(*sizes) * np.maximum(*spreads).clip(0) * np.maximum(*table.effects("reward"))
    gap = earned_a - earned_b
    return ratio(
        gap * (np.abs(gap) > TOLERANCE * both + _critical(table) * np.sqrt(variance)), both
    )


def _critical(table: Aligned) -> Floats:
    return np.asarray(-ndtri(ALPHA / 2 / table.plan.tests))
