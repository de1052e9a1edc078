"""Turns the tree's leaves into rules, each with a name and a ranking of the actions."""

from collections import Counter

import numpy as np

from regretlab.domain.learned import Rule
from regretlab.learning.reward_model import Predictions
from regretlab.learning.sample import Sample
from regretlab.learning.tree import Leaf, grow_leaves, mean_where_offered
from regretlab.stats.arrays import Floats

_FEWEST_EFFECTIVE_ROUNDS = 10


def learn_rules(sample: Sample, predictions: Predictions) -> list[Rule]:
    """A round meets at most one of them."""
    leaves = grow_leaves(sample, predictions)
    rules, names = [], Counter[str]()
    for leaf, values in zip(leaves, _action_values(sample, predictions, leaves), strict=True):
        tests = [sample.features[index].condition(kept) for index, kept in leaf.kept.items()]
        name = ", ".join(test.words for test in tests) or "all"
        names[name] += 1  # long lists of levels are cut short, so names can coincide
        ranked = np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]
        rules.append(
            Rule(
                name if names[name] == 1 else f"{name} ({names[name]})",
                " AND ".join(test.sql for test in tests) or "true",
                tuple(sample.actions[action] for action in ranked),
            )
        )
    return rules


def _action_values(sample: Sample, predictions: Predictions, leaves: list[Leaf]) -> Floats:
    """Leaves × actions: the model's advantage, or −∞ for an action never played in that leaf.

    The model is biased if the policy chose by something that no feature holds. Means weighted by
    propensity are not, so the model gives way to them as far as they differ beyond their noise.
    """
    modelled, expected = (
        np.array([mean_where_offered(predictions, matrix, leaf.members) for leaf in leaves])
        for matrix in (predictions.advantages, predictions.rewards)
    )
    weights = sample.weight * np.nan_to_num(sample.inverse)
    played, total, squares, earned = np.zeros((4, *modelled.shape))
    for index, leaf in enumerate(leaves):
        inside = leaf.holds(sample)
        played[index], total[index], squares[index], earned[index] = (
            np.bincount(sample.action[inside], terms[inside], modelled.shape[1])
            for terms in (sample.weight, weights, weights**2, weights * sample.reward)
        )
    known = (total**2 > _FEWEST_EFFECTIVE_ROUNDS * squares) & np.isfinite(expected)
    if known.any():
        errors = earned[known] / total[known] - expected[known]
        # The variance is taken to grow with the mean, as it does for clicks and purchases.
        variance = np.average((sample.reward - 1) ** 2, weights=sample.weight**2)
        noise = variance * np.maximum(expected[known], 0.25) * squares[known] / total[known] ** 2
        # Each leaf and action counts by its precision, as in DerSimonian and Laird's estimate.
        bias = max(float((errors**2 / noise - 1).sum() / (1 / noise).sum()), 0.0)
        modelled[known] += errors * bias / (bias + noise)
    return np.where(played > 0, modelled, -np.inf)
