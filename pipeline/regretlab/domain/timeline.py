"""Time in ticks: the period that a run covers, its windows, and where they are cut."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo
from functools import cached_property
from itertools import count, groupby, pairwise

from regretlab.domain import limits
from regretlab.domain.incidents import Incident, parse_incident
from regretlab.domain.log import Clock, Span
from regretlab.domain.ticks import (
    DAY,
    HOUR,
    TICK,
    UNITS,
    WEEK,
    describe_tick,
    off_the_calendar,
    parse_duration,
    parse_moment,
    to_local,
    to_tick,
)
from regretlab.domain.zones import time_zone
from regretlab.errors import InputError
from regretlab.messages.wording import counted
from regretlab.settings.period import PeriodSettings

__all__ = ["DAY", "HOUR", "Timeline", "plan_timeline"]

MOST_AUTO_WINDOWS = 50  # for round numbers


@dataclass(frozen=True)
class Timeline:
    """Rounds from tick `start` up to, but not including, tick `end` are scored.

    `edges` are the bounds of the half-open windows that cover them. `cuts` are the ticks that no
    slice may straddle: those edges, the ends of the period and of each incident, and the start of
    each μ version.
    """

    clock: Clock
    zone: tzinfo
    width: int
    start: int
    end: int
    edges: tuple[int, ...]
    cuts: tuple[int, ...]
    expected: Span  # what the user's own limits lead one to expect of the log
    pending: tuple[int, int] = (0, 0)  # the half-open ticks that wait for their rewards
    incidents: tuple[Incident, ...] = ()  # those that reach into the period
    level_changes: tuple[int, ...] = ()  # where the level is known to have changed for good

    @cached_property
    def left_out(self) -> tuple[tuple[int, int], ...]:
        """The half-open stretches that incidents cover, in order and merged."""
        merged: list[tuple[int, int]] = []
        for start, end in sorted((one.start, one.end) for one in self.incidents):
            if merged and start <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(merged[-1][1], end))
            else:
                merged.append((start, end))
        return tuple(merged)

    @property
    def window_size(self) -> str:
        if self.clock != "timestamp":
            return str(self.width)
        unit = next(unit for unit in reversed(UNITS) if self.width % UNITS[unit] == 0)
        return f"{self.width // UNITS[unit]}{unit}"

    @property
    def seasons(self) -> tuple[int, ...]:
        """The windows in a day and in a week, if a day is a whole number of them."""
        has_days = self.clock == "timestamp" and not DAY % self.width
        return (DAY // self.width, WEEK // self.width) if has_days else ()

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

    def scores(self, tick: int) -> bool:
        """Whether the tick is in the period, and in no incident."""
        return self.start <= tick < self.end and not self.in_incidents(tick, tick + 1)

    def in_incidents(self, start: int, end: int) -> int:
        """How many of the ticks from `start` up to `end` lie in an incident."""
        return sum(max(min(end, last) - max(start, first), 0) for first, last in self.left_out)

    def covered(self, start: int, end: int) -> float:
        """The share of those ticks that is in the period and in no incident."""
        first, last = max(start, self.start), min(end, self.end)
        return (last - first - self.in_incidents(first, last)) / (end - start)

    def local_days(self, tick: int) -> float:
        """By the wall clock, since Monday 5 January 1970."""
        wall = to_local(tick, self.zone).replace(tzinfo=None)
        return (wall - datetime(1970, 1, 5)) / TICK / DAY

    def describe(self, tick: int) -> str:
        return describe_tick(tick, self.clock, self.zone)


@dataclass(frozen=True)
class EvenRun:
    """Slices of equal length, from `start` to the next run, so SQL finds one by arithmetic."""

    start: int
    step: int


def even_runs(bounds: Sequence[int]) -> list[EvenRun]:
    """The slices between consecutive `bounds`, which must rise."""
    slices = groupby(pairwise(bounds), key=lambda ends: ends[1] - ends[0])
    return [EvenRun(next(run)[0], step) for step, run in slices]


def plan_timeline(
    settings: PeriodSettings,
    clock: Clock,
    span: Span,
    versions: Sequence[int],
    first_pending: int | None = None,
) -> Timeline:
    """Choose the period and the windows for a log that covers `span`.

    Rounds from tick `first_pending` on are left out, since their rewards may yet arrive.
    """
    zone = time_zone(settings.timezone)
    start, end, expected = _period(settings, clock, zone, span)
    pending = (end, end)
    if first_pending is not None and first_pending < end:
        pending, end = (max(first_pending, start), end), first_pending
        expected = Span(expected.first, end - 1)
    if settings.window == "auto" or span.first is None:  # with no times, the clock is unknown
        width = _auto_width(clock, zone, start, end)
    else:
        width = parse_duration("--window", settings.window, clock)
    if width == 0:
        raise InputError("--window must be longer than zero.")
    if (end - start) // width > limits.WINDOWS:
        raise InputError(
            f"The log runs from {describe_tick(start, clock, zone)} to"
            f" {describe_tick(end - 1, clock, zone)}, which makes"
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
    stated = [parse_incident(text, clock, zone) for text in settings.incident] if edges else []
    first = start if expected.first is None else min(start, expected.first)
    last = end if expected.last is None else max(end, expected.last + 1)
    incidents = tuple(one for one in stated if one.start < last and one.end > first)
    incident_ends = (tick for one in incidents for tick in (one.start, one.end))
    inside = (tick for tick in (*edges, *versions, *incident_ends) if start < tick < end)
    cuts = tuple(sorted({start, end, *inside}))
    accepted = settings.level_change if edges else []
    changes = tuple(parse_moment("--level-change", text, clock, zone) for text in accepted)
    return Timeline(
        clock, zone, width, start, end, tuple(edges), cuts, expected, pending, incidents, changes
    )


def _period(
    settings: PeriodSettings, clock: Clock, zone: tzinfo, span: Span
) -> tuple[int, int, Span]:
    if span.first is None or span.last is None:
        return 0, 0, span
    since = parse_moment("--since", settings.since, clock, zone) if settings.since else span.first
    until = (
        parse_moment("--until", settings.until, clock, zone) if settings.until else span.last + 1
    )
    if settings.since and settings.until and since >= until:
        raise InputError("--since must come before --until, which is the first time left out.")
    pending = parse_duration("--settle", settings.settle, clock) if settings.settle else 0
    end = min(until, span.last + 1 - pending)
    due = min(until, max(end, to_tick(datetime.now(UTC)))) if clock == "timestamp" else until
    expected = Span(since, (end if pending else due) - 1)
    return max(since, span.first), end, expected


def _auto_width(clock: Clock, zone: tzinfo, start: int, end: int) -> int:
    if clock != "timestamp":
        ladder = (step * 10**power for power in count() for step in (1, 2, 5))
        return int(next(width for width in ladder if width * MOST_AUTO_WINDOWS >= end - start))
    if end - start > 2 * DAY:
        return DAY if end - start <= 400 * DAY else WEEK
    dates_only = to_local(start, zone).time() == to_local(end - 1, zone).time() == time.min
    return DAY if dates_only else HOUR


def _calendar_edges(start: int, end: int, width: int, zone: tzinfo) -> list[int]:
    """Edges at fixed wall-clock times, so a day with a clock change is still one window."""
    origin = datetime(1970, 1, 5 if width % WEEK == 0 else 1, tzinfo=zone)  # the 5th is a Monday
    first, last = ((to_local(tick, zone) - origin) // TICK // width for tick in (start, end))
    margin = 1 + 2 * HOUR // width
    # The hour that is repeated in autumn gets its own short windows.
    folds = (0, 1) if width <= HOUR else (0,)
    try:
        walls = [origin + step * width * TICK for step in range(first - margin, last + margin + 1)]
    except OverflowError:
        raise off_the_calendar() from None
    edges = sorted({to_tick(wall.replace(fold=fold)) for wall in walls for fold in folds})
    return edges[bisect_right(edges, start) - 1 : bisect_right(edges, end - 1) + 1]
