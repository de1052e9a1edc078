"""Each feature of a production log, alone and with the others, equals a row-by-row computation."""

from collections import Counter
from itertools import combinations
from operator import itemgetter

import pytest
from pytest import approx

from regretlab.rounds import blocks, storage
from regretlab.scan import encoding, plain_chunks
from tests.production import ACTIONS, FEATURES, POLICIES, World

SOME = [
    *(set(chosen) for size in (1, 2) for chosen in combinations(FEATURES, size)),
    set(FEATURES),
    set(FEATURES) - {"scores"},
    set(FEATURES) - {"available"},
]


def assert_agrees(world, run):
    gap, reward = itemgetter("gap"), itemgetter("reward")
    weights, regrets = world.total(lambda _: 1, "policy"), world.total(gap, "policy")
    optimal = world.total(lambda row: row["gap"] == 0, "policy")
    assert run.regret == approx(regrets)
    for row in run.rows("FROM regret_by_policy"):
        policy = row["policy"]
        assert row["rounds"] == sum(one["policy"] == policy for one in world.scored())
        assert row["weight"] == approx(weights[policy])
        assert row["avg_regret"] == approx(regrets[policy] / weights[policy])
        assert row["total_reward"] == approx(world.total(reward, "policy")[policy])
        assert row["optimal_share"] == approx(optimal[policy] / weights[policy])
    by_action = run.pairs("SELECT policy, context, action, regret FROM regret_by_action")
    assert by_action == approx(world.total(gap, "policy", "context", "action"))
    rounds = run.rows("SELECT gap, reward FROM rounds ORDER BY logged_at")
    assert rounds == [approx({"gap": gap(row), "reward": reward(row)}) for row in world.scored()]
    ends = run.pairs("SELECT policy, max(cumulative_regret) FROM regret_curve GROUP BY ALL")
    assert ends == approx(regrets)
    pending = sum(map(world.is_pending, world.rows))
    assert run.rows("SELECT rows_pending, rows_filtered FROM run") == [
        {"rows_pending": pending, "rows_filtered": pending}
    ]
    outcomes = run.pairs("SELECT outcome, reward_rows FROM reward_accounting WHERE reward_rows > 0")
    assert outcomes == (Counter(map(world.outcome, world.rewards)) if pending else {})


def assert_comparators_agree(world, run):
    found = run.pairs("SELECT comparator, policy, regret FROM regret_by_comparator")
    rounds = list(world.scored())
    world.changes = [row["starts_at"] for row in run.rows("FROM stationary_periods")]
    played = world.total(lambda _: 1, "period", "context", "action")
    observed = {
        pair: total / played[pair]
        for pair, total in world.total(itemgetter("reward"), "period", "context", "action").items()
    }

    def best_observed(row):
        return max(
            observed.get((row["period"], row["context"], action), 0) for action in world.offer(row)
        )

    empirical = world.total(lambda row: best_observed(row) - row["reward"], "policy")
    for policy in POLICIES:
        assert found["max_empirical_mean", policy] == approx(empirical[policy])
        own = [row for row in rounds if row["policy"] == policy]
        fixed = max(
            sum(
                row["weight"] * (world.means(row)[action] - world.means(row)[row["action"]])
                for row in own
            )
            for action in ACTIONS
            if all(action in world.offer(row) for row in own)
        )
        expected = None if "scores" in world.features else approx(fixed)
        assert found["best_fixed_action", policy] == expected


@pytest.mark.parametrize("features", SOME, ids=lambda features: "+".join(sorted(features)))
def test_features_alone_and_together(run, scan, tmp_path, features):
    seed = SOME.index(features)
    world = World(features, seed, combine=["sum", "max", "first"][seed // 3 % 3])
    arguments = world.write(tmp_path, ["parquet", "csv", "jsonl"][seed % 3])
    found = (run if features == set(FEATURES) else scan)(*arguments)
    assert_agrees(world, found)
    assert_comparators_agree(world, found)


@pytest.mark.parametrize("features", [set(FEATURES), set(FEATURES) - {"scores"}, {"catalogue"}])
def test_a_view_of_the_rounds_and_many_small_blocks(scan, tmp_path, monkeypatch, features):
    monkeypatch.setattr(plain_chunks, "BLOCK_ROWS", 40)
    monkeypatch.setattr(encoding, "BLOCK_ROWS", 40)
    monkeypatch.setattr(blocks, "FULL", 50)
    for module in (blocks, storage):
        monkeypatch.setattr(module, "SMALL", 30)  # so that some lend their columns
    world = World(features, seed=40)
    run = scan(*world.write(tmp_path), "--rounds", "view")
    assert_agrees(world, run)
    assert_comparators_agree(world, run)


@pytest.mark.parametrize("features", [{"available", "weight"}, {"catalogue", "rewards"}])
def test_an_estimate_is_maximised_over_the_offer(scan, tmp_path, features):
    world = World(features, seed=41)
    logs, _, _, *options = world.write(tmp_path)
    run = scan(logs, "--estimate-oracle", *options)
    world.mu = run.pairs("SELECT context, action, mu FROM oracle")
    world.mu.setdefault(("cart", "blue"), None)  # the catalogue never offers it there
    assert_agrees(world, run)
