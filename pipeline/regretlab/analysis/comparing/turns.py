"""Dates the turns of leads and trends, where they came so lately that a quarter blurs them."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from regretlab.analysis.comparing.footing import earnings
from regretlab.analysis.comparing.grouping import Strata
from regretlab.domain.ticks import HOUR, WEEK
from regretlab.domain.timeline import Timeline
from regretlab.rounds.blocks import Block
from regretlab.stats.arrays import Flags, Floats, places, ratio, sum_by
from regretlab.stats.fading import KEPT
from regretlab.stats.footing import NEXT_TO_NOTHING
from regretlab.stats.turns import Turn, last_turn, rise_within

NEARLY_WHOLE = 0.9  # of a window's usual traffic, or of that in the one before
LEAST_OF_AN_HOUR = 0.25  # of its usual share of a window's traffic
LEAST_WITHIN = 0.5  # of a step; the rest may come from a change of traffic


class _Measure(NamedTuple):
    """How well a policy does, which is what it `earned` over what it `met` times the `level`."""

    earned: Floats  # by row of the strata
    met: Floats
    level: Floats  # by window
    values: Floats  # by policy and window
    weights: Floats


class Turns:
    """`in_shares` is whether rewards are never negative, so that a level can scale them.

    `hours` gives the weight by window and hour, in a log with dates.
    """

    def __init__(
        self, strata: Strata, timeline: Timeline, hours: Callable[[], Block], *, in_shares: bool
    ) -> None:
        self._strata, self._timeline, self._hours = strata, timeline, hours
        self._in_shares = in_shares
        slots = strata.slots
        self._shape = slots["policy_id"].max() + 1, slots["window_id"].max() + 1
        self._place = np.ravel_multi_index((slots["policy_id"], slots["window_id"]), self._shape)

    def of_leads(self, *, by_regret: bool) -> dict[frozenset[str], int]:
        """By the labels of two policies, the first window since their turn.

        Regret has far less noise than rewards, so it is asked first where it can be trusted.
        """
        slots, labels = self._strata.slots, self._strata.labels["policy_id"]
        late = min(slots["window_id"][slots["recent"] > 0].min(), slots["period"].max())
        measures = [self._regret, self._reward] if by_regret else [self._reward]
        pairs, found = [*combinations(labels, 2)], {}
        for a, b in pairs:
            turns = (self._last(measure, (a, b), late, len(pairs)) for measure in measures)
            turn = next(filter(None, turns), None)
            if turn and not (by_regret and self._is_undone((a, b), turn)):
                found[frozenset((labels[a], labels[b]))] = turn.at
        return found

    def _is_undone(self, policies: tuple[int, int], turn: Turn) -> bool:
        """Whether one turned back after the other had stopped, which no lead can show."""
        ends = {one: int(np.flatnonzero(self._weights[one]).max()) for one in policies}
        stopped, running = sorted(policies, key=lambda one: ends[one])
        if ends[stopped] == ends[running]:
            return False
        own = self._last(self._regret, (running,), max(ends[stopped], turn.at))
        sign = 1 if running == policies[0] else -1
        return bool(own and sign * own.rise / turn.rise < -KEPT)

    def against_trend(self, policy: int, witness: int | None, way: int) -> int | None:
        """`way` is 1 if it is improving, by its regret or else by its lead over the witness."""
        slots = self._strata.slots
        late = slots["window_id"][(slots["policy_id"] == policy) & (slots["quarter"] == 4)].min()
        if witness is None:
            turn = self._last(self._regret, (policy,), late)
        else:
            turn = self._last(self._reward, (policy, witness), late)
        return turn.at if turn and turn.rise * way < 0 else None

    def _last(
        self, measure: _Measure, policies: tuple[int, ...], late: int, tests: int = 1
    ) -> Turn | None:
        """Of one policy, or of the first less the second. Another mix of traffic is no turn."""
        signs, own = np.array([1, -1][: len(policies)]), measure.weights[[*policies]]
        values = signs @ measure.values[[*policies]]
        weights = ratio(own.min(axis=0) > 0, ratio(np.ones_like(own), own).sum(axis=0))
        seasons = self._timeline.seasons
        while (turn := last_turn(values, weights, tests, seasons)) and turn.at > late:
            within = [self._rise(measure, one, turn, weights) for one in policies]
            if signs @ within / turn.rise > min(LEAST_WITHIN, turn.least / abs(turn.rise)):
                return turn
            weights[turn.at :] = 0
        return None

    def _rise(self, measure: _Measure, policy: int, turn: Turn, weights: Floats) -> float:
        slots, rows = self._strata.slots, self._strata.rows
        windows = slots["window_id"]
        counts = (slots["policy_id"] == policy) & (windows >= turn.after) & (weights[windows] > 0)
        (own,) = np.nonzero(counts[rows.slot])
        window = windows[rows.slot[own]]
        cell, _ = places(rows.codes["segment_id"][own], rows.codes["context_id"][own])
        met = measure.met[own] * measure.level[window]
        return rise_within(cell, window >= turn.at, measure.earned[own], met)

    @cached_property
    def _regret(self) -> _Measure:
        sums = self._strata.rows.sums
        in_shares = self._in_shares and sums["best_reward"].min() >= 0  # a score may be negative
        met = sums["best_reward" if in_shares else "weight"]
        earned, weights = -sums["regret"], self._of_rows(met)
        values = ratio(self._of_rows(earned), weights)
        return _Measure(earned, met, np.ones(self._shape[1]), values, weights * self._is_whole)

    @cached_property
    def _reward(self) -> _Measure:
        strata, sums, level = self._strata, self._strata.rows.sums, np.ones(self._shape[1])
        by_slot = strata.footing["outage"]() if self._in_shares else earnings(strata)
        reward, due = self._of_slots(by_slot["reward_sum"]), self._of_slots(by_slot["due"])
        counts = np.tile(self._is_whole, (self._shape[0], 1))
        if self._in_shares:
            level = ratio(reward.sum(axis=0), due.sum(axis=0))
            counts &= reward >= NEXT_TO_NOTHING * due * level  # lost rewards are no turn
        weights = self._weights * level
        values = ratio(reward - due * level, weights)
        return _Measure(sums["reward_sum"], sums["weight"], level, values, weights * counts)

    @cached_property
    def _weights(self) -> Floats:
        return self._of_rows(self._strata.rows.sums["weight"])

    @cached_property
    def _is_whole(self) -> Flags:
        """By window. A morning may be unlike a day, whether the log or an incident cuts it off."""
        traffic = self._weights.sum(axis=0)
        whole = np.append(True, traffic[1:] >= NEARLY_WHOLE * traffic[:-1])
        timeline = self._timeline
        has_hours = timeline.clock == "timestamp" and timeline.width > HOUR
        for window in np.flatnonzero(~whole & (traffic > 0)).tolist():
            is_long = timeline.covered(*timeline.edges[window - 1 : window + 1]) >= NEARLY_WHOLE
            is_plain = not has_hours or (is_long and window + 1 < traffic.size)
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
        counts, starts = self._hours(), np.array(self._timeline.edges) // HOUR
        counts = counts.plus(hour=counts["hour"] - starts[counts["window_id"] - 1])
        return counts, sum_by(counts["hour"], counts["weight"]) / counts["weight"].sum()

    def _of_rows(self, values: Floats) -> Floats:
        return self._of_slots(sum_by(self._strata.rows.slot, values, self._place.size))

    def _of_slots(self, values: Floats) -> Floats:
        return sum_by(self._place, values, self._shape[0] * self._shape[1]).reshape(self._shape)
