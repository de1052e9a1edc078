"""Cases for the intervals of `evaluate`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case
from benchmarks.calibration.estimates import BATCHES, RATINGS, REVENUE, World
from regretlab.simulation.learners import EpsilonGreedy
from regretlab.stats.arrays import Floats
from regretlab.stats.importance import Choices, Moments, WeightedPairs
from regretlab.stats.off_policy import (
    OffPolicyValue,
    direct_only,
    estimate_from_moments,
    estimate_value,
)
from regretlab.stats.pooling import pooled_means

COLUMNS = (
    *("context", "target", "model", "rounds", "weight", "reward_sum", "inverse", "reward_inverse"),
    *("weight_w2", "reward_sum_w2", "reward_squares_w2"),
    *("inverse_w2", "reward_inverse_w2", "reward_squares_inverse_w2"),
    *("inverse_squares", "reward_inverse_squares", "reward_squares_inverse_squares", "max_inverse"),
)

RELIABLE = "Off-policy estimate marked reliable"
_NAMES = {
    "ips": "IPS",
    "snips": "SNIPS",
    "dm": "Direct-method",
    "dr": "Doubly robust",
    "gain": "Gain",
}


@dataclass(frozen=True)
class _Evaluation:
    """A logging policy and a target. The reward model is fitted to the log it is used on."""

    note: str
    world: World
    exploration: float | None  # of a logger that favours the best action; None for a learner
    target: str = "uniform"  # or "best", "worst", or "luckiest" in this log
    ruled_out: float = 0.0  # share of the contexts in which the logger never plays the worst action
    kept: float = 1.0  # share of the rounds without a click that are logged
    propensities: bool = True
    reliable_at_least: float | None = None
    covers_at_least: float | None = 0.93
    quick: bool = False

    def target_policy(self, means: Floats, observed: Floats) -> Floats:
        if self.target == "uniform":
            return np.full(means.shape, 1 / self.world.actions)
        liked = {"best": means, "worst": -means, "luckiest": observed.reshape(means.shape)}
        return np.eye(self.world.actions)[liked[self.target].argmax(axis=1)]

    def fixed_logger(self, means: Floats, exploration: float) -> Floats:
        actions = self.world.actions
        policy = (1 - exploration) * np.eye(actions)[means.argmax(axis=1)] + exploration / actions
        closed = np.arange(round(self.ruled_out * self.world.contexts))
        policy[closed, means.argmin(axis=1)[closed]] = 0
        return policy / policy.sum(axis=1, keepdims=True)

    def sums(self, rng: np.random.Generator, means: Floats) -> tuple[Floats, float]:
        """The sums of `WeightedPairs`, in its order, and the logging policy's true value."""
        world, sums, value = self.world, np.zeros((15, means.size)), 0.0
        learner = EpsilonGreedy(means.shape)
        fixed = None if self.exploration is None else self.fixed_logger(means, self.exploration)
        batches = BATCHES if fixed is None else 1
        for _ in range(batches):
            policy = learner.propensities(rng) if fixed is None else fixed
            value += float(world.mix() @ (policy * means).sum(axis=1)) / batches
            n = rng.multinomial(rng.multinomial(world.rounds // batches, world.mix()), policy)
            n = s = ss = n.ravel()
            r, rr = world.rewards.draw_sums(rng, means.ravel(), n)
            learner.learn(n, r, world.rewards.bounds)
            if self.kept < 1:
                blanks = rng.binomial(n - r.astype(int), self.kept)
                n, s, ss = (r + blanks / self.kept**power for power in range(3))
            visits = s.reshape(means.shape).sum(axis=1, keepdims=True)
            p = policy if self.propensities else s.reshape(means.shape) / np.maximum(visits, 1)
            w = np.divide(1, p.ravel(), out=np.zeros(n.size), where=n > 0)
            sums[:5] += [n, s, r, s * w, r * w]
            sums[5:14] += [x * w**power for power in range(3) for x in (ss, r, rr)]
            sums[14] = np.maximum(sums[14], w)
        return sums, value


def _evaluate(
    evaluation: _Evaluation, rng: np.random.Generator
) -> tuple[OffPolicyValue, float, float]:
    """The estimates, the target's true value, and the logging policy's."""
    world = evaluation.world
    means = world.means(rng)
    sums, logged_value = evaluation.sums(rng, means)
    target = evaluation.target_policy(means, sums[2] / np.maximum(sums[1], 1))
    pairs = world.totals(sums[1], sums[2], sums[7])
    context = np.arange(means.size) // world.actions
    fitted = pooled_means(pairs, world.rewards.bounds)
    logged = np.bincount(pairs.context, minlength=world.contexts)
    model = (np.bincount(pairs.context, fitted, world.contexts) / np.maximum(logged, 1))[context]
    model[sums[0] > 0] = fitted
    columns = (column[logged[context] > 0] for column in (context, target.ravel(), model, *sums))
    truth = float(world.mix() @ (target * means).sum(axis=1))
    weighted = WeightedPairs(**dict(zip(COLUMNS, columns, strict=True)))
    return estimate_value(weighted, world.rewards.bounds), truth, logged_value


def _reliable(evaluation: _Evaluation, rng: np.random.Generator) -> float:
    return _evaluate(evaluation, rng)[0].reliable


def _covered(evaluation: _Evaluation, estimator: str, rng: np.random.Generator) -> float | None:
    found, truth, logged = _evaluate(evaluation, rng)
    estimate = getattr(found if evaluation.propensities else direct_only(found), estimator)
    truth -= logged if estimator == "gain" else 0.0
    return estimate.low <= truth <= estimate.high if found.reliable else None


def _returning_users(users: int, declared: bool, rng: np.random.Generator) -> float | None:
    """Whether the gain's interval holds the truth, where each user has a taste of their own."""
    tastes = rng.beta([1, 1.5], 6, (users, 2))
    user = np.repeat(np.arange(users), rng.geometric(users / 20_000, users))
    action = (rng.random(user.size) < 0.3).astype(int)
    r, w = rng.random(user.size) < tastes[user, action], action / 0.3
    terms = np.array([np.ones(r.size), r, w, w * r, 0 * w, 0 * w])
    by_unit = np.array([np.bincount(user, term) for term in terms])
    products = terms @ terms.T, by_unit @ by_unit.T if declared else None
    moments = Moments(r.size, terms.sum(axis=1), products[0], 1 / 0.3, None, products[1])
    n, clicks = np.bincount(action).astype(float), np.bincount(action, r)
    choices = Choices(np.zeros(2, int), np.array([0.0, 1.0]), n, n, clicks, np.zeros(2))
    found = estimate_from_moments(moments, choices, (0, 1))
    truth = 0.7 * (1.5 / 7.5 - 1 / 7)
    return found.gain.low <= truth <= found.gain.high if found.reliable else None


def _off_policy_cases(evaluation: _Evaluation) -> list[Case]:
    scenario, quick = f"{evaluation.world}, {evaluation.note}", evaluation.quick
    names = _NAMES if evaluation.propensities else {name: _NAMES[name] for name in ("dm", "gain")}
    reliable = partial(_reliable, evaluation)
    marked = Case(RELIABLE, scenario, reliable, at_least=evaluation.reliable_at_least, quick=quick)
    return [
        *([marked] if evaluation.propensities else []),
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


_EVALUATIONS = [
    _Evaluation("light weights", World(6, 4, 5_000), 0.8, reliable_at_least=0.95),
    _Evaluation("weights up to 200", World(6, 4, 20_000), 0.02, "worst"),
    _Evaluation("a learning logger", World(20, 5, 20_000), None, reliable_at_least=0.95),
    _Evaluation("the best actions as target", World(1_000, 5, 5_000), 1.0, "best"),
    _Evaluation("0.5% clicks", World(6, 10, 50_000, rate=0.005), 0.2),
    _Evaluation("ratings", World(6, 4, 5_000, **RATINGS), 0.2, reliable_at_least=0.95),
    # Few runs cannot tell 95% from 93%, so the quick case is one with wide intervals.
    _Evaluation("revenue", World(6, 4, 20_000, **REVENUE), 0.3, quick=True),
    _Evaluation(
        "a tenth of non-clicks kept",
        World(6, 4, 50_000, rate=0.05),
        0.2,
        kept=0.1,
        reliable_at_least=0.95,
    ),
    _Evaluation(
        "0.5% clicks, 1% of non-clicks kept",
        World(6, 4, 500_000, rate=0.005),
        None,
        "best",
        kept=0.01,
    ),
    _Evaluation("no propensities", World(20, 5, 20_000), 0.3, "best", propensities=False),
    _Evaluation("0.5% unsupported", World(50, 4, 10**7), 0.8, ruled_out=0.02),
    _Evaluation(
        "5% unsupported, hidden by sparseness",
        World(500, 4, 5_000, action_sd=1.0),
        0.2,
        ruled_out=0.2,
        covers_at_least=None,
    ),
    _Evaluation("3 clicks expected", World(2, 2, 600, rate=0.005), 1.0, covers_at_least=None),
]
_NO_SUPPORT = _Evaluation("a logger that never explores", World(100, 4, 5_000), 0.0)
_PICKED = _Evaluation(
    "a target picked from the log", World(200, 10, 100_000, rate=0.05), 1.0, "luckiest"
)
_KNOWN = _Evaluation("the best actions as target", World(200, 2, 100_000, pair_sd=0.1), 1.0, "best")

CASES: list[Case] = [
    *(case for evaluation in _EVALUATIONS for case in _off_policy_cases(evaluation)),
    Case(
        RELIABLE,
        f"{_NO_SUPPORT.world}, {_NO_SUPPORT.note}",
        partial(_reliable, _NO_SUPPORT),
        at_most=0.0,
        quick=True,
    ),
    Case(RELIABLE, f"{_PICKED.world}, {_PICKED.note}", partial(_reliable, _PICKED), at_most=0.05),
    Case(RELIABLE, f"{_KNOWN.world}, {_KNOWN.note}", partial(_reliable, _KNOWN), at_least=0.95),
    *(
        Case(
            "Gain interval covers the truth, of runs marked reliable",
            f"20,000 rounds of {users:,} users, {'with' if declared else 'without'} --unit",
            partial(_returning_users, users, declared),
            at_least=0.93 if declared else None,
        )
        for users, declared in ((1_000, True), (100, True), (100, False))
    ),
]
