"""Converts a CSV or TSV log to Parquet, as text, since a guessed type turns 007 into 7."""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from regretlab.domain.names import match_column
from regretlab.errors import InputError
from regretlab.ingest.delimited import Header, find_header, open_bytes, read_rows
from regretlab.ingest.files import InputFile
from regretlab.messages.wording import counted

BLOCK_BYTES = 8 << 20
BLOCK_ROWS = 100_000


class _IrregularError(Exception):
    """The quick reader met something that it could misread, or cannot explain."""


def convert(file: InputFile, wanted: Collection[str], target: Path) -> list[str]:
    """Write the wanted columns, and return the names of all."""
    header = find_header(file, wanted)
    found = filter(None, (match_column(name, header.names, file.location) for name in wanted))
    # With no column there would be no rows either, and no complaint about the missing ones.
    kept = sorted(map(header.names.index, found)) or list(range(len(header.names)))[:1]
    schema = pa.schema((header.names[index] or "unnamed", pa.string()) for index in kept)
    try:
        _write(_quickly(file, header, kept) if kept else [], schema, target)
    except _IrregularError:
        _write(_carefully(file, header, kept), schema, target)
    return header.names


def _write(blocks: Iterable[list[pa.Array]], schema: pa.Schema, target: Path) -> None:
    with pq.ParquetWriter(target, schema) as writer:
        for columns in blocks:
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _quickly(file: InputFile, header: Header, kept: list[int]) -> Iterator[list[pa.Array]]:
    names = [str(index) for index in range(len(header.names))]
    options = (
        arrow_csv.ReadOptions(block_size=BLOCK_BYTES, skip_rows=header.lines, column_names=names),
        arrow_csv.ParseOptions(delimiter=header.delimiter, newlines_in_values=True),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    try:
        with open_bytes(file) as stream, arrow_csv.open_csv(stream, *options) as blocks:
            for block in blocks:
                if any(map(_may_be_misquoted, block.columns)):
                    raise _IrregularError
                yield _without_blank_rows(block).select(kept).columns
    except (OSError, pa.ArrowException):
        raise _IrregularError from None


def _may_be_misquoted(values: pa.Array) -> bool:
    """PyArrow lets a stray quote swallow rows, and overlooks a quote that follows a space."""
    text = values.buffers()[2].to_pybytes()
    if b"\n" in text or b"\r" in text:
        return True
    return b' "' in text and bool(pc.any(pc.match_substring_regex(values, '^ +"')).as_py())


def _without_blank_rows(block: pa.RecordBatch) -> pa.RecordBatch:
    def filled(values: pa.Array) -> pa.Array:
        return pc.not_equal(pc.utf8_trim_whitespace(values), "")

    if pc.all(filled(block.column(0))).as_py():
        return block
    return block.filter(reduce(pc.or_, map(filled, block.columns)))


def _carefully(file: InputFile, header: Header, kept: list[int]) -> Iterator[list[pa.Array]]:
    rows = ([cells[index] for index in kept] for cells in _even_rows(file, header))
    while block := list(islice(rows, BLOCK_ROWS)):
        yield [pa.array(values, pa.string()) for values in zip(*block, strict=True)]


def _even_rows(file: InputFile, header: Header) -> Iterator[list[str]]:
    """The header, or every row alike, may end in a spare delimiter."""
    named = max(index + 1 for index, name in enumerate(header.names) if name.strip())
    width = 0
    for line, cells in read_rows(file, header):
        if not width:
            fits = len(cells) >= named and not "".join(cells[len(header.names) :]).strip()
            width = len(cells) if fits else len(header.names)
        if len(cells) != width or "".join(cells[len(header.names) :]).strip():
            raise InputError(
                f"{file.location}, line {line:,} has {counted(len(cells), 'field')} under a header"
                f" of {len(header.names)}. Give every row the same fields, with quotes around any"
                " that holds the delimiter. If the file was cut short, export it again."
            )
        yield cells
