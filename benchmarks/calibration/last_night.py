"""The verdict on a night's new rounds, against the days before them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case
from regretlab.stats.hours import doubt_of_hours
from regretlab.stats.latest_rounds import Entries, judge_policies

NIGHTS_A_RUN = 5


@dataclass(frozen=True)
class World:
    """Shares are of the usual reward. `rounds` is for each policy and day."""

    rounds: int = 20_000
    policies: int = 3
    contexts: int = 8
    reward: float = 0.1
    weekend: float = 0.0  # what it loses
    weekend_days: tuple[int, ...] = (5, 6)
    noise: float = 0.0  # from day to day
    wander: float = 0.0  # a day
    learning: float = 0.0  # what the policies lack at first, and gain within weeks
    mix: float = 0.0  # how far the log of each context's share moves from day to day
    campaign: bool = False  # last night, half the traffic went to new and poor contexts
    revenue: bool = False
    outage: bool = False  # on one earlier day
    daily: float = 0.0  # the swing of rewards over the day, which peaks at a random hour
    lost_hours: int = 0  # at the end of last night
    days: tuple[int, int] = (7, 36)


def night(world: World, kept: float, rng: np.random.Generator) -> set[str]:
    """The policies' verdicts, if last night earned `kept` of what it would have."""
    count = rng.integers(*world.days) + 1
    day = np.arange(count) + rng.integers(7)
    level = np.exp(rng.normal(0, world.noise, count) + rng.normal(0, world.wander, count).cumsum())
    level *= 1 - world.weekend * np.isin(day % 7, world.weekend_days)
    level *= 1 - world.learning / 2 ** (np.arange(count) / 7)
    level[rng.integers(count - 1)] *= 0.2 if world.outage else 1
    level[-1] *= kept
    hour = np.arange(48 - world.lost_hours)  # of an earlier day, and then of last night
    if world.daily:
        level[-1] *= 1 + world.daily * np.cos((hour[24:] / 12 + rng.uniform(0, 2)) * np.pi).mean()
    doubt = doubt_of_hours(hour / 24, np.ones(hour.size), hour >= 24)
    shape = (count, world.policies, world.contexts)
    mu = world.reward * rng.uniform(0.3, 1.7, shape[1:])
    shares = np.exp(rng.normal(0, 1, shape[2]) + rng.normal(0, world.mix, (count, 1, shape[2])))
    if world.campaign:
        half = world.contexts // 2
        shares[:-1, :, half:], mu[:, half:] = 0, mu[:, half:] / 3
    rounds = rng.poisson(world.rounds * shares / shares.sum(axis=2, keepdims=True), shape)
    total = squares = rng.binomial(rounds, np.minimum(mu * level[:, None, None], 1)).astype(float)
    if world.revenue:
        cell = np.repeat(np.arange(total.size), total.ravel().astype(int))
        amounts = rng.lognormal(0, 1.2, cell.size)
        total, squares = (np.bincount(cell, amounts**power, total.size) for power in (1, 2))
    place, policy, context = np.indices(shape).reshape(3, -1)
    sums = dict.fromkeys(("weight", "weight_w2"), rounds.ravel().astype(float))
    sums |= dict.fromkeys(("reward_sum", "reward_sum_w2"), total.ravel())
    sums["reward_squares_w2"] = squares.ravel()
    entries = Entries(policy, policy * shape[2] + context, day[place], place == count - 1, sums)
    judged = judge_policies(entries.take(rounds.ravel() > 0), weekly=True, doubt=lambda _: doubt)
    return {one.verdict for one in judged.values()}


def share_called(verdicts: set[str], world: World, kept: float, rng: np.random.Generator) -> float:
    return float(np.mean([bool(verdicts & night(world, kept, rng)) for _ in range(NIGHTS_A_RUN)]))


SHOP = World(weekend=0.25, noise=0.02, wander=0.01, mix=0.3)
ORDINARY = {
    "Steady": World(),
    "A shop: weekends −25%, days ±2%, a wandering level and mix": SHOP,
    "The shop in its second week": replace(SHOP, days=(7, 14)),
    "The shop with one policy and 10 million rounds a day": replace(SHOP, policies=1, rounds=10**7),
    "The shop with 12 policies": replace(SHOP, policies=12),
    "The shop in its second week, with a weekend on Friday and Saturday": replace(
        SHOP, days=(7, 14), weekend_days=(4, 5)
    ),
    "Days ±10%": replace(SHOP, noise=0.1),
    "Policies that learn": World(learning=0.4),
    "A mix that changes every day": World(mix=1.5),
    "A campaign that brings new contexts": World(campaign=True, contexts=200),
    "30 rewards a day": World(rounds=3000, reward=0.01, policies=1),
    "5,000 contexts": World(contexts=5000, rounds=5000, policies=1),
    "Skewed revenue": replace(SHOP, rounds=2000, revenue=True),
    "The shop after an outage": replace(SHOP, outage=True),
    "Rewards ±50% over the day, and four hours missing": World(daily=0.5, lost_hours=4),
}
FALLS = [
    ("Steady", 0.9, 0.9),
    ("A shop: weekends −25%, days ±2%, a wandering level and mix", 0.8, 0.8),
    ("The shop in its second week", 0.8, None),
    ("The shop in its second week", 0.5, 0.9),
    ("The shop after an outage", 0.7, 0.8),
    ("Days ±10%", 0.7, None),
    ("Rewards ±50% over the day, and four hours missing", 0.7, 0.8),
]
CASES = [
    Case(
        "An ordinary night called unusual",
        name,
        partial(share_called, {"low", "high"}, world, 1.0),
        at_most=0.02,
    )
    for name, world in ORDINARY.items()
] + [
    Case(
        f"A night {1 - kept:.0%} down called low",
        name,
        partial(share_called, {"low"}, ORDINARY[name], kept),
        at_least=target,
    )
    for name, kept, target in FALLS
]
