"""Whether reward moves with something else inside cells: overall, for an action, or for a pair."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from regretlab.stats.arrays import Floats, Integers

_SHARES_OF_ALPHA = {"overall": 0.6, "action": 0.3, "pair": 0.1}


@dataclass(frozen=True)
class Covariation:
    """How the reward r moves with some x. One entry per cell."""

    window: Integers
    context: Integers
    action: Integers
    total: Floats  # Σ (x − mean x) (r − mean r), near 0 if x says nothing about r
    variance: Floats  # of `total`, in that case
    jump_up: Floats  # how far one unusual round raises `total`
    jump_down: Floats
    spread: Floats  # Σ (x − mean x)², so that total / spread is the slope of r on x
    innocent: Floats  # as much of `total` as the passing of time could explain


@dataclass(frozen=True)
class Search:
    """One direction in which to look for a slope.

    `luck` is how far, in standard deviations, a learner's reaction to its own rewards may push
    each cell that way. It adds up over cells, where noise cancels. A slope must also survive the
    loss of any one of `minor_windows`, so that one day's event does not decide.
    """

    direction: int  # 1 or -1
    alpha: float
    luck: float
    minor_windows: Integers


@dataclass(frozen=True)
class Slope:
    """A slope that chance does not explain, and the cells that show it."""

    z: float
    value: float
    cells: Integers
    context: int | None  # None: in every context
    action: int | None  # None: of every action


def places(*keys: Integers) -> Integers:
    """A number from 0 for each distinct combination of the keys, in their order."""
    if not keys[0].size:
        return keys[0]
    flat = np.ravel_multi_index(keys, [int(key.max()) + 1 for key in keys])
    if flat.max() < 8 * flat.size:  # counting is then much quicker than sorting
        return np.asarray(np.cumsum(np.bincount(flat) > 0)[flat] - 1)
    return np.unique(flat, return_inverse=True)[1]


def clear_slopes(cells: Covariation, search: Search) -> list[Slope]:
    """The slope of all cells together, and the clearest of any action and of any pair."""
    if not cells.total.size:
        return []
    groups = {
        "overall": np.zeros_like(cells.action),
        "action": places(cells.action),
        "pair": places(cells.context, cells.action),
    }
    slopes = []
    for level, group in groups.items():
        needed = float(-ndtri(search.alpha * _SHARES_OF_ALPHA[level] / (group.max() + 1)))
        z = _weakest_z(cells, group, search, needed)
        if z.max() > needed:
            own = np.flatnonzero(group == z.argmax())
            slopes.append(
                Slope(
                    z=float(z.max()),
                    value=float(cells.total[own].sum() / cells.spread[own].sum()),
                    cells=own,
                    context=int(cells.context[own[0]]) if level == "pair" else None,
                    action=None if level == "overall" else int(cells.action[own[0]]),
                )
            )
    return slopes


def _weakest_z(cells: Covariation, group: Integers, search: Search, needed: float) -> Floats:
    """Each group's z; if that is enough, the least that remains without one minor window."""
    excess = search.direction * cells.total - cells.innocent - search.luck * np.sqrt(cells.variance)
    jump = cells.jump_up if search.direction > 0 else cells.jump_down
    terms = (excess, cells.variance, cells.variance * jump)
    whole = np.array([np.bincount(group, term) for term in terms], float)
    z = _bernstein_z(whole)
    chosen = np.flatnonzero(np.isin(cells.window, search.minor_windows) & (z[group] > needed))
    key = group[chosen] * (int(cells.window.max()) + 1) + cells.window[chosen]
    _, first, part = np.unique(key, return_index=True, return_inverse=True)
    owner = group[chosen][first]
    parts = np.array([np.bincount(part, term[chosen]) for term in terms])
    np.minimum.at(z, owner, _bernstein_z(whole[:, owner] - parts))
    return z


def _bernstein_z(sums: Floats) -> Floats:
    """A z that allows for skew, so that a few clicks or one large order are not taken as proof."""
    total, variance, weighted_jump = np.maximum(sums, 0.0)
    jump = np.divide(weighted_jump, variance, out=np.zeros_like(total), where=variance > 0)
    error = np.sqrt(variance + jump * total / 3)
    return np.asarray(np.divide(total, error, out=np.zeros_like(total), where=error > 0))
