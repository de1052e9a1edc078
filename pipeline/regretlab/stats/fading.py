"""Whether a difference that held on average over a log still holds at its end.

Policies learn, break and get mended, and novelty wears off. A forecast must not rest on the rounds
from before that.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from regretlab.stats.arrays import Floats, mean_by, sum_by
from regretlab.stats.sequences import Z_95

ALPHA = 0.025
KEPT = 0.75  # any less has faded; a long log would show that no two days are quite alike
GROWN = 1 / KEPT
DAYS, LAST_DAYS = 7, 3  # the parts of a stretch, however long it is
LEAST_LASTING = 1 / 3  # of a growth; a single day is noisy
LEAST_RECURRING = 1 / 2
FEWEST_DAYS = 5
STEADY_ALPHA = 0.001  # on each side, and each night is another chance
BEYOND_CHANCE = 1.5  # times the error that single rounds explain
A_STEP = 4.5  # times the median change from day to day, which is three standard deviations

Series = tuple[Floats, Floats]  # values by window, and their weights


class Stretch(NamedTuple):
    """A mean over so many rounds up to the end of the log, with its 95% interval."""

    rounds: float
    value: float
    low: float
    high: float


def still_holding(stretches: Sequence[Stretch], limit: float = KEPT) -> int:
    """The place of the first that no later one clearly contradicts. Each is part of the one before.

    Only a difference that was clear can change: to under `limit` times itself, or to over that if
    the limit is above 1.
    """
    rounds, values, lows, highs = np.array(stretches, float).T
    critical, at = -ndtri(ALPHA / max(len(stretches) - 1, 1)), 0
    while at + 1 < len(stretches) and lows[at] * highs[at] > 0:
        sign, later = np.sign(values[at] * (1 - limit)), slice(at + 1, None)
        # An interval may be lopsided, and each counts by its side that faces the other.
        whole = ((values - (lows if sign > 0 else highs))[at] / Z_95) ** 2
        late = ((values - (highs if sign > 0 else lows))[later] / Z_95) ** 2
        share = rounds[later] / rounds[at]
        late = np.maximum(late, whole / share)  # a short stretch lacks the rare, large rewards
        earlier = np.maximum(whole - share**2 * late, 0)
        error = np.sqrt(limit**2 * earlier + (1 - limit * share) ** 2 * late)
        beyond = sign * (limit * values[at] - values[later])
        z = beyond / np.maximum(error, 1e-9 * abs(values[at]))
        if z.max() <= critical:
            break
        at += 1 + int(z.argmax())
    return at


def lasts(values: Floats, weights: Floats, first: int, week: int, growth: float) -> bool:
    """Whether the `growth` of the stretch from place `first` on is here to stay.

    A short fault or a promotion also raises the mean of the `values`, which are by window. So it
    must show on most days and on most of the last three, or on the same days of two weeks running.
    """
    (known,) = np.nonzero(weights)
    if (own := known[known >= first]).size < LAST_DAYS:
        return True
    excess = (values - np.average(values[own], weights=weights[own])) / growth + 1
    day = np.arange(own.size) * min(DAYS, own.size) // own.size
    by_day, _ = mean_by(day, excess[own], weights[own])
    if min(np.median(by_day), np.median(by_day[-LAST_DAYS:])) > LEAST_LASTING:
        return True
    days_ago = (known[-1] - known) * DAYS // week
    by_day, totals = mean_by(days_ago, excess[known], weights[known], 2 * DAYS)
    in_both = np.minimum(by_day[:DAYS], by_day[DAYS : 2 * DAYS])
    return bool(week >= DAYS and np.average(in_both, weights=totals[:DAYS]) > LEAST_RECURRING)


def steady_sign(values: Floats, weights: Floats, first: int) -> int:
    """That of the `values` from place `first` on, or 0 if their scatter by day could explain it."""
    values, weights = values[first:], weights[first:]
    day = np.arange(values.size) * DAYS // max(values.size, 1)
    by_day, totals = mean_by(day, values, weights)
    days = by_day[totals > 0]
    if days.size < FEWEST_DAYS:
        return 0
    margin = -stdtrit(days.size - 1, STEADY_ALPHA) * days.std(ddof=1) / np.sqrt(days.size)
    return int(np.sign(days.mean())) if abs(days.mean()) > margin else 0


def is_within_swings(
    size: float, by_chance: float, series: Series, day: int, stretches: Sequence[slice]
) -> bool:
    """Whether good and bad days could make the mean of a stretch, or the difference between two,
    of that `size`. `by_chance` is its standard error, going by single rounds.

    A model that is retrained nightly is another each day, however many rounds that day has.
    """
    values, weights = series
    days = np.arange(values.size)[::-1] // day
    means, totals = mean_by(days, values, weights)
    means, known = means[totals > 0], totals[totals > 0]
    own = [sum_by(days[one], weights[one]) for one in stretches]
    if known.size < FEWEST_DAYS or not all(map(np.any, own)):
        return False
    if len(stretches) == 1 and _is_one_sided(size, means[: np.count_nonzero(own[0])], own[0]):
        return False
    # A learner's days lie far apart, but near the line between their neighbours.
    variance = min(_variance(means, known, np.array(taps)) for taps in ([1, -1], [1, -2, 1]))
    error = np.sqrt(variance * sum(one @ one / one.sum() ** 2 for one in own))
    margin = -stdtrit(2 / 3 * (known.size - 1), ALPHA) * error
    return bool(error > BEYOND_CHANCE * by_chance and abs(size) < margin)


def is_by_season(rise: float, series: Series, season: int, earlier: slice, late: slice) -> bool:
    """Whether most of the `rise` between two stretches comes of the parts of a `season` that each
    holds, as when only one has a weekend. Each is set against the same parts before it."""
    lag = _in_whole(season, series[0][late].size)
    of_late, before = (_rise_since(lag, series, one) for one in (late, earlier))
    if of_late is None or not series[1][earlier].any():
        return False
    # A moving mix can hide a rise from the series, and then the series cannot explain it.
    if (_mean(series, late) - _mean(series, earlier)) / rise < LEAST_RECURRING:
        return False
    # One is near 0 under a rhythm: the first for a steady policy, and the second for a learner.
    shown = np.array([of_late, of_late - (before or 0)]) / rise
    return bool(abs(shown.max()) < LEAST_RECURRING)


def ends_by_season(rise: float, series: Series, season: int, first: int) -> bool:
    """The same for the rise from the whole series to its places from `first` on. They are as they
    were a season before, and in whole seasons they are much like the rest."""
    late, whole = slice(first, None), slice(None)
    lag = _in_whole(season, series[0][late].size)
    if (of_late := _rise_since(lag, series, late)) is None:
        return False
    own, filled = (_mean(series, one) - _mean(series, whole) for one in (late, slice(-lag, None)))
    # A fault that came back a day later would cancel out over the stretch, but not at its end.
    at_end = _rise_since(lag, series, slice((first + series[0].size) // 2, None)) or 0
    is_alike = max(abs(of_late / rise), abs(filled / rise)) < LEAST_RECURRING < own / rise
    return is_alike and at_end / rise < 1


def needs_the_end(rise: float, series: Series, first: int, last: int) -> bool:
    """Whether under half of such a rise shows without the places after `last`."""
    before = series[0][: last + 1], series[1][: last + 1]
    late = slice(min(first, last), None)
    if not (before[1][late].any() and series[1][last + 1 :].any()):
        return False
    return (_mean(before, late) - _mean(before, slice(None))) / rise < LEAST_RECURRING


def is_by_surplus(size: float, series: Series, season: int) -> bool:
    """Whether most of the series' mean, of that `size`, comes of holding some parts of a `season`
    more often than others, as ten days may hold two weekends. It then goes whichever end is cut
    to leave whole seasons, which is not so after a lasting change."""
    (known,) = series[1].nonzero()
    if not (known.size and (length := (np.ptp(known) + 1) // season * season)):
        return False
    starts = known[0], known[-1] + 1 - length
    evenly = np.array([_mean(series, slice(start, start + length)) for start in starts])
    return bool(((_mean(series, slice(None)) - evenly) / size > LEAST_RECURRING).all())


def _in_whole(season: int, places: int) -> int:
    return math.ceil(places / season) * season


def _mean(series: Series, stretch: slice) -> float:
    return float(np.average(series[0][stretch], weights=series[1][stretch]))


def _rise_since(lag: int, series: Series, stretch: slice) -> float | None:
    """It is unknown unless a third of the stretch has a value that many places before."""
    values, weights = series
    places = np.arange(values.size)[stretch]
    now = places[places >= lag]
    shared = np.minimum(weights[now], weights[now - lag])
    if 3 * shared.sum() <= weights[stretch].sum():
        return None
    return float(np.average(values[now] - values[now - lag], weights=shared))


def _is_one_sided(size: float, means: Floats, weights: Floats) -> bool:
    """Whether every day has its sign, once their mean is made that size."""
    days = means + size - np.average(means, weights=weights[weights > 0])
    return bool(days.size >= FEWEST_DAYS and (days * size > 0).all())


def _variance(means: Floats, weights: Floats, taps: Floats) -> float:
    """Of one day, without the steps of a fault or a weekend."""
    changes = np.abs(np.convolve(means, taps, "valid"))
    counts = (changes <= A_STEP * np.median(changes)) / np.convolve(1 / weights, taps**2, "valid")
    return float(np.average(changes**2, weights=counts) / (taps @ taps))
