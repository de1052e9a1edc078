"""What headroom and `evaluate` share: sums under importance weights, and how far they carry.

A round has a row weight s (1 without --weight), a reward r, a propensity p and an importance weight
w = π / p. A reward model gives μ for the action played, and v for the target's choice.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from regretlab.stats.arrays import Flags, Floats, Integers

# Each round's terms, all times s: 1, r, w, w r, v and w (r − μ).
TERMS = ("one", "reward", "importance", "importance_reward", "modelled", "correction")

MIN_EFFECTIVE_ROUNDS = 100
MIN_EFFECTIVE_REWARDS = 5
MAX_UNACCOUNTED = 0.01  # of the target's choices; a smaller share only widens the intervals
BEYOND_CHANCE_Z = 3.0
_CLOSE_CALL = 0.5  # standard errors between the two best observed means of a context
_FEWEST_CLOSE_CALLS = 20
_FEW_REWARDS = 20  # with so many, the size of the next is still in doubt by as much again
_SHARE_WON = 0.97  # a target that knew the true means would win about three in four


@dataclass(frozen=True)
class Sums:
    """Over the rounds of each entry."""

    weight: Floats  # Σ s
    reward_sum: Floats  # Σ s r
    weight_w2: Floats  # Σ s²
    reward_sum_w2: Floats  # Σ s² r
    reward_squares_w2: Floats  # Σ s² r²
    inverse: Floats  # Σ s / p
    reward_inverse: Floats  # Σ s r / p
    inverse_w2: Floats  # Σ s² / p
    reward_inverse_w2: Floats  # Σ s² r / p
    reward_squares_inverse_w2: Floats  # Σ s² r² / p
    inverse_squares: Floats  # Σ s² / p²
    reward_inverse_squares: Floats  # Σ s² r / p²
    reward_squares_inverse_squares: Floats  # Σ s² r² / p²
    max_inverse: Floats  # the largest 1 / p

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    def only(self, kept: Flags) -> Self:
        return type(self)(*(getattr(self, name)[kept] for name in self.names()))

    def under(self, target: Floats) -> Self:
        """With target / p in place of 1 / p, for a policy that chooses at random."""
        powers = {name: 2 if name.endswith("inverse_squares") else 1 for name in self.names()}
        weighed = (name for name in powers if "inverse" in name)
        return replace(self, **{one: getattr(self, one) * target ** powers[one] for one in weighed})

    def likely_range(self, bounds: tuple[float, float]) -> tuple[float, float]:
        weight_w2, total, squares = (float(one.sum()) for one in self.squared(0))
        rounds = float(self.weight.sum()) ** 2 / weight_w2
        return likely_range(total / weight_w2, squares / weight_w2, rounds, bounds)

    def squared(self, power: int) -> tuple[Floats, Floats, Floats]:
        """Σ s² / p ** power, and the same times r and times r²."""
        return (
            (self.weight_w2, self.reward_sum_w2, self.reward_squares_w2),
            (self.inverse_w2, self.reward_inverse_w2, self.reward_squares_inverse_w2),
            (
                self.inverse_squares,
                self.reward_inverse_squares,
                self.reward_squares_inverse_squares,
            ),
        )[power]

    def scatter(self, centre: Floats | float, power: int) -> Floats:
        """Σ s² (r − centre)² / p ** power."""
        weights, rewards, squares = self.squared(power)
        return np.maximum(squares - 2 * centre * rewards + centre**2 * weights, 0.0)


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
class WeightedPairs(Sums):
    """The sums for a target that is one distribution in each context, with entries as in Choices.

    Sums are over the entry's rounds, and 0 where it has none.
    """

    context: Integers
    target: Floats  # π(action | context), which sums to 1 in each context
    model: Floats  # μ, which may have been fitted to these rounds
    rounds: Floats

    def moments(self) -> Moments:
        """Within an entry, each term is a fixed combination of s, s r, s / p and s r / p."""
        context = np.unique(self.context, return_inverse=True)[1]
        terms = np.zeros((len(TERMS), 4, context.size))
        terms[0, 0] = terms[1, 1] = 1
        terms[2, 2] = terms[3, 3] = terms[5, 3] = self.target
        terms[4, 0] = np.bincount(context, self.target * self.model)[context]
        terms[5, 2] = -self.target * self.model
        sums = np.array([self.weight, self.reward_sum, self.inverse, self.reward_inverse])
        by_powers = [self.squared(power) for power in range(3)]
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


def margin(variance: Floats | float, jump: Floats | float, z: float) -> Floats:
    """The d with d² = z² (variance + d · jump), as in Wilson's interval.

    If the truth is d away because the log lacks rounds that each move the estimate by `jump`, it
    also lacks their variance. That is what makes a normal interval too short under heavy weights.
    """
    half = z**2 * jump / 2
    return np.asarray(half + np.sqrt(half**2 + z**2 * variance))


def likely_range(
    mean: float, mean_square: float, rounds: float, bounds: tuple[float, float]
) -> tuple[float, float]:
    """What to expect of rewards that the log lacks, where the bounds are far beyond the usual.

    If the truth is higher because of more purchases, each unit of it brings a variance of
    E[r²] / E[r]: the size of the basket in which the average unit of revenue lies. This reaches
    twice as far, and further while the rewards are few. For clicks it is the bounds.
    """
    nothing = min(max(0.0, bounds[0]), bounds[1])
    height, variance = abs(mean - nothing), mean_square - mean**2
    if variance <= 1e-12 * mean_square or not height:
        return bounds
    rewards = rounds * height**2 / (height**2 + variance)
    reach = 2 * max(math.sqrt(variance), variance / height) * (1 + _FEW_REWARDS / rewards)
    return max(bounds[0], min(nothing, mean - reach)), min(bounds[1], max(nothing, mean + reach))


def metric_bounds(sums: Sums) -> tuple[float, float]:
    """For an outcome that has no declared bounds, and may have a long tail away from 0."""
    weight_w2, total, squares = (float(one.sum()) for one in sums.squared(0))
    if np.array_equal(sums.reward_sum_w2, sums.reward_squares_w2):  # it is 0 or 1
        return 0.0, 1.0
    mean = total / weight_w2
    spread = math.sqrt(max(squares / weight_w2 - mean**2, 0.0))
    # No single value can stray further than all of them together.
    far = spread * float(sums.weight.sum()) / math.sqrt(weight_w2)
    return (mean - 2 * spread, mean + far) if mean >= 0 else (mean - far, mean + 2 * spread)


def unlogged_share(choices: Choices) -> float:
    return min(float(choices.share[choices.rounds == 0].sum()), 1.0)


def unsupported_share(choices: Choices) -> float:
    """The unlogged share less what a sparse log misses by chance; 0 if chance explains it all.

    As in Good–Turing, pairs seen once show how much is missed: in a context of n rounds, a pair
    is (1 − p) / (n p) times as likely to be seen never as once.
    """
    once = choices.rounds == 1
    missed = choices.stands_for[once] / choices.weight.sum()
    excess = unlogged_share(choices) - float(missed.sum())
    error = math.sqrt(missed @ (missed + choices.share[once]))
    return excess if excess > BEYOND_CHANCE_Z * error else 0.0


def follows_luck(choices: Choices, reward_variance: float) -> bool:
    """Whether the target sides with the higher observed mean in nearly every close call.

    Only a target that was picked from these very rounds can.
    """
    logged = np.flatnonzero(choices.rounds)
    mean = choices.reward_sum[logged] / choices.weight[logged]
    order = np.lexsort((-mean, choices.context[logged]))
    ranked, mean = logged[order], mean[order]
    starts = np.diff(choices.context[ranked], prepend=-1, append=-1) != 0
    top = np.flatnonzero(starts[:-1] & ~starts[1:])
    best, second = ranked[top], ranked[top + 1]
    gap = mean[top] - mean[top + 1]
    error = np.sqrt(reward_variance * (1 / choices.rounds[best] + 1 / choices.rounds[second]))
    lead = (choices.share[best] - choices.share[second])[(gap > 0) & (gap < _CLOSE_CALL * error)]
    calls = np.count_nonzero(lead)
    return bool(calls >= _FEWEST_CLOSE_CALLS and (lead > 0).sum() >= _SHARE_WON * calls)
