import numpy as np
import pytest

from regretlab.stats.effective import WeightedSums, effective_sums


def sums_of(group, weight, reward):
    terms = (weight**power * reward**moment for power in (1, 2) for moment in (0, 1, 2))
    return WeightedSums(*terms).by(group)


@pytest.mark.parametrize("weight", [1.0, 0.01, 40.0])
@pytest.mark.parametrize("rewards", [[0, 1, 1, 0, 0, 0, 1], [0] * 7, [1] * 7, [0.3] * 7])
def test_equal_weights_give_the_plain_sums(weight, rewards):
    group, reward = np.array([0, 0, 0, 1, 1, 1, 2]), np.array(rewards, dtype=float)
    found = effective_sums(sums_of(group, np.full(7, weight), reward), (0, 1))
    for moment, column in enumerate(found):
        assert column == pytest.approx(np.bincount(group, reward**moment))


@pytest.mark.parametrize(("of_miss", "of_click"), [(50, 1), (1, 10), (3, 3)])
def test_the_variance_of_the_mean_is_that_of_repeated_samples(of_miss, of_click):
    rng, groups, rounds = np.random.default_rng(0), 2_000, 20_000
    clicks = rng.binomial(rounds, np.repeat([0.02, 0.3], groups))
    hits, misses = rng.binomial(clicks, 1 / of_click), rng.binomial(rounds - clicks, 1 / of_miss)
    plain, squared = hits * float(of_click), hits * float(of_click**2)
    sums = WeightedSums(
        plain + misses * of_miss, plain, plain, squared + misses * of_miss**2, squared, squared
    )
    effective, total, squares = (one.reshape(2, -1) for one in effective_sums(sums, (0, 1)))
    mean = total / effective
    claimed = (squares / effective - mean**2) / effective
    assert mean.ravel() == pytest.approx(sums.means())
    assert claimed.mean(axis=1) == pytest.approx(mean.var(axis=1), rel=0.1)


def test_a_group_of_clicks_alone_counts_for_little_where_misses_are_sampled_down():
    group = np.repeat([0, 0, 1], [500, 500, 3])
    reward = np.repeat([0.0, 1.0, 1.0], [500, 500, 3])
    rounds, _, _ = effective_sums(sums_of(group, np.where(reward, 1.0, 100.0), reward), (0, 1))
    assert rounds[1] < 2
