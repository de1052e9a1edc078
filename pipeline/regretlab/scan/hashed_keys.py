"""The ids of a table's rows as hashes: read once for each file, cached, and met a share at a time.

96 bits stand for a key: among a billion, two share them with a chance of 1 in 10^11. They are the
columns `high` and `low`, and `high` is 0 for a row that lacks part of its key.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.rounds.blocks import Block
from regretlab.rounds.hashes import Share, order_of_hashes, repeated, shares, within
from regretlab.rounds.keys import Column, constant, take
from regretlab.rounds.storage import Stored, write_blocks
from regretlab.rounds.totals import Result, in_threads
from regretlab.scan.batches import Batch
from regretlab.scan.by_file import file_keys, read_once
from regretlab.scan.text_hashes import hashed, hashing_method
from regretlab.settings import Settings
from regretlab.warehouse.cache import cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.machine import thread_count

CHUNK_ROWS, CHUNKS_A_BLOCK = 1 << 16, 16
SHARE_ROWS = 2_000_000
ROW_BITS = 32  # a row's `place` is the number of its file, and then so many bits for its own
NO_TICK = np.iinfo(np.int64).min
KEYLESS = (0, 0)  # the share of the rows that lack a key
NO_ROWS = pl.DataFrame(
    schema={"high": pl.UInt64, "low": pl.UInt32}
    | dict.fromkeys(("place", "tick"), pl.Int64)
    | {"passes": pl.Int8, "reward": pl.Float64, "several": pl.Boolean}
)


@dataclass(frozen=True)
class HashedKeys:
    """Blocks in order of `high`, each with the numbers in `files` of the files that it is of."""

    files: Sequence[LogFile]
    blocks: Sequence[tuple[Stored, Column]]

    def repeated(self, share: Share) -> Column:
        """Each `high` of the share that several rows have."""
        return repeated(block["high"][rows].copy() for block, rows, _ in self._slices(share))

    def rows(self, share: Share, among: Column | None = None) -> pl.DataFrame:
        """The share's rows in order of `high`, and whether `several` have it.

        `among` leaves out nearly all whose `high` is not one of these.
        """
        sieve = None if among is None else _sieve(among, share)
        parts = []
        for block, rows, numbers in self._slices(share):
            own = block["high"][rows]
            kept = rows.start + (np.flatnonzero(sieve(own)) if sieve else np.arange(own.size))
            columns = {name: take(column, kept) for name, column in block.columns.items()}
            place = numbers[columns.pop("file")] << ROW_BITS | columns.pop("file_row")
            parts.append(columns | {"place": place})
        if not parts:
            return NO_ROWS
        order = np.argsort(_stacked(parts, "high"), kind="stable")
        frame = pl.DataFrame({name: _stacked(parts, name).take(order) for name in parts[0]})
        high, tick = pl.col("high"), pl.col("^tick$")
        return frame.with_columns(
            pl.when(tick != NO_TICK).then(tick),
            several=high.eq_missing(high.shift()) | high.eq_missing(high.shift(-1)),
        )

    def located(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With `path` and `file_row` for `place`."""
        paths = [file.path for file in self.files]
        place = rows["place"].to_numpy()
        return pl.DataFrame(
            {
                "path": pl.Series(paths, dtype=pl.Enum(paths)).gather(place >> ROW_BITS),
                "file_row": place & (1 << ROW_BITS) - 1,
            }
        ).hstack(rows.drop("place"))

    def places(self, rows: pa.Table) -> Column:
        """The opposite of `located`."""
        numbers = _numbers(rows["path"].combine_chunks(), self.files).astype(np.int64)
        places: Column = numbers << ROW_BITS | rows["file_row"].to_numpy()
        return places

    def _slices(self, share: Share) -> Iterator[tuple[Block, slice, Column]]:
        """Copy what is kept. A view would keep its file mapped, and much of it resident."""
        for stored, numbers in self.blocks:
            block = stored.read()
            yield block, within(block["high"], share), numbers


