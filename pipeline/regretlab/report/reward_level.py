"""How today's level of reward stands to the one that past rounds met. Amounts move with it."""

from collections.abc import Sequence
from datetime import datetime
from statistics import fmean, median

from regretlab.report.traffic import Traffic
from regretlab.warehouse.database import Row

Start = datetime | int | None  # of the first window that counts, or None for all of them
FALLEN = 0.95  # of the last weeks' level


class RewardLevel:
    """Only the trend, the changes and the odd spells that the run found count, and no noise."""

    def __init__(self, levels: Sequence[Row], periods: Sequence[Row], traffic: Traffic) -> None:
        self._traffic = traffic
        self._starts = {row["window_id"]: row["window_start"] for row in levels}
        self._lasting: dict[int, float] = {}
        for period in periods:
            first, last = period["first_window"], period["last_window"]
            own = [row for row in levels if first <= row["window_id"] <= last]
            step = self._step([row for row in own if row["status"] == "ordinary"] or own)
            self._lasting |= {row["window_id"]: step * row["trend"] for row in own}
        odd = [row for row in levels if row["status"] != "ordinary"]
        self._met = self._lasting | {row["window_id"]: row["level"] / row["rhythm"] for row in odd}

    def over_that_of(self, policy: str | None, since: Start) -> float:
        """The factor for an amount at the usual traffic, from the rounds of one policy or all."""
        own = self._traffic.totals if policy is None else self._traffic.policies[policy]
        known = self._met.keys() & own
        windows = [one for one in known if since is None or self._starts[one] >= since]
        met = sum(own[one] * self._met[one] for one in windows)
        return self._today() * sum(map(own.__getitem__, windows)) / met if met > 0 else 1.0

    def _today(self) -> float:
        """A rise may be a promotion, so it counts as traffic's does. A fall counts at once.

        It goes with the last week's traffic, since idle visitors lower the level and cost nothing.
        """
        weeks, totals = self._traffic.weeks, self._traffic.totals
        rounds = [sum(totals[one] for one in week) for week in weeks]
        earned = [sum(totals[one] * self._lasting.get(one, 1) for one in week) for week in weeks]
        usual, last = median(earned), self._lasting[max(self._lasting)]
        if last < FALLEN * usual / median(rounds):
            usual = min(usual, last * rounds[0])
        return usual / median(rounds)

    def _step(self, windows: Sequence[Row]) -> float:
        """What a period's level is, besides the rhythm and the trend."""
        if not windows:
            return 1.0
        weights = [self._traffic.totals[row["window_id"]] for row in windows]
        expected = fmean([row["rhythm"] * row["trend"] for row in windows], weights)
        return fmean([row["level"] for row in windows], weights) / expected
