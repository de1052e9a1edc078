"""Chernoff bounds for rewards in [0, 1], scaled by how much the rewards really vary."""

import numpy as np
from scipy.special import rel_entr

from regretlab.stats.arrays import Floats

TOLERANCE = 0.05  # of the mean reward: smaller differences are never findings
EDGE = 1e-12  # keeps means off 0 and 1, and divisors off 0


def dispersion(squared_deviations: Floats, rounds: Floats, mean: Floats) -> Floats:
    """Variance as a share of a coin's with the same mean, with a prior that assumes a coin."""
    return (squared_deviations + 2) / (rounds * mean * (1 - mean) + 2)


def local_dispersion(
    usual: Floats, squared_deviations: Floats, rounds: Floats, observed: Floats, expected: Floats
) -> Floats:
    """The usual dispersion, raised where a sample's own deviations from `expected` are larger.

    Without this, one huge purchase in a small sample passes for a change of mean.
    """
    as_coin = rounds * (observed * (1 - expected) ** 2 + (1 - observed) * expected**2)
    return np.maximum(usual, (squared_deviations + usual / 4) / (as_coin + 1 / 4))


def divergence(observed: Floats, expected: Floats, tilt: float) -> Floats:
    """Kullback-Leibler divergence between two coins, in nats an effective round.

    Where tails weigh `tilt` times as much as heads, a few missing rows move a mean far, so the
    divergence is at most that between the rows that were kept.
    """
    observed, expected = np.clip(observed, 0, 1), np.clip(expected, EDGE, 1 - EDGE)
    plain = _between_coins(observed, expected)
    if tilt == 1:
        return plain
    kept, due = (mean + (1 - mean) / tilt for mean in (observed, expected))
    rows = kept * (1 - expected + tilt * expected)
    return np.minimum(
        plain, rows * _between_coins(observed / kept, np.minimum(expected / due, 1 - EDGE))
    )


def _between_coins(observed: Floats, expected: Floats) -> Floats:
    return np.asarray(rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected))


def evidence_needed(tests: int, alpha: float) -> float:
    """Nats at which `tests` two-sided Chernoff bounds together err with chance `alpha`."""
    return float(np.log(2 * max(tests, 1) / alpha))
