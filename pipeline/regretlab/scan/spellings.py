"""Numbers the spellings of all batches alike, and lists those of the period for SQL to label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from regretlab.domain.log import Log
from regretlab.domain.timeline import Timeline
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column, constant, narrowed, translate
from regretlab.rounds.storage import Readable, Stored
from regretlab.rounds.sums import COUNTS
from regretlab.rounds.totals import View, added_up, in_threads
from regretlab.scan import sizes
from regretlab.scan.batches import Batch
from regretlab.scan.encoding import BIN_KEYS, label_columns
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.machine import thread_count

BLOCKS_AT_ONCE = 64


@dataclass(frozen=True)
class Recoded:
    """A stored block, with what each of its own codes is in the whole log."""

    stored: Stored
    batch: int
    codes: dict[str, Column]

    def read(self, offered_ids: Column | None = None) -> Block:
        return self.of(self.stored.read(), offered_ids)

    def of(self, block: Block, offered_ids: Column | None) -> Block:
        """`offered_ids` has a new code for each spelling of an action on offer."""
        codes = dict(self.codes)
        if "offered_id" in codes:
            if offered_ids is not None:
                codes["offered_id"] = offered_ids[codes["offered_id"]]
            codes["best_spelling"] = codes["offered_id"]
        own = {name: translate(codes[name], block[name]) for name in block.columns.keys() & codes}
        offers, ids = block.offers, codes.get("offered_id")
        if offers and ids is not None and not np.array_equal(ids, np.arange(ids.size)):
            offers = replace(offers, actions=ids.take(offers.actions))
        return Block({"batch": constant(self.batch, len(block)), **block.columns, **own}, offers)


class Spellings:
    """`texts` has, by column of codes, a row for each code."""

    def __init__(self, log: Log, batches: Sequence[Batch]) -> None:
        names = label_columns(log) | {"offered_id": ["spelling"]}
        self.texts = {
            code: pl.DataFrame(schema={one: pl.Int64 if one == "slice" else str for one in parts})
            for code, parts in names.items()
        }
        self.rounds = self.recode([batch.stored("rounds") for batch in batches])
        self.offered = self.recode([batch.stored("offered") for batch in batches])
        self.bins = self.recode([batch.stored("bins") for batch in batches])

    def offered_blocks(self) -> Sequence[Readable]:
        return self.offered

    def recode(self, by_batch: Sequence[Sequence[Stored]]) -> list[Recoded]:
        found = [Recoded(one, batch, {}) for batch, own in enumerate(by_batch) for one in own]
        for start in range(0, len(found), BLOCKS_AT_ONCE):
            self._number(found[start : start + BLOCKS_AT_ONCE])
        return found

    def _number(self, found: Sequence[Recoded]) -> None:
        spelled = [one.stored.spellings() for one in found]
        for code, known in self.texts.items():
            if not (holders := [place for place, own in enumerate(spelled) if code in own]):
                continue
            parts = [spelled[place][code] for place in holders]
            texts = pl.concat(parts)
            known = self.texts[code] = pl.concat([known, texts]).unique(maintain_order=True)
            numbers = texts.join(
                known.with_row_index(code),
                known.columns,
                "left",
                nulls_equal=True,
                maintain_order="left",
            )[code].to_numpy()
            own = np.split(narrowed(numbers, len(known)), np.cumsum([len(p) for p in parts])[:-1])
            for place, codes in zip(holders, own, strict=True):
                found[place].codes[code] = codes

    def spelled(self, counts: Block, *codes: str) -> pl.DataFrame:
        columns = {name: counts[name].astype(np.int64) for name in counts.columns}
        texts = (self.texts[code][columns[code]] for code in codes)
        return pl.concat([pl.DataFrame(columns), *texts], how="horizontal")


@step(makes=dict.fromkeys(("raw_slices", "raw_groups", "raw_pairs", "raw_offers"), "temp"))
def list_spellings(
    db: Database, settings: Settings, log: Log, timeline: Timeline, spellings: Spellings
) -> None:
    """A row whose time is unknown is in the period."""
    ticks = spellings.texts["slice_code"]["slice"]
    kept = np.array([tick is None or timeline.scores(tick) for tick in ticks], bool)
    derived = {
        "in_period": lambda view: translate(kept, view["slice_code"]),
        "outside": lambda view: ~view["in_period"],
    }

    def count(
        blocks: Sequence[Readable], *keys: str, where: Sequence[str] = ("in_period",)
    ) -> pl.DataFrame:
        def total(one: Readable) -> Block:
            if not len(block := one.read()):
                return block
            return View(block, derived).where(*where).total(keys, ["rounds"])

        totals = in_threads(total, blocks, thread_count(settings))
        return spellings.spelled(added_up(totals, keys, ["rounds"]), *keys)

    slices = count(spellings.rounds, "slice_code", where=())
    groups = count(spellings.rounds, "group_code")
    # These only tell where a row without a time is likely to belong.
    outside = count(spellings.rounds * ticks.has_nulls(), "group_code", where=["outside"])
    pairs = count(spellings.rounds, "context_code", "action_code")
    offers = count(spellings.offered_blocks(), "context_code", "offered_id")
    sizes.require_few_groups(groups["policy_0"].n_unique(), groups[log.keys["segment"]].n_unique())
    sizes.require_few_pairs(log, max(len(pairs), len(offers)))
    db.store("raw_slices", slices.with_columns(in_period=kept[slices["slice_code"].to_numpy()]))
    outside = outside.select("group_code", rows_outside="rounds")
    db.store("raw_groups", groups.drop("rounds").join(outside, "group_code", "left"))
    db.store("raw_pairs", pairs)
    db.store("raw_offers", offers.drop("rounds").rename({"offered_id": "spelling_code"}))


@step(makes={"raw_bins": "temp"})
def count_bins(db: Database, spellings: Spellings) -> None:
    counts = (View(one.read(), {}).total(BIN_KEYS, COUNTS) for one in spellings.bins)
    total = added_up(counts, BIN_KEYS, COUNTS)
    db.store("raw_bins", pl.DataFrame(dict(total.columns)).filter(fault=0))
