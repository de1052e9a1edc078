"""How today's level of reward stands to the one that past rounds met. Amounts move with it."""

from collections.abc import Sequence
from datetime import datetime
from statistics import fmean

import numpy as np

from regretlab.report.traffic import Traffic
from regretlab.warehouse.database import Row

Start = datetime | int | None  # of the first window that counts, or None for all of them
FALLEN = 0.95  # of the last weeks' level


class RewardLevel:
    """Only the trend, the steps and the odd spells that the run found count, and no noise."""

    def __init__(self, levels: Sequence[Row], periods: Sequence[Row], traffic: Traffic) -> None:
        self._traffic = traffic
        self._starts = {row["window_id"]: row["window_start"] for row in levels}
        ordinary = [row for row in levels if row["status"] == "ordinary"]
        self._lasting: dict[int, float] = {}
        for period in periods:
            first, last = period["first_window"], period["last_window"]
            self._lasting |= self._smoothed(
                [r for r in ordinary if first <= r["window_id"] <= last]
            )
        odd = [row for row in levels if row["status"] != "ordinary"]
        self._met = self._lasting | {row["window_id"]: row["level"] / row["rhythm"] for row in odd}

    def factor(self, policy: str | None, since: Start) -> float:
        """Today's level over that of the rounds of one policy, or of all."""
        own = self._traffic.totals if policy is None else self._traffic.policies[policy]
        known = self._met.keys() & own
        windows = [one for one in known if since is None or self._starts[one] >= since]
        if not (self._lasting and (met := sum(own[one] * self._met[one] for one in windows))):
            return 1.0
        return self._today() * sum(own[one] for one in windows) / met

    def _today(self) -> float:
        """A rise may be a sale, so it counts once it lifts the median week. A fall counts at once.

        Idle visitors lower the level and cost nothing, so traffic that came with a fall offsets it.
        For the same reason, a surge of traffic in an odd window counts for nothing.
        """
        weeks = self._traffic.weeks  # the last first
        rounds = np.array([[self._traffic.totals[window] for window in week] for week in weeks])
        levels = np.interp(weeks, [*self._lasting], [*self._lasting.values()])
        ordinary = fmean(self._traffic.totals[window] for window in self._lasting)
        earning = np.where(np.isin(weeks, [*self._lasting]), rounds, np.minimum(rounds, ordinary))
        usual = np.median((earning * levels).sum(axis=1)) / np.median(rounds.sum(axis=1))
        is_low = levels[0] < FALLEN * usual
        if not is_low[0]:
            return float(usual)
        since_the_fall = rounds[:, is_low].sum(axis=1)
        growth = since_the_fall[0] / (np.median(since_the_fall) or np.inf)
        return float(min(usual, levels[0, 0] * max(growth, 1)))

    def _smoothed(self, period: Sequence[Row]) -> dict[int, float]:
        """The trend, at the height of one stationary period."""
        if not period:
            return {}
        weights = [self._traffic.totals[row["window_id"]] for row in period]
        expected = fmean([row["rhythm"] * row["trend"] for row in period], weights)
        height = fmean([row["level"] for row in period], weights) / expected
        return {row["window_id"]: height * row["trend"] for row in period}
