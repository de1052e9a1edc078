"""When pairs changed against each other, whatever the level that they share was doing."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from regretlab.stats._change_search import Thresholds, moved_pairs, strongest_contrast
from regretlab.stats._contrast import Contrast
from regretlab.stats._evidence import EDGE
from regretlab.stats._history import History
from regretlab.stats.arrays import Floats, Integers

MOST_DEPARTURES = 30  # each costs a pass over the log
LOWEST_FACTOR = 1e-9


@dataclass(frozen=True)
class _Departure:
    """Some pairs differ in a run of windows from what they are in the rest of a stretch."""

    pairs: Integers  # most evidence first
    steps: dict[
        int, Floats
    ]  # by the first window of each new regime, how far the pairs moved there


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
    found = strongest_contrast(levelled, thresholds)
    if found is None:
        return None
    part, tolerance = found
    others = np.setdiff1d(logged.windows, part)
    relative, absolute = (one.contrast(part, others, tolerance) for one in (levelled, logged))
    pairs = moved_pairs(levelled, relative, thresholds)
    # When one large pair falls it pulls the level down, and all the others seem to rise. So the
    # logged rewards have their say, and the shorter account is taken.
    plain = moved_pairs(logged, absolute, thresholds)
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
