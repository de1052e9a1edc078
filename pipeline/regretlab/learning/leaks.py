"""Finds features that were not known when the action was chosen.

A rule on such a feature cannot be deployed, and its measured gain is invented.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from regretlab.domain.learned import Leak
from regretlab.learning.action_columns import describes_action, probed_rows
from regretlab.learning.sample import Sample
from regretlab.stats.arrays import Floats, Integers

_BEYOND_CHANCE_Z = 6.0  # features × bins × actions are tested
_SURPLUS = 1.25
_WIDE_BINS = 5
_REWARD_EXPLAINED = 0.9  # of the variance of the reward's rank
_CERTAIN = 0.99
_FEWEST_ROUNDS = 50
_MOST_IN_SEQUENCE = 50_000

_Test = Callable[[Integers, int], bool]  # of a feature, from each round's bin and the count of bins


def find_leaks(sample: Sample) -> list[Leak]:
    reveals_reward, follows_action = _reward_test(sample), _action_test(sample)
    is_of_action, leaks = _description_test(sample), []
    for feature, values, compact in zip(sample.features, sample.values, sample.bins, strict=True):
        bins = compact.astype(int)
        if reveals_reward(bins, feature.size):
            leaks.append(Leak(feature.name, "reward", left_out=True))
        elif is_of_action(values):
            # Without propensities, a policy that never explores looks the same.
            leaks.append(Leak(feature.name, "action", bool(follows_action), describes_action=True))
        elif follows_action and follows_action(bins, feature.size):
            leaks.append(Leak(feature.name, "action", left_out=True))
        elif not follows_action and _fixes_action(sample, bins, feature.size):
            leaks.append(Leak(feature.name, "action", left_out=False))
    return leaks


def _reward_test(sample: Sample) -> _Test:
    """The bins explain nearly all of the reward, or one of them makes a rare reward certain."""
    ranks = pl.Series(sample.reward).rank().to_numpy() / sample.reward.size
    if np.ptp(ranks) == 0:
        return lambda bins, size: False
    spread = ranks - np.average(ranks, weights=sample.weight)
    weighted_spread, total = sample.weight * spread, sample.weight @ spread**2
    earned = np.flatnonzero(sample.reward > 0)
    is_rare = sample.weight[earned].sum() < sample.weight.sum() / 2
    has_propensities = np.isfinite(sample.inverse).any()

    def test(bins: Integers, size: int) -> bool:
        rows, weights = np.bincount(bins, None, size), np.bincount(bins, sample.weight, size)
        met = rows > 0
        if bins.size < _FEWEST_ROUNDS + 5 * np.count_nonzero(met):
            return False
        explained = (np.bincount(bins, weighted_spread, size)[met] ** 2 / weights[met]).sum()
        rewarded = np.bincount(bins[earned], sample.weight[earned], size)
        certain = (rewarded >= _CERTAIN * weights) & (rows >= _FEWEST_ROUNDS)
        if has_propensities and certain.any():
            # A sure reward is no leak where the policy knows which action earns it.
            certain &= np.bincount(bins, sample.inverse > 2, size) >= _FEWEST_ROUNDS / 5
        return bool(explained > _REWARD_EXPLAINED * total or (is_rare and certain.any()))

    return test


def _description_test(sample: Sample) -> Callable[[pl.Series], bool]:
    rows = sample.turn.argsort()[-_MOST_IN_SEQUENCE:]
    action = pl.Series(sample.actions).gather(sample.action[rows])
    propensity = pl.Series(1 / sample.inverse[rows]).fill_nan(None)
    offers = sample.offers(rows[probed_rows(rows.size)]) if sample.offers else None
    return lambda values: describes_action(action, values.gather(rows), propensity, offers)


def _action_test(sample: Sample) -> _Test | None:
    """Weighted by 1/p, an action's rounds in a bin stand for at most all the rounds of that bin.

    That holds however the policy uses a feature, and fails if the action sets the feature.
    Without propensities there is no such test.
    """
    known = np.isfinite(sample.inverse)
    if not known.any():
        return None
    weight = np.where(known, sample.weight, 0)
    weighted = np.where(known, sample.weight * sample.inverse, 0)
    terms, actions = (weight, weighted, weighted**2), len(sample.actions)

    def has_surplus(sums: Floats) -> bool:
        played, stands_for, variance = sums
        # Propensities that are all too small are no fault of the feature's.
        overall = np.maximum(stands_for.sum(axis=0) / played.sum(), 1)
        allowed = played.sum(axis=1, keepdims=True) * overall
        chance = _BEYOND_CHANCE_Z * np.sqrt(sample.design_effect * variance)
        return bool(np.any((stands_for - allowed > chance) & (stands_for > _SURPLUS * allowed)))

    def test(bins: Integers, size: int) -> bool:
        pairs = bins * actions + sample.action
        sums = np.array([np.bincount(pairs, one, size * actions) for one in terms])
        narrow = sums.astype(np.float64).reshape(len(terms), size, actions)
        # Wide bins show a faint link with the action, and narrow ones a sharp link.
        starts = np.unique(np.arange(size) * _WIDE_BINS // size, return_index=True)[1]
        return has_surplus(narrow) or has_surplus(np.add.reduceat(narrow, starts, axis=1))

    return test


def _fixes_action(sample: Sample, bins: Integers, size: int) -> bool:
    actions = len(sample.actions)
    counts = np.bincount(bins * actions + sample.action, None, size * actions).reshape(size, -1)
    wrong_with, wrong_without = (
        bins.size - counts.max(axis=1).sum(),
        bins.size - counts.sum(axis=0).max(),
    )
    return bool(wrong_without >= _FEWEST_ROUNDS and wrong_with <= (1 - _CERTAIN) * wrong_without)
