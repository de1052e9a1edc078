"""Who gets how much traffic today. After a rollout, the log's average would be a wrong forecast."""

import math
from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import accumulate, pairwise
from statistics import fmean, harmonic_mean, median

from regretlab.warehouse.database import Row

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
JUST_BEGUN = 0.05  # of the mean window's traffic; anything may be missing from a window with less
WHOLE = 0.9  # of its neighbour's traffic; a first or last window with less may be cut short
WEEKS = 3  # whose median is the usual traffic, so that one promotion or gap does not count
DAYS = 14  # in which a share that comes and goes will have done so twice

Weights = Mapping[int, float]  # by window


class Traffic:
    """In a log without dates a window stands for a day, and nothing is known by the day."""

    def __init__(
        self, policies: Mapping[str, Weights], windows: Sequence[Row], incidents: Sequence[Row]
    ) -> None:
        self.policies = policies
        width = median(row["window_end"] - row["window_start"] for row in windows)
        self._width: timedelta | None = width if isinstance(width, timedelta) else None
        self._totals = totals = dict.fromkeys((row["window_id"] for row in windows), 0.0)
        for own in policies.values():
            for window, weight in own.items():
                totals[window] += weight
        ids, least = [*totals], JUST_BEGUN * fmean(totals.values())
        self._places = dict(
            zip(ids, accumulate(1 * (totals[one] > least) for one in ids), strict=True)
        )
        ends = [ids[:2], ids[:-3:-1]] if ids[1:] else []
        left_out = {end for end, neighbour in ends if totals[end] < WHOLE * totals[neighbour]}
        left_out |= {
            row["window_id"]
            for one in incidents
            for row in windows
            if one["starts_at"] < row["window_end"] and row["window_start"] < one["ends_at"]
        }
        self._whole = [one for one in reversed(ids) if one not in left_out]
        self._days = [day for day in self._stretches(DAY, DAYS) if _over(totals, day)]

    @property
    def first_needed(self) -> int:
        """The `share` of something rests on no earlier window."""
        days = self._stretches(DAY, 2 * DAYS)
        return min(days[-1]) if len(days) == 2 * DAYS else 0

    @property
    def total(self) -> float:
        return sum(self._totals.values())

    @property
    def may_move(self) -> bool:
        return len(self._totals) > 1

    @property
    def knows_a_week(self) -> bool:
        return bool(self._width and self._stretches(WEEK, 1))

    def has_ended(self, own: Weights) -> bool:
        """A pause that it has twice come back from, as on weekends, is no end."""
        if not own:
            return True
        places = sorted(self._places[window] for window in own)
        pauses = sorted(max(later - earlier - 1, 0) for earlier, later in pairwise(places))
        return self._places[next(reversed(self._places))] - places[-1] > [0, 0, *pauses][-2]

    def share(self, own: Weights) -> float | None:
        """That of the last day; or of the last DAYS if it comes and goes. It is None for what began
        on the last day, perhaps late."""
        if self.has_ended(own):
            return 0.0
        if self._days[1:] and min(own) >= min(self._days[0]):
            return None

        def share(windows: Sequence[int]) -> float:
            return _over(own, windows) / (_over(self._totals, windows) or 1)

        mean = share([window for day in self._days for window in day] or [*self._totals])
        turns = sum(a != b for a, b in pairwise(share(day) > mean for day in self._days))
        return (share(self._days[0]) if self._days and turns <= 2 else mean) or mean or None

    def a_day(self, policy: str | None) -> float:
        """Of one policy, or of all. It is 0 where the log does not show it."""
        if not (self._width and self._whole):
            return 0.0
        weeks = self._stretches(WEEK, WEEKS) or [self._whole]
        usual = median(_over(self._totals, one) / len(one) for one in weeks) * (DAY / self._width)
        return usual if policy is None else usual * (self.share(self.policies[policy]) or 0.0)

    def days_like_so_far(self, policies: Sequence[str]) -> float | None:
        """How long they would now take to tell as much again. The smaller side counts most."""
        own, rates = [self.policies[name] for name in policies], [*map(self.a_day, policies)]
        shared = set.intersection(*map(set, own))
        told = sum(len(own) / sum(1 / one[window] for one in own) for window in shared)
        return told / harmonic_mean(rates) if told and all(rates) else None

    def _stretches(self, length: timedelta, most: int) -> list[list[int]]:
        """The latest whole windows, in lots of at least that length."""
        size = math.ceil(length / self._width) if self._width else 1
        count = min(len(self._whole) // size, most)
        return [self._whole[number * size : (number + 1) * size] for number in range(count)]


def _over(weights: Weights, windows: Sequence[int]) -> float:
    return sum(weights.get(window, 0.0) for window in windows)
