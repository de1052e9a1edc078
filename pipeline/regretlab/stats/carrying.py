"""Carries estimates into the periods in which a pair was not played.

A policy that has stopped playing the best action would otherwise have no regret after a change.
"""

import numpy as np

from regretlab.stats.arrays import Floats, Integers


def carry_means(
    means: Floats, rounds: Floats, context: Integers, bounds: tuple[float, float]
) -> Floats:
    """Fill in `means`, which is periods × pairs, where `rounds` is 0. NaN stays in unmet contexts.

    A pair takes its mean from the period in which it was played most, and keeps its standing
    among the actions of its context that were played in both.
    """
    low, high = bounds
    filled = np.where(rounds > 0, means, np.nan)
    home = rounds.argmax(axis=0)
    for period, played in enumerate(rounds):
        missing = (played == 0) & (np.bincount(context, played)[context] > 0)
        for source in np.unique(home[missing]):
            weights = np.minimum(played, rounds[source])
            before, after = (_level(means[p] - low, weights, context) for p in (source, period))
            # Scaling a fall shrinks the gaps with it, so that an outage invents no regret.
            scale = np.divide(after, before, out=np.ones_like(after), where=after < before)
            moved = low + (means[source] - low) * scale + np.maximum(after - before, 0)
            pairs = missing & (home == source)
            filled[period, pairs] = np.minimum(moved[pairs], high)
    return filled


def _level(values: Floats, weights: Floats, context: Integers) -> Floats:
    """For each pair, its context's weighted mean; that of all contexts where it has no weight."""
    weighted = np.where(weights > 0, values * weights, 0.0)
    sums, totals = np.bincount(context, weighted), np.bincount(context, weights)
    overall = weighted.sum() / weights.sum() if weights.any() else 0.0
    levels = np.divide(sums, totals, out=np.full(len(sums), overall), where=totals > 0)
    return np.asarray(levels[context], dtype=np.float64)
