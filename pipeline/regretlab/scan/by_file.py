"""Runs a query on only those files for which the cache lacks its result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from regretlab.domain.log import Log, LogFile, Span, by_layout
from regretlab.domain.timeline import plan_timeline
from regretlab.scan.batches import Batch, plan_batches
from regretlab.scan.engine import Engine
from regretlab.warehouse.cache import RELEASE, Cache, cache_key
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.failures import reading_rows


def file_keys(
    db: Database, query: str, log: Log, files: list[LogFile], zone: str, digests: Iterable[str] = ()
) -> dict[str, str]:
    """By path, a key for all that shapes the query's result for that file, other than cuts.

    Each of `digests` is a query that sums up, by path, what a table adds to the file's rows.
    """
    keys = {}
    by_path = {file.path: file for file in files}
    for layout, paths in by_layout(files):
        sql = db.sql(query, log=log, layouts=[(layout, [])], runs=(), only_slice=None, joined=False)
        method = cache_key("method", sql, layout, zone, RELEASE, version("duckdb"))
        for file in map(by_path.__getitem__, paths):
            keys[file.path] = cache_key("file", method, file.location, file.version)
    spans = [(file.path, file.span.first, file.span.last) for file in files if file.span]
    for digest in digests if files else ():
        for row in db.rows(digest, spans=spans):
            if row["path"] in keys:
                keys[row["path"]] = cache_key("file", keys[row["path"]], digest, row["digest"])
    return keys


def read_once(
    db: Database,
    query: str,
    table: Log,
    files: list[LogFile],
    keys: Mapping[str, str],
    kind: str,
    write: Callable[[Batch], Batch],
) -> list[Batch]:
    """The files in batches, each with the query's result. `write` makes what the cache lacks."""
    engine: Engine = db.value("engine")
    cache: Cache = db.value("cache")
    uncut = replace(plan_timeline(engine.settings, table.clock, Span(None, None), ()), cuts=())
    batches = {batch.path: batch for batch in plan_batches(files, keys, uncut, cache, kind)}
    unread = [batch for batch in batches.values() if not batch.cached]
    for batch in engine.each(db, unread, write, partial(db.sql, query, log=table)):
        batch.remember(cache)
        batches[batch.path] = batch
    return [*batches.values()]


def rows_by_file(
    db: Database, engine: Engine, query: str, log: Log, files: list[LogFile]
) -> dict[str, list[Row]]:
    """The few rows that a query gives for each `path`. Only files that the cache lacks are read."""
    cache: Cache = db.value("cache")
    keys = file_keys(db, query, log, files, engine.settings.timezone)
    keys = {path: cache_key("file", key, "rows") for path, key in keys.items()}
    known = {path: facts["rows"] for path, key in keys.items() if (facts := cache.recall(key))}
    if unread := [file for file in files if file.path not in known]:
        with reading_rows(unread):
            reader = engine.on(db, unread)
            for row in reader.rows(query, log=log, layouts=by_layout(unread)):
                known.setdefault(row.pop("path"), []).append(row)
        for file in unread:
            cache.remember(keys[file.path], {"rows": known.setdefault(file.path, [])})
    return known
