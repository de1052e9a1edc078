"""A rerun scans only what changed, and always equals a fresh run."""

import os
import shutil
from pathlib import Path

import pytest
from pytest import approx

from regretlab.warehouse.database import Database
from tests.scanning import scanned
from tests.support import MU, day, regret_of, simulate, with_mu, write_mu, write_parquet

TABLES = ("regret_by_segment_window", "regret_by_action", "comparisons")


@pytest.fixture
def logs(tmp_path):
    for number in range(4):
        write_day(tmp_path / "logs", number)
    return tmp_path / "logs"


def write_day(logs, number, seed=0, name=None):
    log = simulate(days=1, rounds=300, seed=seed, start=number)
    return write_parquet(logs / f"{name or number}.parquet", log)


@pytest.fixture
def rerun(logs, tmp_path):
    """After a first job: go again, check against a fresh one, and give (scanned, cached)."""

    def rerun(*options):
        shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
        arguments = with_mu((logs, *options), tmp_path)
        with (
            scanned(arguments, tmp_path / "out") as cached,
            scanned(arguments, tmp_path / "fresh") as fresh,
        ):
            for table in TABLES:
                assert cached.rows(f"FROM {table}") == fresh.roughly(f"FROM {table}")
            assert cached.ledger.rows_filtered == fresh.ledger.rows_filtered
            return cached.ledger.files_scanned, cached.ledger.files_cached

    with scanned(with_mu((logs,), tmp_path), tmp_path / "out"):
        return rerun


def test_new_late_rewritten_and_deleted_files(rerun, logs, tmp_path):
    assert rerun() == (0, 4)
    write_day(logs, 4)
    write_day(logs, 1, seed=1, name="late")
    write_day(logs, 2, seed=2)
    (logs / "0.parquet").unlink()
    assert rerun() == (3, 2)
    assert len(list((tmp_path / "out" / "cache").glob("*.arrow"))) == 5


