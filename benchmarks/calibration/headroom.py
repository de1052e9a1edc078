"""Cases for headroom over plain contexts: its interval, and how often it claims a gain."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.special import expit, logit

from benchmarks.calibration.case import Case
from benchmarks.calibration.rewards import Clicks, Ratings, Revenue, Rewards
from regretlab.simulation.learners import EpsilonGreedy, Learner, Thompson
from regretlab.stats.action_values import action_values, baselines
from regretlab.stats.arrays import Floats
from regretlab.stats.headroom import Gain, Trial, measure_gain
from regretlab.stats.importance import Sums

_BATCHES = 10  # in each half of the log
_KINDS = 2  # of visitor in each context, which the log does not show


@dataclass(frozen=True)
class _World:
    """A logger is a learner, or plays its favourite but for a share `exploration` of rounds."""

    note: str
    contexts: int = 6
    actions: int = 4
    rounds: int = 100_000
    rate: float = 0.1  # the typical mean, as a share of the reward's range
    pair_sd: float = 0.3  # in logits
    hidden_sd: float = 0.0  # how far the kinds of visitor differ in what suits them
    rewards: Rewards = field(default_factory=Clicks)
    learner: Callable[[tuple[int, ...]], Learner] | None = None
    exploration: float = 0.2
    misjudgement: float = 0.3  # the noise in the logits from which a favourite is picked
    later_level: float = 1.0  # scales every mean in the held-out half
    kept_zeros: float = 1.0  # the share of unrewarded rounds that the log keeps, with a weight

    def logits(self, rng: np.random.Generator) -> Floats:
        """Contexts × kinds × actions."""
        logits = rng.normal(logit(self.rate), 0.5, (self.contexts, 1, 1))
        logits = logits + rng.normal(0, self.pair_sd, (self.contexts, 1, self.actions))
        return logits + rng.normal(0, self.hidden_sd, (self.contexts, _KINDS, self.actions))

    def fixed_policy(self, rng: np.random.Generator, logits: Floats) -> Floats:
        believed = logits + rng.normal(0, self.misjudgement, (self.contexts, 1, self.actions))
        favourite = np.eye(self.actions)[believed.argmax(axis=2)]
        return (1 - self.exploration) * favourite + self.exploration / self.actions

    def __str__(self) -> str:
        return f"{self.contexts:,} × {self.actions} pairs, {self.rounds:,} rounds, {self.note}"


def _play(
    world: _World, rng: np.random.Generator, means: Floats, logger: Learner | Floats
) -> tuple[Floats, float]:
    """Half of the log: the rows of `Sums` for every pair, and its expected reward per round."""
    sums, earned = np.zeros((len(Sums.names()), world.contexts, world.actions)), 0.0
    batches, places = _BATCHES if world.learner else 1, world.contexts * _KINDS
    for _ in range(batches):
        policy = logger.propensities(rng)[:, None] if isinstance(logger, Learner) else logger
        policy = np.broadcast_to(policy, means.shape)
        visits = rng.multinomial(world.rounds // 2 // batches, np.full(places, 1 / places))
        n = rng.multinomial(visits.reshape(-1, _KINDS), policy)
        r, rr = (x.reshape(n.shape) for x in world.rewards.draw_sums(rng, means.ravel(), n.ravel()))
        if isinstance(logger, Learner):
            logger.learn(n.sum(axis=1), r.sum(axis=1), world.rewards.bounds)
        w = w2 = n
        if world.kept_zeros < 1:
            zeros = rng.binomial(n - r.astype(int), world.kept_zeros) / world.kept_zeros
            w, w2 = r + zeros, r + zeros / world.kept_zeros
        v = np.divide(1, policy, out=np.zeros(n.shape), where=w > 0)
        terms = [w, r, w2, r, rr, w * v, r * v, *(x * v**k for k in (1, 2) for x in (w2, r, rr))]
        sums[:-1] += np.sum(terms, axis=2)
        sums[-1] = np.maximum(sums[-1], v.max(axis=1))
        earned += float((policy * means).sum()) / places / batches
    return sums.reshape(len(sums), -1), earned


def _headroom(world: _World, rng: np.random.Generator) -> tuple[Gain, float]:
    """The measured gain of the suggested policy, and its true gain."""
    logits, bounds = world.logits(rng), world.rewards.bounds
    means = bounds[0] + (bounds[1] - bounds[0]) * expit(logits)
    shape = (world.contexts, world.actions)
    logger = world.learner(shape) if world.learner else world.fixed_policy(rng, logits)
    context, action = np.divmod(np.arange(world.contexts * world.actions), world.actions)

    earlier = Sums(*_play(world, rng, means, logger)[0])
    seen, values = earlier.weight > 0, np.full(context.size, -np.inf)
    values[seen] = action_values(context[seen], action[seen], earlier.only(seen), bounds)
    suggested = values.reshape(shape).argmax(axis=1)

    means = means * world.later_level
    columns, earned = _play(world, rng, means, logger)
    later = Sums(*columns)
    seen, followed = later.weight > 0, action == suggested[context]
    baseline = baselines(context, earlier)
    trial = Trial(context[seen], seen[seen], followed[seen], baseline[seen], later.only(seen))
    truth = float(means[np.arange(world.contexts), :, suggested].mean()) - earned
    return measure_gain(trial, bounds), truth


def _covered(world: _World, rng: np.random.Generator) -> float | None:
    gain, truth = _headroom(world, rng)
    return gain.low <= truth <= gain.high if gain.reliable else None


def _proven(world: _World, rng: np.random.Generator) -> float:
    gain, _ = _headroom(world, rng)
    return gain.reliable and gain.low > 0


_SPARSE = {"contexts": 200, "actions": 10}
_RARE = {"rate": 0.005}
_REVENUE = {"rate": 0.003, "rewards": Revenue()}
_EQUAL = {"pair_sd": 0.0}
_PERFECT = {"misjudgement": 0.0}
_THOMPSON = partial(Thompson, draws=50)

_IMPERFECT = [
    _World("a fixed policy"),
    _World("uniform play", **_SPARSE, exploration=1.0),
    _World("ε-greedy", learner=EpsilonGreedy),
    _World("ε-greedy", **_SPARSE, learner=EpsilonGreedy),
    _World("Thompson sampling", learner=_THOMPSON),
    _World("a personalised policy", hidden_sd=0.5),
    _World("weights up to 200", exploration=0.02),
    _World("0.5% clicks", **_RARE),
    _World("0.5% clicks, ε-greedy", **_RARE, learner=EpsilonGreedy),
    _World("revenue", **_REVENUE),
    _World("revenue, a personalised policy", **_REVENUE, hidden_sd=0.5),
    _World("ratings", rate=0.6, rewards=Ratings(), rounds=5_000),
    _World("a tenth of non-clicks kept", kept_zeros=0.1),
    _World("rewards halve after learning", later_level=0.5),
]
_OPTIMAL = [
    _World("equal actions", **_EQUAL),
    _World("equal actions, uniform play", **_EQUAL, **_SPARSE, exploration=1.0),
    _World("equal actions, ε-greedy", **_EQUAL, learner=EpsilonGreedy),
    _World("equal actions, Thompson sampling", **_EQUAL, learner=_THOMPSON),
    _World("equal actions, 0.5% clicks", **_EQUAL, **_RARE),
    _World("equal actions, revenue", **_EQUAL, **_REVENUE),
    _World("equal actions, a tenth of non-clicks kept", **_EQUAL, kept_zeros=0.1),
    _World("the best action always", **_PERFECT, exploration=0.0),
    _World(
        "the best action 99.9% of the time, rewards halve",
        **_PERFECT,
        exploration=0.001,
        later_level=0.5,
    ),
    _World("the best action for each hidden kind", **_PERFECT, exploration=0.01, hidden_sd=0.5),
]
_WASTEFUL = _World("uniform play", exploration=1.0)

COVERED = "Headroom's interval covers the true gain, of runs marked reliable"
CASES: list[Case] = [
    *(Case(COVERED, str(one), partial(_covered, one), at_least=0.93) for one in _IMPERFECT),
    *(
        Case("An optimal policy is told of a gain", str(one), partial(_proven, one), at_most=0.03)
        for one in _OPTIMAL
    ),
    Case("A gain is proven", str(_WASTEFUL), partial(_proven, _WASTEFUL), at_least=0.95),
]
