"""Sums up the model's predictions in one small tree, whose leaves become the contexts."""

import numpy as np

from regretlab.learning.reward_model import Predictions
from regretlab.learning.sample import Sample
from regretlab.learning.splitting import Leaf, Splitter
from regretlab.stats.arrays import Floats, Integers

MOST_LEAVES = 64
_SMALLEST_LEAF = 0.002  # of the rounds
_LEAF_COST = 0.001  # the share of the model's gain over random play that a leaf must add
_MOST_SPLITS_BY_HABIT = 16
_BIAS_COST = 0.02**2  # the mean squared bias, for a mean reward of 1, that such a split must remove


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
