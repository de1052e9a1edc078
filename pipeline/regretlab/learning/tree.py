"""Sums up the model's predictions in one small tree, whose leaves become the contexts."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from regretlab.learning.features import Category, Flags, Number
from regretlab.learning.reward_model import Predictions
from regretlab.learning.sample import Sample
from regretlab.stats.arrays import Floats, Integers

MOST_LEAVES = 64
_SMALLEST_LEAF = 0.002  # of the rounds
_LEAF_COST = 0.001  # the share of the model's gain over random play that a leaf must add
_ORDERINGS = 3  # of a category's levels, along which the tree may part them


@dataclass(frozen=True)
class Leaf:
    """`kept` has the bins that lead here, for each feature tested, in the order of the tests."""

    kept: dict[int, Flags]
    members: Integers  # positions in the predictions

    def holds(self, sample: Sample) -> Flags:
        inside = np.ones(sample.reward.size, dtype=bool)
        for feature, kept in self.kept.items():
            inside &= kept[sample.bins[feature]]
        return inside


@dataclass(frozen=True)
class _Column:
    """An input of the tree: a number for each bin of one feature."""

    feature: int
    values: Floats


def grow_leaves(sample: Sample, predictions: Predictions) -> list[Leaf]:
    """As many leaves as the evidence supports, less those that change too few choices."""
    everything = Leaf({}, np.arange(predictions.rows.size))
    leaves = min(int(max(predictions.evidence, 0) ** 2 / 2), MOST_LEAVES)
    if leaves < 2:
        return [everything]
    advantages, weight = predictions.advantages, predictions.weight
    bins = [one[predictions.rows] for one in sample.bins]
    # Advantages grow with the level, and splits on that alone would change no choice.
    relative = advantages / predictions.levels[:, None]
    columns = _columns(sample, bins, relative)
    tree = DecisionTreeRegressor(
        max_leaf_nodes=leaves, min_weight_fraction_leaf=_SMALLEST_LEAF, random_state=0
    )
    inputs = np.column_stack([one.values[bins[one.feature]] for one in columns])
    nodes = tree.fit(inputs, relative, weight * predictions.levels).tree_
    best = np.where(predictions.offered, advantages, -np.inf).max(axis=1)
    cost = _LEAF_COST * weight @ (best - advantages.mean(axis=1, where=predictions.offered))

    def pruned(node: int, leaf: Leaf) -> tuple[float, list[Leaf]]:
        alone = _worth(predictions, advantages, leaf.members) - cost
        if nodes.children_left[node] < 0:
            return alone, [leaf]
        column = columns[nodes.feature[node]]
        left = column.values <= nodes.threshold[node]
        left[np.isnan(column.values)] = nodes.missing_go_to_left[node]
        if isinstance(sample.features[column.feature], Category):
            # Levels too rare to have been met here, and unseen ones, go with the majority.
            met = bins[column.feature][leaf.members]
            left[-2] = left[-2] if np.any(met == left.size - 2) else left[met].mean() > 0.5
        (left_worth, left_leaves), (right_worth, right_leaves) = (
            pruned(child[node], _narrowed(sample, leaf, column.feature, side, bins))
            for child, side in ((nodes.children_left, left), (nodes.children_right, ~left))
        )
        split = left_worth + right_worth
        return (split, left_leaves + right_leaves) if split > alone else (alone, [leaf])

    return pruned(0, everything)[1]


def mean_where_offered(predictions: Predictions, values: Floats, members: Integers) -> Floats:
    """Each action's mean of `values` in the members that offer it; −∞ if none does."""
    weights = predictions.offered[members] * predictions.weight[members, None]
    totals, means = weights.sum(axis=0), np.full(weights.shape[1], -np.inf)
    np.divide((weights * values[members]).sum(axis=0), totals, out=means, where=totals > 0)
    return means


def _worth(predictions: Predictions, advantages: Floats, members: Integers) -> float:
    """The summed advantage of playing by one ranking in all of these rounds."""
    means = mean_where_offered(predictions, advantages, members)
    choice = np.where(predictions.offered[members], means, -np.inf).argmax(axis=1)
    return float(predictions.weight[members] @ advantages[members, choice])


def _narrowed(sample: Sample, leaf: Leaf, feature: int, side: Flags, bins: list[Integers]) -> Leaf:
    kept = leaf.kept.get(feature)
    if kept is None:
        # Nothing is known of a value that was never missing, so such a round meets no rule.
        kept = np.ones(side.size, dtype=bool)
        kept[-1] = sample.bins[feature].max() == side.size - 1
    members = leaf.members[side[bins[feature][leaf.members]]]
    return Leaf(leaf.kept | {feature: kept & side}, members)


def _columns(sample: Sample, bins: list[Integers], advantages: Floats) -> list[_Column]:
    """A number is in its own order. Levels are ordered by the main ways in which they differ."""
    columns, centred = [], advantages - advantages.mean(axis=0)
    for index, feature in enumerate(sample.features):
        if isinstance(feature, Number):
            columns.append(_Column(index, np.append(np.arange(feature.size - 1.0), np.nan)))
            continue
        counts = np.maximum(np.bincount(bins[index], minlength=feature.size), 1)[:, None]
        totals = np.column_stack([np.bincount(bins[index], one, feature.size) for one in centred.T])
        directions = np.linalg.svd(totals / np.sqrt(counts), full_matrices=False)[2]
        for direction in directions[:_ORDERINGS]:
            ranks = np.unique(totals / counts @ direction, return_inverse=True)[1]
            columns.append(_Column(index, ranks.astype(np.float64)))
    return columns
