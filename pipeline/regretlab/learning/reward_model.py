"""A boosted model of reward, and what it expects of every action in some of the rounds."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from regretlab.learning.features import Category
from regretlab.learning.sample import Sample
from regretlab.stats.arrays import Flags, Floats, Integers

_CHECKED_SHARE = 0.15  # of the sample, kept from the fit to stop it and to test it
_MOST_PREDICTIONS = 300_000
_MOST_ROWS = 30_000
_FEWEST_PRESENT = 50
_VALUES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Predictions:
    """Expected rewards in some rows of the sample. The matrices are rows × actions."""

    rows: Integers
    rewards: Floats
    offered: Flags
    weight: Floats
    evidence: float  # the z-score, in rows kept from the fit, of features changing what suits

    @property
    def levels(self) -> Floats:
        """How easy each round is, whatever is played."""
        return np.asarray(self.rewards.mean(axis=1))

    @property
    def advantages(self) -> Floats:
        return self.rewards - self.levels[:, None]


def predict_rewards(sample: Sample) -> Predictions:
    size, actions = sample.reward.size, len(sample.actions)
    order = np.random.default_rng(0).permutation(size)
    checked, fitted = np.split(order, [int(size * _CHECKED_SHARE)])
    rows = order[: min(_MOST_ROWS, _MOST_PREDICTIONS // actions)]
    target = sample.reward
    if not (sample.features and target[checked].any() and target[fitted].any()):
        flat = np.ones((rows.size, actions))
        return Predictions(rows, flat, sample.offered(rows), sample.weight[rows], evidence=0.0)

    weight = None if np.ptp(sample.weight) == 0 else sample.weight
    # A log link suits clicks and revenue alike: an easy round scales every action's reward.
    model = HistGradientBoostingRegressor(
        loss="poisson",
        learning_rate=0.2,
        max_leaf_nodes=12,
        max_iter=300,
        min_samples_leaf=int(np.clip(size // 500, 10, 200)),
        l2_regularization=float(20 * np.average(target**2, weights=sample.weight)),
        categorical_features=[isinstance(one, Category) for one in sample.features] + [True],
        early_stopping=True,
        random_state=0,
    )
    # Sums over threads would differ from one machine to the next, and idle threads spin.
    with threadpool_limits(1):
        model.fit(
            _inputs(sample, fitted),
            target[fitted],
            None if weight is None else weight[fitted],
            X_val=_inputs(sample, checked),
            y_val=target[checked],
            sample_weight_val=None if weight is None else weight[checked],
        )
        rewards = _every_action(model, sample, rows)
    evidence = _evidence(sample, rows[: checked.size], rewards[: checked.size])
    return Predictions(rows, rewards, sample.offered(rows), sample.weight[rows], evidence)


def _every_action(model: HistGradientBoostingRegressor, sample: Sample, rows: Integers) -> Floats:
    """Rows × actions. Each call has a fixed cost, and each tree passes over all of its inputs."""
    actions, found = len(sample.actions), []
    inputs = _inputs(sample, rows)
    for batch in np.array_split(inputs, 1 + inputs.size * actions // _VALUES_AT_ONCE):
        repeated = np.repeat(batch, actions, axis=0)
        repeated[:, -1] = np.tile(np.arange(actions), len(batch))
        found.append(model.predict(repeated))
    return np.concatenate(found).reshape(rows.size, actions)


def _inputs(sample: Sample, rows: Integers) -> Floats:
    """A column for each feature's bin and one for the action, each in one piece of memory."""
    inputs = np.empty((rows.size, len(sample.features) + 1), order="F")
    for column, feature, bins in zip(inputs.T, sample.features, sample.bins, strict=False):
        column[:] = bins[rows]
        # scikit-learn fails on a column in which it meets nothing but NaN.
        if _FEWEST_PRESENT <= np.count_nonzero(bins != feature.size - 1) < bins.size:
            column[column == feature.size - 1] = np.nan
    inputs[:, -1] = sample.action[rows]
    return inputs


def _evidence(sample: Sample, rows: Integers, rewards: Floats) -> float:
    """Whether the model's interactions foretell what its round and action effects leave over."""
    additive = rewards.mean(axis=1, keepdims=True) + rewards.mean(axis=0) - rewards.mean()
    played = np.arange(rows.size), sample.action[rows]
    terms = sample.weight[rows] * (rewards - additive)[played]
    terms *= sample.reward[rows] - additive[played]
    return float(terms.sum() / np.sqrt(terms @ terms)) if terms.any() else 0.0
