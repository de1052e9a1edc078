"""Adds up the rounds of slates. What a single round looks up, a slate fills in as a whole."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from regretlab.rounds.best_slates import best_by_table, first_in_ranking
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column, Groups, Join
from regretlab.rounds.slates import Slates, offered_counts, still_on_offer
from regretlab.rounds.storage import Readable, Stored, write_blocks
from regretlab.rounds.sums import COUNTS
from regretlab.rounds.totals import Lookup, Result, View, in_threads
from regretlab.scan.batches import Batch
from regretlab.scan.columns import ADVICE, OF_A_ROUND, Ranked
from regretlab.scan.engine import Engine
from regretlab.scan.passes import Aggregate, Filler, Rounds
from regretlab.scan.slates.labelling import SlateLabeller
from regretlab.scan.slates.propensities import Kind, excess_choices, for_trials, tell_kind
from regretlab.scan.spellings import Recoded, Spellings
from regretlab.warehouse.database import Database
from regretlab.warehouse.machine import thread_count

OFFERED_BY = ("policy_id", "segment_id", "slice_id", "context_id", "has_propensity", "offer_size")


class SlateRounds(Rounds):
    def __init__(
        self,
        db: Database,
        engine: Engine,
        batches: Sequence[Batch],
        spellings: Spellings,
        labeller: SlateLabeller,
    ) -> None:
        super().__init__(db, engine, batches, spellings, labeller)
        self.labeller = labeller
        self._own += ["rule_id", "context_id", "played_offer"]

    @cached_property
    def kind(self) -> Kind | None:
        """Of the propensities. While it is unknown, the rounds have none."""
        if not self._db.value("has_propensities"):
            return None
        return self._settings.slot_propensity or tell_kind(
            in_threads(
                lambda one: excess_choices(one.read()), self._sound, thread_count(self._settings)
            )
        )

    def each(
        self, db: Database, columns: Sequence[str], work: Callable[[View], Result]
    ) -> Iterator[Result]:
        """The work's result for each block of rounds, which can give it those columns."""
        derived = self._prepared(db, columns, self._own)[1]
        blocks, threads = self._blocks(db, columns, self._own), thread_count(self._settings)
        return in_threads(lambda one: work(View(one.read(), derived)), blocks, threads)

    def offers_at_each_row(self, block: Block) -> Block:
        """With what a row's propensity was a choice among."""
        if self.kind != "conditional":
            return block
        return replace(block.without("offer"), offers=still_on_offer(block, block["played_offer"]))

    def _judged_blocks(self) -> list[Recoded]:
        return self._spellings.rounds

    def _blocks(self, db: Database, columns: Sequence[str], own: Sequence[str]) -> list[Readable]:
        joins, derived = self._prepared(db, columns, own)
        finish = partial(for_trials, self.kind, columns, derived)
        return self._filled(db, [join for join in joins if isinstance(join, Ranked)], finish)

    def _unmerged(self, db: Database, columns: Sequence[str]) -> Sequence[Readable]:
        return self._blocks(db, columns, self._own)

    def _offered(self, aggregate: Aggregate) -> list[Stored]:
        """Policies met whole offers, but a propensity may be a choice among what was left."""
        of_choices = "has_propensity" in aggregate.where and self.kind == "conditional"
        counts = self._once("offer counts", self._offer_counts)
        return [one for one in counts if one.kind == ("whole", "left")[of_choices]]

    def _offer_counts(self) -> list[Stored]:
        """Of `whole` offers and, under conditional propensities, of what each row had `left`."""
        kind = self.kind

        def added(parts: Block) -> Block:
            total = View(parts, {}).total([*OFFERED_BY, "offered_id"], parts.distinct(COUNTS))
            return total.where(total["rounds"] > 0)

        def counts(one: Stored) -> dict[str, Block]:
            view = View(for_trials(kind, (), {}, one.read()), OF_A_ROUND)
            usable, sizes = view["has_propensity"].astype(bool), view["offer_size"]
            block = view.block.plus(has_propensity=usable, offer_size=sizes)
            if kind != "conditional":
                return {"whole": added(offered_counts(block, OFFERED_BY))}
            block = block.plus(place=Slates(block).places())
            parts = offered_counts(block, [*OFFERED_BY, "place"], block["played_offer"])
            return {
                "whole": added(parts.where(parts["rounds"] > 0)),
                "left": added(parts.plus(offer_size=parts["offer_size"] - parts["place"])),
            }

        found = in_threads(counts, self._sound, thread_count(self._settings))
        blocks = (block for own in found for block in own.items())
        return write_blocks(self.labeller.new_path(), blocks)

    def _with_offers(self, ranked: Ranked | None) -> list[Stored]:
        return self._sound

    def _filler(self, db: Database, ranked: Ranked) -> Filler:
        return _Ranking(ranked.rows(db), ranked).columns


class _Ranking:
    """The rows of a Ranked table, by a number for each ranking and by the action."""

    def __init__(self, table: Mapping[str, Column], ranked: Ranked) -> None:
        on, size = [table[name] for name in ranked.on], table["offered_id"].size
        self._ranked, number = ranked, Groups(on, size).place
        self._numbers = Lookup(
            dict(zip(ranked.on, on, strict=True)) | {"ranking": number}, ranked.on
        )
        worth = -np.arange(size, dtype=float) if ranked == ADVICE else table[ranked.gives[0]]
        given = {name: table[name] for name in ranked.gives}
        self._rows = Join([number, table["offered_id"]], given | {"worth": worth})

    def columns(self, view: View) -> dict[str, Column]:
        ranking = self._numbers.column("ranking", view)

        def worth(rows: Column, actions: Column) -> Column:
            keys = np.broadcast_arrays(ranking[rows], actions)
            found = self._rows.value("worth", self._rows.slots([key.ravel() for key in keys]))
            return np.where(np.isnan(found), -np.inf, found).reshape(keys[0].shape)

        fill = first_in_ranking if self._ranked == ADVICE else best_by_table
        best, others = fill(view.block, ranking, worth)
        slots = self._rows.slots([ranking, best])
        return {name: self._rows.value(name, slots) for name in self._ranked.gives} | others
