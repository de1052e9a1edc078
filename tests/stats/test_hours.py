"""What a daily rhythm could add to the mean of a policy that leans to some hours."""

import numpy as np
import pytest

from regretlab.stats.hours import RHYTHM, UNUSUAL, Leans

EVENINGS = np.arange(24) >= 12


def bias_of_first(rounds, windows=None):
    """From policies × parts × windows × hours."""
    policy, part, window = where = np.nonzero(rounds.any(axis=3))
    (rows,) = np.nonzero(np.isin(window, windows or window))
    leans = Leans.of(policy, part, window, rounds[where] * 1.0)
    return leans.possible_biases(policy[rows], rows, 2)[0]


def bias(*shares, windows=None):
    """From the first policy's share in each part of the traffic."""
    return bias_of_first(10**6 * np.array([shares, 1 - np.array(shares)]), windows)


@pytest.mark.parametrize("days", [1, 2, 7, 20])
def test_a_lean_counts_by_its_share_of_the_days(days):
    # 80% of the evening makes each hour's share of the policy's day 1.6 or 0.4 times the usual.
    shares = np.full((20, 24), 0.5)
    shares[:days] = np.where(EVENINGS, 0.8, 0.2)
    assert bias(shares) == pytest.approx(RHYTHM * 0.6 * days / 20, rel=1e-3)


def test_a_lean_counts_only_in_its_own_windows():
    shares = np.full((200, 24), 0.5)
    shares[-1] = np.where(EVENINGS, 0.8, 0.2)
    assert bias(shares) == bias(shares, windows=[0, 1]) == 0
    assert bias(shares, windows=[198, 199]) == pytest.approx(RHYTHM * 0.3, rel=1e-3)


def test_the_evenings_of_two_time_zones_do_not_cancel():
    east = np.tile(np.where(EVENINGS, 0.8, 0.2), (7, 1))
    assert bias(east, 1 - east) == pytest.approx(RHYTHM * 0.6, rel=1e-3)


def test_a_policy_that_is_large_in_one_time_zone_does_not_lean():
    traffic = np.array([[np.where(EVENINGS, 9, 1)] * 7, [np.where(EVENINGS, 1, 9)] * 7])
    assert bias_of_first(np.array([[9, 1], [1, 9]])[..., None, None] * 1000 * traffic) == 0


def test_turns_that_balance_out_escape_the_rhythm_but_not_the_luck_of_each_day():
    turns = np.array([EVENINGS, ~EVENINGS] * 5, float)
    assert bias(turns) == pytest.approx(UNUSUAL / np.sqrt(10))
    assert bias(turns[:-1]) == pytest.approx(RHYTHM / 9, rel=1e-3)


@pytest.mark.parametrize("visits_an_hour", [10, 1000])
@pytest.mark.parametrize("rounds_a_visit", [1, 10, 200])
def test_long_visits_are_no_lean(visits_an_hour, rounds_a_visit):
    logs = rounds_a_visit * np.random.default_rng(0).poisson(visits_an_hour, (100, 2, 3, 14, 24))
    assert sum(bias_of_first(rounds) > 0 for rounds in logs) <= 1
