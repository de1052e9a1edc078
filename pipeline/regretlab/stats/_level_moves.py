"""Sorts the level's moves, outside collapses, into lasting steps and brief spells.

A level is fitted from pairs with few rounds too, so it can follow their mix and a learner's luck.
Each move must therefore be borne out by the pairs, each compared with itself.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from regretlab.stats._contrast import Contrast, Pooled
from regretlab.stats._evidence import TOLERANCE
from regretlab.stats._history import History
from regretlab.stats._level_model import Fit
from regretlab.stats._level_series import LevelSeries
from regretlab.stats.arrays import Flags, Floats, Integers
from regretlab.stats.calendar import WEEKEND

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


def moved_beyond_luck(
    contrast: Contrast, history: History, direction: float, pairs: Flags | bool = True
) -> bool:
    """Whether the pairs together moved this way by more than a learner's luck can explain."""
    sign = np.sign(history.scale.to_own(contrast.whole.mean))
    terms = contrast.pooled()._replace(shift=contrast.shift * sign)
    pooled = Pooled(*(column.sum(where=pairs) for column in terms))
    return bool(pooled.shift * direction > 0 and pooled.score() > CONFIRMED)


class Moves:
    """`rhythm` is a look-up by window."""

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
