"""Stretches that hold far fewer rounds than the traffic around them suggests, or each one twice."""

import numpy as np
from scipy.special import xlogy

from regretlab.stats.arrays import Flags, Floats, Integers, is_first, ratio, runs_of

ALPHA = 0.001  # the chance that steady random traffic has any window reported
THIN = 0.5  # of the usual rounds
THIN_WITHOUT_PRECEDENT = 0.1  # where the log is too short to know a quiet hour or day
NEARLY_WHOLE = 0.75  # of the usual rounds, for a last window that may be partial
NEIGHBOURS = 7  # windows on each side that give the level of traffic
CYCLES = 4  # seasons on each side that give its rhythm
SPREADS = 5  # how far below the log's ordinary ups and downs a thin window must lie
HOURS_A_DAY, HOURS_A_WEEK = 24, 168
MOST_COPIES = 4  # counts with a larger factor in common were rounded, or made up
FEWEST_SIZES = 6  # different counts; fewer come from a fixed design
MEDIAN_SQUARE = 0.455  # of a standard normal
MOST_GROWTH = 0.12  # a week; more is likelier a step
MOST_IDLE_DAYS = 0.2  # of the others; an hour that is empty more often is a rhythm


def thin_windows(
    rounds: Floats, season: int | None, excused: Flags | None = None
) -> list[tuple[int, float]]:
    """(window, usual rounds) for each window that is empty or has lost most of its rounds.

    `rounds` has every calendar window, empty ones too. The first and the last may be partial,
    and are never reported, nor are `excused` ones. `season` is the number of windows after which
    traffic repeats, if known.
    """
    if rounds.size < 3:
        return []
    excused = np.zeros(rounds.size, dtype=bool) if excused is None else excused
    usual, thin = _judge(rounds.astype(np.float64), season, excused, ALPHA)
    return [(int(window) + 1, float(usual[window + 1])) for window in np.flatnonzero(thin[1:-1])]


def lost_stretches(
    own: Floats, others: Floats, season: int | None, excused: Flags, alpha: float
) -> list[tuple[int, int, float]]:
    """(first window, last window, usual rounds in them) where one part of the log lost its rows.

    A part may be launched at any time. It may also pause or retire, if the `others` take up its
    traffic.
    """
    launch = int(np.argmax(own > 0))
    own, others, excused = own[launch:], others[launch:], excused[launch:]
    if own.size < 3:
        return []
    usual, thin = _judge(own, season, excused, alpha)
    thin[0] = False
    if not thin.any():
        return []
    # A gap of over a week hides its own size, as empty weekdays start to look like a rhythm.
    for run in runs_of((own == 0) & ~excused):
        thin[run] |= thin[run].any()
    is_sound = ~thin & ~excused & (own > 0)
    week = HOURS_A_WEEK if season == HOURS_A_DAY else season
    trend = _trend(others, is_sound, week) if week else 1.0
    cycle = week if week and is_sound.sum() >= week else season
    others_usual = trend * _usual_while_sound(others / trend, is_sound, cycle)
    if is_sound.any():  # from the same windows, so that their errors cancel
        usual = trend * _usual_while_sound(own / trend, is_sound, cycle)
    thin[-1] &= others[-1] > NEARLY_WHOLE * others_usual[-1]
    rise = others - others_usual
    noise = (
        max(1.4826 * np.median(np.abs(rise[is_sound])), np.sqrt(others.mean()))
        if is_sound.any()
        else 0
    )
    stretches = []
    for run in runs_of(thin):
        count = run.stop - run.start
        taken, margin = rise[run].sum(), 2 * noise * np.sqrt(count)
        half_missing = (usual - own)[run].sum() / 2
        if taken > max(half_missing, margin):
            continue
        # A small part that has been gone for long was more likely retired than lost.
        is_old = not own[run.stop :].any() and count > (season or NEIGHBOURS)
        if not is_old or taken + margin < half_missing:
            stretches.append((launch + run.start, launch + run.stop - 1, float(usual[run].sum())))
    return stretches


