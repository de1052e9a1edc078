"""--trials: a log of counts must give what the log that it sums up gives."""

import polars as pl
import pytest
from pytest import approx

from tests.support import cli, day, job, simulate, write_parquet

COUNTED = ("--reward", "clicks", "--trials", "impressions")
KEYS = ("timestamp", "policy", "context", "action", "propensity")
OF_ROWS = ("rounds", "regret_curve", "run", "inputs", "history", "checks")


@pytest.fixture
def logs(tmp_path):
    """Eight days of single rounds, and their sums by day."""
    single = pl.DataFrame(simulate(8, rounds=1500)).with_columns(
        pl.col("timestamp").dt.truncate("1d"), propensity=0.5
    )
    counts = single.group_by(KEYS).agg(clicks=pl.col("reward").sum(), impressions=pl.len())
    counts.write_csv(tmp_path / "counts.csv")
    return write_parquet(tmp_path / "single.parquet", single.to_arrow()), tmp_path / "counts.csv"


def test_every_table_equals_that_of_the_single_rounds(run, logs):
    options = ("--estimate-oracle", "--since", day(1).date())
    single, counted = run(logs[0], *options, out="a"), run(logs[1], *COUNTED, *options, out="b")
    tables = single.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")
    compared = [row["table_name"] for row in tables if row["table_name"] not in OF_ROWS]
    assert {"comparisons", "headroom_by_policy", "drift"} <= {*compared}
    for table in compared:
        query = f"FROM {table} ORDER BY ALL"
        assert counted.rows(query) == single.roughly(query), table
    for name in ("rows_read", "rounds", "rows_filtered"):
        assert counted.result[name] == single.result[name]
    ends = "SELECT policy, max(t), max(cumulative_regret) FROM regret_curve GROUP BY ALL"
    assert counted.pairs(ends) == approx(single.pairs(ends))
    assert "each reward to be 0 or 1" in counted.check("weights")["message"]


def test_rewards_between_the_bounds_are_taken_to_vary_as_much_as_they_could(scan, tmp_path):
    rows = [{"context": "A", "action": "a1", "clicks": 30.0, "impressions": 10}]
    log = write_parquet(tmp_path / "log.parquet", rows)
    found = scan(log, *COUNTED, "--reward-bounds", 1, 5, "--estimate-oracle")
    # Five rewards of 1 and five of 5 add up to 30.
    assert found.value("SELECT reward_squares_w2 FROM pair_totals") == 130


def test_bad_counts_are_rejected_and_empty_rows_are_no_rounds(scan, tmp_path):
    counts = [(3, "100"), (0, "0"), (None, "0"), (1, "0"), (1, "2.5"), (1, "-1"), (1, ""), (7, "5")]
    rows = [{"context": "A", "action": "a2", "clicks": c, "impressions": n} for c, n in counts]
    found = scan(write_parquet(tmp_path / "log.parquet", rows), *COUNTED, "--max-rejected", 0.1)
    assert (found.ledger.rounds, found.ledger.rows_rejected) == (100, 4 + 5)
    assert found.regret == approx({"all": 100 * 0.6})
    unusable = "is not a plain whole number such as 1250, or is 0 beside a reward"
    assert [one.detail for one in found.ledger.examples] == [
        "reward 7 in 5 trials",
        *(f"the count of trials '{text}' {unusable}" for text in ("0", "2.5", "-1")),
        "the count of trials is missing",
    ]


def test_filtered_rows_count_for_their_trials(scan, tmp_path):
    rows = [{"context": c, "action": "a2", "clicks": 1, "impressions": 40} for c in "AAB"]
    (tmp_path / "job.toml").write_text("where = \"context = 'A'\"")
    log = write_parquet(tmp_path / "log.parquet", rows)
    ledger = scan(log, *COUNTED, "--config", tmp_path / "job.toml").ledger
    assert (ledger.rows_read, ledger.rounds, ledger.rows_filtered) == (120, 80, 40)


@pytest.mark.parametrize("target", [("--target", "uniform"), ("--target-action", "best")])
def test_evaluate_equals_that_of_the_single_rounds(logs, tmp_path, target):
    (tmp_path / "job.toml").write_text("[derive]\nbest = \"if(context = 'A', 'a1', 'a2')\"")
    options = (*target, "--config", tmp_path / "job.toml")
    single, counted = (
        job("evaluate", logs[0], *options),
        job("evaluate", logs[1], *COUNTED, *options),
    )
    for expected, found in zip(single.result["policies"], counted.result["policies"], strict=True):
        assert found["rounds"] == expected["rounds"]
        assert found["gain"] == approx(expected["gain"])
        for name, estimate in expected["estimates"].items():
            assert found["estimates"][name] == approx(estimate)


def test_options_for_single_rounds_are_refused(logs):
    refused = cli("check", logs[1], *COUNTED, "--unit", "policy", "--estimate-oracle")
    assert refused.exit_code == 2
    assert "--unit is for a log with a row for each round" in refused.stderr
