import numpy as np
import pytest

from regretlab.stats.calendar import Calendar
from tests.stats.test_stationarity import clicks, search, table

WEEK = np.array([1.1, 1.1, 1.1, 1.1, 1.1, 0.75, 0.75])
DAY = 1 + 0.25 * np.sin(2 * np.pi * np.arange(24) / 24)


def at(levels, rounds=20_000, **options):
    means = table(len(levels)) * np.asarray(levels)[:, None]
    return search(clicks(means, rounds, seed=0), weekday=0, **options)


def kinds(result):
    return [(change.window, change.kind) for change in result.changes]


def spans(spells):
    return [(spell.first, spell.last) for spell in spells]


@pytest.mark.parametrize("days", [3, 6, 7, 8, 9, 13, 15, 30])
def test_a_rhythm_and_a_trend_are_no_change_on_any_night(days):
    result = at(np.resize(WEEK, days) * 0.995 ** np.arange(days), rounds=10**7)
    assert (result.changes, result.level.spells, result.level.is_steep) == ([], [], False)


@pytest.mark.parametrize("days", [6, 21])
def test_a_rhythm_is_unproven_until_it_comes_round(days):
    assert at(np.resize(WEEK, days)).level.is_unproven is (days < 7)


@pytest.mark.parametrize(("low_days", "changes"), [(1, []), (2, []), (3, [(16, "level")])])
def test_a_fall_is_a_change_once_it_outlasts_a_weekend(low_days, changes):
    result = at(np.r_[np.ones(16), [0.75] * low_days])
    assert kinds(result) == changes
    assert spans(result.level.spells) == ([] if changes else [(16, 15 + low_days)])


@pytest.mark.parametrize("weeks", [[1, 1.5, 1], [1, 1, 0.8, 1], [1, 1.5, 0.8, 0.8]])
def test_the_ends_of_a_passing_change_do_not_excuse_each_other(weeks):
    result = at(np.outer(weeks, WEEK).ravel())
    assert kinds(result) == [(7 * week + 7, "level") for week in np.flatnonzero(np.diff(weeks))]


@pytest.mark.parametrize(
    ("levels", "collapses"),
    [
        ([1, 0], [(1, 1)]),
        ([0, 1], [(0, 0)]),
        ([1, 1, 0.5], [(2, 2)]),
        ([1, 0, 0, 0], [(1, 3)]),
        ([1] * 14 + [0.45] * 20, [(14, 33)]),
        ([1] * 14 + [0.62, 1], []),
        ([0.7] * 14 + [1.6] * 3 + [0.7], []),
        ([1] * 5 + [0.3] * 2, [(5, 6)]),
        (([1] * 5 + [0.3] * 2) * 2, []),
        (([1] * 6 + [0]) * 3, [(6, 6), (13, 13), (20, 20)]),
    ],
)
def test_half_the_level_is_a_collapse_unless_a_rhythm_explains_it(levels, collapses):
    result = at(levels)
    assert spans(result.level.collapses) == collapses
    assert "standing" not in {change.kind for change in result.changes}


def test_a_collapse_is_measured_against_the_rhythm():
    levels = np.tile(WEEK, 3)
    levels[19] *= 0.4
    (collapse,) = at(levels).level.collapses
    assert (collapse.first, collapse.ratio) == (19, pytest.approx(0.4, abs=0.02))


def test_hours_have_a_rhythm_too_and_a_short_outage_shows_through_it():
    levels = np.tile(DAY, 4)
    levels[60:63] = 0
    level = at(levels, rounds=5_000, width=1 / 24).level
    assert spans(level.collapses) == [(60, 62)]
    assert level.hour[:24] == pytest.approx(DAY, abs=0.03)


def test_a_steep_slide_is_reported_and_is_no_change():
    result = at(0.98 ** np.arange(30))
    assert (result.changes, result.level.is_steep) == ([], True)
    assert result.level.trend[-1] / result.level.trend[0] == pytest.approx(0.98**29, rel=0.03)


def test_an_accepted_level_is_the_one_that_a_later_outage_is_held_against():
    result = at([1] * 14 + [0.45] * 10 + [0.2, 0.45], accepted=[14])
    assert kinds(result) == [(14, "accepted"), (24, "collapse"), (25, "recovery")]


def test_a_policy_that_has_yet_to_follow_a_swap_is_no_collapse():
    means = np.repeat([[0.05, 0.9], [0.9, 0.05]], [12, 8], axis=0)
    result = search(clicks(means, np.array([3_000, 100_000]), seed=0), weekday=0)
    assert kinds(result) == [(12, "standing")]


def test_between_mu_versions_only_a_collapse_counts():
    cells = clicks(table(20) * np.r_[[1] * 10, [0.7] * 9, 0.2][:, None], seed=0)
    daily = [slice(6 * day, 6 * day + 6) for day in range(20)]
    assert kinds(search(cells, weekday=0, versions=daily)) == [(19, "collapse")]
    assert kinds(search(cells, weekday=0)) == [(10, "level"), (19, "collapse")]


def test_new_actions_that_earn_nothing_are_a_collapse():
    rounds = np.zeros((10, 12), dtype=int)
    rounds[:9, :6] = rounds[9, 6:] = 1_000
    means = np.hstack([table(10), 0 * table(10)])
    assert kinds(search(clicks(means, rounds, seed=0), weekday=0)) == [(9, "collapse")]


def test_a_window_is_shared_among_the_weekdays_that_it_covers():
    shares = Calendar.regular(2, width=2, start=5.5).shares(np.arange(1), 7, 7)
    assert shares[0] == pytest.approx([0.25, 0, 0, 0, 0, 0.25, 0.5])
