"""What a target policy would have earned per round, from one logging policy's propensities."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from regretlab.stats.arrays import Floats
from regretlab.stats.importance import (
    BEYOND_CHANCE_Z,
    MAX_UNACCOUNTED,
    MIN_EFFECTIVE_REWARDS,
    MIN_EFFECTIVE_ROUNDS,
    TERMS,
    Choices,
    Moments,
    WeightedPairs,
    follows_luck,
    likely_range,
    margin,
    unlogged_share,
    unsupported_share,
)

_Z = 1.959964  # 95% intervals
_MIN_EFFECTIVE_UNITS = 30
_ONE, _REWARD, _IMPORTANCE, _IMPORTANCE_REWARD, _MODELLED, _CORRECTION = np.eye(len(TERMS))


@dataclass(frozen=True)
class Estimate:
    """Reward per round with its 95% interval, or None where the estimator is undefined."""

    value: float | None
    low: float | None
    high: float | None


UNDEFINED = Estimate(None, None, None)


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
    gain: Estimate  # the target's value less the logged one, on the same rounds
    too_wide: bool
    reliable: bool
    reason: str | None


@dataclass(frozen=True)
class _Point:
    """An estimate, and how much each of TERMS moves it, which gives its variance."""

    value: float
    influence: Floats


@dataclass(frozen=True)
class _Log:
    """Ratios of the totals of TERMS. A vector argument is a combination of those terms."""

    moments: Moments
    bounds: tuple[float, float]

    def total(self, terms: Floats) -> float:
        return float(terms @ self.moments.totals)

    def squares(self, terms: Floats) -> float:
        return max(float(terms @ self.moments.products @ terms), 0.0)

    def ratio(self, above: Floats, below: Floats = _ONE) -> _Point:
        value = self.total(above) / self.total(below)
        return _Point(value, (above - value * below) / self.total(below))

    def effective_size(self, terms: Floats) -> float:
        return self.total(terms) ** 2 / self.squares(terms) if self.squares(terms) else 0.0

    def effective_units(self) -> float:
        by_unit = self.moments.unit_products
        return math.inf if by_unit is None else self.total(_ONE) ** 2 / float(by_unit[0, 0])

    def variance(self, point: _Point) -> float:
        """Between units if there are any, and raised by as much as Student's t exceeds z."""
        by_round, by_unit = self.squares(point.influence), self.moments.unit_products
        if by_unit is None:
            return by_round
        freedom = max(self.effective_units() - 1, 1.0)
        few = (1 + 1 / freedom) * float(stdtrit(freedom, 0.975) / _Z) ** 2
        return max(by_round, few * float(point.influence @ by_unit @ point.influence))

    def row_share(self, terms: Floats) -> float:
        """The share of the log that one row stands for, among rows where `terms` is large."""
        terms = terms if self.total(terms) > 0 else _ONE
        return float(_ONE @ self.moments.products @ terms) / self.total(terms) / self.total(_ONE)

    def rounds_in_a_jump(self, point: _Point) -> float:
        """What a log lacks is a whole unit. The part that its rounds share spreads as far as this
        many single rounds: all of them if they are copies, and one if they are independent."""
        by_round, by_unit = self.squares(point.influence), self.moments.unit_products
        if by_unit is None or not by_round:
            return 1.0
        size = float(by_unit[0, 0] / self.moments.products[0, 0])
        shared = max(float(point.influence @ by_unit @ point.influence) / by_round - 1, 0.0)
        return min(1 + math.sqrt(size * shared), size)

    def jumps(self, assumed: tuple[float, float], importance: float) -> tuple[float, float]:
        """How far one more round, with a reward at either extreme, moves an estimate each way.

        `assumed` is the range of rewards that the estimate gives to rounds that it has not seen.
        """
        low, high = self.bounds
        mean, square = self.moments.products[1, :2] / self.moments.products[0, 0]
        least, most = likely_range(mean, square, self.effective_size(_ONE), self.bounds)
        fall, rise = max(assumed[1] - least, 0.0), max(most - assumed[0], 0.0)
        return (
            importance * fall * self.row_share(high * _ONE - _REWARD),
            importance * rise * self.row_share(_REWARD - low * _ONE),
        )

    def room(self, assumed: tuple[float, float]) -> tuple[float, float]:
        return max(assumed[1] - self.bounds[0], 0.0), max(self.bounds[1] - assumed[0], 0.0)

    def inside(self, value: float) -> float:
        return min(max(value, self.bounds[0]), self.bounds[1])

    def imbalance(self) -> float:
        """How far the mean importance weight is from 1; 0 if chance explains it."""
        mean = self.ratio(_IMPORTANCE)
        jump = self.moments.largest_importance * self.row_share(_ONE)
        by_chance = margin(self.variance(mean), max(jump, 0.0), BEYOND_CHANCE_Z)
        return abs(mean.value - 1) if abs(mean.value - 1) > by_chance else 0.0

    def estimate(self, point: _Point, assumed: tuple[float, float], unaccounted: float) -> Estimate:
        """Allows for the heaviest rounds, and for unaccounted choices, at either reward bound."""
        jumps = self.jumps(assumed, self.moments.largest_importance)
        below, above = self.margins(point, jumps, assumed, unaccounted)
        value = self.inside(point.value)
        return Estimate(value, self.inside(value - below), self.inside(value + above))

    def gain(self, target: _Point, unaccounted: float) -> Estimate:
        """Paired: a round on which the target and the logging policy agree adds no variance."""
        logged, assumed = self.ratio(_REWARD), (target.value, target.value)
        point = _Point(target.value - logged.value, target.influence - logged.influence)
        fall, rise = self.jumps(assumed, self.moments.largest_importance)
        logged_fall, logged_rise = self.jumps((logged.value, logged.value), 1.0)
        jumps = max(fall, logged_rise), max(rise, logged_fall)
        below, above = self.margins(point, jumps, assumed, unaccounted)
        widest = self.bounds[1] - self.bounds[0]
        ends = max(point.value - below, -widest), min(point.value + above, widest)
        return Estimate(point.value, *ends)

    def margins(
        self,
        point: _Point,
        jumps: tuple[float, float],
        assumed: tuple[float, float],
        unaccounted: float,
    ) -> list[float]:
        sides = zip(jumps, self.room(assumed), strict=True)
        variance, rounds = self.variance(point), self.rounds_in_a_jump(point)
        return [
            float(margin(variance, rounds * max(jump, 0.0), _Z)) + unaccounted * room
            for jump, room in sides
        ]


