"""What became of the reward rows, and whether they kept arriving."""

from dataclasses import dataclass

from regretlab.domain.ledger import Ledger, LostRowsError
from regretlab.domain.log import Log, by_layout
from regretlab.domain.rewards import FeedClock, RewardFeed
from regretlab.domain.timeline import Timeline
from regretlab.ingest.logs import require_unchanged
from regretlab.scan.engine import Engine
from regretlab.scan.hashed_keys import ROW_BITS
from regretlab.scan.pending import rows_between
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

NEARLY_ALL = 0.99


@dataclass(frozen=True)
class RewardJoin:
    rows: dict[str, int]  # by outcome
    examples: dict[str, Row]  # by outcome
    signs: Row  # as in sql/6_gate/reward_signs.sql
    window_for_nearly_all: str | None
    clock: FeedClock
    missed_in_silence: float  # the rewards to be expected of the rounds since, if the feed stalled
    rounded_to: int  # by user, the step of the rewards' times, if those of the log are finer
    young_share: float  # of the scored rounds, those younger than nearly all rewards are


@step(
    reads=[
        *("reward_accounting", "reward_delays", "gate/reward_signs", "gate/first_rewards"),
        "scan/rows_between",
    ]
)
def reward_join(
    db: Database,
    engine: Engine,
    reward_feed: RewardFeed,
    timed_log: Log,
    timeline: Timeline,
    ledger: Ledger,
    rewarded_rounds: int,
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
    signs = db.row("gate/reward_signs", wait=wait)

    def share_of_rounds(start: int, end: int) -> float:
        return int(rows_between(db, engine, timed_log, start, end)["rows"]) / ledger.rows_checked

    clock = db.value("reward_clock") if feed.is_timed else FeedClock(signs["last_rewarded"])
    missed = young = 0.0
    if (newest := clock.newest) is not None and feed.clock != "file_order":
        if newest < timeline.end + wait and end - newest > feed.usual_lag(wait):
            missed = rewarded_rounds * share_of_rounds(newest + 1, end)
        if feed.is_timed and not feed.window:
            young = share_of_rounds(max(newest, end) - wait, timeline.end)
    logged = db.value("log_dates").span
    is_coarser = feed.by_user and clock.grain and (logged.last - logged.first) % clock.grain
    rounded_to = clock.grain if is_coarser and feed.clock == "timestamp" else 0
    firsts = db.rows("gate/first_rewards")
    examples = {row["outcome"]: _example(db, feed, row["place"]) for row in firsts}
    return RewardJoin(rows, examples, signs, nearly_all, clock, missed, rounded_to, min(young, 1))


def _example(db: Database, feed: RewardFeed, place: int) -> Row:
    number, file_row = divmod(place, 1 << ROW_BITS)
    file = feed.table.filled[number]
    with reading_rows([file]):
        row = db.row("gate/reward_example", layouts=by_layout([file]), file_row=file_row)
    return row | {"file": file.location}
