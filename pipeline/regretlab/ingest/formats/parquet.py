"""Parquet, which is read in place unless its table has deleted rows or renamed columns."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow.parquet as pq
from pydantic import TypeAdapter

from regretlab.domain.names import fold
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.opened_file import Format, OpenedFile, Request
from regretlab.ingest.parquet_footers import Footer, describe, read_footer
from regretlab.ingest.stores import concurrently
from regretlab.ingest.table_formats.copies import FileInTable, stored_schema
from regretlab.warehouse.cache import RELEASE, Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading

COPIES_AT_ONCE = 4
_STORED = TypeAdapter(Footer)


def _read(
    db: Database, cache: Cache, files: Sequence[InputFile], request: Request
) -> list[OpenedFile]:
    """The footers of remote files cost requests, so they are cached."""

    def read(file: InputFile) -> Footer:
        return read_footer(file, request.times)

    keys = {
        file: cache_key("parquet", file.location, file.version, request.times, RELEASE)
        for file in files
        if file.is_remote
    }
    footers = {
        file: _STORED.validate_python(facts)
        for file, key in keys.items()
        if (facts := cache.recall(key))
    }
    remote = [file for file in keys if file not in footers]
    fresh = dict(zip(remote, concurrently(read, remote), strict=True))
    fresh |= {file: read(file) for file in files if not file.is_remote}
    footers |= _without_loose_spans(db, fresh)
    for file in remote:
        cache.remember(keys[file], asdict(footers[file]))
    opened = [
        OpenedFile(footers[file].names, file=file, path=file.location, footer=footers[file])
        for file in files
    ]
    return _as_in_tables(opened, cache, request)


def _without_loose_spans(db: Database, footers: dict[InputFile, Footer]) -> dict[InputFile, Footer]:
    """PyArrow does not tell whether statistics are exact or only bounds. DuckDB does."""
    spanned = {file.location: file for file, footer in footers.items() if footer.spans}
    with reading(list(spanned)):
        loose = db.rows("ingest/loose_statistics", paths=list(spanned)) if spanned else []
    for row in loose:
        file = spanned[row["path"]]
        spans = footers[file].spans.items()
        exact = {name: span for name, span in spans if name not in map(fold, row["columns"])}
        footers[file] = replace(footers[file], spans=exact)
    return footers


def _as_in_tables(files: list[OpenedFile], cache: Cache, request: Request) -> list[OpenedFile]:
    examples = {one.footer.schema: one.file for one in files if one.file.entry}
    schemas = {digest: stored_schema(file) for digest, file in examples.items()}
    shown: list[tuple[OpenedFile, str | None]] = []  # each with the key of its copy
    uncopied = {}
    for opened in files:
        file = opened.file
        if not file.entry:
            shown.append((opened, None))
            continue
        held = FileInTable(file, file.entry, schemas[opened.footer.schema], request.columns)
        # A sample is small, and its reader expects every column.
        if held.is_plain and not (request.most_rows and held.absent):
            shown.append((_in_place(opened, held), None))
            continue
        shape = cache_key("shape", held.fingerprint, request.most_rows, RELEASE)
        key = cache_key("live", file.location, file.version, shape)
        if cache.recall(key) is None:
            uncopied[key] = held
        file = replace(file, version=f"{file.version}\n{shape}")
        shown.append((replace(opened, file=file, names=held.names, sparse=True), key))
    concurrently(
        lambda key: uncopied[key].copy(cache.path(key), request.most_rows), uncopied, COPIES_AT_ONCE
    )
    for key in uncopied:
        cache.remember(key, {})
    return [_copied(one, cache.path(key), request) if key else one for one, key in shown]


def _copied(opened: OpenedFile, path: Path, request: Request) -> OpenedFile:
    return replace(opened, path=str(path), footer=describe(pq.read_metadata(path), request.times))


def _in_place(opened: OpenedFile, held: FileInTable) -> OpenedFile:
    """An absent column is NULL throughout, as a partition's may be."""
    zoned = {column.name for column in held.entry.columns if getattr(column.type, "tz", None)}
    mislabelled = [name for name in opened.footer.wall_times if name in zoned]
    footer = replace(opened.footer, instants=(*opened.footer.instants, *mislabelled))
    entry = replace(held.entry, partitions={**held.entry.partitions, **dict.fromkeys(held.absent)})
    file = replace(opened.file, entry=entry)
    return replace(opened, names=held.names, sparse=True, file=file, footer=footer)


FORMAT = Format("parquet", r".*\.(parquet|parq|pq)|\d{6}_\d+", _read)  # Hive names files 000000_0
