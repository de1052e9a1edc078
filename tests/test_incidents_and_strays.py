from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretlab.domain.incidents import parse_incident, write_incident
from regretlab.domain.strays import Stretch, split_strays
from regretlab.domain.ticks import DAY, HOUR
from regretlab.domain.zones import time_zone
from regretlab.errors import InputError

MARCH_6 = 20_518 * DAY  # 56 years with 14 leap days, and 64 days more
AUTUMN = MARCH_6 + 232 * DAY  # the day before Berlin's clocks go back


@pytest.mark.parametrize(
    ("text", "hours", "reason"),
    [
        ("2026-03-06", (0, 24), None),
        (" 2026-03-06 : tracker down: see a/b ", (0, 24), "tracker down: see a/b"),
        ("2026-03-06T04:00/2026-03-08: 503s", (4, 48), "503s"),
        ("2026-03-06 04:00+01:00 / 2026-03-06 09:00", (3, 9), None),
    ],
)
def test_incidents_are_read_as_written(text, hours, reason):
    one = parse_incident(text, "timestamp", UTC)
    assert (one.start, one.end, one.reason) == (*(MARCH_6 + h * HOUR for h in hours), reason)


@pytest.mark.parametrize(
    ("text", "clock", "said"),
    [
        ("2026-03-06T04:00", "timestamp", "FROM/UNTIL"),
        ("06/03/2026", "timestamp", "as in 2026-03-06"),
        ("2026-03-06/2026-03-06", "timestamp", "first time kept"),
        ("1200", "round_number", "1200/1500"),
    ],
)
def test_an_unclear_incident_is_refused(text, clock, said):
    with pytest.raises(InputError, match=said):
        parse_incident(text, clock, UTC)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 50), st.integers(1, 30))
def test_a_printed_incident_reads_back_across_a_clock_change(first, hours):
    zone, start, end = time_zone("Europe/Berlin"), first * HOUR, (first + hours) * HOUR
    text = write_incident(AUTUMN + start, AUTUMN + end, "timestamp", zone)
    one = parse_incident(text, "timestamp", zone)
    assert (one.start - AUTUMN, one.end - AUTUMN) == (start, end)


@pytest.mark.parametrize(
    ("days_and_rows", "early", "late"),
    [
        ([(0, 0, 1), (20_000, 20_010, 5_000), (47_000, 47_000, 1)], 1, 1),
        ([(0, 0, 400), (20_000, 20_010, 5_000)], 400, 0),
        ([(0, 0, 1), (19_600, 19_600, 2), (20_000, 20_010, 5_000)], 3, 0),
        ([(19_600, 19_600, 400), (20_000, 20_010, 5_000)], 0, 0),
        ([(0, 0, 5_000), (20_000, 20_010, 5_000)], 0, 0),
        ([(0, 0, 1), *((31 * month, 31 * month, 9_000) for month in range(1, 4))], 0, 0),
        ([(90 * number, 90 * number, 1) for number in range(200)], 0, 0),
    ],
    ids=["both ends", "a default", "two ages", "a pilot", "halves", "monthly", "sparse"],
)
def test_only_a_few_far_rows_are_stray(days_and_rows, early, late):
    parts = split_strays(Stretch(a * DAY, b * DAY, rows) for a, b, rows in days_and_rows)
    assert [sum(one.rows for one in parts[end]) for end in (0, 2)] == [early, late]
