"""Each pair's rewards in time order, in blocks small enough to scan quickly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regretlab.stats._contrast import Baseline, Contrast, Sums
from regretlab.stats._level_series import LevelSeries, measure_level
from regretlab.stats._pair_windows import PairWindows, Scale, group_actions
from regretlab.stats.arrays import Integers, blocks, places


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
        for entries in blocks(self.cells.pair):
            own = self.cells[entries]
            chunk = own[places(own.pair, own.window)[1]]
            unit = self.scale.unit_sums(chunk.rounds, chunk.reward_sum, chunk.reward_squares)
            step = self.cells.step_of_window.take(chunk.window)
            yield Block(step, chunk.pair, Sums(chunk.rounds, *unit))
