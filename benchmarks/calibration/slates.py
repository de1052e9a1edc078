"""Cases for slates: the interval on the gain of a learned ranking, and false proofs."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import permutations

import numpy as np

from benchmarks.calibration.case import Case
from regretlab.analysis.slates import design_effects, items_compete, slate_squares
from regretlab.rounds.best_slates import first_in_ranking
from regretlab.rounds.blocks import Block
from regretlab.rounds.offers import Offers
from regretlab.rounds.totals import View
from regretlab.scan.columns import OF_A_ROUND
from regretlab.scan.slates.propensities import Kind, for_trials
from regretlab.stats.action_values import action_values, baselines
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.headroom import Gain, Trial, measure_gain
from regretlab.stats.importance import Sums

_BOUNDS = (0.0, 1.0)


@dataclass(frozen=True)
class World:
    """The logger fills each position in turn, in proportion to its `liking` for what is left.

    A user clicks an item with the chance appeal × effect, times 1 ± `moods` for the whole slate.
    """

    note: str = ""
    kind: Kind = "conditional"
    appeal: tuple[float, ...] = (0.3, 0.24, 0.18, 0.12, 0.06)
    liking: tuple[float, ...] = (2, 1, 3, 2, 1)
    effects: tuple[float, ...] = (1, 0.6, 0.3)
    stops_at_a_click: bool = False
    moods: float = 0.0
    slates: int = 40_000

    @cached_property
    def every_slate(self) -> Integers:
        return np.array([*permutations(range(len(self.appeal)), len(self.effects))])

    @cached_property
    def conditional(self) -> Floats:
        """By slate and position, as `marginal` is."""
        own = np.array(self.liking)[self.every_slate]
        return own / (sum(self.liking) - own.cumsum(axis=1) + own)

    @cached_property
    def chances(self) -> Floats:
        return self.conditional.prod(axis=1)

    @cached_property
    def marginal(self) -> Floats:
        return np.array([np.bincount(one, self.chances)[one] for one in self.every_slate.T]).T

    def value(self, slates: Integers) -> Floats:
        """Each slate's expected reward for an item shown."""
        rates = np.multiply.outer([1 - self.moods, 1 + self.moods], self._rates(slates))
        clicks = 1 - (1 - rates).prod(axis=2) if self.stops_at_a_click else rates.sum(axis=2)
        return clicks.mean(axis=0) / len(self.effects)

    def draw(self, rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
        """A row for each item shown."""
        drawn = rng.choice(self.chances.size, count, p=self.chances)
        shown, mood = self.every_slate[drawn], 1 + self.moods * rng.choice([-1, 1], (count, 1))
        clicks = rng.random(shown.shape) < mood * self._rates(shown)
        if self.stops_at_a_click:
            clicks &= clicks.cumsum(axis=1) == 1
        return {
            "slate": np.arange(count).repeat(len(self.effects)),
            "position": np.tile(np.arange(len(self.effects)) + 1, count),
            "action": shown.ravel(),
            "reward": clicks.ravel().astype(float),
            "propensity": getattr(self, self.kind)[drawn].ravel(),
        }

    def _rates(self, slates: Integers) -> Floats:
        return np.array(self.appeal)[slates] * self.effects

    def __str__(self) -> str:
        shape = f"{len(self.effects)} of {len(self.appeal)} items, {self.slates:,} slates"
        return f"{shape}, {self.kind}, {self.note}"


def _half(world: World, rng: np.random.Generator) -> Block:
    rows, items = world.draw(rng, world.slates // 2), np.arange(len(world.appeal))
    zeros = np.zeros(rows["slate"].size, np.int32)
    columns = dict.fromkeys(("action_id", "played_offer"), rows.pop("action"))
    columns |= dict.fromkeys(("offer", "policy_id", "rule_id"), zeros)
    return Block(rows | columns, Offers(np.array([0, items.size]), items))


def _sums(view: View, key: str) -> tuple[Integers, Sums]:
    total = view.total([key], Sums.names())
    return total[key], Sums(*(total[name] for name in Sums.names()))


def _headroom(world: World, rng: np.random.Generator) -> tuple[Gain, float]:
    """The gain of a ranking that is learned on the first half, and the true one."""
    action, sums = _sums(View(_half(world, rng), OF_A_ROUND), "action_id")
    worth = action_values(0 * action, action, sums, _BOUNDS)
    baseline = baselines(0 * action, sums)[0]
    later = _half(world, rng)
    choice, _ = first_in_ranking(later, later["rule_id"], lambda _, actions: worth[actions])
    weighed = for_trials(world.kind, ["followed"], OF_A_ROUND, later.plus(choice=choice))
    view = View(weighed, OF_A_ROUND)
    followed, sums = _sums(view, "followed")
    excess = view["followed"] * view["inverse_propensity"] - 1
    terms = {"excess": excess, "gain": excess * (view["reward"] - view["reward"].mean())}
    effect = max(one[0] for one in design_effects([slate_squares(weighed, terms)]).values())
    ones = np.ones(followed.size, int)
    trial = Trial(0 * ones, ones > 0, followed, baseline * ones, sums)
    truth = world.value(choice[None, : len(world.effects)])[0]
    return measure_gain(trial, _BOUNDS, effect), truth - world.chances @ world.value(
        world.every_slate
    )


def _doubted(world: World, rng: np.random.Generator) -> bool:
    block = _half(replace(world, slates=2 * world.slates), rng)
    cell = block["action_id"] * len(world.effects) + block["position"] - 1
    usual = np.bincount(cell, block["reward"]) / np.bincount(cell)
    return items_compete([(block, block["reward"] - usual[cell])])


def _covers(world: World, rng: np.random.Generator) -> bool | None:
    gain, truth = _headroom(world, rng)
    return gain.low <= truth <= gain.high if gain.reliable else None


def _proves(world: World, rng: np.random.Generator) -> bool:
    gain, _ = _headroom(world, rng)
    return gain.reliable and gain.low > 0


_UNEQUAL = [
    World("position effects"),
    World("position effects", "marginal"),
    World("position effects, users of two moods", "marginal", moods=0.9),
    World("users stop at their first click", stops_at_a_click=True),
    World("users of two moods stop at their first click", stops_at_a_click=True, moods=0.9),
]
_ALL_SHOWN = partial(World, appeal=(0.5, 0.3, 0.1), liking=(1, 2, 3), effects=(1, 1, 1))
_EQUAL = [
    _ALL_SHOWN("the order makes no difference"),
    _ALL_SHOWN("the order makes no difference", "marginal"),
    _ALL_SHOWN("users stop at their first click", stops_at_a_click=True),
    World("equal items under position effects", appeal=(0.2,) * 5, moods=0.9),
]
_UNSOUND = [replace(one, kind="marginal") for one in (*_UNEQUAL[3:], _EQUAL[2])]
_COMPETES = "Marginal propensities are set aside because items compete"
_COVERS = "The interval on a ranking's gain covers the truth"

CASES = [
    *(Case(_COVERS, str(one), partial(_covers, one), at_least=0.93) for one in _UNEQUAL),
    *(Case(_COMPETES, str(one), partial(_doubted, one), at_least=0.95) for one in _UNSOUND),
    *(Case(_COMPETES, str(one), partial(_doubted, one), at_most=0.02) for one in _UNEQUAL[1:3]),
    *(
        Case(
            "A gain is proven where all slates are equal",
            str(one),
            partial(_proves, one),
            at_most=0.03,
        )
        for one in _EQUAL
    ),
    Case(
        "A true gain is proven",
        str(_UNEQUAL[0]),
        partial(_proves, _UNEQUAL[0]),
        quick=True,
        at_least=0.9,
    ),
]
