"""Joins reward rows to their rounds, ahead of the scan. The join itself is in sql/2_scan."""

from datetime import UTC, datetime

import pyarrow as pa

from regretlab.domain.log import Log, by_layout
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.ticks import DAY, to_tick
from regretlab.domain.timeline import Timeline
from regretlab.scan.engine import Engine
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

LAST_TICK = 2**63 - 1


@step(makes={"reward_files": "temp", "reward_rows": "temp"}, stage="Reading the rewards")
def read_rewards(db: Database, engine: Engine, reward_feed: RewardFeed) -> None:
    files = reward_feed.table.filled
    columns = {"file_number": pa.int32(), "path": pa.string(), "file": pa.string()}
    rows = ({"file_number": n, "path": f.path, "file": f.location} for n, f in enumerate(files))
    db.store_rows("reward_files", rows, columns)
    with reading_rows(files):
        engine.on(db, files).build(
            "reward_rows",
            "scan/reward_rows",
            layouts=by_layout(files),
            clock=reward_feed.table.clock,
            timed=reward_feed.is_timed,
        )


def newest_reward(db: Database, feed: RewardFeed, last_logged: int) -> int | None:
    """One reward dated 2099 must not settle every round."""
    latest = LAST_TICK
    if feed.clock == "timestamp":
        latest = max(to_tick(datetime.now(UTC)) + DAY, last_logged + 30 * DAY)
    newest: int | None = db.row("scan/newest_reward", latest=latest)["newest"]
    return newest


@step(
    reads=["scan/reward_outcomes"], makes={"reward_outcomes": "temp"}, stage="Joining the rewards"
)
def judge_rewards(db: Database, engine: Engine) -> None:
    engine.on(db).build("reward_outcomes", "scan/reward_outcomes")


@step(reads=["scan/round_rewards"], makes={"round_rewards": "lookup"})
def combine_rewards(db: Database, engine: Engine) -> None:
    engine.on(db).build("round_rewards", "scan/round_rewards")


def count_rows(db: Database, engine: Engine, log: Log, start: int, end: int) -> int:
    """The rows that `where` keeps, from tick `start` up to `end`."""
    spans = ((file, file.span) for file in log.filled if file.span and file.span.last is not None)
    files = [file for file, span in spans if (span.last or 0) >= start and (span.first or 0) < end]
    if not files or start >= end:
        return 0
    with reading_rows(files):
        values = {"log": log, "layouts": by_layout(files), "start": start, "end": end}
        found = engine.on(db, files).row("scan/rows_between", **values)
    return int(found["rows"])


@step(reads=["scan/rows_between"])
def rows_pending(db: Database, engine: Engine, timed_log: Log, timeline: Timeline) -> int:
    return count_rows(db, engine, timed_log, *timeline.pending)
