import os
import subprocess
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.input.samples import ROUNDS, assert_refused, write
from tests.support import COMMAND, read, write_mu, write_parquet

INSTANT = datetime(2026, 3, 2, 23, 30)  # in UTC; in Berlin it is 00:30 on the 3rd
BERLIN = INSTANT + timedelta(hours=1)
TIMES = "SELECT policy, logged_at FROM rounds"


def write_times(folder, policy, times, **options):
    count = len(times)
    rounds = {"context": ["A"] * count, "action": ["a1"] * count, "reward": [1] * count}
    path = folder / f"policy={policy}" / "log.parquet"
    path.parent.mkdir(parents=True)
    pq.write_table(pa.table(rounds | {"timestamp": times}), path, **options)


def write_every_form(folder, wall):
    """INSTANT in many ways, where `wall` is what a clock in the run's zone shows."""
    aware = INSTANT.replace(tzinfo=UTC)
    forms = {
        **{unit: pa.array([wall], pa.timestamp(unit)) for unit in ("s", "ms", "us", "ns")},
        "zoned": pa.array([aware], pa.timestamp("us", "Asia/Tokyo")),
        "zoned_ns": pa.array([aware], pa.timestamp("ns", "America/Lima")),
        "text": [str(wall)],
        "slashes": [f" {wall:%Y/%m/%d %H:%M} "],
        "bytes": [wall.isoformat().encode()],
        "z": ["2026-03-02T23:30:00.000Z"],
        "utc": ["2026-03-02 23:30:00 UTC"],
        "offset": ["2026-03-03T05:00+05:30"],
        "no_offset": ["2026-03-02 23:30:00+00:00"],
        "west": ["2026-03-02T18:30:00-05:00"],
        "short_offset": ["2026-03-02 18:30:00 -0500"],
    }
    for policy, times in forms.items():
        write_times(folder, policy, times)
    write_times(folder, "int96", [aware], use_deprecated_int96_timestamps=True)
    return dict.fromkeys([*forms, "int96"], INSTANT)


@pytest.mark.parametrize(("zone", "wall"), [("UTC", INSTANT), ("Europe/Berlin", BERLIN)])
def test_every_form_is_the_same_instant(scan, tmp_path, zone, wall):
    expected = write_every_form(tmp_path / "logs", wall)
    assert scan(tmp_path / "logs", "--timezone", zone).pairs(TIMES) == expected


def test_the_zone_of_the_machine_changes_nothing(tmp_path):
    expected = write_every_form(tmp_path / "logs", INSTANT)
    options = ["--oracle", write_mu(tmp_path / "mu.parquet"), "--window", "1d", "--out", tmp_path]
    subprocess.run(
        [*COMMAND, "run", tmp_path / "logs", *options, "--since", "2026-03-02T23:30"],
        env=os.environ | {"TZ": "Pacific/Auckland"},
        check=True,
        capture_output=True,
    )
    rows = read(tmp_path / "latest", "FROM rounds")
    assert {row["policy"]: row["logged_at"] for row in rows} == expected
    assert {row["window_start"] for row in rows} == {datetime(2026, 3, 2)}


def test_the_last_nanosecond_of_a_day_belongs_to_it(scan, tmp_path):
    midnight = int(datetime(2026, 3, 3, tzinfo=UTC).timestamp()) * 10**9
    logs, ticks = tmp_path / "logs", [midnight - 1, midnight]
    write_times(logs, "naive", pa.array(ticks, pa.timestamp("ns")))
    write_times(logs, "zoned", pa.array(ticks, pa.timestamp("ns", "UTC")))
    write_times(
        logs, "int96", pa.array(ticks, pa.timestamp("ns")), use_deprecated_int96_timestamps=True
    )
    write_times(logs, "text", ["2026-03-02 23:59:59.999999999", "2026-03-03"])
    write_times(logs, "offset", ["2026-03-03T00:59:59.999999999+01:00", "2026-03-03T00:00Z"])
    found = scan(logs, "--window", "1d").pairs(
        "SELECT policy, day(window_start), rounds FROM regret_by_window"
    )
    policies = ("naive", "zoned", "int96", "text", "offset")
    assert found == {(policy, day): 1 for policy in policies for day in (2, 3)}


@pytest.mark.parametrize(
    ("start", "hours"), [(datetime(2026, 3, 27, 23), 23), (datetime(2026, 10, 23, 22), 25)]
)
def test_a_day_with_a_clock_change_is_one_window(scan, tmp_path, start, hours):
    times = [start.replace(tzinfo=UTC) + timedelta(hours=hour) for hour in range(48 + hours)]
    write_times(tmp_path / "logs", "all", times)
    done = scan(tmp_path / "logs", "--timezone", "Europe/Berlin", "--window", "1d")
    assert done.pairs("SELECT window_start, rounds FROM regret_by_window") == {
        start: 24,
        start + timedelta(hours=24): hours,
        start + timedelta(hours=24 + hours): 24,
    }


