"""The sums over a log from which every off-policy estimate and its variance follow.

A round has a row weight s (1 without --weight), a reward r, a propensity p and an importance weight
w = π / p. A reward model gives μ for the action played, and v for the target's choice.
"""

from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import Floats, Integers

# Each round's terms, all times s: 1, r, w, w r, v and w (r − μ).
TERMS = ("one", "reward", "importance", "importance_reward", "modelled", "correction")


@dataclass(frozen=True)
class Moments:
    """The totals of TERMS, and of their products two by two."""

    rounds: int
    totals: Floats
    products: Floats
    largest_importance: float
    model_range: tuple[float, float] | None  # of μ where the target plays; None without a model
    unit_products: Floats | None = None  # the products of each unit's totals, with --unit


@dataclass(frozen=True)
class Choices:
    """One entry per (context, action) that is logged, or that the target plays."""

    context: Integers
    share: Floats  # of all the target's choices
    rounds: Floats
    weight: Floats  # Σ s
    reward_sum: Floats  # Σ s r
    stands_for: Floats  # Σ π (s / p − 1): choices elsewhere that these rounds stand for


@dataclass(frozen=True)
class WeightedPairs:
    """The sums for a target that is one distribution in each context, with entries as in Choices.

    Sums are over the entry's rounds, and 0 where it has none.
    """

    context: Integers
    target: Floats  # π(action | context), which sums to 1 in each context
    model: Floats  # μ, which may have been fitted to these rounds
    rounds: Floats
    weight: Floats  # Σ s
    reward_sum: Floats  # Σ s r
    inverse: Floats  # Σ s / p
    reward_inverse: Floats  # Σ s r / p
    weight_w2: Floats  # Σ s²
    reward_sum_w2: Floats  # Σ s² r
    reward_squares_w2: Floats  # Σ s² r²
    inverse_w2: Floats  # Σ s² / p
    reward_inverse_w2: Floats  # Σ s² r / p
    reward_squares_inverse_w2: Floats  # Σ s² r² / p
    inverse_squares: Floats  # Σ s² / p²
    reward_inverse_squares: Floats  # Σ s² r / p²
    reward_squares_inverse_squares: Floats  # Σ s² r² / p²
    max_inverse: Floats  # the largest 1 / p

    def moments(self) -> Moments:
        """Within an entry, each term is a fixed combination of s, s r, s / p and s r / p."""
        context = np.unique(self.context, return_inverse=True)[1]
        terms = np.zeros((len(TERMS), 4, context.size))
        terms[0, 0] = terms[1, 1] = 1
        terms[2, 2] = terms[3, 3] = terms[5, 3] = self.target
        terms[4, 0] = np.bincount(context, self.target * self.model)[context]
        terms[5, 2] = -self.target * self.model
        sums = np.array([self.weight, self.reward_sum, self.inverse, self.reward_inverse])
        by_powers = [  # of 1 / p, then of r
            [self.weight_w2, self.reward_sum_w2, self.reward_squares_w2],
            [self.inverse_w2, self.reward_inverse_w2, self.reward_squares_inverse_w2],
            [
                self.inverse_squares,
                self.reward_inverse_squares,
                self.reward_squares_inverse_squares,
            ],
        ]
        squares = np.array(
            [[by_powers[i // 2 + j // 2][i % 2 + j % 2] for j in range(4)] for i in range(4)]
        )
        played = self.model[self.target > 0]
        return Moments(
            rounds=round(self.rounds.sum()),
            totals=np.einsum("tin,in->t", terms, sums),
            products=np.einsum("tjn,ujn->tu", np.einsum("tin,ijn->tjn", terms, squares), terms),
            largest_importance=float((self.target * self.max_inverse).max()),
            model_range=(float(played.min()), float(played.max())),
        )

    def choices(self) -> Choices:
        context = np.unique(self.context, return_inverse=True)[1]
        share = self.target * np.bincount(context, self.weight)[context] / self.weight.sum()
        stands_for = self.target * np.maximum(self.inverse - self.rounds, 0.0)
        return Choices(context, share, self.rounds, self.weight, self.reward_sum, stands_for)
