"""Measures what another policy would gain over the logged one, on rounds that are new to it.

A round's gain is (v − 1)(r − b). Its importance weight v is 1/p if the suggested action was played,
0 if another was, and 1 if nothing is suggested; or π/p for a policy that chooses at random. Since v
has mean 1 whatever the logging policy chose by, the baseline b moves only the variance.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from regretlab.stats import sequences
from regretlab.stats.arrays import Flags, Floats, Integers, largest_by
from regretlab.stats.importance import (
    BEYOND_CHANCE_Z,
    MAX_UNACCOUNTED,
    MIN_EFFECTIVE_REWARDS,
    MIN_EFFECTIVE_ROUNDS,
    Sums,
    margin,
)

Doubt = Literal["no_exploration", "weights", "rounds", "rewards"]

ALPHA = 0.05
NEGLIGIBLE = 0.01  # a gain under this share of the logged reward is not worth more rounds
_BEYOND_CHANCE_IN_ONE_RULE_Z = 4.5  # there may be thousands of rules
_POWER_FACTOR = 2.0  # (2.80 / 1.96)²: rounds for a power of 80%, over those for 50%
_FEWEST_TO_SHRINK = 4
_SAME_POLICY = 1e-3


@dataclass(frozen=True)
class Trial:
    """One logging policy's rounds, in entries that share a rule and how they meet its advice."""

    rule: Integers  # from 0
    advised: Flags  # some action is suggested
    followed: Flags  # and it is the one that was played
    baseline: Floats
    sums: Sums

    def of_rules(self, kept: Flags) -> "Trial":
        """The other rules leave the logged choice alone."""
        own = kept[self.rule]
        return replace(self, advised=self.advised & own, followed=self.followed & own)


@dataclass(frozen=True)
class Gain:
    """The suggested policy's reward less the logged one's, per round, with a 95% interval."""

    value: float
    low: float
    high: float
    p_value: float  # two-sided, of no gain; 1 unless the estimate is positive
    logged_value: float
    advised_share: float
    changed_share: float  # of the rounds, in which it would have chosen otherwise
    changed_error: float  # the standard error of that share
    explores: bool  # some propensity is under 1
    mean_weight: float  # of the importance weights, which should be 1
    unaccounted: float  # the share of rounds by which they miss that, beyond chance
    effective_rounds: float
    effective_rewards: float
    departure: float  # the mean of (v − 1)², which is 0 for the logging policy itself
    variance: float
    fall: float  # how far one more round could lower the estimate
    slack: float  # how far the unaccounted rounds could

    @property
    def is_the_policy(self) -> bool:
        """Whether the two choose alike, but for rounded propensities."""
        return self.departure <= _SAME_POLICY and self.doubt != "weights"

    def low_among(self, tests: int) -> float:
        """The low end of an interval that shares its 5% with those of other policies."""
        z = float(ndtri(1 - ALPHA / 2 / tests))
        return min(self.low, self.value - self.slack - float(margin(self.variance, self.fall, z)))

    def is_settled(self, tests: int) -> bool:
        """Whether the gain is clear even to someone who looks every night."""
        clear = self.value - self.slack
        error = (clear - self.low) / sequences.Z_95
        return clear > 0 and bool(sequences.is_settled(clear, error, self.logged_value, tests))

    @property
    def doubt(self) -> Doubt | None:
        """The first reason, if any, that the rounds cannot carry the estimate."""
        return next((doubt for doubt, holds in self._doubts.items() if holds), None)

    @property
    def has_enough_rounds(self) -> bool:
        """For its interval to hold. That widens by itself where the weights are in doubt."""
        return not (self._doubts["rounds"] or self._doubts["rewards"])

    @property
    def _doubts(self) -> dict[Doubt, bool]:
        return {
            "no_exploration": not self.explores,
            "weights": self.unaccounted > MAX_UNACCOUNTED,
            "rounds": round(self.effective_rounds) < MIN_EFFECTIVE_ROUNDS,
            "rewards": round(self.effective_rewards, 1) < MIN_EFFECTIVE_REWARDS,
        }

    @property
    def reliable(self) -> bool:
        return self.doubt is None


