"""Leads that are fair in time, and an estimate that takes the level out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import norm

from benchmarks.calibration.timing import by_cell
from regretlab.stats.chances import chances_of_being_best, intervals
from regretlab.stats.concurrent import by_stratum, time_factors
from regretlab.stats.groups import Plan, align_at_once
from regretlab.stats.handovers import changed_partway
from regretlab.stats.leads import bridged_leads, concurrent_leads
from regretlab.stats.moving_level import exposure


def exactly(rounds, rates):
    """Both are groups × contexts × windows."""
    rounds = np.array(rounds, float)
    clicks = rounds * rates
    sums = dict.fromkeys(("rounds", "weight", "weight_w2"), rounds)
    return by_cell(
        sums | dict.fromkeys(("reward_sum", "reward_sum_w2", "reward_squares_w2"), clicks)
    )


def concurrent(rounds, rates):
    groups, cells = exactly(rounds, rates)
    return concurrent_leads(align_at_once(groups, Plan.of(np.array([0]), np.array([1]))), cells)


def bridged(rounds, rates, floor=0):
    groups, cells = exactly(rounds, rates)
    table = align_at_once(groups, Plan.of(np.array([0, 1]), np.array([2, 2])))
    legs = by_stratum(table, cells, time_factors(table, cells))
    return bridged_leads(legs, np.array([0]), np.array([1]), np.array([1]), floor)


def test_windows_are_pooled_as_mantel_and_haenszel_do():
    found = concurrent(
        [[[100, 500, 70]], [[900, 500, 0]]], np.array([[[0.2, 0.5, 1]], [[0.1, 0.3, 0]]])
    )
    # The windows count 100 × 900 / 1,000 = 90, then 250, and then nothing.
    assert found["reward_diff"] == approx([(90 * 0.1 + 250 * 0.2) / 340])
    assert found["lift"] == approx([(90 * 0.1 + 250 * 0.2) / (90 * 0.1 + 250 * 0.3)])
    assert (found["together"], found["windows"]) == (approx([600 / 670]), [2])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.floats(0.5, 1.5))
def test_no_shares_and_no_levels_move_a_lift(seed, ratio):
    rng = np.random.default_rng(seed)
    rounds, rates = rng.integers(500, 9000, (3, 4, 6)), rng.uniform(0.1, 0.6, (4, 6))
    rates = np.array([ratio * rates, rates, 0.8 * rates])
    assert concurrent(rounds, rates)["lift"] == approx([ratio - 1], abs=1e-9)
    rounds[0, :, :3] = rounds[1, :, 3:] = 0
    assert np.isnan(concurrent(rounds, rates)["lift"]).all()
    assert bridged(rounds, rates)["lift"] == approx([ratio - 1], abs=1e-9)


def test_a_bridge_adds_variances_on_the_log_scale():
    size = 100_000
    found = bridged(
        [[[0, size]], [[size, 0]], [[size, size]]], np.array([[[0, 0.3]], [[0.2, 0]], [[0.1, 0.2]]])
    )
    margin = 1.96 * np.sqrt(sum((1 - rate) / rate / size for rate in (0.3, 0.2, 0.2, 0.1)))
    assert found["lift"] == approx([1.5 / 2 - 1])
    assert found["lift_high"] == approx([0.75 * np.exp(margin) - 1], rel=1e-3)
    assert found["reward_diff"] == approx([-0.25 * 0.2])  # at the level that b met


def test_a_bridge_takes_both_lifts_under_one_mix():
    # Both versions double the holdout in the first context alone, which later grows rare.
    rounds = [[[0, 1000], [0, 9000]], [[9000, 0], [1000, 0]], [[9000, 1000], [1000, 9000]]]
    rates = np.array([[[0.4], [0.2]], [[0.4], [0.2]], [[0.2], [0.2]]])
    assert bridged(rounds, rates)["lift"] == approx([0], abs=1e-12)


def test_a_bridge_that_earned_next_to_nothing_carries_no_figure():
    rates = np.array([[[0.3]], [[0.3]], [[0.002]]])
    found = bridged([[[0, 1000]], [[1000, 0]], [[1000, 1000]]], rates)
    assert np.isnan(found["reward_diff"]).all()
    assert not found["settled"].any()


def test_a_level_may_scale_rewards_about_their_floor():
    # Both are twice as far above 0.1 as the holdout is. About 0, 0.5 / 0.3 beats 0.3 / 0.2.
    rounds = np.array([[[0, 1]], [[1, 0]], [[1, 1]]]) * 10**6
    rates = np.array([[[0, 0.5]], [[0.3, 0]], [[0.2, 0.3]]])
    plain, found = bridged(rounds, rates), bridged(rounds, rates, floor=0.1)
    assert plain["lift"] == found["lift"] == approx([1 / 9])
    assert (plain["settled"], found["settled"]) == ([True], [False])
    assert -0.01 < found["lift_low"] < 0 < found["lift_high"] == plain["lift_high"]


@pytest.mark.parametrize(
    ("percents", "expected"),
    [
        ([10, 10, 50, 90, 90], [2]),
        ([0, 0, 45, 90, 90, 30, 0], [2, 5]),
        ([10, 10, 10, 50], [3]),  # the night of the step
        ([50, 90, 90], [0]),
        ([10, 10, 90, 90], []),  # on the stroke of midnight
        ([10, 90], []),
        ([0, 0, 50], []),  # a new policy has no other window
        ([0, 90, 0, 0], []),
        ([10, 20, 30, 40, 50, 60], [1, 4]),  # of a steady ramp, only the ends are in doubt
        ([50, 51, 52, 52], []),
    ],
)
def test_the_windows_within_which_a_share_changed(percents, expected):
    rounds = 1000.0 * np.array([percents, np.subtract(100, percents)])
    policy, window = where = np.nonzero(rounds)
    found = changed_partway(policy, 0 * policy, window, rounds[where])
    assert np.unique(window[found]).tolist() == expected


def test_small_segments_show_a_step_together_and_chance_shows_none():
    policy, segment, window = np.indices((2, 100, 5)).reshape(3, -1)
    rounds = np.array([[2.0, 2, 5, 8, 8], [8, 8, 5, 2, 2]])[policy, window]
    assert (changed_partway(policy, segment, window, rounds) == (window == 2)).all()
    by_chance = np.random.default_rng(0).poisson(30, policy.size) * 1.0
    assert changed_partway(policy, segment, window, by_chance).mean() < 0.01


def met(rounds, rates):
    """Both are pairs × windows, and each pair is an action."""
    rounds = np.array(rounds, float)
    pair, window = where = np.nonzero(rounds)
    rewards = (rounds * rates)[where]
    return exposure(window, pair, rounds[where], rewards, np.arange(len(rounds)), rewards.sum())


def test_each_pair_gets_the_level_that_it_met_and_pays_for_a_shift_in_play():
    found = met([[9000, 1000], [1000, 9000]], np.outer([0.2, 0.3], [1.2, 0.8]))
    assert found.level == approx([0.9 * 1.2 + 0.1 * 0.8, 0.1 * 1.2 + 0.9 * 0.8], rel=1e-3)
    # Within windows, 20,000 × 0.9 × 0.1 rounds tell; overall, 11,600 × 8,400 / 20,000.
    assert found.evidence == approx([1800 / 4872] * 2, rel=1e-3)
    assert met([[9000, 9000], [1000, 1000]], np.outer([0.2, 0.3], [1.2, 0.8])).evidence == approx(1)


def test_actions_that_were_never_played_together_cannot_be_told_apart():
    assert met([[9000, 0], [0, 9000]], 0.2).evidence.max() < 1e-3


def test_actions_that_fade_with_age_are_no_falling_level():
    ages = np.arange(12) - np.arange(-1, 12)[:, None]
    found = met(5000 * np.isin(ages, (0, 1)), np.where(ages == 0, 0.3, 0.15))
    assert found.level == approx(1)


@pytest.mark.parametrize("errors", [(1, 1), (0.01, 3), (2, 0.1)])
def test_the_chance_of_being_best_is_that_of_the_difference(errors):
    # The third action of the first context is out of reach, and the second context has only one.
    found = chances_of_being_best(
        np.array([4, 4, 4, 9]), np.array([1, 0.0, -99, 5]), np.array([*errors, 1.0, 1])
    )
    first = norm.cdf(1 / np.hypot(*errors))
    assert found == approx([first, 1 - first, 0, 1], abs=0.01)


def test_chances_among_many_agree_with_draws():
    rng = np.random.default_rng(0)
    means, errors = rng.normal(0, 0.3, 12), rng.lognormal(-1, 1.5, 12)
    wins = np.bincount(rng.normal(means, errors, (100_000, 12)).argmax(axis=1), minlength=12)
    assert chances_of_being_best(np.zeros(12, int), means, errors) == approx(wins / 1e5, abs=0.01)


def test_an_interval_stays_within_the_bounds():
    low, high = intervals(np.array([2.01, 3]), np.array([0.02, 0.01]), (2, 4))
    assert 2 < low[0] < 2.01 < high[0] < 4
    assert (low[1], high[1]) == approx((3 - 0.0196, 3 + 0.0196), abs=1e-4)
