"""Whether logged rewards agree with the μ table. Sums of r − μ average zero under any policy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regretlab.stats.arrays import Floats, Integers, chunks, sum_by
from regretlab.stats.calendar import Calendar
from regretlab.stats.drift.chernoff import (
    EDGE,
    TOLERANCE,
    dispersion,
    divergence,
    evidence_needed,
    local_dispersion,
)
from regretlab.stats.drift.level_model import CALM, LevelModel
from regretlab.stats.drift.level_series import level_against
from regretlab.stats.drift.pair_windows import PairWindows, group_actions, reward_scale
from regretlab.stats.hours import RHYTHM

MAX_MISFITS = 100
GRAINS = 6  # the whole log or one window, by all pairs, one action or one pair


@dataclass(frozen=True)
class Misfit:
    """Rounds whose mean reward contradicts μ. None means pooled over that."""

    window: int | None
    action: int | None  # also given for a single pair
    pair: int | None
    rounds: float
    logged_mean: float  # in the reward's own units
    expected_mean: float  # as it was given, and so with any rhythm and trend applied


class _Sets(NamedTuple):
    """Totals over sets of rounds, on a scale of 0 to 1."""

    rounds: Floats
    logged: Floats
    expected: Floats
    errors: Floats  # Σ (r − μ)²

    def dispersion(self) -> Floats:
        logged, expected = (column / np.maximum(self.rounds, EDGE) for column in self[1:3])
        # Errors that come from a wrong mean are the thing to be found, not noise.
        noise = np.maximum(self.errors - self.rounds * (logged - expected) ** 2, 0)
        return dispersion(noise, self.rounds, np.clip(logged, 0, 1))


def allow_for_level(cells: PairWindows, mu: Floats, calendar: Calendar, alpha: float) -> Floats:
    """Each entry's μ under the rhythm and the trend that rewards show against it.

    Neither changes a best action. μ must still be right at some point of the trend, and steps and
    outages are not allowed for.
    """
    series = level_against(cells, mu) if cells.window.size else None
    if series is None or series.windows.size < 2 or series.earned.sum() <= 0:
        return mu
    usual = series.earned.sum() / series.expected.sum()
    rescaled = replace(series, expected=series.expected * usual)
    fit = LevelModel(rescaled, calendar, CALM).search(alpha)
    weekday, hour, trend = fit.factors(series.windows)
    smooth = weekday * hour * trend
    needed = series.earned.sum() / (smooth @ series.expected)
    # μ may be the mean of the windows or of the rounds.
    rhythms = np.array([1, np.average(weekday * hour, weights=series.expected)])
    allowed = np.clip(needed, 1 / trend.max() / rhythms.max(), 1 / trend.min() / rhythms.min())
    return mu * series.by_window(smooth * allowed)[cells.window]


def tolerances(cells: PairWindows, calendar: Calendar) -> Floats:
    """By window. One that is cut short may be off by as much as its hours or days differ."""
    found = np.ones(calendar.starts.size) * TOLERANCE
    rounds = sum_by(cells.window, cells.rounds)
    if calendar.is_dated and rounds.size:
        swing = 2 * RHYTHM * min(calendar.width, 1)
        found[cells.windows] += swing * calendar.missing(cells.windows, rounds[cells.windows])
    return found


def find_misfits(
    cells: PairWindows,
    mu: Floats,
    action_of_pair: Integers,
    bounds: tuple[float, float],
    alpha: float,
    tolerance: Floats | None = None,
) -> list[Misfit]:
    """The strongest contradictions of each entry's mean `mu`, strongest first."""
    if not cells.window.size:
        return []
    if tolerance is None:
        tolerance = np.full(cells.windows[-1] + 1, TOLERANCE)
    audit = _Audit(cells, mu, action_of_pair, bounds, alpha, tolerance)
    by_pair, by_group_and_window = audit.totals()
    audit.test_actions(by_group_and_window)
    audit.test_pairs(by_pair)
    strongest = sorted(audit.found, key=lambda found: -found[0])[:MAX_MISFITS]
    return [misfit for _, misfit in strongest]


