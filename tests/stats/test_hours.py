"""What a daily rhythm could add to the mean of a policy that leans to some hours."""

import numpy as np
import pytest

from regretlab.stats.hours import RHYTHM, possible_bias

EVENINGS = np.arange(24) >= 12


def bias(shares, rounds_an_hour=10**6):
    return possible_bias(rounds_an_hour * shares, rounds_an_hour * (1 - shares), 2)


@pytest.mark.parametrize("days", [1, 2, 7, 20])
def test_a_lean_counts_by_its_share_of_the_days(days):
    # 80% of the evening makes each hour's share of the policy's day 1.6 or 0.4 times the usual.
    shares = np.full((20, 24), 0.5)
    shares[:days] = np.where(EVENINGS, 0.8, 0.2)
    assert bias(shares) == pytest.approx(RHYTHM * 0.6 * days / 20, rel=1e-3)


def test_turns_that_balance_out_need_no_allowance_and_an_odd_one_does():
    turns = np.array([EVENINGS, ~EVENINGS] * 5, float)
    assert bias(turns) == 0
    assert bias(turns[:-1]) == pytest.approx(RHYTHM / 9, rel=1e-3)


@pytest.mark.parametrize("visits_an_hour", [10, 1000])
@pytest.mark.parametrize("rounds_a_visit", [1, 10, 200])
def test_long_visits_are_no_lean(visits_an_hour, rounds_a_visit):
    logs = rounds_a_visit * np.random.default_rng(0).poisson(visits_an_hour, (100, 2, 14, 24))
    assert sum(possible_bias(own, others, 2) > 0 for own, others in logs) <= 1
