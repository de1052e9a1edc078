"""Keeps memory level when offers are as many as rounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow.parquet as pq

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.scan import sizes
from regretlab.scan.batches import Batch
from regretlab.settings.offers import OfferSettings
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

SAMPLE_ROWS = 50_000
PART_CELLS = 4 * 122_880  # whole row groups, as DuckDB writes them


@dataclass(frozen=True)
class Part:
    """Some rows of each of some files of cells."""

    paths: list[str]
    first_row: int = 0
    end_row: int = PART_CELLS


def seldom_repeat(db: Database, files: Sequence[LogFile]) -> bool:
    """Whether grouping rows by their offers would fill memory and save little."""
    largest = sorted(files, key=lambda file: file.rows)[-1:]
    if sum(file.rows for file in largest) <= SAMPLE_ROWS:
        return False
    with reading_rows(largest):
        sample = db.row("scan/offer_variety", layouts=by_layout(largest), rows=SAMPLE_ROWS)
    return bool(sample["share"] > 0.2)


@step(reads=["raw_cells"], makes={"raw_offers": "temp"})
def limit_offers(db: Database, log: Log) -> None:
    db.build("raw_offers", "cells/raw_offers")
    sizes.require_few_pairs(log, **db.row("cells/offer_count"))


@step()
def offer_parts(
    settings: OfferSettings, batches: list[Batch], slice_ranges: list[Row]
) -> Sequence[Part | Row]:
    """The parts in which sql/macros/offers.sql lists every action of every offer."""
    return list(_parts(batches)) if settings.has_offer_lists else slice_ranges


def _parts(batches: Sequence[Batch]) -> Iterator[Part]:
    small: list[str] = []
    held = 0
    for path in (str(batch.cells) for batch in batches):
        cells = pq.read_metadata(path).num_rows
        if cells > PART_CELLS:
            yield from (Part([path], row, row + PART_CELLS) for row in range(0, cells, PART_CELLS))
            continue
        if held + cells > PART_CELLS:
            yield Part(small)
            small, held = [], 0
        small.append(path)
        held += cells
    if small:
        yield Part(small)
