"""The level of reward that all pairs share: its rhythm, its trend, and how else it moved."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from regretlab.stats.arrays import Flags, Floats, Integers, runs_of
from regretlab.stats.calendar import WEEKEND, Calendar
from regretlab.stats.drift.chernoff import TOLERANCE
from regretlab.stats.drift.collapses import collapsed_windows, nearby_windows
from regretlab.stats.drift.contrasts import Contrast, History, Pooled
from regretlab.stats.drift.level_model import CALM, MOST_EDGES, Fit, LevelModel
from regretlab.stats.drift.level_series import LevelSeries

POWER_MARGIN = 1.28  # standard errors past the threshold at which 9 changes in 10 are found
WITHOUT_RHYTHM = 2.5  # standard errors

SMALLEST_SPELL = 0.1
CONFIRMED = 2.0  # standard errors, for a move that the model has already found significant
ORDINARY_SLOPE, ORDINARY_RISE = 0.005, 0.25  # a day, and in all
ORDINARY_RHYTHM = 0.3
MOST_DRIFT = 0.04  # that is inferred from the wobble alone, while the log is short
ROUNDING = 1e-6


@dataclass(frozen=True)
class Spell:
    """The level from window `first` to window `last`, as a multiple of what was expected."""

    first: int
    last: int
    ratio: float

    @classmethod
    def of(
        cls, series: LevelSeries, places: slice, usual: slice | Flags, smooth: Floats
    ) -> "Spell":
        windows = series.windows[places]
        return cls(int(windows[0]), int(windows[-1]), series.ratio(places, usual, smooth))


@dataclass(frozen=True)
class Level:
    """Arrays have one entry for each window with rounds, and average 1 outside collapses."""

    windows: Integers
    observed: Floats
    error: Floats  # the standard error of `observed`
    weekday: Floats  # all 1 where there is no clear rhythm
    hour: Floats
    trend: Floats
    collapses: list[Spell]
    spells: list[Spell]  # abrupt, but too brief to be called a change
    steps: list[int]  # the first windows of lasting new levels
    is_steep: bool  # the trend is too fast or has gone too far to pass in silence
    is_unproven: bool  # the rhythm is large and has not come round again, so it may be a change
    detectable_step: float  # about the least that would be told from rhythm and trend, mid-log
    truncated: bool


def explain_level(
    history: History,
    series: LevelSeries,
    calendar: Calendar,
    alpha: float,
    known: Collection[int],
    accepted: Collection[int],
) -> Level:
    """`known` windows start a new μ version or new standings; `accepted` ones, a new level."""
    known = {*known, *accepted}
    rough = LevelModel(series, calendar, CALM).search(alpha, known)
    collapsed = collapsed_windows(rough, history, alpha, accepted)
    sound = series[~collapsed]
    if collapsed.any():
        rough = LevelModel(sound, calendar, CALM).search(alpha, known)
    model = LevelModel(sound, calendar, jumps=rough.jumps(alpha) if rough.edges[1:] else 0.0)
    fit = _as_one_step(model, alpha, known)
    fit = fit or (model.search(alpha, known) if rough.edges else Fit(model, ()))
    weekday, hour, trend = Fit(LevelModel(sound, calendar, CALM), fit.edges).factors(series.windows)
    moves = _Moves(fit, history, series.by_window(weekday * hour), alpha)
    mean, smooth = sound.earned.sum() / sound.expected.sum(), weekday * hour * trend
    return Level(
        windows=series.windows,
        observed=series.level / mean,
        error=np.sqrt(np.maximum(series.level, 1 / series.rewards) / series.rewards) / mean,
        weekday=weekday,
        hour=hour,
        trend=trend,
        collapses=[
            Spell.of(series, places, nearby_windows(series, calendar, places, collapsed), smooth)
            for places in runs_of(collapsed)
        ],
        spells=moves.spells(),
        steps=moves.steps(),
        is_steep=moves.is_steep(),
        is_unproven=moves.is_unproven(weekday[~collapsed], hour[~collapsed]),
        detectable_step=_detectable_step(model, alpha),
        truncated=len(rough.edges) >= MOST_EDGES,
    )


def _as_one_step(model: LevelModel, alpha: float, known: Collection[int]) -> Fit | None:
    """In the second and third weeks, allowing for any rhythm leaves few days to show a step.

    Less is asked of those days if one step and no rhythm at all account for the whole log.
    """
    if not model.has_weekdays or not 7 < model.calendar.days(model.series.windows) < 21:
        return None
    plain = LevelModel(model.series, model.calendar, weekdays=False).search(alpha, known)
    if len(plain.edges) != 1 or abs(Fit(model, plain.edges).score(0, 1)) < WITHOUT_RHYTHM:
        return None
    calm = Fit(LevelModel(model.series, model.calendar, CALM), plain.edges)
    return None if calm.is_clear("weekday") else plain


def _detectable_step(model: LevelModel, alpha: float) -> float:
    if model.values.size < 2:
        return 1.0
    error = Fit(model, [model.values.size // 2]).step(0, 1)[1]
    return float(-np.expm1(-(model.threshold(alpha) + POWER_MARGIN) * error))


def moved_beyond_luck(
    contrast: Contrast, history: History, direction: float, pairs: Flags | bool = True
) -> bool:
    """Whether the pairs together moved this way by more than a learner's luck can explain."""
    sign = np.sign(history.scale.to_own(contrast.whole.mean))
    terms = contrast.pooled()._replace(shift=contrast.shift * sign)
    pooled = Pooled(*(column.sum(where=pairs) for column in terms))
    return bool(pooled.shift * direction > 0 and pooled.score() > CONFIRMED)


