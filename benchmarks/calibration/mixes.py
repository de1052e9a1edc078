"""Cases for the verdict on two context mixes, and for the intervals of a comparison."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case
from benchmarks.calibration.two_groups import (
    Sums,
    aligned,
    compared,
    context_mix,
    shifted,
    summed,
)
from regretlab.stats.arrays import Floats

FALSE_MISMATCH = "Equal mixes called mismatched"
FOUND = "Mixes 0.05 apart called mismatched"
FALSE_MATCH = "Mixes 0.05 apart called matched"
GAP_COVERED = "adjusted_diff interval covers the truth"
REWARD_COVERED = "reward_diff interval covers the truth"


def _verdict_is(
    status: str, mixes: tuple[Floats, Floats], rounds: tuple[int, int], rng: np.random.Generator
) -> float:
    """One gap per context, so that any raw difference is due to the mix."""
    gaps = rng.exponential(0.1, mixes[0].size)
    visits = (rng.multinomial(n, mix) for n, mix in zip(rounds, mixes, strict=True))
    a, b = (summed(np.arange(gaps.size), one, gaps) for one in visits)
    return compared(aligned(a, b)).mix_status == status


@dataclass(frozen=True)
class _TwoPolicies:
    """Two policies that each favour one of four actions in every context, under different mixes."""

    contexts: int
    rounds: tuple[int, int]
    exploration: tuple[float, float] = (0.1, 0.5)
    favour_best: bool = False
    top_mean: float = 0.8

    def covered(self, rewards: bool, rng: np.random.Generator) -> float | None:
        means = rng.uniform(0, self.top_mean, (self.contexts, 4))
        gaps = means.max(axis=1, keepdims=True) - means
        mixes = context_mix(self.contexts), shifted(context_mix(self.contexts), 0.2)
        policies = [self._policy(rng, means, share) for share in self.exploration]
        a, b = (
            self._play(rng, means, gaps, mix[:, None] * policy, rounds)
            for mix, policy, rounds in zip(mixes, policies, self.rounds, strict=True)
        )
        shared = np.flatnonzero(a["rounds"] * b["rounds"])
        if not shared.size:
            return None
        # The truth is under the mix that the rounds were drawn from, in the contexts both met.
        weights = (self.rounds[0] * mixes[0] + self.rounds[1] * mixes[1])[shared]
        truth = np.average(((policies[0] - policies[1]) * gaps).sum(axis=1)[shared], 0, weights)
        found = compared(aligned(a, b))
        if rewards:
            return found.reward_low <= -truth <= found.reward_high
        return found.adjusted_low <= truth <= found.adjusted_high

    def _policy(self, rng: np.random.Generator, means: Floats, exploration: float) -> Floats:
        favourite = (means if self.favour_best else rng.random(means.shape)).argmax(axis=1)
        return (1 - exploration) * np.eye(4)[favourite] + exploration / 4

    def _play(
        self, rng: np.random.Generator, means: Floats, gaps: Floats, chances: Floats, rounds: int
    ) -> Sums:
        pulls = rng.multinomial(rounds, chances.ravel())
        clicks = rng.binomial(pulls, means.ravel())
        contexts = np.tile(np.arange(self.contexts).repeat(4), 2)
        rewards = np.repeat([1.0, 0.0], pulls.size)
        return summed(contexts, np.r_[clicks, pulls - clicks], np.tile(gaps.ravel(), 2), rewards)


def _sizes(contexts: int, rounds: tuple[int, int], zipf: bool = False) -> str:
    a, b = rounds
    groups = f"{a:,} rounds a side" if a == b else f"{a:,} against {b:,} rounds"
    return f"{contexts:,} {'Zipf ' if zipf else ''}contexts, {groups}"


def _equal(contexts: int, rounds: tuple[int, int], zipf: bool = False, **target) -> Case:
    mix = context_mix(contexts, zipf)
    trial = partial(_verdict_is, "mismatched", (mix, mix), rounds)
    return Case(FALSE_MISMATCH, _sizes(contexts, rounds, zipf), trial, **target)


def _apart(measure: str, contexts: int, rounds: int, zipf: bool = False, **target) -> Case:
    mix, status = context_mix(contexts, zipf), "mismatched" if measure == FOUND else "matched"
    trial = partial(_verdict_is, status, (mix, shifted(mix)), (rounds, rounds))
    return Case(measure, _sizes(contexts, (rounds, rounds), zipf), trial, **target)


def _covers(measure: str, note: str, policies: _TwoPolicies, **target) -> Case:
    trial = partial(policies.covered, measure == REWARD_COVERED)
    return Case(measure, _sizes(policies.contexts, policies.rounds) + note, trial, **target)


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
    _apart(FOUND, 3, 10**6, at_least=0.99),
    _apart(FOUND, 100, 10**6, at_least=0.99),
    _apart(FOUND, 5_000, 10**6, at_least=0.99, quick=True),
    _apart(FOUND, 5_000, 10**6, zipf=True, at_least=0.99),
    _apart(FOUND, 5_000, 10_000),
    _apart(FALSE_MATCH, 5_000, 10_000, at_most=0.02),
    _covers(GAP_COVERED, "", _TwoPolicies(24, (100_000, 100_000)), at_least=0.93),
    _covers(GAP_COVERED, "", _TwoPolicies(3, (30, 30)), at_least=0.93),
    _covers(GAP_COVERED, "", _TwoPolicies(5_000, (5_000, 5_000)), at_least=0.93, quick=True),
    _covers(GAP_COVERED, "", _TwoPolicies(500, (500, 100_000)), at_least=0.93),
    _covers(
        GAP_COVERED, ", no exploration", _TwoPolicies(24, (5_000, 5_000), (0, 0)), at_least=0.93
    ),
    _covers(
        GAP_COVERED, ", rare gaps", _TwoPolicies(24, (1_000, 1_000), **_RARE_GAPS), at_least=0.93
    ),
    _covers(
        GAP_COVERED, ", rare gaps", _TwoPolicies(2_000, (5_000, 5_000), **_RARE_GAPS), at_least=0.93
    ),
    _covers(GAP_COVERED, ", rare gaps", _TwoPolicies(24, (50, 50), **_RARE_GAPS)),
    _covers(REWARD_COVERED, "", _TwoPolicies(24, (10_000, 10_000)), at_least=0.93),
    _covers(
        REWARD_COVERED,
        ", 0.5% clicks",
        _TwoPolicies(24, (300, 100_000), **_RARE_CLICKS),
        at_least=0.93,
    ),
]
