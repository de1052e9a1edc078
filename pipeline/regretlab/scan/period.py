"""The period that a run covers: the log's dates less any strays, and the timeline over them."""

from bisect import bisect_right
from dataclasses import astuple, dataclass

import pyarrow as pa

from regretlab.domain.log import Log, LogFile, Span
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.strays import LEAST_GAP, Stretch, split_strays
from regretlab.domain.ticks import parse_moment
from regretlab.domain.timeline import EvenRun, Timeline, even_runs, plan_timeline
from regretlab.domain.zones import time_zone
from regretlab.scan.by_file import rows_by_file
from regretlab.scan.pending import present
from regretlab.settings import Settings
from regretlab.settings.period import PeriodSettings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step


@dataclass(frozen=True)
class Dates:
    """`strays` lie outside `span`. They omit what --since or --until leaves out anyway."""

    span: Span
    strays: tuple[Stretch, ...] = ()
    files_with_strays: tuple[LogFile, ...] = ()


@step(reads=["scan/day_spans"])
def log_dates(db: Database, settings: PeriodSettings, timed_log: Log) -> Dates:
    span = Span.covering(file.span for file in timed_log.files if file.span)
    if timed_log.clock != "timestamp" or not _is_long(span):
        return Dates(span)
    by_path = _stretches(db, timed_log)
    early, body, late = split_strays(one for own in by_path.values() for one in own)
    zone = time_zone(settings.timezone)
    # A limit that takes in a far-off row shows that the row is wanted.
    if settings.since:
        since = parse_moment("--since", settings.since, "timestamp", zone)
        early, body = [], [one for one in early if one.last >= since] + body
    if settings.until:
        until = parse_moment("--until", settings.until, "timestamp", zone)
        body, late = body + [one for one in late if one.first < until], []
    strays = (*early, *late)
    files = tuple(
        file
        for file in timed_log.files
        for own in [by_path.get(file.path, [])]
        if any(stray.first <= one.first <= stray.last for stray in strays for one in own)
    )
    return Dates(Span(body[0].first, body[-1].last, span.untimed), strays, files)


@step(makes={"stated_incidents": "temp"})
def list_incidents(db: Database, timeline: Timeline) -> None:
    columns = {"first_tick": pa.int64(), "end_tick": pa.int64(), "reason": pa.string()}
    rows = (dict(zip(columns, astuple(one), strict=True)) for one in timeline.incidents)
    db.store_rows("stated_incidents", rows, columns)


def _is_long(span: Span | None) -> bool:
    """Whether there is room in it for a gap that would make a row stray."""
    if span is None or span.first is None or span.last is None:
        return False
    return span.last - span.first > LEAST_GAP


def _stretches(db: Database, log: Log) -> dict[str, list[Stretch]]:
    """By path. Only a file whose own times lie far apart is read, and only once."""
    found = {
        file.path: [Stretch(span.first, span.last, file.rows - file.filtered - span.untimed)]
        for file in log.filled
        if (span := file.span) and span.first is not None and span.last is not None
    }
    long = [file for file in log.filled if _is_long(file.span)]
    known = rows_by_file(db, db.value("engine"), "scan/day_spans", log, long)
    return found | {path: [Stretch(**day) for day in days] for path, days in known.items() if days}


@step(reads=["supplied_versions", "scan/rows_between"])
def timeline(
    db: Database,
    settings: Settings,
    timed_log: Log,
    log_dates: Dates,
    catalogue_changes: list[int],
    reward_feed: RewardFeed | None,
    last_published_end: int | None,
) -> Timeline:
    span = log_dates.span
    starts = (row["valid_from"] for row in db.rows("supplied_versions"))
    cuts = sorted(
        cut for cut in (*starts, *catalogue_changes, last_published_end) if cut is not None
    )
    first_pending = None
    if reward_feed and reward_feed.window and span.last is not None:
        now = present(db, timed_log, span.last, reward_feed.window)
        first_pending = now - reward_feed.window + 1
    return plan_timeline(settings, timed_log.clock, span, cuts, first_pending)


@step(makes={"cuts": "temp"})
def list_cuts(db: Database, timeline: Timeline) -> None:
    rows = []
    for cut in timeline.cuts:
        if timeline.start <= cut < timeline.end:
            after = bisect_right(timeline.edges, cut)
            start, end = timeline.edges[after - 1 : after + 1]
            rows.append({"slice": cut, "window_start": start, "window_end": end})
    db.store_rows("cuts", rows, dict.fromkeys(("slice", "window_start", "window_end"), pa.int64()))


@step()
def period_runs(timeline: Timeline) -> list[EvenRun]:
    cuts = [cut for cut in timeline.cuts if timeline.start <= cut <= timeline.end]
    return even_runs(cuts) or [EvenRun(0, 1)]
