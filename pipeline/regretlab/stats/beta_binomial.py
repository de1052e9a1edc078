"""Success rates of (context, action) pairs, shrunk towards a context plus an action effect.

A pair's rate is beta-distributed around a centre whose logit is an intercept plus a normal effect
for its context and one for its action. The three variances, all on the logit scale, maximise the
marginal likelihood (Laplace's approximation) under a weak prior. Counts need not be whole.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import digamma, expit, logit

from regretlab.stats.arrays import Floats, Integers

_MAX_SWEEPS = 60
_SETTLED = 0.002  # movement of the rates in a sweep, relative to their spread within contexts
_MAX_STEP = 1.5  # in logits and log variances; a full Newton step overshoots from afar
_MAX_LOGIT = 30.0
_LOG_VARIANCE_RANGE = (-28.0, 4.0)
_START_VARIANCE = 0.25


@dataclass
class _Factor:
    """The effects of the contexts, or of the actions."""

    level: Integers  # of each pair, counted from 0
    effects: Floats
    variance: float = _START_VARIANCE

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.level, values), dtype=np.float64)


def shrunk_rates(context: Integers, action: Integers, trials: Floats, successes: Floats) -> Floats:
    """Each pair's posterior mean. Contexts and actions are numbered from 0 without gaps."""
    overall = float(successes.sum() / trials.sum())
    if not 0 < overall < 1:
        return np.full(trials.size, overall)
    model = _Model(context, action, trials, successes)
    rates = successes / trials
    for _ in range(_MAX_SWEEPS):
        model.sweep()
        previous, rates = rates, model.rates()
        if np.abs(rates - previous).mean() <= _SETTLED * _spread_within(context, rates):
            break
    return rates


def _spread_within(context: Integers, rates: Floats) -> float:
    context_means = np.bincount(context, rates) / np.bincount(context)
    return float(np.abs(rates - context_means[context]).mean())


def _log_prior(log_variance: float) -> float:
    """Peaks at a variance of 1 and vanishes at 0.

    Without it, noise alone gives no regret in half of all logs and some in the rest, and an
    estimate cannot be judged against its noise floor.
    """
    return log_variance - math.exp(log_variance)


class _Model:
    """The fit so far, which each sweep improves one group of parameters at a time."""

    def __init__(
        self, context: Integers, action: Integers, trials: Floats, successes: Floats
    ) -> None:
        self.trials, self.successes = trials, successes
        self.factors = [_Factor(level, np.zeros(level.max() + 1)) for level in (context, action)]
        self.intercept = float(logit(successes.sum() / trials.sum()))
        self.pair_variance = _START_VARIANCE

    def sweep(self) -> None:
        for factor in self.factors:
            self._fit_factor(factor)
        self._fit_pair_variance()

    def rates(self) -> Floats:
        centre = self._centre()
        strength = 1 / (self.pair_variance * centre * (1 - centre))
        return (self.successes + strength * centre) / (self.trials + strength)

    def _centre(self) -> Floats:
        context, action = (factor.effects[factor.level] for factor in self.factors)
        centre: Floats = expit(np.clip(self.intercept + context + action, -_MAX_LOGIT, _MAX_LOGIT))
        return centre

    def _shape_scores(self, centre: Floats, variance: float) -> tuple[Floats, Floats]:
        """Slopes of each pair's log-likelihood in the logs of its beta's two shapes."""
        a, b = 1 / (variance * (1 - centre)), 1 / (variance * centre)
        both = _digamma_rise(a + b, self.trials)
        return (
            a * (_digamma_rise(a, self.successes) - both),
            b * (_digamma_rise(b, self.trials - self.successes) - both),
        )

    def _information(self, centre: Floats, variance: float) -> Floats:
        """What each pair says about its centre's logit; it levels off as the trials grow."""
        binomial = centre * (1 - centre)
        correlation = variance * binomial / (1 + variance * binomial)
        return self.trials * binomial / (1 + (self.trials - 1) * correlation)

    def _fit_factor(self, factor: _Factor) -> None:
        """A Newton step for the effects, with the intercept and variance that suit it best."""
        centre = self._centre()
        score_a, score_b = self._shape_scores(centre, self.pair_variance)
        score = factor.totals(centre * score_a - (1 - centre) * score_b)
        noise = 1 / factor.totals(self._information(centre, self.pair_variance))
        unshrunk = self.intercept + factor.effects + score * noise

        factor.variance = _between_variance(unshrunk, noise)
        precision = 1 / (factor.variance + noise)
        mean = float(precision @ unshrunk / precision.sum())
        shrunk = mean + factor.variance * precision * (unshrunk - mean)
        current = self.intercept + factor.effects
        self.intercept = mean
        factor.effects = np.clip(shrunk, current - _MAX_STEP, current + _MAX_STEP) - mean

    def _fit_pair_variance(self) -> None:
        """A Newton step in the log variance, or the longest step uphill where it is not concave."""
        centre, at, nudge = self._centre(), math.log(self.pair_variance), 0.05
        slope = self._variance_slope(centre, at)
        curvature = (slope - self._variance_slope(centre, at + nudge)) / nudge
        step = slope / max(curvature, abs(slope) / _MAX_STEP, 1e-12)
        self.pair_variance = math.exp(np.clip(at + step, *_LOG_VARIANCE_RANGE))

    def _variance_slope(self, centre: Floats, log_variance: float) -> float:
        score_a, score_b = self._shape_scores(centre, math.exp(log_variance))
        nudge = 1e-3
        above, below = (
            _log_prior(at) - self._fitting_cost(centre, math.exp(at))
            for at in (log_variance + nudge, log_variance - nudge)
        )
        return (above - below) / (2 * nudge) - float((score_a + score_b).sum())

    def _fitting_cost(self, centre: Floats, variance: float) -> float:
        """Laplace's term. Fitted effects absorb some of the pairs' spread, and this returns it."""
        information = self._information(centre, variance)
        costs = (np.log1p(f.variance * f.totals(information)).sum() for f in self.factors)
        return float(sum(costs)) / 2


def _between_variance(values: Floats, noise: Floats) -> float:
    """The variance of the truths behind normal `values`, by restricted maximum likelihood."""

    def cost(log_variance: float) -> float:
        precision = 1 / (math.exp(log_variance) + noise)
        total = float(precision.sum())
        misfit = precision @ (values - precision @ values / total) ** 2
        deviance = float(misfit - np.log(precision).sum()) + math.log(total)
        return deviance / 2 - _log_prior(log_variance)

    best = minimize_scalar(
        cost, bounds=_LOG_VARIANCE_RANGE, method="bounded", options={"xatol": 1e-3}
    )
    return math.exp(best.x)


def _digamma_rise(start: Floats, length: Floats) -> Floats:
    """ψ(start + length) − ψ(start). Subtracting digammas loses every digit at a large start."""
    rise: Floats = np.log1p(length / start) + length / (2 * start * (start + length))
    small = start < 1e4
    rise[small] = digamma(start[small] + length[small]) - digamma(start[small])
    return rise
