"""How far a pair's mean should move because a policy sent other users to it."""

import numpy as np

from regretlab.stats.arrays import Floats, Integers, sum_by
from regretlab.stats.effective import TINY

LEAST_LIFT = 0.01


def score_lift(
    window: Integers,
    pair: Integers,
    context: Integers,
    weight: Floats,
    played: Floats,
    best: Floats,
) -> Floats | None:
    """For each entry, its mean score over its pair's, given the sums of played and best scores.

    A move that the played and the best scores make together is taken out. That is the model's
    doing, and a model that is refitted to an outage must not hide it. None if scores differ in
    sign, since ratios of them then mean nothing.
    """
    if played.min() < 0 < played.max() or not played.any():
        return None

    def usual(scores: Floats, group: Integers) -> Floats:
        return weight * (sum_by(group, scores) / np.maximum(sum_by(group, weight), TINY))[group]

    def ratio(scores: Floats, others: Floats) -> Floats:
        return np.divide(scores, others, out=np.ones(scores.size), where=others != 0)

    of_pair, of_context = usual(played, pair), usual(best, context)
    of_played = ratio(sum_by(window, played), sum_by(window, of_pair))
    of_best = ratio(sum_by(window, best), sum_by(window, of_context))
    shared = np.median([of_played, of_best, np.ones(of_best.size)], axis=0)
    return np.maximum(ratio(played, of_pair * shared[window]), LEAST_LIFT)
