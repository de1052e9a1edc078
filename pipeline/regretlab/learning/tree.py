"""Sums up the model's predictions in one small tree, whose leaves become the contexts."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from regretlab.learning.features import Category, Number
from regretlab.learning.reward_model import Predictions
from regretlab.learning.sample import Sample
from regretlab.stats.arrays import Flags, Floats, Integers

_ORDERINGS = 3  # of a category's levels, along which the tree may part them
MOST_LEAVES = 64
_SMALLEST_LEAF = 0.002  # of the rounds
_LEAF_COST = 0.001  # the share of the model's gain over random play that a leaf must add
_MOST_SPLITS_BY_HABIT = 16
_BIAS_COST = 0.02**2  # the mean squared bias, for a mean reward of 1, that such a split must remove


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
    """Parts some `rows` of the sample so that `targets`, a vector for each, vary least.

    It fits scikit-learn's regression tree to the bins, and reads its splits as sets of bins.
    """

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


def grow_leaves(sample: Sample, predictions: Predictions) -> list[Leaf]:
    leaves = _by_best_action(sample, predictions)
    return _by_habit(sample, predictions, leaves) if sample.features else leaves


def mean_where_offered(predictions: Predictions, values: Floats, members: Integers) -> Floats:
    """Each action's mean of `values` in the members that offer it; −∞ if none does."""
    weights = predictions.offered[members] * predictions.weight[members, None]
    totals, means = weights.sum(axis=0), np.full(weights.shape[1], -np.inf)
    np.divide((weights * values[members]).sum(axis=0), totals, out=means, where=totals > 0)
    return means


def _by_best_action(sample: Sample, predictions: Predictions) -> list[Leaf]:
    """As many leaves as the evidence supports, less those that change too few choices."""
    everything = Leaf({}, np.arange(predictions.rows.size))
    most = min(int(max(predictions.evidence, 0) ** 2 / 2), MOST_LEAVES)
    if most < 2:
        return [everything]
    advantages, levels, weight = predictions.advantages, predictions.levels, predictions.weight
    # Advantages grow with the level, and splits on that alone would change no choice.
    splitter = Splitter(sample, predictions.rows, advantages / levels[:, None], weight * levels)
    tree = splitter.fit(everything, most, _SMALLEST_LEAF)
    best = np.where(predictions.offered, advantages, -np.inf).max(axis=1)
    cost = _LEAF_COST * weight @ (best - advantages.mean(axis=1, where=predictions.offered))

    def pruned(node: int, leaf: Leaf) -> tuple[float, list[Leaf]]:
        alone = _worth(predictions, advantages, leaf.members) - cost
        below = [pruned(*child) for child in splitter.children(tree, node, leaf)]
        split = sum(worth for worth, _ in below)
        if below and split > alone:
            return split, [one for _, leaves in below for one in leaves]
        return alone, [leaf]

    return pruned(0, everything)[1]


def _by_habit(sample: Sample, predictions: Predictions, leaves: list[Leaf]) -> list[Leaf]:
    """Also part leaves in which the policy keeps some actions for the easier rounds.

    Their logged means would otherwise credit those actions with that ease, and so would μ.
    """
    action = sample.action[predictions.rows]
    splitter = Splitter(
        sample, predictions.rows, np.eye(len(sample.actions))[action], predictions.weight
    )
    cost = _BIAS_COST * predictions.weight.sum()

    def proposal(leaf: Leaf) -> tuple[float, list[Leaf], Leaf]:
        bias = _bias(predictions, action, leaf.members)
        tree = splitter.fit(leaf, 2, 0.05) if bias > cost else None
        halves = [half for _, half in splitter.children(tree, 0, leaf)] if tree else []
        left = sum(_bias(predictions, action, half.members) for half in halves)
        return bias - left if halves else 0.0, halves, leaf

    proposals = [proposal(leaf) for leaf in leaves]
    for _ in range(min(_MOST_SPLITS_BY_HABIT, MOST_LEAVES - len(leaves))):
        best = int(np.argmax([removed for removed, _, _ in proposals]))
        removed, halves, _ = proposals[best]
        if removed <= cost:
            break
        proposals[best : best + 1] = map(proposal, halves)
    return [leaf for _, _, leaf in proposals]


def _worth(predictions: Predictions, advantages: Floats, members: Integers) -> float:
    """The summed advantage of playing by one ranking in all of these rounds."""
    means = mean_where_offered(predictions, advantages, members)
    choice = np.where(predictions.offered[members], means, -np.inf).argmax(axis=1)
    return float(predictions.weight[members] @ advantages[members, choice])


def _bias(predictions: Predictions, action: Integers, members: Integers) -> float:
    """The summed squared gap between an action's mean where it was played and where on offer."""
    played, weight = action[members], predictions.weight[members]
    means = mean_where_offered(predictions, predictions.rewards, members)
    gaps = weight * (predictions.rewards[members, played] - means[played])
    # Less four times what chance gives, so that noise alone splits nothing.
    squares = np.maximum(np.bincount(played, gaps) ** 2 - 4 * np.bincount(played, gaps**2), 0)
    return float((squares[played] / np.bincount(played, weight)[played] ** 2) @ weight)
