"""Lists that lie end to end in an array, such as the offers of rounds or the rows of slates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from regretlab.rounds.keys import Column, constant, is_constant

# Lists of one size, up to this, are gone through a place at a time, which is several times faster.
SHORT, SHORT_LISTS_AT_ONCE = 16, 1 << 13


@dataclass(frozen=True)
class Lists:
    """The items of list `n` are those from `edges[n]` up to `edges[n + 1]`."""

    edges: Column

    @cached_property
    def sizes(self) -> Column:
        sizes = np.diff(self.edges)
        return constant(sizes[0], sizes.size) if sizes.size and not np.ptp(sizes) else sizes

    @property
    def width(self) -> int:
        """The size of every list, or 0 if they differ."""
        return int(self.sizes[0]) if is_constant(self.sizes) else 0

    @property
    def are_short(self) -> bool:
        return 0 < self.width <= SHORT

    def spread(self, values: Column) -> Column:
        """One value for each item, from one for each list."""
        if is_constant(values):
            return constant(values[0], int(self.edges[-1]))
        return values.repeat(self.width or self.sizes)

    def reduce(self, how: np.ufunc, values: Column, empty: object = 0) -> Column:
        """One value for each list, from one for each item."""
        if self.are_short:
            return reduce(how, values.reshape(-1, self.width).T)
        filled = self.edges[:-1] < self.edges[1:]
        if filled.all():
            return how.reduceat(values, self.edges[:-1])
        reduced = np.full(filled.size, empty, values.dtype)
        reduced[filled] = how.reduceat(values, self.edges[:-1][filled])
        return reduced

    def first_largest(self, values: Column) -> Column:
        """Where each list first has its largest value. That of an empty list is in another."""
        if self.are_short:
            to_end = np.arange(self.width, 0, -1, dtype=np.int8)[:, None]
            parts = (((part == part.max(0)) * to_end).max(0) for part in self.by_place(values))
            return np.asarray(self.edges[1:] - np.concatenate([*parts]))
        if self.width:
            return np.asarray(self.edges[:-1] + values.reshape(-1, self.width).argmax(axis=1))
        places = np.flatnonzero(values == self.spread(self.reduce(np.maximum, values)))
        return places.take(places.searchsorted(self.edges[:-1]), mode="clip")

    def by_place(self, values: Column) -> Iterator[Column]:
        """Places × lists, for some lists at a time. They must be of one size."""
        lists = values.reshape(-1, self.width)
        for start in range(0, len(lists), SHORT_LISTS_AT_ONCE):
            yield np.ascontiguousarray(lists[start : start + SHORT_LISTS_AT_ONCE].T)

    def positions(self, lists: Column) -> Column:
        """Where the items of those lists are."""
        sizes = self.sizes[lists]
        shifts = self.edges[lists] - (np.cumsum(sizes) - sizes)
        positions: Column = shifts.repeat(sizes) + np.arange(sizes.sum())
        return positions

    def list_of(self, positions: Column) -> Column:
        return np.searchsorted(self.edges, positions, side="right") - 1
