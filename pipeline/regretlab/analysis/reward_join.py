"""What became of the reward rows, and whether they kept arriving."""

from dataclasses import dataclass

from regretlab.domain.ledger import Ledger, LostRowsError
from regretlab.domain.log import Log
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.ticks import HOUR
from regretlab.domain.timeline import Timeline
from regretlab.ingest.logs import require_unchanged
from regretlab.scan.engine import Engine
from regretlab.scan.reward_rows import count_rows, newest_reward
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

NEARLY_ALL = 0.99


@dataclass(frozen=True)
class RewardJoin:
    rows: dict[str, int]  # by outcome
    examples: dict[str, Row]  # by outcome
    signs: Row  # as in sql/6_gate/reward_signs.sql
    window_for_nearly_all: str | None
    newest: int | None  # the time of the newest reward
    missed_in_silence: float  # the rewards to be expected of the rounds since, if the feed stalled
    young_share: float  # of the scored rounds, those younger than nearly all rewards are


@step(
    reads=[
        *("reward_accounting", "reward_delays", "gate/reward_signs", "gate/reward_examples"),
        *("scan/newest_reward", "scan/rows_between"),
    ]
)
def reward_join(
    db: Database,
    engine: Engine,
    reward_feed: RewardFeed,
    timed_log: Log,
    timeline: Timeline,
    ledger: Ledger,
) -> RewardJoin:
    feed = reward_feed
    rows = {row["outcome"]: row["reward_rows"] for row in db.rows("reward_accounting")}
    require_unchanged(feed.table)
    if sum(rows.values()) != feed.table.rows:
        raise LostRowsError(f"{feed.table.rows:,} reward rows were read, but these are {rows}.")
    delays = (row["delay"] for row in db.rows("reward_delays") if (row["share"] or 0) >= NEARLY_ALL)
    nearly_all = next(delays, None)
    wait = feed.window or feed.ladder.get(nearly_all or "", 0)
    end = timeline.pending[1]
    signs = db.row(
        "gate/reward_signs", first=timeline.start, last=end, settled=timeline.start + wait
    )

    newest = newest_reward(db, feed, end) if feed.is_timed else signs["last_rewarded"]
    missed = young = 0.0
    if newest is not None and feed.clock != "file_order":
        # Two tables are seldom exported at the same moment.
        usual_lag = wait // 2 or (HOUR if feed.clock == "timestamp" else 0)
        if newest < timeline.end + wait and end - newest > usual_lag:
            rate = signs["rewarded_rounds"] / ledger.rows_checked
            missed = rate * count_rows(db, engine, timed_log, newest + 1, end)
        if feed.is_timed and not feed.window:
            since = max(newest, end) - wait
            young = count_rows(db, engine, timed_log, since, timeline.end) / ledger.rows_checked
    examples = {row["outcome"]: row["example"] for row in db.rows("gate/reward_examples")}
    return RewardJoin(rows, examples, signs, nearly_all, newest, missed, min(young, 1))
