"""Allows for units that come back: a few thousand of them at a time, or else on Spark."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.analysis.comparing.grouping import EFFECTS, Entries, Grouping, Rows
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column
from regretlab.rounds.storage import Stored, write_blocks
from regretlab.settings import Settings
from regretlab.stats.adjustment import SUMS
from regretlab.stats.arrays import Floats
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Groups
from regretlab.stats.returning_units import UnitRows, with_units
from regretlab.warehouse.database import Database

QUERIES = ("rounds_by_unit", "unit_effects")
STREAMED_ROWS = 1 << 19
PART_ROWS = 1 << 15  # keeps a part's arrays within the processor's cache

CountUnits = Callable[[Grouping, Columns, Entries], Groups]


def unit_counter(
    db: Database, settings: Settings, rows: Rows, stratum: Sequence[str]
) -> CountUnits:
    """Gives the entries of some groups with their units and design effects."""
    if settings.engine != "duckdb":
        return partial(_on_the_engine, db.value("engine").on(db))
    ordered = db.connection.sql(db.sql("compare/rounds_by_unit", stratum=stratum))
    blocks = (_block(one, rows) for one in _whole_units(ordered.to_arrow_reader(STREAMED_ROWS)))
    path = db.value("output").scratch / "rounds_by_unit"
    return partial(_in_parts, write_blocks(path, (("units", block) for block in blocks)))


def _whole_units(chunks: Iterable[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
    """The same rows, cut only between units."""
    held = pl.DataFrame()
    for chunk in chunks:
        held = held.vstack(pl.DataFrame(chunk))
        if whole := held["unit_hash"].search_sorted(held[-1, "unit_hash"]):
            yield held[:whole]
            held = held[whole:]
    if held.height:
        yield held


def _block(rounds: pl.DataFrame, rows: Rows) -> Block:
    values = {one.name: one.to_numpy() for one in rounds if one.dtype == pl.Float64}
    unit, row = rounds["unit_hash"].rle_id().to_numpy(), rows.find(rounds).astype(np.int32)
    return Block({"unit": unit, "row": row, **values})


def _in_parts(
    blocks: Sequence[Stored], grouping: Grouping, groups: Columns, entries: Entries
) -> Groups:
    def parts() -> Iterator[UnitRows]:
        for stored in blocks:
            block = stored.read()
            unit = block["unit"]
            starts = np.unique(unit.searchsorted(unit[::PART_ROWS]))
            for own in map(slice, starts, [*starts[1:], unit.size]):
                part = {name: column[own] for name, column in block.columns.items()}
                yield UnitRows(entries.entry_of_row.take(part["row"]), part["unit"], _terms(part))

    return with_units(entries.groups, parts)


def _terms(rounds: dict[str, Column]) -> dict[str, Floats]:
    """What each round adds to each sum. Without weights, sums that are equal share an array."""
    weight = rounds.get("weight", np.ones(rounds["gap"].size))

    def weighed(values: Floats) -> Floats:
        return values * weight if "weight" in rounds else values

    terms = {"weight": weight, "weight_w2": weighed(weight)}
    for measure, (total, total_w2, squares_w2) in SUMS.items():
        own = weighed(rounds[measure])
        terms |= {total: own, total_w2: weighed(own), squares_w2: own**2}
    return terms


def _on_the_engine(db: Database, grouping: Grouping, groups: Columns, entries: Entries) -> Groups:
    own = entries.groups
    by = [pl.Series(name, groups[name][own.group]) for name in grouping.by]
    keys = entries.strata[own.stratum].hstack(by)
    measured = db.frame("compare/unit_effects", grouping=grouping)
    measured = keys.join(measured, keys.columns, "left", nulls_equal=True, maintain_order="left")
    effects = {name: measured[name].to_numpy()[own.starts[:-1]] for name in EFFECTS}
    counted = {name: measured[name].to_numpy() for name in ("units", "unit_variance")}
    return replace(own, sums={**own.sums, **counted}, effects=effects)
