"""Groups of rounds, such as policies or windows, lined up by stratum for many comparisons."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from regretlab.stats.arrays import Floats, Integers

Booleans = NDArray[np.bool_]

_BATCH_ENTRIES = 200_000  # bounds memory, and keeps each array within the processor's cache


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
        (members,) = np.nonzero(family[self.group] >= 0)
        joined = np.full(self.group.size, -1)
        if family.max() < 0:
            return self, joined
        stride = int(self.stratum.max(initial=0)) + 1
        keys = family[self.group[members]].astype(np.int64) * stride + self.stratum[members]
        keys, place = np.unique(keys, return_inverse=True)
        joined[members] = self.group.size + place
        effects = {}
        for name, values in self.effects.items():
            largest = np.ones(family.max() + 1)
            np.maximum.at(largest, family[family >= 0], values[family >= 0])
            effects[name] = np.concatenate([values, largest])
        sums = {
            name: np.concatenate([values, np.bincount(place, values[members])], dtype=np.float64)
            for name, values in self.sums.items()
        }
        group = np.concatenate([self.group, family.size + keys // stride])
        stratum = np.concatenate([self.stratum, keys % stride])
        return Groups(self.size + int(family.max()) + 1, group, stratum, sums, effects), joined


@dataclass(frozen=True)
class Plan:
    """Group `a[i]` is compared with `b[i]`, less a's own rounds where `against_rest[i]`."""

    a: Integers
    b: Integers
    against_rest: Booleans
    tests: Integers  # how many comparisons share α with this one

    def __getitem__(self, part: slice | Booleans) -> "Plan":
        return Plan(self.a[part], self.b[part], self.against_rest[part], self.tests[part])


@dataclass(frozen=True)
class Aligned:
    """One line for each comparison and each stratum that either of its groups met."""

    groups: Groups
    plan: Plan
    comparison: Integers
    stratum: Integers
    entry_a: Integers  # -1 where the group did not meet the stratum
    entry_b: Integers

    def sums(self, name: str) -> tuple[Floats, Floats]:
        values = self.groups.sums[name]
        a = np.where(self.entry_a >= 0, values[self.entry_a], 0.0)
        b = values[self.entry_b] - a * self.less_a
        return a, np.where(self.entry_b >= 0, b, 0.0)

    def effects(self, name: str) -> tuple[Floats, Floats]:
        """One for each comparison."""
        values = self.groups.effects.get(name, np.ones(self.groups.size))
        return values[self.plan.a], values[self.plan.b]

    def total(self, values: Floats | Booleans) -> Floats:
        """Sums the lines of each comparison."""
        return np.bincount(self.comparison, values, self.plan.a.size).astype(np.float64)

    def each(self, values: Floats) -> Floats:
        """Repeats each comparison's value on its lines."""
        return values[self.comparison]

    def shares(self, values: Floats) -> Floats:
        return values / self.each(self.total(values))

    @cached_property
    def less_a(self) -> Booleans:
        return self.plan.against_rest[self.comparison]

    @cached_property
    def is_shared(self) -> Booleans:
        return (self.entry_a >= 0) & (self.entry_b >= 0)

    @cached_property
    def shared(self) -> "Aligned":
        """Only the strata that both groups met."""
        lines = (self.comparison, self.stratum, self.entry_a, self.entry_b)
        return Aligned(self.groups, self.plan, *(column[self.is_shared] for column in lines))


def align(groups: Groups, plan: Plan) -> Iterator[Aligned]:
    """The plan's comparisons, in order, in batches of bounded size."""
    sizes = np.diff(groups.starts)
    batch = (sizes[plan.a] + sizes[plan.b]).cumsum() // _BATCH_ENTRIES
    starts = np.flatnonzero(np.diff(batch, prepend=-1))
    for start, end in zip(starts, [*starts[1:], batch.size], strict=True):
        yield _align(groups, plan[start:end])


def _align(groups: Groups, plan: Plan) -> Aligned:
    (of_a, entry_a), (of_b, entry_b) = _entries(groups, plan.a), _entries(groups, plan.b)
    keys_a, keys_b = (of_a << 32) + groups.stratum[entry_a], (of_b << 32) + groups.stratum[entry_b]
    nearest = np.minimum(keys_b.searchsorted(keys_a), keys_b.size - 1)
    in_b = keys_b[nearest] == keys_a
    only_b = np.ones(keys_b.size, dtype=bool)
    only_b[nearest[in_b]] = False
    rounds = groups.sums["rounds"]
    in_b &= ~plan.against_rest[of_a] | (rounds[entry_b[nearest]] > rounds[entry_a])
    return Aligned(
        groups,
        plan,
        comparison=np.concatenate([of_a, of_b[only_b]]),
        stratum=groups.stratum[np.concatenate([entry_a, entry_b[only_b]])],
        entry_a=np.concatenate([entry_a, np.full(only_b.sum(), -1)]),
        entry_b=np.concatenate([np.where(in_b, entry_b[nearest], -1), entry_b[only_b]]),
    )


def _entries(groups: Groups, chosen: Integers) -> tuple[Integers, Integers]:
    """The entries of each chosen group in turn, after the group's place in `chosen`."""
    sizes = groups.starts[chosen + 1] - groups.starts[chosen]
    place = np.repeat(np.arange(chosen.size), sizes)
    return place, np.arange(place.size) + (groups.starts[chosen + 1] - sizes.cumsum())[place]
