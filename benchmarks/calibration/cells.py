"""Simulate straight to per-window totals, at a cost that does not grow with the rounds."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from benchmarks.calibration.rewards import Rewards
from regretlab.simulation.learners import Counts, Floats, Learner


@dataclass(frozen=True)
class Window:
    """The world during one window."""

    means: Floats  # contexts × actions
    mix: Floats  # each context's share of the rounds
    rounds: int


@dataclass(frozen=True)
class Cells:
    """One entry for each window and pair that was played. A pair is context × actions + action."""

    window: Counts
    pair: Counts
    rounds: Floats
    reward_sum: Floats
    reward_squares: Floats


def simulate_cells(
    rng: np.random.Generator,
    learner: Learner,
    rewards: Rewards,
    windows: Iterable[Window],
    batches: int = 1,
) -> Cells:
    """Let the learner play through the windows, updating `batches` times in each."""
    columns = []
    for index, window in enumerate(windows):
        totals = np.zeros((3, window.means.size))
        for batch in range(batches):
            rounds = (window.rounds + batch) // batches
            totals += _play_batch(rng, learner, rewards, window, rounds)
        played = np.flatnonzero(totals[0])
        columns.append((np.full(played.size, index), played, *totals[:, played]))
    return Cells(*(np.concatenate(column) for column in zip(*columns, strict=True)))


def _play_batch(
    rng: np.random.Generator, learner: Learner, rewards: Rewards, window: Window, rounds: int
) -> Floats:
    visits = rng.multinomial(rounds, window.mix)
    pulls = rng.multinomial(visits, learner.propensities(rng)).ravel()
    played = np.flatnonzero(pulls)
    totals = np.zeros((3, pulls.size))
    totals[0] = pulls
    totals[1:, played] = rewards.draw_sums(rng, window.means.ravel()[played], pulls[played])
    learner.learn(pulls, totals[1], rewards.bounds)
    return totals
