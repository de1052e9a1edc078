"""The one encoding of what was on offer: all lists end to end, and where each begins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from regretlab.rounds.keys import Column, constant, is_constant

# Repeats are found with a slot for each list and action, for so many lists at a time.
SLOTS_IN_CACHE, FEWEST_LISTS = 1 << 18, 128
# Lists of one size, up to this, are gone through a place at a time, which is several times faster.
SHORT, SHORT_LISTS_AT_ONCE = 16, 1 << 13


@dataclass(frozen=True)
class Offers:
    """List `n` is `actions[edges[n] : edges[n + 1]]`. `scores` has one for each action."""

    edges: Column
    actions: Column
    scores: Column | None = None

    @classmethod
    def of_sizes(cls, sizes: Column, actions: Column, scores: Column | None = None) -> Self:
        edges = np.zeros(sizes.size + 1, np.int32)
        np.cumsum(sizes, out=edges[1:])
        return cls(edges, actions, scores)

    @classmethod
    def joined(cls, parts: Sequence["Offers"]) -> Self:
        sizes = np.concatenate([part.sizes for part in parts])
        actions = np.concatenate([part.actions for part in parts])
        scores = [part.scores for part in parts if part.scores is not None]
        return cls.of_sizes(sizes, actions, np.concatenate(scores) if scores else None)

    @cached_property
    def sizes(self) -> Column:
        sizes = np.diff(self.edges)
        return constant(sizes[0], sizes.size) if sizes.size and not np.ptp(sizes) else sizes

    @property
    def width(self) -> int:
        """The size of every list, or 0 if they differ."""
        return int(self.sizes[0]) if is_constant(self.sizes) else 0

    def spread(self, values: Column) -> Column:
        """One value for each action, from one for each list."""
        if is_constant(values):
            return constant(values[0], self.actions.size)
        return values.repeat(self.width or self.sizes)

    def least(
        self, value: Callable[[Column, Column], Column], of_lists: Column, empty: object
    ) -> Column:
        """For each list, the least that `value` gives for its one of `of_lists` and an action."""
        if 0 < self.width <= SHORT:
            places = map(np.ascontiguousarray, self.actions.reshape(-1, self.width).T)
            return reduce(np.minimum, (value(of_lists, actions) for actions in places))
        return self.reduce(np.minimum, value(self.spread(of_lists), self.actions), empty)

    def positions(self, lists: Column) -> Column:
        """Where the actions of those lists are."""
        sizes = self.sizes[lists]
        shifts = self.edges[lists] - (np.cumsum(sizes) - sizes)
        positions: Column = shifts.repeat(sizes) + np.arange(sizes.sum())
        return positions

    def take(self, lists: Column) -> "Offers":
        if not (width := self.width):
            return self._picked(self.sizes[lists], self.positions(lists))

        def rows(values: Column) -> Column:
            return values.reshape(-1, width).take(lists, 0).ravel()

        scores = None if self.scores is None else rows(self.scores)
        return Offers.of_sizes(np.full(lists.size, width), rows(self.actions), scores)

    def where(self, kept: Column) -> "Offers":
        """With only the actions that are `kept`."""
        places = np.flatnonzero(kept)
        return self._picked(np.diff(np.searchsorted(places, self.edges)), places)

    def _picked(self, sizes: Column, places: Column) -> "Offers":
        scores = None if self.scores is None else self.scores.take(places)
        return Offers.of_sizes(sizes, self.actions.take(places), scores)

    def reduce(self, how: np.ufunc, values: Column, empty: object) -> Column:
        """One value for each list, from one for each action."""
        if 0 < self.width <= SHORT:
            return np.concatenate([how.reduce(part) for part in self._by_place(values)])
        filled = self.edges[:-1] < self.edges[1:]
        if filled.all():
            return how.reduceat(values, self.edges[:-1])
        reduced = np.full(filled.size, empty, values.dtype)
        reduced[filled] = how.reduceat(values, self.edges[:-1][filled])
        return reduced

    def first_largest(self, values: Column) -> Column:
        """Where each list first has its largest value. That of an empty list is in another."""
        if 0 < self.width <= SHORT:
            to_end = np.arange(self.width, 0, -1, dtype=np.int8)[:, None]
            parts = (((part == part.max(0)) * to_end).max(0) for part in self._by_place(values))
            return np.asarray(self.edges[1:] - np.concatenate([*parts]))
        if self.width:
            return np.asarray(self.edges[:-1] + values.reshape(-1, self.width).argmax(axis=1))
        places = np.flatnonzero(values == self.spread(self.reduce(np.maximum, values, 0)))
        return places.take(places.searchsorted(self.edges[:-1]), mode="clip")

    def _by_place(self, values: Column) -> Iterator[Column]:
        """Places × lists, for some lists at a time. They are all of one size."""
        lists = values.reshape(-1, self.width)
        for start in range(0, len(lists), SHORT_LISTS_AT_ONCE):
            yield np.ascontiguousarray(lists[start : start + SHORT_LISTS_AT_ONCE].T)

    def list_of(self, positions: Column) -> Column:
        return np.searchsorted(self.edges, positions, side="right") - 1

    def with_repeats(self) -> Column:
        """The lists that hold an action twice."""
        return self.list_of(self.repeats()[0])

    def repeats(self) -> tuple[Column, Column]:
        """Where an action stands that its list has again, and where it has it last."""
        if 0 < self.width <= SHORT and not any(map(_has_repeats, self._by_place(self.actions))):
            return np.empty(0, np.intp), np.empty(0, np.intp)
        width = int(self.actions.max(initial=0)) + 1
        step = max(SLOTS_IN_CACHE // width, FEWEST_LISTS)
        last, sizes = np.empty(step * width, np.int32), self.sizes
        earlier, latest = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for start in range(0, sizes.size, step):
            own, first = sizes[start : start + step], self.edges[start]
            slots = (np.arange(own.size) * width).repeat(own)
            slots += self.actions[first : first + slots.size]
            last[slots] = turn = np.arange(slots.size, dtype=np.int32)
            lasts = last.take(slots)
            places = np.flatnonzero(lasts != turn)
            earlier.append(first + places)
            latest.append(first + lasts.take(places))
        return np.concatenate(earlier), np.concatenate(latest)

    def copies(self) -> Column:
        """For each list, whether it is plainly the one before it again, with the same scores."""
        same = np.zeros(self.edges.size - 1, bool)
        if width := self.width:
            differs = self.actions[width:] != self.actions[:-width]
            if self.scores is not None:
                differs |= self.scores[width:] != self.scores[:-width]
            same[1:] = differs.view(f"V{width}") == np.zeros((), f"V{width}")
        return same

    def signatures(self) -> Column:
        """Equal for lists of the same actions, and otherwise with a chance of 1 in 2^64."""
        size = int(self.actions.max(initial=0)) + 1
        marks = np.random.default_rng(0).integers(-(2**63), 2**63, size)
        return self.reduce(np.add, marks.take(self.actions), 0)


def _has_repeats(by_place: Column) -> bool:
    return any((by_place[apart:] == by_place[:-apart]).any() for apart in range(1, len(by_place)))
