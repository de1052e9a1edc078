"""The one encoding of what was on offer: all lists end to end, and where each begins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from regretlab.rounds.keys import Column
from regretlab.rounds.lists import Lists

# Repeats are found with a slot for each list and action, for so many lists at a time.
SLOTS_IN_CACHE, FEWEST_LISTS = 1 << 18, 128


@dataclass(frozen=True)
class Offers(Lists):
    """Lists of `actions`. `scores` has one for each action."""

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

    def least(
        self, value: Callable[[Column, Column], Column], of_lists: Column, empty: object
    ) -> Column:
        """For each list, the least that `value` gives for its one of `of_lists` and an action."""
        if self.are_short:
            places = map(np.ascontiguousarray, self.actions.reshape(-1, self.width).T)
            return reduce(np.minimum, (value(of_lists, actions) for actions in places))
        return self.reduce(np.minimum, value(self.spread(of_lists), self.actions), empty)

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

    def with_repeats(self) -> Column:
        """The lists that hold an action twice."""
        return self.list_of(self.repeats()[0])

    def repeats(self) -> tuple[Column, Column]:
        """Where an action stands that its list has again, and where it has it last."""
        if self.are_short and not any(map(_has_repeats, self.by_place(self.actions))):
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
        return self.reduce(np.add, marks.take(self.actions))


def _has_repeats(by_place: Column) -> bool:
    return any((by_place[apart:] == by_place[:-apart]).any() for apart in range(1, len(by_place)))