def by_share(settings: Settings, rows: int, work: Callable[[Share], Result]) -> list[Result]:
    """Equal keys are in one share, so memory stays level however long the log.

    Each share opens every block, so there are few more than can hold `rows` whole rows between
    them. A power of two leaves no thread to do the last one alone.
    """
    count = 1 << (rows // SHARE_ROWS).bit_length()
    with_keys = [(max(first, 1), last) for first, last in shares(count)]
    return list(in_threads(work, with_keys, thread_count(settings)))


def read_keys(
    db: Database, query: str, table: Log, files: list[LogFile], *, numbers: bool = False
) -> HashedKeys:
    """The rows of a query over `files`, of which only those that the cache lacks are read."""
    settings: Settings = db.value("settings")

    def write(batch: Batch) -> Batch:
        stored = write_keys(db, db, query, table, batch.files, batch.path, numbers=numbers)
        return replace(batch, blocks=tuple(stored))

    method = hashing_method(db, numbers)
    keys = file_keys(db, query, table, files, settings.timezone)
    members = {path: cache_key("file", key, method) for path, key in keys.items()}
    number_of = {file.path: number for number, file in enumerate(files)}
    blocks = [
        (stored, np.array([number_of[file.path] for file in batch.files]))
        for batch in read_once(db, query, table, files, members, "keys", write)
        for stored in batch.blocks
    ]
    return HashedKeys(files, blocks)


def write_keys(
    db: Database,
    reader: Database,
    query: str,
    table: Log,
    files: Sequence[LogFile],
    path: Path,
    *,
    numbers: bool,
) -> list[Stored]:
    """`reader` runs the query, which gives `path`, `file_row`, `id`, and any other columns."""
    chunks = reader.stream(query, CHUNK_ROWS, log=table, layouts=by_layout(files))
    parts = (_encoded(db, chunk, files, numbers) for chunk in chunks)
    blocks = (_sorted([first, *islice(parts, CHUNKS_A_BLOCK - 1)]) for first in parts)
    return write_blocks(path, (("keys", block) for block in blocks))


def _encoded(
    db: Database, chunk: pa.RecordBatch, files: Sequence[LogFile], numbers: bool
) -> dict[str, Column]:
    arrays = dict(zip(chunk.schema.names, chunk.columns, strict=True))
    high, low = hashed(db, arrays.pop("id"), numbers=numbers)
    if "action" in arrays:
        # Crossed, or user 7 with item 9 would be user 9 with item 7.
        to_low, to_high = hashed(db, arrays.pop("action"), of_actions=True)
        high, low = np.where((high > 0) & (to_low > 0), high + to_high, 0), low + to_low
    own = {"high": high, "low": low.astype(np.uint32)}
    own["file"] = _numbers(arrays.pop("path"), files)
    own["file_row"] = arrays.pop("file_row").cast(pa.uint32()).to_numpy()
    if "tick" in arrays:
        own["tick"] = arrays.pop("tick").fill_null(NO_TICK).to_numpy()
    return own | {name: array.to_numpy(zero_copy_only=False) for name, array in arrays.items()}


def _numbers(paths: pa.Array, files: Sequence[LogFile]) -> Column:
    coded = paths.dictionary_encode()
    number_of = {file.path: number for number, file in enumerate(files)}
    numbers = np.array([number_of[path] for path in coded.dictionary.to_pylist()], np.int32)
    return numbers.take(coded.indices.to_numpy()) if len(files) > 1 else constant(0, len(paths))


def _stacked(parts: Sequence[dict[str, Column]], name: str) -> Column:
    return np.concatenate([part[name] for part in parts])


def _sorted(parts: Sequence[dict[str, Column]]) -> Block:
    high = _stacked(parts, "high")
    order = order_of_hashes(high)

    def in_order(name: str) -> Column:
        first = parts[0][name][0]
        if all((part[name] == first).all() for part in parts):
            return constant(first, order.size)
        return _stacked(parts, name).take(order)

    return Block(
        {name: high.take(order) if name == "high" else in_order(name) for name in parts[0]}
    )


def _sieve(hashes: Column, share: Share) -> Callable[[Column], Column]:
    """A test that all of `hashes` pass, and about one in 30 of the share's others."""
    first, last = share
    shift = (last - first).bit_length() - (32 * hashes.size).bit_length()
    marked = np.zeros(((last - first) >> shift) + 1, bool)
    marked[(hashes - first) >> shift] = True
    return lambda others: marked.take(((others - first) >> shift).view(np.int64))