class _Moves:
    """Sorts the level's moves, outside collapses, into lasting steps and brief spells.

    A level is fitted from pairs with few rounds too, so it can follow their mix and a learner's
    luck. Each move must therefore be borne out by the pairs, each compared with itself.
    `rhythm` is a look-up by window.
    """

    def __init__(self, fit: Fit, history: History, rhythm: Floats, alpha: float) -> None:
        self.fit, self.calendar, self.series = fit, fit.model.calendar, fit.model.series
        self.history, self.rhythm = history, rhythm
        self.days = self.calendar.days(self.series.windows)
        self.needed = fit.model.threshold_to_stay(alpha)
        stretches = range(len(fit.stretches))
        longest = max(stretches, key=lambda one: self._windows(one).size)
        self.lasting = [one for one in stretches if not self._is_brief(one)] or [longest]

    def steps(self) -> list[int]:
        """The first windows of lasting new levels."""
        return [
            int(self._windows(later)[0])
            for earlier, later in pairwise(self.lasting)
            if self._differs(later, earlier, max(TOLERANCE, self._usual_drift(later)))
            and self._is_broad(earlier, later)
        ]

    def spells(self) -> list[Spell]:
        found, stretches = [], self.fit.stretches
        for brief in sorted(set(range(len(stretches))) - set(self.lasting)):
            usual = max((one for one in self.lasting if one < brief), default=self.lasting[0])
            if self._differs(brief, usual, SMALLEST_SPELL):
                places = stretches[brief], stretches[usual]
                found.append(Spell.of(self.series, *places, self.fit.smooth()))
        return found

    def is_steep(self) -> bool:
        rise, error = self.fit.rise()
        ordinary = min(ORDINARY_SLOPE * self.days, np.log1p(ORDINARY_RISE))
        if abs(rise) <= max(ordinary + 3 * error, SMALLEST_SPELL):
            return False
        early, late = np.array_split(self.series.windows, 2)
        return self._is_borne_out(late, early, rise)

    def is_unproven(self, weekday: Floats, hour: Floats) -> bool:
        """Whether a rhythm that has not come round again is large enough to be a change."""
        windows = self.series.windows
        if self.days > 7 + ROUNDING:
            age = self.calendar.starts[windows] - self.calendar.starts[windows[0]]
            seen_once = (age < 7) & (age + 7 > age[-1])
            return bool((np.abs(weekday[seen_once] - 1) > ORDINARY_RHYTHM).any())
        unproven = weekday * hour if self.days < 2 - ROUNDING else weekday
        if np.ptp(unproven) <= SMALLEST_SPELL:
            return False
        is_high = unproven > unproven.mean()
        contrast = self.history.contrast(windows[is_high], windows[~is_high], 0)
        return moved_beyond_luck(contrast, self.history, 1)

    def _windows(self, stretch: int) -> Integers:
        return self.series.windows[self.fit.stretches[stretch]]

    def _is_brief(self, stretch: int) -> bool:
        windows, calendar = self._windows(stretch), self.calendar
        if not calendar.is_dated or calendar.width > WEEKEND:
            return windows.size == 1 and self.series.windows.size > 3
        days = windows.size * calendar.width
        if stretch == 0:  # it may have lasted for any time before the log
            return days < WEEKEND - ROUNDING
        may_be_rhythm = self.days < 7 + ROUNDING and abs(self.fit.step(0, stretch)[0]) < np.log(2)
        return days < WEEKEND + ROUNDING or may_be_rhythm

    def _usual_drift(self, stretch: int) -> float:
        """A level that wanders has steps everywhere, and only a larger one is abrupt."""
        model = self.fit.model
        drift = max(model.wander(self.fit.stretches[stretch].start), min(model.wobble, MOST_DRIFT))
        return float(self.needed * drift)

    def _is_broad(self, earlier: int, later: int) -> bool:
        """While a weekday has been seen only twice, one odd day can pass for a lasting step."""
        is_short = min(self._windows(one).size for one in (earlier, later)) < 2
        return is_short or self.fit.weakest_score(earlier, later) > CONFIRMED

    def _differs(self, stretch: int, other: int, tolerance: float) -> bool:
        size, error = self.fit.step(other, stretch)
        if abs(size) <= max(tolerance, self.needed * error):
            return False
        return self._is_borne_out(self._windows(stretch), self._windows(other), size)

    def _is_borne_out(self, windows: Integers, others: Integers, direction: float) -> bool:
        contrast = self._without_rhythm.contrast(windows, others, 0)
        return moved_beyond_luck(contrast, self.history, direction)

    @cached_property
    def _without_rhythm(self) -> History:
        cells = self.history.cells
        return self.history.of(cells.allowing_for(self.rhythm[cells.window]))