def estimate_value(pairs: WeightedPairs, bounds: tuple[float, float]) -> OffPolicyValue:
    """For a target that is one distribution in each context."""
    return estimate_from_moments(pairs.moments(), pairs.choices(), bounds)


def estimate_from_moments(
    moments: Moments, choices: Choices, bounds: tuple[float, float]
) -> OffPolicyValue:
    """IPS, self-normalised IPS, the direct method and doubly robust, from at least one round."""
    log = _Log(moments, bounds)
    logged = log.ratio(_REWARD).value
    unsupported = unsupported_share(choices)
    unaccounted = max(unsupported, log.imbalance())
    plain = log.ratio(_IMPORTANCE_REWARD)
    ips = log.estimate(plain, (min(plain.value, 0.0), max(plain.value, 0.0)), unaccounted)
    snips, gain, dm, dr = (UNDEFINED,) * 4
    if log.total(_IMPORTANCE) > 0:
        normalised = log.ratio(_IMPORTANCE_REWARD, _IMPORTANCE)
        snips = log.estimate(normalised, (normalised.value, normalised.value), unaccounted)
        gain = log.gain(normalised, unaccounted)
    model_free = Estimate(None, *bounds) if snips is UNDEFINED else snips
    if moments.model_range:
        # A model fitted to these rounds follows their noise, which biases the doubly robust
        # estimate and hides its variance. Nothing tells such a model apart, so none narrows.
        robust = log.estimate(log.ratio(_MODELLED + _CORRECTION), moments.model_range, unaccounted)
        dr = _spanning(robust.value, robust, model_free)
        dm = _spanning(log.inside(log.ratio(_MODELLED).value), dr)
    spread = _reward_variance(log)
    reasons = _reasons(log, unsupported, follows_luck(choices, spread))
    return OffPolicyValue(
        rounds=moments.rounds,
        logged_value=logged,
        effective_sample_size=log.effective_size(_IMPORTANCE),
        mean_weight=log.ratio(_IMPORTANCE).value,
        unlogged_share=unlogged_share(choices),
        unsupported_share=unsupported,
        ips=ips,
        snips=snips,
        dm=dm,
        dr=dr,
        gain=gain,
        too_wide=_too_wide(snips, logged, bounds[0], spread),
        reliable=not reasons,
        reason=" ".join(reasons) or None,
    )


