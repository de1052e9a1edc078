"""A μ table estimated from the log by partial pooling, and the regret that noise alone shows."""

import math
from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import Floats, Integers, largest_by, places
from regretlab.stats.beta_binomial import posterior
from regretlab.stats.moving_level import Exposure

_REDRAWS = (4, 24)  # fewest and most; small logs vary more between redraws, and cost less
_REDRAWN_PAIRS = 80_000  # in all redraws together, within those limits
_PRIOR_ROUNDS = 2  # weight of the whole log's dispersion, for logs where few pairs recur
_ROUNDING = 1e-12
_WIDEST_SCALE = 1e4  # in standard deviations of the reward
_MAX_TRIALS = 1e15  # counts stay exact as floats
_MAX_SHUFFLED = 10**9  # NumPy's limit for a hypergeometric draw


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
    low: float  # a rate of 0 stands for this reward, and a rate of 1 for low + span
    span: float


def pooled_means(pairs: PairTotals, bounds: tuple[float, float]) -> Floats:
    """Each entry's mean reward, shrunk towards what its context and its action suggest."""
    return pooled_estimates(pairs, bounds)[0]


def pooled_estimates(pairs: PairTotals, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Those means with their standard errors, which are NaN where the rewards never vary."""
    if _is_constant(pairs):
        mean = pairs.reward_sum.sum() / max(pairs.rounds.sum(), 1)
        return np.full(pairs.rounds.size, np.clip(mean, *bounds)), pairs.rounds * np.nan
    counts = _as_counts(pairs, bounds)
    rates, errors = posterior(counts.context, counts.action, counts.trials, counts.successes)
    return np.clip(counts.low + counts.span * rates, *bounds), counts.span * errors


def at_the_mean_level(pairs: PairTotals, met: Exposure, low: float) -> PairTotals:
    """The totals of the rounds that would tell as much, had the level stood still."""
    means = pairs.reward_sum / pairs.rounds
    variances = np.maximum(pairs.reward_squares / pairs.rounds - means**2, 0) / met.level**2
    means = low + (means - low) / met.level
    rounds = np.maximum(pairs.rounds * met.level * met.evidence, np.minimum(pairs.rounds, 1))
    squares = rounds * (variances + means**2)
    return PairTotals(pairs.context, pairs.action, rounds, rounds * means, squares)


def noise_gaps(pairs: PairTotals, bounds: tuple[float, float], seed: int = 0) -> Floats:
    """Each entry's mean estimated gap when rewards are redrawn with no action effect.

    A redraw shuffles each context's rewards among its rounds, and is fitted anew.
    """
    gaps = np.zeros(pairs.rounds.size)
    if _is_constant(pairs):
        return gaps
    counts = _as_counts(pairs, bounds)
    context, trials = counts.context, np.rint(counts.trials)
    levels = np.bincount(context, counts.successes) / np.bincount(context, counts.trials)
    rng = np.random.default_rng(seed)
    redraws = int(np.clip(_REDRAWN_PAIRS // gaps.size, *_REDRAWS))
    for _ in range(redraws):
        rates, _ = posterior(context, counts.action, trials, _shuffle(rng, context, trials, levels))
        gaps += largest_by(context, rates)[context] - rates
    return gaps * counts.span / redraws


def _shuffle(rng: np.random.Generator, context: Integers, trials: Floats, levels: Floats) -> Floats:
    """Successes of each pair, when a context's are dealt at random among its trials."""
    sizes = np.bincount(context, trials)
    totals = np.minimum(np.floor(sizes * levels + rng.random(sizes.size)), sizes)
    whole_trials = trials.astype(np.int64)
    # Independent draws serve where there is nothing to deal, or so much that the total is moot.
    successes = rng.binomial(whole_trials, (totals / sizes)[context])
    order, ends = np.argsort(context, kind="stable"), np.cumsum(np.bincount(context))
    for members, size, total in zip(np.split(order, ends[:-1]), sizes, totals, strict=True):
        if 0 < total < size < _MAX_SHUFFLED:
            successes[members] = rng.multivariate_hypergeometric(whole_trials[members], int(total))
    return successes.astype(np.float64)


def _is_constant(pairs: PairTotals) -> bool:
    if not pairs.rounds.size:
        return True
    means, squares = pairs.reward_sum / pairs.rounds, pairs.reward_squares / pairs.rounds
    same_means = np.ptp(means) <= _ROUNDING * np.abs(means).max()
    return bool(same_means and np.all(squares - means**2 <= _ROUNDING * squares))


def _as_counts(pairs: PairTotals, bounds: tuple[float, float]) -> _Counts:
    rounds, total = pairs.rounds, float(pairs.rounds.sum())
    means, mean = pairs.reward_sum / rounds, float(pairs.reward_sum.sum()) / total
    scatter = np.maximum(pairs.reward_squares - pairs.reward_sum * means, 0)
    variance = float(scatter.sum() + rounds @ (means - mean) ** 2) / total
    # Bounds far beyond every reward would leave the rates too close together to fit.
    reach = _WIDEST_SCALE * math.sqrt(variance)
    low, high = max(bounds[0], means.min() - reach), min(bounds[1], means.max() + reach)
    rates = np.clip((means - low) / (high - low), 0, 1)

    # The dispersion is a reward's variance within its pair over that of a coin with the same
    # mean. Both sums are unbiased for (rounds − 1) variances, so a lone round adds to neither.
    observed = float(scatter.sum()) + _PRIOR_ROUNDS * variance
    coin = float(((rounds - 1) * (means - low) * (high - means) + scatter / rounds).sum())
    coin += _PRIOR_ROUNDS * (mean - low) * (high - mean)
    dispersion = observed / coin if observed < coin else 1.0

    trials = rounds / max(dispersion, total / _MAX_TRIALS)
    (context, _), (action, _) = places(pairs.context), places(pairs.action)
    return _Counts(context, action, trials, trials * rates, float(low), float(high - low))
