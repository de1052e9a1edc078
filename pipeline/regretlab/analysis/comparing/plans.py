"""Chooses which groups to compare. Groups come in order, so those of a family lie together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regretlab.stats.arrays import Flags, Integers, places, ranges
from regretlab.stats.comparison import Columns
from regretlab.stats.leads import SLIDING

MOST_PAIRED = 50
MOST_PAIRINGS = 20_000
ALWAYS_PAIRED = 10


@dataclass(frozen=True)
class Pairings:
    """One entry per comparison. `b` is -1 where `a` is compared with the rest of its family.

    A family is the groups that may be compared, such as the policies in one segment. Its
    comparisons share α.
    """

    a: Integers
    b: Integers
    family: Integers
    slides: bool = False  # the groups are the latest windows, which are others every night

    @property
    def tests(self) -> int:
        """How many questions a verdict must allow for, to be settled."""
        return self.a.size * (SLIDING if self.slides else 1)


def each_with_each(groups: Columns, within: Sequence[str], control: Flags) -> Pairings:
    """Every two groups of a family. Where those would be too many, each with the family's control
    or else with the rest. A control is always `b`."""
    family = families(groups, within)
    sizes, group = np.bincount(family), np.arange(family.size)
    pairings = (sizes * (sizes - 1))[sizes <= MOST_PAIRED].sum() / 2
    is_paired = sizes[family] <= (MOST_PAIRED if pairings <= MOST_PAIRINGS else ALWAYS_PAIRED)
    partners = np.where(is_paired, sizes.cumsum()[family] - group - 1, ~control)
    controls = np.full(sizes.size, -1)
    controls[family[control]] = group[control]
    a = group.repeat(partners)
    b = np.where(is_paired[a], ranges(group + 1, partners), controls[family[a]])
    return Pairings(np.where(control[a], b, a), np.where(control[a], a, b), family[a])


def each_with_previous(groups: Columns, within: Sequence[str]) -> Pairings:
    """Each group with the one before it, and then the last with the first."""
    family = families(groups, within)
    sizes, (before,) = np.bincount(family), np.nonzero(np.diff(family) == 0)
    ends = sizes.cumsum()[sizes > 2]
    a, b = np.append(before + 1, ends - 1), np.append(before, ends - sizes[sizes > 2])
    order = np.argsort(family[a], kind="stable")
    return Pairings(a[order], b[order], family[a[order]])


def families(groups: Columns, within: Sequence[str]) -> Integers:
    return places(np.zeros(groups["starts"].size, int), *(groups[name] for name in within))[0]
