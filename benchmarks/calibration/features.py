"""Cases for --feature: how much of the true regret the learned rules recover, and leaks."""

from dataclasses import dataclass
from functools import partial

import duckdb
import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.calibration.case import Case
from regretlab.domain.learned import Rule
from regretlab.learning.leaks import find_leaks
from regretlab.learning.reward_model import predict_rewards
from regretlab.learning.rules import learn_rules
from regretlab.learning.sample import Sample
from regretlab.stats.arrays import Floats

_ACTIONS, _NUMBERS, _CATEGORIES = 8, 16, 4
_LEARNED_SHARE = 0.5
_TEST_ROUNDS = 40_000


@dataclass(frozen=True)
class _World:
    """Twenty features. Five set how easy a round is, and a few others which action suits it."""

    note: str
    rounds: int = 600_000
    drivers: int = 3  # the numbers that decide what suits, besides one category
    smooth: bool = False  # they act in proportion, and not at a threshold
    exploration: float = 0.3
    hidden: float = 0.0  # the effect of something that the policy sees and no feature holds
    offered: float = 1.0  # the chance that an action is on offer

    def __str__(self) -> str:
        return f"{self.rounds:,} rounds, 20 features, 8 actions, {self.note}"


def _draw(
    world: _World, rng: np.random.Generator, spare: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame, Floats, Floats]:
    """Features, rounds, the means of the actions on offer, and the logger's expected reward."""
    size = int(world.rounds * _LEARNED_SHARE) + spare
    numbers, levels = rng.normal(size=(size, _NUMBERS)), rng.integers(6, size=(size, _CATEGORIES))
    drivers = numbers[:, : world.drivers]
    if not world.smooth:
        drivers = np.sign(drivers - rng.normal(0, 0.5, world.drivers))
    suits = drivers @ rng.normal(0, 0.5 / np.sqrt(world.drivers), (world.drivers, _ACTIONS))
    suits += rng.normal(0, 0.25, (6, _ACTIONS))[levels[:, 0]] + rng.normal(0, 0.15, _ACTIONS)
    keen = rng.choice([-world.hidden, world.hidden], (size, 1))
    means = expit(-2.6 + suits + keen + 0.2 * numbers[:, -5:].sum(axis=1, keepdims=True))

    offered = rng.random((size, _ACTIONS)) < world.offered
    offered[np.arange(size), rng.integers(_ACTIONS, size=size)] = True
    # The logger is personalised, but knows of one driver only, and misjudges that.
    belief = numbers[:, :1] * rng.normal(0, 0.3, _ACTIONS) + keen * rng.normal(0, 1, _ACTIONS)
    belief += suits.mean(axis=0)
    policy = world.exploration * offered / offered.sum(axis=1, keepdims=True)
    policy[np.arange(size), np.where(offered, belief, -np.inf).argmax(axis=1)] += (
        1 - world.exploration
    )
    played = np.arange(size), (policy.cumsum(axis=1) > rng.random((size, 1))).argmax(axis=1)

    numbers[rng.random(numbers.shape) < 0.02] = np.nan
    features = pl.DataFrame(
        {f"x{i}": column for i, column in enumerate(numbers.T)}
        | {f"c{i}": pl.Series(column).cast(pl.String) for i, column in enumerate(levels.T)}
    )
    rounds = pl.DataFrame(
        {
            "action": pl.Series(played[1]).cast(pl.String),
            "reward": (rng.random(size) < means[played]).astype(float),
            "weight": np.ones(size),
            "propensity": policy[played],
        }
    )
    if world.offered < 1:
        names = [pl.when(pl.Series(one)).then(pl.lit(str(a))) for a, one in enumerate(offered.T)]
        rounds = rounds.with_columns(offers=pl.concat_list(names).list.drop_nulls())
    return features, rounds, np.where(offered, means, np.nan), (policy * means).sum(axis=1)


def _sample(features: pl.DataFrame, rounds: pl.DataFrame) -> Sample:
    offers = rounds["offers"].gather if "offers" in rounds else None
    sql = {name: name for name in features.columns}
    return Sample.of(rounds.with_row_index("place"), features, sql, offers)


def _rewards_under(
    rules: list[Rule], features: pl.DataFrame, means: Floats, logged: Floats
) -> Floats:
    """By running each rule's own SQL."""
    holds = duckdb.from_arrow(features.to_arrow()).select(
        ", ".join(f"coalesce({rule.sql}, false) AS r{i}" for i, rule in enumerate(rules))
    )
    earned = logged.copy()
    for rule, inside in zip(rules, holds.fetchnumpy().values(), strict=True):
        for action in map(int, reversed(rule.ranking)):
            playable = inside & np.isfinite(means[:, action])
            earned[playable] = means[playable, action]
    return earned


def _recovered(world: _World, rng: np.random.Generator) -> float:
    features, rounds, means, logged = _draw(world, rng, spare=_TEST_ROUNDS)
    sample = _sample(features[_TEST_ROUNDS:], rounds[_TEST_ROUNDS:])
    rules = learn_rules(sample, predict_rewards(sample))
    features, means, logged = (one[:_TEST_ROUNDS] for one in (features, means, logged))
    gain = _rewards_under(rules, features, means, logged) - logged
    return float(gain.sum() / (np.nanmax(means, axis=1) - logged).sum())


def _leak_found(world: _World, leak: str | None, rng: np.random.Generator) -> float:
    features, rounds, _, _ = _draw(world, rng)
    clicked, played = rounds["reward"].to_numpy(), rounds["action"].cast(int).to_numpy()
    leaks = {
        _DWELL: clicked * rng.exponential(30, clicked.size),
        _PURCHASE: clicked * (rng.random(clicked.size) < 0.1),
        _PRICE: played + rng.normal(0, 3, played.size),
    }
    if leak:
        features = pl.DataFrame({"leak": leaks[leak]})
    return bool(find_leaks(_sample(features, rounds)))


RECOVERED = "--feature: true gain of the suggested policy, over true regret"
_DWELL = "the time spent after a click"
_PURCHASE = "a purchase, after a tenth of clicks"
_PRICE = "a noisy price of the action played"
_SMALL = partial(_World, rounds=20_000)

CASES: list[Case] = [
    *(
        Case(RECOVERED, str(world), partial(_recovered, world), at_least=at_least)
        for world, at_least in (
            (_World("thresholds"), 0.75),
            (_World("smooth effects", smooth=True), 0.75),
            (_World("offers vary", offered=0.6), 0.75),
            (_World("the policy sees more", hidden=0.5), 0.75),
            (_World("ten smooth effects", smooth=True, drivers=10), None),
            (_World("thresholds", rounds=100_000), None),
        )
    ),
    *(
        Case(
            "A sound feature is called a leak",
            str(one),
            partial(_leak_found, one, None),
            at_most=0.02,
        )
        for one in (_SMALL("a personalised policy"), _SMALL("weights up to 400", exploration=0.02))
    ),
    *(
        Case("A leak is found", str(one), partial(_leak_found, one, one.note), at_least=0.95)
        for one in map(_SMALL, (_DWELL, _PURCHASE, _PRICE))
    ),
]
