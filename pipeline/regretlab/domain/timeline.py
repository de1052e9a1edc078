"""Time in ticks: the period that a run covers, its windows, and where cells are cut."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from regretlab.domain import limits
from regretlab.domain.log import Clock, Span
from regretlab.errors import InputError
from regretlab.messages.wording import counted, quoted
from regretlab.settings import Settings

MINUTE = 60_000_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
UNITS = {"min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
TICK = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MOST_AUTO_WINDOWS = 50  # for round numbers


@dataclass(frozen=True)
class Timeline:
    """Rounds from tick `start` up to, but not including, tick `end` are scored.

    `edges` are the bounds of the half-open windows that cover them. `cuts` are the ticks that no
    cell may straddle: those edges, the period's ends and the start of each μ version.
    """

    clock: Clock
    zone: ZoneInfo
    width: int
    start: int
    end: int
    edges: tuple[int, ...]
    cuts: tuple[int, ...]
    expected: Span  # what the user's own limits lead one to expect of the log

    @property
    def window_size(self) -> str:
        if self.clock != "timestamp":
            return str(self.width)
        unit = next(unit for unit in reversed(UNITS) if self.width % UNITS[unit] == 0)
        return f"{self.width // UNITS[unit]}{unit}"

    def cuts_inside(self, span: Span) -> tuple[int, ...]:
        """The cuts that part some of the span's ticks from others."""
        if span.first is None or span.last is None:
            return ()
        return self.cuts[bisect_right(self.cuts, span.first) : bisect_right(self.cuts, span.last)]

    def excludes(self, span: Span) -> bool:
        """Whether every row is known to lie outside the period."""
        if span.first is None or span.last is None or span.untimed:
            return False
        return span.last < self.start or span.first >= self.end

    def weekday(self, tick: int) -> int | None:
        """Monday is 0. None unless the windows are days."""
        daily = self.clock == "timestamp" and self.width == DAY
        return _local(tick, self.zone).weekday() if daily else None

    def describe(self, tick: int) -> str:
        return _describe(tick, self.clock, self.zone)


def plan_timeline(
    settings: Settings, clock: Clock, span: Span, versions: Sequence[int]
) -> Timeline:
    """Choose the period and the windows for a log that covers `span`."""
    zone = ZoneInfo(settings.timezone)
    start, end, expected = _period(settings, clock, zone, span)
    if settings.window == "auto" or span.first is None:  # with no times, the clock is unknown
        width = _auto_width(clock, zone, start, end)
    else:
        width = _duration("--window", settings.window, clock)
    if width == 0:
        raise InputError("--window must be longer than zero.")
    if (end - start) // width > limits.WINDOWS:
        raise InputError(
            f"The log runs from {_describe(start, clock, zone)} to"
            f" {_describe(end - 1, clock, zone)}, which makes"
            f" {counted((end - start) // width, 'window')}; the limit is {limits.WINDOWS:,}."
            " Pass a longer --window, or --since and --until if some times are wrong."
        )
    if start >= end:
        edges = []
    elif clock == "timestamp":
        edges = _calendar_edges(start, end, width, zone)
    else:
        # A log that counts from 1 gets the windows 1–100, 101–200 and so on.
        origin = int(span.first is not None and span.first > 0)
        edges = list(range(start - (start - origin) % width, end + width, width))
    inside = (tick for tick in (*edges, *versions) if start < tick < end)
    cuts = tuple(sorted({start, end, *inside}))
    return Timeline(clock, zone, width, start, end, tuple(edges), cuts, expected)


def _period(settings: Settings, clock: Clock, zone: ZoneInfo, span: Span) -> tuple[int, int, Span]:
    if span.first is None or span.last is None:
        return 0, 0, span
    since = _moment("--since", settings.since, clock, zone) if settings.since else span.first
    until = _moment("--until", settings.until, clock, zone) if settings.until else span.last + 1
    if settings.since and settings.until and since >= until:
        raise InputError("--since must come before --until, which is the first time left out.")
    pending = _duration("--settle", settings.settle, clock) if settings.settle else 0
    end = min(until, span.last + 1 - pending)
    due = min(until, max(end, _tick(datetime.now(UTC)))) if clock == "timestamp" else until
    expected = Span(since, (end if pending else due) - 1)
    return max(since, span.first), end, expected


