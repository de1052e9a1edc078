"""Cases for two policies whose rounds differ in ways that no context shows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from benchmarks.calibration.case import for_each
from regretlab.stats.arrays import Floats, places, sum_by
from regretlab.stats.footing import outages, random_play, uneven_rejects
from regretlab.stats.groups import Aligned, Groups, Plan, align_at_once

CONTEXTS = 20


@dataclass(frozen=True)
class World:
    """Policy a is ε-greedy. Policy b is too, or else softmax, and also knows each user's taste."""

    note: str
    rounds: int = 200_000
    actions: int = 5
    rate: float = 0.1
    exploration: tuple[float, float] = (0.2, 0.2)
    softness: float | None = None
    cells: int = 14  # segments times windows
    decimals: int = 15
    kept_zeros: float = 1.0
    revenue: bool = False
    easier: float = 1.0  # b's users
    share_of_b: float | None = None  # or else a ramp
    start_of_b: float = 1.0  # its standing at first, which rises evenly to 1
    news: float = 0.0  # how far its standing varies from cell to cell, in logs
    kept_rewards: float = 1.0  # b's, in the fifth cell
    lost: tuple[float, float] = (0.0, 0.0)

    def __str__(self) -> str:
        return self.note

    def table(self, rng: np.random.Generator, *, as_random: bool = False) -> Aligned:
        size, row = self.rounds, np.arange(self.rounds)
        cell = rng.integers(self.cells, size=size)
        is_b = rng.random(size) < (self.share_of_b or 0.1 + 0.8 * cell / self.cells)
        known = rng.lognormal(0, 0.3, (CONTEXTS, self.actions))[rng.integers(CONTEXTS, size=size)]
        means = known * rng.uniform(0.5, 1.5, known.shape)
        beliefs = np.where(is_b[:, None], means, known)
        exploring = np.take(self.exploration, is_b * 1)[:, None]
        chances = (
            np.eye(self.actions)[beliefs.argmax(1)] * (1 - exploring) + exploring / self.actions
        )
        if self.softness:
            chances[is_b] = softmax(beliefs[is_b] / self.softness, axis=1)
        action = (chances.cumsum(axis=1) > rng.random(size)[:, None]).argmax(axis=1)
        standing = np.linspace(self.start_of_b, 1, self.cells) * self.easier
        standing *= rng.lognormal(0, self.news, self.cells) if self.news else 1
        standing[4] *= self.kept_rewards
        level = self.rate * (1 + cell / self.cells / 2) * np.where(is_b, standing[cell], 1)
        reward = (rng.random(size) < level * means[row, action]) * 1.0
        reward *= rng.lognormal(0, 1, size) if self.revenue else 1
        weight = np.where(reward > 0, 1, 1 / self.kept_zeros)
        weight *= rng.random(size) * weight < 1
        propensity = chances[row, action].round(self.decimals).clip(10.0**-self.decimals)
        inverse = weight / propensity if as_random else weight
        terms: dict[str, Floats] = {
            "rounds": (weight > 0) * 1.0,
            "lost": (rng.random(size) < np.take(self.lost, is_b * 1) * 2 * cell / self.cells) * 1.0,
            "weight": inverse,
            "due": inverse,
            "reward_sum": inverse * reward,
            "weight_w2": inverse**2,
            "reward_sum_w2": inverse**2 * reward,
            "reward_squares_w2": (inverse * reward) ** 2,
        }
        entry, one = places(is_b * 1, cell)
        sums = {name: sum_by(entry, values) for name, values in terms.items()}
        groups = Groups(2, is_b[one] * 1, cell[one], sums)
        return align_at_once(groups, Plan.of(np.array([0]), np.array([1]))).shared


def _differs(world: World, rng: np.random.Generator) -> float:
    return random_play(world.table(rng, as_random=True))["random_play_gap"][0] != 0


def _is_uneven(world: World, rng: np.random.Generator) -> float:
    return uneven_rejects(world.table(rng))["bias_by_rejects"][0] != 0


def _has_outage(world: World, rng: np.random.Generator) -> float:
    return outages(world.table(rng))["bias_by_outage"][0] != 0


_FAIR = [
    World("ε = 0.2"),
    World("ε = 0.01 against 0.5", exploration=(0.01, 0.5)),
    World("5,000 rounds, 20 actions, 1% clicks", 5_000, 20, 0.01, (0.05, 1)),
    World("ten rounds in a segment and window", exploration=(0.05, 0.5), cells=20_000),
    World("softmax, with propensities down to 1e-6", softness=0.1),
    World("softmax, rounded to three decimals", softness=0.2, decimals=3),
    World("a tenth of non-clicks kept", rate=0.02, exploration=(0.05, 0.5), kept_zeros=0.1),
    World("revenue", rate=0.04, exploration=(0.05, 0.5), revenue=True),
]
_FOUND = "Random play shows that one policy's users are easier"
_OUTAGE, _CANARY = "Lost rewards are found in a tenth of the traffic", {"share_of_b": 0.1}
CASES = [
    *for_each("Random play is said to differ on a fair split", _differs, _FAIR, at_most=0.02),
    *for_each(_FOUND, _differs, [World("by 25%, ε = 0.2", easier=1.25)], at_least=0.95),
    *for_each(
        _FOUND,
        _differs,
        [
            World("by 10%, ε = 0.2", easier=1.1),
            World("by 10%, ε = 0.2, 2 million rounds", 2_000_000, easier=1.1),
            World("by 25%, ε = 0.02", exploration=(0.02, 0.02), easier=1.25),
        ],
    ),
    *for_each(
        "One policy is said to have had an outage",
        _has_outage,
        [
            World("a ramp"),
            World("hourly windows", cells=336),
            World("1% of the traffic, and revenue", share_of_b=0.01, revenue=True),
            World("a tenth of non-clicks kept", rate=0.02, kept_zeros=0.1),
            World("a learner that starts at a fifth of its end", start_of_b=0.2),
            World("a lead that varies by 30% from day to day", news=0.3),
        ],
        at_most=0.02,
    ),
    *for_each(
        _OUTAGE,
        _has_outage,
        [World("all of one day in 14", **_CANARY, kept_rewards=0)],
        at_least=0.95,
    ),
    *for_each(_OUTAGE, _has_outage, [World("half of that day", **_CANARY, kept_rewards=0.5)]),
    *for_each(
        "Rejects are called uneven",
        _is_uneven,
        [World("both lose 2%, and more as b's share grows", 50_000, lost=(0.02, 0.02))],
        at_most=0.02,
    ),
    *for_each(
        "Uneven rejects are found",
        _is_uneven,
        [World("1% against 2%", 50_000, lost=(0.01, 0.02))],
        at_least=0.95,
    ),
]
