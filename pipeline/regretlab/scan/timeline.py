"""The run's timeline, from all that has a say in it."""

from bisect import bisect_right

import pyarrow as pa

from regretlab.domain.log import Log
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.timeline import EvenRun, Timeline, even_runs, plan_timeline
from regretlab.scan.dates import Dates
from regretlab.scan.rewards import newest_reward
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step


@step(reads=["supplied_versions", "scan/newest_reward"])
def timeline(
    db: Database,
    settings: Settings,
    timed_log: Log,
    log_dates: Dates,
    catalogue_changes: list[int],
    reward_feed: RewardFeed | None,
) -> Timeline:
    span = log_dates.span
    starts = (row["valid_from"] for row in db.rows("supplied_versions"))
    cuts = sorted([*(start for start in starts if start is not None), *catalogue_changes])
    first_pending = None
    if reward_feed and reward_feed.window and span.last is not None:
        newest = max(span.last, newest_reward(db, reward_feed, span.last) or span.last)
        first_pending = newest - reward_feed.window + 1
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
