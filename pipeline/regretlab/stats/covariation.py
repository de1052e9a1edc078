"""Whether reward moves with something else inside cells: overall, for an action, or for a pair."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter, methodcaller
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from regretlab.stats.arrays import (
    Flags,
    Floats,
    Integers,
    blocks,
    chunks,
    each_once,
    end_to_end,
    places,
    ratio,
    sum_by,
)

# The keys that make one of a policy's groups of cells, and the share of α for such groups.
_OVERALL, _ACTION, _PAIR = (), ("action",), ("context", "action")
_SHARES_OF_ALPHA = {_OVERALL: 0.6, _ACTION: 0.3, _PAIR: 0.1}


@dataclass(frozen=True)
class Cells:
    """One entry per policy, window, context and action. A subclass adds the sums."""

    policy: Integers
    window: Integers
    context: Integers
    action: Integers

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*end_to_end(zip(*(part._columns for part in parts), strict=True)))

    @classmethod
    def blocks(cls, parts: Sequence[Self]) -> Iterator[Self]:
        """A few whole contexts at a time."""
        for entries in blocks(*(part.context for part in parts)):
            yield cls.joined([part.take(own) for part, own in zip(parts, entries, strict=True)])

    @property
    def keys(self) -> tuple[Integers, Integers, Integers, Integers]:
        return self.policy, self.window, self.context, self.action

    @property
    def _columns(self) -> list[Any]:
        return list(vars(self).values())

    def chunks(self) -> Iterator[Self]:
        for entries in chunks(self.policy.size):
            yield self.take(entries)

    def take(self, entries: Integers | slice) -> Self:
        pick = itemgetter(entries) if isinstance(entries, slice) else methodcaller("take", entries)
        return type(self)(*each_once(pick, self._columns))

    def where(self, chosen: Flags) -> Self:
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def groups(self, *keys: str) -> tuple[Integers, Integers]:
        """Each entry's group by policy and these keys, and one entry of each group."""
        return places(self.policy, *(getattr(self, key) for key in keys))

    def summed(self, *keys: str) -> Self:
        """By policy and these keys. The other keys are those of some member."""
        group, member = self.groups(*keys)
        sums = each_once(lambda column: sum_by(group, column), self._columns[len(self.keys) :])
        return type(self)(*(key[member] for key in self.keys), *sums)


@dataclass(frozen=True)
class Covariation(Cells):
    """How the reward r moves with some x. Every column adds up over cells."""

    total: Floats  # Σ (x − mean x) (r − mean r), near 0 if x says nothing about r
    variance: Floats  # of `total`, in that case
    deviation: Floats  # the root of one cell's variance
    skew_up: Floats  # the variance, times how far one unusual round raises `total`
    skew_down: Floats
    spread: Floats  # Σ (x − mean x)², so that total / spread is the slope of r on x
    innocent: Floats  # as much of `total` as the passing of time could explain
    weight: Floats
    lift: Floats  # the weight, times the move of x by which the slope's size is stated


@dataclass(frozen=True)
class Search:
    """One direction in which to look for a slope, with each policy's α.

    `luck` is how far, in standard deviations, a learner's reaction to its own rewards may push
    each cell that way. It adds up over cells, where noise cancels.
    """

    direction: int  # 1 or -1
    alpha: float
    luck: float = 0.0

    def terms(self, cells: Covariation) -> list[Floats]:
        excess = self.direction * cells.total - cells.innocent - self.luck * cells.deviation
        return [excess, cells.variance, cells.skew_up if self.direction > 0 else cells.skew_down]

    def needed(self, level: tuple[str, ...], tests: Integers) -> Floats:
        return np.asarray(-ndtri(self.alpha * _SHARES_OF_ALPHA[level] / np.maximum(tests, 1)))


@dataclass(frozen=True)
class Slope:
    """A slope that chance does not explain. `size` is in reward per round."""

    policy: int
    z: float
    size: float
    context: int | None  # None: in every context
    action: int | None  # None: of every action


def clear_slopes(
    parts: Iterable[Covariation], searches: Sequence[Search], is_minor: Flags
) -> list[Slope]:
    """Each policy's slope in all its cells, and the clearest of any action and of any pair.

    No context may be in two `parts`. A slope must survive the loss of any one minor window, so
    that one day's event does not decide. `is_minor` is policies × windows.
    """
    by_action, suspects, pairs = [], [], np.zeros(len(is_minor), np.intp)
    for part in parts:
        by_action.append(part.summed("action", "window"))
        group, member = part.groups(*_PAIR)
        pairs += np.bincount(part.policy[member], minlength=pairs.size)
        # More pairs will only raise the bar, so those that are under it now can be forgotten.
        passes = np.zeros(member.size, bool)
        for search in searches:
            z = _bernstein_z(*(sum_by(group, term) for term in search.terms(part)))
            passes |= z > search.needed(_PAIR, pairs)[part.policy[member]]
        suspects.append(part.where(passes[group]))
    actions = Covariation.joined(by_action).summed("action", "window")
    levels = [
        (_OVERALL, actions.summed("window"), np.ones_like(pairs)),
        (_ACTION, actions, np.bincount(actions.summed("action").policy)),
        (_PAIR, Covariation.joined(suspects), pairs),
    ]
    return [
        slope
        for search in searches
        for level, cells, tests in levels
        for slope in _clearest(cells, level, search, search.needed(level, tests), is_minor)
    ]


def _clearest(
    cells: Covariation, level: tuple[str, ...], search: Search, needed: Floats, is_minor: Flags
) -> Iterator[Slope]:
    """Of each policy's groups at this level, given one entry for each group and window."""
    group, member = cells.groups(*level)
    terms = search.terms(cells)
    whole = [sum_by(group, term) for term in terms]
    z, policies = _bernstein_z(*whole), cells.policy[member]
    minor = np.flatnonzero(is_minor[cells.policy, cells.window] & (z > needed[policies])[group])
    without = (total[group[minor]] - term[minor] for total, term in zip(whole, terms, strict=True))
    np.minimum.at(z, group[minor], _bernstein_z(*without))
    for policy in np.unique(policies[z > needed[policies]]):
        best = np.argmax(z * (policies == policy))
        own = cells.where(group == best)
        size = own.total.sum() / own.spread.sum() * own.lift.sum() / own.weight.sum()
        context, action = (int(getattr(own, key)[0]) if key in level else None for key in _PAIR)
        yield Slope(int(policy), float(z[best]), float(size), context, action)


def _bernstein_z(*sums: Floats) -> Floats:
    """A z that allows for skew, so that a few clicks or one large order are not taken as proof."""
    total, variance, weighted_jump = (np.maximum(column, 0.0) for column in sums)
    return ratio(total, np.sqrt(variance + ratio(weighted_jump, variance) * total / 3))
