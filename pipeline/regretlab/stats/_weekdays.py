"""A weekly rhythm in rewards, which is not drift."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from regretlab.stats._pair_windows import PairWindows, sum_by
from regretlab.stats.arrays import Floats

WEEKS_NEEDED = 4
FACTOR_LIMITS = (0.2, 5.0)  # a weekday on which rewards all but vanish is an outage
SMALLEST_PATTERN = 0.02
CHANCE_PATTERN = 22.5  # the 99.9th percentile of chi-square with 6 degrees of freedom


def weekday_factors(
    cells: PairWindows, mean_of_pair: Floats, weekday_of_window_0: int | None
) -> Floats | None:
    """Each weekday's reward as a multiple of an average day's, Monday first.

    None where windows are not days, the log is too short, or there is no clear pattern.
    """
    if weekday_of_window_0 is None:
        return None
    earned, expected, variance = _daily_totals(cells, mean_of_pair)
    days = np.flatnonzero(expected > 0)
    weekday = (days + weekday_of_window_0) % 7
    counts = np.bincount(weekday, minlength=7)
    seen = np.flatnonzero(counts >= WEEKS_NEEDED - 1)  # a median of fewer would follow an outage
    if seen.size < 2 or counts.max() < WEEKS_NEEDED:
        return None
    level = earned[days] / expected[days]
    # Against the surrounding week, so that a lasting change is not read as a pattern.
    relative = level / np.maximum(_running_median(level, seen.size), 0.01)
    medians = np.clip([np.median(relative[weekday == day]) for day in seen], *FACTOR_LIMITS)
    factors = np.ones(7)
    factors[seen] = medians / medians.mean()
    noise = sum_by(weekday, variance[days] / expected[days] ** 2, 7)[seen]
    noise *= np.pi / 2 / counts[seen] ** 2  # the variance of a median
    departure = np.abs(factors[seen] - 1)
    is_clear = (departure**2 / np.maximum(noise, 1e-12)).sum() > CHANCE_PATTERN
    return factors if is_clear and departure.max() > SMALLEST_PATTERN else None


def factor_of_window(factors: Floats | None, weekday_of_window_0: int | None, count: int) -> Floats:
    if factors is None or weekday_of_window_0 is None:
        return np.ones(count)
    return factors[(np.arange(count) + weekday_of_window_0) % 7]


def _daily_totals(cells: PairWindows, mean_of_pair: Floats) -> Floats:
    """By day: the reward, what the pairs' means predict, and the reward's sampling variance."""
    totals = np.zeros((3, int(cells.window.max()) + 1))
    for chunk in cells.chunks():
        mean = mean_of_pair[chunk.pair]
        within = np.maximum(chunk.reward_squares - chunk.reward_sum**2 / chunk.rounds, 0)
        between = (chunk.reward_sum / chunk.rounds - mean) ** 2
        # Costs count by their size, so that they do not cancel gains.
        np.add.at(totals[0], chunk.window, chunk.reward_sum * np.sign(mean))
        np.add.at(totals[1], chunk.window, chunk.rounds * np.abs(mean))
        np.add.at(totals[2], chunk.window, within + between)
    return totals


def _running_median(values: Floats, length: int) -> Floats:
    medians = np.median(sliding_window_view(values, length), axis=1)
    return np.pad(medians, (length // 2, (length - 1) // 2), mode="edge")
