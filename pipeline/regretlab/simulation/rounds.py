"""Simulate a log round by round, a day at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from regretlab.simulation.learners import Counts, Floats, Learner

MICROSECONDS_A_DAY = 86_400_000_000
FIRST_DAY = date(2026, 3, 2)  # a Monday


@dataclass
class World:
    """Rewards are clicks. Change `means` between days to simulate drift."""

    segments: Sequence[str]
    contexts: Sequence[str]
    actions: Sequence[str]
    means: Floats  # contexts × actions

    def oracle(self) -> pa.Table:
        """The μ table: context, action, mu."""
        context, action = np.divmod(np.arange(self.means.size), len(self.actions))
        return pa.table(
            {
                "context": _labels(self.contexts, context),
                "action": _labels(self.actions, action),
                "mu": self.means.flatten(),
            }
        )


@dataclass
class Policy:
    """A learner and the contexts that it meets. Change `mix` between days to shift those."""

    name: str
    learner: Learner
    mix: Floats  # weights, segments × contexts


@dataclass
class Simulation:
    """Policies share the traffic equally, and keep what they have learned from day to day."""

    world: World
    policies: Sequence[Policy]
    rng: np.random.Generator
    batches: int = 1  # updates of each learner a day
    by_quota: bool = False  # meet each mix exactly, as a stratified experiment does
    day: date = FIRST_DAY  # the next day to be played

    def next_day(self, rounds: int) -> pa.Table:
        """Rounds in time order: timestamp, policy, segment, context, action, reward, propensity."""
        policy = self.rng.permutation(rounds) % len(self.policies)
        stratum, pair = np.empty((2, rounds), dtype=np.int64)
        reward, propensity = np.empty((2, rounds))
        for index, player in enumerate(self.policies):
            own = np.flatnonzero(policy == index)
            stratum[own] = self._visitors(player.mix, own.size)
            for rows in np.array_split(own, self.batches):
                context = stratum[rows] % len(self.world.contexts)
                pair[rows], reward[rows], propensity[rows] = self._play(player.learner, context)
        context, action = np.divmod(pair, len(self.world.actions))
        columns = {
            "timestamp": self._timestamps(rounds),
            "policy": _labels([player.name for player in self.policies], policy),
            "segment": _labels(self.world.segments, stratum // len(self.world.contexts)),
            "context": _labels(self.world.contexts, context),
            "action": _labels(self.world.actions, action),
            "reward": reward,
            "propensity": propensity,
        }
        self.day += timedelta(days=1)
        return pa.table(columns)

    def _visitors(self, mix: Floats, rounds: int) -> Counts:
        shares = mix.ravel() / mix.sum()
        if self.by_quota:
            served = np.floor(np.cumsum(shares[:-1]) * rounds + self.rng.random())
            counts = np.diff(served.astype(np.int64), prepend=0, append=rounds)
        else:
            counts = self.rng.multinomial(rounds, shares)
        return self.rng.permutation(np.repeat(np.arange(shares.size), counts))

    def _play(self, learner: Learner, context: Counts) -> tuple[Counts, Floats, Floats]:
        chances = learner.propensities(self.rng)
        pulls = self.rng.multinomial(np.bincount(context, minlength=len(chances)), chances).ravel()
        # Deal each context's pulls to its rounds, in random order.
        pair = np.empty_like(context)
        dealt = np.argsort(context + self.rng.random(context.size) / 2)
        pair[dealt] = np.repeat(np.arange(pulls.size), pulls)
        reward = (self.rng.random(pair.size) < self.world.means.ravel()[pair]).astype(np.float64)
        earned = np.bincount(pair, reward, pulls.size).astype(np.float64)
        learner.learn(pulls, earned, (0.0, 1.0))
        return pair, reward, chances.ravel()[pair]

    def _timestamps(self, rounds: int) -> pa.Array:
        midnight = (self.day - date(1970, 1, 1)).days * MICROSECONDS_A_DAY
        offsets = np.sort(self.rng.integers(MICROSECONDS_A_DAY, size=rounds))
        return pa.array(midnight + offsets, pa.timestamp("us", "UTC"))


def _labels(names: Sequence[str], index: Counts) -> pa.Array:
    return pa.array(names, pa.string()).take(index)
