"""Tabular learners that hold their policy fixed for a batch of rounds, then update."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]


class Learner(ABC):
    """Arrays are contexts × actions. Rewards are learned on a scale of 0 to 1."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.pulls = np.zeros(shape)
        self.earned = np.zeros(shape)

    @abstractmethod
    def propensities(self, rng: np.random.Generator) -> Floats:
        """The exact chance of each action in each context during the next batch."""

    def learn(self, pulls: Counts, reward_sums: Floats, bounds: tuple[float, float]) -> None:
        """Take in one batch, given as totals for each pair in the reward's own units."""
        low, high = bounds
        self.pulls += pulls.reshape(self.pulls.shape)
        self.earned += ((reward_sums - low * pulls) / (high - low)).reshape(self.pulls.shape)

    def _means(self) -> Floats:
        """Observed means. An action never tried ranks first, so each gets a turn."""
        return np.where(self.pulls > 0, self.earned / np.maximum(self.pulls, 1), np.inf)


class Uniform(Learner):
    def propensities(self, rng: np.random.Generator) -> Floats:
        return np.full(self.pulls.shape, 1 / self.pulls.shape[1])


class Greedy(Learner):
    def propensities(self, rng: np.random.Generator) -> Floats:
        return _share_among_best(self._means())


class EpsilonGreedy(Learner):
    def __init__(self, shape: tuple[int, ...], epsilon: float = 0.1) -> None:
        super().__init__(shape)
        self.epsilon = epsilon

    def propensities(self, rng: np.random.Generator) -> Floats:
        greedy = _share_among_best(self._means())
        return (1 - self.epsilon) * greedy + self.epsilon / len(greedy[0])


class Ucb(Learner):
    """UCB1, with the bonus scaled for a variance of at most ¼."""

    def propensities(self, rng: np.random.Generator) -> Floats:
        visits = self.pulls.sum(axis=1, keepdims=True)
        bonus = np.sqrt(np.log1p(visits) / (2 * np.maximum(self.pulls, 1)))
        return _share_among_best(self._means() + bonus)


class Thompson(Learner):
    """Beta-Bernoulli sampling. A batch is shared equally among a few draws of the posterior."""

    def __init__(self, shape: tuple[int, ...], draws: int = 2) -> None:
        super().__init__(shape)
        self.draws = draws

    def propensities(self, rng: np.random.Generator) -> Floats:
        size = (self.draws, *self.pulls.shape)
        samples = rng.beta(1 + self.earned, 1 + self.pulls - self.earned, size)
        return np.asarray(_share_among_best(samples).mean(axis=0))


LEARNERS: dict[str, type[Learner]] = {
    "epsilon_greedy": EpsilonGreedy,
    "thompson": Thompson,
    "ucb": Ucb,
    "greedy": Greedy,
    "uniform": Uniform,
}


def _share_among_best(scores: Floats) -> Floats:
    best = scores == scores.max(axis=-1, keepdims=True)
    return np.asarray(best / best.sum(axis=-1, keepdims=True))
