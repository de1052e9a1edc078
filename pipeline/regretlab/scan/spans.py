"""Finds the stretch of time that each file covers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

from regretlab.domain.log import Log, LogFile, Span, by_layout
from regretlab.scan.by_file import file_keys
from regretlab.scan.engine import Engine
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache, Facts
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

FILES_AT_ONCE = 100


@step(reads=["scan/spans", "scan/trial_counts"])
def timed_log(
    db: Database, engine: Engine, settings: Settings, cache: Cache, opened_log: Log
) -> Log:
    """Give a span to each file whose footer had none, and count the rows that `where` drops."""
    log = opened_log
    unknown = [file for file in log.filled if file.span is None]
    measure = partial(_measure, db, engine, log)
    if log.clock == "file_order":
        found = measure(unknown)  # a round's number depends on all earlier files
    else:
        found = _recall_or_measure(db, log, unknown, cache, settings.timezone, measure)
    files = (
        replace(file, span=Span(**facts["span"]), filtered=facts["filtered"])
        if (facts := found.get(file.path))
        else file
        for file in log.files
    )
    log = replace(log, files=tuple(files))
    return _counted_in_trials(db, log) if settings.trials and log.filled else log


def _counted_in_trials(db: Database, log: Log) -> Log:
    """From here on a row counts once for each of its trials, as in the log that it sums up."""
    kept = by_layout(log.files)
    every = [(replace(layout, where=None), paths) for layout, paths in kept]
    with reading_rows(log.filled):
        read, passed = (
            Counter({row["path"]: row["rounds"] for row in rows})
            for rows in (
                db.rows("scan/trial_counts", log=log, layouts=one) for one in (every, kept)
            )
        )
    files = (
        replace(file, rows=read[file.path], filtered=read[file.path] - passed[file.path])
        for file in log.files
    )
    return replace(log, files=tuple(files))


def _recall_or_measure(
    db: Database,
    log: Log,
    files: list[LogFile],
    cache: Cache,
    zone: str,
    measure: Callable[[list[LogFile]], dict[str, Facts]],
) -> dict[str, Facts]:
    keys = file_keys(db, "scan/spans", log, files, zone)
    found = {path: facts for path, key in keys.items() if (facts := cache.recall(key))}
    unread = [file for file in files if file.path not in found]
    for start in range(0, len(unread), FILES_AT_ONCE):
        for path, facts in measure(unread[start : start + FILES_AT_ONCE]).items():
            found[path] = facts
            cache.remember(keys[path], facts)
    return found


def _measure(db: Database, engine: Engine, log: Log, files: list[LogFile]) -> dict[str, Facts]:
    # `where` may leave a file no rows.
    found: dict[str, Facts] = {
        file.path: {"span": asdict(Span(None, None)), "filtered": 0} for file in files
    }
    layouts = by_layout(files)
    with_filter = [(layout, paths) for layout, paths in layouts if layout.where]
    db = engine.on(db, files)
    with reading_rows(files):
        for row in db.rows("scan/spans", log=log, layouts=layouts) if files else []:
            found[row.pop("path")]["span"] = row
        for row in db.rows("scan/filtered_rows", layouts=with_filter) if with_filter else []:
            found[row["path"]]["filtered"] = row["filtered"]
    return found
