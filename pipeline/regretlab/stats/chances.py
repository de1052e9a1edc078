"""How sure an estimated μ is: its interval, and its chance of being the best in its context."""

import numpy as np
from scipy.special import expit, log_ndtr, logit

from regretlab.stats.arrays import Floats, Integers, largest_by, places, sum_by
from regretlab.stats.sequences import Z_95

_REACH = 4  # in standard errors
_STEPS = 32
_EDGE = 1e-12


def intervals(means: Floats, errors: Floats, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """95%, and symmetric in the logit, so that they lean away from a bound that is near."""
    low, span = bounds[0], bounds[1] - bounds[0]
    rate = np.clip((means - low) / span, _EDGE, 1 - _EDGE)
    margin = Z_95 * errors / span / (rate * (1 - rate))
    lower, upper = low + span * expit([logit(rate) - margin, logit(rate) + margin])
    return np.minimum(lower, means), np.maximum(upper, means)


def chances_of_being_best(context: Integers, means: Floats, errors: Floats) -> Floats:
    """For independent normal estimates. Those of a context add up to 1, or are all NaN.

    The distribution of the context's highest mean is walked in steps, and each step's mass is
    shared among the actions by how fast their own distributions rise there.
    """
    context, _ = places(context)
    unknown = sum_by(context, np.isnan(errors) * 1.0)[context] > 0
    errors = np.fmax(errors, _EDGE * np.abs(means) + 1e-150)
    reaches = (means + side * _REACH * errors for side in (-1, 1))
    start, end = (largest_by(context, reach, least=-np.inf) for reach in reaches)
    (live,) = np.nonzero(means + _REACH * errors >= start[context])
    chances, context, means, errors = np.zeros(means.size), context[live], means[live], errors[live]
    # Steps grow from the scale of the surest contender, which may be far below the widest's.
    first = -largest_by(context, -_REACH * errors, least=-np.inf)
    growth = np.log1p((end - start) / first) / _STEPS
    logs, total = log_ndtr((start[context] - means) / errors), np.zeros(start.size)
    for step in range(1, _STEPS + 1):
        point = start + first * np.expm1(growth * step)
        before, logs = logs, log_ndtr((point[context] - means) / errors)
        earlier, total = total, np.exp(sum_by(context, logs))
        rise = np.maximum(sum_by(context, logs - before), 1e-300)
        chances[live] += ((total - earlier) / rise)[context] * (logs - before)
    chances[live] /= sum_by(context, chances[live])[context]
    return np.where(unknown, np.nan, chances)
