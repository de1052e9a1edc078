"""Describes each change by the logged means of its pairs in the periods either side."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from regretlab.stats._contrast import Sums
from regretlab.stats._evidence import EDGE
from regretlab.stats._history import History
from regretlab.stats.arrays import Floats, Integers

Kind = Literal["standing", "level", "accepted", "collapse", "recovery"]


class Edge(NamedTuple):
    kind: Kind
    pairs: Integers | None = None  # None stands for all


@dataclass(frozen=True)
class Change:
    """Means are in the reward's own units."""

    window: int  # the first window of the new regime
    kind: Kind
    pairs: Integers  # most evidence first; a pooled finding lists its whole pool
    mean_before: Floats
    mean_after: Floats
    pooled_before: float  # each pair has the same weight on both sides
    pooled_after: float
    outage: bool  # this window stands alone: the next one is another change, or the log ends

    def is_undone_by(self, other: "Change") -> bool:
        _, mine, theirs = np.intersect1d(self.pairs, other.pairs, return_indices=True)
        step = (self.mean_after - self.mean_before)[mine]
        next_step = (other.mean_after - other.mean_before)[theirs]
        return bool(-(step @ next_step) > step @ step / 2)


def describe_changes(
    history: History, edges: Mapping[int, Edge], versions: Collection[int]
) -> list[Change]:
    """`edges` and `versions` go by the first window of a new regime, and of a new μ version."""
    cuts = [0, *sorted(edges), int(history.windows[-1]) + 1]
    periods = pairwise(history.between(*ends) for ends in pairwise(cuts))
    changes: list[Change] = []
    for window, (earlier, later) in zip(cuts[1:-1], periods, strict=True):
        edge = edges[window]
        is_return = edge.kind == "recovery" or (bool(changes) and changes[-1].outage)
        stands_alone = later.size == 1 and not is_return
        if edge.kind in ("standing", "level"):
            earlier = earlier[earlier >= max((v for v in versions if v <= earlier[-1]), default=0)]
            later = later[later < min((v for v in versions if v > window), default=cuts[-1])]
        changes.append(_change(history, edge, earlier, later, stands_alone))
    return changes


def _change(
    history: History, edge: Edge, earlier: Integers, later: Integers, outage: bool
) -> Change:
    before, after = history.totals(earlier), history.totals(later)
    weight = before.rounds * after.rounds / np.maximum(before.rounds + after.rounds, EDGE)
    pairs = edge.pairs
    if pairs is None:
        pairs = np.flatnonzero(weight if weight.any() else after.rounds)
    spread = history.baseline(before.plus(after)).variance
    evidence = weight * (after.means() - before.means()) ** 2 / np.maximum(spread, EDGE)
    pairs = pairs[np.argsort(-evidence[pairs], kind="stable")]
    old, new = _means(history, pairs, before, later), _means(history, pairs, after, earlier)
    weights = weight[pairs] if weight[pairs].any() else None
    pooled = (float(np.average(means, weights=weights)) for means in (old, new))
    return Change(int(later[0]), edge.kind, pairs, old, new, next(pooled), next(pooled), outage)


def _means(history: History, pairs: Integers, totals: Sums, other_period: Integers) -> Floats:
    """A pair that the period lacks has its mean in the rest of the log, or else the period's."""
    own = totals.take(pairs)
    means = own.means()
    if not own.rounds.all():
        rest = history.totals(np.setdiff1d(history.windows, other_period)).take(pairs)
        known = np.where(rest.rounds > 0, rest.means(), totals.total.sum() / totals.rounds.sum())
        means = np.where(own.rounds > 0, means, known)
    return history.scale.to_own(means)
