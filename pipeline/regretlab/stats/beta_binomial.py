"""Success rates of (context, action) pairs, shrunk towards a context plus an action effect.

A pair's rate is beta-distributed around a centre whose logit is an intercept plus a normal effect
for its context and one for its action. The three variances, all on the logit scale, maximise the
marginal likelihood (a variational approximation) under a weak prior. Counts need not be whole.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from regretlab.stats.arrays import Floats, Integers, chunks

_MAX_SWEEPS = 60
_SETTLED = 0.005  # movement of the rates in a sweep, relative to their spread within contexts
_SETTLED_VARIANCE = 0.05
_MAX_STEP = 1.5  # in logits and log variances; a full Newton step overshoots from afar
_PRIOR_WEIGHT = 3.0
_MAX_LOGIT = 30.0
_LOG_VARIANCE_RANGE = (-28.0, 4.0)
_START_VARIANCE_RANGE = (1e-9, 0.25)


@dataclass
class _Factor:
    """The effects of the contexts, or of the actions."""

    level: Integers  # of each pair, counted from 0
    effects: Floats
    uncertainty: Floats  # the posterior variance of each effect

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.level, values), dtype=np.float64)


def posterior(
    context: Integers, action: Integers, trials: Floats, successes: Floats
) -> tuple[Floats, Floats]:
    """Each pair's mean and standard deviation. Contexts and actions count from 0 without gaps."""
    overall = float(successes.sum() / trials.sum())
    if not 0 < overall < 1:
        return np.full(trials.size, overall), np.full(trials.size, np.nan)
    model = _Model(context, action, trials, successes)
    rates = successes / trials
    for _ in range(_MAX_SWEEPS):
        variance_step = model.sweep()
        previous, rates = rates, _average(model.rates()[0])
        settled = np.abs(rates - previous).mean() <= _SETTLED * _spread_within(context, rates)
        if settled and variance_step < _SETTLED_VARIANCE:
            break
    both, counts = model.rates()
    return rates, np.sqrt(_average(both * (1 - both) / (counts + 1)) + both.var(axis=0))


def _spread_within(context: Integers, rates: Floats) -> float:
    """The scale of the gaps or, where no context has a second action, of the rates."""
    context_means = np.bincount(context, rates) / np.bincount(context)
    return float(np.abs(rates - context_means[context]).mean() or rates.mean())


def _log_prior(log_variance: float) -> float:
    """Peaks at a variance of 1 and vanishes at 0.

    Without it, noise alone gives no regret in half of all logs and some in the rest, and an
    estimate cannot be judged against its noise floor.
    """
    return _PRIOR_WEIGHT * (log_variance - math.exp(log_variance))


