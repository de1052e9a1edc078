"""Which rounds may be learned from. All later ones are held out."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.domain.timeline import EvenRun, Timeline
from regretlab.errors import InputError
from regretlab.scan.batches import files_in_period
from regretlab.scan.by_file import file_keys
from regretlab.scan.engine import Engine
from regretlab.scan.parsing import JOINED
from regretlab.settings import Settings
from regretlab.stats.time_split import learning_period
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

ONE_WINDOW = (
    "All the rounds lie in one window, so none can be held out from learning. Pass a shorter"
    " --window."
)


@dataclass(frozen=True)
class LearningPeriod:
    """From tick `start` up to, but not including, `end`. Both are edges of windows."""

    start: int
    end: int
    rows: int


@step(reads=["learn/window_rows", *JOINED])
def feature_period(
    db: Database,
    settings: Settings,
    cache: Cache,
    engine: Engine,
    timed_log: Log,
    timeline: Timeline,
    period_runs: list[EvenRun],
) -> LearningPeriod | None:
    """Chosen before the scan, from the rows of each window. None if the period has no rows."""
    if not settings.feature:
        return None
    files = files_in_period(timed_log, timeline)
    keys = file_keys(db, "learn/window_rows", timed_log, files, settings.timezone)
    counts: list[tuple[int, int]] = []
    unread = {}
    for file in files:
        if not file.span or file.span.first is None:
            continue
        cuts = timeline.cuts_inside(file.span)
        key = cache_key("windows", keys[file.path], cuts)
        if timed_log.clock == "file_order":  # a round's number depends on all earlier files
            unread[key] = file
        elif not cuts:
            counts.append((file.span.first, file.rows - file.filtered))
        elif facts := cache.recall(key):
            counts += facts["counts"]
        else:
            unread[key] = file
    for key, found in zip(
        unread, _count(db, engine, timed_log, [*unread.values()], period_runs), strict=True
    ):
        cache.remember(key, {"counts": found})
        counts += found
    counts = [(tick, rows) for tick, rows in counts if rows and timeline.scores(tick)]
    period = _choose(timeline, counts)
    if counts and not period:
        raise InputError(f"--feature cannot be used. {ONE_WINDOW}")
    return period


@step(reads=["headroom/window_rounds"])
def held_out_from(
    db: Database, timeline: Timeline, feature_period: LearningPeriod | None
) -> int | None:
    """The first tick that no learning sees. None if no round can be held out."""
    period = feature_period or _choose(
        timeline,
        ((row["window_start"], row["rounds"]) for row in db.rows("headroom/window_rounds")),
    )
    return period.end if period else None


def _count(
    db: Database, engine: Engine, log: Log, files: list[LogFile], runs: list[EvenRun]
) -> Iterable[list[tuple[int, int]]]:
    """For each file, a tick and the number of rows in each of its slices."""
    found: dict[str, list[tuple[int, int]]] = {file.path: [] for file in files}
    if files:
        with reading_rows(files):
            values = {"log": log, "layouts": by_layout(files), "runs": runs}
            for row in engine.on(db, files).rows("learn/window_rows", **values):
                found[row["path"]].append((row["tick"], row["rows"]))
    return found.values()


def _choose(timeline: Timeline, counts: Iterable[tuple[int, int]]) -> LearningPeriod | None:
    edges, rows = timeline.edges, np.zeros(len(timeline.edges))
    for tick, count in counts:
        rows[bisect_right(edges, tick) - 1] += count
    numbers = np.arange(len(edges)) + (round(edges[0] / timeline.width) if edges else 0)
    if not (positions := learning_period(numbers, rows)):
        return None
    start, end = positions
    return LearningPeriod(edges[start], edges[end], int(rows[start:end].sum()))
