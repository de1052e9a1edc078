"""CSV and TSV. Values are copied as text, since a guessed type turns 007 into 7.

The parser is Python's. Those of PyArrow, Polars and DuckDB are quicker, but each either lets a
stray quote swallow rows or misreads a quote that follows spaces.
"""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.names import fold, match_column
from regretlab.errors import InputError
from regretlab.ingest.input_file import COMPRESSED, InputFile
from regretlab.ingest.opened_file import Contents, Format, Request, by_copying
from regretlab.messages.wording import counted
from regretlab.warehouse.database import Database

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # lines
LONGEST_FIELD = 16 << 20  # characters
# Rows are let go in small blocks, before Python's garbage collector starts to walk them.
BLOCK_ROWS = 250
BLOCKS_IN_GROUP = 400


@dataclass(frozen=True)
class Header:
    lines: int  # up to and including the header
    delimiter: str
    names: list[str]


def header_score(cells: Sequence[str], expected: Collection[str]) -> tuple[int, int]:
    """The header is the first row with the most expected names, and then the most cells.

    Where nothing is expected, words stand in for names, since a heading may be blank.
    """
    filled = [fold(cell) for cell in cells if cell.strip()]
    if not expected:
        return sum(cell[0].isalpha() or cell[0] == "_" for cell in filled), bool(filled)
    return len(set(filled) & set(map(fold, expected))), len(filled)


def find_header(file: InputFile, expected: Collection[str]) -> Header:
    with closing(file.lines()) as lines:
        first = list(islice(lines, HEADER_WITHIN))
        candidates = [header for mark in DELIMITERS for header in _candidates(first, mark)]
        candidates.sort(key=lambda header: header.lines)
        best = max(candidates, key=lambda one: header_score(one.names, expected), default=None)
        if best and "\0" in "".join(best.names):  # in UTF-16, every other byte is one
            raise file.not_utf8()
        if best and "".join(best.names).strip():
            return best
        if any(line.strip(DELIMITERS + " \r\n") for part in (first, lines) for line in part):
            raise InputError(f"{file.location} has no header in its first {HEADER_WITHIN} lines.")
    return Header(0, ",", [])


def read_rows(file: InputFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header that is not blank, with the line on which it starts."""
    start, line = header.lines + 1, ""
    with closing(file.lines()) as lines:
        below = ((line := one) for one in islice(lines, header.lines, None))
        reader = _reader(below, header.delimiter)
        while True:
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                # Text after a closing quote, as in "a" , is harmless if the row ends on its line.
                alone = header.lines + reader.line_num == start and len(line) < LONGEST_FIELD
                if alone:
                    cells = next(_reader([line + "\n"], header.delimiter, strict=False))
                if not alone or cells[-1].endswith("\n"):
                    raise InputError(
                        f"{file.location}, line {start:,} has a quote that is not closed where its"
                        f" field ends ({error}). Close it, and write a quote inside a quoted field"
                        ' as "".'
                    ) from None
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield start, cells
            start = header.lines + reader.line_num + 1


def _candidates(lines: Sequence[str], delimiter: str) -> Iterator[Header]:
    reader = _reader(lines, delimiter)
    while reader.line_num < len(lines):
        with suppress(csv.Error):  # a title, or the wrong delimiter
            names = next(reader)
            yield Header(reader.line_num, delimiter, names)


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_FIELD))
    # Unless it is strict, a stray quote swallows the rows after it.
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def copy(db: Database, file: InputFile, request: Request, target: Path) -> Contents:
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
    return Contents(header.names)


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
