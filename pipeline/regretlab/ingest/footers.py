"""What a Parquet footer says without reading a row: columns, row count and time span."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.log import Span
from regretlab.domain.names import fold
from regretlab.domain.timeline import DAY
from regretlab.errors import InputError
from regretlab.ingest.files import InputFile, concurrently
from regretlab.warehouse.cache import Cache, Facts, cache_key

NANOSECONDS = {"milliseconds": 1_000_000, "microseconds": 1_000, "nanoseconds": 1}


@dataclass(frozen=True)
class Footer:
    """`schema` is equal for files whose columns read alike. `spans` is by folded column name.

    `instants` are the INT96 columns, which name no zone but which Spark writes in UTC.
    """

    names: tuple[str, ...]
    schema: str
    rows: int
    spans: dict[str, Span]
    instants: tuple[str, ...]


EMPTY = Footer((), "", 0, {}, ())


def read_footers(
    files: Sequence[InputFile], cache: Cache, time_columns: Collection[str], zone: str
) -> dict[str, Footer]:
    """By location. Those of remote files cost a request each, so they are cached."""

    def read(file: InputFile) -> Footer:
        return read_footer(file, time_columns, zone)

    recipe = time_columns, zone, version("regretlab")
    keys = {
        file: cache_key("footer", file.location, file.version, recipe)
        for file in files
        if file.is_remote
    }
    known = {file: _restored(facts) for file, key in keys.items() if (facts := cache.recall(key))}
    unread = [file for file in keys if file not in known]
    for file, footer in zip(unread, concurrently(read, unread), strict=True):
        cache.remember(keys[file], asdict(footer))
        known[file] = footer
    return {file.location: known.get(file) or read(file) for file in files}


def read_footer(file: InputFile, time_columns: Collection[str] = (), zone: str = "UTC") -> Footer:
    try:
        with file.open() as stream:
            return describe(pq.read_metadata(stream), time_columns, zone)
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        raise InputError(
            f"Cannot read {file.location} as Parquet: {str(error).strip().rstrip('.')}.\n"
            "  If it is still being written, wait. If it is text, name it .csv, .tsv or .jsonl."
        ) from None


def describe(
    metadata: pq.FileMetaData, time_columns: Collection[str] = (), zone: str = "UTC"
) -> Footer:
    columns = list(metadata.schema)
    spans = {
        fold(column.path): span
        for index, column in enumerate(columns)
        if fold(column.path) in time_columns and (span := _span(metadata, index, zone))
    }
    # The first line of the text is the object's address.
    schema = hashlib.sha256(str(metadata.schema).partition("\n")[2].encode()).hexdigest()[:32]
    names = tuple(metadata.schema.to_arrow_schema().names)
    instants = tuple(column.path for column in columns if column.physical_type == "INT96")
    return Footer(names, schema, metadata.num_rows, spans, instants)


def _restored(facts: Facts) -> Footer:
    spans = {name: Span(**span) for name, span in facts["spans"].items()}
    names, instants = tuple(facts["names"]), tuple(facts["instants"])
    return Footer(names, facts["schema"], facts["rows"], spans, instants)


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
