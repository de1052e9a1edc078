"""How much of the machine, or of a container, a job takes unless it is told."""

import os
from functools import cache

import duckdb

from regretlab.settings.engine import EngineSettings

LEAST_MB, MB_A_THREAD = 1000, 300
PYTHON_MB = 700  # the job's own arrays, and the process that runs Great Expectations
DUCKDB_SHARE = 0.8  # of the memory that it finds, which it reports as its default limit


def thread_count(settings: EngineSettings) -> int:
    """One a core, but no more than the memory can feed."""
    cores, memory_mb = _available()
    return settings.threads or max(1, min(cores, memory_mb // MB_A_THREAD))


def memory_limit(settings: EngineSettings) -> str:
    wanted = max(LEAST_MB, MB_A_THREAD * thread_count(settings))
    return settings.memory_limit or f"{min(wanted, _available()[1])}MB"


@cache
def _available() -> tuple[int, int]:
    """Cores, and megabytes for DuckDB. Its defaults follow cgroup and Slurm limits."""
    with duckdb.connect() as connection:
        ((cores, default_limit),) = connection.sql(
            "SELECT current_setting('threads'),"
            " parse_formatted_bytes(current_setting('memory_limit'))"
        ).fetchall()
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    total_mb = round(default_limit / DUCKDB_SHARE / 1e6)
    return cores, max(total_mb - PYTHON_MB, total_mb // 4)
