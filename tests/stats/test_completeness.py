import numpy as np
import pytest

from regretlab.stats.completeness import (
    lost_hours,
    lost_stretches,
    repeated_stretches,
    thin_windows,
)

DAY = np.array([20, 5, 0, 0, 0, 5, 50, 300, 700, *[1_000] * 10, 800, 600, 400, 200, 80])
WEEK = np.array([1, 1, 1, 1, 1, 0.2, 0.2])

HEALTHY = {
    "steady": (np.full(60, 1_000), None),
    "sparse": (np.full(2_000, 1.5), 24),
    "nearly sparse": (np.full(2_000, 12), None),
    "quiet nights": (np.tile(DAY, 10), 24),
    "quiet nights, two days": (np.tile(DAY, 2), 24),
    "one quiet night": (np.roll(DAY, 12), 24),
    "quiet nights and weekends": (np.outer(np.tile(WEEK, 3), DAY).ravel(), 24),
    "closed at weekends, hourly": (np.outer(np.tile(WEEK == 1, 3), DAY).ravel(), 24),
    "quiet nights, six-hour windows": (np.tile([0, 900, 1_000, 300], 20), None),
    "quiet nights, quarter hours": (np.tile(DAY, 5).repeat(4), None),
    "quiet weekends": (np.tile(WEEK, 6) * 1_000, 7),
    "one quiet weekend": (np.tile(WEEK, 2)[:10] * 1_000, 7),
    "closed at weekends": (np.tile(WEEK == 1, 4) * 1_000, 7),
    "a stray round at weekends": (np.tile(np.where(WEEK == 1, 1_000, 0.2), 4), 7),
    "a stray round at night": (np.tile(np.where(DAY > 100, 1_000, 0.2), 4), 24),
    "ramp up": (np.geomspace(1, 1e6, 30), 7),
    "ramp down": (np.geomspace(1e6, 1, 30), None),
    "ramp with weekends": (np.geomspace(100, 1e5, 35) * np.tile(WEEK, 5), 7),
    "step down": (np.repeat([10_000, 500], 20), 7),
    "one spike": (np.r_[[1_000] * 10, 50_000, [1_000] * 10], 7),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_ordinary_traffic_raises_nothing(name):
    rates, season = HEALTHY[name]
    for seed in range(20):
        assert thin_windows(np.random.default_rng(seed).poisson(rates), season) == []


def test_bursty_traffic_raises_nothing():
    rounds = np.random.default_rng(0).lognormal(7, 0.7, 200).astype(int)
    assert thin_windows(rounds, None) == []


@pytest.mark.parametrize("season", [None, 7, 24])
@pytest.mark.parametrize("windows", [3, 10, 60])
def test_an_empty_window_is_reported_with_the_usual_rounds(season, windows):
    rounds = np.full(windows, 1_000)
    rounds[windows // 2] = 0
    assert thin_windows(rounds, season) == [(windows // 2, pytest.approx(1_000, rel=0.2))]


@pytest.mark.parametrize(
    ("name", "lost", "kept"),
    [
        ("steady", [30], 0.3),
        ("steady", [30, 31, 32], 0.1),
        ("steady", list(range(10, 50)), 0),
        ("quiet weekends", [16], 0.3),
        ("quiet weekends", [19], 0),
        ("quiet nights", [110], 0.2),
        ("quiet nights, six-hour windows", [41], 0),
        ("ramp up", [20], 0),
    ],
)
def test_lost_rows_are_found(name, lost, kept):
    rates, season = HEALTHY[name]
    rounds = np.random.default_rng(0).poisson(rates)
    rounds[lost] = rounds[lost] * kept
    assert [window for window, _ in thin_windows(rounds, season)] == lost


@pytest.mark.parametrize("rounds", [[], [5], [9, 0], [1, 900, 900, 900, 1], [0, 0, 0, 0]])
def test_the_ends_are_exempt(rounds):
    assert thin_windows(np.array(rounds, dtype=int), 7) == []


def gaps(own, others, season=7, seed=0):
    rng = np.random.default_rng(seed)
    counts = (rng.poisson(rates).astype(float) for rates in np.broadcast_arrays(own, others))
    found = lost_stretches(*counts, season, np.zeros(len(own), dtype=bool), 0.001)
    return [(first, last) for first, last, _ in found]


SHARES = {
    "launched": np.repeat([0, 0.3], 14),
    "retired": np.repeat([0.3, 0], 14),
    "paused": np.repeat([0.3, 0, 0.3], [12, 4, 12]),
    "on alternate days": np.tile([1.0, 0], 14),
    "on in weekly turns": np.tile([1.0, 0], 2).repeat(7),
    "ramped up": np.repeat([0.01, 0.1, 0.5, 1], 7),
    "retired yesterday": np.repeat([0.5, 0], [27, 1]),
}


@pytest.mark.parametrize("name", SHARES)
def test_a_policy_whose_traffic_goes_to_others_has_lost_nothing(name):
    traffic = 10_000 * np.tile(WEEK, 5)[3:31]
    for seed in range(10):
        assert gaps(traffic * SHARES[name], traffic * (1 - SHARES[name]), seed=seed) == []


@pytest.mark.parametrize(("first", "last"), [(8, 11), (5, 14), (20, 20), (17, 20)])
def test_days_that_one_part_lost_are_found(first, last):
    own = np.full(21, 300)
    own[first : last + 1] = 0
    assert gaps(own, 5_000) == [(first, last)]


ENDINGS = {
    "daily": (np.full(20, 30_000), 7, range(3, 19)),
    "hourly": (np.tile(DAY + 50, 6), 24, range(30, 140, 7)),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_a_test_may_end_at_any_time_and_a_loss_is_given_its_size(name):
    traffic, season, ends = ENDINGS[name]
    for end in ends:
        own = traffic / 2 * (np.arange(traffic.size) < end)
        assert gaps(own, traffic - own, season) == [], end
        lost = lost_stretches(own, traffic / 2, season, np.zeros(own.size, bool), 0.001)
        assert lost == [(end, own.size - 1, pytest.approx(traffic[end:].sum() / 2))]


@pytest.mark.parametrize("growth", [0.99, 1.01])
@pytest.mark.parametrize(("season", "rhythm"), [(7, [30_000]), (24, DAY + 500)])
def test_a_trend_in_traffic_neither_fakes_nor_hides_a_small_parts_loss(growth, season, rhythm):
    traffic = np.outer(np.tile(WEEK, 4) * growth ** np.arange(28), rhythm).ravel()
    end = 15 * len(rhythm)
    own = 0.1 * traffic * (np.arange(traffic.size) < end)
    assert gaps(own, traffic - own, season) == []
    assert gaps(own, 0.9 * traffic, season) == [(end, own.size - 1)]


def test_the_end_of_a_campaign_is_no_trend_that_could_hide_a_loss():
    traffic = np.repeat([30_000, 10_000], [4, 12])
    ((first, _),) = gaps(0.3 * traffic * (np.arange(16) < 12), 0.7 * traffic)
    assert first == 12


DAYS, HOURS = np.divmod(np.arange(20 * 24), 24)
WAVE = 1_000 + 800 * np.sin(HOURS / 24 * 2 * np.pi)
SCHEDULES = {
    "quiet nights": lambda rng: DAY[HOURS],
    "a budget that runs out": lambda rng: WAVE * (rng.normal(18, 1.5, 20)[DAYS] > HOURS),
    "a batch that is sometimes late": lambda rng: 9_000 * (9 + (DAYS % 9 == 4) == HOURS),
    "short Sundays": lambda rng: 900 * (abs(HOURS - 14) < np.where(DAYS % 7 == 6, 3, 6)),
    "a change of the clocks": lambda rng: 900 * (abs(HOURS - 14 + (DAYS > 17)) < 6),
    "a few long visits": lambda rng: 50 * rng.poisson(WAVE / 300),
    "long visits, and few at night": lambda rng: 20 * rng.poisson(np.where(HOURS < 6, 3, 100)),
    "an hourly batch that is once late": lambda rng: (
        2_000 * np.repeat([1, 0, 2, 1], [99, 1, 1, 379])
    ),
    "a peak that moves": lambda rng: 100 + 3_000 * (10 + (DAYS > 17) == HOURS),
    "a long peak that moves": lambda rng: (
        100 + 3_000 * np.isin(HOURS - 3 * (DAYS > 17), [9, 10, 11])
    ),
}


def hours_lost(rounds):
    return lost_hours(rounds * 1.0, np.zeros(rounds.size, bool))


@pytest.mark.parametrize("name", SCHEDULES)
def test_hours_that_are_idle_by_habit_or_chance_are_not_lost(name):
    for rng in map(np.random.default_rng, range(10)):
        assert hours_lost(np.trim_zeros(rng.poisson(SCHEDULES[name](rng)))) == []


@pytest.mark.parametrize(("first", "last"), [(100, 100), (465, 470), (30, 59)])
def test_lost_hours_are_found_with_their_size(first, last):
    rounds = np.random.default_rng(0).poisson(WAVE) * 1.0
    rounds[first : last + 1] = 0
    usual = pytest.approx(WAVE[first : last + 1].sum(), rel=0.2)
    assert hours_lost(rounds) == [(first, last, usual)]


@pytest.mark.parametrize(("pairs", "rate"), [(2, 5), (8, 1_000), (200, 3)])
@pytest.mark.parametrize("copies", [1, 2, 3, 10])
def test_copies_show_in_the_counts_and_neither_chance_nor_rounding_passes_for_them(
    pairs, rate, copies
):
    window = np.arange(2_000).repeat(pairs)
    rounds = np.random.default_rng(0).poisson(rate, window.size) + 1.0
    rounds[(window == 99) | (window == 120)] = 7  # neighbours that are no copies by any chance
    rounds[(window >= 100) & (window < 120)] *= copies
    found = [(100, 119, copies)] if copies in (2, 3) else []
    assert repeated_stretches(window, rounds) == found


def test_a_long_gap_does_not_inflate_the_usual_rounds():
    rounds = np.repeat([1_000, 0, 1_000], [9, 4, 4])
    assert thin_windows(rounds, 7) == [(window, pytest.approx(1_000)) for window in range(9, 13)]


def test_an_incident_is_not_reported_and_hides_no_other_gap():
    rounds = np.full(14, 1_000)
    rounds[[2, 9]] = 0
    assert [window for window, _ in thin_windows(rounds, 7, np.arange(14) == 2)] == [9]
