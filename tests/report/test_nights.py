"""What the report says of outages, incidents, the level's rhythm and earlier runs."""

import re

import pyarrow as pa

from tests.report.scenarios import first_screen, section, source, text
from tests.support import MU, simulate, write_parquet


def days_at(levels, path):
    """A log in which every mean reward on day n is `levels[n]` times the worked example's."""
    days = [
        simulate(1, 3000, mu={pair: mu * level for pair, mu in MU.items()}, start=number)
        for number, level in enumerate(levels)
    ]
    return write_parquet(path, pa.concat_tables(map(pa.table, days)))


def test_an_outage_is_blocked_then_headlined_then_acknowledged(run, tmp_path):
    log = days_at([1] * 9 + [0], tmp_path / "log.parquet")
    options = (log, "--estimate-oracle", "--window", "1d")
    assert "2026-03-11" in text(source(run(*options), "gate.html"))

    screen = first_screen(run(*options, "--warn", "stationarity"))
    headline = "Did anything go wrong? Rewards collapsed for 1 day from 11 Mar 2026."
    assert screen.index(headline) < screen.index("Which policy is better?")
    assert "They fell to 0% of their usual level" in screen

    acknowledged = run(*options, "--incident", "2026-03-11")
    assert "Acknowledged incidents left out 3,000 rows." in first_screen(acknowledged)
    assert "11 Mar 2026 12 Mar 2026 3,000" in text(section(acknowledged, "time"))
    runs = text(section(acknowledged, "history"))
    assert re.search(
        "Up to 10 Mar 2026 this run .* 30,000 .* Up to 11 Mar 2026 blocked by stationarity", runs
    )
    assert ">blocked</text>" in section(acknowledged, "history")


def test_a_weekly_rhythm_is_drawn_and_sized(run, tmp_path):
    """Weekends earn 0.7 of weekdays: against a mean of 6.4 / 7, that is -23% and +9%."""
    log = days_at(([1] * 5 + [0.7] * 2) * 3, tmp_path / "log.parquet")
    shown = text(section(run(log, "--estimate-oracle", "--window", "1d"), "time"))
    low, high = map(float, re.search(r"rhythm runs from (\S+)% to (\S+)%", shown).groups())
    assert -27 < low < -20
    assert 7 < high < 13
    assert "its rhythm and trend" in shown
