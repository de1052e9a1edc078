"""Time zones by DuckDB's rules.

The scan and users' SQL convert times in DuckDB, which has its own copy of the zone database.
Python's copy can be of another age, and windows cut by it would be an hour out.
"""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache

import duckdb

from regretlab.domain.log import Span

DAY = 86_400  # seconds
EPOCH = datetime(1970, 1, 1)
DAYS_AT_ONCE = 512
LAST_DAY = (datetime.max - EPOCH).days


def time_zone(name: str) -> tzinfo:
    return UTC if name == "UTC" else _zone(name)


def steady_offset(name: str, span: Span) -> int | None:
    """By how many ticks the zone is ahead of UTC, unless its clocks may change near the span."""
    if name == "UTC" or span.first is None or span.last is None:
        return 0
    first, last = (tick // 10**6 // DAY for tick in (span.first, span.last))
    if last - first > DAYS_AT_ONCE or last > LAST_DAY:
        return None
    # With a day to spare at each end, the span may be in ticks or in the zone's own time.
    offsets = {_Zone(name)._offset(day * DAY) for day in range(first - 1, last + 3)}
    return offsets.pop() * 10**6 if len(offsets) == 1 else None


class _Zone(tzinfo):
    """Like ZoneInfo, it takes a skipped or repeated time as before the change, unless `fold`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __str__(self) -> str:
        return self._name

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return time_zone, (self._name,)

    def tzname(self, moment: datetime | None) -> str:
        return self._name

    def dst(self, moment: datetime | None) -> None:
        return None

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        wall = _seconds(moment)
        around = self._offset(wall - DAY), self._offset(wall + DAY)
        possible = {offset for offset in around if self._offset(wall - offset) == offset}
        return timedelta(seconds=possible.pop() if len(possible) == 1 else around[moment.fold])

    def fromutc(self, moment: datetime) -> datetime:
        offset = timedelta(seconds=self._offset(_seconds(moment)))
        wall = moment + offset
        return wall.replace(fold=int(self.utcoffset(wall) != offset))

    def _offset(self, instant: int) -> int:
        """In seconds. Only a day with a clock change needs a query of its own."""
        block, day = divmod(instant // DAY, DAYS_AT_ONCE)
        midnights = _offsets(self._name, block * DAYS_AT_ONCE * DAY, DAYS_AT_ONCE + 1)
        if midnights[day] == midnights[day + 1]:
            return midnights[day]
        return _offsets(self._name, instant, 1)[0]


_zone = cache(_Zone)  # datetime does wall-clock arithmetic only between times with one zone object


def _seconds(moment: datetime) -> int:
    return (moment.replace(tzinfo=None) - EPOCH) // timedelta(seconds=1)


@cache
def _offsets(name: str, first: int, days: int) -> list[int]:
    """How far the zone is ahead of UTC at an instant, and at the same time on later days."""
    instants = list(range(first, first + days * DAY, DAY))
    query = "SELECT [epoch(timezone($1, to_timestamp(one)))::BIGINT - one FOR one IN $2::BIGINT[]]"
    with _connection().cursor() as cursor:
        return list(cursor.execute(query, [name, instants]).fetchall()[0][0])


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
