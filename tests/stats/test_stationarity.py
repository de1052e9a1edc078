import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from regretlab.stats.calendar import Calendar
from regretlab.stats.drift.pair_windows import PairWindows
from regretlab.stats.oracle_fit import find_misfits
from regretlab.stats.stationarity import find_changes

MU = np.array([0.2, 0.5, 0.4, 0.3, 0.6, 0.25])


def table(windows):
    return np.tile(MU, (windows, 1))


def clicks(means, rounds=5_000, seed=None):
    """Cells from windows × pairs of true means: drawn with a seed, and exact without."""
    counts = np.broadcast_to(rounds, means.shape)
    window, pair = np.nonzero(counts)
    counts, means = counts[window, pair], means[window, pair]
    total = counts * means if seed is None else np.random.default_rng(seed).binomial(counts, means)
    return PairWindows(window, pair, counts * 1.0, total * 1.0, total * 1.0)


def rescaled(cells, low, width):
    total = low * cells.rounds + width * cells.reward_sum
    squares = low**2 * cells.rounds + (2 * low + width) * width * cells.reward_sum
    return replace(cells, reward_sum=total, reward_squares=squares)


def search(cells, bounds=(0, 1), weekday=None, width=1.0, **options):
    count, actions = cells.window.max() + 1, np.arange(cells.pair.max() + 1) % 2
    dated = Calendar.regular(count, width, weekday or 0)
    calendar = Calendar.undated(np.ones(count)) if weekday is None else dated
    return find_changes(cells, actions, bounds, 0.01, calendar, **options)


def dates(result):
    return [(change.window, change.outage) for change in result.changes]


def test_a_swap_names_its_window_pairs_and_means():
    means = table(12)
    means[7:, :2] = [0.5, 0.2]
    result = search(clicks(means))
    (change,) = result.changes
    order = np.argsort(change.pairs)
    assert (change.window, change.pairs[order].tolist()) == (7, [0, 1])
    assert change.mean_before[order] == pytest.approx([0.2, 0.5])
    assert change.mean_after[order] == pytest.approx([0.5, 0.2])
    assert (change.pooled_before, change.pooled_after) == pytest.approx((0.35, 0.35))
    assert result.changed_share == pytest.approx(2 / 6)


