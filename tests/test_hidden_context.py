"""`hidden_context` through the command, on logs whose policies know who is keen."""

import numpy as np
import pytest

from tests.support import write_mu, write_parquet

ROUNDS = 20_000
MEANS = np.array([[0.10, 0.04], [0.20, 0.30]])  # of other and of keen users, by action
MU = {("all", "basic"): 0.13, ("all", "premium"): 0.118}  # 0.7 and 0.3 of those rows


def played(policy, chances):
    """`chances` of premium, for other and for keen users."""
    rng = np.random.default_rng(len(policy))
    keen = (rng.random(ROUNDS) < 0.3).astype(int)
    chance = np.array(chances)[keen]
    action = (rng.random(ROUNDS) < chance).astype(int)
    return {
        "t": np.arange(ROUNDS),
        "policy": [policy] * ROUNDS,
        "keen": keen,
        "action": np.array(["basic", "premium"])[action],
        "reward": (rng.random(ROUNDS) < MEANS[keen, action]).astype(float),
        "propensity": np.where(action, chance, 1 - chance),
    }


PERSONAL, RANDOM = played("personal", [0.1, 0.9]), played("random", [0.5, 0.5])


def without_propensities(log):
    return {name: column for name, column in log.items() if name != "propensity"}


@pytest.fixture
def look_at(scan, tmp_path):
    def look_at(*logs, options=("--estimate-oracle",), command=scan):
        for number, log in enumerate(logs):
            write_parquet(tmp_path / "logs" / f"{number}.parquet", log)
        return command(tmp_path / "logs", *options)

    return look_at


def test_an_estimated_mu_identifies_no_policy_once_one_is_found(look_at):
    result = look_at(PERSONAL, RANDOM)
    check = result.check("hidden_context")
    assert (check["status"], check["failed_rounds"]) == ("warned", ROUNDS)
    assert "choices of 'personal'" in check["message"]
    assert "--context" in check["message"]
    statuses = result.pairs("SELECT policy, status FROM hidden_context WHERE distorts")
    assert statuses == {"personal": "found", "random": "not_found"}
    for table in ("regret_by_policy", "regret_by_segment"):
        assert result.value(f"SELECT bool_or(identified) FROM {table}") is False
    assert result.value("SELECT bool_and(caveat LIKE 'Not identified%') FROM regret_by_comparator")


def test_a_supplied_mu_still_serves_the_policy_that_chose_blindly(look_at, tmp_path):
    result = look_at(PERSONAL, RANDOM, options=["--oracle", write_mu(tmp_path / "mu.parquet", MU)])
    identified = result.pairs("SELECT policy, identified FROM regret_by_policy")
    assert identified == {"personal": False, "random": True}


def test_naming_the_feature_is_the_remedy(look_at):
    result = look_at(PERSONAL, options=["--estimate-oracle", "--context", "keen"])
    assert result.check("hidden_context")["status"] == "passed"
    truth = 0.1 * (0.7 * 0.06 + 0.3 * 0.10)
    assert result.value("SELECT distorts FROM hidden_context") is False
    assert result.value("SELECT avg_regret FROM regret_by_policy") == pytest.approx(truth, rel=0.25)


def test_a_segment_is_no_remedy_and_the_check_can_block(look_at, gate):
    options = ["--estimate-oracle", "--segment", "keen", "--block", "hidden_context"]
    result = look_at(PERSONAL, options=options, command=gate)
    assert (result.exit_code, result.check("hidden_context")["status"]) == (3, "failed")


def test_two_policies_need_no_propensities(look_at):
    logs = map(without_propensities, (PERSONAL, RANDOM))
    options = ["--estimate-oracle", "--unit", "t"]
    check = look_at(*logs, options=options).check("hidden_context")
    assert check["status"] == "warned"
    assert "a round more under 'personal' than under other policies" in check["message"]
    assert "guided the choices of 'personal' or 'random'." in check["message"]


def test_one_policy_without_propensities_is_assumed_and_not_passed(look_at):
    check = look_at(without_propensities(PERSONAL)).check("hidden_context")
    assert check["status"] == "skipped"
    assert "Regret assumes that 'personal' chose by nothing" in check["message"]


def test_bad_propensities_cost_no_round_and_the_rest_are_used(look_at, gate):
    propensity = PERSONAL["propensity"].copy()
    propensity[::7], propensity[1::7], propensity[2::7] = np.nan, 0.0, 17.0
    result = look_at(PERSONAL | {"propensity": propensity}, command=gate)
    assert (result.exit_code, result.result["rows_rejected"]) == (0, 0)
    assert result.check("hidden_context")["status"] == "warned"


@pytest.mark.parametrize(("keen_mean", "status"), [(0.1, "passed"), (0.3, "warned")])
def test_varying_offers_count_only_if_they_say_something_about_reward(look_at, keen_mean, status):
    """Only keen users are offered premium, and the policy plays at random among the offer."""
    log = played("random", [0.0, 0.5])
    log["offer"] = [["basic", "premium"][: 1 + keen] for keen in log["keen"]]
    means = np.where(log["keen"], keen_mean, 0.1)
    log["reward"] = (np.random.default_rng(0).random(ROUNDS) < means).astype(float)
    result = look_at(log, options=["--estimate-oracle", "--available", "offer"])
    assert result.check("hidden_context")["status"] == status


def test_a_very_wide_log_is_tested_to_its_least_busy_context(look_at, tmp_path):
    """3,100 contexts have 2 policies × 50 actions × 2 rounds. In one more, which has fewer rounds,
    the same action always pays under one policy and never under the other."""
    context, action = np.divmod(np.arange(3_101 * 50), 50)
    pairs = {"context": context, "action": action}
    mu = write_parquet(tmp_path / "mu.parquet", pairs | {"mu": np.full(action.size, 0.5)})
    context = np.append(np.tile(context[:-50], 2), [3_100] * 90)
    action = np.append(np.tile(action[:-50], 2), [0] * 90)
    rewards = np.random.default_rng(0).integers(2, size=(2, action.size))
    rewards[:, -90:] = [[1], [0]]
    logs = (
        {"context": context, "action": action, "t": action * 0, "reward": reward}
        | {"policy": [policy] * action.size}
        for policy, reward in zip("ab", rewards, strict=True)
    )
    result = look_at(*logs, options=["--oracle", mu])
    assert (
        "In context '3100', action '0' earns 1 a round" in result.check("hidden_context")["message"]
    )
