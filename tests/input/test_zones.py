"""Windows and rows follow one set of time zone rules."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from regretlab.domain.zones import time_zone
from tests.input.samples import write


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("Europe/Berlin", "2020-03-29"),
        ("Europe/Berlin", "2020-10-25"),
        ("Australia/Lord_Howe", "2020-04-05"),  # by half an hour
        ("America/Sao_Paulo", "2017-10-15"),  # at midnight
        ("Pacific/Apia", "2011-12-30"),  # by a whole day
    ],
)
def test_past_clock_changes_are_as_python_has_them(name, change):
    def readings(zone):
        for step in range(-60, 100):
            moment = datetime.fromisoformat(change) + timedelta(minutes=30 * step)
            local = moment.replace(tzinfo=UTC).astimezone(zone)
            offsets = [moment.replace(tzinfo=zone, fold=fold).utcoffset() for fold in (0, 1)]
            yield local.isoformat(), local.fold, offsets

    assert list(readings(time_zone(name))) == list(readings(ZoneInfo(name)))


def test_a_date_is_in_its_own_window_where_the_rules_changed_lately(scan, tmp_path):
    """Zone databases of different ages disagree on Vancouver's winter of 2026."""
    rows = [f"2026-12-{date},A,a1,1\n" for date in (10, 11, 11, 12, 12, 12)]
    log = write(tmp_path / "log.csv", "timestamp,context,action,reward\n" + "".join(rows))
    done = scan(log, "--timezone", "America/Vancouver", "--window", "1d", "--since", "2026-12-10")
    found = done.pairs("SELECT day(window_start), rounds FROM regret_by_window")
    assert found == {10: 1, 11: 2, 12: 3}
