"""Groups of rounds, such as policies or windows, lined up by stratum for many comparisons."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from regretlab.stats.arrays import Flags, Floats, Integers, each_column, places, ranges, sum_by
from regretlab.stopping import stop_if_told

Scalar = TypeVar("Scalar", bound=np.generic)

_BATCH_ENTRIES = 200_000  # few enough for the processor's cache, and many for each call to NumPy


@dataclass(frozen=True)
class Groups:
    """One entry per group and stratum that it met, sorted by both. Groups count from 0.

    `sums` has at least `rounds`, `weight` and `weight_w2`. `effects` holds design effects, one
    for each group: `mix`, `gap` and `reward`, and their worst case `unit_size`. One that is left
    out is 1. Where the strata are offered actions, `list_size` is the typical length of a list.
    """

    size: int
    group: Integers
    stratum: Integers
    sums: Mapping[str, Floats]
    effects: Mapping[str, Floats] = field(default_factory=dict)

    @cached_property
    def starts(self) -> Integers:
        return np.concatenate([[0], np.bincount(self.group, minlength=self.size).cumsum()])

    def with_totals(self, family: Integers) -> tuple["Groups", Integers]:
        """Appends a group for the total of each family, and says which entry each entry joined.

        `family` numbers each group's family from 0, or is -1 where no total is wanted.
        """
        joined = np.full(self.group.size, -1)
        if family.max() < 0:
            return self, joined
        (members,) = np.nonzero(family[self.group] >= 0)
        owner, stratum = family[self.group[members]], self.stratum[members]
        place, one = places(owner, stratum)
        joined[members] = self.group.size + place
        effects = {}
        for name, values in self.effects.items():
            largest = np.ones(family.max() + 1)
            np.maximum.at(largest, family[family >= 0], values[family >= 0])
            effects[name] = np.concatenate([values, largest])
        sums = each_column(
            lambda values: np.concatenate([values, sum_by(place, values[members])]), self.sums
        )
        group = np.concatenate([self.group, family.size + owner[one]])
        stratum = np.concatenate([self.stratum, stratum[one]])
        return Groups(self.size + int(family.max()) + 1, group, stratum, sums, effects), joined


@dataclass(frozen=True)
class Plan:
    """Group `a[i]` is compared with `b[i]`, less a's own rounds where `against_rest[i]`."""

    a: Integers
    b: Integers
    against_rest: Flags
    tests: Integers  # how many comparisons share α with this one

    @classmethod
    def of(cls, a: Integers, b: Integers) -> "Plan":
        return cls(a, b, np.zeros(a.size, bool), np.ones(a.size, int))

    def __getitem__(self, part: slice | Flags) -> "Plan":
        return Plan(self.a[part], self.b[part], self.against_rest[part], self.tests[part])


@dataclass(frozen=True)
class Aligned:
    """One line for each comparison and each stratum that either of its groups met, in order."""

    groups: Groups
    plan: Plan
    lines: Integers  # how many each comparison has
    stratum: Integers
    entry_a: Integers  # -1 where the group did not meet the stratum
    entry_b: Integers
    _sums: dict[int, tuple[Floats, Floats]] = field(default_factory=dict)

    def sums(self, name: str) -> tuple[Floats, Floats]:
        values = self.groups.sums[name]
        if id(values) not in self._sums:  # without weights, several names share an array
            a, b = (reader(values) for reader in self._readers)
            self._sums[id(values)] = a, b
        return self._sums[id(values)]

    def reader(self, side: int, lines: Integers | slice) -> Callable[[Floats], Floats]:
        """From a sum of the groups' entries to that of some lines, for a (0) or b (1)."""
        entry_a, entry = self.entry_a[lines], (self.entry_a, self.entry_b)[side][lines]
        absent, less_a = np.flatnonzero(entry < 0), entry[:0]
        if side and self.plan.against_rest.any():
            less_a = np.flatnonzero(self.less_a[lines] & (entry_a >= 0))
        of_a = entry_a.take(less_a)

        def read(values: Floats) -> Floats:
            found = values.take(entry)
            found[less_a] -= values.take(of_a)
            found[absent] = 0
            return found

        return read

    @cached_property
    def _readers(self) -> list[Callable[[Floats], Floats]]:
        return [self.reader(side, slice(None)) for side in (0, 1)]

    def effects(self, name: str) -> tuple[Floats, Floats]:
        """One for each comparison."""
        values = self.groups.effects.get(name, np.ones(self.groups.size))
        return values[self.plan.a], values[self.plan.b]

    def total(self, values: Floats | Flags) -> Floats:
        """Sums the lines of each comparison."""
        totals, has_lines = np.zeros(self.lines.size), self.lines > 0
        totals[has_lines] = np.add.reduceat(values, self.starts[has_lines], dtype=np.float64)
        return totals

    def each(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Repeats each comparison's value on its lines."""
        return values.repeat(self.lines)

    def shares(self, values: Floats) -> Floats:
        return values / self.each(self.total(values))

    @cached_property
    def less_a(self) -> Flags:
        return self.each(self.plan.against_rest)

    @cached_property
    def starts(self) -> Integers:
        """The first line of each comparison."""
        return np.asarray(self.lines.cumsum() - self.lines)

    @cached_property
    def is_shared(self) -> Flags:
        return (self.entry_a >= 0) & (self.entry_b >= 0)

    @cached_property
    def shared(self) -> "Aligned":
        """Only the strata that both groups met."""
        if self.is_shared.all():
            return self
        kept = np.flatnonzero(self.is_shared)
        stratum, a, b = (column.take(kept) for column in (self.stratum, self.entry_a, self.entry_b))
        return Aligned(
            self.groups, self.plan, self.total(self.is_shared).astype(int), stratum, a, b
        )


def align(groups: Groups, plan: Plan) -> Iterator[Aligned]:
    """The plan's comparisons, in order, in parts of bounded size."""
    sizes = np.diff(groups.starts)
    batch = (sizes[plan.a] + sizes[plan.b]).cumsum() // _BATCH_ENTRIES
    starts = np.flatnonzero(np.diff(batch, prepend=-1))
    for part in map(slice, starts, [*starts[1:], batch.size]):
        stop_if_told()
        yield align_at_once(groups, plan[part])


def align_at_once(groups: Groups, plan: Plan) -> Aligned:
    both, sizes = np.concatenate([plan.a, plan.b]), np.diff(groups.starts)
    entry = ranges(groups.starts[both], sizes[both])
    comparison = np.tile(np.arange(plan.a.size), 2).repeat(sizes[both])
    line, member = places(comparison, groups.stratum.take(entry))
    (entry_a, entry_b), of_a = np.full((2, member.size), -1), sizes[plan.a].sum()
    entry_a[line[:of_a]], entry_b[line[of_a:]] = entry[:of_a], entry[of_a:]
    lines = np.bincount(comparison.take(member), minlength=plan.a.size)
    if plan.against_rest.any():  # the rest did not meet a stratum in which a was alone
        rounds = groups.sums["rounds"]
        is_alone = (entry_a >= 0) & (rounds[entry_b] <= rounds[entry_a])
        entry_b[is_alone & plan.against_rest.repeat(lines)] = -1
    return Aligned(groups, plan, lines, groups.stratum.take(entry.take(member)), entry_a, entry_b)