@pytest.mark.parametrize("change", ["2026-03-08", "2026-11-01"])
def test_wall_times_around_a_clock_change(scan, tmp_path, change):
    """Far from it, one offset converts a whole file, and the span in its footer."""
    zone, expected = ZoneInfo("America/New_York"), {}
    for days in range(-4, 5):
        midnight = datetime.fromisoformat(change) + timedelta(days=days)
        walls = [midnight + timedelta(hours=hours) for hours in (0, 3, 12, 23.5)]
        for unit in ("ms", "ns"):
            write_times(tmp_path / "logs", f"{days} {unit}", pa.array(walls, pa.timestamp(unit)))
            expected[f"{days} {unit}"] = [wall - zone.utcoffset(wall) for wall in walls]
    done = scan(tmp_path / "logs", "--timezone", zone.key, "--window", "6h")
    spans = [(file.span.first, file.span.last) for file in done.graph.value("log").files]
    ticks = [
        [one.replace(tzinfo=UTC).timestamp() * 10**6 for one in own] for own in expected.values()
    ]
    assert sorted(spans) == sorted((own[0], own[-1]) for own in ticks)
    found = done.rows("SELECT policy, window_start, window_end, rounds FROM regret_by_window")
    for row in found:
        own = expected[row["policy"]]
        assert row["rounds"] == sum(row["window_start"] <= one < row["window_end"] for one in own)
    assert sum(row["rounds"] for row in found) == 4 * len(expected)


def test_a_date_is_its_local_midnight(scan, tmp_path):
    write_times(tmp_path / "logs", "date", [date(2026, 3, 3)])
    write_times(tmp_path / "logs", "text", ["2026-03-03"])
    write(tmp_path / "logs/policy=path/timestamp=2026-03-03/0.csv", "context,action,reward\nA,a1,1")
    found = scan(tmp_path / "logs", "--timezone", "America/New_York").pairs(TIMES)
    assert found == dict.fromkeys(["date", "text", "path"], datetime(2026, 3, 3, 5))


def test_ambiguous_times_are_rejected_by_value(run, tmp_path):
    bad = ["01/02/2026", "01/02/26", "2026-03-02 10:00 IST", "2026-02-30", "infinity", "", None]
    write_times(tmp_path / "logs", "all", ["2026-03-02", *bad])
    check = run(tmp_path / "logs").check("required_values")
    assert (check["status"], check["failed_rounds"]) == ("failed", len(bad))
    assert "'01/02/2026'" in check["message"]


def test_round_numbers_sort_as_numbers(scan, tmp_path):
    for policy, times in {"text": ["10", "9"], "float": [10.0, 9.0], "int": [10, 9]}.items():
        write_times(tmp_path / "logs", policy, times)
    found = scan(tmp_path / "logs").pairs("SELECT policy, logged_at FROM regret_curve WHERE t = 1")
    assert found == {"text": 9, "float": 9, "int": 9}


def test_unix_seconds_are_converted_on_request(run, scan, tmp_path):
    seconds = int(INSTANT.replace(tzinfo=UTC).timestamp())
    log = write_parquet(tmp_path / "log.parquet", ROUNDS | {"timestamp": [seconds] * 6})
    assert_refused(run(log, "--window", "1d"), "to_timestamp(timestamp)")
    text = write(tmp_path / "log.csv", f"timestamp,context,action,reward\n{seconds},A,a1,1\n")
    config = write(tmp_path / "job.toml", '[derive]\ntimestamp = "to_timestamp(timestamp)"')
    done = scan(log, text, "--config", config, "--timezone", "Asia/Tokyo")
    assert done.pairs("SELECT logged_at, count(*) FROM rounds GROUP BY ALL") == {INSTANT: 7}


def test_without_a_time_rounds_follow_the_files(scan, tmp_path):
    write(tmp_path / "logs/b.csv", "context,action,reward\nB,a1,1\nA,a1,1\n")
    write_parquet(tmp_path / "logs/a.parquet", [{"context": "C", "action": "a1", "reward": 1}])
    done = scan(tmp_path / "logs/b.csv", tmp_path / "logs/a.parquet")
    assert done.pairs("SELECT t, context FROM regret_curve") == {1: "C", 2: "B", 3: "A"}


@pytest.mark.parametrize(("unit", "per_second"), {"s": 1, "ms": 10**3, "ns": 10**9}.items())
def test_unix_times_are_instants(scan, tmp_path, unit, per_second):
    ticks = int(INSTANT.replace(tzinfo=UTC).timestamp()) * per_second
    forms = {"int": [ticks], "text": [f" {ticks}"], "float": [float(ticks)], "date": [BERLIN]}
    for policy, times in forms.items():
        write_times(tmp_path / "logs", policy, times)
    expected = dict.fromkeys(forms, INSTANT)
    if unit != "ms":  # a fraction of a second is kept, and one of a microsecond is cut
        write_times(tmp_path / "logs", "part", [ticks + (0.25 if unit == "s" else 250_000_999)])
        expected["part"] = INSTANT + timedelta(seconds=0.25)
    done = scan(tmp_path / "logs", "--time-unit", unit, "--timezone", "Europe/Berlin")
    assert done.pairs(TIMES) == expected
