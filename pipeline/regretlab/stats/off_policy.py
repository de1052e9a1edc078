"""What a target policy would have earned per round, from one logging policy's propensities."""

import math
from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import Floats, Integers

_Z = 1.959964  # 95% intervals
_BEYOND_CHANCE_Z = 3.0
_MIN_EFFECTIVE_ROUNDS = 100
_MIN_EFFECTIVE_REWARDS = 5
_MAX_UNACCOUNTED = 0.01  # of the target's choices; a smaller share only widens the intervals


@dataclass(frozen=True)
class WeightedPairs:
    """One entry per (context, action) that is logged, or that the target plays in a logged context.

    Sums are over the entry's rounds, with reward r and propensity p, and 0 where it has none.
    """

    context: Integers
    target: Floats  # π(action | context), which sums to 1 in each context
    model: Floats  # a reward model's μ, which may have been fitted to these rounds
    rounds: Floats
    reward_sum: Floats
    reward_squares: Floats
    inverse: Floats  # Σ 1/p
    inverse_squares: Floats  # Σ 1/p²
    reward_inverse: Floats  # Σ r/p
    reward_inverse_squares: Floats  # Σ r/p²
    reward_squares_inverse_squares: Floats  # Σ r²/p²
    max_inverse: Floats  # the largest 1/p


@dataclass(frozen=True)
class Estimate:
    """Reward per round with its 95% interval, or None where the estimator is undefined."""

    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class OffPolicyValue:
    """Four estimates of the target's reward per round, and whether the log can carry them."""

    rounds: int
    logged_value: float
    effective_sample_size: float
    mean_weight: float
    unlogged_share: float  # of the target's choices, on entries with no rounds
    unsupported_share: float  # the part of that which chance does not explain
    ips: Estimate
    snips: Estimate
    dm: Estimate
    dr: Estimate
    reliable: bool
    reason: str | None


@dataclass(frozen=True)
class _Weights:
    """The importance weights w = π / p of all rounds."""

    rounds: float
    total: float
    squares: float
    largest: float

    @property
    def mean(self) -> float:
        return self.total / self.rounds

    @property
    def effective_rounds(self) -> float:
        return self.total**2 / self.squares if self.squares else 0.0

    @property
    def imbalance(self) -> float:
        """How far the mean is from 1, as it is with true propensities; 0 if chance explains it."""
        variance = max(self.squares / self.rounds - self.mean**2, 0.0) / self.rounds
        margin = _margin(variance, self.largest / self.rounds, _BEYOND_CHANCE_Z)
        return abs(self.mean - 1) if abs(self.mean - 1) > margin else 0.0


@dataclass(frozen=True)
class _Point:
    """An estimate, and the range of rewards that it implicitly gives to rounds it has not seen."""

    value: float
    variance: float
    assumed: tuple[float, float]


def estimate_value(pairs: WeightedPairs, bounds: tuple[float, float]) -> OffPolicyValue:
    """IPS, self-normalised IPS, the direct method and doubly robust, from at least one round."""
    weights = _Weights(
        rounds=float(pairs.rounds.sum()),
        total=float(pairs.target @ pairs.inverse),
        squares=float(pairs.target**2 @ pairs.inverse_squares),
        largest=float((pairs.target * pairs.max_inverse).max()),
    )
    context = np.unique(pairs.context, return_inverse=True)[1]
    choices = pairs.target * np.bincount(context, pairs.rounds)[context] / weights.rounds
    unlogged = min(float(choices[pairs.rounds == 0].sum()), 1.0)
    unsupported = _unsupported_share(pairs, choices, unlogged)
    unaccounted = max(unsupported, weights.imbalance)

    def interval(point: _Point) -> tuple[float, float]:
        return _interval(point, bounds, weights.largest / weights.rounds, unaccounted)

    ips, dr = _ips(pairs, weights), _doubly_robust(pairs, context)
    snips = _snips(pairs, weights) if weights.squares else None
    model_free = interval(snips) if snips else bounds
    # A model fitted to these rounds follows their noise, which biases the doubly robust estimate
    # and hides its variance. Nothing here tells such a model apart, so none narrows an interval.
    with_model = (*interval(dr), *model_free)
    reasons = _reasons(weights, _effective_rewards(pairs, bounds[0]), unsupported)
    return OffPolicyValue(
        rounds=round(weights.rounds),
        logged_value=float(pairs.reward_sum.sum()) / weights.rounds,
        effective_sample_size=weights.effective_rounds,
        mean_weight=weights.mean,
        unlogged_share=unlogged,
        unsupported_share=unsupported,
        ips=_spanning(ips.value, interval(ips)),
        snips=_spanning(snips.value, model_free) if snips else Estimate(None, None, None),
        dm=_spanning(float(choices @ pairs.model), (dr.value, *with_model)),
        dr=_spanning(dr.value, with_model),
        reliable=not reasons,
        reason=" ".join(reasons) or None,
    )


