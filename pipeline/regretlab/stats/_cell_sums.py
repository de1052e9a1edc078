"""The sums from which `hidden_context` is tested, and the covariations that they give."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from regretlab.stats._covariation import Covariation, places
from regretlab.stats.arrays import Floats, Integers

_RHYTHM = 0.5  # how much of itself the level of reward may gain or lose within a window
_ROUNDING = 1e-9  # of a sum of squares: less scatter than this is the sum's own error


@dataclass(frozen=True)
class Sums:
    """One entry per policy, window, context and action, with row weight w and reward r."""

    policy: Integers
    window: Integers
    context: Integers
    action: Integers
    rounds: Floats
    weight: Floats  # Σ w
    reward_sum: Floats  # Σ w r
    weight_w2: Floats  # Σ w²
    reward_sum_w2: Floats  # Σ w² r
    reward_squares_w2: Floats  # Σ w² r²

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        if chosen.all():
            return self
        rows = np.flatnonzero(chosen)
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    def reward_scatter(self, centre: Floats | float) -> Floats:
        return _scatter(self.weight_w2, self.reward_sum_w2, self.reward_squares_w2, centre)


@dataclass(frozen=True)
class PlayedCells(Sums):
    """Sums over all rounds."""

    mu: Floats
    regret: Floats

    def expected(self) -> Self:
        """As if every round had earned its μ."""
        return replace(
            self,
            reward_sum=self.weight * self.mu,
            reward_sum_w2=self.weight_w2 * self.mu,
            reward_squares_w2=self.weight_w2 * self.mu**2,
        )

    def by_context(self) -> Sums:
        """With the actions added up, as action 0."""
        place = places(self.policy, self.window, self.context)
        member = _members(place)
        keys = (self.policy[member], self.window[member], self.context[member], member * 0)
        sums = (np.bincount(place, getattr(self, f.name)) for f in fields(Sums)[len(keys) :])
        return Sums(*keys, *np.array(list(sums), float))


@dataclass(frozen=True)
class PropensityCells(Sums):
    """Sums over the rounds that have a usable propensity p."""

    propensity_sum: Floats  # Σ w p
    propensity_sum_w2: Floats  # Σ w² p
    propensity_squares_w2: Floats  # Σ w² p²
    reward_propensity: Floats  # Σ w r p
    inverse: Floats  # Σ w / p

    def propensity_scatter(self) -> Floats:
        mean = self.propensity_sum / self.weight
        return _scatter(self.weight_w2, self.propensity_sum_w2, self.propensity_squares_w2, mean)


@dataclass(frozen=True)
class Tails:
    """How far above and below the mean an unusual reward lies, which sets how skewed sums are."""

    above: float
    below: float

    @classmethod
    def of(cls, cells: PlayedCells, bounds: tuple[float, float]) -> Self:
        """Bounds may be loose, so twice the size-weighted mean reward stands in where smaller."""
        low, high = bounds
        origin = min(max(0.0, low), high)
        mean = float(cells.reward_sum.sum() / cells.weight.sum())
        total = abs(float((cells.reward_sum_w2 - origin * cells.weight_w2).sum()))
        large = 2 * float(cells.reward_scatter(origin).sum()) / total if total else high - low
        return cls(min(large, high - mean), min(large, mean - low))


def with_propensity(cells: PropensityCells, tails: Tails) -> Covariation:
    """Reward against the propensity, in one policy's cells of several rounds.

    While a policy learns, its propensities trend through a window, and so may the level of reward.
    Two straight lines that rise by a and b have the covariance a b / 12, which proves nothing.
    """
    p = cells.propensity_sum / cells.weight
    p_scatter = cells.propensity_scatter()
    r_scatter = cells.reward_scatter(cells.reward_sum / cells.weight)
    row = cells.weight_w2 / cells.weight
    reach = np.sqrt(p_scatter) / row
    up, down = _jumps(np.minimum(1 - p, reach), np.minimum(p, reach), row, r_scatter, tails)
    return Covariation(
        cells.window,
        cells.context,
        cells.action,
        total=np.where(r_scatter > 0, cells.reward_propensity - p * cells.reward_sum, 0.0),
        variance=p_scatter * r_scatter / cells.weight_w2 * cells.rounds / (cells.rounds - 1),
        jump_up=up,
        jump_down=down,
        spread=p_scatter / row,
        innocent=_RHYTHM * np.abs(cells.reward_sum) * _step(cells, p) / 12,
    )


def _step(cells: PropensityCells, p: Floats) -> Floats:
    """How far each pair's mean propensity is from that of its window before, or else after."""
    order = np.lexsort((cells.window, cells.action, cells.context))
    same_pair = (np.diff(cells.action[order]) == 0) & (np.diff(cells.context[order]) == 0)
    steps = np.abs(np.diff(p[order])) * same_pair
    step = np.zeros_like(p)
    step[order[:-1]] = steps
    step[order[1:]] = np.where(same_pair, steps, step[order[1:]])
    return step


def with_policy(cells: Sums, place: Integers, policy: int, tails: Tails) -> Covariation:
    """Reward against being this policy's round, in each place where it and others have rounds."""
    own = cells.policy == policy
    mine, weight = np.bincount(place, cells.weight * own), np.bincount(place, cells.weight)
    share = mine / weight
    x = own - share[place]
    scatter = cells.reward_scatter((np.bincount(place, cells.reward_sum) / weight)[place])
    kept = (share > 0) & (share < 1) & (np.bincount(place, scatter) > 0)
    terms = (cells.rounds, cells.weight_w2, scatter, cells.weight_w2 * x**2, cells.reward_sum * x)
    sums: Floats = np.array([np.bincount(place, term)[kept] for term in terms], float)
    rounds, squared, r_scatter, x_scatter, total = sums
    member = _members(place)[kept]
    up, down = _jumps(1 - share[kept], share[kept], squared / weight[kept], r_scatter, tails)
    return Covariation(
        cells.window[member],
        cells.context[member],
        cells.action[member],
        total=total,
        variance=x_scatter * r_scatter / squared * rounds / (rounds - 1),
        jump_up=up,
        jump_down=down,
        spread=(mine * (1 - share))[kept],
        innocent=np.zeros_like(total),
    )


def _members(place: Integers) -> Integers:
    """One entry of each place."""
    member = np.zeros(place.max(initial=-1) + 1, np.int64)
    member[place] = np.arange(place.size)
    return member


def _jumps(
    x_above: Floats, x_below: Floats, row_weight: Floats, r_scatter: Floats, tails: Tails
) -> tuple[Floats, Floats]:
    """How far one round can raise and lower Σ w (x − mean x) (r − mean r)."""
    above, below = (
        np.minimum(row_weight * tail, np.sqrt(r_scatter)) for tail in (tails.above, tails.below)
    )
    up = np.maximum(x_above * above, x_below * below)
    return up, np.maximum(x_below * above, x_above * below)


def _scatter(count: Floats, total: Floats, squares: Floats, centre: Floats | float) -> Floats:
    """Σ w² (x − centre)², from Σ w², Σ w² x and Σ w² x²."""
    scatter = squares - 2 * centre * total + centre**2 * count
    return np.where(scatter > _ROUNDING * squares, scatter, 0.0)
