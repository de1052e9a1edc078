import numpy as np
import pytest

from regretlab.stats.calendar import Calendar
from regretlab.stats.drift.pair_windows import PairWindows
from regretlab.stats.oracle_fit import MAX_MISFITS, allow_for_level, find_misfits

MU = np.array([0.2, 0.5, 0.4, 0.3, 0.6, 0.25])


def misfits(means, mu=MU, rounds=2_000, low=0.0, bounds=(0, 1), weekday=None, actions=2):
    """Rewards of `low` or `low + 1`, with exactly the given windows × pairs of means above it."""
    window, pair = np.indices(means.shape).reshape(2, -1)
    counts, hits = np.full(means.size, float(rounds)), rounds * means.ravel()
    squares = low**2 * counts + (2 * low + 1) * hits
    cells = PairWindows(window + 7, pair, counts, low * counts + hits, squares)
    count = len(means) + 7
    calendar = Calendar.undated(np.ones(count)) if weekday is None else Calendar.regular(count)
    expected = allow_for_level(cells, (mu + low)[pair], calendar, 0.01)
    return find_misfits(cells, expected, np.arange(mu.size) % actions, bounds, 0.01)


def places(found):
    return [(misfit.window, misfit.action, misfit.pair) for misfit in found]


@pytest.mark.parametrize(("low", "bounds"), [(0, (0, 1)), (0, (-1e9, 1e9)), (-1, (-1, 0))])
def test_a_wrong_mu_is_named_with_both_means(low, bounds):
    means = np.tile(MU, (10, 1))
    assert not misfits(means, low=low, bounds=bounds)
    means[:, 3] = 0.45
    worst = misfits(means, low=low, bounds=bounds)[0]
    assert places([worst]) == [(None, 1, 3)]
    assert worst.rounds == 20_000
    assert (worst.logged_mean, worst.expected_mean) == pytest.approx((low + 0.45, low + 0.3))


def test_a_bad_window_is_named_first():
    means = np.tile(MU, (10, 1))
    means[4] = 0
    worst = misfits(means)[0]
    assert places([worst]) == [(11, None, None)]
    assert (worst.logged_mean, worst.expected_mean) == pytest.approx((0, MU.mean()))


def test_one_window_is_reported_once():
    means = MU[None].copy()
    means[0, 0] = 0.29
    assert places(misfits(means)) == [(None, 0, 0)]


@pytest.mark.parametrize("actions", [1, 6])
def test_the_same_rounds_are_not_reported_under_two_names(actions):
    found = misfits(MU[None] / 2, actions=actions)
    assert sorted(misfit.rounds for misfit in found) == [2_000] * 6 + [12_000]


def test_an_error_too_faint_for_any_window_or_pair_is_found_by_action():
    mu = np.full(400, 0.3)
    means = np.tile(mu, (20, 1))
    means[:, 1::2] = 0.25
    assert places(misfits(means, mu, rounds=2)) == [(None, 1, None)]


@pytest.mark.parametrize(("factor", "is_found"), [(0.96, False), (0.93, True)])
def test_the_tolerance_is_five_percent_however_large_the_log(factor, is_found):
    assert bool(misfits(MU[None] * factor, rounds=10**9)) is is_found


@pytest.mark.parametrize(("rounds", "is_found"), [(500, False), (5_000, True)])
def test_no_clicks_at_all_is_a_misfit_only_once_it_is_unlikely(rounds, is_found):
    # The chance of none is e^-2.5 in 500 rounds, and e^-25 in 5,000.
    assert bool(misfits(np.zeros((1, 1)), np.array([0.005]), rounds)) is is_found


def test_a_click_where_mu_is_zero_is_a_misfit():
    assert places(misfits(np.array([[0.1, 1.0]]), np.array([0.0, 1.0])))[0] == (None, 0, 0)


def test_a_weekend_dip_is_allowed_for_in_daily_windows():
    pattern = np.array([1, 1, 1, 1, 1, 0.7, 0.7])
    means = np.tile(pattern / pattern.mean(), 4)[:, None] * MU
    assert not misfits(means, rounds=50_000, weekday=0)
    assert misfits(means, rounds=50_000)


def test_the_list_is_capped():
    assert len(misfits(np.tile(MU / 2, (200, 1)))) == MAX_MISFITS
