"""Parquet, which is read in place."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version

from pydantic import TypeAdapter

from regretlab.domain.names import fold
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.opened_file import Format, OpenedFile, Request
from regretlab.ingest.parquet_footers import Footer, read_footer
from regretlab.ingest.stores import concurrently
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading

_STORED = TypeAdapter(Footer)


def _read(
    db: Database, cache: Cache, files: Sequence[InputFile], request: Request
) -> list[OpenedFile]:
    """The footers of remote files cost requests, so they are cached."""

    def read(file: InputFile) -> Footer:
        return read_footer(file, request.times)

    release = version("regretlab")
    keys = {
        file: cache_key("parquet", file.location, file.version, request.times, release)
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
    return [_opened(file, footers[file]) for file in files]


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


def _opened(file: InputFile, footer: Footer) -> OpenedFile:
    if file.entry:
        mislabelled = [name for name in footer.wall_times if name in file.entry.instants]
        footer = replace(footer, instants=(*footer.instants, *mislabelled))
    # A table that gains a column does not rewrite its older files.
    return OpenedFile(
        footer.names, sparse=file.entry is not None, file=file, path=file.location, footer=footer
    )


FORMAT = Format("parquet", r".*\.(parquet|parq|pq)|\d{6}_\d+", _read)  # Hive names files 000000_0
