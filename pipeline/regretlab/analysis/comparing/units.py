"""Allows for units that come back: in memory where they fit, and otherwise on the engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from regretlab.analysis.comparing.grouping import EFFECTS, Entries, Grouping, Rows, sums_of
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats, Integers, places
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Groups
from regretlab.stats.returning_units import with_units
from regretlab.warehouse.database import Database

QUERIES = ("unit_count", "unit_sums", "unit_effects")
MOST_IN_MEMORY = 1_000_000  # rows of unit_rounds

CountUnits = Callable[[Grouping, Columns, Entries], Groups]


def unit_counter(
    db: Database, settings: Settings, rows: Rows, stratum: Sequence[str]
) -> CountUnits:
    """Gives the entries of some groups with their units and design effects."""
    if settings.engine != "duckdb" or db.row("compare/unit_count")["size"] > MOST_IN_MEMORY:
        return partial(_on_the_engine, db.value("engine").on(db))
    frame = db.frame("compare/unit_sums", stratum=stratum, weighted=bool(settings.weight))
    row, unit = rows.find(frame), np.unique(frame["unit"].to_numpy(), return_inverse=True)[1]
    place, first = places(unit, row)
    return partial(_in_memory, row[first], unit[first], sums_of(frame, place))


def _in_memory(
    row: Integers,
    unit: Integers,
    sums: Mapping[str, Floats],
    grouping: Grouping,
    groups: Columns,
    entries: Entries,
) -> Groups:
    return with_units(entries.groups, entries.entry_of_row.take(row), unit, sums)


def _on_the_engine(db: Database, grouping: Grouping, groups: Columns, entries: Entries) -> Groups:
    own = entries.groups
    by = [pl.Series(name, groups[name][own.group]) for name in grouping.by]
    keys = entries.strata[own.stratum].hstack(by)
    measured = db.frame("compare/unit_effects", grouping=grouping)
    measured = keys.join(measured, keys.columns, "left", nulls_equal=True, maintain_order="left")
    effects = {name: measured[name].to_numpy()[own.starts[:-1]] for name in EFFECTS}
    counted = {name: measured[name].to_numpy() for name in ("units", "unit_variance")}
    return replace(own, sums={**own.sums, **counted}, effects=effects)
