"""Fits scikit-learn's regression tree to binned features, and reads its splits as sets of bins."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from regretlab.learning.features import Category, Flags, Number
from regretlab.learning.sample import Sample
from regretlab.stats.arrays import Floats, Integers

_ORDERINGS = 3  # of a category's levels, along which the tree may part them


@dataclass(frozen=True)
class Leaf:
    """`kept` has the bins that lead here, for each feature tested, in the order of the tests."""

    kept: dict[int, Flags]
    members: Integers  # positions in the splitter's rows

    def holds(self, sample: Sample) -> Flags:
        inside = np.ones(sample.reward.size, dtype=bool)
        for feature, kept in self.kept.items():
            inside &= kept[sample.bins[feature]]
        return inside


class Splitter:
    """Parts some `rows` of the sample so that `targets`, a vector for each, vary least."""

    def __init__(self, sample: Sample, rows: Integers, targets: Floats, weight: Floats) -> None:
        self._sample, self._targets, self._weight = sample, targets, weight
        self._bins = [bins[rows] for bins in sample.bins]
        # Each input of the tree gives a number to every bin of one feature.
        self._inputs = [
            (feature, values)
            for feature in range(len(sample.features))
            for values in self._orderings(feature)
        ]

    def fit(self, leaf: Leaf, most_leaves: int, smallest_share: float) -> DecisionTreeRegressor:
        tree = DecisionTreeRegressor(
            max_leaf_nodes=most_leaves, min_weight_fraction_leaf=smallest_share, random_state=0
        )
        inputs = [values[self._bins[feature][leaf.members]] for feature, values in self._inputs]
        return tree.fit(
            np.column_stack(inputs), self._targets[leaf.members], self._weight[leaf.members]
        )

    def children(
        self, tree: DecisionTreeRegressor, node: int, leaf: Leaf
    ) -> list[tuple[int, Leaf]]:
        """The two nodes below one whose rounds are `leaf`, or none."""
        nodes = tree.tree_
        if nodes.children_left[node] < 0:
            return []
        feature, values = self._inputs[nodes.feature[node]]
        met = self._bins[feature][leaf.members]
        left = values <= nodes.threshold[node]
        left[np.isnan(values)] = nodes.missing_go_to_left[node]
        if isinstance(self._sample.features[feature], Category) and left.size - 2 not in met:
            left[-2] = left[met].mean() > 0.5  # unseen levels go with the majority
        kept = leaf.kept.get(feature)
        if kept is None:
            # Nothing is known of a value that was never missing, so such a round meets no rule.
            kept = np.ones(left.size, dtype=bool)
            kept[-1] = self._sample.bins[feature].max() == left.size - 1
        return [
            (below[node], Leaf(leaf.kept | {feature: kept & side}, leaf.members[side[met]]))
            for below, side in ((nodes.children_left, left), (nodes.children_right, ~left))
        ]

    def _orderings(self, index: int) -> list[Floats]:
        """A number is in its own order. Levels go by the main ways in which they differ."""
        feature, bins = self._sample.features[index], self._bins[index]
        if isinstance(feature, Number):
            return [np.append(np.arange(feature.size - 1.0), np.nan)]
        centred = self._targets - self._targets.mean(axis=0)
        counts = np.maximum(np.bincount(bins, minlength=feature.size), 1)[:, None]
        totals = np.column_stack([np.bincount(bins, one, feature.size) for one in centred.T])
        directions = np.linalg.svd(totals / np.sqrt(counts), full_matrices=False)[2]
        return [
            np.unique(totals / counts @ direction, return_inverse=True)[1].astype(np.float64)
            for direction in directions[:_ORDERINGS]
        ]
