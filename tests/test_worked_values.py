"""Scenarios whose every figure can be checked by hand."""

import json
import math

import pytest
from pytest import approx

from tests.support import FIXTURES, job, write_mu, write_parquet

SCENARIOS = [
    pytest.param(path.parent, oracle, expected, id=f"{path.parent.name}-{oracle}")
    for path in sorted(FIXTURES.glob("*/expected.json"))
    for oracle, expected in json.loads(path.read_text()).items()
]


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    folder, out = FIXTURES / "three_policies", tmp_path_factory.mktemp("three")
    (out / "mostly_b.csv").write_text("context,weight\nA,1\nB,2\nZ,1\n")
    options = ("--window", 3, "--mix", "mostly_b", out / "mostly_b.csv", "--out", out)
    return job("run", folder / "log.csv", "--oracle", folder / "mu.csv", *options)


@pytest.mark.parametrize(("folder", "oracle", "expected"), SCENARIOS)
def test_gaps_and_regret(scan, folder, oracle, expected):
    result = scan(folder / "log.csv", "--oracle", folder / oracle)
    gaps = result.pairs("SELECT policy, list(gap ORDER BY t) FROM regret_curve GROUP BY policy")
    assert gaps == {policy: approx(one["gaps"]) for policy, one in expected.items()}
    assert result.regret == approx({policy: one["regret"] for policy, one in expected.items()})


def test_the_same_rule_on_easier_contexts_is_flagged_and_adjusts_to_nothing(scan):
    result = scan(FIXTURES / "easier_contexts" / "log.csv")
    (pair,) = result.rows("FROM comparisons WHERE dimension = 'policy' AND segment IS NULL")
    assert (pair["a"], pair["b"], pair["flagged"]) == ("greedy", "greedy_lucky", True)
    assert pair["raw_diff"] == pair["mix_effect"] == approx(1.2 / 6 - 0.6 / 6)
    assert pair["adjusted_diff"] == approx(0)
    assert pair["tv_distance"] == approx(1 / 6)  # one round in six moved from B to A
    assert "'B'" in pair["reason"]


def test_policy_summary(three):
    (greedy,) = three.rows("FROM regret_by_policy WHERE policy = 'greedy'")
    assert (greedy["comparator"], greedy["rounds"], greedy["total_reward"]) == ("oracle", 6, 3)
    assert greedy["empirical_regret"] == approx(3 * 0.8 + 2 * 0.9 + 0.6 - 3)
    assert greedy["simple_regret"] == approx(0.6 / 3)  # rounds 4 to 6 hold one B
    assert greedy["optimal_share"] == approx(4 / 6)
    assert (greedy["trend"], greedy["noise_floor"]) == ("unknown", None)


def test_regret_under_each_mix(three):
    # greedy's mean gap is 0 in A and C, and 0.6 in B. It never met Z.
    assert "neither the log nor the μ table has: 'Z'" in three.stderr
    rows = three.rows("FROM regret_by_mix WHERE policy = 'greedy'")
    assert {row["mix"]: (row["regret"], row["coverage"]) for row in rows} == {
        "own": approx((1.2, 1)),
        "pooled": approx((1.2, 1)),
        "uniform": approx((6 * 0.6 / 3, 1)),
        "mostly_b": approx((6 * 0.6 * 2 / 3, 3 / 4)),
    }


def test_regret_against_weaker_comparators(three):
    # Always a1 earns 3 × 0.8 + 2 × 0.3 + 0.6 = 3.6, and always a2 earns 3.0. The oracle earns 4.8.
    fixed = "SELECT policy, regret FROM regret_by_comparator WHERE comparator = 'best_fixed_action'"
    assert three.pairs(fixed) == approx({"greedy": 0, "one_mistake": -0.6, "exploring": -0.6})
    # Best observed means: A 8/9 (a1), B 1 (a2), C 1 (a2). greedy's rewards add up to 3.
    observed = three.value(
        "SELECT regret FROM regret_by_comparator"
        " WHERE comparator = 'max_empirical_mean' AND policy = 'greedy'"
    )
    assert observed == approx(3 * 8 / 9 + 2 + 1 - 3)


def test_actions_show_what_to_play_instead(three):
    (row,) = three.rows("FROM regret_by_action WHERE policy = 'greedy' AND context = 'B'")
    assert (row["action"], row["rounds"], row["mu"], row["mean_reward"]) == ("a1", 2, 0.3, 0)
    assert row["ucb"] == approx(math.sqrt(math.log(2 / 0.05) / (2 * 2)))
    best = three.pairs("SELECT DISTINCT context, best_action FROM regret_by_context")
    assert best == {"A": "a1", "B": "a2", "C": "a1"}


def test_a_policy_class_sees_only_its_column(scan, tmp_path):
    # x wins on phones and y on desktops, except that on the phone's cart page y wins by 0.1.
    mu = {
        "device": ["phone"] * 4 + ["desk"] * 2,
        "page": ["home", "home", "cart", "cart", "home", "home"],
        "action": ["x", "y"] * 3,
        "mu": [0.9, 0.1, 0.4, 0.5, 0.2, 0.8],
    }
    log = {name: mu[name][1::2] for name in ("device", "page", "action")} | {"reward": [0, 1, 1]}
    result = scan(
        write_parquet(tmp_path / "log.parquet", log),
        *("--oracle", write_parquet(tmp_path / "mu.parquet", mu)),
        *("--context", "device", "--context", "page", "--policy-class", "device"),
    )
    regret = result.pairs("SELECT comparator, regret FROM regret_by_comparator")
    assert regret["oracle"] == approx(0.8)  # always y earns 1.4 of a possible 2.2
    assert regret["best_policy_by:device"] == approx(0.9 + 0.4 + 0.8 - 1.4)
    assert regret["best_fixed_action"] == approx(0.9 + 0.4 + 0.2 - 1.4)
    assert result.rows("FROM contexts LIMIT 1") == [
        {"context": '["desk","home"]', "device": "desk", "page": "home"}
    ]


def test_no_fixed_action_exists_where_contexts_share_none(scan, tmp_path):
    log = {"context": ["A", "B"], "action": ["x", "y"], "reward": [1, 0]}
    oracle = write_mu(tmp_path / "mu.parquet", {("A", "x"): 0.5, ("B", "y"): 0.5})
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--oracle", oracle)
    (row,) = result.rows("FROM regret_by_comparator WHERE comparator = 'best_fixed_action'")
    assert row["regret"] is None
    assert row["caveat"].startswith("Undefined")


def test_a_plain_bandit_needs_no_context(scan, tmp_path):
    log = {"action": ["x"] * 50 + ["y"] * 35 + ["z"] * 15, "reward": [0, 1] * 50}
    oracle = write_parquet(
        tmp_path / "mu.parquet", {"action": list("xyz"), "mu": [0.6, 0.55, 0.48]}
    )
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--oracle", oracle)
    assert result.regret == approx({"all": 35 * 0.05 + 15 * 0.12})