class _Model:
    """The fit so far, which each sweep improves one group of parameters at a time."""

    def __init__(
        self, context: Integers, action: Integers, trials: Floats, successes: Floats
    ) -> None:
        self.trials, self.successes = trials, successes
        self.outcomes = np.array([successes, trials - successes, trials])
        overall = float(successes.sum() / trials.sum())
        self.intercept = float(logit(overall))
        observed = float(np.var(successes / trials)) / (overall * (1 - overall)) ** 2
        self.pair_variance = float(np.clip(observed, *_START_VARIANCE_RANGE))
        self.factors = [
            _Factor(level, np.zeros(level.max() + 1), np.zeros(level.max() + 1))
            for level in (context, action)
        ]

    def sweep(self) -> float:
        """Returns how far the log of the pairs' variance moved."""
        for factor in self.factors:
            self._fit_factor(factor)
        before = self.pair_variance
        self._fit_pair_variance()
        return abs(math.log(self.pair_variance / before))

    def rates(self) -> tuple[Floats, Floats]:
        """At each of the two centres: the pair's rate, and the trials that it rests on."""
        centres = self._centres()
        strength = 1 / (self.pair_variance * centres * (1 - centres))
        counts = self.trials + strength
        return (self.successes + strength * centres) / counts, counts

    def _centres(self) -> Floats:
        """Two rows: each pair's centre one posterior standard deviation below, and above.

        Averaging over them allows for what is unknown about the effects. At the best guess alone,
        differences between thinly logged contexts pass for differences between their actions.
        """
        context, action = self.factors
        middle = self.intercept + context.effects[context.level] + action.effects[action.level]
        spread = np.sqrt(context.uncertainty[context.level] + action.uncertainty[action.level])
        logits = np.stack([middle - spread, middle + spread])
        centres: Floats = expit(np.clip(logits, -_MAX_LOGIT, _MAX_LOGIT))
        return centres

    def _shape_scores(self, centres: Floats, variance: float) -> tuple[Floats, Floats]:
        """Slopes of each pair's log-likelihood in the logs of its beta's two shapes."""
        scores = np.empty((2, *centres.shape))
        for part in chunks(self.trials.size, width=6):
            a, b = 1 / (variance * (1 - centres[:, part])), 1 / (variance * centres[:, part])
            shapes = np.array([a, b, a + b])
            rises = _digamma_rise(shapes, self.outcomes[:, None, part])
            scores[:, :, part] = shapes[:2] * (rises[:2] - rises[2])
        return scores[0], scores[1]

    def _information(self, centres: Floats) -> Floats:
        """What each pair says about its centre's logit; it levels off as the trials grow."""
        binomial = centres * (1 - centres)
        correlation = self.pair_variance * binomial / (1 + self.pair_variance * binomial)
        return _average(self.trials * binomial / (1 + (self.trials - 1) * correlation))

    def _fit_factor(self, factor: _Factor) -> None:
        """A Newton step for the effects, with the intercept and variance that suit it best."""
        centres = self._centres()
        score_a, score_b = self._shape_scores(centres, self.pair_variance)
        score = factor.totals(_average(centres * score_a - (1 - centres) * score_b))
        noise = 1 / factor.totals(self._information(centres))
        current = self.intercept + factor.effects
        unshrunk = current + score * noise

        variance = _between_variance(unshrunk, noise)
        precision = 1 / (variance + noise)
        mean = float(precision @ unshrunk / precision.sum())
        shrunk = mean + variance * precision * (unshrunk - mean)
        self.intercept = mean
        factor.effects = np.clip(shrunk, current - _MAX_STEP, current + _MAX_STEP) - mean
        factor.uncertainty = variance * precision * noise

    def _fit_pair_variance(self) -> None:
        """A Newton step in the log variance, or the longest step uphill where it is not concave."""
        centres, at, nudge = self._centres(), math.log(self.pair_variance), 0.05
        slope = self._variance_slope(centres, at)
        curvature = (slope - self._variance_slope(centres, at + nudge)) / nudge
        step = slope / max(curvature, abs(slope) / _MAX_STEP, 1e-12)
        self.pair_variance = math.exp(np.clip(at + step, *_LOG_VARIANCE_RANGE))

    def _variance_slope(self, centres: Floats, log_variance: float) -> float:
        variance = math.exp(log_variance)
        score_a, score_b = self._shape_scores(centres, variance)
        prior_slope = _PRIOR_WEIGHT * (1 - variance)
        return prior_slope - float(_average(score_a + score_b).sum())


def _average(rows: Floats) -> Floats:
    average: Floats = (rows[0] + rows[1]) / 2
    return average


def _between_variance(values: Floats, noise: Floats) -> float:
    """The variance of the truths behind normal `values`, by restricted maximum likelihood."""
    from scipy.optimize import minimize_scalar  # slow to load, and many jobs never need it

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
    return np.log1p(length / (start + 6)) + _below_log(start) - _below_log(start + length)


def _below_log(x: Floats) -> Floats:
    """log(x + 6) − ψ(x), within 1e-11: six steps of the recurrence, then the asymptotic series.

    Unlike SciPy's ψ it has no loop for each number, which makes a wide fit twice as fast.
    """
    outer, inverse = x * (x + 5), 1 / (x + 6)
    square = inverse * inverse
    series = 1 / 12 - square * (1 / 120 - square * (1 / 252 - square * (1 / 240 - square / 132)))
    steps = (2 * x + 5) * (1 / outer + 1 / (outer + 4) + 1 / (outer + 6))
    return steps + inverse / 2 + square * series
