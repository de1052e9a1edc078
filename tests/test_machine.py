"""A job follows the limits that it is started under."""

import os
import subprocess
import sys

import pytest

from regretlab.settings.engine import EngineSettings
from regretlab.warehouse import machine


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
