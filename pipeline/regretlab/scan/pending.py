"""How far time has come in the log and the rewards, and so which rounds must wait."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from regretlab.domain.log import Log, Span, by_layout
from regretlab.domain.rewards import MOST_STRAYS, TELLING_TICKS, FeedClock, RewardFeed, feed_clock
from regretlab.domain.strays import MOST_ROWS, ROWS_FOR_ONE_STRAY
from regretlab.domain.ticks import DAY, NO_LIMIT, to_tick
from regretlab.domain.timeline import Timeline
from regretlab.scan.batches import files_of
from regretlab.scan.engine import Engine
from regretlab.scan.hashed_keys import NO_TICK, HashedKeys
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows


@step()
def reward_clock(db: Database, reward_feed: RewardFeed, reward_rows: HashedKeys) -> FeedClock:
    """A misdated row must neither settle the rounds that wait, nor hide a stalled feed."""
    span: Span = db.value("log_dates").span
    if span.first is None or span.last is None or not reward_rows.blocks:
        return FeedClock(None)
    first, last = NO_TICK + 1, NO_LIMIT
    if reward_feed.clock == "timestamp":  # however few the rows, none has come from the future
        last = max(to_tick(datetime.now(UTC)) + DAY, span.last + 30 * DAY)
    ticks, rows = np.empty((2, 0), np.int64)
    # The newest files come last, and leave little to keep of the others.
    for stored, _ in reversed(reward_rows.blocks):
        own = stored.read()["tick"]
        own, counts = np.unique(own[(own >= first) & (own <= last)], return_counts=True)
        ticks, place = np.unique(np.append(ticks, own[-TELLING_TICKS:]), return_inverse=True)
        rows = np.bincount(place, np.append(rows, counts[-TELLING_TICKS:])).astype(np.int64)
        if ticks.size > TELLING_TICKS:
            ticks, rows = ticks[-TELLING_TICKS:], rows[-TELLING_TICKS:]
            first = ticks[0]
    # Rows from before the log began may be misdated too, so their silences say nothing.
    since = min(int(ticks.searchsorted(span.first)), max(ticks.size - 1, 0))
    return feed_clock(ticks[since:], rows[since:], reward_feed.usual_lag(reward_feed.window))


def present(db: Database, log: Log, last_logged: int, window: int) -> int:
    """The newest time in either table, but for a few rows that lie well after all the others."""
    newest: int | None = db.value("reward_clock").newest
    if newest is None or last_logged < newest + window or log.rows < ROWS_FOR_ONE_STRAY:
        return max(last_logged, last_logged if newest is None else newest)
    engine = db.value("engine")
    far = rows_between(db, engine, log, newest + window, last_logged + 1)
    if not 0 < far["rows"] <= min(max(MOST_ROWS * log.rows, 1), MOST_STRAYS):
        return last_logged
    last: int = rows_between(db, engine, log, newest, newest + window)["last"] or newest
    return last if far["first"] - last > window else last_logged


def rows_between(db: Database, engine: Engine, log: Log, start: int, end: int) -> Row:
    """The `rows` that `where` keeps from tick `start` up to `end`, and their `first` and `last`."""
    spans = ((file, file.span) for file in log.filled if file.span and file.span.last is not None)
    files = [file for file, span in spans if (span.last or 0) >= start and (span.first or 0) < end]
    if not files or start >= end:
        return {"rows": 0, "first": None, "last": None}
    with reading_rows(files):
        values = {"log": log, "layouts": by_layout(files), "start": start, "end": end}
        return engine.on(db, files).row("scan/rows_between", **values)


@step(reads=["scan/rows_between", "raw_slices"])
def rows_pending(db: Database, engine: Engine, timed_log: Log, timeline: Timeline) -> int:
    start, end = timeline.pending
    rows: int = rows_between(db, engine, timed_log, start, end)["rows"]
    if not engine.settings.slate or start >= end:
        return rows
    # A slate takes the time of its last row, so its earlier rows wait too.
    files = tuple(files_of(db.value("batches")))
    by_own_time = rows_between(db, engine, replace(timed_log, files=files), start, NO_LIMIT)
    slices = pl.DataFrame(db.arrow("raw_slices")).filter(pl.col("slice") >= start)
    return int(rows + slices["rounds"].sum() - by_own_time["rows"])
