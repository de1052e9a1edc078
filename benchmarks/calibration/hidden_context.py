"""Cases for `hidden_context`, in worlds whose users are of kinds that the context does not name."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit, softmax

from benchmarks.calibration.case import Case
from benchmarks.calibration.rewards import Clicks, Ratings, Revenue, Rewards
from regretlab.simulation.learners import EpsilonGreedy, Learner, Thompson, Uniform
from regretlab.stats.arrays import Floats
from regretlab.stats.hidden_context import find_hidden_context
from regretlab.stats.played_cells import PlayedCells, PropensityCells

ALPHA = 0.01  # the default of --alpha
_WINDOWS, _BATCHES = 8, 6
_SUMS = (
    *("rounds", "weight", "reward_sum", "weight_w2", "reward_sum_w2", "reward_squares_w2"),
    *("propensity_sum", "propensity_sum_w2", "propensity_squares_w2", "reward_propensity"),
    "inverse",
)


class _Forgetful(EpsilonGreedy):
    """Never settles, so its luck never stops steering it."""

    def learn(self, pulls, reward_sums, bounds):
        self.pulls *= 0.5
        self.earned *= 0.5
        super().learn(pulls, reward_sums, bounds)


_LEARNERS = {
    "uniform": Uniform,
    "ε-greedy": EpsilonGreedy,
    "Thompson": partial(Thompson, draws=8),
    "forgetful": _Forgetful,
}


@dataclass(frozen=True)
class _World:
    """Means are kinds × contexts × actions. A policy whose name starts with "personal" sees kinds.

    Besides the learners there are "best" and "softmax", which know the means.
    """

    policies: tuple[str, ...]
    contexts: int = 6
    actions: int = 4
    rounds: int = 100_000
    rate: float = 0.1  # the typical mean, as a share of the reward's range
    rewards: Rewards = field(default_factory=Clicks)
    kinds: int = 2
    taste_sd: float = 0.7  # of the logit, between kinds for one pair
    level_sd: float = 0.3  # of the logit, between kinds for all pairs
    propensities: bool = True
    kept: float = 1.0  # share of the rounds without a click that are logged
    rhythm: float = 0.0  # the swing of the level within each window
    swap: bool = False  # the actions' means are reversed in the middle of a window
    in_turn: bool = False  # each policy takes over in the middle of a window
    offers: bool = False  # each kind is offered its own actions
    sticky: bool = False  # each kind is a user, who stays with one policy

    def means(self, rng: np.random.Generator) -> Floats:
        logits = rng.normal(logit(self.rate), 0.3, (self.contexts, self.actions))
        logits = logits + rng.normal(0, self.taste_sd, (self.kinds, *logits.shape))
        logits += rng.normal(0, self.level_sd, (self.kinds, 1, 1))
        low, high = self.rewards.bounds
        return low + (high - low) * np.minimum(expit(logits), 15 * self.rate)

    def __str__(self) -> str:
        size = f"{self.contexts:,} × {self.actions} pairs, {self.rounds:,} rounds"
        return f"{' and '.join(self.policies)}, {size}"


def _propensities(name: str, learner: Learner, means: Floats, rng: np.random.Generator) -> Floats:
    personal, rule = name.startswith("personal"), name.removeprefix("personal ")
    seen = means if personal else means.mean(axis=0)
    if rule in _LEARNERS:
        chances = learner.propensities(rng).reshape(seen.shape)
    elif rule == "softmax":
        chances = softmax(4 * seen / seen.mean(), axis=-1)
    else:
        chances = 0.9 * np.eye(seen.shape[-1])[seen.argmax(axis=-1)] + 0.1 / seen.shape[-1]
    return np.broadcast_to(chances, means.shape)


def _play(world: _World, policy: int, means: Floats, rng: np.random.Generator) -> Floats:
    """Sums × windows × kinds × contexts × actions, for one policy."""
    name, steps, count = world.policies[policy], _WINDOWS * _BATCHES, len(world.policies)
    personal = name.startswith("personal")
    shape = (world.contexts * (world.kinds if personal else 1), world.actions)
    learner = _LEARNERS.get(name.removeprefix("personal "), Uniform)(shape)
    mix = np.ones(means.shape[:2])
    if world.sticky:
        mix[np.arange(world.kinds) % count != policy] = 0
    offered = np.arange(world.actions) < 2 + np.arange(world.kinds)[:, None, None]
    sums = np.zeros((len(_SUMS), _WINDOWS, *means.shape))
    for step in range(steps):
        if world.in_turn and (step + _BATCHES // 2) * count // (steps + 1) % count != policy:
            continue
        now = means[..., ::-1] if world.swap and step >= steps // 2 + _BATCHES // 2 else means
        now = now * (1 + world.rhythm * (2 * (step % _BATCHES) / (_BATCHES - 1) - 1))
        p = _propensities(name, learner, means, rng)
        if world.offers:
            p = p * offered / (p * offered).sum(axis=-1, keepdims=True)
        size = world.rounds // steps // (1 if world.in_turn else count)
        n = rng.multinomial(rng.multinomial(size, mix.ravel() / mix.sum()).reshape(mix.shape), p)
        r, rr = (x.reshape(n.shape) for x in world.rewards.draw_sums(rng, now.ravel(), n.ravel()))
        learner.learn(*(x if personal else x.sum(axis=0) for x in (n, r)), world.rewards.bounds)
        w = w2 = n
        if world.kept < 1:
            blanks = rng.binomial(n - r.astype(int), world.kept)
            n, w, w2 = (r + blanks / world.kept**power for power in range(3))
        inverse = np.divide(w, p, out=np.zeros(p.shape), where=p > 0)
        sums[:, step // _BATCHES] += [n, w, r, w2, r, rr, w * p, w2 * p, w2 * p**2, r * p, inverse]
    return sums


def _log(world: _World, rng: np.random.Generator) -> tuple[bool, bool]:
    """Whether the check fires, and whether regret by context is off twofold or in its order."""
    means = world.means(rng)
    by_kind = np.stack([_play(world, i, means, rng) for i in range(len(world.policies))], axis=1)
    sums = by_kind.sum(axis=3)
    low, high = world.rewards.bounds
    weight, earned = sums[1:3].sum(axis=(1, 2))
    mu = np.where(weight > 0, earned / np.maximum(weight, 1), low)
    regret = sums[1] * (mu.max(axis=-1, keepdims=True) - mu)
    places = np.nonzero(sums[0])
    columns = dict(zip(_SUMS, (column[places] for column in sums), strict=True))
    shared = [columns[name] for name in _SUMS[:6]]
    played = PlayedCells(*places, *shared, (sums[1] * mu)[places], regret[places])
    logged = PropensityCells(*places, **columns)
    logged = logged.where(np.full(logged.rounds.size, world.propensities))
    verdicts = find_hidden_context([played], [logged], (low, high), ALPHA)
    true = (by_kind[1] * (means.max(axis=-1, keepdims=True) - means)).sum(axis=(1, 2, 3, 4))
    # Without noise, so that only the hidden feature can be to blame.
    exact = (by_kind[1] * means).sum(axis=(0, 1, 2)) / np.maximum(weight, 1)
    seen = (sums[1] * (exact.max(axis=-1, keepdims=True) - exact)).sum(axis=(1, 2, 3))
    misled = (np.abs(np.log(seen / true)) > np.log(2)).any() or true.argmin() != seen.argmin()
    return any(verdict.evidence for verdict in verdicts.values()), bool(misled)


def _fires(world: _World, rng: np.random.Generator) -> float:
    return _log(world, rng)[0]


def _fires_if_misled(world: _World, rng: np.random.Generator) -> float | None:
    fired, misled = _log(world, rng)
    return fired if misled else None


_LEARNING = ("ε-greedy", "Thompson", "uniform")
_RARE = {"rate": 0.005}
_REVENUE = {"rate": 0.003, "rewards": Revenue()}
_ALIKE = {"kinds": 3, "taste_sd": 0.0, "level_sd": 0.0}
_INNOCENT = [
    ("", _World(("ε-greedy",))),
    ("", _World(("Thompson",), 200, 5)),
    ("", _World(("ε-greedy",), 200, 5)),
    ("", _World(_LEARNING)),
    ("", _World(_LEARNING, 200, 5)),
    ("", _World(_LEARNING, 200, 5, 10**7)),
    ("", _World(("forgetful", "uniform"), 200, 5, 10**6)),
    ("0.5% clicks", _World(_LEARNING, **_RARE)),
    ("revenue", _World(_LEARNING, **_REVENUE)),
    ("ratings", _World(_LEARNING, 50, rate=0.6, rewards=Ratings())),
    ("a tenth of non-clicks kept", _World(_LEARNING, rounds=10**6, rate=0.02, kept=0.1)),
    ("a feature that does not affect reward", _World(("personal Thompson", "best"), **_ALIKE)),
    ("offers that say nothing of reward", _World(("uniform", "ε-greedy"), offers=True, **_ALIKE)),
    ("a 20% daily rhythm", _World(_LEARNING, rounds=10**6, rhythm=0.2)),
    ("a 20% daily rhythm", _World(("Thompson",), rounds=10**6, rhythm=0.2)),
    ("in turn, a 20% daily rhythm", _World(_LEARNING, rounds=10**6, rhythm=0.2, in_turn=True)),
    ("means swap at midday", _World(_LEARNING, rounds=10**6, swap=True)),
    (
        "1,000 returning users, without --unit",
        _World(("best", "uniform"), 2, 2, 20_000, kinds=1000, taste_sd=0.3, sticky=True),
    ),
]
_PERSONAL = _World(("personal best",))
_HIDDEN = [
    ("", _PERSONAL),
    ("", _World(("personal best",), 200, 5)),
    ("", _World(("personal softmax",), kinds=8)),
    ("", _World(("personal ε-greedy",))),
    ("", _World(("personal Thompson",))),
    ("", _World(("personal best", "ε-greedy"))),
    ("no propensities", _World(("personal best", "best"), propensities=False)),
    ("no propensities", _World(("personal best", "uniform"), 200, 5, propensities=False)),
    ("2% clicks", _World(("personal best",), rate=0.02)),
    ("0.5% clicks", _World(("personal best",), **_RARE)),
    ("0.5% clicks", _World(("personal best",), rounds=10**6, **_RARE)),
    ("revenue", _World(("personal best",), **_REVENUE)),
    ("a tenth of non-clicks kept", replace(_PERSONAL, kept=0.1)),
]


def _cases() -> Iterator[Case]:
    def scenario(note: str, world: _World) -> str:
        return f"{world}, {note}" if note else str(world)

    for note, world in _INNOCENT:
        trial = partial(_fires, world)
        yield Case("False alarm of `hidden_context`", scenario(note, world), trial, at_most=0.02)
    measure = "Found by `hidden_context`, of runs whose regret is off twofold or in its order"
    for note, world in _HIDDEN:
        trial = partial(_fires_if_misled, world)
        yield Case(measure, scenario(note, world), trial, 0.95, quick=world is _PERSONAL)


CASES = list(_cases())
