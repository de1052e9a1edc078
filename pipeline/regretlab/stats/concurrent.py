"""Sets two groups side by side in time, so that a moving level of reward favours neither.

Within a stretch of time, each group's rounds are weighted by the other group's share of the two,
as in Mantel and Haenszel's estimator. Both then have the same spread over time, and can be
adjusted for their strata like any weighted rounds.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import Flags, Floats, Integers, places, sum_by
from regretlab.stats.groups import Aligned, Groups, Plan

# Matching in a stretch costs one round's worth of precision, so this bounds the loss at 5%.
FEWEST_ROUNDS = 20

Sides = Mapping[str, tuple[Floats, Floats]]  # by name, a's values and b's


@dataclass(frozen=True)
class Cells:
    """A cell is a stratum in a window. They are numbered in order of segment and stratum."""

    segment: Integers
    stratum: Integers
    window: Integers


@dataclass(frozen=True)
class Paired:
    """Comparisons with one line for each stratum in which both groups have weight, in order."""

    size: int
    comparison: Integers
    stratum: Integers
    sums: Sides
    effects: Sides  # one for each comparison
    covers: Flags  # for each line of the table of cells, whether its stratum is among these

    def total(self, values: Floats) -> Floats:
        return sum_by(self.comparison, values, self.size)

    def aligned(self) -> tuple[Aligned, Flags]:
        """The comparisons that have any line, and which those are."""
        lines = np.bincount(self.comparison, minlength=self.size)
        met, size = lines > 0, int(np.count_nonzero(lines))
        first, entry = np.arange(size), np.arange(self.stratum.size)
        groups = Groups(
            2 * size,
            np.arange(2 * size).repeat(np.tile(lines[met], 2)),
            np.tile(self.stratum, 2),
            {name: np.concatenate(both) for name, both in self.sums.items()},
            {name: np.append(a[met], b[met]) for name, (a, b) in self.effects.items()},
        )
        plan = Plan.of(first, first + size)
        return Aligned(groups, plan, lines[met], self.stratum, entry, entry + entry.size), met


def scaled(name: str, values: Floats, factor: Floats) -> Floats:
    """A sum, had the weight of each of its rounds been multiplied by the factor."""
    if name == "rounds":
        return values * (factor > 0)
    return values * (factor**2 if name.endswith("_w2") else factor)


def time_factors(table: Aligned, cells: Cells) -> tuple[Floats, Floats]:
    """For each line of a table of cells, the factor on each group's weights. It is 0 where the
    other group was absent, and averages 1 elsewhere. The sum `whole` is 0 in a window to ignore."""
    weights = [
        weight if whole is weight else weight * (whole > 0)
        for weight, whole in zip(table.sums("weight"), table.sums("whole"), strict=True)
    ]
    pool, stretch = _stretches(table, cells)
    a, b = (sum_by(stretch, weight) for weight in weights)
    common = _ratio(a * b, a + b)
    pool_of_stretch = np.zeros(common.size, np.intp)
    pool_of_stretch[stretch] = pool
    in_common = sum_by(pool_of_stretch, common)
    factors = []
    for own, weight in zip((a, b), weights, strict=True):
        kept = _ratio(sum_by(pool_of_stretch, own * (common > 0)), in_common)
        factors.append((_ratio(common, own) * kept[pool_of_stretch]).take(stretch) * (weight > 0))
    return factors[0], factors[1]


def by_stratum(table: Aligned, cells: Cells, factors: tuple[Floats, Floats]) -> Paired:
    """Adds up a table of cells over its windows, under those factors."""
    comparison, stratum = _comparisons(table), cells.stratum.take(table.stratum)
    opens = _opens(comparison, stratum)
    starts, line = np.flatnonzero(opens), opens.cumsum() - 1
    sums = {
        name: [
            sum_by(line, scaled(name, values, factor))
            for values, factor in zip(table.sums(name), factors, strict=True)
        ]
        for name in table.groups.sums.keys() - {"whole"}
    }
    is_shared = np.minimum(*sums["weight"]) > 0
    shared = slice(None) if is_shared.all() else np.flatnonzero(is_shared)
    return Paired(
        table.lines.size,
        comparison[starts[shared]],
        stratum[starts[shared]],
        {name: (a[shared], b[shared]) for name, (a, b) in sums.items()},
        {name: table.effects(name) for name in table.groups.effects},
        is_shared.take(line),
    )


def windows_shared(table: Aligned, cells: Cells, factors: tuple[Floats, Floats]) -> Floats:
    """How many windows each comparison spans, from the first that counts to the last."""
    counts, window = np.maximum(*factors) > 0, cells.window.take(table.stratum)
    first = np.minimum.reduceat(np.where(counts, window, np.inf), table.starts)
    last = np.maximum.reduceat(window * counts, table.starts)
    return np.asarray(np.maximum(last - first + 1, 0))


def _stretches(table: Aligned, cells: Cells) -> tuple[Integers, Integers]:
    """Each line's pool of strata, and its stretch of time within that pool.

    A stratum with enough rounds in its usual window is a pool. The others of a segment are pooled,
    and then all that are left. Windows are merged only where the whole comparison is too thin.
    """
    comparison, window = _comparisons(table), cells.window.take(table.stratum)
    weight, squares = (np.add(*table.sums(name)) for name in ("weight", "weight_w2"))
    rounds = weight * table.each(table.total(weight) / table.total(squares))
    fewest = FEWEST_ROUNDS * table.each(np.maximum(*table.effects("unit_size")))

    pool = _opens(comparison, cells.stratum.take(table.stratum)).cumsum() - 1
    thin = np.flatnonzero((sum_by(pool, rounds) / np.bincount(pool)).take(pool) < fewest)
    stretch = np.arange(pool.size)
    if not thin.size:
        return pool, stretch
    segment = _opens(comparison[thin], cells.segment.take(table.stratum[thin])).cumsum() - 1
    windows = np.bincount(segment[places(segment, window[thin])[1]])
    is_enough = (sum_by(segment, rounds[thin]) / windows).take(segment) >= fewest[thin]
    wider, _ = places(comparison[thin], np.where(is_enough, segment, -1))

    first = np.minimum.reduceat(window, table.starts)
    span = np.maximum.reduceat(window, table.starts) - first + 1
    length = np.ceil(FEWEST_ROUNDS * span / table.total(rounds)).astype(int)
    block = (window[thin] - first[comparison[thin]]) // length[comparison[thin]]
    pool[thin], stretch[thin] = pool.size + wider, pool.size + places(wider, block)[0]
    return pool, stretch


def _comparisons(table: Aligned) -> Integers:
    return table.each(np.arange(table.lines.size))


def _opens(comparison: Integers, key: Integers) -> Flags:
    """Whether each line is the first of its comparison with that key."""
    return np.append(True, (comparison[1:] != comparison[:-1]) | (key[1:] != key[:-1]))


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(above.size), where=below > 0)
