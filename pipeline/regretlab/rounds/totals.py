"""Adds up blocks by some keys. Columns that a block lacks are looked up or worked out on demand."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import length_hint
from time import thread_time
from typing import TypeVar

import numpy as np

from regretlab.rounds.blocks import Block, joined, summed
from regretlab.rounds.keys import Column, Groups, Join, narrowed, take
from regretlab.rounds.offers import Offers
from regretlab.stats.arrays import each_column
from regretlab.stopping import stop_if_told

Item = TypeVar("Item")
Result = TypeVar("Result")
Derive = Callable[["View"], Column]

FOLD_ROWS = 2_000_000
QUICK_SECONDS = 0.003


class View:
    """A block with the columns that can be derived from its own, each made once."""

    def __init__(self, block: Block, derived: Mapping[str, Derive]) -> None:
        self.block, self._derived = block, derived
        self._made: dict[object, Column] = {}

    def __getitem__(self, name: str) -> Column:
        if name in self.block.columns:
            return self.block[name]
        return self.once(name, self._derived[name])

    def once(self, key: object, make: Derive) -> Column:
        if key not in self._made:
            self._made[key] = make(self)
        return self._made[key]

    def terms(self, sums: Iterable[str]) -> dict[str, Column]:
        return self.block.terms(sums, self.__getitem__)

    def where(self, *flags: str) -> "View":
        view = self
        for flag in flags:
            if (kept := view.block.where(view[flag])) is not view.block:
                view = View(kept, self._derived)
        return view

    def total(self, keys: Sequence[str], sums: Sequence[str]) -> Block:
        """One row for each combination of the keys, in their order."""
        if "offered_id" in keys and "offered_id" not in self.block.columns:
            return self._by_offered_action(keys, sums)
        columns = {name: self[name] for name in keys}
        return summed(columns, self.terms(sums), Groups([*columns.values()], len(self.block)))

    def _by_offered_action(self, keys: Sequence[str], sums: Sequence[str]) -> Block:
        """A round counts for every action that it offered. That key must be the last."""
        others, offers = [name for name in keys if name != "offered_id"], self.offers
        view = self
        if "offer" in self.block.columns:
            view = View(self.total([*others, "offer"], sums), {})
            offers = offers.take(view["offer"])
        alike = Groups([view[name] for name in others], len(view.block))
        place = narrowed(alike.place, len(alike))
        listed = {"alike": offers.spread(place), "offered_id": offers.actions}
        terms = each_column(offers.spread, view.terms(sums))
        found = summed(listed, terms, Groups([*listed.values()], offers.actions.size))
        own = {name: take(alike.of(view[name]), found["alike"]) for name in others}
        return found.without("alike").plus(**own)

    @property
    def offers(self) -> Offers:
        assert self.block.offers
        return self.block.offers


class Lookup:
    """Gives rounds the columns of a table's row that matches theirs in `on`."""

    def __init__(self, table: Mapping[str, Column], on: Sequence[str]) -> None:
        self._on = on
        values = {name: column for name, column in table.items() if name not in on}
        self._join = Join([table[name] for name in on], values)

    def column(self, name: str, view: View) -> Column:
        return self._join.value(name, view.once(self, self._slots))

    def _slots(self, view: View) -> Column:
        return self._join.slots([view[name] for name in self._on])


class FirstOnOffer(Lookup):
    """Of the matching rows, takes the first whose `offered_id` was on offer.

    A block may bring the number of that row along, as its column `found_as`.
    """

    def __init__(self, table: Mapping[str, Column], on: Sequence[str], found_as: str) -> None:
        size, self._found_as = table["offered_id"].size, found_as
        ranking = Groups([table[name] for name in on], size).place
        ranks = narrowed(np.arange(size), size)
        self._rankings = Lookup({name: table[name] for name in on} | {"ranking": ranking}, on)
        self._ranks = Join([ranking, table["offered_id"]], {"rank": ranks})
        self._join, self._kind = Join([ranks], table), ranks.dtype

    def found(self, view: View) -> dict[str, Column]:
        return {self._found_as: self._first(view)}

    def _slots(self, view: View) -> Column:
        first = view.block.columns.get(self._found_as)
        return self._join.slots([self._first(view) if first is None else first])

    def _first(self, view: View) -> Column:
        ranking, offers, place = self._rankings.column("ranking", view), view.offers, None
        if "offer" in view.block.columns:
            alike = Groups([view["offer"], ranking], ranking.size)
            offers, place = offers.take(alike.of(view["offer"])), alike.place
            ranking = alike.of(ranking)
        # Unsigned, the -1 of an action without a rank comes last.
        unsigned = np.dtype(f"u{self._kind.itemsize}")

        def rank(starts: Column, actions: Column) -> Column:
            found = self._ranks.value("rank", self._ranks.slots_from(starts, actions))
            return np.ascontiguousarray(found).view(unsigned)

        least = offers.least(rank, self._ranks.starts(ranking), np.iinfo(unsigned).max)
        first = least.view(self._kind)
        return first if place is None else first[place]


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """In order, and only a little ahead of the caller, so that results do not pile up.

    While items prove quick, the caller does them: threads would only wait for Python's lock.
    """
    if threads == 1 or length_hint(items) == 1:
        yield from map(work, items)
        return
    is_slow = True

    def timed(item: Item) -> Result:
        nonlocal is_slow
        began, result = thread_time(), work(item)
        is_slow = thread_time() - began > QUICK_SECONDS
        return result

    pool, waiting = ThreadPoolExecutor(threads), deque[Callable[[], Result]]()
    try:
        for item in items:
            stop_if_told()
            waiting.append(pool.submit(timed, item).result if is_slow else partial(timed, item))
            while len(waiting) > threads * is_slow:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()
    finally:
        pool.shutdown(cancel_futures=True)


def added_up(totals: Iterable[Block], keys: Sequence[str], sums: Sequence[str]) -> Block:
    """The totals of several blocks as one, in the order of the keys."""
    return joined(added_up_in_parts(totals, keys, sums))


def added_up_in_parts(
    totals: Iterable[Block], keys: Sequence[str], sums: Sequence[str]
) -> list[Block]:
    """No two share a value of the first key. Joining them would take as much memory again."""
    held: list[Block] = []
    settled = new = 0
    for total in filter(len, totals):
        held.append(total)
        if (new := new + len(total)) > max(settled, FOLD_ROWS):
            held = _folded(held, keys, sums)
            settled, new = sum(map(len, held)), 0
    if not held:
        empty = {name: np.empty(0, np.int32) for name in keys}
        return [Block(empty | dict.fromkeys(sums, np.empty(0)))]
    return _folded(held, keys, sums)


def _folded(totals: list[Block], keys: Sequence[str], sums: Sequence[str]) -> list[Block]:
    """Totals that share no value of the first key, as those of two days, need no adding."""
    clusters: list[list[Block]] = []
    reach = None
    for total in sorted(totals, key=lambda one: one[keys[0]][0]):
        first, last = total[keys[0]][[0, -1]]
        if reach is None or first > reach:
            clusters.append([])
        clusters[-1].append(total)
        reach = last if reach is None else max(reach, last)
    return [own[0] if len(own) == 1 else _regrouped(joined(own), keys, sums) for own in clusters]


def _regrouped(block: Block, keys: Sequence[str], sums: Sequence[str]) -> Block:
    columns = {name: block[name] for name in keys}
    groups = Groups([*columns.values()], len(block))
    return summed(columns, {name: block[name] for name in sums}, groups)
