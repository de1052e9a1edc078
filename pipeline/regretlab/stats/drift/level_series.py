"""The level of reward in each window: what it earned, against what its pairs usually earn."""

from dataclasses import dataclass, replace

import numpy as np

from regretlab.stats.arrays import Flags, Floats, Integers, chunks
from regretlab.stats.drift.pair_windows import PairWindows
from regretlab.stats.effective import TINY

MOST_PASSES = 10
SETTLED = 0.002  # a pass that moves no window's expected reward by more than this is the last
OWN_REWARDS = 20  # a window with fewer rewards than this takes its level from its neighbours
NEARBY_REWARDS = 200  # on each side


@dataclass(frozen=True)
class LevelSeries:
    """One entry for each window with rounds. Costs count by their size, and so cancel no gain."""

    windows: Integers
    rounds: Floats
    earned: Floats
    expected: Floats  # at a level of 1
    unit: Floats  # the variance of `earned` ÷ its mean: about 1 for rare clicks

    def __getitem__(self, kept: Flags | slice) -> "LevelSeries":
        return LevelSeries(*(column[kept] for column in vars(self).values()))

    @property
    def level(self) -> Floats:
        return self.earned / self.expected

    @property
    def rewards(self) -> Floats:
        """The number of rare clicks that would tell as much about the level."""
        return self.expected / self.unit

    def ratio(
        self, places: Flags | slice, others: Flags | slice, usual: Floats | float = 1
    ) -> float:
        """The level in some places over that in others, each as a multiple of the `usual` one."""
        expected = self.expected * usual
        own, other = (self.earned[one].sum() / expected[one].sum() for one in (places, others))
        return float(own / other) if other > 0 else np.inf

    def steadied(self) -> Floats:
        """The level, drawn towards that of its neighbours where a window has few rewards."""
        rewards = self.rewards
        due, earned = (np.append(0, np.cumsum(one)) for one in (rewards, rewards * self.level))
        first = np.maximum(np.searchsorted(due, due[:-1] - NEARBY_REWARDS, "right") - 1, 0)
        last = np.minimum(np.searchsorted(due, due[1:] + NEARBY_REWARDS), rewards.size)
        nearby = (earned[last] - earned[first] + OWN_REWARDS) / (
            due[last] - due[first] + OWN_REWARDS
        )
        # A window far from its neighbours, as in an outage, speaks for itself sooner.
        trust = OWN_REWARDS / (1 + (rewards * (self.level - nearby) ** 2 / 9) ** 2)
        return np.asarray((rewards * self.level + trust * nearby) / (rewards + trust))

    def by_window(self, values: Floats) -> Floats:
        """A look-up from a window to its value, which is 1 for a window without rounds."""
        table = np.ones(int(self.windows[-1]) + 1)
        table[self.windows] = values
        return table

    def refitted(self, part: "LevelSeries") -> "LevelSeries":
        """With a stretch's own measurement, scaled to the level that the stretch has here."""
        places, expected = np.searchsorted(self.windows, part.windows), self.expected.copy()
        expected[places] = part.expected * expected[places].sum() / part.expected.sum()
        return replace(self, expected=expected)


def measure_level(cells: PairWindows) -> LevelSeries | None:
    """Fit mean = level of the window × standing of the pair. None if there is no reward at all.

    Each standing is drawn towards the log's mean by one reward's worth, so that a window whose
    pairs are all new, and earn nothing, is still expected to earn something.
    """
    totals = cells.by_pair(cells.reward_sum)
    size = np.abs(totals)
    if not size.sum():
        return None
    sign = np.where(totals == 0, np.sign(totals.sum()) or 1, np.sign(totals))
    earned = cells.by_window(cells.reward_sum, sign)
    exposure = cells.by_pair(cells.rounds)
    spread = cells.reward_squares.sum() - (totals**2 / np.maximum(exposure, TINY)).sum()
    prior = max(spread / size.sum(), 1e-9 * size.sum() / exposure.sum())
    prior_rounds = prior * exposure.sum() / size.sum()
    expected = np.zeros(earned.size)
    for _ in range(MOST_PASSES):
        standing = (size + prior) / (exposure + prior_rounds)
        earlier, expected = expected, cells.by_window(cells.rounds, standing)
        expected *= size.sum() / expected.sum()
        if np.allclose(earlier, expected, rtol=SETTLED, atol=0):
            break
        level = np.maximum(earned, 0) / np.maximum(expected, TINY)
        exposure = cells.by_pair(cells.rounds, of_window=level)
    series = level_against(cells, (sign * standing)[cells.pair])
    return series and replace(series, expected=expected[series.windows])


def level_against(cells: PairWindows, mean: Floats) -> LevelSeries | None:
    """The level, given each entry's mean reward at a level of 1. None if all of those are 0."""
    windows, sums = cells.windows, np.zeros((5, cells.step_of_window.size))
    for part in chunks(mean.size):
        own, mu = cells[part], mean[part]
        due = own.rounds * mu
        errors = own.reward_squares - mu * (2 * own.reward_sum - due)
        terms = (own.rounds, own.reward_sum * np.sign(mu), np.abs(due), errors, due * mu)
        runs = np.append(0, np.flatnonzero(own.window[1:] != own.window[:-1]) + 1)
        for total, term in zip(sums, terms, strict=True):
            np.add.at(total, own.window[runs], np.add.reduceat(term, runs))
    rounds, earned, expected, errors, squares = sums[:, windows]
    if not expected.sum():
        return None
    expected = np.maximum(expected, 1e-12 * expected.max())
    # What the level's own move explains is not noise, unless a few rounds make up the move.
    moved = (earned / expected - 1) ** 2 * squares * np.maximum(1 - 10 / rounds, 0)
    errors = np.maximum(errors - moved, 0)
    held = np.maximum(earned, 0)
    usual = max(
        errors.sum() / max(held.sum(), expected.sum() / 2), 1e-9 * squares.sum() / expected.sum()
    )
    # One huge purchase makes its own window's level less sure.
    unit = np.maximum(usual, errors / np.maximum(held, expected))
    return LevelSeries(windows, rounds, earned, expected, unit)
