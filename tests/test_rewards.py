"""Rewards in a table of their own: the join, its accounting, its checks and the cache."""

import shutil
import uuid
from datetime import datetime, timedelta

import pyarrow as pa
import pytest
from pytest import approx

from tests.production import World, write_rows
from tests.scanning import scanned
from tests.support import day, write_parquet

OUTCOMES = "SELECT outcome, reward_rows FROM reward_accounting WHERE reward_rows > 0"
TOTAL = "SELECT total_reward FROM regret_by_policy"


def rounds(count=96, hours=1.0):
    return [
        {"event": n, "timestamp": day(0, n * hours), "context": "A", "action": "a1"}
        for n in range(count)
    ]


def paid(events, minutes=1, hours=1.0):
    return [
        {"event": n, "timestamp": day(0, n * hours) + timedelta(minutes=minutes), "reward": 0.5}
        for n in events
    ]


@pytest.fixture
def join(scan, tmp_path):
    def join(log, rewards, *options, suffix="parquet", command=scan):
        write_parquet(tmp_path / "log.parquet", log)
        if rewards is not None:
            write_rows(tmp_path / "rewards" / f"a.{suffix}", rewards)
        joined = ("--rewards", tmp_path / "rewards", "--id", "event")
        return command(tmp_path / "log.parquet", *joined, *options)

    return join


def test_the_delay_curve_and_the_window_that_catches_nearly_all(join):
    rewards = paid(range(50), 3) + paid(range(50, 60), 200) + paid([94], 0)
    found = join(rounds(), rewards, "--reward-window", "2h", "--warn", "stationarity")
    # The newest time is hour 95, so the rounds of hours 94 and 95 are pending.
    assert found.ledger.totals()["rows_pending"] == 2
    assert found.pairs(OUTCOMES) == {"joined": 50, "late": 10, "pending": 1}
    shares = found.pairs("SELECT delay, share FROM reward_delays")
    assert (shares["2min"], shares["5min"], shares["3h"], shares["4h"]) == approx(
        (0, 5 / 6, 5 / 6, 1)
    )
    check = found.check("reward_join")
    assert check["status"] == "warned"
    assert "10 of 61 reward rows missed the window" in check["message"]
    assert "A window of 4h catches 99%" in check["message"]


def test_rewards_for_filtered_and_repeated_rounds(join, tmp_path):
    log = rounds(10)
    log[2]["context"] = "staff"
    # The first row with id 5 is unsound, so the second is its round and the third a repeat.
    log += [log[5] | {"timestamp": day(0, 4.99), "action": None}, log[5]]
    (tmp_path / "job.toml").write_text(
        "where = \"context <> 'staff'\"\nsince = 2026-03-02T01:00:00"
    )
    options = ("--config", tmp_path / "job.toml", "--max-rejected", "0.3")
    found = join(log, paid([0, 2, 5, 9]), *options)
    assert found.pairs(OUTCOMES) == {"joined": 2, "filtered": 2}
    assert found.pairs("SELECT id, file_row FROM rounds WHERE reward > 0") == {"5": 6, "9": 10}


@pytest.mark.parametrize(
    ("logged", "spelled"),
    [
        (pa.array([7, 2**60 + 1]), ["007", str(2**60 + 1)]),
        (pa.array(["7", "8"]), [7.0, 8.0]),
        (
            pa.array([uuid.UUID(int=n * 171).bytes for n in (1, 2)], pa.uuid()),
            [str(uuid.UUID(int=n * 171)).upper() for n in (1, 2)],
        ),
    ],
    ids=["integer and text", "text and float", "uuid and text"],
)
def test_ids_of_different_types_match(join, logged, spelled):
    log = pa.Table.from_pylist(rounds(2)).set_column(0, "event", logged)
    found = join(log, [{"request": one} for one in spelled], "--reward-id", "request")
    assert found.value(TOTAL) == 2
    assert "each counts 1" in found.check("reward_join")["message"]


@pytest.mark.parametrize("columns", [("event", "timestamp", "reward"), ("event", "reward")])
def test_a_file_delivered_twice_counts_once_and_is_named(join, tmp_path, columns):
    rewards = [{name: row[name] for name in columns} for row in paid(range(0, 96, 5))]
    write_rows(tmp_path / "rewards" / "b.csv", rewards)
    found = join(rounds(), rewards)
    assert found.value(TOTAL) == 20 * 0.5
    assert found.pairs(OUTCOMES) == {"joined": 20, "repeated": 20}
    assert found.check("reward_join")["status"] == "warned"
    assert "b.csv, row 1" in found.check("reward_join")["message"]


def test_a_file_that_holds_itself_twice_is_noticed(join):
    found = join(rounds(), paid(range(96)) * 2)
    assert found.check("reward_join")["status"] == "warned"
    assert "equal another of their file" in found.check("reward_join")["message"]


@pytest.mark.parametrize(
    ("rewards", "status", "message"),
    [
        (paid(range(96), minutes=-2), "passed", "94 joined, 2 for pending"),
        (paid(range(50)) + paid(range(50, 96), minutes=-60), "warned", "precede their round"),
        (
            [one | {"event": -n} for n, one in enumerate(paid(range(96)))],
            "failed",
            "match no round",
        ),
        (paid(range(48)), "failed", "stalled: its newest row is from 2026-03-03 23:01"),
        (
            [*paid(range(96)), {"event": 3, "timestamp": day(1), "reward": "n/a"}],
            "failed",
            "row 97",
        ),
        ([*paid(range(96)), paid([3])[0] | {"event": " "}], "warned", "1 reward row has no id"),
    ],
    ids=["skew", "zone", "other ids", "stall", "unreadable", "no id"],
)
def test_what_the_check_says(join, rewards, status, message):
    found = join(rounds(), rewards, "--reward-window", "2h", suffix="csv")
    check = found.check("reward_join")
    assert (check["status"], message in check["message"]) == (status, True), check["message"]


