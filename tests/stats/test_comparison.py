import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.calibration.two_groups import aligned, compared, summed
from regretlab.stats import groups as lining_up
from regretlab.stats.comparison import compare as compare_all
from regretlab.stats.groups import Groups, Plan, align
from regretlab.stats.mix_distance import permutation_moments, third_cumulant


def group(strata, gaps, rewards=None, weights=1.0):
    """From one entry per round."""
    gaps = np.asarray(gaps, dtype=float)
    rewards = 1 - gaps if rewards is None else np.asarray(rewards, dtype=float)
    return summed(np.asarray(strata), 1.0, gaps, rewards, np.asarray(weights, dtype=float))


def steady(rounds, gaps=0.1):
    """A group whose gap is constant within each stratum."""
    return summed(np.arange(len(rounds)), np.asarray(rounds), np.asarray(gaps), np.asarray(gaps))


def compare(a, b, design_effect=1):
    effects = dict.fromkeys(("unit_size", "mix", "gap", "reward"), (design_effect,) * 2)
    return compared(aligned(a, b, **effects))


def sizes(rounds_a, both):
    return rounds_a, both.sum() - rounds_a, both.size, (1 / both).sum()


def pearson(a, both):
    """X² of each row of `a` against the rest of `both`."""
    share = a.sum(axis=-1, keepdims=True) / both.sum()
    return ((a - both * share) ** 2 / (both * share * (1 - share))).sum(axis=-1)


def test_one_policy_under_two_mixes_differs_only_by_the_mix():
    # Greedy loses 0.6 in context 1 alone, which it meets twice and then once in six rounds.
    a = group([0, 1, 0, 2, 1, 0], [0, 0.6, 0, 0, 0.6, 0])
    b = group([0, 1, 0, 2, 0, 0], [0, 0.6, 0, 0, 0, 0])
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


def test_drivers_are_the_largest_shifts_including_strata_of_one_group():
    a = group([1] * 5 + [2] * 3 + [3] * 2, [0] * 10)
    b = group([1] * 1 + [2] * 2 + [3] * 2 + [9] * 5, [0] * 10)
    found = compare(a, b)
    assert (found.driver_0, found.driver_0_a, found.driver_0_b) == (9, 0, 0.5)
    assert (found.driver_1, found.driver_1_a, found.driver_1_b) == (1, 0.5, 0.1)
    assert found.overlap == 0.5


def test_disjoint_groups_are_mismatched_and_not_adjusted():
    found = compare(group([1] * 10, [0.2, 0.4] * 5), group([2] * 5, [0.1] * 5))
    assert found.raw_diff == pytest.approx(0.2)
    assert (found.mix_status, found.overlap, found.tv_distance) == ("mismatched", 0, 1)
    assert np.isnan([found.adjusted_diff, found.reward_low, found.mix_effect, found.lift]).all()


def test_one_round_against_one_in_another_context_proves_nothing():
    assert compare(group([1], [0.2]), group([2], [0.1])).mix_status == "undetermined"


def test_sharing_none_of_many_strata_is_a_mismatch_only_beyond_chance():
    for repeats, status in ((1, "undetermined"), (20, "mismatched")):
        a, b = list(range(5)) * repeats, list(range(5, 10)) * repeats
        assert compare(group(a, [0.1] * len(a)), group(b, [0.1] * len(b))).mix_status == status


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
    found = compare(group([0] * 3, [0.1] * 3), group([0] * 1000, [0.1] * 1000))
    assert found.raw_diff == found.adjusted_diff == 0
    assert found.adjusted_low <= 0 <= found.adjusted_high


def test_one_dense_stratum_gives_the_textbook_interval():
    rng = np.random.default_rng(1)
    x, y = rng.random(5000), rng.random(5000) ** 2
    found = compare(group([0] * 5000, x), group([0] * 5000, y))
    welch = stats.ttest_ind(x, y, equal_var=False).confidence_interval()
    assert (found.adjusted_low, found.adjusted_high) == pytest.approx(tuple(welch), abs=1e-5)


def test_a_small_group_without_a_click_is_not_certain():
    # At 0.5%, a hundred rounds hold no click 61% of the time.
    none = group([0] * 100, [0] * 100, [0] * 100)
    some = group([0] * 20_000, [0] * 20_000, [1] * 100 + [0] * 19_900)
    found = compare(none, some)
    assert found.reward_low < 0 < found.reward_high


