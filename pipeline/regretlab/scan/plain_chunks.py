"""The columns of a batch's rows as Arrow arrays, for the plain reader.

PyArrow reads those that are stored as they are needed. SQL gives any that is derived or of another
type, and says which rows `where` keeps. Rows are numbered from 0 through all the batch's files.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from regretlab.domain.log import Layout, LogFile
from regretlab.domain.names import fold
from regretlab.domain.zones import steady_offset
from regretlab.rounds.keys import Column
from regretlab.scan.batches import Batch
from regretlab.scan.encoding import BLOCK_ITEMS, BLOCK_ROWS, INTEGERS, LABELS, STREAMED_ROWS
from regretlab.scan.plain_steps import stepped_columns
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

Chunk = dict[str, pa.Array]  # by key, with each row's NUMBER

NUMBER = "row_number"
CONVERTED = "scan/converted_columns"
NUMBERS = ("DOUBLE", "BOOLEAN", *INTEGERS)
WALL_TIMES = ("TIMESTAMP", "TIMESTAMP_NS")
LABELLED = ("policy", "segment", "context", "action", "candidate")
PLAIN_TYPES = {
    **dict.fromkeys(LABELLED, LABELS),
    **dict.fromkeys(("reward", "weight", "propensity"), NUMBERS),
    "position": INTEGERS,
    "time": ("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS", *WALL_TIMES, *INTEGERS),
    "available": tuple(f"{name}[]" for name in ("VARCHAR", *INTEGERS)),
    "scores": ("DOUBLE[]", "FLOAT[]"),
}
LISTS = ("available", "scores")
CODED = (*LABELLED, "available", "text")  # read by way of their dictionaries


class OutOfOrderError(Exception):
    """SQL gave its columns in another order than the files have their rows."""


def as_stored(layout: Layout) -> dict[str, str]:
    """By key, the name in the file of each column that needs no conversion."""
    in_file = _in_file(layout)
    return {
        key: in_file[column.name]
        for key, column in layout.roles
        if column.name in in_file and column.type in PLAIN_TYPES.get(key.partition("_")[0], ())
    }


def chunks(db: Database, settings: Settings, batch: Batch, keys: Sequence[str]) -> Iterator[Chunk]:
    """The key `time` gives ticks, or -1 where there is none."""
    layout, ahead = batch.layout, _zone_ahead(batch, settings.timezone)
    stored = as_stored(layout)
    if ahead is None:
        stored.pop("time", None)
    names = {key: stored[key] for key in keys if key in stored}
    stepped, inputs = stepped_columns(layout, _in_file(layout))
    stepped = {key: stepped[key] for key in keys if key in stepped}
    others = [key for key in keys if key not in names | stepped]
    names |= {key: inputs[key] for one in stepped.values() for key in one.keys & {*inputs}}
    values = batch.scan_values() | {"keys": others, "may_reorder": _may_reorder(layout)}
    # No footer says how long the lists from SQL are, so those come a few rows at a time.
    most = BLOCK_ROWS if {*others}.isdisjoint(LISTS) else STREAMED_ROWS
    with closing(db.stream(CONVERTED, min(most, 8 * STREAMED_ROWS), **values)) as stream:
        converted = _Converted(batch, stream) if others or layout.where else None
        for rows in _gathered(_pieces(batch, names, converted, most)):
            arrays = dict(zip(rows.schema.names, rows.columns, strict=True))
            if "time" in arrays:
                arrays["time"] = _ticks(arrays["time"], ahead if "time" in stored else None)
            yield arrays | {key: one.of(arrays) for key, one in stepped.items()}


def row_numbers(batch: Batch, rows: pa.RecordBatch) -> Column:
    """From `file_row`, and a `path` that is coded in the order of the batch's files."""
    numbers: Column = batch.starts.take(rows["path"].indices) + rows["file_row"].to_numpy() - 1
    return numbers


def located(batch: Batch, numbers: Column) -> pa.Table:
    """The opposite of `row_numbers`."""
    file = batch.starts.searchsorted(numbers, "right") - 1
    paths = pa.array([one.path for one in batch.files]).take(file)
    return pa.table({"path": paths, "file_row": numbers - batch.starts[file] + 1})


