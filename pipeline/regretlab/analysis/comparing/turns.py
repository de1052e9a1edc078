"""Dates the turns of leads and trends, where they came so lately that a quarter blurs them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from regretlab.analysis.comparing.footing import earnings
from regretlab.analysis.comparing.grouping import Strata
from regretlab.analysis.reward_history import Windows
from regretlab.domain.ticks import HOUR, WEEK
from regretlab.rounds.blocks import Block
from regretlab.stats.arrays import Flags, Floats, places, ratio, sum_by
from regretlab.stats.fading import KEPT, Series, is_by_season
from regretlab.stats.footing import NEXT_TO_NOTHING
from regretlab.stats.turns import Turn, last_turn, rise_within

NEARLY_WHOLE = 0.9  # of a window's usual traffic, or of that in the one before
LEAST_OF_AN_HOUR = 0.25  # of its usual share of a window's traffic
LEAST_WITHIN = 0.5  # of a step; the rest may come from a change of traffic
SIGNS = np.array([1, -1])

Pair = tuple[int, int]  # of policies


class _Measure(NamedTuple):
    """How well a policy does, which is what it `earned` over what it `met` times the `level`."""

    earned: Floats  # by row of the strata
    met: Floats
    level: Floats  # by window
    values: Floats  # by policy and window
    weights: Floats
    slots: Flags  # those that count

    def series(self, policies: tuple[int, ...]) -> Series:
        """Of one policy, or of the first less the second."""
        own = self.weights[[*policies]]
        weights = ratio(own.min(axis=0) > 0, ratio(np.ones_like(own), own).sum(axis=0))
        return SIGNS[: len(policies)] @ self.values[[*policies]], weights


class Turns:
    """`in_shares` is whether rewards are never negative, so that a level can scale them.

    `hours` gives the weight by window and hour, in a log with dates.
    """

    def __init__(
        self, strata: Strata, windows: Windows, hours: Callable[[], Block], *, in_shares: bool
    ) -> None:
        self._strata, self._windows, self._hours = strata, windows, hours
        self._timeline, self._in_shares = windows.timeline, in_shares
        self._has_hours = self._timeline.clock == "timestamp" and self._timeline.width > HOUR
        self._regret, self._reward = cache(self._regret_in), cache(self._reward_in)
        self._by_slot = cache(self._summed_by_slot)
        slots = strata.slots
        self._shape = slots["policy_id"].max() + 1, slots["window_id"].max() + 1
        self._place = np.ravel_multi_index((slots["policy_id"], slots["window_id"]), self._shape)

    def of_leads(
        self, pairs: Sequence[Pair], segments: Sequence[int | None], *, by_regret: bool
    ) -> dict[tuple[Pair, int | None], int]:
        """The first window since each turn. A segment of None is all of them.

        Regret has far less noise than rewards, so it is asked first where it can be trusted.
        """
        slots, tests, found = self._strata.slots, len(pairs) * len(segments), {}
        late = min(slots["window_id"][slots["recent"] > 0].min(), slots["period"].max())
        measures = [self._regret, self._reward] if by_regret else [self._reward]
        for pair, segment in product(pairs, segments):
            turns = (self._last(measure(segment), pair, late - 1, tests) for measure in measures)
            turn = next(filter(None, turns), None)
            if turn and segment is not None and self._is_first_week(segment, turn):
                continue
            if turn and not (by_regret and self._is_undone(self._regret(segment), pair, turn)):
                found[pair, segment] = turn.at
        return found

    def _is_first_week(self, segment: int, turn: Turn) -> bool:
        """Of a new segment, whose first weekend would pass for a turn."""
        first = self._strata.slots["window_id"][self._slots_of(segment)].min()
        return any(1 <= turn.at - week < first for week in self._timeline.seasons[-1:])

    def _is_undone(self, regret: _Measure, pair: Pair, turn: Turn) -> bool:
        """Whether one turned back after the other had stopped, which no lead can show."""
        weights = self._total("weight", regret.slots)
        ends = {one: int(np.flatnonzero(weights[one]).max()) for one in pair}
        stopped, running = sorted(pair, key=lambda one: ends[one])
        if ends[stopped] == ends[running]:
            return False
        own = self._last(regret, (running,), max(ends[stopped], turn.at))
        sign = 1 if running == pair[0] else -1
        return bool(own and sign * own.rise / turn.rise < -KEPT)

    def against_trend(self, policy: int, witness: int | None, way: int) -> int | None:
        """`way` is 1 if it is improving, by its regret or else by its lead over the witness."""
        slots = self._strata.slots
        late = slots["window_id"][(slots["policy_id"] == policy) & (slots["quarter"] == 4)].min()
        if witness is None:
            turn = self._last(self._regret(None), (policy,), late)
        else:
            turn = self._last(self._reward(None), (policy, witness), late)
        return turn.at if turn and turn.rise * way < 0 else None

    def is_rhythm(self, policy: int, witness: int | None, segment: int | None, gain: float) -> bool:
        """Whether the hours or weekdays that its last two quarters hold make that gain a round."""
        slots, in_segment = self._strata.slots, self._slots_of(segment)
        own = in_segment & (slots["policy_id"] == policy)
        windows = (slots["window_id"][own & (slots["quarter"] == one)] for one in (3, 4))
        earlier, late = (slice(one.min(), one.max() + 1) for one in windows)
        measure = (self._regret if witness is None else self._reward)(segment)
        policies = (policy,) if witness is None else (policy, witness)
        met = measure.weights[policy]
        rise = gain * float(ratio(self._total("weight", in_segment)[policy] @ (met > 0), met.sum()))
        series, seasons = measure.series(policies), self._timeline.seasons
        return self._needs_a_part(rise, measure, policies, earlier, late) or any(
            is_by_season(rise, series, one, earlier, late) for one in seasons
        )

    def _needs_a_part(
        self, rise: float, measure: _Measure, policies: tuple[int, ...], earlier: slice, late: slice
    ) -> bool:
        """Whether most of the rise comes of a last window that lacks some hours."""
        last, (values, weights) = late.stop - 1, measure.series(policies)
        if not self._has_hours or self._is_whole[last]:
            return False
        after, at = (one.start - (late.start == last) for one in (earlier, late))
        # No hours can cost more regret than the whole days that hold them.
        costs = -values * self._traffic
        if len(policies) == 1 and KEPT * costs[last] > costs[after:last].max():
            return False
        return not rise or self._rise(measure, policies, after, at, weights) / rise < LEAST_WITHIN

    def _last(
        self, measure: _Measure, policies: tuple[int, ...], late: int, tests: int = 1
    ) -> Turn | None:
        """Another mix of traffic is no turn."""
        (values, weights), seasons = measure.series(policies), self._timeline.seasons
        while (turn := last_turn(values, weights, tests, seasons)) and turn.at > late:
            within = self._rise(measure, policies, turn.after, turn.at, weights)
            if within / turn.rise > min(LEAST_WITHIN, turn.least / abs(turn.rise)):
                return turn
            weights[turn.at :] = 0
        return None

    def _rise(
        self, measure: _Measure, policies: tuple[int, ...], after: int, at: int, weights: Floats
    ) -> float:
        """Within segments and contexts, from the windows `after` to those from `at` on."""
        slots, rows, rises = self._strata.slots, self._strata.rows, []
        windows = slots["window_id"]
        counts = measure.slots & (windows >= after) & (weights[windows] > 0)
        for policy in policies:
            (own,) = np.nonzero((counts & (slots["policy_id"] == policy))[rows.slot])
            window = windows[rows.slot[own]]
            cell, _ = places(rows.codes["segment_id"][own], rows.codes["context_id"][own])
            met = measure.met[own] * measure.level[window]
            rises.append(rise_within(cell, window >= at, measure.earned[own], met))
        return float(SIGNS[: len(policies)] @ rises)

    def _regret_in(self, segment: int | None) -> _Measure:
        sums, slots = self._strata.rows.sums, self._slots_of(segment)
        in_shares = self._in_shares and sums["best_reward"].min() >= 0  # a score may be negative
        met = "best_reward" if in_shares else "weight"
        weights, level = self._total(met, slots), np.ones(self._shape[1])
        values = -ratio(self._total("regret", slots), weights)
        return _Measure(self._saved, sums[met], level, values, weights * self._is_whole, slots)

    def _reward_in(self, segment: int | None) -> _Measure:
        sums, slots = self._strata.rows.sums, self._slots_of(segment)
        reward, due = (self._of_slots(self._earnings[one] * slots) for one in ("reward_sum", "due"))
        level, counts = np.ones(self._shape[1]), np.tile(self._is_whole, (self._shape[0], 1))
        if self._in_shares:
            level = ratio(reward.sum(axis=0), due.sum(axis=0))
            counts &= reward >= NEXT_TO_NOTHING * due * level  # lost rewards are no turn
        weights = self._total("weight", slots) * level
        values = ratio(reward - due * level, weights)
        return _Measure(sums["reward_sum"], sums["weight"], level, values, weights * counts, slots)

    @cached_property
    def _saved(self) -> Floats:
        return -self._strata.rows.sums["regret"]

    @cached_property
    def _earnings(self) -> Mapping[str, Floats]:
        return self._strata.footing["outage"]() if self._in_shares else earnings(self._strata)

    @cached_property
    def _traffic(self) -> Floats:
        return np.asarray(self._of_slots(self._by_slot("weight")).sum(axis=0))

    @cached_property
    def _is_whole(self) -> Flags:
        """By window. A morning may be unlike a day, whether the log or an incident cuts it off."""
        traffic = self._traffic
        whole = np.append(True, traffic[1:] >= NEARLY_WHOLE * traffic[:-1])
        for window in np.flatnonzero(~whole & (traffic > 0)).tolist():
            is_long = self._windows.calendar.covered[window] >= NEARLY_WHOLE
            is_plain = not self._has_hours or (is_long and window + 1 < traffic.size)
            whole[window] = is_long if is_plain else self._has_its_hours(window)
        return whole

    def _has_its_hours(self, window: int) -> bool:
        """Those that usually have traffic, since a shop may close at eight."""
        counts, usual = self._by_hour
        hour, weight = counts["hour"], counts["weight"]
        own = sum_by(hour, weight * (counts["window_id"] == window))
        if usual.max() > NEARLY_WHOLE:  # bare dates, so only the same weekday can tell
            before = counts["window_id"] == window - WEEK / self._timeline.width
            return bool(0 < NEARLY_WHOLE * weight[before].sum() <= own.sum())
        expected = usual * own.sum()
        lacking = (own < LEAST_OF_AN_HOUR * expected) - np.exp(-expected)  # less those by chance
        return bool(usual @ lacking <= 1 - NEARLY_WHOLE)

    @cached_property
    def _by_hour(self) -> tuple[Block, Floats]:
        """The counts by hours since their window began, and each such hour's usual share."""
        counts, starts = self._hours(), np.array(self._windows.starts) // HOUR
        counts = counts.plus(hour=counts["hour"] - starts[counts["window_id"]])
        return counts, sum_by(counts["hour"], counts["weight"]) / counts["weight"].sum()

    def _slots_of(self, segment: int | None) -> Flags:
        ids = self._strata.slots["segment_id"]
        return np.ones(ids.size, bool) if segment is None else np.equal(ids, segment)

    def _total(self, name: str, slots: Flags) -> Floats:
        return self._of_slots(self._by_slot(name) * slots)

    def _summed_by_slot(self, name: str) -> Floats:
        rows = self._strata.rows
        return sum_by(rows.slot, rows.sums[name], self._place.size)

    def _of_slots(self, values: Floats) -> Floats:
        return sum_by(self._place, values, self._shape[0] * self._shape[1]).reshape(self._shape)
