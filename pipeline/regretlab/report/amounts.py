"""Turns figures a round into amounts a week, and rounds into days, at today's traffic."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from itertools import pairwise
from statistics import harmonic_mean, median

from regretlab.report.document import Cell
from regretlab.report.phrasing import roughly
from regretlab.report.vocabulary import Vocabulary
from regretlab.warehouse.database import Database, Row

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
WHOLE = 0.9  # of its neighbour's traffic; a first or last window with less may be cut short
WEEKS = 3  # whose median is the usual traffic, so that one promotion or gap does not count
DAYS = 14  # in which a share that comes and goes will have done so twice
OVER_THE_LOG = "over this log"

Weights = Mapping[int, float]  # by window


class Traffic:
    """A rollout moves a policy's share, so its average over the log would be a wrong forecast."""

    def __init__(
        self, weights: Mapping[str, Weights], windows: Sequence[Row], incidents: Sequence[Row]
    ) -> None:
        self._weights = weights
        self._width: timedelta = median(row["window_end"] - row["window_start"] for row in windows)
        self._totals = dict.fromkeys((row["window_id"] for row in windows), 0.0)
        for own in weights.values():
            for window, weight in own.items():
                self._totals[window] += weight
        ids, totals = [*self._totals], self._totals
        ends = [ids[:2], ids[:-3:-1]] if ids[1:] else []
        left_out = {end for end, neighbour in ends if totals[end] < WHOLE * totals[neighbour]}
        left_out |= {
            row["window_id"]
            for one in incidents
            for row in windows
            if one["starts_at"] < row["window_end"] and row["window_start"] < one["ends_at"]
        }
        self._whole = [one for one in reversed(ids) if one not in left_out]

    @property
    def knows_a_week(self) -> bool:
        return bool(self._stretches(WEEK, 1))

    def a_day(self, policy: str | None) -> float:
        """Of one policy, or of all. It is 0 where the log does not show it."""
        if not self._whole:
            return 0.0
        weeks = self._stretches(WEEK, WEEKS) or [self._whole]
        usual = median(_over(self._totals, week) / len(week) for week in weeks) / (
            self._width / DAY
        )
        return usual if policy is None else usual * self._share(self._weights[policy])

    def days_like_so_far(self, policies: Sequence[str]) -> float | None:
        """How long they would now take to tell as much again. The smaller side counts most."""
        own, rates = [self._weights[name] for name in policies], [*map(self.a_day, policies)]
        shared = set.intersection(*map(set, own))
        told = sum(harmonic_mean([one[window] for one in own]) for window in shared)
        return told / harmonic_mean(rates) if told and all(rates) else None

    def _share(self, own: Weights) -> float:
        """That of the last day; or of the last DAYS if it comes and goes, as in a switchback."""
        days = [day for day in self._stretches(DAY, DAYS) if _over(self._totals, day)]
        if days[1:] and min(own) >= min(days[0]):
            return 0.0  # it may have begun at any hour

        def share(windows: Sequence[int]) -> float:
            return _over(own, windows) / (_over(self._totals, windows) or 1)

        mean = share([window for day in days for window in day] or self._whole)
        turns = sum(a != b for a, b in pairwise(share(day) > mean for day in days))
        return share(days[0]) if days and turns <= 2 else mean

    def _stretches(self, length: timedelta, most: int) -> list[list[int]]:
        """The latest whole windows, in lots of at least that length."""
        size = math.ceil(length / self._width)
        count = min(len(self._whole) // size, most)
        return [self._whole[number * size : (number + 1) * size] for number in range(count)]


def _over(weights: Weights, windows: Sequence[int]) -> float:
    return sum(weights.get(window, 0.0) for window in windows)


class Amounts:
    """`played` is a policy's row, or that of the whole log, whose `policy` is None."""

    def __init__(
        self,
        db: Database,
        words: Vocabulary,
        windows: Sequence[Row],
        incidents: Sequence[Row],
        has_stopped: Callable[[Row], bool],
    ) -> None:
        self._db, self._words, self._windows, self._incidents = db, words, windows, incidents
        self._has_stopped = has_stopped

    def text(self, total: float, played: Row) -> str:
        """For example "about 1,200 clicks a week", for a total over the rounds of `played`."""
        value, per = self._rate(total, played)
        return f"about {roughly(value)} {self._words.unit} {per}"

    def cell(self, total: float, played: Row) -> Cell:
        value, per = self._rate(total, played)
        return Cell(f"{'+' * (value > 0)}{roughly(value)} {self._words.unit} {per}", value)

    def longer(self, growth: float, *played: Row) -> str:
        """For example "about 9 more days", to know `growth` times as much of those policies."""
        if math.isnan(growth):
            return "far more traffic"
        more = max(growth - 1, 0.1)
        so_far = self._traffic and self._traffic.days_like_so_far([one["policy"] for one in played])
        if not so_far:
            later = max(played, key=lambda one: one["starts_at"])
            return f"about {roughly(more * later['weight'])} more rounds"
        days = math.ceil(more * so_far)
        return f"about {roughly(days)} more {'day' if days == 1 else 'days'}"

    def _rate(self, total: float, played: Row) -> tuple[float, str]:
        traffic, policy = self._traffic, played["policy"]
        runs_on = policy is None or not self._has_stopped(played)
        if runs_on and traffic and traffic.knows_a_week and (a_day := traffic.a_day(policy)):
            return total / played["weight"] * a_day * (WEEK / DAY), "a week"
        return total, OVER_THE_LOG

    @cached_property
    def _traffic(self) -> Traffic | None:
        if not self._words.has_dates:
            return None
        weights = {row["policy"]: row["weights"] for row in self._db.rows("report/traffic")}
        return Traffic(weights, self._windows, self._incidents)
