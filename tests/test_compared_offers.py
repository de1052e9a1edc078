"""What was on offer, and the features of a round, are part of its context."""

import json

import numpy as np
import pytest

from tests.production import World
from tests.support import cli, write_mu, write_parquet

OVERALL = "FROM comparisons WHERE dimension = 'policy' AND segment IS NULL"


def test_policies_that_met_other_offers_are_flagged_though_no_list_repeats(run, tmp_path):
    # "top" is always on offer, so the strata agree. narrow never meets the last ten of the others.
    rng, others = np.random.default_rng(0), [f"item{n}" for n in range(40)]
    rows = [
        {"policy": policy, "context": "A", "action": "top", "reward": int(rng.random() < 0.5)}
        | {"shown": ["top", *rng.choice(others[:stock], 12, replace=False)]}
        for policy, stock in (("wide", 40), ("wide_too", 40), ("narrow", 30))
        for _ in range(600)
    ]
    mu = {("A", "top"): 0.5} | {("A", action): 0.1 for action in others}
    result = run(
        write_parquet(tmp_path / "log.parquet", rows),
        *("--oracle", write_mu(tmp_path / "mu.parquet", mu), "--available", "shown"),
    )
    found = {(row["a"], row["b"]): row for row in result.rows(OVERALL)}
    assert {names: (row["mix_status"], row["differing"]) for names, row in found.items()} == {
        ("narrow", "wide"): ("mismatched", ["offers"]),
        ("narrow", "wide_too"): ("mismatched", ["offers"]),
        ("wide", "wide_too"): ("matched", []),
    }
    assert "but the actions on offer differ: action 'item3" in found["narrow", "wide"]["reason"]
    assert result.check("context_mix")["status"] == "warned"
    for names, row in found.items():
        assert result.value(f"SELECT mix_status FROM compare_policies{names}") == row["mix_status"]
    halves = ("--period-a", 301, 601, "--period-b", 1, 301)
    printed = cli("compare", result.folder, *halves, "--json").stdout
    assert json.loads(printed)["comparisons"][0]["mix_status"] == "matched"


@pytest.mark.parametrize("estimated", [False, True])
def test_the_adjustment_is_within_the_best_action_on_offer(scan, tmp_path, estimated):
    world = World({"available", "catalogue", "weight"})
    arguments = world.write(tmp_path)
    if estimated:
        arguments[1:3] = ["--estimate-oracle", "--window", "52w"]  # one window, so time is moot
    result = scan(*arguments, "--unit", "event")
    (found,) = result.rows(OVERALL)
    mu = result.pairs("SELECT context, action, mu FROM oracle") if estimated else world.mu

    def stratum(row):
        return row["context"], min(world.offer(row), key=lambda a: (-mu[row["context"], a], a))

    differences, weights = [], []
    for key in {stratum(row) for row in world.rows}:
        p, q = ([r for r in world.rows if (r["policy"], stratum(r)) == (one, key)] for one in "pq")
        if p and q:
            played_p, played_q = (
                np.average(
                    [mu[r["context"], r["action"]] for r in rows],
                    weights=[r["times"] for r in rows],
                )
                for rows in (p, q)
            )
            differences.append(played_q - played_p)
            weights.append(sum(row["times"] for row in p + q))
    assert found["adjusted_diff"] == pytest.approx(np.average(differences, weights=weights))


def test_a_feature_that_differs_is_named_and_adjusted_for(run, tmp_path):
    # Both play at random. The old click more, and p meets more of them.
    rng, size = np.random.default_rng(1), 8000
    policy = rng.choice(["p", "q"], size)
    old = rng.random(size) < np.where(policy == "p", 0.7, 0.3)
    log = {
        "policy": policy,
        "user": np.arange(size) // 2,
        "age": np.where(old, "old", "young"),
        "noise": rng.random(size),
        "action": rng.choice(["a1", "a2"], size),
        "propensity": np.full(size, 0.5),
        "reward": (rng.random(size) < np.where(old, 0.6, 0.1)).astype(float),
    }
    options = "--estimate-oracle", "--feature", "age", "--feature", "noise", "--unit", "user"
    result = run(write_parquet(tmp_path / "log.parquet", log), *options)
    (row,) = result.rows(OVERALL)
    assert (row["mix_status"], row["differing"]) == ("mismatched", ["age"])
    assert row["reward_low"] < 0 < row["reward_high"] < 0.05  # unadjusted, it is 0.2
    gains = "SELECT policy, {} FROM {}"
    assert result.pairs(gains.format("headroom", "history")) == result.pairs(
        gains.format("if(reliable, gain, NULL)", "headroom_by_policy")
    )
