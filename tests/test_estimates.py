"""--estimate-oracle, through the command."""

import numpy as np
import pytest
from pytest import approx

from tests.support import MU, regret_of, simulate, write_parquet


@pytest.mark.parametrize("scale", [1, 40])
def test_a_dense_log_gives_nearly_the_true_regret(scan, tmp_path, scale):
    log = simulate(days=5)
    path = write_parquet(tmp_path / "log.parquet", log | {"reward": scale * log["reward"] - 1})
    result = scan(path, "--estimate-oracle", "--reward-bounds", -1, scale)
    assert result.regret == approx({p: scale * r for p, r in regret_of(log).items()}, rel=0.05)
    for row in result.rows("FROM regret_by_policy"):
        assert row["identified"]
        assert 0 <= row["noise_floor"] < row["regret"] / 10


def assert_every_table_names_the_estimate(result):
    tables = result.value(
        "SELECT list(table_name) FROM duckdb_columns()"
        " WHERE column_name = 'comparator' AND table_name <> 'regret_by_comparator'"
        " AND schema_name = 'main'"
    )
    assert len(tables) == 14
    for table in set(tables) - {"regret_by_position"}:  # empty without slates
        assert result.value(f"SELECT DISTINCT comparator FROM {table}") == "estimated_oracle"


def test_rewards_that_never_vary_identify_nothing(scan, tmp_path):
    log = simulate(days=1, rounds=500) | {"reward": np.zeros(500)}
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--estimate-oracle")
    assert result.value("SELECT bool_or(identified) FROM regret_by_policy") is False


def test_an_action_that_is_no_longer_played_still_counts_after_a_change(scan, tmp_path):
    # Week 2 plays only a2 in A, which loses 0.6 as before. What changes is a mean in B.
    stuck = {("A", "a2"): 0.2, ("B", "a2"): 0.6, ("C", "a1"): 0.6}
    first, second = simulate(days=7), simulate(days=7, start=7, mu=stuck)
    write_parquet(tmp_path / "logs" / "1.parquet", first)
    write_parquet(tmp_path / "logs" / "2.parquet", second)
    result = scan(tmp_path / "logs", "--estimate-oracle")
    assert result.value("SELECT count(*) FROM stationary_periods") == 2
    assert result.regret == approx(regret_of(first, second, mu=MU), rel=0.05)
    assert (
        result.value("SELECT DISTINCT best_action FROM regret_by_context WHERE context = 'A'")
        == "a1"
    )


def test_a_last_day_without_rewards_adds_no_regret_and_does_not_change_the_advice(run, tmp_path):
    week = simulate(days=7)
    write_parquet(tmp_path / "logs" / "1.parquet", week)
    outage = simulate(days=1, start=7, mu={("A", "a2"): 0, ("B", "a1"): 0, ("B", "a2"): 0})
    write_parquet(tmp_path / "logs" / "2.parquet", outage)
    assert run(tmp_path / "logs", "--estimate-oracle", out="blocked").exit_code == 3
    result = run(tmp_path / "logs", "--estimate-oracle", "--warn", "stationarity")
    assert result.regret == approx(regret_of(week), rel=0.05)
    assert_every_table_names_the_estimate(result)
    best = result.pairs(
        "SELECT DISTINCT context, best_action FROM regret_by_context WHERE context < 'C'"
    )
    assert best == {"A": "a1", "B": "a2"}
    assert " or ‘a2’" not in (result.folder / "report.html").read_text(encoding="utf-8")
