"""The sums from which `hidden_context` is tested, and the covariations that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regretlab.stats.arrays import Floats, each_once, places, sum_by
from regretlab.stats.covariation import Cells, Covariation

_RHYTHM = 0.5  # how much of itself the level of reward may gain or lose within a window
_ROUNDING = 1e-9  # of a sum of squares: less scatter than this is the sum's own error


@dataclass(frozen=True)
class Sums(Cells):
    """One entry per policy, window, context and action, with row weight w and reward r."""

    rounds: Floats
    weight: Floats  # Σ w
    reward_sum: Floats  # Σ w r
    weight_w2: Floats  # Σ w²
    reward_sum_w2: Floats  # Σ w² r
    reward_squares_w2: Floats  # Σ w² r²

    def reward_scatter(self, centre: Floats | float) -> Floats:
        return _scatter(self.weight_w2, self.reward_sum_w2, self.reward_squares_w2, centre)


@dataclass(frozen=True)
class PlayedCells(Sums):
    """Sums over all rounds."""

    mu_sum: Floats  # Σ w μ
    regret: Floats

    def by_context(self) -> tuple[Sums, Sums]:
        """With the actions added up, as action 0; and the same if every round had earned its μ."""
        place, member = places(self.window, self.context, self.policy)
        keys = (self.policy[member], self.window[member], self.context[member], member * 0)
        mu_sum, mu = self.mu_sum, self.mu_sum / self.weight
        mu_sum_w2 = mu_sum if self.weight is self.weight_w2 else self.weight_w2 * mu
        columns = [self.rounds, self.weight, self.reward_sum, self.weight_w2, self.reward_sum_w2]
        columns += [self.reward_squares_w2, mu_sum, mu_sum_w2, mu_sum_w2 * mu]
        sums = each_once(lambda column: sum_by(place, column), columns)
        earned, (total, total_w2, squares) = Sums(*keys, *sums[:6]), sums[6:]
        expected = replace(
            earned, reward_sum=total, reward_sum_w2=total_w2, reward_squares_w2=squares
        )
        return earned, expected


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
    def of(cls, parts: Sequence[PlayedCells], bounds: tuple[float, float]) -> Self:
        """Bounds may be loose, so twice the size-weighted mean reward stands in where smaller."""
        low, high = bounds
        origin = min(max(0.0, low), high)
        reward = weight = total = scatter = 0.0
        for part in (chunk for cells in parts for chunk in cells.chunks()):
            reward, weight = reward + part.reward_sum.sum(), weight + part.weight.sum()
            total += float((part.reward_sum_w2 - origin * part.weight_w2).sum())
            scatter += float(part.reward_scatter(origin).sum())
        mean = float(reward / weight)
        large = 2 * scatter / abs(total) if total else high - low
        return cls(min(large, high - mean), min(large, mean - low))


def with_propensity(cells: PropensityCells, tails: Tails) -> Covariation:
    """Reward against the propensity, in cells of several rounds.

    While a policy learns, its propensities trend through a window, and so may the level of reward.
    Two straight lines that rise by a and b have the covariance a b / 12, which proves nothing.
    """
    p = cells.propensity_sum / cells.weight
    p_scatter = cells.propensity_scatter()
    r_scatter = cells.reward_scatter(cells.reward_sum / cells.weight)
    row = cells.weight_w2 / cells.weight
    reach = np.sqrt(p_scatter) / row
    up, down = _jumps(np.minimum(1 - p, reach), np.minimum(p, reach), row, r_scatter, tails)
    variance = p_scatter * r_scatter / cells.weight_w2 * cells.rounds / (cells.rounds - 1)
    return Covariation(
        *cells.keys,
        total=(cells.reward_propensity - p * cells.reward_sum) * (r_scatter > 0),
        variance=variance,
        deviation=np.sqrt(variance),
        skew_up=variance * up,
        skew_down=variance * down,
        spread=p_scatter / row,
        innocent=_RHYTHM * np.abs(cells.reward_sum) * _step(cells, p) / 12,
        weight=cells.weight,
        # Over all rounds of a context, not just those that played it, p averages its harmonic mean.
        lift=cells.propensity_sum - cells.weight**2 / cells.inverse,
    )


def _step(cells: PropensityCells, p: Floats) -> Floats:
    """How far each pair's mean propensity is from that of its window before, or else after."""
    pair, _ = places(cells.policy, cells.context, cells.action)
    _, order = places(pair, cells.window)
    same_pair = np.diff(pair[order]) == 0
    steps = np.abs(np.diff(p[order])) * same_pair
    step = np.zeros_like(p)
    step[order[:-1]] = steps
    step[order[1:]] = np.where(same_pair, steps, step[order[1:]])
    return step


def with_policy(cells: Sums, tails: Tails, design_effect: float) -> Covariation:
    """Reward against being the entry's policy, where others played its pair in its window too."""
    place, _ = places(cells.window, cells.context, cells.action)
    columns = (cells.rounds, cells.weight, cells.reward_sum, cells.weight_w2)
    rounds, weight, reward, squared = each_once(lambda column: sum_by(place, column), columns)
    mean = reward / weight
    scatter = sum_by(place, cells.reward_scatter(mean.take(place)))
    share = cells.weight / weight.take(place)
    kept = np.flatnonzero((share < 1) & (scatter > 0).take(place))
    cells, place, share = cells.take(kept), place.take(kept), share.take(kept)
    rounds, weight, squared, scatter = each_once(
        lambda column: column.take(place), (rounds, weight, squared, scatter)
    )
    rest = 1 - share
    x_scatter = cells.weight_w2 * rest**2 + (squared - cells.weight_w2) * share**2
    variance = x_scatter * scatter / squared * rounds / (rounds - 1) * design_effect
    up, down = _jumps(rest, share, squared / weight, scatter, tails)
    spread = cells.weight * rest
    return Covariation(
        *cells.keys,
        total=cells.reward_sum - cells.weight * mean.take(place),
        variance=variance,
        deviation=np.sqrt(variance),
        skew_up=variance * up,
        skew_down=variance * down,
        spread=spread,
        innocent=np.zeros(kept.size),
        weight=spread,
        lift=spread,  # x is 0 or 1, so the slope is itself the difference of means
    )


def _jumps(
    x_above: Floats, x_below: Floats, row_weight: Floats, r_scatter: Floats, tails: Tails
) -> tuple[Floats, Floats]:
    """How far one round can raise and lower Σ w (x − mean x) (r − mean r)."""
    reach = np.sqrt(r_scatter)
    above, below = (np.minimum(row_weight * tail, reach) for tail in (tails.above, tails.below))
    up = np.maximum(x_above * above, x_below * below)
    return up, np.maximum(x_below * above, x_above * below)


def _scatter(count: Floats, total: Floats, squares: Floats, centre: Floats | float) -> Floats:
    """Σ w² (x − centre)², from Σ w², Σ w² x and Σ w² x²."""
    scatter = squares - 2 * centre * total + centre**2 * count
    return scatter * (scatter > _ROUNDING * squares)
