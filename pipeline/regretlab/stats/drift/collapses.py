"""Stretches in which the level fell by about half or more, beyond any rhythm seen."""

from collections import deque
from collections.abc import Collection

import numpy as np

from regretlab.stats.arrays import Flags, Integers, runs_of, sum_by
from regretlab.stats.calendar import WEEKEND, Calendar
from regretlab.stats.drift.contrasts import History
from regretlab.stats.drift.level_model import Fit
from regretlab.stats.drift.level_series import LevelSeries
from regretlab.stats.drift.standings import Thresholds

# A level that truly halved is measured above a half as often as below, so the line is drawn higher
# by the error of the measurement, within these limits.
HALF, LOWEST_LINE, HIGHEST_LINE = 0.5, 0.55, 0.68
MARGIN = 2.5  # standard errors
# Where the rhythm is not yet known, a day may be 25% under the mean and follow one 25% over it.
LINE_FOR_A_NEW_DAY, LINE_WITHOUT_PRECEDENT, QUIET_DAY = 0.575, 0.4, 0.75
NEXT_TO_NOTHING = 0.15
RECENT_DAYS, NEARBY_DAYS = 28, 7
MOST_OF_A_DAY = 0.7
FEWEST_USUAL_REWARDS = 10  # fewer show no level that could be lost


def collapsed_windows(fit: Fit, history: History, alpha: float, accepted: Collection[int]) -> Flags:
    """By place in the series. From an `accepted` window on, earlier levels are forgotten."""
    series, calendar = fit.model.series, fit.model.calendar
    needed = fit.model.threshold_to_stay(alpha)
    era = np.searchsorted(sorted(accepted), series.windows, "right")
    days = calendar.starts[series.windows]
    collapsed = np.zeros(days.size, dtype=bool)
    for stretch, places in enumerate(fit.stretches):
        earlier = np.flatnonzero((~collapsed & (era == era[places.start]))[: places.start])
        if earlier.size:
            recent = earlier[days[earlier] > days[earlier[-1]] - RECENT_DAYS]
            usual = _usual_stretch(fit, fit.stretch_of[recent])
            collapsed[places] = _has_collapsed(fit, stretch, usual, needed)
    if fit.edges and era[0] == era[fit.edges[0]] and _has_collapsed(fit, 0, 1, needed):
        # A log that starts low and stays so for days has risen since, unless it had no reward.
        first, second = fit.stretches[:2]
        is_brief = calendar.is_dated and calendar.days(series.windows[first]) <= WEEKEND
        is_empty = series.ratio(first, second) < NEXT_TO_NOTHING
        collapsed[first] = is_brief or is_empty
    if calendar.is_dated and calendar.width <= 1:
        collapsed |= _quiet_days(series, calendar, era, collapsed)
    for places in runs_of(collapsed):
        nearby = nearby_windows(series, calendar, places, collapsed)
        is_real = _shows_in_all_rounds(series, places, nearby)
        collapsed[places] = is_real and _shows_in_pairs(
            history, series.windows[places], series.windows[nearby], alpha
        )
    return collapsed


def nearby_windows(
    series: LevelSeries, calendar: Calendar, places: slice, collapsed: Flags
) -> Flags:
    """The sound windows of the week before these, or failing that of the week after."""
    days, before = calendar.starts[series.windows], ~collapsed
    before[places.start :] = False
    if before.any():
        return np.asarray(before & (days > days[before][-1] - NEARBY_DAYS))
    return np.asarray(~collapsed & (days < days[~collapsed][0] + NEARBY_DAYS))


def _shows_in_all_rounds(series: LevelSeries, places: slice, nearby: Flags) -> bool:
    """A learner's lucky start fades from each pair, but not from the mean of all rounds."""
    if (series.earned / series.unit)[nearby].sum() < FEWEST_USUAL_REWARDS:
        return False
    own, usual = (series.earned[one].sum() / series.rounds[one].sum() for one in (places, nearby))
    noise = np.sqrt(sum(1 / series.rewards[one].sum() for one in (places, nearby)))
    return bool(own < usual * min(0.9, np.exp(-3 * noise)))


