"""--estimate-oracle and `evaluate`, through the command."""

import numpy as np
import pytest
from pytest import approx

from tests.support import MU, cli, job, regret_of, simulate, write_mu, write_parquet


@pytest.mark.parametrize("scale", [1, 40])
def test_a_dense_log_gives_nearly_the_true_regret_under_its_own_comparator(run, tmp_path, scale):
    log = simulate(days=5)
    path = write_parquet(tmp_path / "log.parquet", log | {"reward": scale * log["reward"] - 1})
    result = run(path, "--estimate-oracle", "--reward-bounds", -1, scale)
    assert result.regret == approx({p: scale * r for p, r in regret_of(log).items()}, rel=0.05)
    for row in result.rows("FROM regret_by_policy"):
        assert row["identified"]
        assert 0 <= row["noise_floor"] < row["regret"] / 10
    tables = result.value(
        "SELECT list(table_name) FROM duckdb_columns()"
        " WHERE column_name = 'comparator' AND table_name <> 'regret_by_comparator'"
    )
    assert len(tables) == 12
    for table in tables:
        assert result.value(f"SELECT DISTINCT comparator FROM {table}") == "estimated_oracle"


def test_rewards_that_never_vary_identify_nothing(run, tmp_path):
    log = simulate(days=1, rounds=500) | {"reward": np.zeros(500)}
    result = run(write_parquet(tmp_path / "log.parquet", log), "--estimate-oracle")
    assert result.value("SELECT bool_or(identified) FROM regret_by_policy") is False


# Four rounds in context A. The target plays a1 a quarter of the time, and a2 otherwise.
ROUNDS = {
    "segment": ["s", "s", "t", "t"],
    "context": ["A"] * 4,
    "action": ["a1", "a2", "a1", "a2"],
    "reward": [1.0, 0.5, 0.0, 1.0],
    "propensity": [0.5, 0.5, 0.8, 0.25],
}
TARGET = "context,action,probability\nA,a1,0.25\nA,a2,0.75\n"


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(log, target, *options, command=job):
        if target != "uniform":
            (path := tmp_path / "target.csv").write_text(target)
            target = path
        return command(
            "evaluate", write_parquet(tmp_path / "log.parquet", log), "--target", target, *options
        )

    return evaluate


def values(scope):
    return {name: estimate["value"] for name, estimate in scope["estimates"].items()}


def test_each_estimator_by_hand(evaluate, tmp_path):
    options = "--oracle", write_mu(tmp_path / "mu.parquet"), "--reward-bounds", 0, 2
    (policy,) = evaluate(ROUNDS, TARGET, *options).result["policies"]
    weights = np.array([0.25 / 0.5, 0.75 / 0.5, 0.25 / 0.8, 0.75 / 0.25])
    rewards, model = np.array(ROUNDS["reward"]), np.array([0.8, 0.2, 0.8, 0.2])
    direct = 0.25 * 0.8 + 0.75 * 0.2
    assert values(policy) == approx(
        {
            "ips": weights @ rewards / 4,
            "snips": weights @ rewards / weights.sum(),
            "dm": direct,
            "dr": direct + weights @ (rewards - model) / 4,
        }
    )
    assert policy["effective_sample_size"] == approx(weights.sum() ** 2 / (weights @ weights))
    assert not policy["reliable"]
    assert policy["reason"]
    by_segment = {one["segment"]: values(one)["ips"] for one in policy["segments"]}
    assert by_segment == approx({"s": (0.5 + 0.75) / 2, "t": 3 / 2})


def test_intervals_hold_the_true_value_of_a_target(evaluate):
    log = simulate(days=2) | {"propensity": np.full(12_000, 0.5)}
    result = evaluate(log, "context,action,probability\nA,a1,1\nB,a2,1\nC,a1,1\n")
    truth = (MU["A", "a1"] + MU["B", "a2"] + MU["C", "a1"]) / 3
    assert [policy["policy"] for policy in result.result["policies"]] == ["p", "q"]
    for policy in result.result["policies"]:
        assert policy["reliable"]
        for estimate in policy["estimates"].values():
            assert truth - 0.06 < estimate["low"] < truth < estimate["high"] < truth + 0.06


@pytest.mark.parametrize("bad", [None, 0.0, 1.5, -0.2, float("nan"), 1e-200])
def test_an_impossible_propensity_blocks_evaluate_but_not_run(evaluate, run, tmp_path, bad):
    result = evaluate(ROUNDS | {"propensity": [0.5, 0.5, bad, 0.5]}, "uniform")
    assert (result.exit_code, result.result["policies"]) == (3, [])
    assert "row 3: propensity" in result.check("propensities")["message"]
    assert run(tmp_path / "log.parquet").exit_code == 0


def test_the_row_checks_apply(evaluate):
    log = ROUNDS | {"reward": [1.0, 7.0, 0.0, 1.0]}
    assert evaluate(log, "uniform").check("reward_bounds")["status"] == "failed"
    (policy,) = evaluate(log, "uniform", "--max-rejected", 0.25).result["policies"]
    assert values(policy)["ips"] == approx((0.5 / 0.5 + 0.5 / 0.25) / 3)


def test_a_target_action_that_was_never_logged_is_named(evaluate):
    log = simulate(days=1) | {"propensity": np.full(6000, 0.5)}
    target = "context,action,probability\nA,a9,1\nB,a2,1\nC,a1,1\n"
    printed = evaluate(log, target, command=cli).stdout
    assert printed.count("NOT RELIABLE") == 2
    assert "never logged: 'a9'" in printed


@pytest.mark.parametrize(
    ("log", "target", "named"),
    [
        (ROUNDS, TARGET.replace("0.75", "0.5"), "add up to 0.75"),
        (ROUNDS, TARGET.replace("A,", "B,"), "logged contexts 'A'"),
        ({k: v for k, v in ROUNDS.items() if k != "propensity"}, "uniform", "--propensity"),
    ],
)
def test_a_target_or_log_that_cannot_be_used(evaluate, log, target, named):
    result = evaluate(log, target)
    assert result.exit_code == 2
    assert named in result.stderr


def test_an_action_that_is_no_longer_played_still_counts_after_a_change(run, tmp_path):
    # Week 2 plays only a2 in A, which loses 0.6 as before. What changes is a mean in B.
    stuck = {("A", "a2"): 0.2, ("B", "a2"): 0.6}
    first, second = simulate(days=7), simulate(days=7, start=7, mu=stuck)
    write_parquet(tmp_path / "logs" / "1.parquet", first)
    write_parquet(tmp_path / "logs" / "2.parquet", second)
    result = run(tmp_path / "logs", "--estimate-oracle")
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
    result = run(tmp_path / "logs", "--estimate-oracle")
    assert result.regret == approx(regret_of(week), rel=0.05)
    best = result.pairs(
        "SELECT DISTINCT context, best_action FROM regret_by_context WHERE context < 'C'"
    )
    assert best == {"A": "a1", "B": "a2"}
    assert " or ‘a2’" not in (result.folder / "report.html").read_text(encoding="utf-8")


def test_the_reward_model_is_the_mu_in_force(evaluate, tmp_path):
    (tmp_path / "mu.csv").write_text(
        "valid_from,context,a1,a2\n-9,A,0,0\n1,A,0.8,0.2\n4,A,0.4,0.4\n"  # 0, 3 and 1 rounds
    )
    (policy,) = evaluate(ROUNDS, TARGET, "--oracle", tmp_path / "mu.csv").result["policies"]
    assert values(policy)["dm"] == approx((3 * (0.25 * 0.8 + 0.75 * 0.2) + 0.4) / 4)
