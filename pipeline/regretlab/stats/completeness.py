"""Windows that hold far fewer rounds than the traffic around them suggests."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from regretlab.stats.arrays import Floats, Integers

Flags = NDArray[np.bool_]

ALPHA = 0.001  # the chance that steady random traffic has any window reported
THIN = 0.5  # of the usual rounds
THIN_WITHOUT_PRECEDENT = 0.1  # where the log is too short to know a quiet hour or day
NEIGHBOURS = 7  # windows on each side that give the level of traffic
CYCLES = 4  # seasons on each side that give its rhythm
SPREADS = 5  # how far below the log's ordinary ups and downs a thin window must lie
HOURS_A_DAY, HOURS_A_WEEK = 24, 168


def thin_windows(rounds: Integers, season: int | None) -> list[tuple[int, float]]:
    """(window, usual rounds) for each window that is empty or has lost most of its rounds.

    `rounds` has every calendar window, empty ones too. The first and the last may be partial,
    and are never reported. `season` is the number of windows after which traffic repeats, if known.
    """
    if rounds.size < 3:
        return []
    counts = rounds.astype(np.float64)
    season = season or _apparent_season(counts)
    usual, has_precedent = _usual_rounds(counts, season)
    if season == HOURS_A_DAY:
        weekly, has_weekly_precedent = _usual_rounds(counts, HOURS_A_WEEK)
        usual = np.where(has_weekly_precedent, np.minimum(usual, weekly), usual)
    limit = np.where(has_precedent, THIN, THIN_WITHOUT_PRECEDENT) * usual
    # Poisson evidence, against a usual count that allows for the error of its own estimate.
    least = np.maximum(usual - 2 * np.sqrt(usual), 1e-9)
    evidence = (least - counts + xlogy(counts, counts / least)) * (counts < least)
    thin = (counts < limit) & (evidence > np.log(counts.size / ALPHA))
    thin &= _is_extraordinary(counts, usual)
    return [(int(window) + 1, float(usual[window + 1])) for window in np.flatnonzero(thin[1:-1])]


def _usual_rounds(counts: Floats, season: int | None) -> tuple[Floats, Flags]:
    """The expected rounds, and whether the same time of another season vouches for them."""
    if season is None:
        return _level(counts, counts > 0), np.ones(counts.size, dtype=bool)
    rhythm = _rhythm(counts, season)
    known = ~np.isnan(rhythm)
    rhythm[~known] = 1
    telling = (counts > 0) & (rhythm > 0.05)
    seasonal = rhythm * _level(counts / np.maximum(rhythm, 0.05), telling)
    # With no other season to go by, traffic that tails off into a lull is taken for night.
    nearby = np.minimum(_level(counts, counts > 0), _level(counts, counts > 0, neighbours=1))
    return np.where(known, seasonal, nearby), known


def _level(values: Floats, telling: Flags, neighbours: int = NEIGHBOURS) -> Floats:
    """The lower of the medians before and after each window, which follows ramps and steps."""
    places, index = np.flatnonzero(telling), np.arange(values.size)
    reach = np.arange(neighbours)
    before = _median_at(values[places], np.searchsorted(places, index)[:, None] - 1 - reach)
    after = _median_at(values[places], np.searchsorted(places, index, "right")[:, None] + reach)
    return np.nan_to_num(np.fmin(before, after))


def _rhythm(counts: Floats, season: int) -> Floats:
    """Traffic at the same time of other seasons, as a multiple of their mean. NaN with none."""
    if counts.size <= season:
        return np.full(counts.size, np.nan)
    sums = np.concatenate([[0], np.cumsum(counts)])
    means = (sums[season:] - sums[:-season]) / season
    means = np.pad(means, (season // 2, (season - 1) // 2), mode="edge")
    relative = counts / np.where(means > 0, means, np.nan)
    cycles = np.delete(np.arange(-CYCLES, CYCLES + 1), CYCLES)
    return _median_at(relative, np.arange(counts.size)[:, None] + season * cycles)


def _median_at(values: Floats, places: Integers) -> Floats:
    """For each row of places, the median of the values that exist there; NaN if none does."""
    inside = (places >= 0) & (places < values.size)
    rows = np.sort(np.append(values, np.nan)[np.where(inside, places, -1)], axis=1)
    found = np.count_nonzero(~np.isnan(rows), axis=1)
    row = np.arange(found.size)
    return np.asarray((rows[row, (found - 1) // 2] + rows[row, found // 2]) / 2)


def _apparent_season(counts: Floats) -> int | None:
    """The lag at which traffic repeats, such as a day of six-hour windows, if there is one."""
    level = np.sqrt(counts[1:-1])
    size = level.size
    if size < 6 or level.min() == level.max():
        return None
    spectrum = np.fft.rfft(level - level.mean(), 2 * size)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[: size // 2 + 2]
    correlation = covariance / covariance[0]
    # A ramp resembles itself at every short lag; a rhythm does so again after a trough.
    rebound = correlation - np.minimum.accumulate(correlation)
    candidates = np.where((rebound > 0.4) & (correlation > 0.4), correlation, 0)
    return int(candidates.argmax()) or None


def _is_extraordinary(counts: Floats, usual: Floats) -> Flags:
    """Whether each shortfall is beyond the ups and downs of a log whose traffic is bursty."""
    ratio = np.log((counts + 0.5) / (usual + 0.5))
    ordinary = ratio[1:-1][((counts > 0) & (usual >= 10))[1:-1]]
    if ordinary.size < 5:
        return np.ones(counts.size, dtype=bool)
    spread = 1.4826 * np.median(np.abs(ordinary - np.median(ordinary)))
    return np.asarray(ratio < -SPREADS * spread)
