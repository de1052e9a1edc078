"""Finds features that were not known when the action was chosen.

A rule on such a feature cannot be deployed, and its measured gain is invented.
"""

import numpy as np
from scipy.stats import rankdata

from regretlab.domain.learned import Leak
from regretlab.learning.sample import Sample
from regretlab.stats.arrays import Floats, Integers

_BEYOND_CHANCE_Z = 6.0  # features × bins × actions are tested
_SURPLUS = 1.25
_WIDE_BINS = 5
_REWARD_EXPLAINED = 0.9  # of the variance of the reward's rank
_CERTAIN = 0.99
_FEWEST_ROUNDS = 50


def find_leaks(sample: Sample) -> list[Leak]:
    ranks = rankdata(sample.reward) / sample.reward.size
    leaks = []
    for feature, bins in zip(sample.features, sample.bins, strict=True):
        if _reveals_reward(sample, bins, ranks):
            leaks.append(Leak(feature.name, "reward", left_out=True))
        elif np.isfinite(sample.inverse).any():
            # Wide bins show a faint link with the action, and narrow ones a sharp link.
            wide = bins.astype(int) * _WIDE_BINS // feature.size
            if _follows_action(sample, bins) or _follows_action(sample, wide):
                leaks.append(Leak(feature.name, "action", left_out=True))
        elif _fixes_action(sample, bins):
            # A policy that never explores looks the same, so this is too little to go on.
            leaks.append(Leak(feature.name, "action", left_out=False))
    return leaks


def _reveals_reward(sample: Sample, bins: Integers, ranks: Floats) -> bool:
    """The bins explain nearly all of the reward, or one of them makes a rare reward certain."""
    rows, weights = np.bincount(bins), np.bincount(bins, sample.weight)
    spread = ranks - np.average(ranks, weights=sample.weight)
    total = sample.weight @ spread**2
    if np.ptp(ranks) == 0 or bins.size < _FEWEST_ROUNDS + 5 * np.count_nonzero(rows):
        return False
    explained = (np.bincount(bins, sample.weight * spread)[rows > 0] ** 2 / weights[rows > 0]).sum()
    rewarded = np.bincount(bins, sample.weight * (sample.reward > 0))
    certain = (rewarded >= _CERTAIN * weights) & (rows >= _FEWEST_ROUNDS)
    # A sure reward is no leak where the policy knows which action earns it.
    explores = np.bincount(bins, sample.inverse > 2) >= _FEWEST_ROUNDS / 5
    rare = rewarded.sum() < weights.sum() / 2
    if np.isfinite(sample.inverse).any():
        certain &= explores
    return bool(explained > _REWARD_EXPLAINED * total or (rare and certain.any()))


def _follows_action(sample: Sample, bins: Integers) -> bool:
    """Weighted by 1/p, an action's rounds in a bin stand for at most all the rounds of that bin.

    That holds however the policy uses a feature, and fails if the action sets the feature.
    """
    known = np.isfinite(sample.inverse)
    bins, weight = bins[known].astype(int), sample.weight[known]
    shape = (bins.max() + 1, len(sample.actions))
    cell = bins * shape[1] + sample.action[known]
    weighted = weight * sample.inverse[known]
    stands_for, variance = (
        np.bincount(cell, terms, shape[0] * shape[1]).reshape(shape)
        for terms in (weighted, weighted**2)
    )
    # Propensities that are all too small are no fault of the feature's.
    overall = np.maximum(stands_for.sum(axis=0) / weight.sum(), 1)
    allowed = np.bincount(bins, weight)[:, None] * overall
    beyond_chance = stands_for - allowed > _BEYOND_CHANCE_Z * np.sqrt(
        sample.design_effect * variance
    )
    return bool(np.any(beyond_chance & (stands_for > _SURPLUS * allowed)))


def _fixes_action(sample: Sample, bins: Integers) -> bool:
    counts = np.zeros((int(bins.max()) + 1, len(sample.actions)))
    np.add.at(counts, (bins, sample.action), 1)
    wrong_with, wrong_without = (
        bins.size - counts.max(axis=1).sum(),
        bins.size - counts.sum(axis=0).max(),
    )
    return bool(wrong_without >= _FEWEST_ROUNDS and wrong_with <= (1 - _CERTAIN) * wrong_without)
