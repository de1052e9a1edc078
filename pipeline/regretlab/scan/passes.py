"""The value `rounds`: the sound rounds of the period, to be added up by any of their columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from regretlab.rounds.blocks import Block, joined
from regretlab.rounds.keys import Column
from regretlab.rounds.storage import Readable, Stored, write_blocks
from regretlab.rounds.sums import FACTORS, WEIGHT
from regretlab.rounds.totals import (
    Derive,
    FirstOnOffer,
    Lookup,
    Result,
    View,
    added_up_in_parts,
    in_threads,
)
from regretlab.rounds.units import whole_units
from regretlab.scan.batches import Batch
from regretlab.scan.columns import GIVEN_BY, Joined, Ranked, derivations, joins_for
from regretlab.scan.engine import Engine
from regretlab.scan.labelling import IDS, Labeller
from regretlab.scan.spellings import Recoded, Spellings
from regretlab.warehouse.database import Database
from regretlab.warehouse.machine import thread_count
from regretlab.warehouse.once import Once

Filler = Callable[[View], dict[str, Column]]

TYPES = {
    "rounds": np.int64,
    **dict.fromkeys(("context_id", "rule_id"), np.int32),
    **dict.fromkeys(("has_propensity", "advised", "followed"), bool),
}


@dataclass(frozen=True)
class Aggregate:
    """One row for each combination of `keys`, in order, over the rounds with all flags `where`.

    scan/columns.py has the keys and flags, and rounds/sums.py the sums. With `offered_id` as the
    last key, a round counts for each action that it offered.
    """

    keys: tuple[str, ...]
    sums: tuple[str, ...]
    where: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        factors = (factor for name in self.sums for factor in FACTORS.get(name, ()))
        return [*self.where, *self.keys, *factors]

    @property
    def reads(self) -> list[str]:
        """For the step that asks for it."""
        return [*(join.table for join in joins_for(self.columns)), "offered_labels", "pairs"]


@dataclass(frozen=True)
class _Widened:
    """A stored block, with the columns of others that have the same rows."""

    rounds: Stored
    others: Sequence[Stored]
    finish: Callable[[Block], Block]

    def read(self) -> Block:
        block = self.rounds.read()
        for other in self.others:
            block = block.plus(**other.read().columns)
        return self.finish(block)


class Rounds:
    """Offers are labelled and read only for an aggregate that needs them."""

    def __init__(
        self,
        db: Database,
        engine: Engine,
        batches: Sequence[Batch],
        spellings: Spellings,
        labeller: Labeller,
    ) -> None:
        self._db, self._engine, self._settings = db, engine, engine.settings
        self._batches, self._spellings, self._labeller = batches, spellings, labeller
        self._once = Once()
        self._own = ["rule_id"] * bool(self._settings.feature)
        self._own += ["mu", "mu_star", "best_offer"] * bool(self._settings.scores)
        self._sound, self.row_counts = labeller.rounds(self._judged_blocks())

    def total(self, db: Database, aggregate: Aggregate, of: Block | None = None) -> Block:
        """`of` is an earlier total that has all that this one needs, and fewer rows."""
        return joined(self.parts(db, aggregate, of))

    def parts(self, db: Database, aggregate: Aggregate, of: Block | None = None) -> list[Block]:
        """The total, cut between values of its first key."""
        keys, sums = aggregate.keys, aggregate.sums
        is_offered = "offered_id" in keys
        own = [*self._own, *(of.columns if of is not None else ["context_id"] * is_offered)]
        derived = self._prepared(db, aggregate.columns, own)[1]

        def total(block: Block) -> Block:
            view = View(block, derived).where(*aggregate.where)
            return view.total(keys, sums) if len(view.block) else view.block

        if of is not None:
            return added_up_in_parts([total(of)], keys, sums)
        blocks = (
            self._offered(aggregate) if is_offered else self._blocks(db, aggregate.columns, own)
        )
        threads = thread_count(self._settings)
        totals = in_threads(lambda one: total(one.read()), blocks, threads)
        return added_up_in_parts(totals, keys, sums)

    def frame(self, db: Database, aggregate: Aggregate, of: Block | None = None) -> pl.DataFrame:
        return as_frame(self.total(db, aggregate, of))

    def by_unit(
        self,
        db: Database,
        columns: Sequence[str],
        work: Callable[[View], Result],
        where: Sequence[str] = (),
    ) -> Iterator[Result]:
        """The work's result for parts that share no unit, of the rounds with all flags `where`.

        A part has `columns`, the weight, and `unit`, which counts from 0 and is in order.
        """
        needed, threads = [*columns, *where], thread_count(self._settings)
        derived = self._prepared(db, needed, self._own)[1]
        kept = ["unit", *columns, *[WEIGHT] * bool(self._settings.weight)]

        def chosen(one: Readable) -> Block:
            view = View(one.read(), derived).where(*where)
            return Block({name: view[name] for name in kept}) if len(view.block) else view.block

        blocks, spool = self._unmerged(db, needed), self._labeller.new_path()
        return whole_units(blocks, chosen, lambda part: work(View(part, {})), spool, threads)

    def by_hour(self, *keys: str) -> Block:
        """The weight by `hour` since 1970, and by window, policy or segment. It needs dates."""
        stored = [batch.stored("hours") for batch in self._batches]
        hours = self._once("hours", partial(self._spellings.recode, stored))
        return self._labeller.by_hour(hours, ("hour", *keys))

    def _unmerged(self, db: Database, columns: Sequence[str]) -> Sequence[Readable]:
        stored = [batch.stored("units") for batch in self._batches]
        return self._once("units", lambda: self._labeller.rounds(self._spellings.recode(stored))[0])

    def _judged_blocks(self) -> list[Recoded]:
        if not self._labeller.judges_offers:
            return self._spellings.rounds
        return self._spellings.recode(self._engine.offers(self._db, self._batches, None))

    def _prepared(
        self, db: Database, columns: Iterable[str], own: Sequence[str]
    ) -> tuple[list[Joined], dict[str, Derive]]:
        """The joins that those columns need, and how to derive every column."""
        joins = joins_for(columns, [*own, *IDS])
        needed = (*joins, GIVEN_BY["context_id"])  # counted offers have it, and rounds do not
        return joins, derivations({join: self._lookup(db, join) for join in needed})

    def _lookup(self, db: Database, join: Joined) -> Lookup:
        return self._once(join, partial(join.load, db, self._settings))

    def _blocks(self, db: Database, columns: Sequence[str], own: Sequence[str]) -> list[Readable]:
        rankings = [
            join for join in self._prepared(db, columns, own)[0] if isinstance(join, Ranked)
        ]
        if not (rankings and self._settings.has_offers):
            return [*self._sound]
        return self._filled(db, rankings, _without_own_lists)

    def _filled(
        self, db: Database, rankings: Sequence[Ranked], finish: Callable[[Block], Block]
    ) -> list[Readable]:
        """With what each ranking picks from the offers, which is found once and stored."""
        blocks = self._with_offers(rankings[0] if rankings else None)

        def given(ranked: Ranked) -> list[Stored]:
            derived = self._prepared(db, (*ranked.on, *ranked.gives), self._own)[1]
            filled = partial(_given_by, self._filler(db, ranked), derived)
            found = in_threads(filled, blocks, thread_count(self._settings))
            return write_blocks(self._labeller.new_path(), (("given", one) for one in found))

        stored = (self._once(("given", one), partial(given, one)) for one in rankings)
        rows = zip(blocks, *stored, strict=True)
        return [_Widened(one, others, finish) for one, *others in rows]

    def _filler(self, db: Database, ranked: Ranked) -> Filler:
        lookup = self._lookup(db, ranked)
        assert isinstance(lookup, FirstOnOffer)
        return lookup.found

    def _offered(self, aggregate: Aggregate) -> list[Stored]:
        if self._has_offers_apart and not self._labeller.has_blank_offers:
            return self._labeller.offered(self._spellings.offered)
        return self._with_offers(None)

    @property
    def _has_offers_apart(self) -> bool:
        return self._settings.has_offer_lists and not self._labeller.judges_offers

    def _with_offers(self, ranked: Ranked | None) -> list[Stored]:
        if not self._has_offers_apart:
            return self._sound
        stored = self._engine.offers(self._db, self._batches, ranked)
        key = tuple(map(tuple, stored))
        return self._once(key, lambda: self._labeller.rounds(self._spellings.recode(stored))[0])


def _given_by(fill: Filler, derived: Mapping[str, Derive], stored: Stored) -> Block:
    return Block(fill(View(stored.read(), derived)))


def _without_own_lists(block: Block) -> Block:
    """Taking some of its rows would copy them."""
    return block if "offer" in block.columns else replace(block, offers=None)


def as_frame(total: Block) -> pl.DataFrame:
    columns = total.columns.items()
    return pl.DataFrame({name: np.ascontiguousarray(one, TYPES.get(name)) for name, one in columns})
