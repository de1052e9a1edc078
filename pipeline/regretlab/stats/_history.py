"""Each pair's rewards in time order, in blocks small enough to scan many times."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from regretlab.stats._contrast import Baseline, Sums
from regretlab.stats._pair_windows import (
    CHUNK,
    PairWindows,
    Scale,
    group_actions,
    rank_windows,
    reward_scale,
    sum_by,
)
from regretlab.stats._weekdays import factor_of_window, weekday_factors
from regretlab.stats.arrays import Floats, Integers


@dataclass(frozen=True)
class Block:
    """Entries sorted by pair and then by step. No pair is split between blocks."""

    step: Integers  # a window's place among the windows that have rounds
    pair: Integers
    sums: Sums

    def during(self, steps: range) -> "Block":
        inside = (self.step >= steps.start) & (self.step < steps.stop)
        if inside.all():
            return self
        kept = np.flatnonzero(inside)
        return Block(self.step[kept], self.pair[kept], self.sums.take(kept))

    @cached_property
    def starts(self) -> Integers:
        return np.flatnonzero(np.diff(self.pair, prepend=-1))

    def owners(self) -> Integers:
        """For each entry, its pair's place within the block."""
        return np.repeat(np.arange(self.starts.size), np.diff(self.starts, append=self.pair.size))

    def totals(self) -> Sums:
        return Sums(*(np.add.reduceat(column, self.starts) for column in self.sums))

    def running_totals(self, owners: Integers) -> Sums:
        """For each entry, its pair's totals up to and including it."""
        columns = []
        for column in self.sums:
            running = np.cumsum(column)
            columns.append(running - (running[self.starts] - column[self.starts])[owners])
        return Sums(*columns)


class History:
    """Rewards are rescaled to [0, 1], with any weekday pattern divided out."""

    def __init__(
        self,
        cells: PairWindows,
        action_of_pair: Integers,
        bounds: tuple[float, float],
        weekday_of_window_0: int | None,
    ) -> None:
        self.windows, step_of_window = rank_windows(cells.window)
        self.rounds_of_pair = sum_by(cells.pair, cells.rounds, action_of_pair.size)
        earned = sum_by(cells.pair, cells.reward_sum, action_of_pair.size)
        self.overall_mean = float(earned.sum() / self.rounds_of_pair.sum())
        actions, self.group_of_pair = group_actions(
            self.rounds_of_pair, action_of_pair, self.windows.size
        )
        self.groups = actions.size + 1
        means = earned / np.maximum(self.rounds_of_pair, 1)
        self.weekday_factors = weekday_factors(cells, means, weekday_of_window_0)
        factors = factor_of_window(self.weekday_factors, weekday_of_window_0, step_of_window.size)
        scale = reward_scale(cells, bounds)
        self.scale = scale.covering(np.outer([scale.low, scale.high], 1 / factors))
        self.blocks = _sorted_blocks(cells, step_of_window, factors, self.scale)

    def during(self, steps: range) -> Iterator[Block]:
        blocks = (block.during(steps) for block in self.blocks)
        return (block for block in blocks if block.pair.size)

    def totals(self, steps: range) -> Sums:
        """Indexed by pair."""
        totals = np.zeros((3, self.rounds_of_pair.size))
        for block in self.during(steps):
            totals[:, block.pair[block.starts]] = block.totals()
        return Sums(*totals)

    def baseline(self, totals: Sums) -> Baseline:
        size = np.maximum(np.abs(self.scale.to_own(totals.means())), abs(self.overall_mean))
        return Baseline.of(totals, size / self.scale.width)


def _sorted_blocks(
    cells: PairWindows, step_of_window: Integers, factors: Floats, scale: Scale
) -> list[Block]:
    order = np.argsort(cells.pair.astype(np.int64) * step_of_window.size + cells.window)
    ends = np.cumsum(np.bincount(cells.pair))
    cuts = ends[np.searchsorted(ends, np.arange(CHUNK, order.size, CHUNK))]
    blocks = []
    for start, stop in pairwise(np.unique([0, *cuts, order.size])):
        chunk = cells[order[start:stop]]
        factor = factors[chunk.window]
        total, squares = chunk.reward_sum / factor, chunk.reward_squares / factor**2
        sums = Sums(chunk.rounds, *scale.unit_sums(chunk.rounds, total, squares))
        blocks.append(Block(step_of_window[chunk.window], chunk.pair.astype(np.int32), sums))
    return blocks
