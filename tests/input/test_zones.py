"""Windows and rows follow one set of time zone rules."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from regretlab.domain.zones import time_zone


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
