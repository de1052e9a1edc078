"""Some of a pair's rounds against the rest of them, for many pairs at once and any windows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretlab.stats.arrays import Floats, Integers, blocks, places
from regretlab.stats.drift.chernoff import EDGE, dispersion, divergence, local_dispersion
from regretlab.stats.drift.level_series import LevelSeries, measure_level
from regretlab.stats.drift.pair_windows import PairWindows, Scale, group_actions


class Sums(NamedTuple):
    """Totals of rewards on a scale of 0 to 1."""

    rounds: Floats
    total: Floats
    squares: Floats

    def take(self, index: Integers) -> "Sums":
        return Sums(*(column[index] for column in self))

    def plus(self, other: "Sums") -> "Sums":
        return Sums(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def means(self) -> Floats:
        return self.total / np.maximum(self.rounds, EDGE)

    def deviations(self, centre: Floats) -> Floats:
        """Σ (reward − centre)²."""
        return np.maximum(self.squares - centre * (2 * self.total - centre * self.rounds), 0)


class Baseline(NamedTuple):
    """What a pair looks like if it never changed."""

    rounds: Floats
    mean: Floats
    deviations: Floats  # squared, about the mean
    variance: Floats  # of one reward
    size: Floats  # the mean reward that tolerances are a share of
    luck: Floats  # the most that a lucky start can add to a sum of rewards
    best_case: Floats  # turns a squared shift into an upper bound on the evidence

    @classmethod
    def of(cls, sums: Sums, size: Floats) -> "Baseline":
        mean = np.clip(sums.means(), EDGE, 1 - EDGE)
        deviations = sums.deviations(mean)
        variance = deviations / np.maximum(sums.rounds - 1, 1)
        coin = mean * (1 - mean)
        luck = np.maximum(deviations / (np.maximum(sums.rounds, 1) * coin), 2 * np.sqrt(variance))
        best_case = 1 / (coin * dispersion(deviations, sums.rounds, mean))
        return cls(sums.rounds, mean, deviations, variance, size, luck, best_case)

    def take(self, index: Integers) -> "Baseline":
        return Baseline(*(column[index] for column in self))


class Pooled(NamedTuple):
    """The parts of a test of many pairs together. Each adds up over pairs."""

    shift: Floats
    variance: Floats  # of the shift, if nothing changed
    scatter: Floats  # the same, from the squares on each side; larger after an outlier
    tolerated: Floats
    selection: Floats  # the shift that a learner causes by keeping actions that began well

    def score(self) -> Floats:
        """Standard errors by which the shift exceeds all that is allowed."""
        excess = np.abs(self.shift) - np.maximum(self.tolerated, self.selection)
        variance = np.maximum(np.maximum(self.variance, self.scatter), EDGE)
        return np.asarray(excess / np.sqrt(variance))

    def fit(self) -> Floats:
        return self.shift**2 / np.maximum(self.variance, EDGE)


@dataclass(frozen=True)
class Contrast:
    """`part` of each pair's rounds against the rest. All is zero where either side is empty."""

    part: Sums
    whole: Baseline
    tolerance: float
    tilt: float

    @cached_property
    def share(self) -> Floats:
        return np.minimum(self.part.rounds / np.maximum(self.whole.rounds, EDGE), 1)

    @cached_property
    def weight(self) -> Floats:
        """n₁ n₂ / n: the rounds that the difference of means is worth."""
        return self.part.rounds * (1 - self.share)

    @cached_property
    def shift(self) -> Floats:
        """The weight times the difference of means, part minus rest."""
        return (self.part.total - self.part.rounds * self.whole.mean) * (self.weight > 0)

    @cached_property
    def tolerated(self) -> Floats:
        return self.weight * self.whole.size * self.tolerance

    def pooled(self) -> Pooled:
        whole, share = self.whole, self.share
        variance = self.weight * whole.variance
        # (1 − share)² of the part's deviations, plus share² of the rest's.
        scatter = (1 - 2 * share) * self.part.deviations(whole.mean) + share**2 * whole.deviations
        most_luck = 4 * self.weight * whole.mean * (1 - whole.mean)
        selection = np.sqrt(variance) / 2 + np.minimum(whole.luck, most_luck)
        return Pooled(self.shift, variance, scatter, self.tolerated, selection)

    def fit(self) -> Floats:
        """The share of the variance that the contrast explains, in squared standard errors."""
        return self.shift**2 / np.maximum(self.weight * self.whole.variance, EDGE)

    def beyond(self, needed: float) -> Integers:
        """Where a pair alone differs by more than the tolerance, with `needed` nats of evidence."""
        excess = np.maximum(np.abs(self.shift) - self.tolerated, 0)
        # The divergence is at most chi-square, which rules out most pairs without a logarithm.
        close = np.flatnonzero(excess**2 * self.whole.best_case > needed * self.weight)
        if not close.size:
            return close
        signed = np.copysign(excess[close], self.shift[close])
        evidence = _evidence(self.part.take(close), self.whole.take(close), signed, self.tilt)
        return close[evidence > needed]