def test_a_column_of_values_that_was_named_and_is_lost_is_missed(join):
    rows = [{"event": one["event"], "timestamp": one["timestamp"]} for one in paid(range(96))]
    for options, status in (([], "passed"), (["--reward", "reward"], "warned")):
        assert join(rounds(), rows, *options).check("reward_join")["status"] == status


def test_a_reward_from_2099_settles_no_round(join):
    stray = {"event": 1, "timestamp": datetime(2099, 1, 1), "reward": 1.0}
    found = join(rounds(), [*paid(range(95)), stray], "--reward-window", "1d")
    assert (found.ledger.totals()["rows_pending"], found.pairs(OUTCOMES)["late"]) == (24, 1)


def test_without_a_window_young_rounds_are_named(join):
    found = join(rounds(), paid(range(70), minutes=23 * 60 + 59))
    assert "Pass --reward-window 24h" in found.check("reward_join")["message"]


@pytest.mark.parametrize(
    ("rewards", "options", "message"),
    [
        ([{"event": 1}], ["--reward-window", "1h"], "--reward-time"),
        ([{"event": 1}], ["--reward", "revenue"], "'revenue'"),
        ([{"other": 1}], [], "--reward-id"),
        ([{"event": 1, "timestamp": 5}], [], "a timestamp in the log but a plain number"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(join, gate, rewards, options, message):
    found = join(rounds(2), rewards, *options, command=gate)
    assert (found.exit_code, message in found.stderr) == (2, True), found.stderr


def test_a_night_rescans_the_days_that_new_rewards_reach(scan, tmp_path):
    world = World({"rewards", "available", "weight"})
    arguments = world.write(tmp_path)
    tonight = [tmp_path / name / "2026-03-04.parquet" for name in ("logs", "rewards")]
    tonight += (tmp_path / "rewards").glob("2026-03-05*")
    for number, path in enumerate(tonight):
        shutil.move(path, tmp_path / f"held{number}")
    assert scan(*arguments).ledger.files_scanned == 2
    for number, path in enumerate(tonight):
        shutil.move(tmp_path / f"held{number}", path)
    nightly, total = scan(*arguments), "SELECT sum(total_reward) FROM regret_by_policy"
    assert (nightly.ledger.files_scanned, nightly.ledger.files_cached) == (2, 1)
    with scanned(arguments, tmp_path / "fresh") as fresh:
        for table in ("regret_by_action", "regret_by_window", "reward_accounting", "reward_delays"):
            assert nightly.rows(f"FROM {table}") == fresh.roughly(f"FROM {table}")
        before = fresh.value(total)
    # A reward that turns up for the first day must reach that day's cached rounds.
    write_parquet(
        tmp_path / "rewards" / "found.parquet",
        [{"event": 0, "timestamp": day(0, 1), "reward": 1e-3}],
    )
    mended = scan(*arguments)
    assert mended.ledger.files_scanned == 1
    assert mended.value(total) - before == approx(1e-3 * world.rows[0]["times"])


def test_a_misdated_row_in_either_table_settles_no_round(join):
    log, rewards = rounds(200, 0.5), paid(range(200), hours=0.5)
    stray = {"event": 3, "timestamp": day(25)}
    # The newest sound time is a minute after round 199, so the last 48 rounds must wait.
    found = join(log, [*rewards, stray | {"reward": 0.5}], "--reward-window", "1d")
    assert found.ledger.totals()["rows_pending"] == 48
    assert "1 reward row is dated well after the others" in found.check("reward_join")["message"]
    found = join([*log, log[0] | stray | {"event": -1}], rewards, "--reward-window", "1d")
    assert found.ledger.totals()["rows_pending"] == 48 + 1


@pytest.mark.parametrize("hour", [95, 600])
def test_a_misdated_reward_hides_no_stalled_feed(join, hour):
    stray = {"event": 3, "timestamp": day(0, hour), "reward": 0.5}
    check = join(
        rounds(300, 1 / 3), [*paid(range(150), hours=1 / 3), stray], "--reward-window", "2h"
    ).check("reward_join")
    assert check["status"] == "failed"
    assert "stalled: its newest row is from 2026-03-04 01:41" in check["message"]


def test_the_rewards_spell_times_as_any_table_may(join):
    spellings = [
        "2 Mar 2026 00:05",
        "02.03.2026 01:05",
        "March 2, 2026 02:05:00",
        "2-Mar-2026 3:05",
    ]
    rewards = [{"event": n, "timestamp": text} for n, text in enumerate(spellings)]
    found = join(rounds(4), rewards, suffix="csv")
    assert found.pairs("SELECT delay, reward_rows FROM reward_delays") == {
        **dict.fromkeys(("1min", "2min", "5min"), 0),
        "10min": 4,
    }


def test_by_user_the_check_names_contested_rewards_and_refuses_bare_dates(join):
    log = [row | {"user": row["event"] % 4} for row in rounds()]
    by_user = ("--unit", "user", "--reward-unit", "user", "--reward-window", "6h")
    purchases = [row | {"user": row["event"] % 4} for row in paid(range(96), minutes=0)]
    # A user comes back every 4 hours, so all but the first 4 of 90 settled rounds have a rival.
    check = join(log, purchases, *by_user).check("reward_join")
    assert (check["status"], "For 96% of those joined" in check["message"]) == ("passed", True)
    dated = [row | {"timestamp": row["timestamp"].date()} for row in purchases]
    check = join(log, dated, *by_user).check("reward_join")
    assert (check["status"], "steps of 1,440 minutes" in check["message"]) == ("failed", True)