def test_the_design_effect_counts_as_fewer_rounds():
    rng = np.random.default_rng(2)
    a, b = (group([0] * n + [1] * 5000, rng.random(n + 5000)) for n in (5000, 5700))
    plain = compare(a, b)
    clustered = compare(a, b, design_effect=9)
    table = np.array([[5000, 5000], [5700, 5000]])
    statistic = stats.chi2_contingency(table, correction=False).statistic
    expected = [stats.chi2.sf(statistic / effect, 1) for effect in (1, 9)]
    assert [plain.p_value, clustered.p_value] == pytest.approx(expected, rel=0.01)
    assert plain.mix_status == "mismatched" != clustered.mix_status
    widths = [found.adjusted_high - found.adjusted_low for found in (plain, clustered)]
    assert widths[1] == pytest.approx(3 * widths[0], rel=0.01)


def test_the_design_effect_never_hides_a_mix_that_moves_regret():
    rng = np.random.default_rng(3)
    even = np.full(2000, 1 / 2000)
    mixes = even, even * np.tile([1.1, 0.9], 1000)
    a, b = (steady(rng.multinomial(10**6, mix), np.tile([0, 0.1], 1000)) for mix in mixes)
    assert compare(a, b, design_effect=20).mix_status != "matched"


@pytest.mark.parametrize(
    ("gaps", "unshared", "status"),
    [
        ([0.1, 0.11], 0, "matched"),
        ([0, 0.5], 0, "undetermined"),  # the mixes alone move regret by 0.02 of 0.12
        ([0.1, 0.11], 40, "undetermined"),
    ],
)
def test_a_chance_difference_is_matched_only_if_it_cannot_matter(gaps, unshared, status):
    lone = np.repeat(np.eye(2), unshared, axis=1)
    gaps = [*gaps, *[0.1] * 2 * unshared]
    found = compare(steady([400, 100, *lone[0]], gaps), steady([380, 120, *lone[1]], gaps))
    assert found.tv_distance > 0.03
    assert found.p_value > 0.05
    assert found.mix_status == status


def test_the_lift_has_fiellers_interval():
    a, b = (group([0] * 10**4, [0] * 10**4, np.arange(10**4) < clicks) for clicks in (600, 500))
    found = compare(a, b)
    assert found.lift == pytest.approx(0.2)
    for end in (found.lift_low, found.lift_high):
        # At each end, a's rate is 1.96 standard errors from (1 + end) times b's.
        error = math.sqrt((0.06 * 0.94 + (1 + end) ** 2 * 0.05 * 0.95) / 10**4)
        assert abs(0.06 - (1 + end) * 0.05) / error == pytest.approx(1.96, abs=0.005)


@pytest.mark.parametrize(
    ("rewards", "has_lift"), [([0, 0, 1], True), ([0] * 3, False), ([-1] * 3, False)]
)
def test_a_lift_over_next_to_nothing_has_no_interval(rewards, has_lift):
    found = compare(group([0] * 3, [0] * 3, [1, 0, 1]), group([0] * 3, [0] * 3, rewards))
    assert np.isnan([found.lift, found.lift_low, found.lift_high]).tolist() == [not has_lift, 1, 1]


def test_weights_that_depend_on_the_reward_give_the_sandwich_interval():
    rewards = [np.arange(4000) < clicks for clicks in (2000, 1500)]
    weights = [np.where(one, 1, 10) for one in rewards]
    found = compare(
        *(group([0] * 4000, [0] * 4000, r, w) for r, w in zip(rewards, weights, strict=True))
    )
    means = [np.average(r, weights=w) for r, w in zip(rewards, weights, strict=True)]
    variance = sum(
        ((w * (r - m)) ** 2).sum() / w.sum() ** 2
        for r, w, m in zip(rewards, weights, means, strict=True)
    )
    assert found.reward_diff == pytest.approx(2000 / 22_000 - 1500 / 26_500)
    assert found.reward_high - found.reward_diff == pytest.approx(1.96 * variance**0.5, rel=0.02)


