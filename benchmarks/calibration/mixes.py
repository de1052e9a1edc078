"""Cases for the verdict on two context mixes, and for the intervals of a comparison."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.comparison import Difference, Side, compare_sides

FALSE_MISMATCH = "Equal mixes called mismatched"
FOUND = "Mixes 0.05 apart called mismatched"
FALSE_MATCH = "Mixes 0.05 apart called matched"
GAP_COVERED = "adjusted_diff interval covers the truth"
REWARD_COVERED = "reward_diff interval covers the truth"


def _compare(a: Side, b: Side) -> Difference:
    return compare_sides(a, b, tolerance=0.02, alpha=0.01)


def _mix(contexts: int, zipf: bool = False) -> Floats:
    weights = 1 / np.arange(1, contexts + 1) if zipf else np.ones(contexts)
    return weights / weights.sum()


def _shifted(mix: Floats, distance: float = 0.05) -> Floats:
    """Moves `distance` from the odd contexts to the even, spread thinly so it is hard to see."""
    even = np.arange(mix.size) % 2 == 0
    return mix * np.where(even, 1 + distance / mix[even].sum(), 1 - distance / mix[~even].sum())


def _side(pulls: Integers, gaps: Floats, clicks: Floats, design_effect: float = 1.0) -> Side:
    """`pulls` and `gaps` are contexts × actions, and `clicks` is per context."""
    rounds = pulls.sum(axis=1).astype(float)
    met = np.flatnonzero(rounds)
    gap_sum, gap_squares = (pulls * gaps).sum(axis=1), (pulls * gaps**2).sum(axis=1)
    totals = (total[met] for total in (rounds, gap_sum, gap_squares, clicks, clicks))
    return Side(met, *totals, design_effect=design_effect)


def _steady_side(visits: Integers, gaps: Floats, design_effect: float = 1.0) -> Side:
    """A policy with one gap per context, so that any raw difference is due to the mix."""
    return _side(visits[:, None], gaps[:, None], np.zeros(visits.size), design_effect)


def _verdict_is(
    status: str, mixes: tuple[Floats, Floats], rounds: tuple[int, int], rng: np.random.Generator
) -> float:
    gaps = rng.exponential(0.1, mixes[0].size)
    a, b = (_steady_side(rng.multinomial(n, m), gaps) for n, m in zip(rounds, mixes, strict=True))
    return _compare(a, b).mix_status == status


def _returning_users(
    status: str, distance: float, stay: bool, declared: bool, rng: np.random.Generator
) -> float:
    """2,000 users a side with 10 rounds each on average, in 24 contexts."""
    mix, sides = _mix(24), []
    gaps = rng.exponential(0.1, mix.size)
    for shares in (mix, _shifted(mix, distance)):
        per_user = rng.geometric(0.1, 2_000)
        homes = rng.choice(mix.size, per_user.size, p=shares)
        visits = np.bincount(homes.repeat(per_user), minlength=mix.size)
        if not stay:
            visits = rng.multinomial(per_user.sum(), shares)
        design_effect = per_user @ per_user / per_user.sum() if declared else 1.0
        sides.append(_steady_side(visits, gaps, design_effect))
    return _compare(*sides).mix_status == status


@dataclass(frozen=True)
class _Duel:
    """Two policies that each favour one of four actions in every context, under different mixes."""

    contexts: int
    rounds: tuple[int, int]
    exploration: tuple[float, float] = (0.1, 0.5)
    favour_best: bool = False
    top_mean: float = 0.8
    rounds_per_user: int = 1  # a user keeps one context, action and reward
    declared: bool = True

    def covered(self, rewards: bool, rng: np.random.Generator) -> float | None:
        means = rng.uniform(0, self.top_mean, (self.contexts, 4))
        gaps = means.max(axis=1, keepdims=True) - means
        mixes = _mix(self.contexts), _shifted(_mix(self.contexts), 0.2)
        policies = [self._policy(rng, means, share) for share in self.exploration]
        a, b = (
            self._play(rng, means, gaps, mix[:, None] * policy, rounds)
            for mix, policy, rounds in zip(mixes, policies, self.rounds, strict=True)
        )
        shared = np.intersect1d(a.strata, b.strata)
        if not shared.size:
            return None
        # The truth is under the mix that the rounds were drawn from, in the contexts both met.
        weights = (self.rounds[0] * mixes[0] + self.rounds[1] * mixes[1])[shared]
        truth = np.average(((policies[0] - policies[1]) * gaps).sum(axis=1)[shared], 0, weights)
        found = _compare(a, b)
        if rewards:
            return found.reward_low <= -truth <= found.reward_high
        return found.adjusted_low <= truth <= found.adjusted_high

    def _policy(self, rng: np.random.Generator, means: Floats, exploration: float) -> Floats:
        favourite = (means if self.favour_best else rng.random(means.shape)).argmax(axis=1)
        return (1 - exploration) * np.eye(4)[favourite] + exploration / 4

    def _play(
        self, rng: np.random.Generator, means: Floats, gaps: Floats, chances: Floats, rounds: int
    ) -> Side:
        each = self.rounds_per_user
        users = rng.multinomial(rounds // each, chances.ravel()).reshape(means.shape)
        clicks = rng.binomial(users, means).sum(axis=1) * float(each)
        return _side(users * each, gaps, clicks, each if self.declared else 1.0)


def _sizes(contexts: int, rounds: tuple[int, int], zipf: bool = False) -> str:
    a, b = rounds
    sides = f"{a:,} rounds a side" if a == b else f"{a:,} against {b:,} rounds"
    return f"{contexts:,} {'Zipf ' if zipf else ''}contexts, {sides}"


def _equal(contexts: int, rounds: tuple[int, int], zipf: bool = False, **target) -> Case:
    mix = _mix(contexts, zipf)
    trial = partial(_verdict_is, "mismatched", (mix, mix), rounds)
    return Case(FALSE_MISMATCH, _sizes(contexts, rounds, zipf), trial, **target)


def _apart(measure: str, contexts: int, rounds: int, zipf: bool = False, **target) -> Case:
    mix, status = _mix(contexts, zipf), "mismatched" if measure == FOUND else "matched"
    trial = partial(_verdict_is, status, (mix, _shifted(mix)), (rounds, rounds))
    return Case(measure, _sizes(contexts, (rounds, rounds), zipf), trial, **target)


def _covers(measure: str, note: str, duel: _Duel, **target) -> Case:
    trial = partial(duel.covered, measure == REWARD_COVERED)
    return Case(measure, _sizes(duel.contexts, duel.rounds) + note, trial, **target)


_RARE_GAPS = {"exploration": (0.01, 0.03), "favour_best": True}
_RARE_CLICKS = {"top_mean": 0.01}

CASES: list[Case] = [
    _equal(3, (200, 200), at_most=0.02),
    _equal(3, (10**8, 10**8), at_most=0.02, quick=True),
    _equal(24, (5_000, 5_000), at_most=0.02),
    _equal(500, (100, 100_000), zipf=True, at_most=0.02),
    _equal(5_000, (100_000, 100_000), at_most=0.02, quick=True),
    _equal(50_000, (10_000, 10_000), at_most=0.02),
    _equal(50_000, (10_000, 10**6), zipf=True, at_most=0.02),
    _equal(50_000, (10**6, 10**6), at_most=0.02),
    _equal(50_000, (100, 100), at_most=0.02),
    Case(
        FALSE_MISMATCH,
        "returning users, with --unit",
        partial(_returning_users, "mismatched", 0.0, True, True),
        at_most=0.02,
    ),
    Case(
        FALSE_MISMATCH,
        "returning users, without --unit",
        partial(_returning_users, "mismatched", 0.0, True, False),
    ),
    _apart(FOUND, 3, 10**6, at_least=0.99),
    _apart(FOUND, 100, 10**6, at_least=0.99),
    _apart(FOUND, 5_000, 10**6, at_least=0.99, quick=True),
    _apart(FOUND, 5_000, 10**6, zipf=True, at_least=0.99),
    _apart(FOUND, 5_000, 10_000),
    Case(
        FOUND,
        "returning users who change context, 20,000 rounds a side, with --unit",
        partial(_returning_users, "mismatched", 0.05, False, True),
    ),
    _apart(FALSE_MATCH, 5_000, 10_000, at_most=0.02),
    Case(
        FALSE_MATCH,
        "returning users who change context, 20,000 rounds a side, with --unit",
        partial(_returning_users, "matched", 0.05, False, True),
        at_most=0.02,
    ),
    _covers(GAP_COVERED, "", _Duel(24, (100_000, 100_000)), at_least=0.93),
    _covers(GAP_COVERED, "", _Duel(3, (30, 30)), at_least=0.93),
    _covers(GAP_COVERED, "", _Duel(5_000, (5_000, 5_000)), at_least=0.93, quick=True),
    _covers(GAP_COVERED, "", _Duel(500, (500, 100_000)), at_least=0.93),
    _covers(GAP_COVERED, ", no exploration", _Duel(24, (5_000, 5_000), (0, 0)), at_least=0.93),
    _covers(GAP_COVERED, ", rare gaps", _Duel(24, (1_000, 1_000), **_RARE_GAPS), at_least=0.93),
    _covers(GAP_COVERED, ", rare gaps", _Duel(2_000, (5_000, 5_000), **_RARE_GAPS), at_least=0.93),
    _covers(GAP_COVERED, ", rare gaps", _Duel(24, (50, 50), **_RARE_GAPS)),
    _covers(
        GAP_COVERED,
        ", returning users, with --unit",
        _Duel(24, (20_000, 20_000), rounds_per_user=10),
        at_least=0.93,
    ),
    _covers(
        GAP_COVERED,
        ", returning users, without --unit",
        _Duel(24, (20_000, 20_000), rounds_per_user=10, declared=False),
    ),
    _covers(REWARD_COVERED, "", _Duel(24, (10_000, 10_000)), at_least=0.93),
    _covers(
        REWARD_COVERED, ", 0.5% clicks", _Duel(24, (300, 100_000), **_RARE_CLICKS), at_least=0.93
    ),
]
