"""What earlier rounds say that each action earns, from sums weighted by propensity."""

import numpy as np

from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.importance import Sums
from regretlab.stats.pooling import PairTotals, pooled_means

_BASELINE_PRIOR_ROUNDS = 20


def action_values(
    rule: Integers, action: Integers, earlier: Sums, bounds: tuple[float, float]
) -> Floats:
    """What each entry's action would earn in all the rounds of its rule, shrunk where unsure."""
    means = earlier.reward_inverse / earlier.inverse
    rounds = earlier.inverse**2 / earlier.inverse_squares
    squares = means**2 + earlier.scatter(means, 2) / earlier.inverse_squares
    return pooled_means(PairTotals(rule, action, rounds, rounds * means, rounds * squares), bounds)


def baselines(rule: Integers, earlier: Sums) -> Floats:
    """The logged mean reward of each entry's rule, drawn towards the overall mean."""
    prior = _BASELINE_PRIOR_ROUNDS * earlier.weight_w2.sum() / earlier.weight.sum()
    overall = earlier.reward_sum.sum() / earlier.weight.sum()
    rewards, weights = np.bincount(rule, earlier.reward_sum), np.bincount(rule, earlier.weight)
    return np.asarray(((rewards + prior * overall) / (weights + prior))[rule])
