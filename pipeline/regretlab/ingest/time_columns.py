"""Decides what a log's times are: timestamps, round numbers or Unix times."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from regretlab.domain.log import Clock, Column, Derivation, Layout, Span
from regretlab.domain.names import fold
from regretlab.domain.zones import steady_offset
from regretlab.errors import InputError
from regretlab.ingest.layouts import TEXT_TYPES, is_moment, is_number
from regretlab.ingest.opened_file import OpenedFile
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading
from regretlab.warehouse.templates import identifier

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # by unit of Unix time
ZONED_TYPES = ("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS")
TICKS = Column("regretlab_ticks", "BIGINT")


def clock_of(db: Database, layout: Layout, files: Sequence[OpenedFile]) -> Clock | None:
    """None where these files have no time to judge by."""
    column = layout.column("time")
    if column and column.type in TEXT_TYPES:
        with reading([opened.file.location for opened in files]):
            paths = [opened.path for opened in files]
            numbers = db.row("ingest/numeric_times", layout=layout, paths=paths)["share"]
        return None if numbers is None else "round_number" if numbers > 0.5 else "timestamp"
    if column and is_number(column):
        return "round_number"
    return "timestamp" if column and is_moment(column) else None


def one_clock(examples: Mapping[Clock | None, OpenedFile]) -> Clock:
    if "round_number" not in examples:
        return "timestamp"
    if "timestamp" in examples:
        raise InputError(
            f"Time is a timestamp in {examples['timestamp'].file.location} but a plain number in"
            f" {examples['round_number'].file.location}. If the numbers are Unix times, pass"
            " --time-unit. Otherwise rewrite one kind, or run them apart."
        )
    return "round_number"


def as_unix_times(layout: Layout, unit: str) -> Layout:
    """The layout with its numeric time in microseconds since 1970, as a timestamp's ticks are."""
    roles = dict(layout.roles)
    time = identifier(roles["time"].name)
    # A double holds every microsecond until the year 2255, but not every nanosecond.
    sql = (
        f"try_cast({time} AS BIGINT) // 1000"
        if unit == "ns"
        else f"try_cast(try_cast({time} AS DOUBLE) * {10**6 // PER_SECOND[unit]} AS BIGINT)"
    )
    derived = (*layout.derived, Derivation(TICKS.name, sql, replaces=False))
    return replace(layout, derived=derived, roles=tuple((roles | {"time": TICKS}).items()))


def span_in_footer(opened: OpenedFile, layout: Layout, settings: Settings) -> Span | None:
    """The ticks that a file covers, if its footer tells. `layout` has times as stored."""
    time = layout.column("time")
    if not time or layout.where or fold(time.name) in map(fold, settings.derive):
        return None
    span = opened.footer.spans.get(fold(time.name))
    if not span or span.first is None or span.last is None or time.type in ZONED_TYPES:
        return span
    if is_moment(time):
        if (ahead := steady_offset(settings.timezone, span)) is None:
            return None
        return replace(span, first=span.first - ahead, last=span.last - ahead)
    if not (unit := settings.time_unit):
        return span
    first, last = (one * 10**6 // PER_SECOND[unit] for one in (span.first, span.last))
    return replace(span, first=first, last=last) if last < 2**53 else None
