"""Stretches of time that a team has acknowledged as bad, and how they are written."""

import re
from dataclasses import dataclass
from datetime import date, time, timedelta, tzinfo

from regretlab.domain.log import Clock
from regretlab.domain.ticks import describe_tick, parse_moment, to_local
from regretlab.errors import InputError
from regretlab.messages.wording import quoted


@dataclass(frozen=True)
class Incident:
    """Rounds from tick `start` up to, but not including, tick `end` are left out."""

    start: int
    end: int
    reason: str | None


def parse_incident(text: str, clock: Clock, zone: tzinfo) -> Incident:
    """From DAY or FROM/UNTIL, either of which may be followed by a colon and a reason."""
    when, *reason = re.split(r":(?!\d)", text, maxsplit=1)
    ends = when.split("/")
    if len(ends) == 1 and clock == "timestamp":
        ends += _next_day(when)
    if len(ends) != 2:
        forms = (
            "a day, as in 2026-03-06, or FROM/UNTIL, as in 2026-03-06T04:00/2026-03-08"
            if clock == "timestamp"
            else "FROM/UNTIL in the log's round numbers, as in 1200/1500"
        )
        raise InputError(f"--incident {quoted(text)} is not {forms}. A reason may follow a colon.")
    start, end = (parse_moment("--incident", one, clock, zone) for one in ends)
    if start >= end:
        raise InputError(
            f"--incident {quoted(text)} must end after it starts. UNTIL is the first time kept."
        )
    return Incident(start, end, "".join(reason).strip() or None)


def write_incident(start: int, end: int, clock: Clock, zone: tzinfo) -> str:
    """The text that `parse_incident` reads as these ticks."""
    first, last = write_moment(start, clock, zone), write_moment(end, clock, zone)
    return first if clock == "timestamp" and _next_day(first) == [last] else f"{first}/{last}"


def write_moment(tick: int, clock: Clock, zone: tzinfo) -> str:
    if clock != "timestamp":
        return str(tick)
    local = to_local(tick, zone)
    if (
        local.time() == time.min
        or local.utcoffset() == local.replace(fold=1 - local.fold).utcoffset()
    ):
        return describe_tick(tick, clock, zone).replace(" ", "T")
    return local.isoformat("T", "minutes")  # in the hour that autumn repeats


def _next_day(text: str) -> list[str]:
    """Empty unless the text is a date."""
    try:
        return [str(date.fromisoformat(text.strip()) + timedelta(days=1))]
    except (ValueError, OverflowError):
        return []
