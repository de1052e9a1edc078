"""Which learned rules may replace a policy. Only the rounds before the held-out ones decide."""

import math
from collections.abc import Sequence

import numpy as np

from regretlab.stats.arrays import Flags, Floats, Integers, sum_by
from regretlab.stats.headroom import ALPHA, Gain, Trial, gains_by_rule, measure_gain
from regretlab.stats.importance import Sums

_FADING_Z = 1.28  # that a gain must still have lately, if it is less than it was


def favoured_rules(
    earlier: Trial, lately: Sequence[Trial], bounds: tuple[float, float], *, at_random: bool = False
) -> Flags:
    """By rule, whether the rounds that it was learned from clearly favour it over their policy.

    Those rounds flatter it, and a bandit may have learned the same meanwhile. So it must gain in
    the trials `lately` too. A policy that plays `at_random` knows nothing that a rule could lose.
    Against it, and where the rounds are too few to say, a rule stays unless it clearly loses.
    """
    rules = np.unique(earlier.rule[earlier.advised])
    kept = np.zeros(earlier.rule.max() + 1, dtype=bool)
    kept[rules] = gains_by_rule(earlier, bounds)[2][rules] >= 0
    together = measure_gain(earlier.of_rules(kept), bounds)
    is_lenient = at_random or together.doubt not in (None, "weights")
    if is_lenient or _holds_up(together, lately, kept, bounds):
        return kept
    kept &= gains_by_rule(earlier, bounds, alpha=ALPHA / max(rules.size, 1))[1] > 0
    kept &= _holds_up(measure_gain(earlier.of_rules(kept), bounds), lately, kept, bounds)
    return kept


def rough_favourites(rule: Integers, action: Integers, older: Sums) -> Flags:
    """The entry of each rule that earned most, after a quick shrinking towards rule plus action.

    Tried on later rounds, these show what rules of this kind earn where they were not learned.
    """
    means = older.reward_inverse / older.inverse
    rounds = older.inverse**2 / older.inverse_squares
    overall = float(np.average(means, weights=rounds))
    usual = _mean_of(rule, means, rounds)
    usual += _mean_of(action, means - usual, rounds)
    noise = float(older.scatter(overall, 0).sum() / older.weight_w2.sum()) / rounds
    spread = max(float(np.average((means - usual) ** 2 - noise, weights=rounds)), 0.0)
    kept = np.divide(spread, spread + noise, out=np.ones(noise.size), where=noise > 0)
    order = np.lexsort((-(usual + kept * (means - usual)), rule))
    best = np.zeros(rule.size, dtype=bool)
    best[order[np.diff(rule[order], prepend=-1) != 0]] = True
    return best


def _holds_up(
    overall: Gain, lately: Sequence[Trial], kept: Flags, bounds: tuple[float, float]
) -> bool:
    def still_gains(trial: Trial) -> bool:
        gain = measure_gain(trial.of_rules(kept), bounds)
        error = math.sqrt(gain.variance)
        return gain.value > _FADING_Z * error * (gain.value + error < overall.value)

    return overall.low > 0 and all(still_gains(trial) for trial in lately if trial.advised.any())


def _mean_of(group: Integers, values: Floats, weights: Floats) -> Floats:
    return sum_by(group, weights * values)[group] / sum_by(group, weights)[group]
