from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from regretlab.stats.action_values import action_values
from regretlab.stats.headroom import (
    Trial,
    gains_by_rule,
    growth_to_settle,
    measure_gain,
)
from regretlab.stats.importance import Sums
from regretlab.stats.time_split import learning_period

BOUNDS = (0.0, 1.0)


def sums_of(r, p, w=1.0):
    """Each round as an entry of its own."""
    w = np.broadcast_to(w, r.shape)
    moments = [w**2 * r**k / p**power for power in (0, 1, 2) for k in (0, 1, 2)]
    return Sums(w, w * r, *moments[:3], w / p, w * r / p, *moments[3:], 1 / p)


def coin_trial(size, better=0.3, logged_as=0.5, played=0.5, seed=0):
    """The suggested action earns `better`, and the other 0.1."""
    rng = np.random.default_rng(seed)
    followed = rng.random(size) < played
    r = (rng.random(size) < np.where(followed, better, 0.1)) * 1.0
    p = np.where(followed, logged_as, 1 - logged_as)
    return Trial(
        np.zeros(size, int), np.ones(size, bool), followed, np.full(size, 0.2), sums_of(r, p)
    )


@pytest.mark.parametrize("seed", range(3))
def test_gain_and_its_interval_equal_a_round_by_round_computation(seed):
    rng, size = np.random.default_rng(seed), 100_000
    rule, chance = rng.integers(5, size=size), rng.uniform(0.3, 0.8, size)
    advised = rule > 0
    followed = advised & (rng.random(size) < chance)
    r = rng.beta(2 + followed, 3)
    w, baseline = np.where(r > 0.5, 1.0, 4.0), 0.3 + rule / 20
    p = np.where(followed, chance, 1 - chance)
    # The weights must not depend on the action unless rounds were dropped accordingly.
    kept = rng.random(size) < 1 / w
    rule, advised, followed, r, w, baseline, p = (
        x[kept] for x in (rule, advised, followed, r, w, baseline, p)
    )
    trial = Trial(rule, advised, followed, baseline, sums_of(r, p, w))

    terms = advised * (followed / p - 1) * (r - baseline)
    mean = np.average(terms, weights=w)
    error = np.sqrt(np.sum(w**2 * (terms - mean) ** 2)) / w.sum()
    gain = measure_gain(trial, BOUNDS)
    assert gain.value == approx(mean)
    assert gain.logged_value == approx(np.average(r, weights=w))
    for arm in (gain.high - mean, mean - gain.low):
        assert 1.96 * error < arm < 2.2 * error
    assert gains_by_rule(trial, BOUNDS)[0].sum() == approx(mean)
    assert gain.reliable


def test_an_action_that_is_no_longer_played_is_not_credited():
    gain = measure_gain(coin_trial(5_000, played=0.0, logged_as=0.1), BOUNDS)
    assert gain.value == approx(
        0.1, abs=0.02
    )  # the baseline less the logged reward: pure invention
    assert (gain.doubt, gain.unaccounted) == ("weights", 1)
    assert gain.low < -0.1


def test_propensities_that_are_too_small_are_caught():
    gain = measure_gain(coin_trial(5_000, logged_as=0.25), BOUNDS)
    assert gain.doubt == "weights"
    assert gain.mean_weight == approx(0.5 / 0.25, abs=0.1)


def test_few_rounds_and_returning_users_make_it_unreliable():
    assert measure_gain(coin_trial(150), BOUNDS).doubt == "rounds"
    assert measure_gain(coin_trial(1_000), BOUNDS).reliable
    assert measure_gain(coin_trial(1_000), BOUNDS, design_effect=10).doubt == "rounds"


def test_the_rounds_said_to_settle_a_gain_mostly_do():
    small = [measure_gain(coin_trial(2_000, 0.12, seed=seed), BOUNDS) for seed in range(41)]
    size = int(2_000 * np.median([growth_to_settle(gain) for gain in small]))
    assert np.mean([gain.low > 0 for gain in small]) < 0.4
    large = [measure_gain(coin_trial(size, 0.12, seed=seed), BOUNDS) for seed in range(20)]
    assert 0.6 <= np.mean([gain.low > 0 for gain in large]) < 1