def _ips(pairs: WeightedPairs, weights: _Weights) -> _Point:
    value = float(pairs.target @ pairs.reward_inverse) / weights.rounds
    variance = _residual_squares(pairs, 0.0) / weights.rounds - value**2
    return _Point(value, variance / weights.rounds, (min(value, 0.0), max(value, 0.0)))


def _snips(pairs: WeightedPairs, weights: _Weights) -> _Point:
    value = float(pairs.target @ pairs.reward_inverse) / weights.total
    return _Point(value, _residual_squares(pairs, value) / weights.total**2, (value, value))


def _doubly_robust(pairs: WeightedPairs, context: Integers) -> _Point:
    """The mean over rounds of the model's value of the target in that context, plus w (r − μ)."""
    rounds = float(pairs.rounds.sum())
    modelled = np.bincount(context, pairs.target * pairs.model)[context]
    correction = pairs.target * (pairs.reward_inverse - pairs.model * pairs.inverse)
    value = float(pairs.rounds @ modelled + correction.sum()) / rounds
    offset = modelled - value
    scatter = float(pairs.rounds @ offset**2 + 2 * offset @ correction)
    scatter += _residual_squares(pairs, pairs.model)
    played = pairs.model[pairs.target > 0]
    return _Point(value, scatter / rounds**2, (float(played.min()), float(played.max())))


def _residual_squares(pairs: WeightedPairs, centre: Floats | float) -> float:
    """Σ w² (r − centre)² over all rounds."""
    squares = (
        pairs.reward_squares_inverse_squares
        - 2 * centre * pairs.reward_inverse_squares
        + centre**2 * pairs.inverse_squares
    )
    return float(pairs.target**2 @ np.maximum(squares, 0.0))


def _margin(variance: float, jump: float, z: float) -> float:
    """The d with d² = z² (variance + d · jump), as in Wilson's interval.

    If the truth is d away because the log lacks rounds that each move the estimate by `jump`, it
    also lacks their variance. That is what makes a normal interval too short under heavy weights.
    """
    half = z**2 * jump / 2
    return half + math.sqrt(half**2 + z**2 * max(variance, 0.0))


def _interval(
    point: _Point, bounds: tuple[float, float], heaviest: float, unaccounted: float
) -> tuple[float, float]:
    """Allows for rounds of the heaviest share, and unaccounted choices, at either reward bound."""
    low, high = bounds
    fall, rise = max(point.assumed[1] - low, 0.0), max(high - point.assumed[0], 0.0)
    below = _margin(point.variance, heaviest * fall, _Z) + unaccounted * fall
    above = _margin(point.variance, heaviest * rise, _Z) + unaccounted * rise
    return max(point.value - below, low), min(point.value + above, high)


def _spanning(value: float, ends: tuple[float, ...]) -> Estimate:
    return Estimate(value, float(min(value, *ends)), float(max(value, *ends)))


def _unsupported_share(pairs: WeightedPairs, choices: Floats, unlogged: float) -> float:
    """The unlogged share less what a sparse log misses by chance; 0 if chance explains it all.

    As in Good–Turing, pairs seen once show how much is missed: in a context of n rounds, a pair
    is (1 − p) / (n p) times as likely to be seen never as once.
    """
    once = pairs.rounds == 1
    missed = pairs.target[once] * np.maximum(pairs.inverse[once] - 1, 0.0) / pairs.rounds.sum()
    excess = unlogged - float(missed.sum())
    error = math.sqrt(missed @ (missed + choices[once]))
    return excess if excess > _BEYOND_CHANCE_Z * error else 0.0


def _effective_rewards(pairs: WeightedPairs, low: float) -> float:
    """The effective sample size of w (r − low): for clicks of equal weight, their number."""
    total = float(pairs.target @ (pairs.reward_inverse - low * pairs.inverse))
    squares = _residual_squares(pairs, low)
    return total**2 / squares if squares else 0.0


def _reasons(weights: _Weights, effective_rewards: float, unsupported: float) -> list[str]:
    reasons = []
    if unsupported > _MAX_UNACCOUNTED:
        reasons.append(
            f"About {unsupported:.1%} of the target's choices are actions that the logging policy "
            "does not play in that context, so the log cannot say what they earn."
        )
    if weights.imbalance > _MAX_UNACCOUNTED and (weights.mean > 1 or not reasons):
        cause = "" if weights.mean > 1 else ", or at times it ruled out actions of the target"
        reasons.append(
            f"The mean importance weight is {weights.mean:.3g} and should be 1: the propensities "
            f"are not those that the logging policy used{cause}."
        )
    if round(weights.effective_rounds) < _MIN_EFFECTIVE_ROUNDS:
        reasons.append(
            f"The effective sample size is {weights.effective_rounds:,.0f} of "
            f"{weights.rounds:,.0f} rounds, and an estimate needs {_MIN_EFFECTIVE_ROUNDS}."
        )
    elif round(effective_rewards, 1) < _MIN_EFFECTIVE_REWARDS:
        reasons.append(
            f"After weighting, the estimate rests on {effective_rewards:.1f} rewarded rounds, "
            f"and it needs {_MIN_EFFECTIVE_REWARDS}."
        )
    return reasons
