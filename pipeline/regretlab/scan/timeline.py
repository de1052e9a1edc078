"""The run's timeline, from all that has a say in it."""

from regretlab.domain.log import Log
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.timeline import Timeline, plan_timeline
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