def _shows_in_pairs(history: History, windows: Integers, nearby: Integers, alpha: float) -> bool:
    """Traffic that moves to rare, poor pairs leaves each pair as it was. And when actions trade
    places, a policy loses reward until it follows, but some pairs gain what others lose."""
    contrast = history.contrast(windows, nearby, 0)
    mean = history.scale.to_own(contrast.whole.mean) / history.scale.width
    shift, error = contrast.shift * np.sign(mean), np.sqrt(contrast.pooled().variance.sum())
    if shift.sum() - 2 * error > -NEXT_TO_NOTHING * contrast.weight @ np.abs(mean):
        return False
    moved = contrast.beyond(Thresholds.of(history, alpha).evidence)
    moves = shift[moved] / contrast.weight[moved]
    return bool(moves[moves > 0].sum() <= -moves[moves < 0].sum() / 2)


def _usual_stretch(fit: Fit, recent: Integers) -> int:
    """The stretch to compare with, given the stretch of each recent window.

    It is that of the median window, so that the end of a sale is no collapse; or the latest
    lasting one if that is lower, so that two moderate falls are none either.
    """
    windows, calendar = fit.model.series.windows, fit.model.calendar
    median = recent[np.argsort(fit.offsets[recent], kind="stable")[(recent.size - 1) // 2]]
    lasting = [s for s in np.unique(recent) if calendar.days(windows[fit.stretches[s]]) > WEEKEND]
    return int(min([median, *lasting[-1:]], key=lambda stretch: fit.offsets[stretch]))


def _has_collapsed(fit: Fit, stretch: int, usual: int, needed: float) -> bool:
    series, places, reference = fit.model.series, fit.stretches[stretch], fit.stretches[usual]
    size, error = fit.step(usual, stretch)
    if size > -needed * error:
        return False
    if not _has_precedent(series.windows, places, fit.model.calendar):
        return series.ratio(places, reference) <= LINE_WITHOUT_PRECEDENT
    line = np.clip(HALF * np.exp(MARGIN * error), LOWEST_LINE, HIGHEST_LINE)
    return bool(series.ratio(places, reference, fit.smooth()) <= line)


def _has_precedent(windows: Integers, places: slice, calendar: Calendar) -> bool:
    """Whether other windows show what the rhythm is at these times."""
    if not calendar.has_weekdays:
        return True
    own, others = windows[places], np.delete(windows, places)
    cycle, parts = (1, 24) if calendar.days(own) < MOST_OF_A_DAY else (7, 7)
    wanted, seen = (calendar.shares(one, cycle, parts).sum(axis=0) > 1e-6 for one in (own, others))
    return bool((wanted & seen).any())


def _quiet_days(series: LevelSeries, calendar: Calendar, era: Integers, collapsed: Flags) -> Flags:
    """Whole days that the model puts down to the rhythm, held against the days before them.

    A weekday that has been seen only once may be as low as a usual rhythm goes. One that has come
    round again may be lower, but one on which rewards all but vanish is an outage every week.
    """
    day = (calendar.starts[series.windows] + calendar.width / 2).astype(int)
    hours = sum_by(day, calendar.covered[series.windows] * calendar.width)
    rounds = sum_by(day, series.rounds)
    whole = np.flatnonzero((hours > MOST_OF_A_DAY) | (rounds > MOST_OF_A_DAY * rounds.max()))
    due, earned = (
        sum_by(day, one * ~collapsed) for one in (series.rewards, series.earned / series.unit)
    )
    is_new = np.bincount(whole % 7, minlength=7) == 1
    era_of_day = era[np.searchsorted(day, np.arange(due.size))]
    is_quiet, earlier = np.zeros(due.size, dtype=bool), deque[int](maxlen=NEARBY_DAYS)
    for today in whole[due[whole] > 0]:
        days = [one for one in earlier if era_of_day[one] == era_of_day[today] and earned[one] > 0]
        if days:
            ratios = earned[today] / due[today] * due[days] / earned[days]
            line = LINE_FOR_A_NEW_DAY if is_new[today % 7] else NEXT_TO_NOTHING
            quiet = QUIET_DAY * due[today] * earned[days].sum() / due[days].sum()
            error = np.sqrt(1 / quiet + 1 / earned[days].sum())
            is_clear = (
                1 - earned[today] / quiet > (MARGIN if is_new[today % 7] else 2 * MARGIN) * error
            )
            is_quiet[today] = is_clear and np.median(ratios) < line and ratios[-1] < QUIET_DAY
        if not is_quiet[today]:
            earlier.append(today)
    return np.asarray(is_quiet[day])
