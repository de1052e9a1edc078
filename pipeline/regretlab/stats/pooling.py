"""A μ table estimated from the log by partial pooling, and the regret that noise alone shows."""

from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.beta_binomial import shrunk_rates

_REDRAWS = 5
_PRIOR_ROUNDS = 2  # weight of the whole log's dispersion, for logs where few pairs recur
_ROUNDING = 1e-12
_MAX_TRIALS = 1e15  # counts stay exact as floats


@dataclass(frozen=True)
class PairTotals:
    """One entry per logged (context, action), policies pooled, in the reward's own units."""

    context: Integers
    action: Integers
    rounds: Floats
    reward_sum: Floats
    reward_squares: Floats


@dataclass(frozen=True)
class _Counts:
    """Each pair as the coin flips that would pin its mean down as well as its rewards do."""

    context: Integers  # numbered from 0 without gaps, as is the action
    action: Integers
    trials: Floats
    successes: Floats

    def rates(self) -> Floats:
        return shrunk_rates(self.context, self.action, self.trials, self.successes)


def pooled_means(pairs: PairTotals, bounds: tuple[float, float]) -> Floats:
    """Each entry's mean reward, shrunk towards what its context and its action suggest."""
    low, high = bounds
    if _is_constant(pairs):
        mean = pairs.reward_sum.sum() / max(pairs.rounds.sum(), 1)
        return np.full(pairs.rounds.size, np.clip(mean, low, high))
    return np.clip(low + (high - low) * _as_counts(pairs, bounds).rates(), low, high)


def noise_gaps(pairs: PairTotals, bounds: tuple[float, float], seed: int = 0) -> Floats:
    """Each entry's mean estimated gap when rewards are redrawn with no action effect.

    Every redraw keeps the rounds of each pair and the mean of each context, and is fitted anew.
    """
    gaps = np.zeros(pairs.rounds.size)
    if _is_constant(pairs):
        return gaps
    counts = _as_counts(pairs, bounds)
    context = counts.context
    level = np.bincount(context, counts.trials * counts.rates()) / np.bincount(
        context, counts.trials
    )
    trials = np.maximum(np.rint(counts.trials), 1.0)
    rng = np.random.default_rng(seed)
    for _ in range(_REDRAWS):
        successes = rng.binomial(trials.astype(np.int64), np.clip(level[context], 0, 1))
        rates = shrunk_rates(context, counts.action, trials, successes.astype(np.float64))
        best = np.zeros(level.size)
        np.maximum.at(best, context, rates)
        gaps += best[context] - rates
    return gaps * (bounds[1] - bounds[0]) / _REDRAWS


def _is_constant(pairs: PairTotals) -> bool:
    if not pairs.rounds.size:
        return True
    means, squares = pairs.reward_sum / pairs.rounds, pairs.reward_squares / pairs.rounds
    same_means = np.ptp(means) <= _ROUNDING * np.abs(means).max()
    return bool(same_means and np.all(squares - means**2 <= _ROUNDING * squares))


def _as_counts(pairs: PairTotals, bounds: tuple[float, float]) -> _Counts:
    low, high = bounds
    means = pairs.reward_sum / pairs.rounds
    rates = np.clip((means - low) / (high - low), 0, 1)
    scatter = np.maximum(pairs.reward_squares - pairs.reward_sum * means, 0) / (high - low) ** 2
    dispersion = _dispersion(pairs.rounds, rates, scatter)
    trials = pairs.rounds / max(dispersion, float(pairs.rounds.max()) / _MAX_TRIALS)
    return _Counts(
        context=np.unique(pairs.context, return_inverse=True)[1],
        action=np.unique(pairs.action, return_inverse=True)[1],
        trials=trials,
        successes=trials * rates,
    )


def _dispersion(rounds: Floats, rates: Floats, scatter: Floats) -> float:
    """A reward's variance within its pair, over that of a coin with the same mean: 1 for clicks.

    Both parts are unbiased for rounds − 1 times their variance, so a lone round adds to neither.
    """
    coin = float(((rounds - 1) * rates * (1 - rates) + scatter / rounds).sum())
    overall = float(rounds @ rates / rounds.sum())
    overall_variance = float((scatter.sum() + rounds @ (rates - overall) ** 2) / rounds.sum())
    observed = float(scatter.sum()) + _PRIOR_ROUNDS * overall_variance
    possible = coin + _PRIOR_ROUNDS * overall * (1 - overall)
    return observed / possible if observed < possible else 1.0
