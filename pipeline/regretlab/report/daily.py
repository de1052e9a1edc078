"""Earnings and leads window by window."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from regretlab.report.leads import Interval
from regretlab.report.traffic import Traffic
from regretlab.stats.arrays import Floats, ratio
from regretlab.stats.fading import (
    Series,
    ends_by_season,
    is_by_surplus,
    is_within_swings,
    needs_the_end,
)
from regretlab.stats.sequences import standard_error
from regretlab.warehouse.database import Database


class Sides(NamedTuple):
    """Without a rival, a lead is all that the policy earns. `by_mu`, that is minus its regret."""

    policy: str
    rival: str | None
    by_mu: bool
    segment: str | None = None


class Daily:
    """A window's id is its place in a series."""

    def __init__(self, db: Database, traffic: Traffic) -> None:
        self._db, self._traffic, self._means = db, traffic, cache(self._read)

    def leads(self, sides: Sides, *, adjusted: bool = False) -> Series:
        """`adjusted` for the mix, they show only how each window stands to the others."""
        found = self._means(sides.by_mu, sides.segment, adjusted)
        means, weights = found[sides.policy]
        if sides.rival is None:
            return means, weights
        rival, others = found[sides.rival]
        return (means - rival) * (weights * others > 0), ratio(weights * others, weights + others)

    def could_make(self, found: Interval, sides: Sides, *stretches: slice) -> bool:
        """Whether their swings could, in one stretch or between two. A moving mix is no swing, but
        adjusting for it is slow, so that is tried last."""
        error, day = float(standard_error(found.low, found.high)), self._traffic.windows_a_day
        return self._traffic.may_move and all(
            is_within_swings(found.value, error, self.leads(sides, adjusted=one), day, stretches)
            for one in (False, True)
        )

    def ends_by_rhythm(self, rise: float, first: int, *together: Sides) -> bool:
        """Whether the hours or weekdays from that window on make its rise over the whole log."""
        if not (rise and (seasons := self._traffic.seasons)):
            return False
        means, weights = np.stack([*map(self.leads, together)], axis=1)
        series = ratio((means * weights).sum(0), weights.sum(0)), weights.sum(0)
        return any(ends_by_season(rise, series, one, first) for one in seasons)

    def needs_last_day(self, rise: float, first: int, sides: Sides) -> bool:
        """Whether such a rise shows only with a last day that is cut short."""
        last = self._traffic.last_whole
        return bool(rise and last < len(self._traffic.totals)) and all(
            needs_the_end(rise, self.leads(sides, adjusted=one), first, last)
            for one in (False, True)
        )

    def is_by_surplus(self, lead: float, sides: Sides) -> bool:
        """Whether the whole log's lead comes of the hours or weekdays that it has once more."""
        return any(is_by_surplus(lead, self.leads(sides), one) for one in self._traffic.seasons)

    def _read(self, by_mu: bool, segment: str | None, adjusted: bool) -> dict[str, Floats]:
        found: dict[str, Floats] = defaultdict(lambda: np.zeros((2, len(self._traffic.totals) + 1)))
        values = {"by_mu": by_mu, "segment": segment, "adjusted": adjusted}
        for row in self._db.rows("report/window_means", **values):
            found[row["policy"]][:, row["windows"]] = row["means"], row["weights"]
        return found
