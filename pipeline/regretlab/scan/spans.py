"""Finds the stretch of time that each file covers."""

from dataclasses import asdict, replace
from importlib.metadata import version

from regretlab.domain.log import Log, LogFile, Span, by_layout
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading

FILES_AT_ONCE = 100


def measure_spans(db: Database, log: Log, cache: Cache, zone: str) -> Log:
    """Give a span to each file whose footer had none, by reading its times."""
    unknown = [file for file in log.filled if file.span is None]
    if log.clock == "file_order":
        spans = _read_spans(db, unknown)  # a round's number depends on all earlier files
    else:
        spans = _recall_or_read(db, unknown, cache, zone)
    files = (replace(file, span=spans.get(file.path, file.span)) for file in log.files)
    return replace(log, files=tuple(files))


def recipes(db: Database, query: str, files: list[LogFile], zone: str) -> dict[str, str]:
    """By path, a key for all that shapes the query's result for that file, other than cuts."""
    keys = {}
    by_path = {file.path: file for file in files}
    for layout, paths in by_layout(files):
        sql = db.sql(query, groups=[(layout, [])], runs=(), only_slice=None, duplicates=False)
        recipe = cache_key("recipe", sql, layout, zone, version("regretlab"), version("duckdb"))
        for file in map(by_path.__getitem__, paths):
            keys[file.path] = cache_key("file", recipe, file.location, file.version)
    return keys


def _recall_or_read(db: Database, files: list[LogFile], cache: Cache, zone: str) -> dict[str, Span]:
    keys = recipes(db, "scan/spans", files, zone)
    spans = {path: Span(**facts) for path, key in keys.items() if (facts := cache.recall(key))}
    unread = [file for file in files if file.path not in spans]
    for start in range(0, len(unread), FILES_AT_ONCE):
        for path, span in _read_spans(db, unread[start : start + FILES_AT_ONCE]).items():
            spans[path] = span
            cache.remember(keys[path], asdict(span))
    return spans


def _read_spans(db: Database, files: list[LogFile]) -> dict[str, Span]:
    spans = {file.path: Span(None, None) for file in files}  # `where` may leave a file no rows
    if files:
        with reading([file.location for file in files]):
            rows = db.rows("scan/spans", groups=by_layout(files))
        spans |= {row.pop("path"): Span(**row) for row in rows}
    return spans
