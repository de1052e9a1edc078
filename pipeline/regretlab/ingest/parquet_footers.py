"""What a Parquet footer says without reading a row: columns, row count and time span."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.log import Span
from regretlab.domain.names import fold
from regretlab.domain.timeline import DAY
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.unread_formats import naming_the_format

NANOSECONDS = {"milliseconds": 1_000_000, "microseconds": 1_000, "nanoseconds": 1}


@dataclass(frozen=True)
class Footer:
    """`schema` is equal for files whose columns read alike. `fields` are the paths in structs.

    `spans` is by folded column name, and takes a time with no zone for UTC. `instants` are the
    times that are in UTC by the format's rules, though DuckDB reads them as having no zone.
    """

    names: tuple[str, ...] = ()
    fields: tuple[tuple[str, ...], ...] = ()
    schema: str = ""
    rows: int = 0
    spans: dict[str, Span] = field(default_factory=dict)
    instants: tuple[str, ...] = ()
    wall_times: tuple[str, ...] = ()  # the times that say that they have no zone

    @property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        """Those of the columns, and then of the fields in them."""
        return (*((name,) for name in self.names), *self.fields)


def read_footer(file: InputFile, time_columns: Collection[str] = ()) -> Footer:
    with naming_the_format(file):
        try:
            with file.open() as stream:
                return describe(pq.read_metadata(stream), time_columns)
        except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
            remedy = "If it is still being written, wait. If it is text, name it .csv or .jsonl."
            raise file.read_failure(error, " as Parquet", remedy) from None


def describe(metadata: pq.FileMetaData, time_columns: Collection[str] = ()) -> Footer:
    columns = list(metadata.schema)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    spans = {
        fold(column.path): span
        for index, column in enumerate(columns)
        if fold(column.path) in time_columns and (span := _span(column, index, groups))
    }
    arrow = metadata.schema.to_arrow_schema()
    return Footer(
        names=tuple(arrow.names),
        fields=tuple(path for path in _paths(arrow) if len(path) > 1),
        # The first line of the text is the object's address.
        schema=hashlib.sha256(str(metadata.schema).partition("\n")[2].encode()).hexdigest()[:32],
        rows=sum(group.num_rows for group in groups),  # some writers leave the file's own count 0
        spans=spans,
        instants=tuple(column.path for column in columns if _is_unmarked_instant(column)),
        wall_times=tuple(column.path for column in columns if _is_wall_time(column)),
    )


def _paths(fields: Iterable[pa.Field]) -> Iterator[tuple[str, ...]]:
    for one in fields:
        yield (one.name,)
        if pa.types.is_struct(one.type):
            yield from ((one.name, *path) for path in _paths(one.type))


def _is_unmarked_instant(column: pq.ColumnSchema) -> bool:
    """Spark's INT96, and a time from before Parquet had logical types."""
    if column.logical_type.type == "TIMESTAMP":
        return bool(_logical_type(column)["is_from_converted_type"])
    return bool(column.physical_type == "INT96")


def _is_wall_time(column: pq.ColumnSchema) -> bool:
    return column.logical_type.type == "TIMESTAMP" and not _logical_type(column)["isAdjustedToUTC"]


def _logical_type(column: pq.ColumnSchema) -> Any:
    return json.loads(column.logical_type.to_json())


def _span(column: pq.ColumnSchema, index: int, groups: Iterable[Any]) -> Span | None:
    """None where the statistics are missing, or would need more than a change of unit."""
    nanoseconds = _nanoseconds_per_unit(column)
    if nanoseconds is None:
        return None
    spans = []
    for group in groups:
        stats = group.column(index).statistics
        if not (stats and stats.has_min_max and stats.has_null_count and stats.min_raw >= 0):
            return None
        first, last = (raw * nanoseconds // 1000 for raw in (stats.min_raw, stats.max_raw))
        if not first <= last < 2**62:  # infinity is stored as the largest integer
            return None
        spans.append(Span(first, last, stats.null_count))
    return Span.covering(spans)


def _nanoseconds_per_unit(column: pq.ColumnSchema) -> int | None:
    if column.physical_type not in ("INT32", "INT64"):
        return None
    logical = _logical_type(column)
    if logical["Type"] == "Timestamp":
        return NANOSECONDS[logical["timeUnit"]]
    return {"None": 1000, "Int": 1000, "Date": 1000 * DAY}.get(logical["Type"])  # a number: 1 tick
