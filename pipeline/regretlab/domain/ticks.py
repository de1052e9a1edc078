"""Times and durations as users write them, to and from ticks."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from regretlab.domain.log import Clock
from regretlab.errors import InputError
from regretlab.messages.wording import quoted

MINUTE = 60_000_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
UNITS = {"min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
TICK = timedelta(microseconds=1)
NO_LIMIT = 2**63 - 1  # later than any time, and longer than any duration
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_duration(option: str, text: str, clock: Clock) -> int:
    if clock != "timestamp":
        if (rounds := _whole_number(option, text, clock)) < 0:
            raise InputError(f"{option} cannot be negative.")
        return rounds
    match = re.fullmatch(r"(\d{1,6}) ?(min|h|d|w)", text.strip().lower())
    if not match:
        raise InputError(f"{option} {quoted(text)} is not a duration such as 30min, 6h, 1d or 1w.")
    return int(match[1]) * UNITS[match[2]]


def parse_moment(option: str, text: str, clock: Clock, zone: tzinfo) -> int:
    if clock != "timestamp":
        return _whole_number(option, text, clock)
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f"{option} {quoted(text)} is not a time such as 2026-03-01 or 2026-03-01T12:00+01:00."
        ) from None
    return to_tick(moment if moment.tzinfo else moment.replace(tzinfo=zone))


def _whole_number(option: str, text: str, clock: Clock) -> int:
    if re.fullmatch(r"-?\d{1,19}", text.strip()):
        return int(text)
    cause, remedy = (
        ("has no time column", "Name the column that holds the time with --time.")
        if clock == "file_order"
        else (
            "counts time in plain numbers",
            "If they are Unix times, pass --time-unit s, ms, us or ns, or convert them in the"
            ' config file: [derive] timestamp = "to_timestamp(timestamp)".',
        )
    )
    raise InputError(f"The log {cause}, so {option} takes a number, not {quoted(text)}. {remedy}")


def to_tick(moment: datetime) -> int:
    return (moment - EPOCH) // TICK


def to_local(tick: int, zone: tzinfo) -> datetime:
    try:
        return (EPOCH + tick * TICK).astimezone(zone)
    except OverflowError:
        raise off_the_calendar() from None


def describe_tick(tick: int, clock: Clock, zone: tzinfo) -> str:
    if clock != "timestamp":
        return f"round {tick:,}"
    moment = to_local(tick, zone).replace(tzinfo=None)
    return moment.isoformat(" ", "minutes").removesuffix(" 00:00")


def off_the_calendar() -> InputError:
    return InputError(
        "A time in the log, or its window, lies outside the years 1 to 9999. Check --time-unit"
        " and --window, or leave such rows out with --since and --until."
    )
