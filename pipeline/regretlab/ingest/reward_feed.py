"""Opens the table of rewards, and sees that it can be joined to the log."""

from typing import Literal

from regretlab.domain.log import Log, by_layout
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.ticks import parse_duration
from regretlab.errors import InputError
from regretlab.ingest.layouts import is_number
from regretlab.ingest.logs import open_table
from regretlab.ingest.wanted_columns import Wanted
from regretlab.settings import ROLES, Settings
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

CLOCKS = {"timestamp": "a timestamp", "round_number": "a plain number"}


@step()
def reward_feed(
    db: Database, settings: Settings, cache: Cache, opened_log: Log
) -> RewardFeed | None:
    if not settings.rewards:
        return None
    own = settings.model_copy(update={"where": settings.reward_where, "derive": {}})
    table = open_table(db, own, cache, settings.rewards, _wanted(settings))
    _require_same_columns(table)
    clock, window = opened_log.clock, None
    if table.filled and opened_log.filled:
        _require_times(settings, opened_log, table)
    if settings.reward_window and opened_log.filled:
        window = parse_duration("--reward-window", settings.reward_window, clock)
        if not window:
            raise InputError("--reward-window must be longer than zero.")
    return RewardFeed(table, clock, window, _id_kind(opened_log, table))


def _wanted(settings: Settings) -> list[Wanted]:
    if not settings.id:
        raise InputError("--rewards joins on an id. Name the log's column with --id.")
    named_time = settings.reward_time
    times = [named_time] if named_time else [*filter(None, [settings.time]), *ROLES["time"].usual]
    return [
        Wanted("id", "reward_id", "identifier", (settings.reward_id or settings.id,)),
        Wanted(
            "time", "reward_time", "time", tuple(times), bool(named_time or settings.reward_window)
        ),
        Wanted("reward", "reward", "number", (settings.reward,), settings.reward != "reward"),
    ]


def _require_same_columns(table: Log) -> None:
    for role in ("reward", "time"):
        has = {bool(file.layout and file.layout.column(role)): file for file in table.filled}
        if len(has) > 1:
            raise InputError(
                f"{has[True].location} has a {role} column, and {has[False].location} has none."
                " Give every file of rewards the same columns."
            )


def _require_times(settings: Settings, log: Log, table: Log) -> None:
    if log.clock == "file_order" and settings.reward_window:
        raise InputError("--reward-window needs the time of each round. Name it with --time.")
    if {log.clock, table.clock} == CLOCKS.keys():
        raise InputError(
            f"Time is {CLOCKS[log.clock]} in the log but {CLOCKS[table.clock]} in"
            f" {table.filled[0].location}. For Unix times, pass --time-unit; or name another column"
            " with --reward-time."
        )


def _id_kind(*tables: Log) -> Literal["number", "uuid"] | None:
    layouts = (layout for table in tables for layout, _ in by_layout(table.files))
    columns = list(filter(None, (layout.column("id") for layout in layouts)))
    if len({column.type for column in columns}) < 2:
        return None
    if any(map(is_number, columns)):
        return "number"
    return "uuid" if any(column.type in ("UUID", "BLOB") for column in columns) else None
