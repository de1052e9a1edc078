"""Weighted sums restated as the unweighted rounds that would be as informative.

Kish's effective size is wrong when the weight depends on the reward, as when non-clicks are
sampled down. The variance of a weighted mean is Σw²(r − m)² / (Σw)² whatever the weights depend
on, so that is what is matched here.
"""

from typing import NamedTuple

import numpy as np

from regretlab.stats.arrays import Floats, Integers

PRIOR_REWARDS = 3  # a group with fewer rewards than this takes after the whole log
TINY = 1e-300


class WeightedSums(NamedTuple):
    """Σw, Σwr and Σwr² for each group of rows, and then the same under squared weights."""

    weight: Floats
    reward_sum: Floats
    reward_squares: Floats
    weight_w2: Floats
    reward_sum_w2: Floats
    reward_squares_w2: Floats

    def by(self, group: Integers) -> "WeightedSums":
        return WeightedSums(*(np.bincount(group, column).astype(np.float64) for column in self))

    def means(self) -> Floats:
        return self.reward_sum / np.maximum(self.weight, TINY)

    def deviations(self, centre: Floats) -> tuple[Floats, Floats]:
        """Σw(r − centre)² and Σw²(r − centre)²."""
        plain, squared = (
            np.maximum(squares - centre * (2 * total - centre * weight), 0)
            for weight, total, squares in (self[:3], self[3:])
        )
        return plain, squared


def effective_sums(
    sums: WeightedSums, bounds: tuple[float, float]
) -> tuple[Floats, Floats, Floats]:
    """Each group's effective rounds, with the sums of reward and squared reward to go with them.

    Means and variances are the weighted ones, and variance ÷ rounds is the variance of the mean.
    Rounds may be fractional. Rows that all weigh the same come back as their plain sums.
    """
    cost = weight_per_round(sums, bounds)
    return sums.weight / cost, sums.reward_sum / cost, sums.reward_squares / cost


def weight_per_round(sums: WeightedSums, bounds: tuple[float, float]) -> Floats:
    """For each group, the weight that tells as much about its mean as one unweighted round."""
    if np.array_equal(sums.weight, sums.weight_w2):
        return np.ones(sums.weight.size)
    low, high = bounds
    whole = sums.by(np.zeros(sums.weight.size, dtype=np.intp))
    of_low, of_high = (one[0] for one in weights_at_bounds(whole, bounds))
    centre = steadied_means(sums)
    place = np.clip((centre - low) / (high - low), 0, 1)
    as_coin = of_high * (1 - place) + of_low * place
    plain, squared = sums.deviations(centre)
    if plain.sum() <= 1e-12 * whole.reward_squares[0]:
        return np.full(plain.size, whole.weight_w2 / whole.weight)
    expected = as_coin * squared.sum() / (as_coin @ plain)
    one_reward = plain.sum() / max(sums.weight @ (place * (1 - place)), TINY)
    strength = PRIOR_REWARDS * expected * min(one_reward, (high - low) ** 2)
    return np.asarray((squared + strength * expected) / (plain + strength))


def steadied_means(sums: WeightedSums) -> Floats:
    """With one usual row added to each group, since a small one may lack heavy rows altogether."""
    weight = sums.weight_w2.sum() / sums.weight.sum()
    mean = sums.reward_sum.sum() / sums.weight.sum()
    return np.asarray((sums.reward_sum + weight * mean) / (sums.weight + weight))


def weights_at_bounds(sums: WeightedSums, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """For each group, the usual weight of a row with a low reward, and of one with a high reward.

    For clicks, these are the weights of non-clicks and of clicks. A group that has no such row
    gets the figure of all the groups together.
    """
    usual = []
    for bound in bounds[::-1]:
        plain = np.abs(sums.reward_sum - bound * sums.weight)
        squared = np.abs(sums.reward_sum_w2 - bound * sums.weight_w2)
        is_known = plain > 1e-9 * np.abs(sums.reward_sum)
        known = (squared, plain) if is_known.any() else (sums.weight_w2, sums.weight)
        overall = known[0].sum() / known[1].sum()
        usual.append(np.where(is_known, squared / np.maximum(plain, TINY), overall))
    return usual[0], usual[1]
