import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.calibration.off_policy import COLUMNS
from regretlab.stats.importance import WeightedPairs
from regretlab.stats.off_policy import Estimate, estimate_value

MEANS = np.array([[0.8, 0.2], [0.3, 0.9]])
UNIFORM = np.full((2, 2), 0.5)


def evaluate(log, target, model=None, bounds=(0, 1), weight=1.0):
    """`log` has a context, action, reward and propensity per round; tables are context × action."""
    context, action, r, p = (np.asarray(column) for column in log)
    pair, size, s = context * target.shape[1] + action, target.size, np.full(r.size, weight)
    squared = (s**2 * r**j / p**k for k in range(3) for j in range(3))
    columns = (np.ones(r.size), s, s * r, s / p, s * r / p, *squared)
    sums = [np.bincount(pair, column, size) for column in columns]
    largest = np.zeros(size)
    np.maximum.at(largest, pair, 1 / p)
    model = np.full(target.shape, np.mean(r)) if model is None else model
    entries = (np.arange(size) // target.shape[1], target.ravel(), model.ravel(), *sums, largest)
    logged = np.isin(entries[0], context)
    named = {name: column[logged] for name, column in zip(COLUMNS, entries, strict=True)}
    return estimate_value(WeightedPairs(**named), bounds)


def simulate(logger, rounds, means=MEANS):
    rng = np.random.default_rng(0)
    logger = np.broadcast_to(logger, means.shape)
    context = rng.integers(len(means), size=rounds)
    action = rng.multinomial(1, logger[context]).argmax(axis=1)
    reward = (rng.random(rounds) < means[context, action]).astype(float)
    return context, action, reward, logger[context, action]


def estimates(found):
    return [found.ips, found.snips, found.dm, found.dr]


def covers(found, truth):
    return all(estimate.low <= truth <= estimate.high for estimate in estimates(found))


def test_four_rounds_by_hand():
    log = [0, 0, 1, 1], [0, 1, 1, 1], [1, 0, 1, 0], [0.8, 0.2, 0.5, 0.5]
    found = evaluate(log, UNIFORM, MEANS)
    # The weights are 0.625, 2.5, 1 and 1, and the residuals 0.2, −0.2, 0.1 and −0.9.
    expected = [1.625 / 4, 1.625 / 5.125, 0.55, 0.55 + (0.125 - 0.5 + 0.1 - 0.9) / 4]
    assert [estimate.value for estimate in estimates(found)] == pytest.approx(expected)
    assert found.effective_sample_size == pytest.approx(5.125**2 / (0.625**2 + 2.5**2 + 2))
    assert (found.rounds, found.logged_value, found.unlogged_share) == (4, 0.5, 0.25)
    assert not found.reliable
    assert "effective sample size is 3 of 4 rounds" in found.reason


def test_light_weights_give_nearly_the_normal_interval():
    log = simulate([0.7, 0.3], 100_000)
    found, terms = evaluate(log, UNIFORM, MEANS), 0.5 / log[3] * log[2]
    normal = stats.norm.interval(0.95, terms.mean(), stats.sem(terms))
    assert (found.ips.low, found.ips.high) == pytest.approx(normal, abs=1e-4)
    assert (found.reliable, found.reason) == (True, None)
    assert covers(found, 0.55)


def test_a_wrong_model_widens_its_intervals_by_its_own_variance():
    context, action, reward, p = log = simulate([0.7, 0.3], 100_000)
    model = np.array([[0.0, 0.4], [1.0, 0.2]])
    found = evaluate(log, UNIFORM, model)
    terms = model.mean(axis=1)[context] + 0.5 / p * (reward - model[context, action])
    low, high = stats.norm.interval(0.95, terms.mean(), stats.sem(terms))
    expected = min(low, found.snips.low), max(high, found.snips.high)
    assert (found.dr.low, found.dr.high) == pytest.approx(expected, abs=1e-4)
    assert found.dm.value == pytest.approx(0.4, abs=0.01)
    assert covers(found, 0.55)


def test_a_log_without_a_click_does_not_claim_a_value_of_zero():
    found = evaluate(simulate([0.5, 0.5], 1000, MEANS * 0), UNIFORM)
    wilson = stats.binomtest(0, 1000).proportion_ci(method="wilson")
    assert (found.ips.low, found.ips.high) == pytest.approx((0, wilson.high), rel=0.01)
    assert "0.0 rewarded rounds" in found.reason


def test_one_huge_weight_is_unreliable():
    log = simulate([0.5, 0.5], 10_000)
    log[3][0] = 1e-6
    found = evaluate(log, UNIFORM)
    assert "effective sample size is 1 of 10,000" in found.reason
    assert covers(found, 0.55)


def test_a_logger_that_never_explores_has_no_support():
    found = evaluate(simulate([1.0, 0.0], 10_000), UNIFORM)
    assert (found.mean_weight, found.unsupported_share) == pytest.approx((0.5, 0.5))
    assert not found.reliable
    assert found.reason.startswith("About 50.0% of the target's choices")
    assert covers(found, 0.55)


def test_pairs_that_a_sparse_log_misses_by_chance_are_supported():
    means = np.full((2000, 10), 0.3)
    found = evaluate(simulate(np.full(10, 0.1), 5000, means), np.full(means.shape, 0.1))
    assert found.unlogged_share > 0.5
    assert (found.unsupported_share, found.reliable) == (0, True)


def test_a_little_missing_support_widens_the_intervals_by_its_share():
    means = np.array([[0.01, 1.0]])
    found = evaluate(simulate([1.0, 0.0], 200_000, means), np.array([[0.995, 0.005]]))
    assert found.reliable
    assert covers(found, 0.995 * 0.01 + 0.005)


@pytest.mark.parametrize(("factor", "weight"), [(0.5, "2"), (2, "0.5")])
def test_wrong_propensities_are_named(factor, weight):
    *log, p = simulate([0.5, 0.5], 10_000)
    found = evaluate((*log, p * factor), UNIFORM)
    assert found.reason.startswith(f"The mean importance weight is {weight} and should be 1")


def test_a_target_that_shares_no_round_with_the_log_could_earn_anything():
    found = evaluate(simulate([1.0, 0.0], 500), np.array([[0.0, 1.0], [0.0, 1.0]]))
    assert found.snips == Estimate(None, None, None)
    assert [(e.low, e.high) for e in (found.ips, found.dm, found.dr)] == [(0, 1)] * 3
    assert (found.effective_sample_size, found.reliable) == (0, False)


def test_the_gain_has_the_normal_interval_of_paired_differences():
    _, action, reward, p = log = simulate([0.7, 0.3], 100_000)
    found = evaluate(log, np.array([[0.65, 0.35]] * 2))
    w = np.where(action, 0.35, 0.65) / p
    terms = w * (reward - np.average(reward, weights=w)) / w.mean() - (reward - reward.mean())
    gain = np.average(reward, weights=w) - reward.mean()
    normal = stats.norm.interval(0.95, gain, stats.sem(terms))
    assert (found.gain.low, found.gain.high) == pytest.approx(normal, abs=2e-5)
    assert found.gain.high - found.gain.low < (found.snips.high - found.snips.low) / 5


def test_weights_that_depend_on_the_reward_give_the_sandwich_interval():
    log = simulate([0.7, 0.3], 400_000)
    kept = (log[2] == 1) | (np.arange(400_000) % 10 == 0)
    *_, reward, p = log = [column[kept] for column in log]
    weight = np.where(reward, 1.0, 10.0)
    found, w = evaluate(log, UNIFORM, MEANS, weight=weight), weight * 0.5 / p
    value = np.average(reward, weights=w)
    normal = stats.norm.interval(0.95, value, np.linalg.norm(w * (reward - value)) / w.sum())
    assert (found.snips.low, found.snips.high) == pytest.approx(normal, abs=1e-4)
    assert found.effective_sample_size == pytest.approx(w.sum() ** 2 / (w @ w))
    assert (found.rounds, found.reliable) == (kept.sum(), True)
    assert covers(found, 0.55)


def test_the_scale_of_the_weights_changes_no_estimate():
    log = simulate([0.7, 0.3], 2_000)
    plain, scaled = evaluate(log, UNIFORM), evaluate(log, UNIFORM, weight=250.0)
    for name in ("ips", "snips", "dm", "dr", "gain"):
        assert vars(getattr(scaled, name)) == pytest.approx(vars(getattr(plain, name)))
    assert (scaled.too_wide, scaled.reliable) == (plain.too_wide, plain.reliable)


@pytest.mark.parametrize(("rounds", "too_wide"), [(2_000, True), (50_000, False)])
def test_an_interval_wider_than_the_value_is_marked(rounds, too_wide):
    assert evaluate(simulate([0.5, 0.5], rounds, MEANS / 100), UNIFORM).too_wide is too_wide


def test_a_target_picked_from_the_log_is_not_reliable_but_the_true_best_is():
    means = np.random.default_rng(1).uniform(0.2, 0.25, (300, 4))
    context, action, reward, _ = log = simulate(np.full(4, 0.25), 60_000, means)
    pair = context * 4 + action
    observed = (np.bincount(pair, reward) / np.bincount(pair)).reshape(means.shape)
    assert "picked from these rounds" in evaluate(log, np.eye(4)[observed.argmax(axis=1)]).reason
    assert evaluate(log, np.eye(4)[means.argmax(axis=1)]).reliable


ROUND = st.tuples(
    st.integers(0, 1),
    st.integers(0, 1),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([1e-9, 0.1, 0.5, 1]),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(ROUND, min_size=1, max_size=10), st.sampled_from([(0, 1), (1, 5), (-9, -2)]))
def test_any_log_agrees_with_sums_over_its_rounds(rows, bounds):
    context, action, unit, p = (np.array(column) for column in zip(*rows, strict=True))
    reward, model = (bounds[0] + (bounds[1] - bounds[0]) * x for x in (unit, MEANS))
    target = np.array([[0.25, 0.75], [0.6, 0.4]])
    found = evaluate((context, action, reward, p), target, model, bounds)
    w, direct = target[context, action] / p, (target * model).sum(axis=1)[context].mean()
    correction = np.mean(w * (reward - model[context, action]))
    expected = [np.mean(w * reward), w @ reward / w.sum(), direct, direct + correction]
    inside = np.clip(expected, *bounds)
    assert [e.value for e in estimates(found)] == pytest.approx(inside, abs=1e-6)
    assert found.gain.value == pytest.approx(expected[1] - reward.mean(), abs=1e-6)
    assert all(bounds[0] <= e.low <= e.value <= e.high <= bounds[1] for e in estimates(found))
    assert found.dm.low <= found.dr.low <= found.dr.high <= found.dm.high


@pytest.mark.skipif("REGRETLAB_TEST_DATA" not in os.environ, reason="REGRETLAB_TEST_DATA is unset")
def test_open_bandit_values_equal_the_reference():
    folder = Path(os.environ["REGRETLAB_TEST_DATA"], "open-bandit")
    expected = json.loads((folder / "expected.json").read_text())["uniform target on the bts log"]
    log = pl.read_parquet(folder / "parquet" / "bts_men.parquet")
    items = log["item_id"].n_unique()
    columns = log["position"] - 1, log["item_id"], log["click"], log["propensity_score"]
    found = evaluate(columns, np.full((3, items), 1 / items))
    assert found.ips.value == pytest.approx(expected["ips"], rel=1e-9)
    assert found.snips.value == pytest.approx(expected["snips"], rel=1e-9)
    assert found.effective_sample_size == pytest.approx(expected["effective_sample_size"], rel=1e-9)
    assert found.ips.low <= expected["normal_95"][0] < expected["normal_95"][1] <= found.ips.high
    assert found.reliable