def test_the_scale_of_the_weights_is_no_evidence():
    rng = np.random.default_rng(5)
    logs = [(rng.integers(6, size=n), rng.random(n)) for n in (3000, 2000)]
    plain, heavy = (compare(*(group(*log, weights=w) for log in logs)) for w in (1, 1000))
    assert heavy.p_value == pytest.approx(plain.p_value, abs=0.02)
    assert (heavy.adjusted_low, heavy.lift_high) == pytest.approx(
        (plain.adjusted_low, plain.lift_high)
    )


def test_a_batch_against_the_rest_equals_each_comparison_alone(monkeypatch):
    monkeypatch.setattr(lining_up, "_BATCH_ENTRIES", 30)
    rng = np.random.default_rng(6)
    member, stratum, gap = rng.integers(5, size=90), rng.geometric(0.3, 90), rng.random(90)
    weight = rng.integers(1, 4, 90)
    sums = group(member * 100 + stratum, gap, weights=weight)
    (met,) = sums["rounds"].nonzero()
    groups = Groups(5, *np.divmod(met, 100), {name: one[met] for name, one in sums.items()})
    groups, _ = groups.with_totals(np.zeros(5, dtype=int))
    plan = Plan(np.arange(5), np.full(5, 5), np.full(5, True), np.ones(5))
    batches = [compare_all(one, tolerance=0.02, alpha=0.01) for one in align(groups, plan)]
    assert len(batches) > 1
    for one in range(5):
        parts = (member == one, member != one)
        alone = compare(*(group(stratum[rows], gap[rows], weights=weight[rows]) for rows in parts))
        for name in batches[0]:
            together = np.concatenate([batch[name] for batch in batches])
            assert together[one] == pytest.approx(getattr(alone, name), nan_ok=True), name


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
    moments = permutation_moments(*sizes(rounds_a, both))
    assert moments == pytest.approx((values.mean(), values.var()))


def test_the_third_cumulant_is_near_that_of_random_deals():
    both = np.ceil(3000 / np.arange(1, 61) ** 1.5)
    deals = np.random.default_rng(4).multivariate_hypergeometric(both.astype(int), 40, 100_000)
    expected = stats.moment(pearson(deals, both), 3)
    assert third_cumulant(*sizes(40, both), (both**-2).sum()) == pytest.approx(expected, rel=0.1)


ROUNDS = st.lists(
    st.tuples(
        st.integers(0, 5),
        st.sampled_from([0, 0.1, 0.6]),
        st.sampled_from([-3, 0, 1, 1e6]),
        st.sampled_from([1, 1, 1, 0.5, 20]),
    ),
    min_size=1,
    max_size=12,
)


def adjusted_by_loop(a, b, column):
    total = weight = 0
    for stratum in {row[0] for row in a} & {row[0] for row in b}:
        both = [[row for row in rows if row[0] == stratum] for rows in (a, b)]
        x, y = (sum(row[3] for row in rows) for rows in both)
        sum_x, sum_y = (sum(row[3] * row[column] for row in rows) for rows in both)
        total += (x + y) * (sum_x / x - sum_y / y)
        weight += x + y
    return total / weight if weight else math.nan


@settings(derandomize=True, deadline=None, max_examples=200)
@given(ROUNDS, ROUNDS)
def test_any_two_groups_agree_with_a_loop_in_either_order(rows_a, rows_b):
    a, b = (group(*zip(*rows, strict=True)) for rows in (rows_a, rows_b))
    found, swapped = compare(a, b), compare(b, a)
    assert np.isfinite([found.raw_diff, found.overlap, found.tv_distance]).all()
    assert found.adjusted_diff == pytest.approx(adjusted_by_loop(rows_a, rows_b, 1), nan_ok=True)
    assert found.reward_diff == pytest.approx(
        adjusted_by_loop(rows_a, rows_b, 2), abs=1e-6, nan_ok=True
    )
    assert 0 <= found.p_value <= 1
    assert swapped.p_value == pytest.approx(found.p_value)
    assert swapped.mix_status == found.mix_status
    if found.overlap:
        assert swapped.adjusted_high == pytest.approx(-found.adjusted_low, abs=1e-6)
    itself = compare(a, a)
    assert (itself.mix_status, itself.adjusted_diff, itself.driver_0) == ("matched", 0, -1)
