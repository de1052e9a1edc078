"""Whether two groups' rounds differ in ways that no context shows, and so no adjustment can mend.

The tests pool a table's strata as Mantel and Haenszel do. Each gives 0 for what chance explains.
"""

import numpy as np
from scipy.special import ndtri

from regretlab.stats.arrays import Flags, Floats, Integers, ratio
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Aligned

ALPHA = 0.002  # for the comparisons of one kind; small, since they are made again every night
# Propensities that pass their audit, and mixes that match, can still move random play this much.
TOLERANCE = 0.05
# Of a group's usual standing. A learner may start low and a model go stale, but hardly at nothing.
DIP, NEXT_TO_NOTHING = 0.7, 0.1
_FAR = 6  # median deviations, which is four standard ones
_SQUARED = ("weight_w2", "reward_sum_w2", "reward_squares_w2")
UNIFORM_SUMS = ("rounds", "weight", "reward_sum", *_SQUARED)


def uneven_rejects(table: Aligned) -> Columns:
    """The bias if one group `lost` more of its `rounds`, and those had earned nothing."""
    (rows_a, rows_b), (lost_a, lost_b) = table.sums("rounds"), table.sums("lost")
    weight, share = rows_a * rows_b / (rows_a + rows_b), (lost_a + lost_b) / (rows_a + rows_b)
    excess = np.abs(table.total(weight * (lost_a / rows_a - lost_b / rows_b)))
    is_clear = excess > _critical(table) * np.sqrt(table.total(weight * share * (1 - share)))
    return {"bias_by_rejects": ratio(excess * is_clear, table.total(weight) - excess)}


def outages(table: Aligned) -> Columns:
    """The bias from windows in which just one group's rewards dipped, and the worst of those.

    The strata are windows, with the `reward_sum` that was earned and that which was `due`.
    """
    (bias_a, window_a), (bias_b, window_b) = _dips(table, 1), _dips(table, -1)
    window = np.where(bias_a > bias_b, window_a, window_b)
    return {"bias_by_outage": np.maximum(bias_a, bias_b), "outage_window": window}


def _dips(table: Aligned, order: int) -> tuple[Floats, Floats]:
    """Of the first group, in that order."""
    (own, other), (own_due, other_due), (own_squares, other_squares) = (
        table.sums(name)[::order] for name in ("reward_sum", "due", "reward_squares_w2")
    )
    both, own_share = own + other, ratio(own_due, own_due + other_due)
    one_reward = ratio(table.total(own_squares + other_squares), table.total(both))
    noise, effect = both * table.each(one_reward), table.each(np.maximum(*table.effects("reward")))

    def standing(kept: Flags | bool) -> Floats:
        credits = own * (1 - own_share), other * own_share
        return ratio(*(table.total(credit * kept) for credit in credits))

    def depth(expected: Floats) -> Floats:
        """In standard errors. One large order on the other side must not pass for a dip."""
        share = ratio(own_due * expected, own_due * expected + other_due)
        as_seen = own_squares * (1 - share) ** 2 + other_squares * share**2
        variance = effect * np.maximum(noise * share * (1 - share), as_seen)
        return ratio(both * share - own, np.sqrt(variance))

    usual = table.each(logged := standing(True))
    depths, critical = depth(usual * DIP), table.each(_critical(table, table.lines))
    is_low = depth(usual * NEXT_TO_NOTHING) > critical
    is_usual, paid = (depth(0.9 * usual) <= 0) & (both > 0), ratio(own, own_due)
    for one in np.flatnonzero(table.total(depths > critical)):
        lines = slice(table.starts[one], table.starts[one] + table.lines[one])
        stands_out = _stand_out(paid[lines], ratio(other[lines], other_due[lines]), is_usual[lines])
        is_low[lines] |= stands_out & (depths[lines] > critical[lines])
    lowest_last = np.flatnonzero(is_low)[np.argsort(depths[is_low])]
    window = np.zeros(logged.size)
    window[table.each(np.arange(logged.size))[lowest_last]] = table.stratum[lowest_last]
    return ratio(standing(~is_low) - logged, logged).clip(0), window


def _stand_out(own: Floats, other: Floats, is_usual: Flags) -> Flags:
    """Windows between usual ones in which a group itself earned little of what was due.

    One policy may profit from a day's news and the other not, so its standing must also lie far
    below the scatter of the other windows.
    """
    before, standing = is_usual.cumsum(), ratio(own, other)
    middle = np.median(standing)
    is_far = standing < middle - _FAR * np.median(np.abs(standing - middle))
    return np.asarray((before > 0) & (before < before[-1]) & (own < DIP * np.median(own)) & is_far)


def random_play(table: Aligned) -> Columns:
    """How much more random play earns on a's rounds than on b's, as a share of the two's mean.

    UNIFORM_SUMS are under weights of 1 / propensity. Only plain counts divide them, since a ratio
    of such sums is biased in a thin stratum, and more so for the side that explores less.
    """
    rounds, (weight_a, weight_b) = np.add(*table.sums("rounds")), table.sums("weight")
    scales = weight_b / rounds, weight_a / rounds
    earned_a, earned_b = map(table.total, np.multiply(scales, table.sums("reward_sum")))
    mean = table.each(ratio(earned_a + earned_b, 2 * table.total(scales[0] * weight_a)))
    sizes, spreads = [], []
    for scale, weight, reward, squares in zip(scales, *map(table.sums, _SQUARED), strict=True):
        sizes.append(table.total(scale**2 * weight))
        residuals = scale**2 * (squares - 2 * mean * reward + mean**2 * weight)
        spreads.append(ratio(table.total(residuals), sizes[-1]))
    # A side whose few exploring rounds earned nothing would look certain, so the wider serves both.
    variance = np.add(*sizes) * np.maximum(*spreads).clip(0) * np.maximum(*table.effects("reward"))
    gap, level = earned_a - earned_b, np.abs(earned_a + earned_b) / 2
    is_clear = np.abs(gap) > TOLERANCE * level + _critical(table) * np.sqrt(variance)
    return {"random_play_gap": ratio(gap * is_clear, level)}


def _critical(table: Aligned, tests_of_each: Integers | int = 1) -> Floats:
    return np.asarray(-ndtri(ALPHA / 2 / table.plan.tests / np.maximum(tests_of_each, 1)))
