"""What the scan found out about slates, as tables for the queries that read the log again."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column
from regretlab.rounds.slates import Slates, with_own_offers
from regretlab.scan.passes import Aggregate
from regretlab.scan.slates.passes import SlateRounds
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

KEY = {"slate_hash": pa.int64(), "position": pa.int16()}
MUS = Aggregate(("mu", "mu_star"), ())


@step(reads=["pairs"], makes={"slate_verdicts": "temp"})
def list_slate_verdicts(db: Database, rounds: SlateRounds) -> None:
    """One row for each slate of the period."""

    def verdicts(block: Block) -> dict[str, Column]:
        slates = Slates(block)
        flaws = block.columns.get("flaw", np.zeros(len(block), np.int8))
        slices = slates.reduce(np.maximum, block["slice_id"])
        return _key(block.take(slates.firsts)) | {"slice_id": slices, "flaw": flaws[slates.firsts]}

    sound = rounds.each(db, (), lambda view: view.block)
    blocks = filter(len, chain(sound, rounds.labeller.rejected))
    columns = {"slate_hash": pa.int64(), "slice_id": pa.int32(), "flaw": pa.int8()}
    _store(db, "slate_verdicts", map(verdicts, blocks), columns)


@step(reads=MUS.reads, makes={"slate_mus": "temp"})
def list_slate_mus(db: Database, rounds: SlateRounds) -> None:
    parts = rounds.each(
        db, MUS.keys, lambda view: _key(view.block) | {n: view[n] for n in MUS.keys}
    )
    _store(db, "slate_mus", parts, KEY | dict.fromkeys(MUS.keys, pa.float64()))


@step(reads=["pairs", "offered_labels"], makes={"slate_offers": "temp"})
def list_slate_offers(db: Database, settings: Settings, rounds: SlateRounds) -> None:
    """What each row's propensity was a choice among, and each item's μ there under scores."""
    labels = db.arrow("offered_labels").sort_by("offered_id")["action"].combine_chunks()
    labels = pa.concat_arrays([labels, pa.nulls(1, labels.type)])  # a blank comes last

    def listed(block: Block) -> dict[str, object]:
        rows = rounds.offers_at_each_row(block)
        offers = with_own_offers(rows).offers if "offer" in rows.columns else rows.offers
        assert offers
        items = {"offered": labels.take(offers.actions)}
        if offers.scores is not None:
            effects = rounds.labeller.effects_at(block["position"])
            items["offer_scores"] = offers.scores * effects.repeat(offers.sizes)
        lists = {name: pa.ListArray.from_arrays(offers.edges, one) for name, one in items.items()}
        return _key(block) | {"place": Slates(block).places()} | lists

    columns = KEY | {"place": pa.int64(), "offered": pa.list_(labels.type)}
    columns |= {"offer_scores": pa.list_(pa.float64())} if settings.scores else {}
    _store(db, "slate_offers", rounds.each(db, (), lambda view: listed(view.block)), columns)


def _key(block: Block) -> dict[str, Any]:
    return {"slate_hash": block["slate"], "position": block.columns.get("position")}


def _store(
    db: Database, table: str, parts: Iterable[Mapping[str, Any]], columns: Mapping[str, pa.DataType]
) -> None:
    schema = pa.schema(columns)
    batches = (pa.table([part[name] for name in columns], schema=schema) for part in parts)
    db.store(table, schema.empty_table(), batches)
