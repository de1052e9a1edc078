"""Whether the mean reward of each (context, action) pair holds still, and when it did not."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from regretlab.stats._change_search import Finding, Thresholds, strongest_change
from regretlab.stats._contrast import Contrast, Pooled
from regretlab.stats._evidence import TOLERANCE
from regretlab.stats._history import History
from regretlab.stats._pair_windows import PairWindows
from regretlab.stats.arrays import Floats, Integers

__all__ = ["Change", "PairWindows", "Stationarity", "find_changes"]

MAX_FINDINGS = 30  # each costs a pass over the log
POWER_MARGIN = 1.28  # standard errors past the threshold at which 9 changes in 10 are found


@dataclass(frozen=True)
class Change:
    """Means are in the reward's own units, over the periods either side, less weekday patterns."""

    window: int  # the first window of the new regime
    pairs: Integers  # most evidence first; a pooled finding lists its whole pool
    mean_before: Floats
    mean_after: Floats
    pooled_before: float  # each pair has the same weight on both sides
    pooled_after: float
    outage: bool  # this window stands alone: the next one undoes the change, or the log ends


@dataclass(frozen=True)
class Stationarity:
    tested: bool  # False with one window, or too few rounds to see even rewards vanish
    changes: list[Change]  # by window
    changed_share: float  # of all rounds, held by pairs that changed
    detectable_change: float | None  # about the least relative change of all rewards, mid-log
    weekday_factors: Floats | None  # Monday first; None unless a pattern was divided out
    truncated: bool = False  # the search stopped at its limit, so periods may hold more changes


def find_changes(
    cells: PairWindows,
    action_of_pair: Integers,
    bounds: tuple[float, float],
    alpha: float,
    weekday_of_window_0: int | None,
) -> Stationarity:
    """Search one μ version, policies pooled. A weekday (Monday is 0) is for daily windows."""
    if not cells.window.size or cells.window.min() == cells.window.max():
        return Stationarity(False, [], 0.0, None, None)
    history = History(cells, action_of_pair, bounds, weekday_of_window_0)
    thresholds = Thresholds.of(history, alpha)
    findings, truncated = _search(history, thresholds)
    changes = _describe(history, _drop_false_edges(history, findings))
    changed = np.zeros(action_of_pair.size, dtype=bool)
    for change in changes:
        changed[change.pairs] = True
    share = float(history.rounds_of_pair[changed].sum() / history.rounds_of_pair.sum())
    has_power, detectable = _power(history, thresholds)
    tested = has_power or bool(changes)
    return Stationarity(tested, changes, share, detectable, history.weekday_factors, truncated)


def _search(history: History, thresholds: Thresholds) -> tuple[list[Finding], bool]:
    """Binary segmentation: cut at the strongest change, then search each piece."""
    findings: list[Finding] = []
    pending = deque([range(history.windows.size)])
    while pending and len(findings) < MAX_FINDINGS:
        steps = pending.popleft()
        if finding := strongest_change(history, steps, thresholds):
            findings.append(finding)
            pieces = _periods(finding.edges, steps)
            pending.extend(piece for piece in pieces if len(piece) > 1)
    return findings, bool(pending)


def _periods(edges: list[int], steps: range) -> list[range]:
    return [range(*ends) for ends in pairwise([steps.start, *sorted(edges), steps.stop])]


@dataclass(frozen=True)
class _Edge:
    """A finding's pairs in the two periods that meet at one step, on a scale of 0 to 1."""

    pairs: Integers
    before: Floats
    after: Floats
    weight: Floats
    borne_out: float  # the share of the finding's difference that these two periods show

    @classmethod
    def between(cls, history: History, finding: Finding, earlier: range, later: range) -> "_Edge":
        before, after = (history.totals(steps).take(finding.pairs) for steps in (earlier, later))
        found = (finding.rest_means, finding.part_means)
        found_before, found_after = found if later.start == finding.part.start else found[::-1]
        weight = before.rounds * after.rounds / np.maximum(before.rounds + after.rounds, 1)
        if not weight.any():
            return cls(finding.pairs, found_before, found_after, np.ones(weight.size), 1.0)
        # A pair that one of the two periods lacks keeps the means by which it was found.
        means_before = np.where(weight > 0, before.means(), found_before)
        means_after = np.where(weight > 0, after.means(), found_after)
        claimed = found_after - found_before
        borne_out = (weight * claimed) @ (means_after - means_before) / (weight @ claimed**2)
        return cls(finding.pairs, means_before, means_after, weight, float(borne_out))

    def is_undone_by(self, other: "_Edge") -> bool:
        _, mine, theirs = np.intersect1d(self.pairs, other.pairs, return_indices=True)
        step, next_step = (self.after - self.before)[mine], (other.after - other.before)[theirs]
        return bool(-(step @ next_step) > step @ step / 2)


def _drop_false_edges(history: History, findings: list[Finding]) -> dict[int, _Edge]:
    """Join periods that turn out alike, as when the middle day of a long outage is found first."""
    finding_at = {step: finding for finding in findings for step in finding.edges}
    known: dict[tuple[range, range], _Edge] = {}
    while True:
        edges = {}
        for sides in pairwise(_periods(list(finding_at), range(history.windows.size))):
            step = sides[1].start
            if sides not in known:
                known[sides] = _Edge.between(history, finding_at[step], *sides)
            edges[step] = known[sides]
        if len(edges) < 2:
            return edges
        _, weakest = min((edge.borne_out, step) for step, edge in edges.items())
        if edges[weakest].borne_out >= 1 / 3:
            return edges
        del finding_at[weakest]


def _describe(history: History, edges: dict[int, _Edge]) -> list[Change]:
    changes: list[Change] = []
    for step, edge in edges.items():
        before, after = history.scale.to_own(edge.before), history.scale.to_own(edge.after)
        is_recovery = step - 1 in edges and changes[-1].outage
        is_undone = step + 1 in edges and edge.is_undone_by(edges[step + 1])
        changes.append(
            Change(
                window=int(history.windows[step]),
                pairs=edge.pairs,
                mean_before=before,
                mean_after=after,
                pooled_before=float(np.average(before, weights=edge.weight)),
                pooled_after=float(np.average(after, weights=edge.weight)),
                outage=not is_recovery and (is_undone or step + 1 == history.windows.size),
            )
        )
    return changes


def _power(history: History, thresholds: Thresholds) -> tuple[bool, float | None]:
    """Whether a change in mid-log could be seen at all, and about the least that would be.

    The second is a share of the mean reward, so it is None where that is too near zero.
    """
    count, scale = history.windows.size, history.scale
    early, late = history.totals(range(count // 2)), history.totals(range(count // 2, count))
    whole = history.baseline(early.plus(late))
    contrast = Contrast(early, whole, TOLERANCE)
    weight = contrast.weight
    if weight.sum() < thresholds.score**2:
        return False, None
    pooled = Pooled(*(column.sum() for column in contrast.pooled()))
    noise = (thresholds.score + POWER_MARGIN) * np.sqrt(pooled.variance)
    needed = float(max(float(pooled.tolerated), float(pooled.selection)) + noise)
    level = float(weight @ np.abs(scale.to_own(whole.mean))) / scale.width
    if level > max(needed, 1e-9 * weight.sum()):
        return True, needed / level
    # Gains and losses can average zero; then ask for a change the size of one reward's spread.
    return scale.low < 0 < scale.high and bool(weight @ np.sqrt(whole.variance) > needed), None
