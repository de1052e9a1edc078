"""Converts a JSON Lines log to Parquet. Values become text, so that types may be mixed."""

import json
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.names import fold, match_column
from regretlab.errors import InputError
from regretlab.ingest.delimited import read_lines
from regretlab.ingest.files import InputFile
from regretlab.messages.wording import quoted
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading

BLOCK_LINES = 50_000
LINES = pa.schema({"line": pa.int64(), "text": pa.string()})


def convert(
    db: Database, file: InputFile, wanted: Collection[str], computed: Collection[str], target: Path
) -> list[str]:
    """Write the wanted fields, and return the names of all. `computed` ones keep their nesting."""
    lines = target.with_name(f"raw{target.name}")  # not tmp_, which DuckDB uses to replace a file
    _write_lines(file, lines)
    with reading([file.location]):
        names = _field_names(db, file, str(lines))
        found = filter(None, (match_column(name, names, file.location) for name in wanted))
        structure: dict[str, Any] = dict.fromkeys(list(found) or ["none"], "VARCHAR")
        for name in structure:
            if fold(name) in computed:
                structure[name] = _nesting(db, str(lines), name)
        db.write_parquet(
            "ingest/json_fields", target, path=str(lines), structure=json.dumps(structure)
        )
    lines.unlink()
    return names


def _write_lines(file: InputFile, target: Path) -> None:
    numbered = (pair for pair in enumerate(read_lines(file), 1) if not pair[1].isspace())
    with pq.ParquetWriter(target, LINES, use_dictionary=False) as writer:
        while block := list(islice(numbered, BLOCK_LINES)):
            writer.write_table(pa.table(list(zip(*block, strict=True)), schema=LINES))


def _field_names(db: Database, file: InputFile, path: str) -> list[str]:
    names: dict[str, None] = {}
    for row in db.rows("ingest/json_keys", path=path):
        place, keys = f"{file.location}, line {row['line']:,}", row["keys"]
        if keys is None:
            raise InputError(
                f"{place} is not one whole JSON object. Write one object on each line, with no"
                " array around them. If the file was cut short, export it again."
            )
        for key in (key for key in keys if keys.count(key) > 1):
            raise InputError(f"{place} has the key {quoted(key)} twice. Keep one.")
        names |= dict.fromkeys(keys)
    return list(names)


def _nesting(db: Database, path: str, name: str) -> object:
    pointer = "/" + name.replace("~", "~0").replace("/", "~1")
    found = db.row("ingest/json_structure", path=path, pointer=pointer)
    # Parquet would hold a HUGEINT as a double.
    wide = {"HUGEINT": "VARCHAR"} if found["has_long_numbers"] else {}
    types = {"JSON": "VARCHAR", "HUGEINT": "BIGINT"} | (wide or {"UBIGINT": "BIGINT"})

    def storable(structure: Any) -> Any:
        if isinstance(structure, dict):
            return {key: storable(part) for key, part in structure.items()}
        if isinstance(structure, list):
            return list(map(storable, structure))
        return types.get(structure, structure)

    structure = json.loads(found["structure"])
    return "VARCHAR" if isinstance(structure, str) else storable(structure)
