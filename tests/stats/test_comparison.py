import itertools
import math
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from regretlab.stats.comparison import Driver, Side, compare_sides
from regretlab.stats.mix_distance import permutation_moments, third_cumulant


def side(strata, gaps, rewards=None):
    """A side from one entry per round."""
    keys, index = np.unique(strata, return_inverse=True)
    gaps = np.asarray(gaps, dtype=float)
    rewards = 1 - gaps if rewards is None else np.asarray(rewards, dtype=float)
    columns = (np.ones(gaps.size), gaps, gaps**2, rewards, rewards**2)
    return Side(keys, *(np.bincount(index, column) for column in columns))


def steady(rounds, gaps=0.1):
    """A side whose gap is constant within each stratum."""
    rounds = np.asarray(rounds, dtype=float)
    gaps = np.broadcast_to(gaps, rounds.shape)
    totals = (rounds * gaps, rounds * gaps**2)
    return Side(np.arange(rounds.size), rounds, *totals, *totals)


def compare(a, b, tolerance=0.02):
    return compare_sides(a, b, tolerance=tolerance, alpha=0.01)


def pearson(a, both):
    """X² of each row of `a` against the rest of `both`."""
    share = a.sum(axis=-1, keepdims=True) / both.sum()
    return ((a - both * share) ** 2 / (both * share * (1 - share))).sum(axis=-1)


def test_one_policy_under_two_mixes_differs_only_by_the_mix():
    # Greedy loses 0.6 in context 1 alone, which it meets twice and then once in six rounds.
    a = side([0, 1, 0, 2, 1, 0], [0, 0.6, 0, 0, 0.6, 0])
    b = side([0, 1, 0, 2, 0, 0], [0, 0.6, 0, 0, 0, 0])
    found = compare(a, b)
    assert (found.raw_diff, found.mix_effect) == pytest.approx((0.1, 0.1))
    assert found.adjusted_diff == 0
    assert found.tv_distance == pytest.approx(1 / 6)
    assert (found.mix_status, found.reversed) == ("undetermined", False)


def test_a_worse_policy_that_met_easier_contexts_is_reversed():
    found = compare(steady([9000, 1000], [0.1, 0.5]), steady([1000, 9000], [0.05, 0.4]))
    assert found.raw_diff == pytest.approx(0.14 - 0.365)
    assert found.adjusted_diff == pytest.approx((0.05 + 0.1) / 2)
    assert (found.mix_status, found.reversed) == ("mismatched", True)


def test_drivers_are_the_largest_shifts_including_strata_of_one_side():
    a = side([1] * 5 + [2] * 3 + [3] * 2, [0] * 10)
    b = side([1] * 1 + [2] * 2 + [3] * 2 + [9] * 5, [0] * 10)
    found = compare(a, b)
    assert found.drivers == [Driver(9, 0, 0.5), Driver(1, 0.5, 0.1), Driver(2, 0.3, 0.2)]
    assert found.overlap == 0.5


def test_disjoint_sides_are_mismatched_and_not_adjusted():
    found = compare(side([1, 1], [0.2, 0.4]), side([2], [0.1]))
    assert found.raw_diff == pytest.approx(0.2)
    assert (found.mix_status, found.overlap, found.tv_distance) == ("mismatched", 0, 1)
    assert found.adjusted_diff is found.reward_low is found.mix_effect is None


def test_sharing_none_of_many_strata_is_a_mismatch_only_beyond_chance():
    for repeats, status in ((1, "undetermined"), (20, "mismatched")):
        a, b = list(range(5)) * repeats, list(range(5, 10)) * repeats
        assert compare(side(a, [0.1] * len(a)), side(b, [0.1] * len(b))).mix_status == status


@pytest.mark.parametrize(
    ("a", "b", "status"),
    [
        ([50_200_000, 49_800_000], [50_000_000, 50_000_000], "matched"),  # significant, but tiny
        ([52, 48], [50, 50], "matched"),  # exactly the tolerance
        ([60, 40], [50, 50], "undetermined"),
        ([6000, 4000], [5000, 5000], "mismatched"),
    ],
)
def test_the_verdict_needs_both_distance_and_significance(a, b, status):
    assert compare(steady(a), steady(b)).mix_status == status


def test_a_small_shift_is_mismatched_when_it_carries_the_difference():
    gaps = [0.0, 0.9]
    found = compare(steady([99_000, 1_000], gaps), steady([98_000, 2_000], gaps))
    assert found.tv_distance == pytest.approx(0.01)
    assert found.mix_status == "mismatched"


def test_a_distance_that_is_only_sampling_noise_is_matched():
    rng = np.random.default_rng(0)
    a, b = (steady(rng.multinomial(2_000_000, np.full(5000, 1 / 5000))) for _ in range(2))
    found = compare(a, b)
    assert found.tv_distance > 0.02
    assert found.mix_status == "matched"


