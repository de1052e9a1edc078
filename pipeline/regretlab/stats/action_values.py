"""What earlier rounds say that each action earns, from sums weighted by propensity."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.pooling import PairTotals, pooled_means

Flags = NDArray[np.bool_]

_BASELINE_PRIOR_ROUNDS = 20


@dataclass(frozen=True)
class Sums:
    """Sums over the rounds of each entry, with row weight w, reward r and propensity p."""

    weight: Floats  # Σ w
    reward_sum: Floats  # Σ w r
    weight_w2: Floats  # Σ w²
    reward_sum_w2: Floats  # Σ w² r
    reward_squares_w2: Floats  # Σ w² r²
    inverse: Floats  # Σ w / p
    reward_inverse: Floats  # Σ w r / p
    inverse_w2: Floats  # Σ w² / p
    reward_inverse_w2: Floats  # Σ w² r / p
    reward_squares_inverse_w2: Floats  # Σ w² r² / p
    inverse_squares: Floats  # Σ w² / p²
    reward_inverse_squares: Floats  # Σ w² r / p²
    reward_squares_inverse_squares: Floats  # Σ w² r² / p²
    max_inverse: Floats  # the largest 1 / p

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    def only(self, kept: Flags) -> Self:
        return type(self)(*(getattr(self, name)[kept] for name in self.names()))

    def scatter(self, centre: Floats | float, power: int) -> Floats:
        """Σ w² (r − centre)² / p ** power."""
        weights, rewards, squares = (
            (self.weight_w2, self.reward_sum_w2, self.reward_squares_w2),
            (self.inverse_w2, self.reward_inverse_w2, self.reward_squares_inverse_w2),
            (
                self.inverse_squares,
                self.reward_inverse_squares,
                self.reward_squares_inverse_squares,
            ),
        )[power]
        return np.maximum(squares - 2 * centre * rewards + centre**2 * weights, 0.0)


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