def _evidence(part: Sums, whole: Baseline, shift: Floats, tilt: float) -> Floats:
    mean, rest = whole.mean, whole.rounds - part.rounds
    deviations = part.deviations(mean)
    rest_mean = (mean * whole.rounds - part.total) / rest
    usual = dispersion(whole.deviations, whole.rounds, mean)
    of_part = local_dispersion(usual, deviations, part.rounds, part.means(), mean)
    of_rest = local_dispersion(usual, whole.deviations - deviations, rest, rest_mean, mean)
    return (
        part.rounds * divergence(mean + shift / part.rounds, mean, tilt) / of_part
        + rest * divergence(mean - shift / rest, mean, tilt) / of_rest
    )


@dataclass(frozen=True)
class Block:
    """Entries sorted by pair and then by step. No pair is split between blocks."""

    step: Integers  # a window's place among the windows that have rounds
    pair: Integers
    sums: Sums

    @cached_property
    def starts(self) -> Integers:
        return np.flatnonzero(np.diff(self.pair, prepend=-1))

    def owners(self) -> Integers:
        """For each entry, its pair's place within the block."""
        return np.repeat(np.arange(self.starts.size), np.diff(self.starts, append=self.pair.size))

    @cached_property
    def totals(self) -> Sums:
        return Sums(*(np.add.reduceat(column, self.starts) for column in self.sums))

    def running_totals(self, owners: Integers) -> Sums:
        """For each entry, its pair's totals up to and including it."""
        columns = []
        for column, totals in zip(self.sums, self.totals, strict=True):
            running = np.cumsum(column)
            running -= (running[self.starts] - column[self.starts])[owners]
            running[np.roll(self.starts, -1) - 1] = totals  # rounding must leave no rounds after
            columns.append(running)
        return Sums(*columns)


class History:
    """Totals by pair over any windows, with rewards rescaled to [0, 1]."""

    def __init__(self, cells: PairWindows, action_of_pair: Integers, scale: Scale) -> None:
        self.cells, self.action_of_pair = cells, action_of_pair
        self.windows = cells.windows
        self.rounds_of_pair = cells.by_pair(cells.rounds, action_of_pair.size)
        self.overall_mean = float(cells.reward_sum.sum() / self.rounds_of_pair.sum())
        actions, self.group_of_pair = group_actions(
            self.rounds_of_pair, action_of_pair, self.windows.size
        )
        self.groups = actions.size + 1
        self.scale = scale

    def of(self, cells: PairWindows) -> "History":
        """Other entries of the same pairs, on the same scale."""
        return self if cells is self.cells else History(cells, self.action_of_pair, self.scale)

    @cached_property
    def level(self) -> LevelSeries | None:
        return measure_level(self.cells)

    def totals(self, windows: Integers) -> Sums:
        chosen = np.zeros(self.cells.step_of_window.size, dtype=bool)
        chosen[windows] = True
        cells = self.cells.where(chosen[self.cells.window])
        rounds, total, squares = (
            cells.by_pair(column, self.action_of_pair.size)
            for column in (cells.rounds, cells.reward_sum, cells.reward_squares)
        )
        return Sums(rounds, *self.scale.unit_sums(rounds, total, squares))

    def between(self, start: int, stop: int) -> Integers:
        """The windows with rounds from `start` up to, but not including, `stop`."""
        return self.windows[(self.windows >= start) & (self.windows < stop)]

    def baseline(self, totals: Sums) -> Baseline:
        size = np.maximum(np.abs(self.scale.to_own(totals.means())), abs(self.overall_mean))
        return Baseline.of(totals, size / self.scale.width)

    def contrast(self, part: Integers, others: Integers, tolerance: float) -> Contrast:
        """Each pair in the windows `part` against itself in the windows `others`."""
        inside = self.totals(part)
        whole = self.baseline(inside.plus(self.totals(others)))
        return Contrast(inside, whole, tolerance, self.cells.tilt)

    def blocks(self) -> Iterator[Block]:
        for (entries,) in blocks(self.cells.pair):
            own = self.cells[entries]
            chunk = own[places(own.pair, own.window)[1]]
            unit = self.scale.unit_sums(chunk.rounds, chunk.reward_sum, chunk.reward_squares)
            step = self.cells.step_of_window.take(chunk.window)
            yield Block(step, chunk.pair, Sums(chunk.rounds, *unit))
