"""Cases for regret against an estimated μ, its noise floor, and off-policy intervals."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.special import expit, logit

from benchmarks.calibration.case import Case
from regretlab.simulation.cells import Window, simulate_cells
from regretlab.simulation.learners import EpsilonGreedy, Learner, Thompson
from regretlab.simulation.rewards import Clicks, Ratings, Revenue, Rewards
from regretlab.stats.arrays import Floats
from regretlab.stats.off_policy import OffPolicyValue, WeightedPairs, estimate_value
from regretlab.stats.pooling import PairTotals, noise_gaps, pooled_means

_BATCHES = 20
_uniform = partial(EpsilonGreedy, epsilon=1.0)


@dataclass(frozen=True)
class _World:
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


def _log(world: _World, learner: MakeLearner, rng: np.random.Generator) -> tuple[PairTotals, float]:
    """A log and its true regret."""
    means = world.means(rng)
    windows = [Window(means, world.mix(), world.rounds)]
    batches = 1 if learner is _uniform else _BATCHES
    cells = simulate_cells(rng, learner(means.shape), world.rewards, windows, batches)
    context, action = np.divmod(cells.pair, world.actions)
    pairs = PairTotals(context, action, cells.rounds, cells.reward_sum, cells.reward_squares)
    return pairs, float(cells.rounds @ (means.max(axis=1)[context] - means[context, action]))


def _regret(pairs: PairTotals, means: Floats) -> float:
    best = np.full(pairs.context.max() + 1, -np.inf)
    np.maximum.at(best, pairs.context, means)
    return float(pairs.rounds @ (best[pairs.context] - means))


def _error(world: _World, learner: MakeLearner, rng: np.random.Generator) -> float:
    pairs, truth = _log(world, learner, rng)
    return abs(_regret(pairs, pooled_means(pairs, world.rewards.bounds)) / truth - 1)


def _invented(world: _World, learner: MakeLearner, rng: np.random.Generator) -> float:
    pairs, _ = _log(world, learner, rng)
    estimate = _regret(pairs, pooled_means(pairs, world.rewards.bounds))
    return estimate / _regret(pairs, pairs.reward_sum / pairs.rounds)


def _above_noise(world: _World, learner: MakeLearner, rng: np.random.Generator) -> float:
    pairs, _ = _log(world, learner, rng)
    estimate = _regret(pairs, pooled_means(pairs, world.rewards.bounds))
    floor = pairs.rounds @ noise_gaps(pairs, world.rewards.bounds, int(rng.integers(2**32)))
    return floor < estimate / 2


@dataclass(frozen=True)
class _Evaluation:
    """A logging policy and a target. The reward model is fitted to the log it is used on."""

    note: str
    world: _World
    exploration: float | None  # of a logger that favours the best action; None for a learner
    target: str = "uniform"  # or "best", or "worst"
    ruled_out: float = 0.0  # share of the contexts in which the logger never plays the worst action
    reliable_at_least: float | None = None
    covers_at_least: float | None = 0.93
    quick: bool = False

    def target_policy(self, means: Floats) -> Floats:
        if self.target == "uniform":
            return np.full(means.shape, 1 / self.world.actions)
        chosen = means.argmax(axis=1) if self.target == "best" else means.argmin(axis=1)
        return np.eye(self.world.actions)[chosen]

    def fixed_logger(self, means: Floats, exploration: float) -> Floats:
        actions = self.world.actions
        policy = (1 - exploration) * np.eye(actions)[means.argmax(axis=1)] + exploration / actions
        closed = np.arange(round(self.ruled_out * self.world.contexts))
        policy[closed, means.argmin(axis=1)[closed]] = 0
        return policy / policy.sum(axis=1, keepdims=True)

    def sums(self, rng: np.random.Generator, means: Floats) -> Floats:
        """One row for each of the sums in `WeightedPairs`, in its order."""
        world, sums = self.world, np.zeros((9, means.size))
        learner = EpsilonGreedy(means.shape)
        fixed = None if self.exploration is None else self.fixed_logger(means, self.exploration)
        batches = _BATCHES if fixed is None else 1
        for _ in range(batches):
            policy = learner.propensities(rng) if fixed is None else fixed
            n = rng.multinomial(rng.multinomial(world.rounds // batches, world.mix()), policy)
            n = n.ravel()
            r, rr = world.rewards.draw_sums(rng, means.ravel(), n)
            learner.learn(n, r, world.rewards.bounds)
            w = np.divide(1, policy.ravel(), out=np.zeros(n.size), where=n > 0)
            sums[:8] += [n, r, rr, n * w, n * w**2, r * w, r * w**2, rr * w**2]
            sums[8] = np.maximum(sums[8], w)
        return sums


def _evaluate(evaluation: _Evaluation, rng: np.random.Generator) -> tuple[OffPolicyValue, float]:
    """The estimates and the truth."""
    world = evaluation.world
    means = world.means(rng)
    target, sums = evaluation.target_policy(means), evaluation.sums(rng, means)
    pairs, context = world.totals(*sums[:3]), np.arange(means.size) // world.actions
    fitted = pooled_means(pairs, world.rewards.bounds)
    logged = np.bincount(pairs.context, minlength=world.contexts)
    model = (np.bincount(pairs.context, fitted, world.contexts) / np.maximum(logged, 1))[context]
    model[sums[0] > 0] = fitted
    columns = (column[logged[context] > 0] for column in (context, target.ravel(), model, *sums))
    truth = float(world.mix() @ (target * means).sum(axis=1))
    return estimate_value(WeightedPairs(*columns), world.rewards.bounds), truth


def _reliable(evaluation: _Evaluation, rng: np.random.Generator) -> float:
    return _evaluate(evaluation, rng)[0].reliable


def _covered(evaluation: _Evaluation, estimator: str, rng: np.random.Generator) -> float | None:
    found, truth = _evaluate(evaluation, rng)
    estimate = getattr(found, estimator)
    return estimate.low <= truth <= estimate.high if found.reliable else None


def _off_policy_cases(evaluation: _Evaluation) -> list[Case]:
    scenario, quick = f"{evaluation.world}, {evaluation.note}", evaluation.quick
    names = {"ips": "IPS", "snips": "SNIPS", "dm": "Direct-method", "dr": "Doubly robust"}
    reliable = partial(_reliable, evaluation)
    return [
        Case(RELIABLE, scenario, reliable, at_least=evaluation.reliable_at_least, quick=quick),
        *(
            Case(
                f"{name} interval covers the truth, of runs marked reliable",
                scenario,
                partial(_covered, evaluation, estimator),
                at_least=evaluation.covers_at_least,
                quick=quick,
            )
            for estimator, name in names.items()
        ),
    ]


ERROR = "Relative error of estimated regret"
INVENTED = "Equal actions: estimated regret over the best-observed-mean figure"
FALSE_HEADLINE = "Equal actions: regret said to stand above noise"
HEADLINE = "Unequal actions: regret said to stand above noise"
RELIABLE = "Off-policy estimate marked reliable"
_TRIALS = {ERROR: _error, INVENTED: _invented, FALSE_HEADLINE: _above_noise, HEADLINE: _above_noise}


def _case(
    measure: str, world: _World, note: str = "", learner: MakeLearner = _uniform, **target
) -> Case:
    scenario = f"{world}, {note}" if note else str(world)
    return Case(measure, scenario, partial(_TRIALS[measure], world, learner), **target)


_WIDE = partial(_World, 1_000, 10, 100_000)
_EQUAL = {"action_sd": 0.0, "pair_sd": 0.0}
_RATINGS = {"rate": 0.6, "rewards": Ratings()}
_REVENUE = {"rate": 0.003, "rewards": Revenue()}

_EVALUATIONS = [
    _Evaluation("light weights", _World(6, 4, 5_000), 0.8, reliable_at_least=0.95),
    _Evaluation("weights up to 200", _World(6, 4, 20_000), 0.02, "worst"),
    _Evaluation("a learning logger", _World(20, 5, 20_000), None, reliable_at_least=0.95),
    _Evaluation("the best actions as target", _World(1_000, 5, 5_000), 1.0, "best"),
    _Evaluation("0.5% clicks", _World(6, 10, 50_000, rate=0.005), 0.2),
    _Evaluation("ratings", _World(6, 4, 5_000, **_RATINGS), 0.2, reliable_at_least=0.95),
    # Few runs cannot tell 95% from 93%, so the quick case is one with wide intervals.
    _Evaluation("revenue", _World(6, 4, 20_000, **_REVENUE), 0.3, quick=True),
    _Evaluation("0.5% unsupported", _World(50, 4, 10**7), 0.8, ruled_out=0.02),
    _Evaluation(
        "5% unsupported, hidden by sparseness",
        _World(500, 4, 5_000, action_sd=1.0),
        0.2,
        ruled_out=0.2,
        covers_at_least=None,
    ),
    _Evaluation("3 clicks expected", _World(2, 2, 600, rate=0.005), 1.0, covers_at_least=None),
]
_NO_SUPPORT = _Evaluation("a logger that never explores", _World(100, 4, 5_000), 0.0)

CASES: list[Case] = [
    _case(ERROR, _World(6, 4, 200_000), at_most=0.05, quick=True),
    _case(ERROR, _World(6, 4, 200_000, **_RATINGS), "ratings", at_most=0.05),
    _case(ERROR, _World(6, 4, 10**7, **_REVENUE), "revenue", at_most=0.05),
    _case(ERROR, _World(6, 4, 200_000), "ε-greedy", EpsilonGreedy),
    _case(ERROR, _World(6, 4, 200_000), "Thompson sampling", Thompson),
    _case(ERROR, _WIDE(), at_most=0.35),
    _case(ERROR, _WIDE(**_RATINGS), "ratings", at_most=0.35),
    _case(ERROR, _WIDE(), "ε-greedy", EpsilonGreedy),
    _case(ERROR, _WIDE(action_sd=0.0), "no action is better across contexts"),
    _case(ERROR, _WIDE(action_sd=0.0, **_REVENUE), "revenue, no action is better across contexts"),
    _case(INVENTED, _WIDE(**_EQUAL), at_most=0.1),
    _case(INVENTED, _WIDE(**_EQUAL), "ε-greedy", EpsilonGreedy, at_most=0.1),
    _case(INVENTED, _World(200, 80, 10_000, rate=0.004, **_EQUAL), "0.4% clicks", at_most=0.1),
    _case(FALSE_HEADLINE, _World(1, 2, 2_000, **_EQUAL)),
    _case(FALSE_HEADLINE, _World(6, 4, 200_000, **_EQUAL), "Thompson sampling", Thompson),
    _case(FALSE_HEADLINE, _World(100, 5, 10_000, **_EQUAL, **_REVENUE), "revenue"),
    _case(HEADLINE, _World(6, 4, 200_000), at_least=0.99),
    *(case for evaluation in _EVALUATIONS for case in _off_policy_cases(evaluation)),
    Case(
        RELIABLE,
        f"{_NO_SUPPORT.world}, {_NO_SUPPORT.note}",
        partial(_reliable, _NO_SUPPORT),
        at_most=0.0,
        quick=True,
    ),
]
