"""A job follows the limits that it is started under."""

import os
import subprocess
import sys

import numpy as np
import pytest

from regretlab.settings.engine import EngineSettings
from regretlab.warehouse import machine, templates
from tests.support import simulate, write_parquet


@pytest.mark.parametrize(
    ("cores", "memory_mb", "given", "expected"),
    [
        (64, 200_000, {}, (64, "19200MB")),
        (64, 1300, {}, (4, "1200MB")),
        (2, 200, {}, (1, "200MB")),
        (2, 200, {"threads": 8, "memory_limit": "4GB"}, (8, "4GB")),
    ],
)
def test_threads_and_memory_fit_each_other(monkeypatch, cores, memory_mb, given, expected):
    monkeypatch.setattr(machine, "_available", lambda: (cores, memory_mb))
    settings = EngineSettings(**given)
    assert (machine.thread_count(settings), machine.memory_limit(settings)) == expected


def test_the_limits_come_from_duckdb():
    """Slurm's variables reach it by the same path as a container's cgroup."""
    program = "from regretlab.warehouse import machine; print(*machine._available())"
    limits = {"SLURM_CPUS_ON_NODE": "1", "SLURM_MEM_PER_NODE": "1200"}
    found = subprocess.check_output([sys.executable, "-c", program], env=os.environ | limits)
    assert list(map(int, found.split())) == [1, pytest.approx(1200 - 700, abs=5)]


def test_the_command_reads_nanoseconds_without_loading_pandas(tmp_path):
    log = simulate(days=2, rounds=50)
    log["timestamp"] = log["timestamp"].astype("datetime64[ns]") + np.timedelta64(1, "ns")
    path = write_parquet(tmp_path / "log.parquet", log)
    program = (
        "import atexit, sys; atexit.register(lambda: print('pandas' in sys.modules))\n"
        "from regretlab.__main__ import run; run()"
    )
    command = [
        sys.executable,
        "-c",
        program,
        "run",
        path,
        "--estimate-oracle",
        "--out",
        tmp_path / "out",
    ]
    printed = subprocess.check_output(command, text=True)
    assert "100 sound" in printed
    assert printed.endswith("False\n")


def render_anew(text):
    environment = templates.create_environment(lambda name: text)
    return environment.get_template("query.sql").render()


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "regretlab"


def test_a_template_is_compiled_again_only_when_it_has_changed(compiled):
    assert render_anew("SELECT {{ 1 }}") == "SELECT 1"
    (file,) = compiled.iterdir()
    written = file.stat().st_ino
    assert (render_anew("SELECT {{ 1 }}"), file.stat().st_ino) == ("SELECT 1", written)
    assert render_anew("SELECT {{ 2 }}") == "SELECT 2"


@pytest.mark.parametrize("kept_bytes", [0, 20, 100])
def test_a_compiled_template_that_was_cut_short_is_replaced(compiled, kept_bytes):
    render_anew("SELECT {{ 1 }}")
    (file,) = compiled.iterdir()
    file.write_bytes(file.read_bytes()[:kept_bytes])
    assert render_anew("SELECT {{ 1 }}") == "SELECT 1"


def test_compiled_templates_are_not_kept_where_others_can_write(compiled):
    compiled.mkdir()
    compiled.chmod(0o777)
    assert render_anew("SELECT {{ 1 }}") == "SELECT 1"
    assert list(compiled.iterdir()) == []
