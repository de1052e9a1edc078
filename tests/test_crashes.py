"""Real processes that are killed, starved of disk or run side by side. `latest` stays whole."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from pytest import approx

from tests.support import COMMAND, cli, read, regret_of, simulate, write_mu, write_parquet

pytestmark = pytest.mark.slow

OLD, NEW = simulate(days=3), simulate(days=3, start=3)
WHOLE_RUN = ["gate.json", "regret.duckdb", "report.html", "suites.json", "validations.json"]


class Nightly:
    """An output folder with one published run, and a new file that the next run will add."""

    def __init__(self, inputs, out):
        self.out = out
        self.arguments = ["run", inputs / "logs", "--oracle", inputs / "mu.parquet", "--out", out]

    def start(self, **options):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *self.arguments], **pipes, **options)

    def latest_regret(self):
        for folder in (self.out / "runs").iterdir():
            assert (
                sorted(file.name for file in folder.iterdir() if file.suffix != ".wal") == WHOLE_RUN
            )
        rows = read(self.out / "latest", "FROM regret_by_policy")
        return {row["policy"]: row["regret"] for row in rows}

    def assert_recovers(self):
        assert cli(*self.arguments).exit_code == 0
        assert self.latest_regret() == approx(regret_of(OLD, NEW))
        kept = {path.name for path in self.out.iterdir()} - {".lock"}
        assert kept == {"cache", "history.jsonl", "latest", "runs"}
        assert len(list((self.out / "cache").iterdir())) == 3  # the index, and cells of two files


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first_night")
    write_mu(folder / "mu.parquet")
    write_parquet(folder / "logs" / "old.parquet", OLD)
    assert cli(*Nightly(folder, folder / "out").arguments).exit_code == 0
    write_parquet(folder / "logs" / "new.parquet", NEW)
    return folder


@pytest.fixture
def nightly(first_night, tmp_path):
    out = shutil.copytree(first_night / "out", tmp_path / "out", symlinks=True)
    return Nightly(first_night, out)


@pytest.mark.parametrize(
    ("stage", "delay"),
    [("Scanning", 0), ("Comparing", 0), ("Writing the warehouse", 0.1), ("Writing the report", 0)],
)
def test_a_kill(nightly, stage, delay):
    with nightly.start() as process:
        next(line for line in process.stderr if stage in line)
        time.sleep(delay)
        process.kill()
    assert nightly.latest_regret() in (approx(regret_of(OLD)), approx(regret_of(OLD, NEW)))
    nightly.assert_recovers()


@pytest.mark.parametrize(
    ("command", "ending", "said"),
    [("run", signal.SIGTERM, "Terminated.\n"), ("check", signal.SIGINT, "Interrupted.\n")],
)
def test_a_signal_ends_a_long_scan_and_leaves_nothing(tmp_path, command, ending, said):
    write_parquet(tmp_path / "log.parquet", simulate(days=2, rounds=200_000))
    slow = "reward + 0 * length(sha256(repeat(context || timestamp, 5000)))"
    (tmp_path / "job.toml").write_text(f'estimate_oracle = true\n[derive]\nreward = "{slow}"')
    (tmp_path / "tmp").mkdir()
    out = ["--out", "out"] if command == "run" else []
    with subprocess.Popen(
        [*COMMAND, command, "log.parquet", "--config", "job.toml", *out],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            next(line for line in process.stderr if "Scanning" in line)
            job = psutil.Process(process.pid)
            helpers, started = job.children(), job.cpu_times().user
            while job.cpu_times().user < started + 0.5:
                time.sleep(0.1)
            process.send_signal(ending)
            assert (process.wait(timeout=30), process.stderr.read()) == (128 + ending, said)
        finally:
            process.kill()
    assert [helper.is_running() for helper in helpers] == [False]
    assert [*(tmp_path / "tmp").iterdir(), *tmp_path.glob("out/.staging")] == []


@pytest.mark.parametrize("room", [1_000, 20_000, 1_000_000])
def test_a_disk_that_fills(nightly, room):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with nightly.start(preexec_fn=fill_up) as process:
        errors = process.stderr.read()
    assert process.returncode == 2, errors
    assert "is full" in errors
    assert "Traceback" not in errors
    assert nightly.latest_regret() == approx(regret_of(OLD))
    nightly.assert_recovers()


def test_two_jobs_at_once_take_turns(nightly):
    with nightly.start() as first, nightly.start() as second:
        errors = first.stderr.read() + second.stderr.read()
    assert (first.returncode, second.returncode) == (0, 0), errors
    runs = sorted((nightly.out / "runs").iterdir())
    assert [read(run, "FROM run")[0]["files_scanned"] for run in runs] == [1, 1, 0]
    assert (nightly.out / "latest").resolve() == runs[-1]
    nightly.assert_recovers()


@pytest.mark.parametrize("read_only", [True, False])
def test_an_analyst_holds_the_last_file_open(nightly, read_only):
    analyst = (
        "import duckdb, sys\n"
        f"db = duckdb.connect(sys.argv[1], read_only={read_only})\n"
        + ("" if read_only else "db.execute('UPDATE regret_by_policy SET regret = -1')\n")
        + "print('open', flush=True); input()\n"
        "print(db.sql('SELECT rounds FROM run').fetchall()[0][0])"
    )
    command = [sys.executable, "-c", analyst, nightly.out / "latest" / "regret.duckdb"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as held:
        assert held.stdout.readline() == "open\n"
        query = cli("query", nightly.out, "FROM run")
        assert query.exit_code == (0 if read_only else 2)
        assert read_only or "open for writing" in query.stderr
        nightly.assert_recovers()
        assert held.communicate("\n")[0] == "18000\n"


def test_a_reader_that_goes_away_does_not_stop_the_job(nightly):
    with subprocess.Popen(
        [*COMMAND, *nightly.arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as job:
        job.stdout.close()
    assert job.returncode == 0
    assert nightly.latest_regret() == approx(regret_of(OLD, NEW))


def test_a_query_that_is_cut_short_is_no_bug(three_policies):
    def query(sql, **options):
        command = [*COMMAND, "query", three_policies.folder, sql, "--format", "csv"]
        return subprocess.Popen(
            command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        )

    with query("FROM range(1000000)") as piped:
        piped.stdout.close()
        assert (piped.stderr.read(), piped.wait()) == (b"", 0)
    with Path("/dev/full").open("w") as full, query("FROM run", stdout=full) as starved:
        assert (b"is full" in starved.stderr.read(), starved.wait()) == (True, 2)
    # With two branches, one is sure to run on a thread other than the one that takes the signal.
    sums = (f"SELECT sum(range) FROM range({start}, 10000000000000)" for start in (0, 1))
    with query(f"SELECT max(total) FROM ({' UNION ALL '.join(sums)}) t(total)") as endless:
        while sum(psutil.Process(endless.pid).cpu_times()[:2]) < 4:  # well inside the query
            time.sleep(0.1)
        endless.send_signal(signal.SIGINT)
        try:
            assert (endless.wait(timeout=30), endless.stderr.read()) == (130, b"Interrupted.\n")
        finally:
            endless.kill()
