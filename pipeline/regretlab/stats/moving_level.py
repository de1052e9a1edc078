"""Takes a moving level of reward out of the pairs' means.

A bandit moves its play over time, so an action that it played while rewards were high looks better
than it is. A round's mean is taken to be its window's level times its pair's standing.
"""

from typing import NamedTuple

import numpy as np

from regretlab.stats.arrays import Floats, Integers, places, sum_by

_FEWEST_REWARDS = 25  # in a stretch of windows that gets a level of its own
_MOST_TURNS = 100
_SETTLED = 1e-4
# Where every action fades with age, the fit sees a level that falls without end. It is dropped if
# its relative spread exceeds that of the rewards themselves by this much.
_WILDEST = 0.3
_LOWEST_LEVEL, _LEAST_SHARE = 1e-3, 1e-4


class Exposure(NamedTuple):
    """By pair: the level that its rounds met, where the log's mean is 1; and the share of their
    evidence that is left once each window's level has to be found too."""

    level: Floats
    evidence: Floats


def exposure(
    window: Integers, pair: Integers, weight: Floats, reward: Floats, action: Integers, size: float
) -> Exposure:
    """From sums by window and pair, of rewards that are at least 0 and worth `size` clicks in all.

    Pairs are numbered from 0 without gaps, and `action` has one entry for each.
    """
    windows = np.cumsum(np.bincount(window) > 0)
    stretches = int(min(windows[-1], size / _FEWEST_REWARDS))
    if stretches < 2:
        return Exposure(*np.ones((2, action.size)))
    stretch = ((windows - 1) * stretches // windows[-1]).take(window)
    levels = _levels(stretch, pair, weight, reward)
    met = weight * levels.take(stretch)
    level = np.maximum(sum_by(pair, met) / sum_by(pair, weight), _LOWEST_LEVEL)

    # Play may move in all contexts at once, which no single pair shows.
    of_pair, of_action = (_looseness(stretch, one, met) for one in (pair, action.take(pair)))
    own = np.maximum(sum_by(pair, met), 1e-300)
    shared = 1 + (of_action[action] - 1) * own / sum_by(action, own)[action]
    return Exposure(level, 1 / np.maximum(of_pair, shared))


def _levels(stretch: Integers, pair: Integers, weight: Floats, reward: Floats) -> Floats:
    """Poisson's maximum likelihood, by fitting the standings and the levels in turn."""
    shares, earned = sum_by(stretch, weight) / weight.sum(), sum_by(stretch, reward)
    of_pair, levels = sum_by(pair, reward), np.ones(shares.size)
    for _ in range(_MOST_TURNS):
        standings = of_pair / np.maximum(sum_by(pair, weight * levels.take(stretch)), 1e-300)
        fitted = earned / np.maximum(sum_by(stretch, weight * standings.take(pair)), 1e-300)
        before, levels = levels, fitted / (fitted @ shares)
        if np.abs(levels - before).max() < _SETTLED:
            break
    raw = earned / earned.sum() / shares
    spread, raw_spread = (np.sqrt((one - 1) ** 2 @ shares) for one in (levels, raw))
    return levels if spread <= raw_spread + _WILDEST else np.ones(shares.size)


def _looseness(stretch: Integers, unit: Integers, weight: Floats) -> Floats:
    """How many times a unit's variance against the others grows when it is taken within stretches.

    It is 1 for a unit whose share of play never moves, and large for one that was played alone.
    """
    cell, member = places(stretch, unit)
    played, stretch, unit = sum_by(cell, weight), stretch[member], unit[member]
    own, totals = sum_by(unit, played), np.maximum(sum_by(stretch, played), 1e-300)
    within = sum_by(unit, played * (1 - played / totals[stretch]))
    overall = own * (1 - own / own.sum())
    looseness = overall / np.maximum(within, np.maximum(_LEAST_SHARE * overall, 1e-300))
    return np.asarray(np.maximum(looseness, 1))
