"""CSV and TSV. Values are copied as text, since a guessed type turns 007 into 7."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.names import fold, match_column
from regretlab.errors import InputError
from regretlab.ingest.copies import Copied, by_copying
from regretlab.ingest.delimited import Header, find_header, read_rows
from regretlab.ingest.files import InputFile
from regretlab.ingest.parts import Format, Request
from regretlab.ingest.text import COMPRESSED
from regretlab.messages.wording import counted
from regretlab.warehouse.database import Database

# Rows are let go in small blocks, before Python's garbage collector starts to walk them.
BLOCK_ROWS = 250
BLOCKS_IN_GROUP = 400


def copy(db: Database, file: InputFile, request: Request, target: Path) -> Copied:
    header = find_header(file, request.columns)
    kept = _kept_columns(header, request, file.location)
    schema = pa.schema((header.names[index] or "unnamed", pa.string()) for index in kept)
    rows = islice(_even_rows(file, header) if kept else (), request.most_rows)

    def batches() -> Iterator[pa.RecordBatch]:
        while block := list(islice(rows, BLOCK_ROWS)):
            yield pa.record_batch([[cells[index] for cells in block] for index in kept], schema)

    with pq.ParquetWriter(target, schema) as writer:
        while group := list(islice(batches(), BLOCKS_IN_GROUP)):
            writer.write_table(pa.Table.from_batches(group))
    return Copied(header.names)


def _kept_columns(header: Header, request: Request, location: str) -> list[int]:
    """Those that are asked for, and those that hold JSON into which a path leads."""
    holders = [
        name
        for name in header.names
        if name and any(path.startswith(f"{fold(name)}.") for path in request.columns)
    ]
    found = {match_column(name, header.names, location) for name in (*request.columns, *holders)}
    # With no column there would be no rows either, and no complaint about the missing ones.
    return sorted(map(header.names.index, filter(None, found))) or [0][: len(header.names)]


def _even_rows(file: InputFile, header: Header) -> Iterator[list[str]]:
    """The header, or every row alike, may end in a spare delimiter."""
    named = max(index + 1 for index, name in enumerate(header.names) if name.strip())
    columns, width = len(header.names), 0
    for line, cells in read_rows(file, header):
        if not width:
            fits = len(cells) >= named and not "".join(cells[columns:]).strip()
            width = len(cells) if fits else columns
        if len(cells) != width or (width > columns and "".join(cells[columns:]).strip()):
            raise InputError(
                f"{file.location}, line {line:,} has {counted(len(cells), 'field')} under a header"
                f" of {columns}. Give every row the same fields, with quotes around any"
                " that holds the delimiter. If the file was cut short, export it again."
            )
        yield cells


FORMAT = Format("csv", r".*\.(csv|tsv)" + COMPRESSED, by_copying(copy))