def test_a_rewrite_that_keeps_the_size_and_the_time_is_seen(scan, tmp_path):
    def write(action):
        return write_parquet(
            tmp_path / "log.parquet", [{"t": 1, "context": "A", "action": action, "reward": 1}]
        )

    before = write("a1").stat()
    assert scan(tmp_path / "log.parquet").regret == {"all": 0}
    os.utime(path := write("a2"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert scan(path).regret == approx({"all": 0.6})


@pytest.mark.parametrize(
    ("options", "files"),
    [
        (("--window", "1w"), 0),  # days add up to weeks
        (("--window", "6h"), 4),
        (("--timezone", "Asia/Tokyo"), 4),
        (("--reward-bounds", 0, 0.95, "--max-rejected", 1), 4),
        (("--segment", "context"), 4),
        (("--since", "2026-03-03"), 0),
        (("--until", "2026-03-04 12:00"), 1),
        (("--estimate-oracle",), 0),
    ],
)
def test_a_change_of_settings(rerun, options, files):
    assert rerun(*options)[0] == files


def test_a_change_of_where_or_derive(rerun, tmp_path):
    config = tmp_path / "job.toml"
    for text in (
        "where = \"context <> 'A'\"",
        "where = \"context <> 'B'\"",
        "derive.reward = '1 - reward'",
    ):
        config.write_text(text)
        assert rerun("--config", config) == (4, 0)
    assert rerun("--config", config) == (0, 4)


def test_a_new_mu_rescans_only_the_file_that_a_version_cuts(rerun, tmp_path):
    other = MU | {("A", "a2"): 0.1}
    assert rerun("--oracle", write_mu(tmp_path / "other.parquet", other)) == (0, 4)
    versions = [
        {"valid_from": start, "context": context, "action": action, "mu": mu}
        for start, table in ((day(0), MU), (day(2, hours=7), other))
        for (context, action), mu in table.items()
    ]
    assert rerun("--oracle", write_parquet(tmp_path / "versions.parquet", versions)) == (1, 3)


def test_a_damaged_cache_is_rebuilt(rerun, tmp_path):
    cache = tmp_path / "out" / "cache"
    first, second, third, fourth = sorted(cache.glob("*.arrow"))
    first.write_bytes(first.read_bytes()[:-20])
    second.unlink()
    shutil.copy(fourth, third)  # sound, but another file's rounds
    assert rerun() == (3, 1)
    (cache / "index").write_bytes(b"\xff not an index")
    assert rerun() == (4, 0)


def test_a_backlog_of_small_files_is_scanned_in_batches(scan, tmp_path):
    days = [simulate(days=1, rounds=5, seed=seed, start=seed % 7) for seed in range(250)]
    for number, log in enumerate(days):
        write_parquet(tmp_path / "logs" / f"{number:03}.parquet", log)
    assert scan(tmp_path / "logs").regret == approx(regret_of(*days))
    assert len(list((tmp_path / "scanned" / "cache").glob("*.arrow"))) == 2
    (tmp_path / "logs" / "249.parquet").unlink()
    again = scan(tmp_path / "logs")
    assert again.regret == approx(regret_of(*days[:-1]))
    assert (again.ledger.files_scanned, again.ledger.files_cached) == (49, 200)


def test_the_many_files_of_one_day_are_cached_together(logs, rerun):
    for part in range(8):
        write_day(logs, 4, seed=part, name=f"4-{part}")
        write_day(logs, 5, seed=part, name=f"5-{part}")
    assert rerun() == (16, 4)
    write_day(logs, 4, seed=9, name="4-0")
    assert rerun() == (8, 12)


def test_small_files_are_grouped_by_a_first_run_alone(scan, tmp_path):
    logs, days = tmp_path / "logs", [simulate(days=1, rounds=30, start=one) for one in range(13)]

    def night(first, last):
        write_parquet(logs / f"{last:02}.parquet", days[last])
        (logs / f"{first - 1:02}.parquet").unlink(missing_ok=True)
        done = scan(logs)
        assert done.regret == approx(regret_of(*days[first : last + 1]))
        return done.ledger.files_scanned, done.ledger.files_cached

    for number in range(9):
        write_parquet(logs / f"{number:02}.parquet", days[number])
    assert night(0, 9) == (10, 0)
    assert len(list((tmp_path / "scanned" / "cache").glob("*.arrow"))) == 2
    assert night(0, 9) == (1, 9)  # the last file, written again
    assert night(0, 10) == (1, 10)
    assert night(1, 11) == (9, 2)  # the group lost its oldest file
    assert night(2, 12) == (1, 10)


def test_a_late_file_can_turn_a_cached_row_into_the_repeat(scan, tmp_path):
    def event(name, when, action):
        row = {"timestamp": when, "event": 7, "context": "A", "action": action, "reward": 1}
        write_parquet(tmp_path / "logs" / name, [row])

    options = (tmp_path / "logs", "--id", "event", "--max-rejected", 0.5)
    event("b.parquet", day(1), "a2")
    assert scan(*options).regret == approx({"all": 0.6})
    event("c.parquet", day(0), "a1")
    assert scan(*options).regret == {"all": 0}


def test_old_repeats_are_not_parsed_again_until_they_could_change(scan, tmp_path, monkeypatch):
    def write(number, *plays):
        row = {"timestamp": day(number), "context": "A", "reward": 1}
        rows = [row | {"id": name, "action": action, "shown": [action]} for name, action in plays]
        write_parquet(tmp_path / f"logs/{number}.parquet", rows)

    def repeats(*actions):
        parsed.clear()
        catalogue = tmp_path / "catalogue.csv"
        catalogue.write_text("\n".join(["action", *actions]))
        options = "--id", "id", "--available", "shown", "--catalogue", catalogue
        found = scan(tmp_path / "logs", *options).ledger.examples
        own = [(Path(one.file).stem, one.file_row) for one in found if one.reason == "duplicates"]
        return own, len(parsed)

    parsed, write_parquet_of = [], Database.write_parquet
    monkeypatch.setattr(
        Database, "write_parquet", lambda *a, **k: parsed.append(a) or write_parquet_of(*a, **k)
    )
    write(0, ("x", "a1"), ("x", "a2"), ("y", "a2"))
    assert repeats("a1", "a2") == ([("0", 2)], 1)
    write(1, ("z", "a2"), ("z", "a2"))
    assert repeats("a1", "a2") == ([("0", 2), ("1", 2)], 1)
    write(2, ("y", "a2"))
    assert repeats("a1", "a2") == ([("0", 2), ("1", 2), ("2", 1)], 2)
    assert repeats("a2") == ([("1", 2), ("2", 1)], 3)  # the first x is no longer sound


def test_a_moved_output_folder_still_joins_rewards_to_a_log_in_text(tmp_path):
    (tmp_path / "log.csv").write_text("t,event,context,action\n1,e1,A,a1\n2,e2,A,a1\n")
    (tmp_path / "clicks.csv").write_text("event\ne2\n")
    joined = (tmp_path / "log.csv", "--id", "event", "--rewards", tmp_path / "clicks.csv")
    for out, moved in (("here", "there"), ("there", "away")):
        with scanned(with_mu(joined, tmp_path), tmp_path / out) as job:
            assert job.value("SELECT total_reward FROM regret_by_policy") == 1
        (tmp_path / out).rename(tmp_path / moved)


def test_an_output_folder_and_a_mu_table_among_the_logs_are_not_read_as_logs(run, gate, logs):
    options = (logs, "--oracle", write_mu(logs / "mu.parquet"))
    assert run(*options, out="logs/out").result["rows_read"] == 1200
    assert gate(*options, "--out", logs / "out").result["rows_read"] == 1200