@pytest.mark.parametrize(
    ("lost", "expected"),
    [
        ([5], [(5, True), (6, False)]),
        ([0], [(1, False)]),
        ([1], [(1, True), (2, False)]),
        ([28], [(28, True), (29, False)]),
        ([29], [(29, True)]),
        ([10, 11, 12], [(10, False), (13, False)]),
        ([4, 20], [(4, True), (5, False), (20, True), (21, False)]),
        ([8, 10], [(8, True), (9, False), (10, True), (11, False)]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_outages_are_dated(lost, expected, seed):
    means = table(30)
    means[lost] = 0
    assert dates(search(clicks(means, seed=seed), weekday=0)) == expected


def test_each_of_several_changes_is_measured_against_its_neighbours():
    means = table(30) * np.repeat([1.0, 0.7, 1.3], 10)[:, None]
    changes = search(clicks(means)).changes
    assert [change.window for change in changes] == [10, 20]
    assert [c.pooled_after / c.pooled_before for c in changes] == pytest.approx([0.7, 1.3 / 0.7])


def test_order_gaps_and_unused_indexes_change_nothing():
    means = table(10)
    means[6:, 3] = 0.1
    cells = clicks(means, seed=0)
    shuffled = cells[np.random.default_rng(0).permutation(cells.pair.size)]
    moved = replace(shuffled, window=shuffled.window * 3 + 100, pair=shuffled.pair * 5)
    (plain,), (change,) = search(cells).changes, search(moved).changes
    assert (change.window, change.pairs.tolist()) == (118, [15])
    assert change.mean_after == pytest.approx(plain.mean_after)


def test_moving_traffic_to_better_pairs_is_not_a_change():
    rounds = np.where(MU > 0.35, np.geomspace(10, 1e5, 20)[:, None], 1_000).astype(int)
    result = search(clicks(table(20), rounds, seed=0))
    assert result.tested
    assert not result.changes


def test_a_small_pair_does_not_implicate_the_rest_of_its_action():
    means = np.full((20, 200), 0.05)
    means[10:, 0] = 0.95
    result = search(clicks(means, rounds=1_000, seed=0))
    assert [change.pairs.tolist() for change in result.changes] == [[0]]
    assert result.changed_share == pytest.approx(1 / 200)


def test_a_change_too_faint_for_any_one_pair_is_found_by_pooling():
    means = np.full((20, 5_000), 0.4)  # several blocks of entries
    means[12:, 1::2] = 0.25
    (change,) = search(clicks(means, rounds=10, seed=0)).changes
    assert change.window == 12
    assert sorted(change.pairs) == list(range(1, 5_000, 2))
    assert (change.pooled_before, change.pooled_after) == pytest.approx((0.4, 0.25), abs=0.003)


@pytest.mark.parametrize(("factor", "expected"), [(0.96, []), (0.93, [(5, False)])])
def test_the_tolerance_is_five_percent_however_large_the_log(factor, expected):
    means = table(10)
    means[5:] *= factor
    assert dates(search(clicks(means, rounds=10**9))) == expected


@pytest.mark.parametrize(
    ("low", "width", "bounds"),
    [(0, 1, (-1e12, 1e12)), (-10, 10, (-10, 0)), (-3, 8, (-1e6, 1e6)), (0, 1e-9, (0, 1))],
)
def test_any_bounds_and_units_give_the_same_answer(low, width, bounds):
    means = table(20)
    assert not search(rescaled(clicks(means, seed=0), low, width), bounds).changes
    means[8:] *= 0.7
    (change,) = search(rescaled(clicks(means, seed=0), low, width), bounds).changes
    assert change.window == 8
    assert (change.mean_after - low) / width == pytest.approx(0.7 * MU[change.pairs], abs=0.01)


def test_one_huge_purchase_in_a_quiet_window_is_not_a_change():
    rounds, total, squares = np.full(20, 10_000.0), np.full(20, 5_000.0), np.full(20, 25_000.0)
    rounds[7], total[7], squares[7] = 1, 500, 500**2
    cells = PairWindows(np.arange(20), np.zeros(20, dtype=int), rounds, total, squares)
    assert not search(cells, (0, 500)).changes


@pytest.mark.parametrize("fall_at", [None, 10, 17, 26])
def test_a_weekend_dip_is_divided_out_and_hides_no_change(fall_at):
    pattern = np.array([1, 1, 1, 1, 1, 0.7, 0.7])
    means = table(35) * pattern[(np.arange(35) + 3) % 7, None]
    if fall_at:
        means[fall_at:] *= 0.8
    result = search(clicks(means, rounds=50_000, seed=0), weekday=3)
    assert dates(result) == ([(fall_at, False)] if fall_at else [])
    assert result.level.weekday[4:11] == pytest.approx(pattern / pattern.mean(), abs=0.02)


def test_a_lasting_change_is_not_taken_for_a_weekday_pattern():
    means = table(28)
    means[10:] *= 0.7
    result = search(clicks(means, seed=0), weekday=0)
    assert dates(result) == [(10, False)]
    assert (result.level.weekday == 1).all()


@pytest.mark.parametrize(
    "cells",
    [
        clicks(table(1)),
        clicks(table(4), rounds=1, seed=0),
        clicks(table(6), rounds=np.eye(6, dtype=int) * 1_000),
        clicks(table(40) * 0),
    ],
    ids=["one window", "few rounds", "no pair returns", "no reward"],
)
def test_a_log_that_can_show_nothing_is_not_called_tested(cells):
    result = search(cells, weekday=0)
    assert (result.tested, result.changes, result.detectable_change) == (False, [], None)


def test_the_detectable_change_is_found_and_a_third_of_it_is_not():
    detectable = search(clicks(table(20), rounds=100)).detectable_change

    def found(share):
        means = table(20)
        means[10:] *= 1 - share
        return np.mean([bool(search(clicks(means, 100, seed)).changes) for seed in range(40)])

    assert found(detectable) >= 0.8
    assert found(detectable / 3) <= 0.1


def test_the_search_says_when_it_stops_early():
    means = table(200) * np.random.default_rng(0).uniform(0.1, 1.5, (200, 1))
    assert search(clicks(means, rounds=10**6)).truncated


@pytest.mark.parametrize("log", ["mabwiser_egreedy", "mabwiser_thompson", "vw_squarecb", "*"])
def test_stationary_logs_of_other_libraries_pass(log):
    if "REGRETLAB_TEST_DATA" not in os.environ:
        pytest.skip("REGRETLAB_TEST_DATA is not set")
    folder = Path(os.environ["REGRETLAB_TEST_DATA"]) / "learners"
    mu = pl.read_parquet(folder / "mu.parquet").with_row_index("pair")
    rounds = pl.concat(
        pl.read_parquet(path).select("context", "action", "reward").with_row_index("row")
        for path in (folder / "logs").glob(f"{log}.parquet")
    ).join(mu, on=["context", "action"])
    sums = rounds.group_by(pl.col("row") // 1_000, "pair").agg(pl.len(), pl.col("reward").sum())
    window, pair, count, total = sums.to_numpy().astype(np.float64).T
    cells = PairWindows(window.astype(int), pair.astype(int), count, total, total)
    actions = np.unique(mu["action"].to_numpy(), return_inverse=True)[1]
    result = find_changes(
        cells, actions, (0, 1), 0.01, Calendar.undated(np.ones(cells.window.max() + 1))
    )
    assert result.tested
    assert not result.changes
    assert not find_misfits(cells, mu["mu"].to_numpy()[cells.pair], actions, (0, 1), 0.01)
