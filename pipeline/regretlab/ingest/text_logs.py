"""Keeps a Parquet copy of each text log, so that one scan reads every format."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from importlib.metadata import version

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.ingest.files import InputFile
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database

TYPES = ("NULL", "BIGINT", "DOUBLE", "BOOLEAN", "VARCHAR")  # narrowest first


@dataclass(frozen=True)
class Copy:
    """`names` are all the original's columns. `fits` has the types that suit each computed one."""

    path: str
    names: list[str]
    fits: dict[str, list[str]]


def copy_as_parquet(
    db: Database, cache: Cache, file: InputFile, wanted: Collection[str], computed: Collection[str]
) -> Copy:
    """`wanted` are the folded names of the columns to keep, and `computed` those used in SQL."""
    if file.format == "excel":
        raise InputError(f"{file.location} is a workbook. Save a log as CSV or Parquet.")
    key = cache_key("text", file.location, file.version, wanted, computed, version("regretlab"))
    target = cache.path(key)
    if (facts := cache.recall(key)) is None:
        from regretlab.ingest import csv_logs, json_logs  # Parquet logs need not load these

        if file.format == "jsonl":
            names = json_logs.convert(db, file, wanted, computed, target)
        else:
            names = csv_logs.convert(file, wanted, target)
        fits = {
            fold(column.name): _fitting_types(db, str(target), column.name)
            for column in pq.read_schema(target)
            if fold(column.name) in computed and column.type == pa.string()
        }
        facts = {"names": names, "fits": fits}
        cache.remember(key, facts)
    return Copy(str(target), **facts)


def common_types(copies: Iterable[Copy], labels: Collection[str]) -> dict[str, str]:
    """One type for each computed column, so that an expression means the same in every file."""
    fits: dict[str, list[str]] = {}
    for copy in copies:
        for name, types in copy.fits.items():
            fits[name] = [one for one in fits.get(name, TYPES) if one in types]
    return {
        # As labels, 1.1 and 1.10 differ.
        name: next(one for one in types if one != "DOUBLE" or name not in labels)
        for name, types in fits.items()
    }


def _fitting_types(db: Database, path: str, name: str) -> list[str]:
    fits = db.row("ingest/fitting_types", path=path, name=name)
    return [one for one in TYPES if fits.get(one) is not False]