class _Audit:
    """Tests sets of rounds at each grain, and gathers the misfits with their evidence."""

    def __init__(
        self,
        cells: PairWindows,
        mu: Floats,
        action_of_pair: Integers,
        bounds: tuple[float, float],
        alpha: float,
        tolerance: Floats,
    ) -> None:
        self.cells, self.mu, self.action_of_pair = cells, mu, action_of_pair
        self.alpha, self.tolerance = alpha / GRAINS, tolerance
        self.windows, self.step_of_window = cells.windows, cells.step_of_window
        rounds = cells.by_pair(cells.rounds, action_of_pair.size)
        self.played = np.flatnonzero(rounds)
        self.actions, self.group_of_pair = group_actions(rounds, action_of_pair, self.windows.size)
        self.scale = reward_scale(cells, bounds).covering(mu)
        self.overall_mean = float(np.einsum("i,i", mu, cells.rounds) / rounds.sum())
        self.found: list[tuple[float, Misfit]] = []

    def totals(self) -> tuple[_Sets, Floats]:
        by_pair = np.zeros((4, self.action_of_pair.size))
        by_slot = np.zeros((4, (self.actions.size + 1) * self.windows.size))
        for chunk, entries in self._chunks():
            slot = self.group_of_pair[chunk.pair] * self.windows.size
            slot += self.step_of_window[chunk.window]
            for row, column in enumerate(entries):
                np.add.at(by_pair[row], chunk.pair, column)
                np.add.at(by_slot[row], slot, column)
        return _Sets(*by_pair), by_slot.reshape(4, -1, self.windows.size)

    def test_actions(self, totals: Floats) -> None:
        """Test all pairs pooled and each action, unless a finer grain holds the same rounds."""
        pairs = np.bincount(self.group_of_pair[self.played])[: self.actions.size]
        if self.actions.size > 1 or pairs[0] < self.played.size:
            self._test_pooled(totals.sum(axis=1, keepdims=True), None)
        shared = np.flatnonzero(pairs > 1)
        self._test_pooled(totals[:, shared], self.actions[shared])

    def test_pairs(self, by_pair: _Sets) -> None:
        usual = by_pair.dispersion()
        whole_log = _Sets(*(column[self.played] for column in by_pair))
        actions = self.action_of_pair[self.played]
        self._test(whole_log, usual[self.played], self.played.size, None, actions, self.played)
        if self.windows.size == 1:
            return
        for chunk, entries in self._chunks():
            labels = (chunk.window, self.action_of_pair[chunk.pair], chunk.pair)
            self._test(entries, usual[chunk.pair], self.cells.pair.size, *labels)

    def _test_pooled(self, totals: Floats, actions: Integers | None) -> None:
        whole_log, count = _Sets(*totals.sum(axis=2)), self.windows.size
        usual = whole_log.dispersion()
        self._test(whole_log, usual, usual.size, None, actions, None)
        if count > 1:
            by_window = _Sets(*totals.reshape(4, usual.size * count))
            windows = np.tile(self.windows, usual.size)
            actions = None if actions is None else actions.repeat(count)
            self._test(by_window, usual.repeat(count), windows.size, windows, actions, None)

    def _chunks(self) -> Iterator[tuple[PairWindows, _Sets]]:
        for part in chunks(self.mu.size):
            chunk, mu = self.cells[part], self.scale.to_unit(self.mu[part])
            rounds, expected = chunk.rounds, mu * chunk.rounds
            total, squares = self.scale.unit_sums(rounds, chunk.reward_sum, chunk.reward_squares)
            yield chunk, _Sets(rounds, total, expected, squares - mu * (2 * total - expected))

    def _test(self, sets: _Sets, usual: Floats, tests: int, *labels: Integers | None) -> None:
        """`labels` are each set's window, action and pair."""
        needed = evidence_needed(tests, self.alpha)
        rounds = np.maximum(sets.rounds, EDGE)
        logged, expected = sets.logged / rounds, np.clip(sets.expected / rounds, EDGE, 1 - EDGE)
        size = np.maximum(np.abs(self.scale.to_own(expected)), abs(self.overall_mean))
        tolerance = (
            self.tolerance[self.windows].min() if labels[0] is None else self.tolerance[labels[0]]
        )
        excess = np.maximum(np.abs(logged - expected) - tolerance * size / self.scale.width, 0)
        # The divergence is at most chi-square, which rules out most sets without a logarithm.
        close = np.flatnonzero(sets.rounds * excess**2 > needed * usual * expected * (1 - expected))
        if not close.size:
            return
        rounds, logged, expected = rounds[close], logged[close], expected[close]
        spread = local_dispersion(usual[close], sets.errors[close], rounds, logged, expected)
        nearest = expected + np.copysign(excess[close], logged - expected)
        evidence = rounds * divergence(nearest, expected, self.cells.tilt) / spread
        means = self.scale.to_own(np.array([logged, expected]))
        for at in np.argsort(-evidence)[: min(np.count_nonzero(evidence > needed), MAX_MISFITS)]:
            window, action, pair = (None if of is None else int(of[close[at]]) for of in labels)
            misfit = Misfit(window, action, pair, float(rounds[at]), *means[:, at].tolist())
            self.found.append((float(evidence[at]), misfit))