def _auto_width(clock: Clock, zone: ZoneInfo, start: int, end: int) -> int:
    if clock != "timestamp":
        ladder = (step * 10**power for power in count() for step in (1, 2, 5))
        return int(next(width for width in ladder if width * MOST_AUTO_WINDOWS >= end - start))
    if end - start > 2 * DAY:
        return DAY if end - start <= 400 * DAY else WEEK
    dates_only = _local(start, zone).time() == _local(end - 1, zone).time() == time.min
    return DAY if dates_only else HOUR


def _calendar_edges(start: int, end: int, width: int, zone: ZoneInfo) -> list[int]:
    """Edges at fixed wall-clock times, so a day with a clock change is still one window."""
    origin = datetime(1970, 1, 5 if width % WEEK == 0 else 1, tzinfo=zone)  # the 5th is a Monday
    first, last = ((_local(tick, zone) - origin) // TICK // width for tick in (start, end))
    margin = 1 + 2 * HOUR // width
    # The hour that is repeated in autumn gets its own short windows.
    folds = (0, 1) if width <= HOUR else (0,)
    try:
        walls = [origin + step * width * TICK for step in range(first - margin, last + margin + 1)]
    except OverflowError:
        raise _off_the_calendar() from None
    edges = sorted({_tick(wall.replace(fold=fold)) for wall in walls for fold in folds})
    return edges[bisect_right(edges, start) - 1 : bisect_right(edges, end - 1) + 1]


def _duration(option: str, text: str, clock: Clock) -> int:
    if clock != "timestamp":
        if (rounds := _whole_number(option, text, clock)) < 0:
            raise InputError(f"{option} cannot be negative.")
        return rounds
    match = re.fullmatch(r"(\d{1,6}) ?(min|h|d|w)", text.strip().lower())
    if not match:
        raise InputError(f"{option} {quoted(text)} is not a duration such as 30min, 6h, 1d or 1w.")
    return int(match[1]) * UNITS[match[2]]


def _moment(option: str, text: str, clock: Clock, zone: ZoneInfo) -> int:
    if clock != "timestamp":
        return _whole_number(option, text, clock)
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f"{option} {quoted(text)} is not a time such as 2026-03-01 or 2026-03-01T12:00+01:00."
        ) from None
    return _tick(moment if moment.tzinfo else moment.replace(tzinfo=zone))


def _whole_number(option: str, text: str, clock: Clock) -> int:
    if re.fullmatch(r"-?\d{1,19}", text.strip()):
        return int(text)
    cause, remedy = (
        ("has no time column", "Name the column that holds the time with --time.")
        if clock == "file_order"
        else (
            "counts time in plain numbers",
            "If they are Unix seconds, convert them in the config file:"
            ' [derive] timestamp = "to_timestamp(timestamp)".',
        )
    )
    raise InputError(f"The log {cause}, so {option} takes a number, not {quoted(text)}. {remedy}")


def _tick(moment: datetime) -> int:
    return (moment - EPOCH) // TICK


def _local(tick: int, zone: ZoneInfo) -> datetime:
    try:
        return (EPOCH + tick * TICK).astimezone(zone)
    except OverflowError:
        raise _off_the_calendar() from None


def _describe(tick: int, clock: Clock, zone: ZoneInfo) -> str:
    if clock != "timestamp":
        return f"round {tick:,}"
    moment = _local(tick, zone).replace(tzinfo=None)
    return moment.isoformat(" ", "minutes").removesuffix(" 00:00")


def _off_the_calendar() -> InputError:
    return InputError(
        "A time in the log, or its window, lies outside the years 1 to 9999. Check the unit of the"
        " time column and --window, or leave such rows out with --since and --until."
    )
