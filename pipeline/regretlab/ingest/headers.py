"""Finds the header of a delimited file or a worksheet, below any title."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TextIO

import pyarrow as pa

from regretlab.errors import InputError
from regretlab.ingest.files import InputFile
from regretlab.ingest.names import fold

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # lines


@dataclass(frozen=True)
class Header:
    line: int  # from 0
    delimiter: str
    names: list[str]


@contextmanager
def open_text(file: InputFile) -> Iterator[TextIO]:
    compression = {".gz": "gzip", ".zst": "zstd"}.get(file.name.suffix.lower())
    try:
        stream = pa.input_stream(file.location, compression=compression)
        with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as text:
            yield text
    except UnicodeDecodeError:
        raise not_utf8(file) from None
    except (OSError, csv.Error) as error:
        raise InputError(f"Cannot read {file.location}: {error}. Export it again.") from None


def not_utf8(file: InputFile) -> InputError:
    return InputError(
        f'{file.location} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
    )


def header_score(cells: Sequence[str], expected: Collection[str]) -> tuple[int, int]:
    """The header is the first row with the most expected names, and then the most cells."""
    filled = [fold(cell) for cell in cells if cell.strip()]
    return len(set(filled) & set(map(fold, expected))), len(filled)


def find_header(lines: Sequence[str], expected: Collection[str]) -> Header:
    candidates = (
        Header(number, delimiter, next(csv.reader([line], **dialect(delimiter)), []))
        for number, line in enumerate(lines[:HEADER_WITHIN])
        for delimiter in DELIMITERS
    )
    return max(
        candidates,
        key=lambda header: header_score(header.names, expected),
        default=Header(0, ",", []),
    )


def dialect(delimiter: str) -> dict[str, Any]:
    return {"delimiter": delimiter, "skipinitialspace": True}