class _Converted:
    """Deals out the rows that SQL gives, in order."""

    def __init__(self, batch: Batch, stream: Iterator[pa.RecordBatch]) -> None:
        self._batch, self._stream = batch, filter(len, stream)
        self._held: list[pa.RecordBatch] = []
        self._last = -1

    def has_any_before(self, end: int) -> bool:
        if not self._held:
            self._read_up_to(self._last + 1)
        return bool(self._held and self._held[0][NUMBER][0].as_py() < end)

    def before(self, end: int) -> pa.RecordBatch | None:
        """The rows that have not been dealt yet, if there are any."""
        if not self.has_any_before(end):
            return None
        self._read_up_to(end)
        *whole, last = self._held
        cut = int(last[NUMBER].to_numpy().searchsorted(end))
        self._held = [last[cut:]] if cut < len(last) else []
        return pa.concat_batches([*whole, last[:cut]])

    def _read_up_to(self, number: int) -> None:
        while self._last < number and (rows := next(self._stream, None)) is not None:
            numbers = row_numbers(self._batch, rows)
            if numbers[0] <= self._last or (numbers[1:] <= numbers[:-1]).any():
                raise OutOfOrderError
            own = rows.drop_columns(["path", "file_row"])
            self._held.append(own.append_column(NUMBER, pa.array(numbers)))
            self._last = numbers[-1]


def _pieces(
    batch: Batch, names: Mapping[str, str], converted: _Converted | None, most: int
) -> Iterator[pa.RecordBatch]:
    """Each has rows of one row group."""
    coded = {name for key, name in names.items() if key.partition("_")[0] in CODED}
    columns = {*names.values()}
    first, groups = 0, (group for file in batch.files for group in _row_groups(file, coded))
    for file, group, rows, size in groups:
        if converted and not converted.has_any_before(first + rows):
            first += rows
            continue
        for stored in file.iter_batches(min(size, most), [group], columns, use_threads=False):
            start, first = first, first + len(stored)
            if converted:
                own = converted.before(first)
            else:
                own = pa.record_batch({NUMBER: np.arange(start, first)})
            if own is None:
                continue
            if len(own) < len(stored):
                stored = stored.take(own[NUMBER].to_numpy() - start)
            for key, name in names.items():
                own = own.append_column(key, stored[name])
            yield own


def _row_groups(source: LogFile, coded: set[str]) -> Iterator[tuple[pq.ParquetFile, int, int, int]]:
    """The open file, and each group's number, its rows, and how many of them fill a block."""
    with source.fetch() if source.fetch else pa.OSFile(source.path) as stream:
        metadata = pq.read_metadata(stream)
        leaves = [metadata.schema.column(place).path for place in range(metadata.num_columns)]
        codes = [one for one in leaves if one in coded or one.rsplit(".", 2)[0] in coded]
        # A store is asked for all of a group's columns at once.
        at_once = bool(source.fetch)
        file = pq.ParquetFile(stream, metadata=metadata, read_dictionary=codes, pre_buffer=at_once)
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            items = max((group.column(leaves.index(one)).num_values for one in codes), default=0)
            size = min(BLOCK_ROWS, BLOCK_ITEMS * group.num_rows // max(items, 1)) or 1
            yield file, number, group.num_rows, size


def _gathered(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Small pieces are joined, since few of their own rounds would be alike."""
    held: list[pa.RecordBatch] = []
    filled = 0.0
    for piece in pieces:
        items = [len(piece[key].values) for key in LISTS if key in piece.schema.names]
        share = max(len(piece) / BLOCK_ROWS, max(items, default=0) / BLOCK_ITEMS)
        if held and filled + share > 1:
            yield _end_to_end(held)
            held, filled = [], 0.0
        held.append(piece)
        filled += share
    if held:
        yield _end_to_end(held)


def _end_to_end(pieces: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    return pieces[0] if len(pieces) == 1 else pa.concat_batches(pieces)


def _zone_ahead(batch: Batch, zone: str) -> int | None:
    """How far the stored times are ahead of UTC. It is None if that changes."""
    time = batch.layout.column("time")
    return steady_offset(zone, batch.span) if time and time.type in WALL_TIMES else 0


def _ticks(times: pa.Array, ahead: int | None) -> pa.Array:
    ticks = times.cast(pa.int64())
    unit = times.type.unit if pa.types.is_timestamp(times.type) else None  # a duration is a number
    if unit in ("ns", "ms"):
        ticks = pc.divide(ticks, 1000) if unit == "ns" else pc.multiply(ticks, 1000)
    ticks = pc.subtract(ticks, ahead) if ahead else ticks
    return ticks.fill_null(-1) if ticks.null_count else ticks


def _in_file(layout: Layout) -> dict[str, str]:
    derived = {fold(one.name) for one in layout.derived}
    return {alias: name for name, alias in layout.stored if fold(alias) not in derived}


def _may_reorder(layout: Layout) -> bool:
    expressions = [layout.where or "", *(one.sql for one in layout.derived)]
    return any(re.search(r"(?i)\bIN\b", one) for one in expressions)
