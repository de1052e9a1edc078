"""Logs from other people's learners and from production, against figures summed in plain Python."""

import json

import pytest
from pytest import approx

from tests.support import cli, job, outside_data

OPEN_BANDIT = ("--context", "position", "--action", "item_id", "--reward", "click")
SEGMENT = ("--segment", "user_feature_0")
FULL_CONTEXT = [word for n in range(4) for word in ("--context", f"user_feature_{n}")]


@pytest.mark.parametrize("rounds", ["stored", "view"])
def test_learners(scan, rounds):
    folder = outside_data("learners")
    result = scan(folder / "logs", "--oracle", folder / "mu.parquet", "--rounds", rounds)
    assert {result.check(name)["status"] for name in ("stationarity", "oracle_fit")} == {"passed"}
    expected = json.loads((folder / "expected.json").read_text())
    assert result.regret.keys() == expected.keys()
    for policy, figures in expected.items():
        own = f"WHERE policy = '{policy}'"
        (row,) = result.rows(f"FROM regret_by_policy {own}")
        row["best_fixed_action"] = result.value(
            f"SELECT regret FROM regret_by_comparator {own} AND comparator = 'best_fixed_action'"
        )
        row["regret_by_context"] = result.pairs(
            f"SELECT context, regret FROM regret_by_context {own}"
        )
        row["cumulative_regret_at"] = result.pairs(
            f"SELECT t::VARCHAR, cumulative_regret FROM regret_curve {own}"
            " AND t IN (100, 1000, 10000, 20000)"
        )
        for name, value in figures.items():
            assert row[name] == approx(value, abs=1e-6), name


def test_open_bandit_regret(scan):
    folder = outside_data("open-bandit")
    result = scan(folder / "parquet", "--oracle", folder / "men_mu.csv", *OPEN_BANDIT, *SEGMENT)
    expected = json.loads((folder / "expected.json").read_text())["with men_mu.csv"]
    rows = result.rows(
        "SELECT policy, rounds, total_reward AS clicks, regret, empirical_regret"
        " FROM regret_by_policy"
    )
    found = {row.pop("policy"): row for row in rows}
    assert found == {policy: approx(figures, abs=1e-6) for policy, figures in expected.items()}


def test_open_bandit_value_of_the_uniform_policy():
    folder = outside_data("open-bandit")
    result = job(
        *("evaluate", folder / "parquet" / "bts_men.parquet", "--target", "uniform"),
        *(*OPEN_BANDIT, *SEGMENT, "--propensity", "propensity_score"),
    )
    expected = json.loads((folder / "expected.json").read_text())["uniform target on the bts log"]
    (policy,) = result.result["policies"]
    assert policy["effective_sample_size"] == approx(expected["effective_sample_size"], abs=1e-9)
    for name in ("ips", "snips"):
        assert policy["estimates"][name]["value"] == approx(expected[name], rel=1e-9)


@pytest.mark.parametrize("logs", ["", "bts_men.parquet", "random_men.parquet"])
def test_open_bandit_identifies_no_regret_under_the_full_context(tmp_path, logs):
    path = outside_data("open-bandit") / "parquet" / logs
    options = (*OPEN_BANDIT, *SEGMENT, *FULL_CONTEXT, "--estimate-oracle", "--out", tmp_path)
    printed = cli("run", path, *options).stdout
    assert printed.count("Regret is not distinguishable from noise") == 1
    assert "biased upward" in (tmp_path / "latest" / "report.html").read_text(encoding="utf-8")
