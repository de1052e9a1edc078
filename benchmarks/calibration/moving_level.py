"""Cases for the intervals on an estimated μ, while play shifts and the level of reward moves."""

from dataclasses import dataclass

import numpy as np

from benchmarks.calibration.case import for_each
from benchmarks.calibration.timing import DAYS, LOGS_A_RUN, RAMP
from regretlab.stats.arrays import Floats
from regretlab.stats.chances import chances_of_being_best, intervals
from regretlab.stats.moving_level import exposure
from regretlab.stats.pooling import PairTotals, at_the_mean_level, pooled_estimates


@dataclass(frozen=True)
class Shifting:
    """A bandit that moves from the first action to the last, while rewards fall by 30%."""

    contexts: int
    actions: int
    spread: float  # of the actions' standings

    def __str__(self) -> str:
        apart = f"{self.spread:.0%} apart" if self.spread else "all equal"
        return f"{self.contexts} × {self.actions} pairs, {apart}, play shifts as rewards fall 30%"

    def fit(self, rng: np.random.Generator) -> tuple[Floats, ...]:
        """The true μ, and the estimate's interval and chance, as contexts × actions."""
        shape = self.contexts, self.actions
        truth = rng.uniform(0.1, 0.3, (self.contexts, 1)) * rng.lognormal(0, self.spread, shape)
        shares = np.full((self.actions, DAYS), 0.1 / self.actions)
        shares[0], shares[-1] = shares[0] + 0.9 * (1 - RAMP), shares[-1] + 0.9 * RAMP
        rounds = rng.poisson(6000 / self.contexts * shares, (*shape, DAYS)).reshape(-1, DAYS)
        rounds[rounds.sum(axis=1) == 0, 0] = 1
        levels = np.linspace(1.18, 0.82, DAYS)
        clicks = rng.binomial(rounds, np.outer(truth, levels).clip(0, 1))
        pair, window = where = np.nonzero(rounds)
        context, action = np.divmod(np.arange(truth.size), self.actions)
        met = exposure(window, pair, rounds[where], clicks[where], action, clicks.sum())
        totals = PairTotals(
            context, action, *(1.0 * one.sum(1) for one in (rounds, clicks, clicks))
        )
        means, errors = pooled_estimates(at_the_mean_level(totals, met, 0), (0, 1))
        found = *intervals(means, errors, (0, 1)), chances_of_being_best(context, means, errors)
        return truth, *(one.reshape(shape) for one in found)

    def covered(self, rng: np.random.Generator) -> float:
        fits = [self.fit(rng) for _ in range(LOGS_A_RUN)]
        return np.mean([(low <= truth) & (truth <= high) for truth, low, high, _ in fits])

    def overconfidence(self, rng: np.random.Generator) -> float:
        fits = [self.fit(rng) for _ in range(LOGS_A_RUN)]
        return np.mean([one.max(1) - (one.argmax(1) == truth.argmax(1)) for truth, *_, one in fits])

    def advised(self, rng: np.random.Generator) -> float:
        _, low, high, _ = self.fit(rng)
        return (low.max(axis=1) > high.min(axis=1)).any()


APART = [Shifting(1, 2, 0.05), Shifting(20, 5, 0.2), Shifting(200, 5, 0.2)]

CASES = [
    *for_each("Interval on an estimated μ covers it", Shifting.covered, APART, at_least=0.93),
    *for_each(
        "Top chance_best, less the share it is right", Shifting.overconfidence, APART, at_most=0.05
    ),
    *for_each(
        "An estimate sets any action clearly below another",
        Shifting.advised,
        [Shifting(1, 2, 0), Shifting(20, 5, 0)],
        at_most=0.05,
    ),
]