def _trend(counts: Floats, is_sound: Flags, week: int) -> Floats:
    """Steady growth, from windows a week apart that no edge of a gap parts."""
    alike = (is_sound[week:] == is_sound[:-week]) & (counts[week:] > 0) & (counts[:-week] > 0)
    growth = np.log(counts[week:][alike] / counts[:-week][alike])
    steady = float(np.median(growth)) if growth.size else 0.0
    return np.exp(np.arange(counts.size) / week * (steady if abs(steady) < MOST_GROWTH else 0.0))


def lost_hours(rounds: Floats, excused: Flags) -> list[tuple[int, int, float]]:
    """(first hour, last hour, usual rounds in them) where a log has next to none.

    Nearly all other days must have filled the whole stretch. One that adjoins idle hours may come
    from a budget that ran out, a batch that was late or a change of the clocks.
    """
    if rounds.size <= 2 * HOURS_A_DAY:
        return []
    usual, thin = _judge(rounds, HOURS_A_DAY, excused, ALPHA)
    hour = np.arange(rounds.size) % HOURS_A_DAY
    is_empty = (rounds <= THIN_WITHOUT_PRECEDENT * usual) & ~excused
    idle, days = np.bincount(hour, is_empty), np.bincount(hour, ~excused)
    is_busy = (idle - 1 <= MOST_IDLE_DAYS * (days - 1))[hour] & ~excused
    if not (is_empty & is_busy).any():
        return []
    # Rounds come in visits, which all stay away together. Their size shows in the ups and downs.
    visit = max(np.median(ratio((rounds - usual) ** 2, usual)[is_busy]) / MEDIAN_SQUARE, 1)
    found = []
    for run in runs_of(is_empty):
        beside = np.clip([run.start - 1, run.stop], 0, rounds.size - 1)
        due = usual[run].clip(max=usual[beside].min()).sum()  # without a peak, which may have moved
        has_moved = (rounds - usual)[beside].sum() > THIN * usual[run].sum()
        is_lost = rounds[run].sum() < THIN_WITHOUT_PRECEDENT * due and not has_moved
        is_clear = thin[run].any() and due / visit > np.log(rounds.size / ALPHA)
        if is_lost and is_clear and is_busy[run].all():
            found.append((run.start, run.stop - 1, float(usual[run].sum())))
    return found


def repeated_stretches(window: Integers, rounds: Floats) -> list[tuple[int, int, int]]:
    """(first window, last window, copies) where every count of rounds is a multiple of that.

    There is a count for each context and action of a window, in the order of the windows.
    """
    starts, counts = np.flatnonzero(is_first(window)), rounds.astype(np.int64)
    factors, edges = np.gcd.reduceat(counts, starts), np.append(starts, window.size)
    fewest = np.log2(10 * starts.size / ALPHA)  # chance makes half of all counts even
    return sorted(
        (int(window[starts[run.start]]), int(window[starts[run.stop - 1]]), copies)
        for prime in (2, 3)
        for run in runs_of(factors % prime == 0)
        if (copies := int(np.gcd.reduce(factors[run]))) <= MOST_COPIES
        and (own := counts[edges[run.start] : edges[run.stop]]).size >= fewest
        and np.unique(own).size >= FEWEST_SIZES
    )


def _usual_while_sound(counts: Floats, is_sound: Flags, season: int | None) -> Floats:
    """The usual count of like windows, among those that are sound."""
    index, places = np.arange(counts.size), np.flatnonzero(is_sound)
    reach = np.arange(NEIGHBOURS)
    before = np.searchsorted(places, index)[:, None] - 1 - reach
    after = np.searchsorted(places, index, "right")[:, None] + reach
    nearby = np.nan_to_num(_median_at(counts[places], np.hstack([before, after])))
    if season is None:
        return nearby
    cycles = index[:, None] + season * np.array([-2, -1, 1, 2])
    seasonal = _median_at(np.where(is_sound, counts, np.nan), cycles)
    # Deep in a long gap, the last like window before it must do.
    by_season = np.pad(np.where(is_sound, index, -1), (0, -index.size % season), constant_values=-1)
    last = np.maximum.accumulate(by_season.reshape(-1, season)).ravel()[: index.size]
    return np.where(np.isnan(seasonal), np.where(last < 0, nearby, counts[last]), seasonal)


