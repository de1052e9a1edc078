"""Scans one log on both engines, and writes a log whose regret is known."""

import math
import os
import random
import shutil
import socket
from collections import Counter
from importlib.util import find_spec

import pyarrow as pa
import pytest

from tests.parsing import assert_same_sums, parsed
from tests.support import MU, day, job, write_parquet

DAY_NS = 86_400 * 10**9
MONDAY_NS = 20_514 * DAY_NS  # 2026-03-02 is day 20,514 since 1970
LATER_MU = {pair: 1 - mu for pair, mu in MU.items()}
# Short-lived JVMs spend most of their time in the optimising compiler.
# With the quick compiler alone, Java keeps 48 MB for code, and dies if Spark fills them.
QUICK_JAVA = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"}
OF_ONE_RUN = ["run_id", "created_at"]
SWITCH_HOURS = 36  # in the middle of a window


def require_spark():
    if not (find_spec("pyspark") and find_spec("sqlglot")):
        pytest.skip("the extra `spark` is not installed")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        pytest.skip("Java is not installed")


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


def assert_same_rounds(folder, **options):
    """Returns the number of rounds without a fault."""
    expected = parsed(folder / "duckdb", **options)
    return assert_same_sums(parsed(folder / "spark", engine="spark", **options), expected)


def assert_same_run(folder, *arguments):
    """Runs the command on both engines, compares what it publishes, and returns Spark's job."""
    expected, found = (
        job("run", *arguments, "--engine", engine, "--out", folder / engine)
        for engine in ("duckdb", "spark")
    )
    tables = expected.rows(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'"
    )
    for name in sorted({row["table_name"] for row in tables} - {"run"}):
        query = f"SELECT COLUMNS(lambda c: c NOT IN {OF_ONE_RUN}) FROM {name} ORDER BY ALL"
        assert found.rows(f"DESCRIBE {name}") == expected.rows(f"DESCRIBE {name}"), name
        assert found.rows(query) == expected.roughly(query), name
    assert not (folder / "spark" / "cache" / "spark").exists()
    return found


def write_known_log(folder, days=3):
    """Logs with nanosecond times and bad rows, and a μ table with two versions.

    Returns the regret by policy and day, and the rejected rows by check, from a plain loop.
    """
    chance = random.Random(7)
    switch = MONDAY_NS + SWITCH_HOURS * DAY_NS // 24
    gaps, rejected = {}, Counter()
    for number in range(days):
        start = MONDAY_NS + number * DAY_NS
        times = [start, start + DAY_NS - 1, switch - 1, switch]
        times += [start + chance.randrange(DAY_NS) for _ in range(600)]
        rows = []
        for time in times:
            (context, action), policy = chance.choice(list(MU)), chance.choice(["old", "new"])
            mu = LATER_MU if time >= switch else MU
            reward = float(chance.random() < mu[context, action])
            row = {"context": context, "action": action, "policy": policy, "reward": reward}
            rows.append(row | {"timestamp": time})
            gap = max(mu[context, "a1"], mu[context, "a2"]) - mu[context, action]
            gaps.setdefault((policy, day((time - MONDAY_NS) // DAY_NS)), []).append(gap)
        for check, flaw in [
            ("required_values", {"reward": math.nan}),
            ("required_values", {"timestamp": None}),
            ("required_values", {"context": None}),
            ("reward_bounds", {"reward": 17.0}),
            ("oracle_coverage", {"action": "a9"}),
        ]:
            rows.append(rows[0] | flaw)
            rejected[check] += 1
        table = pa.Table.from_pylist(rows)
        stamps = table["timestamp"].cast(pa.timestamp("ns"))
        write_parquet(
            folder / "logs" / f"{number}.parquet", table.set_column(4, "timestamp", stamps)
        )
    versions = [(day(0), MU), (day(0, SWITCH_HOURS), LATER_MU)]
    means = [
        {"context": context, "action": action, "mu": value, "valid_from": start}
        for start, mu in versions
        for (context, action), value in mu.items()
    ]
    write_parquet(folder / "mu.parquet", means)
    return {key: math.fsum(values) for key, values in gaps.items()}, rejected
