"""What a job publishes, as plain values. `python -m tests.frozen.results [JOB ...]` stores them.

Store them again only when a figure is corrected on purpose, and say which in the commit.
"""

import gzip
import json
import math
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tests.frozen.jobs import JOBS
from tests.support import FIXTURES, job, outside_data

MOST_ROWS = 300
# These differ between runs, or between machines.
UNSTABLE = ["run_id", "created_at", "modified_at", "bytes", "regretlab_version", "settings"]
TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'main' ORDER BY 1"
MACROS = {
    "compare_policies": "FROM compare_policies('{first}', '{last}')",
    "compare_periods": "FROM compare_periods('{first}', NULL, NULL, NULL, NULL)",
}


def published_by(name, folder):
    command = JOBS[name](folder)
    done = job(*command, *(() if command[0] == "evaluate" else ("--out", folder / "out")))
    return plain_values(name, done, folder)


def plain_values(name, done, folder):
    found = {"exit_code": done.exit_code, "json": done.result}
    if done.result.get("run"):
        record = json.loads((done.folder / "gate.json").read_text())
        found["gate"] = {key: record[key] for key in record.keys() - {"settings"}}
    if done.result.get("published"):
        found["tables"] = tables_in(done.folder)
    if name == "open_bandit":  # its rows are not ours to copy, so their totals stand for them
        for table in ("rounds", "regret_curve", "oracle", "regret_by_action"):
            del found["tables"][table]["values"]
    text = json.dumps(found, default=str).replace(str(folder), "").replace(str(FIXTURES), "")
    if name == "open_bandit":
        text = text.replace(str(outside_data("").resolve()), "")
    return json.loads(re.sub(r"\d{8}T\d{6}\.\d{6}Z", "RUN", text))


def tables_in(run):
    with duckdb.connect(run / "regret.duckdb", read_only=True) as db:
        ((first, last),) = db.sql(
            "SELECT min(policy), max(policy) FROM regret_by_policy"
        ).fetchall()
        queries = {table: f"FROM {table}" for (table,) in db.sql(TABLES).fetchall()}
        queries |= {name: sql.format(first=first, last=last) for name, sql in MACROS.items()}
        return {name: _described(db.sql(sql)) for name, sql in queries.items()}


def _described(table):
    """Every row of a short table. Of a long one, evenly spaced rows and each column's total."""
    types = {name: str(kind) for name, kind in zip(table.columns, table.types, strict=True)}
    kept = [name for name in types if name not in UNSTABLE]
    floats = [name for name in kept if types[name] == "DOUBLE"]
    order = [f'"{name}"' for name in kept if name not in floats]
    order += [f'round("{name}", 6)' for name in floats]
    rows = table.order(", ".join(order)).to_arrow_table()
    some = rows.take(list(range(0, len(rows), len(rows) // MOST_ROWS + 1))) if len(rows) else rows
    present = {name: rows[name].drop_null().to_numpy() for name in floats}
    totals = {name: math.fsum(abs(one)) if len(one) else None for name, one in present.items()}
    return {
        "columns": [list(column) for column in types.items()],
        "rows": len(rows),
        "totals": totals,
        "values": some.select(kept).to_pydict(),
    }


def stored_file(name):
    return FIXTURES / "frozen" / f"{name}.json.gz"


if __name__ == "__main__":
    for name in sys.argv[1:] or JOBS:
        with TemporaryDirectory() as folder:
            text = json.dumps(published_by(name, Path(folder).resolve()), sort_keys=True)
        stored_file(name).write_bytes(gzip.compress(text.encode(), mtime=0))
