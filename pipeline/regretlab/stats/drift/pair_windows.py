"""The totals that the drift checks read, and the scale on which they read them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from regretlab.stats.arrays import Flags, Floats, Integers, chunks, sum_by
from regretlab.stats.effective import TINY, WeightedSums, steadied_means, weights_at_bounds

# Below this many non-zero rewards, a log says too little about how large one can be.
MIN_REWARDS_FOR_RANGE = 20

LEAST_LIFT = 0.01


@dataclass(frozen=True)
class PairWindows:
    """One entry for each window and (context, action) pair with rounds, in any order."""

    window: Integers  # calendar index; may have gaps, and need not start at 0
    pair: Integers  # index into arrays by pair; not every index occurs
    rounds: Floats  # effective rounds, in a weighted log
    reward_sum: Floats  # in the reward's own units
    reward_squares: Floats
    tilt: float = 1.0  # the weight of a row with a low reward ÷ that of one with a high reward

    @classmethod
    def of_weighted(
        cls,
        window: Integers,
        pair: Integers,
        sums: WeightedSums,
        bounds: tuple[float, float],
        mean: Floats | None = None,
    ) -> "PairWindows":
        """Entries of effective rounds, for tests against each entry's `mean` or else its pair's.

        An entry's weight is scaled by what is expected of it, never by its own rewards, which would
        bias sums over entries. Its own heavy rows show in its squares instead.
        """
        if np.array_equal(sums.weight, sums.weight_w2):
            return cls(window, pair, *sums[:3])
        if mean is None:
            mean = steadied_means(sums.by(pair))[pair]
        low, high = bounds
        # By window, since a team may change its sampling rate; and by pair, since it may vary.
        of_low, of_high = (one[window] for one in weights_at_bounds(sums.by(window), bounds))
        earned = (sums.reward_sum - low * sums.weight) / (high - low)
        usual = sum_by(pair, of_low * (sums.weight - earned) + of_high * earned)
        place = np.clip((mean - low) / (high - low), 0, 1)
        cost = (sum_by(pair, sums.weight_w2) / np.maximum(usual, TINY))[pair]
        cost *= of_high * (1 - place) + of_low * place
        plain, squared = sums.deviations(mean)
        if plain.any():
            cost *= (squared / cost).sum() / plain.sum()
        rounds, total = sums.weight / cost, sums.reward_sum / cost
        squares = np.maximum(plain / cost, squared / cost**2) + mean * (2 * total - mean * rounds)
        tilt = np.average(of_low / of_high, weights=rounds)
        return cls(window, pair, rounds, total, squares, float(tilt))

    def __getitem__(self, entries: slice | Integers | Flags) -> "PairWindows":
        return PairWindows(
            self.window[entries],
            self.pair[entries],
            self.rounds[entries],
            self.reward_sum[entries],
            self.reward_squares[entries],
            self.tilt,
        )

    def during(self, windows: range) -> "PairWindows":
        if windows.start <= self.windows[0] and self.windows[-1] < windows.stop:
            return self
        return self.where((self.window >= windows.start) & (self.window < windows.stop))

    def where(self, chosen: Flags) -> "PairWindows":
        """Entries that lie together, as a period's do when they are in order, are not copied."""
        first, count = int(chosen.argmax()), np.count_nonzero(chosen)
        together = slice(first, first + count)
        return self[together if chosen[together].all() else np.flatnonzero(chosen)]

    def allowing_for(self, factor: Floats) -> "PairWindows":
        """Entries whose means hold still if the true ones are multiplied by `factor`.

        A round at half the level counts as half a round. Dividing its reward instead would turn
        an outage into noise without bound. Squares keep each reward's real distance from its mean.
        """
        rounds, squares = self.rounds * factor, np.empty(factor.size)
        means = self.by_pair(self.reward_sum) / np.maximum(self.by_pair(rounds), TINY)
        for part in chunks(factor.size):
            mean = means.take(self.pair[part])
            moved = mean * (1 - factor[part]) * (2 * self.reward_sum[part] - mean * rounds[part])
            squares[part] = self.reward_squares[part] + moved
        return replace(self, rounds=rounds, reward_squares=squares)

    def by_window(self, column: Floats, of_pair: Floats) -> Floats:
        """The sums of the column, each entry multiplied by its pair's value."""
        table = coo_array((column, (self.window, self.pair)), shape=self._shape)
        return np.asarray(table @ of_pair).ravel()

    def by_pair(self, column: Floats, pairs: int = 0, of_window: Floats | None = None) -> Floats:
        """The sums for at least so many pairs. A sparse product needs no temporary array."""
        windows, pairs = self._shape[0], max(self._shape[1], pairs)
        table = coo_array((column, (self.pair, self.window)), shape=(pairs, windows))
        return np.asarray(table @ (np.ones(windows) if of_window is None else of_window)).ravel()

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return int(self.window.max(initial=0)) + 1, int(self.pair.max(initial=0)) + 1

    @cached_property
    def windows(self) -> Integers:
        """Those that occur, in order."""
        occurs = np.zeros(self._shape[0], bool)
        occurs[self.window] = True
        return np.flatnonzero(occurs)

    @cached_property
    def step_of_window(self) -> Integers:
        """A look-up from a window to its place among those that occur."""
        return np.searchsorted(self.windows, np.arange(self._shape[0]))


