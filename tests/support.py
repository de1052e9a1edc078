"""Writes logs, runs the real command on them, and reads back what it published."""

import json
import os
import sys
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from regretlab.cli import main
from regretlab.warehouse import machine

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
COMMAND = [sys.executable, "-m", "regretlab"]
MONDAY = datetime(2026, 3, 2)

# The worked example: a1 is best in A, a2 in B, and they tie in C.
MU = {
    ("A", "a1"): 0.8,
    ("A", "a2"): 0.2,
    ("B", "a1"): 0.3,
    ("B", "a2"): 0.9,
    ("C", "a1"): 0.6,
    ("C", "a2"): 0.6,
}


def outside_data(name):
    folder = os.environ.get("REGRETLAB_TEST_DATA")
    if not folder:
        pytest.skip("REGRETLAB_TEST_DATA does not name a folder of public logs")
    return Path(folder, name)


def day(number, hours=0.0):
    return MONDAY + timedelta(days=number, hours=hours)


def write_parquet(path, rows):
    """From a table, a dict of columns or a list of rows. PyArrow's files hide NaN from DuckDB."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows) if isinstance(rows, list) else pa.table(rows), path)
    return path


def write_mu(path, mu=MU):
    return write_parquet(path, [{"context": c, "action": a, "mu": v} for (c, a), v in mu.items()])


def with_mu(arguments, folder):
    if {"--oracle", "--estimate-oracle", "--scores"} & set(arguments):
        return arguments
    return (*arguments, "--oracle", write_mu(folder / "worked_mu.parquet"))


def cli(*arguments):
    """The command in this process. A bug is raised, and not turned into exit code 1."""
    return CliRunner().invoke(main, [str(one) for one in arguments], catch_exceptions=False)


def read(folder, sql):
    """Rows as dicts, with nothing but a DuckDB client."""
    with duckdb.connect(Path(folder, "regret.duckdb").resolve(), read_only=True) as connection:
        return connection.sql(sql).to_arrow_table().to_pylist()


@cache
def _reader():
    """Starting DuckDB takes ten times as long as attaching a file."""
    return duckdb.connect()


@dataclass
class Job:
    exit_code: int
    stderr: str
    result: dict

    @property
    def folder(self):
        return Path(self.result["run"])

    def check(self, name):
        (check,) = (check for check in self.result["checks"] if check["name"] == name)
        return check

    def rows(self, sql):
        assert self.exit_code == 0, self.stderr
        reader, file = _reader(), str(self.folder / "regret.duckdb").replace("'", "''")
        reader.execute(f"ATTACH '{file}' AS regret (READ_ONLY); USE regret")
        try:
            return reader.sql(sql).to_arrow_table().to_pylist()
        finally:
            reader.execute("USE memory; DETACH regret")

    def value(self, sql):
        ((value,),) = (row.values() for row in self.rows(sql))
        return value

    def pairs(self, sql):
        """A dict from the last column, keyed by the other or by a tuple of the others."""
        rows = [tuple(row.values()) for row in self.rows(sql)]
        found = {row[0] if len(row) == 2 else row[:-1]: row[-1] for row in rows}
        assert len(found) == len(rows)
        return found

    def roughly(self, sql):
        """Rows that equal another run's, but for the rounding of floats."""
        return [
            {name: pytest.approx(v, rel=1e-9) if type(v) is float else v for name, v in row.items()}
            for row in self.rows(sql)
        ]

    @property
    def regret(self):
        return self.pairs("SELECT policy, regret FROM regret_by_policy")


def job(*arguments):
    """`run`, `check` or `evaluate`, with --json."""
    finished = cli(*arguments, "--json")
    return Job(finished.exit_code, finished.stderr, json.loads(finished.stdout))


def on_two_threads():
    """However few cores this worker has."""
    return patch.object(machine, "_available", return_value=(2, machine._available()[1]))


def published(folder, rows, mu, *options):
    log, oracle = write_parquet(folder / "log.parquet", rows), write_mu(folder / "mu.parquet", mu)
    return job("run", log, "--oracle", oracle, "--out", folder / "out", *options)


def simulate(days, rounds=6000, seed=0, mu=MU, start=0):
    """Columns of a log in which policies p and q play at random, and rewards follow `mu`."""
    rng, size = np.random.default_rng([seed, start]), days * rounds
    contexts, actions = map(np.array, zip(*mu, strict=True))
    pair = rng.integers(len(mu), size=size)
    offsets = np.arange(size) * 86_400_000_000 // rounds
    return {
        "timestamp": np.datetime64(day(start)) + offsets.astype("timedelta64[us]"),
        "policy": rng.choice(["p", "q"], size),
        "context": contexts[pair],
        "action": actions[pair],
        "reward": (rng.random(size) < np.array(list(mu.values()))[pair]).astype(float),
    }


def earning(policy, number, rounds, reward, hours=12, **columns):
    """Rounds of one day whose rewards average exactly `reward`."""
    row = {"timestamp": day(number, hours), "policy": policy, "action": "a"} | columns
    return [row | {"reward": reward * share} for share in (0.9, 1.1)] * (rounds // 2)


def regret_of(*logs, mu=MU):
    """Each policy's regret, by a plain loop over the rounds of some `simulate`d logs."""
    best = {context: max(v for (c, _), v in mu.items() if c == context) for context, _ in mu}
    regret = Counter()
    for log in logs:
        for policy, *pair in zip(log["policy"], log["context"], log["action"], strict=True):
            regret[str(policy)] += best[pair[0]] - mu[*pair]
    return dict(regret)
