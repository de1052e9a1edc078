"""Cases for comparisons when users come back, so that rounds are not independent."""

from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from benchmarks.calibration.case import Case
from benchmarks.calibration.mixes import (
    FALSE_MATCH,
    FALSE_MISMATCH,
    FOUND,
    GAP_COVERED,
    REWARD_COVERED,
)
from benchmarks.calibration.two_groups import (
    aligned,
    compared,
    context_mix,
    queried,
    shifted,
    summed,
    terms,
)
from regretlab.analysis.comparing.grouping import EFFECTS, Grouping

MATCHED = "A randomised test called matched"


@dataclass(frozen=True)
class _Test:
    """Users split at random between two equal policies.

    A context is a user's home, of which there are `homes`, and one of `places` drawn each round.
    `habit` is the chance that a round repeats its user's usual action and reward.
    """

    users: int = 2_500  # of each policy
    rounds_per_user: int = 20
    even: bool = False  # or else the rounds of a user are geometric
    homes: int = 24
    places: int = 1
    habit: float = 0.2
    distance: float = 0.0
    declared: bool = True

    def compare(self, rng: np.random.Generator) -> SimpleNamespace:
        gaps = rng.exponential(0.1, (self.homes * self.places, 4))
        rates = rng.uniform(0.05, 0.3, len(gaps))
        logs = [self._play(rng, gaps, rates, distance) for distance in (0, self.distance)]
        sums = [summed(context, 1.0, gap, reward) for _, context, gap, reward in logs]
        if not self.declared:
            return compared(aligned(*sums))
        measured = [_measure(*log) for log in logs]
        for totals, found in zip(sums, measured, strict=True):
            for name in ("units", "unit_variance"):
                totals[name] = np.bincount(found["context_id"], found[name])
        effects = {name: [found[name][0] for found in measured] for name in EFFECTS}
        return compared(aligned(*sums, **effects))

    def _play(self, rng: np.random.Generator, gaps, rates, distance: float) -> tuple:
        each = self.rounds_per_user
        per_user = np.full(self.users, each) if self.even else rng.geometric(1 / each, self.users)
        user = np.arange(self.users).repeat(per_user)

        def drawn(options: int, size: int):
            mix = context_mix(options)
            return rng.choice(options, size, p=shifted(mix, distance) if options > 1 else mix)

        def by_habit():
            usual = rng.random(self.users)[user]
            return np.where(rng.random(user.size) < self.habit, usual, rng.random(user.size))

        context = drawn(self.homes, self.users)[user] * self.places + drawn(self.places, user.size)
        action = (4 * by_habit()).astype(int)
        return user, context, gaps[context, action], (by_habit() < rates[context]).astype(float)

    def is_called(self, status: str, rng: np.random.Generator) -> float:
        return self.compare(rng).mix_status == status

    def covers(self, name: str, rng: np.random.Generator) -> float:
        found = self.compare(rng)
        return getattr(found, f"{name}_low") <= 0 <= getattr(found, f"{name}_high")


def _measure(user, context, gap, reward) -> dict:
    rows = {"unit": user, "context_id": context, "policy_id": user * 0}
    rows |= terms(gap, reward, np.ones(user.size))
    del rows["rounds"], rows["best_reward"]
    grouping = Grouping(("policy_id",), ("context_id",))
    return queried("compare/unit_effects", {"unit_rounds": rows}, grouping=grouping)


def _called(measure: str, scenario: str, test: _Test, **target) -> Case:
    status = "matched" if measure in (MATCHED, FALSE_MATCH) else "mismatched"
    return Case(measure, scenario, partial(test.is_called, status), **target)


def _covers(measure: str, scenario: str, test: _Test, **target) -> Case:
    name = "adjusted" if measure == GAP_COVERED else "reward"
    return Case(measure, scenario, partial(test.covers, name), **target)


_TEST = "100,000 rounds, 20 a user"
_SMALL = _Test(users=2_000, rounds_per_user=10)
_MOVING = replace(_SMALL, homes=1, places=24, distance=0.05)
_MOVERS = "returning users who change context, 20,000 rounds a side, with --unit"

CASES: list[Case] = [
    _called(MATCHED, f"{_TEST}, who keep one of 24 contexts", _Test(even=True), at_least=0.9),
    _called(MATCHED, f"{_TEST} on average, who keep one of 24 contexts", _Test(), at_least=0.9),
    _called(
        MATCHED,
        f"{_TEST} on average, who keep one of 3 segments in 24 contexts",
        _Test(homes=3, places=24),
        at_least=0.9,
    ),
    _called(FALSE_MISMATCH, "returning users, with --unit", _SMALL, at_most=0.02),
    _called(
        FALSE_MISMATCH,
        "returning users who keep a segment and change context, with --unit",
        replace(_SMALL, homes=3, places=24),
        at_most=0.02,
    ),
    _called(
        FALSE_MISMATCH,
        "returning users in 1,000 contexts, with --unit",
        replace(_SMALL, homes=1_000),
        at_most=0.02,
    ),
    _called(FALSE_MISMATCH, "30 users a side, with --unit", _Test(30, homes=4), at_most=0.02),
    _called(FALSE_MISMATCH, "returning users, without --unit", replace(_SMALL, declared=False)),
    _called(FOUND, _MOVERS, _MOVING, at_least=0.95),
    _called(FALSE_MATCH, _MOVERS, _MOVING, at_most=0.02),
    _covers(
        GAP_COVERED,
        "returning users who never change action, with --unit",
        replace(_SMALL, habit=1),
        at_least=0.93,
    ),
    _covers(
        GAP_COVERED,
        "returning users who never change action, without --unit",
        replace(_SMALL, habit=1, declared=False),
    ),
    _covers(
        REWARD_COVERED,
        "returning users with habits who change context, with --unit",
        replace(_SMALL, homes=3, places=8, habit=0.5),
        at_least=0.93,
    ),
]
