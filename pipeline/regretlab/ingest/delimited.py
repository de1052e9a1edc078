"""Opens text, finds the header of a table below any title, and splits delimited rows."""

import csv
import io
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.ingest.files import InputFile

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # lines


@dataclass(frozen=True)
class Header:
    lines: int  # up to and including the header
    delimiter: str
    names: list[str]


def open_bytes(file: InputFile) -> pa.NativeFile:
    compression = {".gz": "gzip", ".zst": "zstd"}.get(file.name.suffix.lower())
    return pa.input_stream(file.open(), compression=compression, buffer_size=1 << 20)


def read_lines(file: InputFile) -> Generator[str, None, None]:
    not_utf8 = f'{file.location} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
    try:
        with io.TextIOWrapper(open_bytes(file), encoding="utf-8-sig", newline="") as text:
            for line in text:
                if "\0" in line:
                    raise InputError(not_utf8)
                yield line
    except UnicodeDecodeError:
        raise InputError(not_utf8) from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {file.location}: {error}. Export it again.") from None


def header_score(cells: Sequence[str], expected: Collection[str]) -> tuple[int, int]:
    """The header is the first row with the most expected names, and then the most cells."""
    filled = [fold(cell) for cell in cells if cell.strip()]
    return len(set(filled) & set(map(fold, expected))), len(filled)


def find_header(file: InputFile, expected: Collection[str]) -> Header:
    with closing(read_lines(file)) as lines:
        first = list(islice(lines, HEADER_WITHIN))
        candidates = [header for mark in DELIMITERS for header in _candidates(first, mark)]
        candidates.sort(key=lambda header: header.lines)
        best = max(candidates, key=lambda one: header_score(one.names, expected), default=None)
        if best and "".join(best.names).strip():
            return best
        if any(line.strip(DELIMITERS + " \r\n") for part in (first, lines) for line in part):
            raise InputError(f"{file.location} has no header in its first {HEADER_WITHIN} lines.")
    return Header(0, ",", [])


def read_rows(file: InputFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header that is not blank, with the line on which it starts."""
    start = header.lines + 1
    with closing(read_lines(file)) as lines:
        reader = _reader(islice(lines, header.lines, None), header.delimiter)
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield start, cells
                start = header.lines + reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{file.location}, line {start:,} has a quote that is not closed where its field"
                f' ends ({error}). Close it, and write a quote inside a quoted field as "".'
            ) from None


def _candidates(lines: Sequence[str], delimiter: str) -> Iterator[Header]:
    reader = _reader(lines, delimiter)
    while reader.line_num < len(lines):
        with suppress(csv.Error):  # a title, or the wrong delimiter
            names = next(reader)
            yield Header(reader.line_num, delimiter, names)


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    # Unless it is strict, a stray quote swallows the rows after it.
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
