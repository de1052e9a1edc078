"""What a Parquet footer says without reading a row: columns, row count and time span."""

import json
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.errors import InputError
from regretlab.ingest.names import fold
from regretlab.log import Span
from regretlab.timeline import DAY

NANOSECONDS = {"milliseconds": 1_000_000, "microseconds": 1_000, "nanoseconds": 1}


@dataclass(frozen=True)
class Footer:
    """`schema` is equal for files whose columns read alike. `spans` is by folded column name."""

    names: tuple[str, ...]
    schema: str
    rows: int
    spans: dict[str, Span]


EMPTY = Footer((), "", 0, {})


def read_footer(path: str, time_columns: Collection[str] = (), zone: str = "UTC") -> Footer:
    try:
        metadata = pq.read_metadata(path)
        names = tuple(metadata.schema.to_arrow_schema().names)
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read {path} as Parquet: {str(error).rstrip('. ')}.\n"
            "  If it is still being written, wait. If it is text, name it .csv, .tsv or .jsonl."
        ) from None
    spans = {
        fold(column.path): span
        for index, column in enumerate(metadata.schema)
        if fold(column.path) in time_columns and (span := _span(metadata, index, zone))
    }
    # The first line of the text is the object's address.
    return Footer(names, str(metadata.schema).partition("\n")[2], metadata.num_rows, spans)


def _span(metadata: pq.FileMetaData, index: int, zone: str) -> Span | None:
    """None where the statistics are missing, or would need more than a change of unit."""
    nanoseconds = _nanoseconds_per_unit(metadata.schema.column(index), zone)
    if nanoseconds is None:
        return None
    spans = []
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        stats = group.column(index).statistics
        if not (stats and stats.has_min_max and stats.has_null_count and stats.min_raw >= 0):
            return None
        first, last = (raw * nanoseconds // 1000 for raw in (stats.min_raw, stats.max_raw))
        if not first <= last < 2**62:  # infinity is stored as the largest integer
            return None
        spans.append(Span(first, last, stats.null_count))
    return Span.covering(spans)


def _nanoseconds_per_unit(column: pq.ColumnSchema, zone: str) -> int | None:
    if column.physical_type not in ("INT32", "INT64"):
        return None
    logical = json.loads(column.logical_type.to_json())
    if logical["Type"] in ("None", "Int"):
        return 1000  # a round number is its own tick
    if logical["Type"] == "Timestamp" and (logical["isAdjustedToUTC"] or zone == "UTC"):
        return NANOSECONDS[logical["timeUnit"]]
    return 1000 * DAY if logical["Type"] == "Date" and zone == "UTC" else None