def test_rounding_is_not_a_difference():
    found = compare(side([0] * 3, [0.1] * 3), side([0] * 1000, [0.1] * 1000))
    assert found.raw_diff == found.adjusted_diff == 0
    assert found.adjusted_low <= 0 <= found.adjusted_high


def test_one_dense_stratum_gives_the_textbook_interval():
    rng = np.random.default_rng(1)
    x, y = rng.random(5000), rng.random(5000) ** 2
    found = compare(side([0] * 5000, x), side([0] * 5000, y))
    welch = stats.ttest_ind(x, y, equal_var=False).confidence_interval()
    assert (found.adjusted_low, found.adjusted_high) == pytest.approx(tuple(welch), abs=1e-5)


def test_a_small_side_without_a_click_is_not_certain():
    # At 0.5%, a hundred rounds hold no click 61% of the time.
    none = side([0] * 100, [0] * 100, [0] * 100)
    some = side([0] * 20_000, [0] * 20_000, [1] * 100 + [0] * 19_900)
    found = compare(none, some)
    assert found.reward_low < 0 < found.reward_high


def test_the_design_effect_counts_as_fewer_rounds():
    rng = np.random.default_rng(2)
    a, b = (side([0] * n + [1] * 5000, rng.random(n + 5000)) for n in (5000, 5700))
    plain = compare(a, b)
    clustered = compare(replace(a, design_effect=9), replace(b, design_effect=9))
    assert (plain.mix_status, clustered.mix_status) == ("mismatched", "undetermined")
    widths = [found.adjusted_high - found.adjusted_low for found in (plain, clustered)]
    assert widths[1] == pytest.approx(3 * widths[0], rel=0.01)


def test_the_design_effect_never_makes_different_mixes_matched():
    rng = np.random.default_rng(3)
    even = np.full(2000, 1 / 2000)
    mixes = even, even * np.tile([1.1, 0.9], 1000)
    a, b = (replace(steady(rng.multinomial(10**6, mix)), design_effect=20) for mix in mixes)
    assert compare(a, b).mix_status != "matched"


def test_the_p_value_on_dense_counts_is_pearsons():
    table = [[5100, 3000, 1900], [5000, 2950, 2050]]
    expected = stats.chi2_contingency(table).pvalue
    assert compare(*map(steady, table)).p_value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("rounds_a", [1, 3, 5])
def test_permutation_moments_equal_those_of_every_deal(rounds_a):
    strata = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2, 3])
    both = np.bincount(strata).astype(float)
    deals = [np.bincount(deal, minlength=4) for deal in itertools.combinations(strata, rounds_a)]
    values = pearson(np.array(deals), both)
    moments = permutation_moments(rounds_a, 10 - rounds_a, both)
    assert moments == pytest.approx((values.mean(), values.var()))


def test_the_third_cumulant_is_near_that_of_random_deals():
    both = np.ceil(3000 / np.arange(1, 61) ** 1.5)
    deals = np.random.default_rng(4).multivariate_hypergeometric(both.astype(int), 40, 100_000)
    expected = stats.moment(pearson(deals, both), 3)
    assert third_cumulant(40, both.sum() - 40, both) == pytest.approx(expected, rel=0.1)


ROUNDS = st.lists(
    st.tuples(st.integers(0, 5), st.sampled_from([0, 0.1, 0.6]), st.sampled_from([-3, 0, 1, 1e6])),
    min_size=1,
    max_size=12,
)


def adjusted_by_loop(a, b, column):
    total = weight = 0
    for stratum in {row[0] for row in a} & {row[0] for row in b}:
        x, y = ([row[column] for row in rows if row[0] == stratum] for rows in (a, b))
        total += (len(x) + len(y)) * (sum(x) / len(x) - sum(y) / len(y))
        weight += len(x) + len(y)
    return total / weight if weight else None


@settings(derandomize=True, deadline=None, max_examples=200)
@given(ROUNDS, ROUNDS)
def test_any_two_sides_agree_with_a_loop_in_either_order(rows_a, rows_b):
    a, b = (side(*zip(*rows, strict=True)) for rows in (rows_a, rows_b))
    found, swapped = compare(a, b), compare(b, a)
    assert all(math.isfinite(v) for v in asdict(found).values() if isinstance(v, float))
    assert found.adjusted_diff == pytest.approx(adjusted_by_loop(rows_a, rows_b, 1))
    assert found.reward_diff == pytest.approx(adjusted_by_loop(rows_a, rows_b, 2), abs=1e-6)
    assert 0 <= found.p_value <= 1
    assert swapped.p_value == pytest.approx(found.p_value)
    assert swapped.mix_status == found.mix_status
    if found.adjusted_diff is not None:
        assert swapped.adjusted_high == pytest.approx(-found.adjusted_low, abs=1e-6)
    itself = compare(a, a)
    assert (itself.mix_status, itself.adjusted_diff, itself.drivers) == ("matched", 0, [])