@dataclass(frozen=True)
class Scale:
    """Maps rewards to [0, 1]."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def to_unit(self, means: Floats) -> Floats:
        return (means - self.low) / self.width

    def to_own(self, means: Floats) -> Floats:
        return self.low + means * self.width

    def covering(self, values: Floats) -> "Scale":
        return Scale(min(self.low, float(values.min())), max(self.high, float(values.max())))

    def unit_sums(self, rounds: Floats, total: Floats, squares: Floats) -> tuple[Floats, Floats]:
        """The sums of the rescaled rewards and of their squares."""
        shifted = total - self.low * rounds
        return shifted / self.width, (squares - self.low * (total + shifted)) / self.width**2


def reward_scale(cells: PairWindows, bounds: tuple[float, float]) -> Scale:
    """The bounds, narrowed to what the log can hold, so that generous bounds hide nothing.

    No reward lies further from its entry's mean than the root of that entry's squared deviations.
    """
    lowest, highest, non_zero = np.inf, -np.inf, 0.0
    for chunk in (cells[part] for part in chunks(cells.pair.size)):
        mean = chunk.reward_sum / chunk.rounds
        explained = mean * chunk.reward_sum
        reach = np.sqrt(np.maximum(chunk.reward_squares - explained, 0))
        lowest, highest = min(lowest, (mean - reach).min()), max(highest, (mean + reach).max())
        # By Cauchy-Schwarz, (Σr)² / Σr² is at most the number of non-zero rewards.
        non_zero += (chunk.reward_sum**2 / np.maximum(chunk.reward_squares, TINY)).sum()
    low, high = max(bounds[0], lowest), min(bounds[1], highest)
    is_constant = high - low <= 1e-6 * max(abs(low), abs(high))
    if non_zero < MIN_REWARDS_FOR_RANGE or is_constant:
        return Scale(*bounds)
    return Scale(float(low), float(high))


def group_actions(
    rounds_of_pair: Floats, action_of_pair: Integers, windows: int
) -> tuple[Integers, Integers]:
    """The actions that get a pooled test, and each pair's place among them.

    A table of actions × windows must stay small, so past a limit the least played actions
    share one more place, after the others.
    """
    rounds = sum_by(action_of_pair, rounds_of_pair)
    limit = min(np.count_nonzero(rounds), max(500_000 // windows, 1))
    actions = np.argsort(-rounds, kind="stable")[:limit]
    place = np.full(rounds.size, actions.size)
    place[actions] = np.arange(actions.size)
    return actions, place[action_of_pair]


def score_lift(
    window: Integers,
    pair: Integers,
    context: Integers,
    weight: Floats,
    played: Floats,
    best: Floats,
) -> Floats | None:
    """How far each entry's mean should move because a policy sent other users to its pair.

    That is its mean score over its pair's, given the sums of played and best scores. A move that
    the played and the best scores make together is taken out. That is the model's doing, and a
    model that is refitted to an outage must not hide it. None if scores differ in sign, since
    ratios of them then mean nothing.
    """
    if played.min() < 0 < played.max() or not played.any():
        return None

    def usual(scores: Floats, group: Integers) -> Floats:
        return weight * (sum_by(group, scores) / np.maximum(sum_by(group, weight), TINY))[group]

    def ratio(scores: Floats, others: Floats) -> Floats:
        return np.divide(scores, others, out=np.ones(scores.size), where=others != 0)

    of_pair, of_context = usual(played, pair), usual(best, context)
    of_played = ratio(sum_by(window, played), sum_by(window, of_pair))
    of_best = ratio(sum_by(window, best), sum_by(window, of_context))
    shared = np.median([of_played, of_best, np.ones(of_best.size)], axis=0)
    return np.maximum(ratio(played, of_pair * shared[window]), LEAST_LIFT)
