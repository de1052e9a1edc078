"""Cases for regret against an estimated μ, and its noise floor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.special import expit, logit

from benchmarks.calibration.case import Case
from benchmarks.calibration.cells import Window, simulate_cells
from benchmarks.calibration.rewards import Clicks, Ratings, Revenue, Rewards
from regretlab.simulation.learners import EpsilonGreedy, Learner, Thompson
from regretlab.stats.arrays import Floats
from regretlab.stats.pooling import PairTotals, noise_gaps, pooled_means

BATCHES = 20
_uniform = partial(EpsilonGreedy, epsilon=1.0)


@dataclass(frozen=True)
class World:
    """Means whose logits are normal effects of the context, the action and the pair."""

    contexts: int
    actions: int
    rounds: int
    rate: float = 0.25  # the typical mean, as a share of the reward's range
    action_sd: float = 0.3
    pair_sd: float = 0.3
    context_sd: float = 0.5
    rewards: Rewards = field(default_factory=Clicks)

    def means(self, rng: np.random.Generator) -> Floats:
        logits = rng.normal(logit(self.rate), self.pair_sd, (self.contexts, self.actions))
        logits += rng.normal(0, self.context_sd, (self.contexts, 1))
        logits += rng.normal(0, self.action_sd, self.actions)
        low, high = self.rewards.bounds
        return low + (high - low) * expit(logits)

    def mix(self) -> Floats:
        return np.full(self.contexts, 1 / self.contexts)

    def totals(self, rounds: Floats, reward_sum: Floats, reward_squares: Floats) -> PairTotals:
        """The logged entries of arrays that have one entry for every pair."""
        logged = np.flatnonzero(rounds)
        context, action = np.divmod(logged, self.actions)
        sums = (column[logged] for column in (rounds, reward_sum, reward_squares))
        return PairTotals(context, action, *sums)

    def __str__(self) -> str:
        return f"{self.contexts:,} × {self.actions} pairs, {self.rounds:,} rounds"


MakeLearner = Callable[[tuple[int, ...]], Learner]


def _log(world: World, learner: MakeLearner, rng: np.random.Generator) -> tuple[PairTotals, float]:
    """A log and its true regret."""
    means = world.means(rng)
    windows = [Window(means, world.mix(), world.rounds)]
    batches = 1 if learner is _uniform else BATCHES
    cells = simulate_cells(rng, learner(means.shape), world.rewards, windows, batches)
    context, action = np.divmod(cells.pair, world.actions)
    pairs = PairTotals(context, action, cells.rounds, cells.reward_sum, cells.reward_squares)
    return pairs, float(cells.rounds @ (means.max(axis=1)[context] - means[context, action]))


def _regret(pairs: PairTotals, means: Floats) -> float:
    best = np.full(pairs.context.max() + 1, -np.inf)
    np.maximum.at(best, pairs.context, means)
    return float(pairs.rounds @ (best[pairs.context] - means))


def _error(world: World, learner: MakeLearner, rng: np.random.Generator) -> float:
    pairs, truth = _log(world, learner, rng)
    return abs(_regret(pairs, pooled_means(pairs, world.rewards.bounds)) / truth - 1)


def _invented(world: World, learner: MakeLearner, rng: np.random.Generator) -> float:
    pairs, _ = _log(world, learner, rng)
    estimate = _regret(pairs, pooled_means(pairs, world.rewards.bounds))
    return estimate / _regret(pairs, pairs.reward_sum / pairs.rounds)


def _above_noise(world: World, learner: MakeLearner, rng: np.random.Generator) -> float:
    pairs, _ = _log(world, learner, rng)
    estimate = _regret(pairs, pooled_means(pairs, world.rewards.bounds))
    floor = pairs.rounds @ noise_gaps(pairs, world.rewards.bounds, int(rng.integers(2**32)))
    return floor < estimate / 2


ERROR = "Relative error of estimated regret"
INVENTED = "Equal actions: estimated regret over the best-observed-mean figure"
FALSE_HEADLINE = "Equal actions: regret said to stand above noise"
HEADLINE = "Unequal actions: regret said to stand above noise"
_TRIALS = {ERROR: _error, INVENTED: _invented, FALSE_HEADLINE: _above_noise, HEADLINE: _above_noise}


def _case(
    measure: str, world: World, note: str = "", learner: MakeLearner = _uniform, **target
) -> Case:
    scenario = f"{world}, {note}" if note else str(world)
    return Case(measure, scenario, partial(_TRIALS[measure], world, learner), **target)


_WIDE = partial(World, 1_000, 10, 100_000)
_EQUAL = {"action_sd": 0.0, "pair_sd": 0.0}
RATINGS = {"rate": 0.6, "rewards": Ratings()}
REVENUE = {"rate": 0.003, "rewards": Revenue()}

CASES: list[Case] = [
    _case(ERROR, World(6, 4, 200_000), at_most=0.05, quick=True),
    _case(ERROR, World(6, 4, 200_000, **RATINGS), "ratings", at_most=0.05),
    _case(ERROR, World(6, 4, 10**7, **REVENUE), "revenue", at_most=0.05),
    _case(ERROR, World(6, 4, 200_000), "ε-greedy", EpsilonGreedy),
    _case(ERROR, World(6, 4, 200_000), "Thompson sampling", Thompson),
    _case(ERROR, _WIDE(), at_most=0.35),
    _case(ERROR, _WIDE(**RATINGS), "ratings", at_most=0.35),
    _case(ERROR, _WIDE(), "ε-greedy", EpsilonGreedy),
    _case(ERROR, _WIDE(action_sd=0.0), "no action is better across contexts"),
    _case(ERROR, _WIDE(action_sd=0.0, **REVENUE), "revenue, no action is better across contexts"),
    _case(INVENTED, _WIDE(**_EQUAL), at_most=0.1),
    _case(INVENTED, _WIDE(**_EQUAL), "ε-greedy", EpsilonGreedy, at_most=0.1),
    _case(INVENTED, World(200, 80, 10_000, rate=0.004, **_EQUAL), "0.4% clicks", at_most=0.1),
    _case(FALSE_HEADLINE, World(1, 2, 2_000, **_EQUAL)),
    _case(FALSE_HEADLINE, World(6, 4, 200_000, **_EQUAL), "Thompson sampling", Thompson),
    _case(FALSE_HEADLINE, World(100, 5, 10_000, **_EQUAL, **REVENUE), "revenue"),
    _case(HEADLINE, World(6, 4, 200_000), at_least=0.99),
]
