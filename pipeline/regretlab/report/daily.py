"""Earnings and leads window by window, with no adjustment for the mix."""

from collections import defaultdict
from functools import cache

import numpy as np

from regretlab.report.leads import Interval
from regretlab.report.traffic import Traffic
from regretlab.stats.arrays import Floats, ratio
from regretlab.stats.fading import Series, is_within_swings
from regretlab.stats.sequences import standard_error
from regretlab.warehouse.database import Database


class Daily:
    """`by_mu`, a policy earns minus its regret. A window's id is its place in a series."""

    def __init__(self, db: Database, traffic: Traffic) -> None:
        self._db, self._traffic, self._means = db, traffic, cache(self._read)

    def earnings(self, policy: str, *, by_mu: bool, segment: str | None = None) -> Series:
        means, weights = self._means(by_mu, segment)[policy]
        return means, weights

    def leads(self, policy: str, rival: str, *, by_mu: bool, segment: str | None = None) -> Series:
        own, other = (self.earnings(one, by_mu=by_mu, segment=segment) for one in (policy, rival))
        both = own[1] * other[1]
        return (own[0] - other[0]) * (both > 0), ratio(both, own[1] + other[1])

    def could_make(self, found: Interval, series: Series, *stretches: slice) -> bool:
        """Whether the swings of the series could, in one stretch or between two."""
        error, day = float(standard_error(found.low, found.high)), self._traffic.windows_a_day
        is_timed = self._traffic.may_move
        return is_timed and is_within_swings(found.value, error, series, day, stretches)

    def _read(self, by_mu: bool, segment: str | None) -> dict[str, Floats]:
        found: dict[str, Floats] = defaultdict(lambda: np.zeros((2, len(self._traffic.totals) + 1)))
        for row in self._db.rows("report/window_means", by_mu=by_mu, segment=segment):
            found[row["policy"]][:, row["windows"]] = row["means"], row["weights"]
        return found
