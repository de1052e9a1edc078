import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from regretlab.stats.beta_binomial import _digamma_rise
from regretlab.stats.pooling import PairTotals, noise_gaps, pooled_means


def totals(context, action, reward):
    """The pairs of a log with one entry per round, and each round's pair."""
    keys, pair = np.unique(np.column_stack([context, action]), axis=0, return_inverse=True)
    reward = np.asarray(reward, dtype=float)
    sums = (np.bincount(pair, column) for column in (np.ones(reward.size), reward, reward**2))
    return PairTotals(keys[:, 0], keys[:, 1], *sums), pair


def gaps(pairs, means):
    best = {}
    for context, mean in zip(pairs.context, means, strict=True):
        best[context] = max(mean, best.get(context, -np.inf))
    return np.array([best[context] for context in pairs.context]) - means


def simulate(contexts, actions, rounds, effect, context_sd=0.5, flips=1):
    """A uniform log whose rewards count the heads in `flips`, and each pair's true mean."""
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, context_sd, (contexts, 1)) + rng.normal(0, effect, (contexts, actions))
    context, action = rng.integers(contexts, size=rounds), rng.integers(actions, size=rounds)
    pairs, _ = totals(context, action, rng.binomial(flips, expit(logits)[context, action]))
    return pairs, flips * expit(logits)[pairs.context, pairs.action]


def test_a_dense_log_recovers_regret_far_above_its_floor():
    pairs, truth = simulate(6, 4, 200_000, effect=0.5)
    regret = pairs.rounds @ gaps(pairs, pooled_means(pairs, (0, 1)))
    assert regret == pytest.approx(pairs.rounds @ gaps(pairs, truth), rel=0.05)
    assert 0 < pairs.rounds @ noise_gaps(pairs, (0, 1)) < regret / 10


def test_pooled_means_are_nearer_the_truth_than_observed_means():
    pairs, truth = simulate(300, 10, 30_000, effect=0.3)
    observed = pairs.reward_sum / pairs.rounds
    errors = [np.mean((means - truth) ** 2) for means in (pooled_means(pairs, (0, 1)), observed)]
    assert errors[0] < errors[1] / 3


@pytest.mark.parametrize(
    ("contexts", "rounds", "context_sd", "flips", "bounds"),
    [
        (300, 30_000, 0.5, 1, (0, 1)),
        (2000, 10_000, 1.5, 1, (0, 1)),
        (300, 30_000, 0.5, 4, (0, 4)),
        (300, 30_000, 0.5, 4, (-1e12, 1e12)),
    ],
    ids=["clicks", "thin and unlike contexts", "ratings", "needlessly wide bounds"],
)
def test_equal_actions_show_little_regret_and_it_is_called_noise(
    contexts, rounds, context_sd, flips, bounds
):
    pairs, _ = simulate(contexts, 10, rounds, 0, context_sd, flips)
    regret = pairs.rounds @ gaps(pairs, pooled_means(pairs, bounds))
    assert regret < pairs.rounds @ gaps(pairs, pairs.reward_sum / pairs.rounds) / 10
    assert pairs.rounds @ noise_gaps(pairs, bounds) >= regret / 2


def test_rewards_without_noise_are_not_shrunk():
    pairs, _ = totals([0] * 400, [0, 1] * 200, [0.50, 0.51] * 200)
    assert pooled_means(pairs, (0, 1)) == pytest.approx([0.50, 0.51], abs=1e-5)


def test_units_and_labels_do_not_matter():
    pairs, _ = simulate(20, 4, 2000, effect=0.5)
    n, clicks = pairs.rounds, pairs.reward_sum
    # A click becomes 7 and a miss −3.
    moved = PairTotals(
        10**12 - pairs.context, pairs.action * 9, n, 10 * clicks - 3 * n, 40 * clicks + 9 * n
    )
    assert pooled_means(moved, (-3, 7)) == pytest.approx(10 * pooled_means(pairs, (0, 1)) - 3)


@pytest.mark.parametrize("reward", [0.0, 0.3, 1.0])
def test_a_constant_reward_is_its_own_mean(reward):
    pairs, _ = totals([0, 0, 0, 0, 5], [0, 1, 1, 1, 0], [reward] * 5)
    assert pooled_means(pairs, (0, 1)) == pytest.approx([reward] * 3)
    assert not gaps(pairs, pooled_means(pairs, (0, 1))).any()
    assert not noise_gaps(pairs, (0, 1)).any()


def test_a_single_pair_keeps_its_mean():
    pairs, _ = totals([3] * 1000, [8] * 1000, [1] * 300 + [0] * 700)
    assert pooled_means(pairs, (0, 1)) == pytest.approx([0.3], abs=0.001)
    assert noise_gaps(pairs, (0, 1)) == [0]


def test_billions_of_rounds_have_the_floor_of_their_standard_error():
    n, clicks = np.full(2, 4e9), np.array([1.2e9, 2.8e9])
    pairs = PairTotals(np.zeros(2, dtype=int), np.arange(2), n, clicks, clicks)
    assert pooled_means(pairs, (0, 1)) == pytest.approx([0.3, 0.7])
    # Two fair coins differ by √(2/π) standard errors on average.
    expected = np.sqrt(2 / np.pi) * np.sqrt(2 * 0.25 / 4e9)
    assert noise_gaps(pairs, (0, 1)).sum() == pytest.approx(expected, rel=0.4)


def test_the_floor_depends_only_on_the_seed():
    pairs, _ = simulate(5, 3, 500, effect=0.5)
    first, again, other = (noise_gaps(pairs, (0, 1), seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


ROUND = st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from([0, 1e-9, 0.3, 1]))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(ROUND, min_size=1, max_size=15), st.sampled_from([(0, 1), (-5, 1e9)]))
def test_any_small_log_gives_means_inside_the_bounds(rows, bounds):
    pairs, _ = totals(*zip(*rows, strict=True))
    means, floor = pooled_means(pairs, bounds), noise_gaps(pairs, bounds)
    assert np.all((bounds[0] <= means) & (means <= bounds[1]))
    assert np.all((floor >= 0) & (floor <= bounds[1] - bounds[0]))


@pytest.mark.skipif("REGRETLAB_TEST_DATA" not in os.environ, reason="REGRETLAB_TEST_DATA is unset")
@pytest.mark.parametrize("policies", [["random"], ["bts"], ["random", "bts"]], ids="+".join)
def test_open_bandit_regret_in_the_full_context_is_noise(policies):
    folder = Path(os.environ["REGRETLAB_TEST_DATA"], "open-bandit", "parquet")
    log = pl.concat(pl.read_parquet(folder / f"{policy}_men.parquet") for policy in policies)
    columns = ["position", *(f"user_feature_{i}" for i in range(4))]
    context = log.select(pl.struct(columns).rank("dense")).to_series()
    pairs, pair = totals(context, log["item_id"], log["click"])
    estimate, floor = gaps(pairs, pooled_means(pairs, (0, 1))), noise_gaps(pairs, (0, 1))
    for policy in policies:
        played = pair[(log["policy"] == policy).to_numpy()]
        assert floor[played].sum() >= estimate[played].sum() / 2 > 0


@pytest.mark.parametrize("start", [1e-3, 0.5, 1, 7.3, 1e4, 1e12])
def test_the_rise_of_digamma_is_a_sum_of_reciprocals(start):
    sums = np.append(0, np.cumsum(1 / (start + np.arange(50))))
    assert _digamma_rise(np.full(51, start), np.arange(51.0)) == pytest.approx(sums, 1e-10, 0)