def measure_gain(trial: Trial, bounds: tuple[float, float], design_effect: float = 1.0) -> Gain:
    """`design_effect` is the factor by which returning users inflate the variance."""
    sums, terms = trial.sums, _Terms(trial, bounds)
    total = float(sums.weight.sum())
    value = float(terms.gain.sum()) / total
    scatter = terms.gain_squares.sum() - 2 * value * terms.gain_w2.sum()
    variance = design_effect * max(float(scatter + value**2 * sums.weight_w2.sum()), 0) / total**2
    fall, rise = (design_effect * float(jump.max()) / total for jump in (terms.fall, terms.rise))

    unaccounted = _unaccounted_weight(trial, terms, design_effect) / total
    centre = np.average(trial.baseline, weights=sums.weight)
    below, above = (unaccounted * abs(float(centre) - bound) for bound in bounds)
    if terms.excess.sum() > 0:  # too much weight can err either way
        below = above = max(below, above)
    z, span = float(ndtri(1 - ALPHA / 2)), bounds[1] - bounds[0]
    clear = max(value - below, 0.0)
    clear_z = clear / math.sqrt(variance + clear * fall) if clear else 0.0

    matched, kept = sums.only(trial.followed), sums.only(~trial.advised)
    weights = float(matched.inverse.sum() + kept.weight.sum())
    rewards = float(matched.reward_inverse.sum() + kept.reward_sum.sum()) - bounds[0] * weights
    changed = min(float(sums.weight @ (trial.advised & ~trial.followed)) / total, 1.0)
    per_round = design_effect * float(sums.weight_w2.sum()) / total**2
    return Gain(
        value=value,
        low=min(value, max(value - below - float(margin(variance, fall, z)), -span)),
        high=max(value, min(value + above + float(margin(variance, rise, z)), span)),
        p_value=math.erfc(clear_z / math.sqrt(2)),
        logged_value=float(sums.reward_sum.sum()) / total,
        advised_share=float(sums.weight @ trial.advised) / total,
        changed_share=changed,
        changed_error=math.sqrt(changed * (1 - changed) * per_round),
        explores=bool(np.any(sums.max_inverse > 1)),
        mean_weight=weights / total,
        unaccounted=unaccounted,
        effective_rounds=_kish(weights, matched.inverse_squares, kept.weight_w2) / design_effect,
        effective_rewards=_kish(rewards, matched.scatter(bounds[0], 2), kept.scatter(bounds[0], 0)),
        departure=float(terms.excess_squares.sum() / sums.weight_w2.sum()),
        variance=variance,
        fall=fall,
        slack=below,
    )


def gains_by_rule(
    trial: Trial, bounds: tuple[float, float], design_effect: float = 1.0, alpha: float = ALPHA
) -> tuple[Floats, Floats, Floats]:
    """Each rule's part of the gain per round of the whole trial, and the ends of its interval.

    The parts are shrunk towards an even spread, or the largest would mostly be the luckiest.
    """
    terms, total = _Terms(trial, bounds), trial.sums.weight.sum()
    value, share = (
        np.bincount(trial.rule, part) / total
        for part in (terms.gain, trial.advised * trial.sums.weight)
    )
    variance = design_effect * np.bincount(trial.rule, terms.gain_squares) / total**2
    fall, rise = (largest_by(trial.rule, jump) / total for jump in (terms.fall, terms.rise))
    z = float(ndtri(1 - alpha / 2))
    low, high = value - margin(variance, fall, z), value + margin(variance, rise, z)
    shrunk = _shrunk(value, share, variance)
    return shrunk, np.minimum(low, shrunk), np.maximum(high, shrunk)


def errors_by_rule(trial: Trial, bounds: tuple[float, float]) -> Floats:
    """The standard error of each rule's part of the gain."""
    squares = np.bincount(trial.rule, _Terms(trial, bounds).gain_squares)
    return np.asarray(np.sqrt(squares) / trial.sums.weight.sum())


