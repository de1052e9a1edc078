"""Confidence sequences: verdicts that keep their error rate however often they are read.

This is Robbins's normal mixture. It needs only an estimate and its standard error, so the same
functions serve leads, gains and trends.
"""

import numpy as np
from numpy.typing import ArrayLike

from regretlab.stats.arrays import Flags, Floats

ALPHA = 0.05
Z_95 = 1.959963984540054
# The sequence is tightest for effects of about this share of the level. It is fixed in advance.
_LIKELY_EFFECT = 0.1
_GROWTHS = 2 ** np.arange(0, 10, 1 / 8)


def standard_error(low: ArrayLike, high: ArrayLike) -> Floats:
    """That of a 95% interval. Student's intervals give a larger one, which suits thin data."""
    return np.asarray(np.subtract(high, low) / (2 * Z_95), dtype=np.float64)


def sequence_margin(error: ArrayLike, level: ArrayLike, tests: ArrayLike = 1) -> Floats:
    """The half-width of a sequence that ever misses the truth with a chance of ALPHA / `tests`.

    `level` is the figure that the estimate is a change in, such as the mean reward, or 1 for a
    lift. The margin is at least 3.0 standard errors, and is not finite where the level is 0.
    """
    variance, spread = np.square(error), np.square(np.multiply(_LIKELY_EFFECT, level))
    with np.errstate(divide="ignore", invalid="ignore"):
        evidence = np.log1p(spread / variance) + 2 * np.log(np.divide(tests, ALPHA))
        margin = np.sqrt(variance * (1 + variance / spread) * evidence)
    return np.where(variance == 0, 0.0, margin)


def is_settled(
    estimate: ArrayLike, error: ArrayLike, level: ArrayLike, tests: ArrayLike = 1
) -> Flags:
    """Whether the sequence excludes 0, on either side. False where anything is NaN.

    Gains and costs may cancel to a level of 0. The estimate then stands in for it, which takes at
    least 5.3 standard errors.
    """
    level = np.maximum(np.abs(level), np.abs(estimate))
    return np.asarray(np.abs(estimate) > sequence_margin(error, level, tests))


def growth_to_settle(
    estimate: ArrayLike, error: ArrayLike, level: ArrayLike, tests: ArrayLike = 1
) -> Floats:
    """How many times today's data would settle an estimate that held. NaN past a thousand."""
    estimate, error, level, tests = (
        np.expand_dims(one, -1) for one in (estimate, error, level, tests)
    )
    enough = is_settled(estimate, error / np.sqrt(_GROWTHS), level, tests)
    return np.where(enough.any(axis=-1), _GROWTHS[enough.argmax(axis=-1)], np.nan)
