"""Blocks whose rounds are the items of slates.

Such a block has the columns `slate`, a hash of its id, and `position`. Once it is arranged, a
slate's rows are adjacent and in order, and share a slice of time and an offer.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

import numpy as np

from regretlab.rounds.blocks import Block, joined
from regretlab.rounds.hashes import order_of_hashes
from regretlab.rounds.keys import Column, Groups, constant, is_constant, narrowed
from regretlab.rounds.lists import Lists
from regretlab.rounds.offers import Offers
from regretlab.rounds.sums import WEIGHT

NO_TIME = np.iinfo(np.int64).min


class Flaw(IntEnum):
    """Why a slate is rejected whole, in the column `flaw`. The highest counts."""

    rejected_row = 1
    two_scores = 2
    item_twice = 3
    position_twice = 4
    two_weights = 5
    position_zero = 6


class Slates(Lists):
    """Where the slates of an arranged block are. `firsts` has the first row of each.

    A slate is taken for several wherever the column `cut_by` changes.
    """

    def __init__(self, block: Block, cut_by: str | None = None) -> None:
        ids = block["slate"]
        opens = ids[1:] != ids[:-1]
        if cut_by:
            opens |= block[cut_by][1:] != block[cut_by][:-1]
        super().__init__(np.append(np.flatnonzero(np.append(ids.size > 0, opens)), ids.size))
        self.firsts: Column = self.edges[:-1]

    def of_first(self, column: Column) -> Column:
        """For each row, the value of its slate's first."""
        return column if is_constant(column) else self.spread(column.take(self.firsts))

    def over_all(self, how: np.ufunc, column: Column) -> Column:
        """For each row, a value from all the rows of its slate."""
        return self.spread(self.reduce(how, column))

    def so_far(self, how: np.ufunc, column: Column) -> Column:
        """For each row, a value from itself and the earlier rows of its slate."""
        running = np.array(column)
        for earlier, here in self._steps:
            running[here] = how(running[earlier], running[here])
        return running

    @cached_property
    def _steps(self) -> list[tuple[Column | slice, Column | slice]]:
        """The rows at one place and at the next. Slices are far quicker, where they serve."""
        if length := self.width:
            return [*pairwise(slice(place, None, length) for place in range(length))]
        return [step for rows in self.by_length for step in pairwise(rows.T)]

    def places(self) -> Column:
        """Each row's place in its slate, from 0."""
        places: Column = np.arange(self.edges[-1]) - self.spread(self.firsts)
        return places

    @cached_property
    def by_length(self) -> list[Column]:
        """The rows, as a matrix for each length of slate, in which a column is contiguous."""
        lengths = [self.width] if self.width else np.flatnonzero(np.bincount(self.sizes))
        return [np.add.outer(np.arange(one), self.firsts[self.sizes == one]).T for one in lengths]


def ordered_ids(block: Block) -> Column:
    """Of each run of rows that share a slate, as unsigned hashes."""
    hashes = block["slate"].take(Slates(block).firsts).view(np.uint64)
    return hashes.take(order_of_hashes(hashes))


def arranged(block: Block, ticks: Column) -> Block:
    """A slate takes the slice of its latest row, so that no edge of a period cuts it.

    `ticks` has the start of each slice, by its code.
    """
    ids, positions = block["slate"], block["position"]
    heads = ordered_ids(block)
    descends = (positions[1:] < positions[:-1]) & (ids[1:] == ids[:-1])
    if descends.any() or (heads[1:] == heads[:-1]).any():
        block = block.take(np.lexsort((positions, ids)))
    if not is_constant(codes := block["slice_code"]):
        in_order = np.argsort(ticks)
        latest = in_order[Slates(block).over_all(np.maximum, np.argsort(in_order)[codes])]
        block = block.plus(slice_code=np.where(ticks[codes] == NO_TIME, codes, latest))
    return with_one_offer(block) if block.offers else block