def growth_to_settle(gain: Gain) -> float | None:
    """How many times the rounds would prove the gain, or show it negligible. 1 if they already do.

    An estimate that is not yet reliable cannot say, so then it is the growth that would make it so.
    None if there is no reward against which a gain could be called negligible.
    """
    to_rely = max(
        MIN_EFFECTIVE_ROUNDS / max(gain.effective_rounds, 1),
        MIN_EFFECTIVE_REWARDS / max(gain.effective_rewards, 1),
        1.0,
    )
    negligible = NEGLIGIBLE * abs(gain.logged_value)
    if to_rely > 1 or gain.high <= negligible:
        return to_rely
    to_prove = gain.value / (gain.value - gain.low) if gain.value > max(gain.low, 0) else 0.0
    to_dismiss = (negligible - gain.value) / (gain.high - gain.value) if negligible else 0.0
    nearest = max(to_prove, to_dismiss)
    return max(_POWER_FACTOR / min(nearest, 1.0) ** 2, to_rely) if nearest > 0 else None


class _Terms:
    """Each entry's sums of the gain g = (v − 1)(r − b) and of the excess weight v − 1."""

    def __init__(self, trial: Trial, bounds: tuple[float, float]) -> None:
        sums, base, advised, followed = trial.sums, trial.baseline, trial.advised, trial.followed
        self.gain = followed * (sums.reward_inverse - base * sums.inverse)
        self.gain -= advised * (sums.reward_sum - base * sums.weight)
        self.gain_w2 = followed * (sums.reward_inverse_w2 - base * sums.inverse_w2)
        self.gain_w2 -= advised * (sums.reward_sum_w2 - base * sums.weight_w2)
        self.gain_squares = followed * (sums.scatter(base, 2) - 2 * sums.scatter(base, 1))
        self.gain_squares = np.maximum(self.gain_squares + advised * sums.scatter(base, 0), 0.0)
        self.excess = followed * sums.inverse - advised * sums.weight
        self.excess_squares = followed * (sums.inverse_squares - 2 * sums.inverse_w2)
        self.excess_squares = np.maximum(self.excess_squares + advised * sums.weight_w2, 0.0)

        # How far one more such row, at either end of the likely rewards, could move the total gain.
        row_weight = sums.weight_w2 / sums.weight
        self.heaviest = row_weight * followed * sums.max_inverse
        extra = row_weight * followed * np.maximum(sums.max_inverse - 1, 0)
        replaced = row_weight * advised * np.maximum(1 - followed * sums.inverse / sums.weight, 0)
        least, most = sums.likely_range(bounds)
        under, over = np.maximum(base - least, 0), np.maximum(most - base, 0)
        self.fall = extra * under + replaced * over
        self.rise = extra * over + replaced * under


def _unaccounted_weight(trial: Trial, terms: _Terms, design_effect: float) -> float:
    """The weight that is missing or surplus beyond chance, in the whole trial or rule by rule."""
    excess = np.bincount(trial.rule, terms.excess)
    variance = np.asarray(design_effect * np.bincount(trial.rule, terms.excess_squares))
    heaviest = design_effect * terms.heaviest.max()
    whole = abs(float(excess.sum()))
    if whole <= margin(variance.sum(), heaviest, BEYOND_CHANCE_Z):
        whole = 0.0
    clear = np.abs(excess) > margin(variance, heaviest, _BEYOND_CHANCE_IN_ONE_RULE_Z)
    return max(whole, float(np.abs(excess[clear]).sum()))


def _shrunk(value: Floats, share: Floats, variance: Floats) -> Floats:
    """Towards one gain per round in every rule, as far as noise explains the differences."""
    if np.count_nonzero(variance) < _FEWEST_TO_SHRINK:
        return value
    even = share * value.sum() / share.sum()
    spread = max(float(((value - even) ** 2 - variance).sum() / (share @ share)), 0.0) * share**2
    # A rule's own variance rises with its luck, so half of its noise is the typical one.
    noise = (variance + share * variance.sum() / share.sum()) / 2
    kept = (value - even) * np.divide(spread, spread + noise, out=0 * share, where=share > 0)
    return np.asarray(even + kept - share * kept.sum() / share.sum())


def _kish(total: float, *squares: Floats) -> float:
    summed = sum(float(part.sum()) for part in squares)
    return total**2 / summed if summed else 0.0
