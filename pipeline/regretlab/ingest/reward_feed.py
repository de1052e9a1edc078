"""Opens the table of rewards, and sees that it can be joined to the log."""

from regretlab.domain.log import Column, Log, by_layout
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.ticks import parse_duration
from regretlab.errors import InputError
from regretlab.ingest.layouts import is_number
from regretlab.ingest.logs import open_table
from regretlab.ingest.wanted_columns import Wanted
from regretlab.messages.wording import flag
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
    numbers = _ids_are_numbers(_columns(opened_log, settings.reward_key) | _columns(table, "id"))
    return RewardFeed(table, clock, window, numbers, bool(settings.reward_unit))


@step()
def metrics_in_rewards(settings: Settings, reward_feed: RewardFeed | None) -> set[str]:
    held = reward_feed.metrics if reward_feed else []
    return {name for name, key in settings.metric_keys.items() if key in held}


def _wanted(settings: Settings) -> list[Wanted]:
    if not (in_log := getattr(settings, settings.reward_key)):
        raise InputError(
            "--rewards joins on an id. Name the log's column with --id, or join by user and time"
            " with --unit and --reward-unit."
        )
    if settings.slate and settings.reward_key != "id" and not settings.reward_action:
        raise InputError(
            "A slate has several items, so a reward must say which earned it. Name that column of"
            " the rewards with --reward-action."
        )
    key_option = "reward_unit" if settings.reward_unit else "reward_id"
    named_time = settings.reward_time
    times = [named_time] if named_time else [*filter(None, [settings.time]), *ROLES["time"].usual]
    needs_time = bool(named_time or settings.reward_window or settings.reward_unit)
    wanted = [
        Wanted("id", key_option, "identifier", (getattr(settings, key_option) or in_log,)),
        Wanted("time", "reward_time", "time", tuple(times), needs_time),
        Wanted("reward", "reward", "number", (settings.reward,), settings.reward != "reward"),
    ]
    if settings.reward_action:
        wanted.append(Wanted("action", "reward_action", "label", (settings.reward_action,)))
    for name, key in settings.metric_keys.items():
        wanted.append(Wanted(key, "metric", "number", (name,), required=False))
    return wanted


def _require_same_columns(table: Log) -> None:
    for role in ("reward", "time"):
        has = {bool(file.layout and file.layout.column(role)): file for file in table.filled}
        if len(has) > 1:
            raise InputError(
                f"{has[True].location} has a {role} column, and {has[False].location} has none."
                " Give every file of rewards the same columns."
            )


def _require_times(settings: Settings, log: Log, table: Log) -> None:
    for option in ("reward_window", "reward_unit"):
        if log.clock == "file_order" and getattr(settings, option):
            raise InputError(f"{flag(option)} needs the time of each round. Name it with --time.")
    if {log.clock, table.clock} == CLOCKS.keys():
        raise InputError(
            f"Time is {CLOCKS[log.clock]} in the log but {CLOCKS[table.clock]} in"
            f" {table.filled[0].location}. For Unix times, pass --time-unit; or name another column"
            " with --reward-time."
        )


def _columns(table: Log, role: str) -> set[Column]:
    return set(filter(None, (layout.column(role) for layout, _ in by_layout(table.files))))


def _ids_are_numbers(columns: set[Column]) -> bool:
    return len({column.type for column in columns}) > 1 and any(map(is_number, columns))
