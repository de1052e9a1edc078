"""`evaluate` with a target by context, through the command."""

import numpy as np
import pytest
from pytest import approx

from tests.support import MU, cli, job, simulate, write_mu, write_parquet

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
def test_an_impossible_propensity_blocks_evaluate_but_not_run(evaluate, gate, tmp_path, bad):
    result = evaluate(ROUNDS | {"propensity": [0.5, 0.5, bad, 0.5]}, "uniform")
    assert (result.exit_code, result.result["policies"]) == (3, [])
    assert "row 3: propensity" in result.check("propensities")["message"]
    assert gate(tmp_path / "log.parquet").exit_code == 0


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
    ],
)
def test_a_target_or_log_that_cannot_be_used(evaluate, log, target, named):
    result = evaluate(log, target)
    assert result.exit_code == 2
    assert named in result.stderr


def test_the_reward_model_is_the_mu_in_force(evaluate, tmp_path):
    (tmp_path / "mu.csv").write_text(
        "valid_from,context,a1,a2\n-9,A,0,0\n1,A,0.8,0.2\n4,A,0.4,0.4\n"  # 0, 3 and 1 rounds
    )
    (policy,) = evaluate(ROUNDS, TARGET, "--oracle", tmp_path / "mu.csv").result["policies"]
    assert values(policy)["dm"] == approx((3 * (0.25 * 0.8 + 0.75 * 0.2) + 0.4) / 4)
