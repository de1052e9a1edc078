"""When pairs changed against each other, whatever the level that they share was doing."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from regretlab.stats.arrays import Floats, Integers, sum_by
from regretlab.stats.drift.chernoff import EDGE, TOLERANCE, evidence_needed
from regretlab.stats.drift.contrasts import Block, Contrast, History, Pooled

MOST_DEPARTURES = 30  # each costs a pass over the log
LOWEST_FACTOR = 1e-9

LONE_WINDOW_TOLERANCE = 0.25  # single windows wobble more than periods do

# The two kinds of comparison at each step: all up to it against all after, and it against the rest.
SPLIT, LONE = 0, 1
TOLERANCES = (TOLERANCE, LONE_WINDOW_TOLERANCE)


@dataclass(frozen=True)
class Thresholds:
    evidence: float  # nats, for one pair
    score: float  # standard errors, for pairs pooled

    @classmethod
    def of(cls, history: History, alpha: float) -> "Thresholds":
        """Half of α goes to each kind of test, shared among all the comparisons it makes."""
        comparisons = 2 * history.windows.size
        pairs = int(np.count_nonzero(history.rounds_of_pair))
        tail = alpha / 2 / (2 * comparisons * (history.groups + 1))
        return cls(evidence_needed(pairs * comparisons, alpha / 2), float(-ndtri(tail)))


@dataclass(frozen=True)
class _Departure:
    """Some pairs differ in a run of windows from what they are in the rest of a stretch."""

    pairs: Integers  # most evidence first
    steps: dict[int, Floats]  # how far the pairs moved, by the first window of each new regime


def find_standing_changes(history: History, alpha: float) -> tuple[dict[int, Integers], bool]:
    """The pairs that changed, by the first window of each new regime; and if there may be more.

    Binary segmentation: cut at the strongest change, then search each piece.
    """
    thresholds = Thresholds.of(history, alpha)
    departures: list[_Departure] = []
    pending = deque([_whole(history)])
    while pending and len(departures) < MOST_DEPARTURES:
        windows = pending.popleft()
        if history.between(windows.start, windows.stop).size < 2:
            continue
        piece = history.of(history.cells.during(windows))
        if departure := _strongest_departure(piece, thresholds):
            departures.append(departure)
            pending.extend(_pieces(list(departure.steps), windows))
    return _without_false_edges(history, departures), bool(pending)


def _whole(history: History) -> range:
    return range(history.windows[0], history.windows[-1] + 1)


def _pieces(edges: list[int], windows: range) -> list[range]:
    return [range(*ends) for ends in pairwise([windows.start, *sorted(edges), windows.stop])]


def _levelled(logged: History) -> History:
    """The level is fitted anew in each piece, since a change of standings also distorts it."""
    series = logged.level
    if series is None:
        return logged
    factors = series.by_window(np.maximum(series.steadied(), LOWEST_FACTOR))
    return logged.of(logged.cells.allowing_for(factors[logged.cells.window]))


def _strongest_departure(logged: History, thresholds: Thresholds) -> _Departure | None:
    levelled = _levelled(logged)
    found = _strongest_contrast(levelled, thresholds)
    if found is None:
        return None
    part, tolerance = found
    others = np.setdiff1d(logged.windows, part)
    relative, absolute = (one.contrast(part, others, tolerance) for one in (levelled, logged))
    pairs = _moved_pairs(levelled, relative, thresholds)
    # When one large pair falls it pulls the level down, and all the others seem to rise. So the
    # logged rewards have their say, and the shorter account is taken.
    plain = _moved_pairs(logged, absolute, thresholds)
    claimed, seen = _moves(relative), _moves(absolute)
    is_real = (
        pairs.size > 0 and _share_seen(claimed[pairs], seen[pairs], relative.weight[pairs]) > 0.5
    )
    if plain.size and (plain.size <= pairs.size or not is_real):
        pairs, claimed = plain, seen
    elif not is_real:
        return None
    steps = {int(others[others > part[-1]][0]): -claimed[pairs]} if others[-1] > part[-1] else {}
    if others[0] < part[0]:
        steps[int(part[0])] = claimed[pairs]
    return _Departure(pairs, steps)


def _moves(contrast: Contrast) -> Floats:
    return contrast.shift / np.maximum(contrast.weight, EDGE)


def _share_seen(claimed: Floats, seen: Floats, weight: Floats) -> float:
    size = weight @ claimed**2
    return float((weight * claimed) @ seen / size) if size else 1.0


def _without_false_edges(history: History, departures: list[_Departure]) -> dict[int, Integers]:
    """Join periods that turn out alike, as when the middle day of a long outage is found first."""
    departure_at = {edge: one for one in departures for edge in one.steps}
    known: dict[tuple[range, range], float] = {}
    while len(departure_at) > 1:
        borne_out = {}
        for periods in pairwise(_pieces(list(departure_at), _whole(history))):
            edge = periods[1].start
            if periods not in known:
                earlier, later = (history.between(one.start, one.stop) for one in periods)
                contrast, pairs = history.contrast(later, earlier, 0), departure_at[edge].pairs
                claimed = departure_at[edge].steps[edge]
                known[periods] = _share_seen(
                    claimed, _moves(contrast)[pairs], contrast.weight[pairs]
                )
            borne_out[edge] = known[periods]
        weakest = min(borne_out, key=borne_out.__getitem__)
        if borne_out[weakest] >= 1 / 3:
            break
        del departure_at[weakest]
    return {edge: one.pairs for edge, one in departure_at.items()}


def _strongest_contrast(history: History, thresholds: Thresholds) -> tuple[Integers, float] | None:
    """The windows that differ most from the others, if any do, and the tolerance that they pass."""
    tally = _Tally(history, thresholds)
    for block in history.blocks():
        tally.add(block)
    fit = tally.fit()
    if fit.max() <= 0:
        return None
    kind, last = divmod(int(fit.argmax()), history.windows.size)
    return history.windows[0 if kind == SPLIT else last : last + 1], TOLERANCES[kind]


class _Tally:
    """Sums over pairs, by kind of comparison and step.

    A pair's part in a split only alters at steps where it has rounds, so splits are tallied as
    differences and summed at the end. Nothing is ever as large as windows × pairs.
    """

    def __init__(self, history: History, thresholds: Thresholds) -> None:
        self.history, self.thresholds, steps = history, thresholds, history.windows.size
        self.pooled = np.zeros((2, len(Pooled._fields), history.groups * steps))
        self.changed_pairs = np.zeros((2, steps))
        self.fit_of_pairs = np.zeros((2, steps))

    def add(self, block: Block) -> None:
        owners = block.owners()
        whole = self.history.baseline(block.totals).take(owners)
        parts = (block.running_totals(owners), block.sums)
        contrasts = [
            Contrast(part, whole, tolerance, self.history.cells.tilt)
            for part, tolerance in zip(parts, TOLERANCES, strict=True)
        ]
        slot = self.history.group_of_pair[block.pair] * self.history.windows.size + block.step
        ever_changed = np.zeros(block.starts.size, dtype=bool)
        for kind, contrast in enumerate(contrasts):
            for sums, terms in zip(self.pooled[kind], contrast.pooled(), strict=True):
                _add_terms(kind, sums, slot, terms)
            changed = contrast.beyond(self.thresholds.evidence)
            if changed.size:
                ever_changed[owners[changed]] = True
                marks = np.bincount(changed, minlength=block.step.size).astype(np.float64)
                _add_terms(kind, self.changed_pairs[kind], block.step, marks)
        if ever_changed.any():
            for kind, contrast in enumerate(contrasts):
                fit = contrast.fit() * ever_changed[owners]
                _add_terms(kind, self.fit_of_pairs[kind], block.step, fit)

    def fit(self) -> Floats:
        """How well each comparison explains all that changed; zero unless it is significant."""
        sums = _finish(self.pooled.reshape(2, len(Pooled._fields), self.history.groups, -1))
        by_action = Pooled(*sums.swapaxes(0, 1))
        overall = Pooled(*sums.sum(axis=2, keepdims=True).swapaxes(0, 1))
        significant = _finish(self.changed_pairs) > 0
        fit = _finish(self.fit_of_pairs)
        for pooled in (by_action, overall):
            changed = pooled.score() > self.thresholds.score  # kinds × groups × steps
            significant |= changed.any(axis=1)
            ever_changed = changed.any(axis=(0, 2))
            fit = np.maximum(fit, pooled.fit()[:, ever_changed].sum(axis=1))
        significant[SPLIT, -1] = False  # nothing comes after the last step
        return np.where(significant, fit, 0)


def _add_terms(kind: int, sums: Floats, slot: Integers, terms: Floats) -> None:
    if kind == SPLIT:
        # A pair's last term is zero, so the differences need no break between pairs.
        sums[slot[0]] += terms[0]
        np.add.at(sums, slot[1:], terms[1:] - terms[:-1])
    else:
        np.add.at(sums, slot, terms)


def _finish(sums: Floats) -> Floats:
    return np.stack([np.cumsum(sums[SPLIT], axis=-1), sums[LONE]])


def _moved_pairs(history: History, contrast: Contrast, thresholds: Thresholds) -> Integers:
    """The pairs behind a significant comparison, most evidence first.

    Single pairs come first, then actions, then all pairs, each setting aside what is already
    explained, so that one pair's change is not laid on its neighbours. A pool is named whole:
    picking the pairs in it that moved most would exaggerate the change.
    """
    direction = np.zeros(contrast.weight.size)
    alone = contrast.beyond(thresholds.evidence)
    direction[alone] = np.sign(contrast.shift[alone])
    terms = contrast.pooled()
    for group in (history.group_of_pair, np.zeros_like(history.group_of_pair)):
        unexplained = (direction == 0) & (contrast.weight > 0)
        pooled = Pooled(*(sum_by(group, column * unexplained) for column in terms))
        direction_of_group = np.sign(pooled.shift) * (pooled.score() > thresholds.score)
        direction += unexplained * direction_of_group[group]
    pairs = np.flatnonzero(direction)
    support = contrast.fit() * np.sign(contrast.shift) * direction
    return pairs[np.argsort(-support[pairs], kind="stable")]
