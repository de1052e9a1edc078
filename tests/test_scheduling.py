"""The options that a nightly job needs, and the limits that protect it."""

import os
import pty
import subprocess

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from regretlab.domain import limits
from tests.support import COMMAND, cli, day, regret_of, simulate, write_mu, write_parquet


def rows_of(log, rows):
    return {name: column[rows] for name, column in log.items()}


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (("--since", "2026-03-03", "--until", "2026-03-05"), slice(24, 72)),
        (("--since", "2026-03-03T00:00Z", "--timezone", "Europe/Berlin"), slice(25, 120)),
        (("--until", "2026-03-02T12:00-05:00"), slice(0, 17)),
        (("--settle", "2d"), slice(0, 72)),
    ],
)
def test_the_period_is_half_open(scan, tmp_path, options, kept):
    log = simulate(days=5, rounds=24)  # one round an hour
    log["reward"][-1 if kept.stop < 120 else 0] = np.nan  # outside the period, so of no concern
    result = scan(write_parquet(tmp_path / "log.parquet", log), *options)
    assert result.regret == approx(regret_of(rows_of(log, kept)))
    assert result.value("SELECT rows_filtered FROM run") == 120 - (kept.stop - kept.start)
    assert result.value("SELECT count(*) FROM rounds") == kept.stop - kept.start


def test_weeks_start_on_monday(scan, tmp_path):
    log = write_parquet(tmp_path / "log.parquet", simulate(days=8, rounds=10, start=4))
    windows = "SELECT window_start, sum(rounds)::INT FROM regret_by_window GROUP BY ALL"
    assert scan(log, "--window", "1w").pairs(windows) == {day(0): 30, day(7): 50}


@pytest.mark.parametrize("rounds", ["stored", "view"])
def test_a_file_delivered_twice_blocks_or_counts_once(gate, scan, tmp_path, rounds):
    log = simulate(days=3, rounds=100) | {"event": np.arange(300)}
    write_parquet(tmp_path / "logs" / "a.parquet", log)
    again = rows_of(log, slice(0, 300, 10)) | {"event": [str(n) for n in range(0, 300, 10)]}
    write_parquet(tmp_path / "logs" / "b.parquet", again)
    blocked = gate(tmp_path / "logs", "--id", "event")
    assert (blocked.exit_code, blocked.check("duplicates")["failed_rounds"]) == (3, 30)
    assert "b.parquet, row 1: id '0'" in blocked.stderr
    allowed = scan(tmp_path / "logs", "--id", "event", "--max-rejected", 0.1, "--rounds", rounds)
    assert allowed.regret == approx(regret_of(log))
    assert allowed.value("SELECT count(*) FROM rounds") == 300


def test_keep_prunes_old_runs_but_never_latest_or_a_strangers_folder(run, last_night, tmp_path):
    log, runs = write_parquet(tmp_path / "log.parquet", simulate(1, 50)), tmp_path / "out" / "runs"
    second = run(log)
    assert sorted(runs.iterdir()) == [last_night, second.folder]
    (runs / "0-notes").mkdir()
    blocked = run(log, "--keep", 1, "--reward-bounds", 0, 0.95)
    assert sorted(runs.iterdir()) == [runs / "0-notes", second.folder, blocked.folder]
    assert (tmp_path / "out" / "latest").resolve() == second.folder


@pytest.mark.parametrize(
    ("column", "count", "remedy"),
    [
        ("context", limits.PAIRS + 1, "--unit"),
        ("policy", limits.POLICIES + 1, "--policy"),
        ("segment", limits.SEGMENTS + 1, "--segment"),
        ("t", limits.WINDOWS + 2, "--window"),
    ],
)
def test_past_a_limit_the_refusal_says_what_to_do(run, tmp_path, column, count, remedy):
    log = {name: pa.repeat(1, count) for name in ("t", "context", "action", "reward")}
    path = write_parquet(tmp_path / "log.parquet", log | {column: np.arange(count)})
    result = run(path, "--window", 1, "--memory-limit", "400MB")
    assert result.exit_code == 2
    assert "the limit is" in result.stderr
    assert remedy in result.stderr


def test_an_id_as_the_context_of_a_long_log_is_refused_before_the_scan(run, tmp_path):
    size = 2 * limits.PAIRS
    log = {name: pa.repeat(1, size) for name in ("t", "action", "reward")}
    first = write_parquet(tmp_path / "logs" / "0.parquet", log | {"context": np.arange(size)})
    for number in (1, 2):
        first.with_stem(str(number)).hardlink_to(first)
    result = run(tmp_path / "logs")
    assert result.exit_code == 2
    assert "the limit is 2,000,000" in result.stderr
    assert "Scanning" not in result.stderr


def test_too_little_memory_is_explained(run, tmp_path):
    result = run(write_parquet(tmp_path / "log.parquet", simulate(3)), "--memory-limit", "1MB")
    assert result.exit_code == 2
    assert "--memory-limit" in result.stderr


def test_one_thread_gives_the_same_figures(scan, tmp_path):
    log = simulate(3)
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--threads", 1)
    assert result.regret == approx(regret_of(log))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ((), "--estimate-oracle"),
        (("--estimate-oracle",), "--out"),
        (("--estimate-oracle", "--out", "out", "--window", "daily"), "1d"),
        (("--estimate-oracle", "--out", "out", "--warn", "reward_bounds"), "--max-rejected"),
        (("--estimate-oracle", "--out", "out", "--policy-class", "device"), "--context"),
        (("--estimate-oracle", "--out", "log.parquet"), "is a file"),
        (("--estimate-oracle", "--out", "out", "--since", "03/02/2026"), "2026-03-01"),
    ],
)
def test_bad_usage_exits_with_2_and_the_remedy(tmp_path, monkeypatch, options, named):
    monkeypatch.chdir(tmp_path)
    finished = cli("run", write_parquet(tmp_path / "log.parquet", simulate(1, 10)), *options)
    assert finished.exit_code == 2
    assert named in finished.stderr


def test_progress_is_a_bar_on_a_terminal_and_plain_lines_elsewhere(tmp_path):
    log = write_parquet(tmp_path / "log.parquet", simulate(1, 100))
    arguments = ["check", log, "--oracle", write_mu(tmp_path / "mu.parquet")]
    plain = cli(*arguments).stderr
    assert "Scanning rows: 0 of 100\n" in plain
    assert "\x1b" not in plain

    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        shown = b""
        while b"gate would let" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    assert process.returncode == 0
    assert "━" in shown.decode(errors="ignore")
