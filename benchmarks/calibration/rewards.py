"""Reward distributions, each set by its mean. All can draw single rounds or a cell's sums."""

from typing import Protocol

import numpy as np

from regretlab.simulation.learners import Counts, Floats


class Rewards(Protocol):
    @property
    def bounds(self) -> tuple[float, float]: ...

    def draw(self, rng: np.random.Generator, means: Floats) -> Floats:
        """One reward for each mean."""

    def draw_sums(
        self, rng: np.random.Generator, means: Floats, rounds: Counts
    ) -> tuple[Floats, Floats]:
        """The sum of `rounds` rewards for each mean, and the sum of their squares."""


class Clicks:
    bounds = (0.0, 1.0)

    def draw(self, rng: np.random.Generator, means: Floats) -> Floats:
        return (rng.random(means.size) < means).astype(np.float64)

    def draw_sums(
        self, rng: np.random.Generator, means: Floats, rounds: Counts
    ) -> tuple[Floats, Floats]:
        clicks = rng.binomial(rounds, means).astype(np.float64)
        return clicks, clicks


class Ratings:
    """One to five stars: one, plus four coin flips."""

    bounds = (1.0, 5.0)

    def draw(self, rng: np.random.Generator, means: Floats) -> Floats:
        return 1 + rng.binomial(4, (means - 1) / 4).astype(np.float64)

    def draw_sums(
        self, rng: np.random.Generator, means: Floats, rounds: Counts
    ) -> tuple[Floats, Floats]:
        stars = np.arange(1.0, 6.0)
        heads = (means[:, None] - 1) / 4
        chances = np.array([1, 4, 6, 4, 1]) * heads ** (stars - 1) * (1 - heads) ** (5 - stars)
        counts = rng.multinomial(rounds, chances).astype(np.float64)
        return counts @ stars, counts @ stars**2


class Revenue:
    """Nothing, or a purchase at a skewed price that averages 29.2. The mean sets how often."""

    bounds = (0.0, 500.0)
    prices = np.array([5.0, 15.0, 40.0, 120.0, 500.0])
    shares = np.array([0.35, 0.35, 0.22, 0.07, 0.01])
    mean_price = float(prices @ shares)

    def draw(self, rng: np.random.Generator, means: Floats) -> Floats:
        bought = rng.random(means.size) < means / self.mean_price
        return np.where(bought, rng.choice(self.prices, means.size, p=self.shares), 0.0)

    def draw_sums(
        self, rng: np.random.Generator, means: Floats, rounds: Counts
    ) -> tuple[Floats, Floats]:
        counts = rng.multinomial(rng.binomial(rounds, means / self.mean_price), self.shares)
        return counts @ self.prices, counts @ self.prices**2