def test_the_luckiest_of_many_rules_is_not_overrated_and_the_best_still_stands_out():
    size = 60_000
    rule = np.arange(size) % 200
    alike = replace(coin_trial(size, better=0.12), rule=rule)
    parts, lows, _ = gains_by_rule(alike, BOUNDS, alpha=0.05 / 200)
    # Each rule's part is 0.01 / 200. Unshrunk, the luckiest shows about seven times that.
    assert parts.max() < 3 * 0.01 / 200
    assert lows.max() < 0

    r = np.where(rule == 7, alike.followed, alike.sums.reward_sum)
    parts, lows, _ = gains_by_rule(replace(alike, sums=sums_of(r, np.full(size, 0.5))), BOUNDS)
    assert parts.argmax() == 7
    assert 0 < lows[7] < 0.5 / 200


def test_actions_are_valued_for_all_rounds_and_not_those_they_were_given():
    # Action 0 goes mostly to keen visitors, and looks better. It is worse for both kinds.
    rng, size = np.random.default_rng(0), 100_000
    keen = rng.random(size) < 0.5
    action = (rng.random(size) < np.where(keen, 0.1, 0.9)) * 1
    r = (rng.random(size) < 0.1 + 0.4 * keen + 0.05 * action) * 1.0
    rounds = sums_of(r, np.where(keen == action, 0.1, 0.9))
    totals = Sums(*(np.bincount(action, getattr(rounds, name)) for name in Sums.names()))
    assert r[action == 0].mean() > r[action == 1].mean()
    assert action_values(np.zeros(2, int), np.arange(2), totals, BOUNDS) == approx(
        [0.3, 0.35], abs=0.015
    )


def periods(logs):
    for days in logs:
        start, end = learning_period(np.array(days), np.ones(len(days)))
        assert 0.42 <= (end - start) / len(days) <= end / len(days) <= 0.77
        yield days[start], days[end]


def test_the_learning_period_moves_seldom():
    growing = [range(20_514, 20_514 + days) for days in range(7, 365)]
    assert len(set(periods(growing))) < len(growing) / 10
    rolling = [range(20_514 + night, 20_544 + night) for night in range(100)]
    assert len(set(periods(rolling))) < 30


def test_the_split_follows_the_rounds_and_not_the_calendar():
    assert learning_period(np.arange(6), np.array([1.0, 0, 0, 0, 500, 500])) == (0, 5)
    assert learning_period(np.arange(2), np.array([99.0, 1])) == (0, 1)
    assert learning_period(np.arange(2), np.array([0.0, 100])) is None


def test_a_distant_bound_does_not_widen_the_interval_on_revenue():
    trial = coin_trial(20_000)
    baskets = trial.sums.reward_sum * np.random.default_rng(1).lognormal(3, 1, 20_000)
    trial = replace(
        trial, baseline=trial.baseline * 33, sums=sums_of(baskets, np.full(20_000, 0.5))
    )
    near, far = (measure_gain(trial, (0.0, bound)) for bound in (2_000.0, 1e9))
    error = np.std((2 * trial.followed - 1) * (baskets - trial.baseline)) / np.sqrt(20_000)
    assert (far.low, far.high) == (near.low, near.high)
    assert 1.96 * error < far.high - far.value < 2.3 * error


def test_a_gain_is_proven_before_it_is_settled():
    # The gain is 0.01, and a round's term has a standard deviation of about 0.33.
    gains = [measure_gain(coin_trial(6_000, 0.12, seed=seed), BOUNDS) for seed in range(20)]
    assert sum(gain.is_settled(1) for gain in gains) < sum(gain.low > 0 for gain in gains) / 2
    assert measure_gain(coin_trial(60_000, 0.12), BOUNDS).is_settled(1)