def _judge(
    counts: Floats, season: int | None, excused: Flags, alpha: float
) -> tuple[Floats, Flags]:
    """Each window's usual rounds, and whether it has far fewer."""
    if excused.any() and not excused.all():
        counts = np.where(
            excused, _usual_while_sound(counts, ~excused & (counts > 0), season), counts
        )
    season = season or _apparent_season(counts)
    usual, has_precedent = _usual_rounds(counts, season)
    if season == HOURS_A_DAY:
        weekly, has_weekly_precedent = _usual_rounds(counts, HOURS_A_WEEK)
        usual = np.where(has_weekly_precedent, np.minimum(usual, weekly), usual)
    limit = np.where(has_precedent, THIN, THIN_WITHOUT_PRECEDENT) * usual
    # Poisson evidence, against a usual count that allows for the error of its own estimate.
    least = np.maximum(usual - 2 * np.sqrt(usual), 1e-9)
    evidence = (least - counts + xlogy(counts, counts / least)) * (counts < least)
    thin = (counts < limit) & (evidence > np.log(counts.size / alpha))
    return usual, thin & _is_extraordinary(counts, usual) & ~excused


def _usual_rounds(counts: Floats, season: int | None) -> tuple[Floats, Flags]:
    """The expected rounds, and whether the same time of another season vouches for them."""
    if season is None:
        return _level(counts, counts > 0), np.ones(counts.size, dtype=bool)
    rhythm = _rhythm(counts, season)
    known = ~np.isnan(rhythm)
    rhythm[~known] = 1
    informative = (counts > 0) & (rhythm > 0.05)
    seasonal = rhythm * _level(counts / np.maximum(rhythm, 0.05), informative)
    # With no other season to go by, traffic that tails off into a lull is taken for night.
    nearby = np.minimum(_level(counts, counts > 0), _level(counts, counts > 0, neighbours=1))
    return np.where(known, seasonal, nearby), known


def _level(values: Floats, informative: Flags, neighbours: int = NEIGHBOURS) -> Floats:
    """The lower of the medians before and after each window, which follows ramps and steps."""
    places, index = np.flatnonzero(informative), np.arange(values.size)
    reach = np.arange(neighbours)
    before = _median_at(values[places], np.searchsorted(places, index)[:, None] - 1 - reach)
    after = _median_at(values[places], np.searchsorted(places, index, "right")[:, None] + reach)
    return np.nan_to_num(np.fmin(before, after))


def _rhythm(counts: Floats, season: int) -> Floats:
    """Traffic at the same time of other seasons, as a multiple of their mean. NaN with none.

    An empty window may be a loss, so it speaks for one with rounds only if nothing else does.
    """
    if counts.size <= season:
        return np.full(counts.size, np.nan)
    held = counts > 0
    sums = np.pad(np.cumsum([counts, held], axis=1), ((0, 0), (1, 0)))
    totals, windows = sums[:, season:] - sums[:, :-season]
    means = np.pad(totals / windows.clip(1), (season // 2, (season - 1) // 2), mode="edge")
    relative = counts / np.where(means > 0, means, np.nan)
    cycles = np.delete(np.arange(-CYCLES, CYCLES + 1), CYCLES)
    others = np.arange(counts.size)[:, None] + season * cycles
    of_held = _median_at(np.where(held, relative, np.nan), others)
    return np.where(held & ~np.isnan(of_held), of_held, _median_at(relative, others))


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
    departure = np.log((counts + 0.5) / (usual + 0.5))
    ordinary = departure[1:-1][((counts > 0) & (usual >= 10))[1:-1]]
    if ordinary.size < 5:
        return np.ones(counts.size, dtype=bool)
    spread = 1.4826 * np.median(np.abs(ordinary - np.median(ordinary)))
    return np.asarray(departure < -SPREADS * spread)
