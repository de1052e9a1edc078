"""Whether the mean reward of each (context, action) pair holds still, and when it did not.

A pair's mean is a level that all pairs share, times its own standing. A moving level scales every
gap alike and changes no best action. A changed standing makes μ wrong.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from regretlab.stats.arrays import Floats, Integers, sum_by
from regretlab.stats.calendar import Calendar
from regretlab.stats.drift.chernoff import EDGE, TOLERANCE
from regretlab.stats.drift.contrasts import History, Pooled, Sums
from regretlab.stats.drift.level import POWER_MARGIN, Level, explain_level, moved_beyond_luck
from regretlab.stats.drift.level_series import LevelSeries, measure_level
from regretlab.stats.drift.pair_windows import PairWindows, reward_scale
from regretlab.stats.drift.standings import Thresholds, find_standing_changes

REWARDS_TO_MISS = 30  # with this many clicks in each half of the log, a collapse would be seen

Kind = Literal["standing", "level", "accepted", "collapse", "recovery"]


class _Edge(NamedTuple):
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


@dataclass(frozen=True)
class Stationarity:
    tested: bool  # False with one window, or too few rounds to see even rewards vanish
    changes: list[Change]  # by window
    changed_share: float  # of all rounds, held by the pairs of changes that are not accepted
    detectable_change: float | None  # about the least relative change of all rewards, mid-log
    level: Level | None  # None with one window, or no reward
    truncated: bool = False  # the search stopped at its limit, so periods may hold more changes


def find_changes(
    cells: PairWindows,
    action_of_pair: Integers,
    bounds: tuple[float, float],
    alpha: float,
    calendar: Calendar,
    versions: Sequence[slice] = (slice(None),),
    accepted: Collection[int] = (),
    lift: Floats | None = None,
) -> Stationarity:
    """Search a log, policies pooled.

    `versions` are the entries of each μ version, in order of time. From one to the next, only a
    collapse counts. At `accepted` windows, the level is known to have changed for good. Each
    entry's mean is expected to be `lift` times its pair's.
    """
    logged, cells = cells, cells if lift is None else cells.allowing_for(lift)
    untested = Stationarity(False, [], 0.0, None, None)
    if cells.windows.size < 2:
        return untested
    history = History(cells, action_of_pair, reward_scale(logged, bounds))
    if (series := history.level) is None:
        return untested
    if lift is not None:
        series = replace(series, rounds=sum_by(logged.window, logged.rounds)[series.windows])
    parts = [cells[entries] for entries in versions] if len(versions) > 1 else [cells]
    starts = {int(part.windows[0]) for part in parts[1:]}
    starts |= {int(part.windows[-1]) + 1 for part in parts[:-1]}  # μ may change in mid-window
    standings, truncated = _search_versions(history, parts, alpha)
    if cuts := {*starts, *standings}:
        series = _refitted(series, cells, cuts)
    level = explain_level(history, series, calendar, alpha, cuts, accepted)
    changes = _describe_changes(
        history, _edges(history, standings, level, starts, accepted), starts
    )
    if standings:  # pairs that change move the level too, which is not a second finding
        level = replace(level, spells=[one for one in level.spells if one.first not in standings])
    changed = np.zeros(action_of_pair.size, dtype=bool)
    for change in changes:
        changed[change.pairs] |= change.kind != "accepted"
    has_power, detectable = _power(history, series, alpha)
    return Stationarity(
        tested=has_power or bool(changes or level.spells),
        changes=changes,
        changed_share=float(np.average(changed, weights=history.rounds_of_pair)),
        detectable_change=detectable and max(detectable, level.detectable_step),
        level=level,
        truncated=truncated or level.truncated,
    )


def _search_versions(
    history: History, parts: list[PairWindows], alpha: float
) -> tuple[dict[int, Integers], bool]:
    """Changes of standing within each μ version, and whether there may be more."""
    searched = [part for part in parts if part.windows.size > 1]
    results = [find_standing_changes(history.of(part), alpha / len(searched)) for part in searched]
    found = {window: pairs for changes, _ in results for window, pairs in changes.items()}
    return found, any(has_more for _, has_more in results)


def _refitted(series: LevelSeries, cells: PairWindows, cuts: Collection[int]) -> LevelSeries:
    """With standings fitted apart between cuts, since old ones would distort the level."""
    for ends in pairwise(sorted({0, *cuts, int(series.windows[-1]) + 1})):
        if len(range(*ends)) > 1 and (own := measure_level(cells.during(range(*ends)))):
            series = series.refitted(own)
    return series


def _edges(
    history: History,
    standings: dict[int, Integers],
    level: Level,
    versions: Collection[int],
    accepted: Collection[int],
) -> dict[int, _Edge]:
    edges = {window: _Edge("standing", pairs) for window, pairs in standings.items()}
    cuts = sorted({0, *standings, *level.steps, int(history.windows[-1]) + 1})
    for window in set(level.steps) - set(versions):
        place = cuts.index(window)
        if window not in standings:
            edges[window] = _Edge("accepted" if window in accepted else "level")
        elif window not in accepted:
            earlier, later = (
                history.between(*ends) for ends in pairwise(cuts[place - 1 : place + 2])
            )
            if _others_followed(history, standings[window], earlier, later):
                edges[window] = _Edge("standing")
    for collapse in level.collapses:
        if collapse.first > history.windows[0]:
            edges[collapse.first] = _Edge("collapse")
        if collapse.last < history.windows[-1]:
            edges[int(history.windows[history.windows > collapse.last][0])] = _Edge("recovery")
    return edges


def _others_followed(history: History, pairs: Integers, earlier: Integers, later: Integers) -> bool:
    """Pairs that change move the level too, so a step beside them needs the other pairs."""
    others = ~np.isin(np.arange(history.action_of_pair.size), pairs)
    contrast = history.contrast(later, earlier, TOLERANCE)
    return any(moved_beyond_luck(contrast, history, way, others) for way in (-1, 1))


def _power(history: History, series: LevelSeries, alpha: float) -> tuple[bool, float | None]:
    """Whether a change in mid-log could be seen at all, and about the least that would be.

    The second is a share of the mean reward, so it is None where that is too near zero.
    """
    threshold, scale = Thresholds.of(history, alpha).score, history.scale
    half = history.windows.size // 2
    contrast = history.contrast(history.windows[:half], history.windows[half:], TOLERANCE)
    weight, whole = contrast.weight, contrast.whole
    if weight.sum() < threshold**2:
        return False, None
    pooled = Pooled(*(column.sum() for column in contrast.pooled()))
    noise = (threshold + POWER_MARGIN) * np.sqrt(pooled.variance)
    needed = float(max(float(pooled.tolerated), float(pooled.selection)) + noise)
    level = float(weight @ np.abs(scale.to_own(whole.mean))) / scale.width
    if level > max(needed, 1e-9 * weight.sum()):
        return True, needed / level
    if min(series.rewards[:half].sum(), series.rewards[half:].sum()) > REWARDS_TO_MISS:
        return True, None
    # Gains and losses can average zero; then ask for a change the size of one reward's spread.
    return scale.low < 0 < scale.high and bool(weight @ np.sqrt(whole.variance) > needed), None


def _describe_changes(
    history: History, edges: Mapping[int, _Edge], versions: Collection[int]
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
    history: History, edge: _Edge, earlier: Integers, later: Integers, outage: bool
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
