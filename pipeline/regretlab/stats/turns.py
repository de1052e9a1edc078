"""Dates the last step of a series, such as a lead on the day that a policy broke or was mended.

A step is held against the series' own scatter, so what recurs, as weekends do, is none.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from regretlab.stats.arrays import Floats, Integers, sum_by
from regretlab.stats.fading import KEPT

ALPHA = 0.01
FEWEST_POINTS, MOST_POINTS = 6, 200
LEAST_TAIL = 0.5  # of a typical window; a few hours of a day may be unlike the rest
FEWEST_SPANS = 7  # of the length at which scatter is measured
ROUNDING = 1e-9


class Turn(NamedTuple):
    at: int  # the first place at the new level
    rise: float


def last_turn(values: Floats, weights: Floats, tests: int = 1) -> Turn | None:
    """`weights` are precisions up to a factor, and 0 where there is no value."""
    (known,) = np.nonzero(weights > 0)
    if known.size < FEWEST_POINTS:
        return None
    width = ceil(known.size / MOST_POINTS)
    point = (np.arange(known.size) + -known.size % width) // width
    weight = sum_by(point, weights[known])
    value = sum_by(point, weights[known] * values[known]) / weight
    for steps in _best_fits(value, weight):
        if rise := _clear_rise(value, weight, steps, tests):
            return Turn(int(known[point.searchsorted(steps[-1])]), rise)
    return None


def _best_fits(value: Floats, weight: Floats) -> list[list[int]]:
    """The places of two steps, since a fault and its mending would hide each other; and of one."""
    centred = value - np.average(value, weights=weight)
    sums, sizes = (np.append(0, one.cumsum()) for one in (weight * centred, weight))

    def explained(start: Integers | int, end: Integers | int) -> Floats:
        return np.asarray((sums[end] - sums[start]) ** 2 / (sizes[end] - sizes[start]))

    places = np.arange(1, value.size)
    first, last = (places[one] for one in np.triu_indices(places.size, 1))
    two = (explained(0, first) + explained(first, last) + explained(last, value.size)).argmax()
    one = (explained(0, places) + explained(places, value.size)).argmax()
    return [[first[two], last[two]], [places[one]]]


def _clear_rise(value: Floats, weight: Floats, steps: list[int], tests: int) -> float:
    """At the last of the steps; or 0 if that is small, or like the scatter."""
    size, piece = value.size, np.searchsorted(steps, np.arange(value.size), "right")
    weights = sum_by(piece, weight)
    levels = sum_by(piece, weight * value) / weights
    rise = float(levels[-1] - levels[-2])
    is_small = abs(rise) < (1 - KEPT) * np.abs(levels[-2:]).max() + ROUNDING
    if is_small or weights[-1] < LEAST_TAIL * np.median(weight):
        return 0.0
    residuals, freedom = weight * (value - levels[piece]), size - levels.size
    # Neighbours may move together, as a night's hours do, so spans up to the step's length count.
    longest = max(min(*np.bincount(piece)[-2:].tolist(), size // FEWEST_SPANS), 1)
    scatters = [_scatter(residuals, weight, 2**power) for power in range(longest.bit_length())]
    if not (scatter := max(scatters) * size / freedom):
        return rise
    critical = stdtrit(freedom * scatters[0] / max(scatters), ALPHA / tests / (size * (size - 1)))
    return rise * bool(rise**2 > critical**2 * scatter * (1 / weights[-2:]).sum())


def _scatter(residuals: Floats, weight: Floats, span: int) -> float:
    sums, weights = (np.convolve(one, np.ones(span), "valid") for one in (residuals, weight))
    return float(np.mean(sums**2 / weights))
