"""CSV in which a label from the data can never be a formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    import pyarrow as pa

FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)\s*[=+\-@]")
# Outside quotes, a spreadsheet may start a new cell at these, which the csv module leaves bare.
SEPARATOR = re.compile(r"[\t\r;]")


def write_csv(names: Sequence[str], rows: Iterable[Sequence[object]], stream: TextIO) -> None:
    plain = csv.writer(stream, lineterminator="\n")
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([names], rows):
        risky = any(isinstance(value, str) and SEPARATOR.search(value) for value in row)
        (quoting if risky else plain).writerow(map(_cell, row))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def rows_of(result: "pa.RecordBatchReader") -> Iterator[tuple[object, ...]]:
    for batch in result:
        for start in range(0, len(batch), 10_000):  # Python objects take far more room
            columns = batch.slice(start, 10_000).columns
            yield from zip(*(column.to_pylist() for column in columns), strict=True)
