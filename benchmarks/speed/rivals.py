"""What regretlab is timed against: `python rivals.py NAME LOG_FOLDER MU_FILE_OR_REWARDS`.

Each that computes regret prints the total, so that the benchmark can check all of them.
"""

import sys
from pathlib import Path

COLUMNS = ["timestamp", "policy", "segment", "context", "action", "reward"]


def bare_read(logs: Path, _oracle: Path) -> None:
    """Decode the six columns. Hashing stops DuckDB from answering out of the footers."""
    import duckdb

    touched = ", ".join(f"max(hash({column}))" for column in COLUMNS)
    duckdb.execute(f"SELECT {touched} FROM read_parquet(?)", [f"{logs}/*.parquet"]).fetchall()


def sum_gaps(logs: Path, oracle: Path) -> None:
    import duckdb

    query = """
        WITH gaps AS (
            SELECT context, action, max(mu) OVER (PARTITION BY context) - mu AS gap
            FROM read_parquet($oracle)
        )
        SELECT policy, segment, sum(gap)
        FROM read_parquet($logs) JOIN gaps USING (context, action)
        GROUP BY ALL
    """
    rows = duckdb.execute(query, {"logs": f"{logs}/*.parquet", "oracle": str(oracle)}).fetchall()
    print(sum(row[-1] for row in rows))


def join_and_sum(logs: Path, rewards: Path) -> None:
    """The rounds whose window of a day has closed, each with its gap and its reward."""
    import duckdb

    query = """
        WITH rewards AS (
            SELECT request_id, min(timestamp) AS rewarded_at, sum(reward) AS reward
            FROM read_parquet($rewards)
            GROUP BY request_id
        )
        SELECT
            policy, device,
            sum(reward) FILTER (rewarded_at < timestamp + INTERVAL 1 DAY),
            sum(list_max(scores) - scores[list_position(eligible, action)])
        FROM read_parquet($logs) LEFT JOIN rewards USING (request_id)
        WHERE timestamp + INTERVAL 1 DAY <= (
            SELECT max(timestamp) FROM read_parquet([$logs, $rewards], union_by_name = true)
        )
        GROUP BY ALL
    """
    paths = {"logs": f"{logs}/*.parquet", "rewards": f"{rewards}/*.parquet"}
    print(sum(row[-1] for row in duckdb.execute(query, paths).fetchall()))


def pandas_script(logs: Path, oracle: Path) -> None:
    import pandas as pd

    means = pd.read_parquet(oracle)
    means["gap"] = means.groupby("context")["mu"].transform("max") - means["mu"]
    rounds = pd.read_parquet(logs, columns=COLUMNS).merge(means, on=["context", "action"])
    rounds = rounds.sort_values("timestamp", kind="stable")
    rounds["regret"] = rounds.groupby("policy")["gap"].cumsum()
    print(rounds.groupby("policy")["regret"].last().sum())


if __name__ == "__main__":
    rivals = {rival.__name__: rival for rival in (bare_read, sum_gaps, join_and_sum, pandas_script)}
    rivals[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
