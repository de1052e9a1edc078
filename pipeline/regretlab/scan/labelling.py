"""Gives the parsed rounds the ids of their labels, and rejects those that fail a lookup."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa

from regretlab.checks import Fault
from regretlab.rounds.blocks import Block, condensed, gathered
from regretlab.rounds.keys import Column, Groups, Join, narrowed
from regretlab.rounds.offers import Offers
from regretlab.rounds.storage import Stored, write_blocks
from regretlab.rounds.totals import Lookup, View, added_up, in_threads
from regretlab.scan.columns import UNLISTED, Joined, derivations, joins_for
from regretlab.scan.spellings import Recoded, Spellings
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.machine import thread_count

IDS = ("policy_id", "segment_id", "slice_id", "pair_id")
CODES = ("group_code", "context_code", "action_code", "slice_code", "fault", "batch")
COUNTED_BY = ("batch", "policy_id", "segment_id", "window_id", "fault")
LOOKED_UP = (
    *IDS,
    "in_period",
    "window_id",
    "supplied_version",
    "has_mu",
    "played_offer",
    "lacks_mu",
)
READS = [
    *(join.table for join in joins_for(LOOKED_UP)),
    *("offer_spellings", "raw_offers", "context_keys", "offered_labels", "label/catalogue_lists"),
]


class Labeller:
    """Writes the sound rounds of the period to `folder`, where each later pass maps them."""

    looks_up: tuple[str, ...] = ()

    def __init__(
        self, db: Database, settings: Settings, spellings: Spellings, folder: Path
    ) -> None:
        self._db, self._settings, self._folder = db, settings, folder
        self._spellings, self._files = spellings, count(1)
        self._by_catalogue = bool(settings.catalogue and not settings.has_offer_lists)
        # With an offered action that the μ table lacks, μ* is unknown.
        self.judges_offers = bool(settings.oracle and settings.available) and bool(
            db.arrow("aggregate/lookup", table=UNLISTED.table, columns=["rank"])
        )
        needed = [*IDS, "in_period", "window_id", "supplied_version", *self.looks_up]
        needed += ["has_mu"] * bool(settings.oracle) + ["lacks_mu"] * self.judges_offers
        needed += ["context_id", "played_offer"] * self._by_catalogue
        self._derived = derivations({one: one.load(db, settings) for one in joins_for(needed)})
        self._offered_ids, self.has_blank_offers = self._number_offers()
        if self._by_catalogue:
            db.sql("label/catalogue_lists")  # builds what the threads will read

    def rounds(self, blocks: Sequence[Recoded]) -> tuple[list[Stored], Block]:
        """The sound rounds, and the count of all rows by COUNTED_BY."""
        counts: list[Block] = []

        def sound() -> Iterator[Block]:
            for block, counted in in_threads(self._judge, blocks, thread_count(self._settings)):
                counts.append(counted)
                yield block

        return self._store(sound()), added_up(counts, COUNTED_BY, ["rounds"])

    def offered(self, blocks: Sequence[Recoded]) -> list[Stored]:
        """The counts of offered actions, for a log in which no lookup on an action rejects one."""
        contexts = self._contexts

        def sound(one: Recoded) -> Block:
            view = View(one.read(self._offered_ids), self._derived)
            ids = {name: view[name] for name in IDS[:3]}
            ids["context_id"] = contexts.column("context_id", view)
            known = [*ids.values(), *([view["supplied_version"]] if self._settings.oracle else [])]
            kept = (view["fault"] == 0) & view["in_period"] & (np.min(known, axis=0) >= 0)
            return view.block.without(*CODES).plus(**ids).where(kept)

        return self._store(map(sound, blocks))

    def by_hour(self, blocks: Sequence[Recoded], keys: Sequence[str]) -> Block:
        """The weight of the period's sound rounds, from the counts of hours."""

        def total(counts: Block) -> Block:
            view = View(counts.where(counts["fault"] == 0), self._derived).where("in_period")
            return view.total(keys, ["weight"])

        return added_up(map(total, gathered(one.read() for one in blocks)), keys, ["weight"])

    def new_path(self) -> Path:
        return self._folder / f"rounds-{next(self._files)}.arrow"

    @cached_property
    def _contexts(self) -> Lookup:
        join = Joined("context_keys", ("context_code",), ("context_id",))
        return join.load(self._db, self._settings)

    def _judge(self, one: Recoded) -> tuple[Block, Block]:
        parsed = one.stored.read()
        view = View(one.of(parsed, self._offered_ids), self._derived).where("in_period")
        ids, block = {name: view[name] for name in IDS}, view.block
        faults: list[tuple[Fault, Column]] = []
        if self._settings.oracle:
            faults.append((Fault.oracle_coverage, ~view["has_mu"]))
        if self.judges_offers:
            faults.append((Fault.oracle_coverage, view["lacks_mu"]))
        if self._by_catalogue:
            block, on_offer = self._with_catalogue(view)
            faults.append((Fault.availability, ~on_offer))
        fault = view["fault"]
        for name, rows in faults:
            if rows.any():
                fault = np.where(rows & ((fault == 0) | (fault > name)), np.int8(name), fault)
        for column in ids.values():
            if column.min(initial=0) < 0:
                fault = np.where(column < 0, np.int8(Fault.required_values), fault)
        block = block.plus(**ids, fault=fault)
        fault, sound = self._sound(View(block, self._derived))
        counts = View(block.plus(fault=fault), self._derived).total(COUNTED_BY, ["rounds"])
        return one.stored.lending(parsed, sound.without(*CODES)), counts

    def _sound(self, view: View) -> tuple[Column, Block]:
        """Each row's last fault, and the rows that have none."""
        block = view.block
        if "best_spelling" in block.columns:
            block = block.plus(best_offer=block["best_spelling"]).without("best_spelling")
        return view["fault"], block.where(view["fault"] == 0)

    def _with_catalogue(self, view: View) -> tuple[Block, Column]:
        """With what the catalogue offered to each row, and whether that has the row's action."""
        keys = {name: view[name] for name in ("slice_id", "context_id")}
        met = Groups([*keys.values()], len(view.block))
        given = {name: np.array(met.of(key)) for name, key in keys.items()}
        table = pa.table(given | {"offer": np.arange(len(met))})
        listed = self._db.columns("label/catalogue_lists", {"met": table})
        offers = Offers.of_sizes(np.bincount(listed[0], minlength=len(met)), listed[1])
        on_offer = Join.of_keys(listed).has([met.place, view["played_offer"]])
        return replace(view.block.plus(offer=met.place), offers=offers), on_offer

    def _number_offers(self) -> tuple[Column | None, bool]:
        """By spelling, the id of its label, which is past all others if it is blank."""
        if not self._settings.has_offer_lists:
            return None, False
        found = self._db.arrays(
            "aggregate/lookup", table="offer_spellings", columns=["spelling_code", "offered_id"]
        )
        blank = found["offered_id"].max(initial=-1) + 1
        ids = np.full(len(self._spellings.texts["offered_id"]), blank)
        ids[found["spelling_code"]] = found["offered_id"]
        met = self._db.arrays("aggregate/lookup", table="raw_offers", columns=["spelling_code"])
        return narrowed(ids, blank + 1), bool((ids[met["spelling_code"]] == blank).any())

    def _store(self, blocks: Iterable[Block]) -> list[Stored]:
        fewer = in_threads(condensed, gathered(blocks), thread_count(self._settings))
        return write_blocks(self.new_path(), (("sound", block) for block in fewer))
