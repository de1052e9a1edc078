"""Who gets how much traffic today. After a rollout, the log's average would be a wrong forecast."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import fmean, harmonic_mean, median

from regretlab.stats.fading import LAST_DAYS, LEAST_LASTING
from regretlab.warehouse.database import Database, Row

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
LONGEST_CLOSURE = 3 * DAY  # a longer silence is a gap in the log
NEXT_TO_NONE = 0.05  # of the mean window's traffic
# A first or last window may be cut short. With so much of its neighbour's traffic it still shows
# the level, or at least the shares.
SHOWS_LEVEL, SHOWS_SHARES = 0.9, 0.4
SHOWS_A_CHANGE = 0.5  # with less, its hours could make one
WEEKS = 3  # whose median is the usual traffic, so that one promotion does not count
DAYS = 14  # in which a share that comes and goes will have done so twice
LEAST_LAUNCH = 0.1  # of the traffic while it ran

Weights = Mapping[int, float]  # by window


class Traffic:
    """In a log without dates a window stands for a day, and nothing is known by the day.

    Where a method takes `among`, that is a segment's traffic in place of the whole.
    """

    def __init__(
        self,
        policies: Mapping[str, Weights],
        windows: Sequence[Row],
        incidents: Sequence[Row],
        has_times: bool = True,
    ) -> None:
        self.policies, self.may_move = policies, has_times and len(windows) > 1
        width = median(row["window_end"] - row["window_start"] for row in windows)
        self._width: timedelta | None = width if isinstance(width, timedelta) else None
        self.totals = dict.fromkeys((row["window_id"] for row in windows), 0.0)
        for own in policies.values():
            for window, weight in own.items():
                self.totals[window] += weight
        self._busy = _busy(self.totals)
        in_incidents = {
            row["window_id"]
            for one in incidents
            for row in windows
            if one["starts_at"] < row["window_end"] and row["window_start"] < one["ends_at"]
        }
        self._whole = [one for one in self._latest(SHOWS_LEVEL) if one not in in_incidents]
        if self._width and self._width > DAY and len(self._busy) < 3:
            self._whole = []  # each may be cut short, and no other shows by how much
        self.weeks = self._lots(self._whole, WEEK, WEEKS) if self._width else []
        self._days = self._lots(self._latest(SHOWS_SHARES), DAY, 2 * DAYS)

    @cached_property
    def stopped(self) -> set[str]:
        return {name for name, own in self.policies.items() if self.has_ended(own)}

    @property
    def first_needed(self) -> int:
        """No share rests on an earlier window."""
        is_long = len(self._days) == 2 * DAYS
        return min(min(lot) for lot in [*self._days, *self.weeks]) if is_long else 0

    @property
    def knows_a_week(self) -> bool:
        return bool(self.weeks)

    @property
    def windows_a_day(self) -> int:
        return math.ceil(DAY / self._width) if self._width else 1

    @property
    def seasons(self) -> list[int]:
        """The windows in a day and in a week, where that is a whole number and more than one."""
        width = self._width or WEEK
        return [one // width for one in (DAY, WEEK) if width < one and not one % width]

    @cached_property
    def last_whole(self) -> int:
        """The last window, or an earlier one if that is a day which may lack most of its hours."""
        return self._latest(SHOWS_A_CHANGE)[0] if self._width == DAY else len(self.totals)

    def part_of_a_week(self, first: int) -> list[int]:
        """The windows from that one on, if they make less than a week."""
        windows = [window for window in self.totals if window >= first]
        return windows if self._width and len(windows) * self._width < WEEK else []

    def has_ended(self, own: Weights, among: Weights | None = None) -> bool:
        """A pause that it has twice come back from in full, as on weekends, is no end."""
        if not (own and self.may_move):
            return self.may_move
        busy, in_full = _busy(among) if among else self._busy, {*_busy(own)}
        pauses = sorted(
            bisect_right(busy, later - 1) - bisect_right(busy, earlier)
            for earlier, later in pairwise(sorted(own))
            if later > earlier + 1 and {earlier, later} <= in_full
        )
        return len(busy) - bisect_right(busy, max(own)) > [0, 0, *pauses][-2]

    def share(self, own: Weights, among: Weights | None = None) -> float:
        """A policy's on the last day; or in the last DAYS, if it comes and goes."""
        if self.has_ended(own, among):
            return 0.0
        busy, among = {*(_busy(among) if among else self._busy)}, among or self.totals
        days = [day for day in self._days[:DAYS] if not busy.isdisjoint(day)]

        def share(windows: Sequence[int]) -> float:
            return _over(own, windows) / _over(among, windows)

        mean = share([window for day in days for window in day] or [*among])
        turns = sum(a != b for a, b in pairwise(share(day) > mean for day in days))
        return (days and turns <= 2 and share(days[0])) or mean

    def growth(self, part: Row) -> float:
        """Of a segment or a context: its share of the last week, over that of the whole log.

        A promotion has passed if the week's last days were again like the two weeks before.
        """
        if not self.weeks:
            return 1.0

        def share(windows: Sequence[int]) -> float:
            return _over(part["weights"], windows) / (_over(self.totals, windows) or 1)

        week = self.weeks[0]
        if len(self.weeks) == WEEKS:
            usual, end = self.weeks[1], math.ceil(len(week) * LAST_DAYS / WEEK.days)
            others = share(week[:end]) - share(usual[:end]), share(self.weeks[2]) - share(usual)
            if max(map(abs, others)) < LEAST_LASTING * abs(share(week) - share(usual)):
                week = usual
        return float(share(week) / part["weight"] * sum(self.totals.values()))

    def sizes(self, segments: Mapping[str, Row]) -> dict[str, float]:
        """Each one's part of today's traffic, up to a factor.

        One that has just begun is extended to a week at its own pace or at that of the others,
        whichever gives less. Those that have ended are then taken to have made way for it.
        """
        weights = {name: one["weights"] for name, one in segments.items()}
        launches = {name: self._since_launch(own) for name, own in weights.items()}
        new = {name: since for name, since in launches.items() if since is not None}
        if not new:
            return {name: one["weight"] * self.growth(one) for name, one in segments.items()}
        week = self.weeks[0]
        old = [name for name, own in weights.items() if not (name in new or self.has_ended(own))]
        found = dict.fromkeys(weights, 0.0) | {name: _over(weights[name], week) for name in old}
        for name, since in filter(itemgetter(1), new.items()):
            theirs = sum(_over(weights[one], since) for one in old)
            pace = sum(map(found.__getitem__, old)) / theirs if theirs else math.inf
            found[name] = _over(weights[name], since) * min(len(week) / len(since), pace)
        return found

    def _since_launch(self, own: Weights) -> list[int] | None:
        """The windows after the first of a large segment that began in the last week, after a week
        without it. There are none if it has ended like a campaign. Any other gives None."""
        if not (own and self.weeks):
            return None
        week, busy = self.weeks[0], _busy(own)
        first, life = busy[0], range(busy[0], busy[-1] + 1)
        is_new = first - len(week) >= max(self._busy[0], self.first_needed)
        if not is_new or _over(own, life) < LEAST_LAUNCH * _over(self.totals, life):
            return None
        if self.has_ended(own):
            came_back = any(b - a > self.windows_a_day for a, b in pairwise(busy))
            return None if came_back or busy[-1] < min(week) else []
        since = [one for one in week if one > first]
        return since if self.windows_a_day <= len(since) < len(week) else None

    def a_day(self, policy: str | None) -> float:
        """Of one policy, or of all. It is 0 where the log does not show it."""
        if not (self._width and self._whole):
            return 0.0
        weeks = self.weeks or [self._whole]
        usual = median(_over(self.totals, one) / len(one) for one in weeks) * (DAY / self._width)
        if policy is None:
            return usual
        own = self.policies[policy]
        may_have_just_begun = self._days[1:] and min(own) >= min(self._days[0])
        return 0.0 if may_have_just_begun else usual * self.share(own)

    def days_like_so_far(self, policies: Sequence[str]) -> float | None:
        """How long they would now take to tell as much again. The smaller side counts most."""
        own, rates = [self.policies[name] for name in policies], [*map(self.a_day, policies)]
        shared = set.intersection(*map(set, own))
        told = sum(len(own) / sum(1 / one[window] for one in own) for window in shared)
        return told / harmonic_mean(rates) if told and all(rates) else None

    def _latest(self, least_at_an_end: float) -> list[int]:
        """The windows from the last back, without gaps, or an end that has too little."""
        totals, busy = self.totals, {*self._busy}
        longest = LONGEST_CLOSURE / self._width if self._width else 0
        runs = groupby(range(self._busy[-1], self._busy[0] - 1, -1), busy.__contains__)
        kept = (run for is_busy, ids in runs if len(run := [*ids]) <= longest or is_busy)
        ids = [window for run in kept for window in run]
        ends = [ids[:2], ids[:-3:-1]] if ids[1:] else []
        cut = {end for end, next_one in ends if totals[end] < least_at_an_end * totals[next_one]}
        return [window for window in ids if window not in cut]

    def _lots(self, windows: list[int], length: timedelta, most: int) -> list[list[int]]:
        """The first few, each of at least that length."""
        size = math.ceil(length / self._width) if self._width else 1
        count = min(len(windows) // size, most)
        return [windows[number * size : (number + 1) * size] for number in range(count)]


def recent_weights(
    db: Database, traffic: Traffic, table: str, by: str, **only: Sequence[str]
) -> dict[str, Row]:
    """For each value of a column, its whole `weight`, and its `weights` in the windows that
    today's shares rest on. Without times there are none."""
    if not traffic.may_move:
        return {}
    rows = db.rows("report/traffic", table=table, by=by, only=only, first=traffic.first_needed)
    return {row[by]: row | {"weights": weights_of(row)} for row in rows}


def weights_of(row: Row) -> Weights:
    return dict(zip(row["windows"], row["weights"], strict=True))


def _busy(weights: Weights) -> list[int]:
    """In order. Anything may be missing from another window, as one that has only just begun."""
    least = NEXT_TO_NONE * fmean(filter(None, weights.values()))
    return sorted(window for window, weight in weights.items() if weight > least)


def _over(weights: Weights, windows: Sequence[int]) -> float:
    return sum(weights.get(window, 0.0) for window in windows)
