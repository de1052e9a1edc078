"""Which learned rules may replace a policy. Only the rounds before the held-out ones decide."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import Flags, Integers, mean_by
from regretlab.stats.headroom import Trial, errors_by_rule, gains_by_rule, measure_gain
from regretlab.stats.importance import Sums

_FADING_Z = 1.28  # that a gain must still have lately, if it is less than it was
_FLATTERY = 1.3  # standard errors, by which the best of six equal actions stands out
_STRAY_RULES = 0.2  # the chance, both ways, that any rule stands out alone by luck
_EDGE_OF_THE_NEW = 0.2  # of the reward: what a policy may win when it turns to a new action


@dataclass(frozen=True)
class Evidence:
    """One policy's rounds before the held-out ones."""

    earlier: Trial
    recent: Trial  # the last of them, by when a bandit may have learned as much as the rules
    rehearse: Callable[[], Trial]  # the same, under rules not learned from them; may be empty
    turnover: float = 0.0  # the share of the log's latest plays that no rule could rank
    at_random: bool = False


def favoured_rules(evidence: Evidence, bounds: tuple[float, float]) -> Flags:
    """By rule, whether the rounds that it was learned from clearly favour it over their policy.

    A policy that plays at random knows nothing that a rule could lose. Against it, a rule stays
    unless it clearly loses. Otherwise those rules must hold up together, or else the few that stand
    out alone must.
    """
    earlier = evidence.earlier
    rules = np.unique(earlier.rule[earlier.advised])
    kept = np.zeros(earlier.rule.max() + 1, dtype=bool)
    kept[rules] = gains_by_rule(earlier, bounds)[2][rules] >= 0
    if evidence.at_random or _hold_up(evidence, kept, bounds):
        return kept
    kept &= gains_by_rule(earlier, bounds, alpha=_STRAY_RULES / max(rules.size, 1))[1] > 0
    kept &= _hold_up(evidence, kept, bounds)
    return kept


def rough_favourites(rule: Integers, action: Integers, older: Sums) -> Flags:
    """The entry of each rule that earned most, after a quick shrinking towards rule plus action.

    Tried on later rounds, these show what rules of this kind earn where they were not learned.
    """
    means = older.reward_inverse / older.inverse
    rounds = older.inverse**2 / older.inverse_squares
    overall = float(np.average(means, weights=rounds))
    usual = mean_by(rule, means, rounds)[0][rule]
    usual += mean_by(action, means - usual, rounds)[0][action]
    noise = float(older.scatter(overall, 0).sum() / older.weight_w2.sum()) / rounds
    spread = max(float(np.average((means - usual) ** 2 - noise, weights=rounds)), 0.0)
    kept = np.divide(spread, spread + noise, out=np.ones(noise.size), where=noise > 0)
    order = np.lexsort((-(usual + kept * (means - usual)), rule))
    best = np.zeros(rule.size, dtype=bool)
    best[order[np.diff(rule[order], prepend=-1) != 0]] = True
    return best


def _hold_up(evidence: Evidence, kept: Flags, bounds: tuple[float, float]) -> bool:
    """The earlier rounds flatter each rule. So the gain must exceed that, or pass a rehearsal."""
    earlier = evidence.earlier.of_rules(kept)
    overall = measure_gain(earlier, bounds)

    def still_gains(trial: Trial) -> bool:
        if not trial.advised.any():
            return True
        gain = measure_gain(trial.of_rules(kept), bounds)
        error = math.sqrt(gain.variance)
        return gain.value > _FADING_Z * error * (gain.value + error < overall.value)

    forgone = evidence.turnover * _EDGE_OF_THE_NEW * abs(overall.logged_value)
    if overall.value <= forgone or not still_gains(evidence.recent):
        return False
    luck = _FLATTERY * errors_by_rule(earlier, bounds).sum() + math.sqrt(overall.variance) / 2
    return bool(overall.value > luck or (overall.low > 0 and still_gains(evidence.rehearse())))
