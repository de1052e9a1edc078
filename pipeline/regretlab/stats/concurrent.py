"""Sets two groups side by side in time, so that a moving level of reward favours neither.

Within a stretch of time, each group's rounds are weighted by the other group's share of the two,
as in Mantel and Haenszel's estimator. Both then have the same spread over time, and can be
adjusted for their strata like any weighted rounds.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import (
    Flags,
    Floats,
    Integers,
    each_once,
    is_first,
    places,
    ratio,
    sum_by,
)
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
    return values * (factor ** _power(name) if _power(name) else factor > 0)


def time_factors(table: Aligned, cells: Cells) -> tuple[Floats, Floats]:
    """For each line of a table of cells, the factor on each group's weights. It is 0 where the
    other group was absent, and averages 1 elsewhere. The sum `whole` is 0 in a window to ignore."""
    weights = [
        weight if whole is weight else weight * (whole > 0)
        for weight, whole in zip(table.sums("weight"), table.sums("whole"), strict=True)
    ]
    stretch, pool = _stretches(table, cells)
    a, b = (sum_by(stretch, weight) for weight in weights)
    common = ratio(a * b, a + b)
    in_common, factors = sum_by(pool, common), []
    for own, weight in zip((a, b), weights, strict=True):
        kept = ratio(sum_by(pool, own * (common > 0)), in_common)
        factors.append((ratio(common, own) * kept.take(pool)).take(stretch) * (weight > 0))
    return factors[0], factors[1]


def by_stratum(table: Aligned, cells: Cells, factors: tuple[Floats, Floats]) -> Paired:
    """Adds up a table of cells over its windows, under those factors."""
    starts, sizes, comparison = _strata(table, cells)
    stratum = np.arange(starts.size).repeat(sizes)
    names = [name for name in table.groups.sums if name != "whole"]

    def added(side: int) -> Iterator[Floats]:
        (lines,) = np.nonzero(factors[side] > 0)
        factor, into = factors[side].take(lines), stratum.take(lines)
        by_power, done = (1.0, factor, factor * factor), {}
        read = each_once(table.reader(side, lines), [table.groups.sums[name] for name in names])
        for name, values in zip(names, read, strict=True):
            if (key := (id(values), _power(name))) not in done:
                done[key] = sum_by(into, values * by_power[_power(name)], starts.size)
            yield done[key]

    sums = dict(zip(names, zip(added(0), added(1), strict=True), strict=True))
    is_shared = np.minimum(*sums["weight"]) > 0
    shared = slice(None) if is_shared.all() else np.flatnonzero(is_shared)
    return Paired(
        table.lines.size,
        comparison[shared],
        cells.stratum.take(table.stratum.take(starts[shared])),
        {name: (a[shared], b[shared]) for name, (a, b) in sums.items()},
        {name: table.effects(name) for name in table.groups.effects},
        is_shared.repeat(sizes),
    )


def windows_shared(table: Aligned, cells: Cells, factors: tuple[Floats, Floats]) -> Floats:
    """How many windows each comparison spans, from the first that counts to the last."""
    counts, window = np.maximum(*factors) > 0, cells.window.take(table.stratum)
    first = np.minimum.reduceat(np.where(counts, window, np.inf), table.starts)
    last = np.maximum.reduceat(window * counts, table.starts)
    return np.asarray(np.maximum(last - first + 1, 0))


def _stretches(table: Aligned, cells: Cells) -> tuple[Integers, Integers]:
    """Each line's stretch of time within its pool of strata, and each stretch's pool.

    A stratum with enough rounds in its usual window is a pool. The others of a segment are pooled,
    and then all that are left. Windows are merged only where the whole comparison is too thin.
    """
    starts, sizes, comparison = _strata(table, cells)
    weight = np.add(*(np.add.reduceat(one, starts) for one in table.sums("weight")))
    squares = np.add(*map(table.total, table.sums("weight_w2")))
    rounds = weight * (sum_by(comparison, weight) / squares).take(comparison)
    fewest = FEWEST_ROUNDS * np.maximum(*table.effects("unit_size")).take(comparison)
    is_thin = rounds < fewest * sizes
    own_pools = np.flatnonzero(~is_thin).repeat(sizes[~is_thin])
    if not is_thin.any():
        return np.arange(own_pools.size), own_pools

    window = cells.window.take(table.stratum)
    first = np.minimum.reduceat(window, table.starts)
    span = np.maximum.reduceat(window, table.starts) - first + 1
    length = np.ceil(FEWEST_ROUNDS * span / sum_by(comparison, rounds)).astype(int)

    in_thin = is_thin.repeat(sizes)
    window = window[in_thin] if own_pools.size else window
    starts, sizes, comparison = starts[is_thin], sizes[is_thin], comparison[is_thin]
    segment = _opens(comparison, cells.segment.take(table.stratum.take(starts))).cumsum() - 1
    of_line = segment.repeat(sizes)
    windows = np.bincount(of_line.take(places(of_line, window)[1]))
    is_enough = (sum_by(segment, rounds[is_thin]) / windows).take(segment) >= fewest[is_thin]
    wider = places(comparison, np.where(is_enough, segment, -1))[0].repeat(sizes)

    if (length > 1).any():
        window = (window - first[comparison].repeat(sizes)) // length[comparison].repeat(sizes)
    shared, member = places(wider, window)
    if not own_pools.size:
        return shared, wider.take(member)
    stretch = (~in_thin).cumsum() - 1
    stretch[in_thin] = own_pools.size + shared
    return stretch, np.append(own_pools, is_thin.size + wider.take(member))


def _strata(table: Aligned, cells: Cells) -> tuple[Integers, Integers, Integers]:
    """For each stratum of each comparison: its first line, its count of lines, its comparison."""
    stratum = cells.stratum.take(table.stratum)
    opens = is_first(stratum)
    opens[table.starts] = True
    starts = np.flatnonzero(opens)
    comparison = np.arange(table.lines.size).repeat(table.total(opens).astype(int))
    return starts, np.diff(starts, append=stratum.size), comparison


def _power(name: str) -> int:
    """Of the weight, in the sum of this name."""
    return 0 if name == "rounds" else 2 if name.endswith("_w2") else 1


def _opens(comparison: Integers, key: Integers) -> Flags:
    """Whether each line is the first of its comparison with that key."""
    return is_first(comparison) | is_first(key)
