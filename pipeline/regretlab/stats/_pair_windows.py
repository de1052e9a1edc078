"""The totals that the drift checks read, and the scale on which they read them."""

from dataclasses import dataclass, replace

import numpy as np

from regretlab.stats.arrays import Flags, Floats, Integers
from regretlab.stats.effective import TINY, WeightedSums, steadied_means, weights_at_bounds

# Below this many non-zero rewards, a log says too little about how large one can be.
MIN_REWARDS_FOR_RANGE = 20
CHUNK = 32_768  # entries handled at once, so that temporaries stay in the processor's cache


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
        inside = (self.window >= windows.start) & (self.window < windows.stop)
        return self if inside.all() else self[inside]

    def allowing_for(self, factor: Floats) -> "PairWindows":
        """Entries whose means hold still if the true ones are multiplied by `factor`.

        A round at half the level counts as half a round. Dividing its reward instead would turn
        an outage into noise without bound. Squares keep each reward's real distance from its mean.
        """
        rounds = self.rounds * factor
        exposure = np.maximum(sum_by(self.pair, rounds), TINY)
        mean = (sum_by(self.pair, self.reward_sum) / exposure)[self.pair]
        squares = self.reward_squares + mean * (1 - factor) * (2 * self.reward_sum - mean * rounds)
        return replace(self, rounds=rounds, reward_squares=squares)

    def chunks(self) -> list["PairWindows"]:
        return [self[start : start + CHUNK] for start in range(0, self.pair.size, CHUNK)]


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
    for chunk in cells.chunks():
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


def sum_by(index: Integers, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(index, values, size), dtype=np.float64)


def rank_windows(window: Integers) -> tuple[Integers, Integers]:
    """The windows that occur, in order, and a look-up from a window to its place among them."""
    occurs = np.bincount(window) > 0
    return np.flatnonzero(occurs), np.cumsum(occurs, dtype=np.int32) - 1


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
