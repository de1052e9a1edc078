"""Makes a table's file look like any other: its live rows, under the table's present names."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.ingest.input_file import InputFile, TableEntry
from regretlab.ingest.stores import disk

BATCH_ROWS = 1 << 19

Match = tuple[pa.Field, pa.Field | None]  # a field of the table, and the file's field that holds it


@dataclass(frozen=True)
class FileInTable:
    """`stored` is the file's own schema. `wanted` are folded names or paths, or None for all."""

    file: InputFile
    entry: TableEntry
    stored: pa.Schema
    wanted: Collection[str] | None

    @cached_property
    def columns(self) -> list[Match]:
        """Those that are wanted, but for any that only the partition gives."""
        fields = list(self.stored)
        wanted = (one for one in self.entry.columns if self._is_wanted(one.name))
        matches = ((one, self.entry.find(one, fields)) for one in wanted)
        return [(one, own) for one, own in matches if own or one.name not in self.entry.partitions]

    @property
    def names(self) -> list[str]:
        """Those of all the table's columns, but for any that only the partition gives."""
        fields, partitions = list(self.stored), self.entry.partitions
        columns = self.entry.columns
        return [
            one.name
            for one in columns
            if one.name not in partitions or self.entry.find(one, fields)
        ]

    @property
    def absent(self) -> list[str]:
        """The wanted columns that the table gained after this file was written."""
        return [column.name for column, own in self.columns if own is None]

    @property
    def is_plain(self) -> bool:
        """Whether it can be read in place, with NULL for what is absent."""
        held = {own.name for _, own in self.columns if own}
        has_dropped = any(self._is_wanted(name) for name in set(self.stored.names) - held)
        return not (self.entry.deletions or has_dropped) and all(
            self._is_alike(column, own)
            if own
            else not column.type.num_fields and self.entry.defaults.get(column.name) is None
            for column, own in self.columns
        )

    @property
    def fingerprint(self) -> str:
        """All that shapes the copy, beside the file's own content."""
        defaults = [self.entry.defaults.get(name) for name in self.absent]
        deletions = self.entry.deletions and self.entry.deletions.fingerprint
        return repr(([self._origin(*match) for match in self.columns], defaults, deletions))

    def copy(self, target: Path, most_rows: int | None = None) -> None:
        batches = self._live_batches(min(most_rows or BATCH_ROWS, BATCH_ROWS))
        first = next(batches)
        with pq.ParquetWriter(target, first.schema, store_schema=False) as writer:
            rows = 0
            for batch in batches:
                writer.write_batch(batch)
                if most_rows and (rows := rows + len(batch)) >= most_rows:
                    break
        batches.close()

    def _live_batches(self, size: int) -> Generator[pa.RecordBatch, None, None]:
        """The first is empty, and gives the schema."""
        with self._explained(), self.file.open() as stream:
            # In nanoseconds, Spark's INT96 would overflow for a date such as 9999-12-31.
            parquet = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            is_live = np.ones(sum(group.num_rows for group in groups), bool)
            if self.entry.deletions:
                is_live[np.asarray(self.entry.deletions.rows(), np.int64)] = False
            yield self._as_in_table(pa.RecordBatch.from_pylist([], parquet.schema_arrow))
            names = [own.name for _, own in self.columns if own] or self.stored.names[:1]
            start = 0
            for batch in parquet.iter_batches(size, columns=names):
                yield self._as_in_table(batch.filter(is_live[start : start + len(batch)]))
                start += len(batch)

    def _as_in_table(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = {
            column.name: self._conformed(batch[own.name], column.type)
            if own
            else _repeated(self.entry.defaults.get(column.name), column.type, len(batch))
            for column, own in self.columns
        }
        return pa.record_batch(columns or {"regretlab_rows": pa.nulls(len(batch), pa.bool_())})

    def _conformed(self, values: pa.Array, wanted: pa.DataType) -> pa.Array:
        """With the table's names at every depth. Values keep their types, as in any other file."""
        parts = self._parts(wanted, values.type)
        if not parts:
            is_instant = pa.types.is_timestamp(values.type) and getattr(wanted, "tz", None)
            return values.cast(pa.timestamp(values.type.unit, "UTC")) if is_instant else values
        if pa.types.is_struct(wanted):
            fields = [
                self._conformed(values.field(own.name), part.type)
                if own
                else pa.nulls(len(values), part.type)
                for part, own in parts
            ]
            return pa.StructArray.from_arrays(fields, wanted.names, mask=values.is_null())
        if pa.types.is_map(wanted):
            keys = self._conformed(values.keys, wanted.key_type)
            items = self._conformed(values.items, wanted.item_type)
            return pa.MapArray.from_arrays(values.offsets, keys, items, mask=values.is_null())
        lists = values.cast(pa.large_list(values.type.value_field))
        items = self._conformed(lists.values, wanted.value_type)
        return pa.LargeListArray.from_arrays(lists.offsets, items, mask=lists.is_null())

    def _parts(self, wanted: pa.DataType, stored: pa.DataType) -> Sequence[Match]:
        if pa.types.is_struct(wanted) and pa.types.is_struct(stored):
            return [(one, self.entry.find(one, stored.fields)) for one in wanted.fields]
        if pa.types.is_map(wanted) and pa.types.is_map(stored):
            return [(wanted.key_field, stored.key_field), (wanted.item_field, stored.item_field)]
        if hasattr(wanted, "value_field") and hasattr(stored, "value_field"):
            return [(wanted.value_field, stored.value_field)]
        return ()

    def _is_alike(self, column: pa.Field, own: pa.Field | None, *, named: bool = True) -> bool:
        """Writers differ in what they call the items of a list, so those go by no name."""
        if own is None or (named and own.name != column.name):
            return False
        is_struct, parts = pa.types.is_struct(own.type), self._parts(column.type, own.type)
        has_dropped = is_struct and len(parts) < own.type.num_fields
        return not has_dropped and all(self._is_alike(*one, named=is_struct) for one in parts)

    def _origin(self, column: pa.Field, own: pa.Field | None) -> object:
        if own is None:
            return column.name, str(column.type)
        parts = [self._origin(*part) for part in self._parts(column.type, own.type)]
        return column.name, own.name, getattr(column.type, "tz", None), parts

    def _is_wanted(self, name: str) -> bool:
        start = f"{fold(name)}."
        return self.wanted is None or any(f"{one}.".startswith(start) for one in self.wanted)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IndexError:
            raise InputError(
                f"Its table deletes a row that {self.file.location} lacks. Repair the table."
            ) from None
        except (OSError, ValueError, pa.ArrowException) as error:
            remedy = "Restore the file, or repair the table."
            raise self.file.read_failure(error, " as its table has it", remedy) from None


def stored_schema(file: InputFile) -> pa.Schema:
    try:
        with file.open() as stream:
            return pq.read_schema(stream)
    except (OSError, pa.ArrowException) as error:
        raise file.read_failure(error, " as Parquet", "Restore the file.") from None


@contextmanager
def with_live_rows(file: InputFile) -> Iterator[InputFile]:
    """The file itself or, if it belongs to a table, a temporary copy. For small files."""
    if not file.entry:
        yield file
        return
    with TemporaryDirectory(prefix="regretlab-") as folder:
        target = Path(folder, "copy.parquet")
        FileInTable(file, file.entry, stored_schema(file), None).copy(target)
        yield disk.describe(target)


def _repeated(value: object, kind: pa.DataType, rows: int) -> pa.Array:
    return pa.nulls(rows, kind) if value is None else pa.repeat(pa.scalar(value, kind), rows)
