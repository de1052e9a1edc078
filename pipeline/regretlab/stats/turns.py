"""Dates the last step of a series, such as a lead on the day that a policy broke or was mended.

A step is held against the series' own scatter, so what recurs, as weekends do, is none.
"""

from math import ceil, inf
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from regretlab.stats.arrays import Flags, Floats, Integers, ratio, sum_by
from regretlab.stats.fading import KEPT

ALPHA = 0.01
FEWEST_POINTS, MOST_POINTS = 6, 200
LEAST_TAIL = 0.5  # of a typical window; a few hours of a day may be unlike the rest
FEWEST_SPANS = 7  # of the length at which scatter is measured
ROUNDING = 1e-9


class Turn(NamedTuple):
    at: int  # the first place at the new level
    rise: float
    after: int  # where a stretch begins that shows the level just before
    least: float  # the size that any rise there must pass


class _Fit(NamedTuple):
    steps: list[int]
    value: Floats  # less any slope
    slope_variance: float = 0.0  # what that adds to the step's, in units of the scatter


def last_turn(values: Floats, weights: Floats, tests: int = 1) -> Turn | None:
    """`weights` are precisions up to a factor, and 0 where there is no value."""
    (known,) = np.nonzero(weights > 0)
    if known.size < FEWEST_POINTS:
        return None
    width = ceil(known.size / MOST_POINTS)
    point = (np.arange(known.size) + -known.size % width) // width
    weight = sum_by(point, weights[known])
    value = sum_by(point, weights[known] * values[known]) / weight
    fits = [*_best_levels(value, weight), _best_glide(value, weight)]
    for fit in sorted(fits, key=lambda one: -one.steps[-1]):
        rise, least = _last_rise(fit, weight, tests)
        if abs(rise) > least:
            *before, step = fit.steps
            start = max(*before, step - value.size // 4, 0)
            after, at = known[point.searchsorted([start, step])].tolist()
            return Turn(at, rise, after, least)
    return None


def rise_within(cell: Integers, is_late: Flags, earned: Floats, met: Floats) -> float:
    """Of `earned` over `met`, in the cells that have both early and late rows."""
    (early, late), (early_met, late_met) = (
        [sum_by(cell, one * side) for side in (~is_late, is_late)] for one in (earned, met)
    )
    weight = ratio(early_met * late_met, early_met + late_met)
    return float(weight @ (ratio(late, late_met) - ratio(early, early_met)) / (weight.sum() or 1))


def _best_levels(value: Floats, weight: Floats) -> list[_Fit]:
    """With two steps, since a fault and its mending would hide each other; and with one."""
    centred = value - np.average(value, weights=weight)
    sums, sizes = (np.append(0, one.cumsum()) for one in (weight * centred, weight))

    def explained(start: Integers | int, end: Integers | int) -> Floats:
        return np.asarray((sums[end] - sums[start]) ** 2 / (sizes[end] - sizes[start]))

    places = np.arange(1, value.size)
    first, last = (places[one] for one in np.triu_indices(places.size, 1))
    two = (explained(0, first) + explained(first, last) + explained(last, value.size)).argmax()
    one = (explained(0, places) + explained(places, value.size)).argmax()
    return [_Fit([first[two], last[two]], value), _Fit([places[one]], value)]


def _best_glide(value: Floats, weight: Floats) -> _Fit:
    """With a slope and one step, since the levels would take a learner's progress for scatter."""
    time = np.arange(value.size)
    t, v = (one - np.average(one, weights=weight) for one in (time, value))
    late, late_t, late_v = (np.cumsum((weight * one)[::-1])[-2::-1] for one in (1, t, v))
    size, tt, tv = late * (1 - late / weight.sum()), weight @ t**2, weight @ (t * v)
    lift, spread = late_v - late_t * tv / tt, size - late_t**2 / tt
    at = int(ratio(lift**2, spread).argmax())
    slope = (tv - late_t[at] * lift[at] / spread[at]) / tt
    return _Fit([at + 1], value - slope * (time - at - 1), 1 / spread[at] - 1 / size[at])


def _last_rise(fit: _Fit, weight: Floats, tests: int) -> tuple[float, float]:
    """At the last of the steps; and the size up to which it is small, or like the scatter."""
    value, size = fit.value, weight.size
    piece = np.searchsorted(fit.steps, np.arange(size), "right")
    weights = sum_by(piece, weight)
    levels = sum_by(piece, weight * value) / weights
    rise = float(levels[-1] - levels[-2])
    small = (1 - KEPT) * float(np.abs(levels[-2:]).max()) + ROUNDING
    if weights[-1] < LEAST_TAIL * np.median(weight):
        return rise, inf
    residuals = weight * (value - levels[piece])
    freedom = size - levels.size - bool(fit.slope_variance)
    # Neighbours may move together, as a night's hours do, so spans up to the step's length count.
    longest = max(min(*np.bincount(piece)[-2:].tolist(), size // FEWEST_SPANS), 1)
    scatters = [_scatter(residuals, weight, 2**power) for power in range(longest.bit_length())]
    if not (scatter := max(scatters) * size / freedom):
        return rise, small
    critical = stdtrit(freedom * scatters[0] / max(scatters), ALPHA / tests / (size * (size - 1)))
    variance = scatter * ((1 / weights[-2:]).sum() + fit.slope_variance)
    return rise, max(float(abs(critical) * np.sqrt(variance)), small)


def _scatter(residuals: Floats, weight: Floats, span: int) -> float:
    sums, weights = (np.convolve(one, np.ones(span), "valid") for one in (residuals, weight))
    return float(np.mean(sums**2 / weights))