def direct_only(value: OffPolicyValue) -> OffPolicyValue:
    """What stands of estimates whose propensities were each pair's share of the logged rounds.

    Those weights are the ones that the direct method implies, so they give it an interval.
    """
    assert value.dm.value is not None
    reason = (
        "The log has no propensities, so this is the direct method alone. It holds only if the"
        " logging policy chose by nothing that affects reward but the context, and that cannot be"
        " checked. If the log has propensities, name their column with --propensity."
    )
    gain = value.dm.value - value.logged_value
    return replace(
        value,
        ips=UNDEFINED,
        snips=UNDEFINED,
        dr=UNDEFINED,
        gain=UNDEFINED if value.gain is UNDEFINED else _spanning(gain, value.gain),
        reliable=False,
        reason=" ".join(filter(None, (reason, value.reason))),
    )


def _spanning(value: float | None, *others: Estimate) -> Estimate:
    ends = (value, *(end for other in others for end in (other.low, other.high)))
    known = [end for end in ends if end is not None]
    return Estimate(value, min(known), max(known))


def _reward_variance(log: _Log) -> float:
    """Of one row's reward: the variance of the mean, times the number of rows."""
    return log.squares(log.ratio(_REWARD).influence) * log.moments.rounds


def _too_wide(estimate: Estimate, logged: float, low: float, reward_variance: float) -> bool:
    """Wider than the value itself, or than the spread of single rewards."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return True
    level = max(logged, estimate.value) - low
    return estimate.high - estimate.low > min(level, math.sqrt(reward_variance) or level)


def _reasons(log: _Log, unsupported: float, picked_from_log: bool) -> list[str]:
    reasons, mean = [], log.ratio(_IMPORTANCE).value
    rounds = log.effective_size(_IMPORTANCE)
    rewards = log.effective_size(_IMPORTANCE_REWARD - log.bounds[0] * _IMPORTANCE)
    if unsupported > MAX_UNACCOUNTED:
        reasons.append(
            f"About {unsupported:.1%} of the target's choices are actions that the logging policy "
            "does not play in that context, so the log cannot say what they earn."
        )
    if log.imbalance() > MAX_UNACCOUNTED and (mean > 1 or not reasons) and not picked_from_log:
        cause = "at times it ruled out actions of the target"
        if mean > 1:
            cause = "the target's choices depend on the logged ones"
        reasons.append(
            f"The mean importance weight is {mean:.3g} and should be 1: the propensities "
            f"are not those that the logging policy used, or {cause}."
        )
    if round(rounds) < MIN_EFFECTIVE_ROUNDS:
        reasons.append(
            f"The effective sample size is {rounds:,.0f} of {log.moments.rounds:,} rounds, "
            f"and an estimate needs {MIN_EFFECTIVE_ROUNDS}."
        )
    elif round(rewards, 1) < MIN_EFFECTIVE_REWARDS:
        reasons.append(
            f"After weighting, the estimate rests on {rewards:.1f} rewarded rounds, "
            f"and it needs {MIN_EFFECTIVE_REWARDS}."
        )
    if log.effective_units() < _MIN_EFFECTIVE_UNITS:
        reasons.append(
            f"The rounds come in effect from {log.effective_units():.1f} units, "
            f"and an interval needs {_MIN_EFFECTIVE_UNITS}."
        )
    if picked_from_log:
        reasons.append(
            "The target seems to have been picked from these rounds: wherever two actions are too "
            "close to call, it plays the luckier. It will earn less than this. Evaluate it on "
            "later rounds, or read the headroom that `regretlab run` reports."
        )
    return reasons