def with_one_offer(block: Block) -> Block:
    """A slate's offer is the union of those of its rows."""
    assert block.offers
    slates, offers = Slates(block), block.offers
    if "offer" in block.columns:
        parts = Offers(slates.edges, block["offer"])
        alike = Groups([parts.signatures()], slates.firsts.size)
        parts = _once_each(parts.take(alike.rows))[0]
        offers, edges, offer = offers.take(parts.actions), parts.edges, alike.place
    else:
        # Most logs repeat the whole offer in every row.
        is_new = ~offers.copies()
        is_new[slates.firsts] = True
        rows, offer = np.flatnonzero(is_new), np.arange(slates.firsts.size)
        offers, edges = offers.take(rows), rows.searchsorted(slates.edges)
    offers, differ = _once_each(replace(offers, edges=offers.edges[edges]))
    block = replace(block.plus(offer=slates.spread(offer.astype(np.int32))), offers=offers)
    return flawed(block, differ[block["offer"]], Flaw.two_scores)


def with_own_offers(block: Block) -> Block:
    """With a list for each row, so that blocks can be joined."""
    return replace(
        block.without("offer"), offers=block.offers and block.offers.take(block["offer"])
    )


def flawed(block: Block, rows: Column, flaw: Flaw) -> Block:
    known = block.columns.get("flaw", constant(np.int8(0), len(block)))
    return block.plus(flaw=np.maximum(known, rows * np.int8(flaw)) if rows.any() else known)


def still_on_offer(block: Block, played: Column) -> Offers:
    """For each row, its slate's offer less what the earlier rows showed."""
    assert block.offers
    slates, offers = Slates(block), block.offers.take(block["offer"])
    whole = block.offers.sizes[block["offer"]]
    is_own = np.flatnonzero(offers.actions == played.repeat(whole))
    places, kept = slates.places(), np.ones(offers.actions.size, bool)
    for back in range(1, slates.sizes.max(initial=0)):
        rows = np.flatnonzero(places >= back)
        kept[is_own[rows - back] + back * whole[rows]] = False
    return offers.where(kept)


def offered_counts(block: Block, keys: Sequence[str], shown: Column | None = None) -> Block:
    """How many rounds had each `offered_id` on offer, by those keys and any weight, in parts.

    With each row's `shown` action, what the earlier rows of its slate showed is counted off again.
    Slates whose rows have the same keys are counted together, so that an offer is read only once.
    """
    assert block.offers
    keys = [*keys, *[WEIGHT] * (WEIGHT in block.columns)]
    kinds = [
        np.unique(block[key], return_inverse=True)[1] if key == WEIGHT else block[key]
        for key in keys
    ]
    by_kind = Groups(kinds, len(block))
    kind, parts = narrowed(by_kind.place, len(by_kind)), []
    for rows in Slates(block).by_length:
        alike = Groups(list(kind[rows].T), len(rows))
        offers = replace(block.offers, scores=None).take(block["offer"][rows[:, 0]])
        place = narrowed(alike.place, len(alike))
        lists = [(offers.spread(place), offers.actions, 0, 1.0)]
        if shown is not None:
            lists += [(place, shown[own], after, -1.0) for after, own in enumerate(rows.T, 1)]
        for slate, action, first, sign in lists:
            met = Groups([slate, action], slate.size)
            own = rows[alike.rows[met.of(slate)], first:]
            counts = {"offered_id": met.of(action), "rounds": met.sum(constant(sign, slate.size))}
            counts = {name: column.repeat(own.shape[1]) for name, column in counts.items()}
            parts.append(Block({key: block[key][own.ravel()] for key in keys} | counts))
    return joined(parts)


def _once_each(offers: Offers) -> tuple[Offers, Column]:
    """Without repeats, and for each list whether it gave an action two scores."""
    earlier, latest = offers.repeats()
    differ = np.zeros(offers.sizes.size, bool)
    if not earlier.size:
        return offers, differ
    if offers.scores is not None:
        differ[offers.list_of(earlier[offers.scores[earlier] != offers.scores[latest]])] = True
    kept = np.ones(offers.actions.size, bool)
    kept[earlier] = False
    return offers.where(kept), differ
