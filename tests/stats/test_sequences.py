import math

import numpy as np
import pytest

from regretlab.stats.sequences import growth_to_settle, is_settled, sequence_margin, standard_error


def test_the_margin_is_where_the_mixtures_likelihood_ratio_reaches_one_over_alpha():
    error, spread = 0.02, 0.1 * 3.0
    margin = float(sequence_margin(error, 3.0, tests=4))

    def density(deviation):
        return math.exp(-((margin / deviation) ** 2) / 2) / deviation

    assert density(math.hypot(error, spread)) / density(error) == pytest.approx(4 / 0.05)


def test_equal_policies_are_seldom_settled_on_any_night_of_a_year():
    nights = np.arange(1, 366)
    estimates = np.random.default_rng(0).normal(0, 0.1, (2000, 365)).cumsum(axis=1) / nights
    errors = 0.1 / np.sqrt(nights)
    assert (np.abs(estimates) > 1.96 * errors).any(axis=1).mean() > 0.4
    assert is_settled(estimates, errors, 1).any(axis=1).mean() < 0.05


def test_nothing_is_settled_without_figures_and_an_exact_difference_is():
    found = is_settled([np.nan, 1, 1, 0], [1, np.nan, 0, 0], 1)
    assert found.tolist() == [False, False, True, False]


@pytest.mark.parametrize("level", [0, 1e-6, -1e-6])
def test_a_lead_settles_where_gains_and_costs_cancel(level):
    # z² = (1 + 100 / z²) (ln(1 + z² / 100) + 2 ln 20) at z = 5.32.
    assert is_settled([5.3, 5.35, -5.35], 1, level).tolist() == [False, True, True]
    nights = np.arange(1, 366)
    sums = np.random.default_rng(0).normal(size=(2000, 365)).cumsum(axis=1)
    assert is_settled(sums / nights, 1 / np.sqrt(nights), level).any(axis=1).mean() < 0.005


def test_the_growth_is_the_least_that_settles():
    error = standard_error(0.001, 0.059)
    growth = growth_to_settle(0.03, error, 1)
    assert is_settled(0.03, error / np.sqrt(growth), 1)
    assert not is_settled(0.03, error / np.sqrt(growth / 1.1), 1)
    assert growth_to_settle([0.5, 0], [0.01, 0.01], 1) == pytest.approx([1, np.nan], nan_ok=True)
