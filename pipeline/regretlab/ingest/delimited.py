"""Finds the header of a table below any title, and splits delimited rows.

The parser is Python's. Those of PyArrow, Polars and DuckDB are quicker, but each either lets a
stray quote swallow rows or misreads a quote that follows spaces.
"""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.ingest.files import InputFile
from regretlab.ingest.text import not_utf8, read_lines

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # lines
LONGEST_FIELD = 16 << 20  # characters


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
    with closing(read_lines(file)) as lines:
        first = list(islice(lines, HEADER_WITHIN))
        candidates = [header for mark in DELIMITERS for header in _candidates(first, mark)]
        candidates.sort(key=lambda header: header.lines)
        best = max(candidates, key=lambda one: header_score(one.names, expected), default=None)
        if best and "\0" in "".join(best.names):  # in UTF-16, every other byte is one
            raise not_utf8(file)
        if best and "".join(best.names).strip():
            return best
        if any(line.strip(DELIMITERS + " \r\n") for part in (first, lines) for line in part):
            raise InputError(f"{file.location} has no header in its first {HEADER_WITHIN} lines.")
    return Header(0, ",", [])


def read_rows(file: InputFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header that is not blank, with the line on which it starts."""
    start, line = header.lines + 1, ""
    with closing(read_lines(file)) as lines:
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
