"""Where windows fall in the week and the day."""

from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import Floats, Integers

WEEKEND = 2.0  # days
MOST_UNDATED_DAYS = 50
DAYS_TO_HOURS = 0.6  # how much the days of a week differ, beside the hours of a day


@dataclass(frozen=True)
class Calendar:
    """Arrays are indexed by window. Times are days of the local clock since some Monday began."""

    starts: Floats
    width: float
    covered: Floats  # the share of the window that lies in the period and in no incident
    is_dated: bool = True

    @classmethod
    def regular(cls, windows: int, width: float = 1.0, start: float = 0.0) -> "Calendar":
        return cls(start + width * np.arange(windows), width, np.ones(windows))

    @classmethod
    def undated(cls, covered: Floats) -> "Calendar":
        """For a log timed in rounds. It has no rhythm, and a trend is judged as if it took days."""
        width = min(1.0, MOST_UNDATED_DAYS / covered.size)
        return cls(
            width * np.arange(covered.size, dtype=np.float64), width, covered, is_dated=False
        )

    @property
    def has_weekdays(self) -> bool:
        return self.is_dated and self.width % 7 != 0

    @property
    def has_hours(self) -> bool:
        return self.is_dated and self.width % 1 != 0

    def days(self, windows: Integers) -> float:
        """The time from the start of the first of these windows to the end of the last."""
        return float(self.starts[windows[-1]] - self.starts[windows[0]] + self.width)

    def missing(self, windows: Integers, rounds: Floats) -> Floats:
        """The share of each window that was cut off, as far as its rounds bear that out.

        It counts for less where a whole day is left.
        """
        covered = np.maximum(self.covered[windows], np.minimum(rounds / np.median(rounds), 1))
        return np.asarray((1 - covered) * np.where(covered * self.width < 1, 1, DAYS_TO_HOURS))

    def shares(self, windows: Integers, cycle: float, parts: int) -> Floats:
        """Windows × parts: the share of each window in each part of a cycle, such as a week."""
        length = cycle / parts

        def time_in_parts(moments: Floats) -> Floats:
            whole, rest = np.divmod(moments[:, None], cycle)
            return np.asarray(whole * length + np.clip(rest - length * np.arange(parts), 0, length))

        starts = self.starts[windows]
        return (time_in_parts(starts + self.width) - time_in_parts(starts)) / self.width
