"""Regret of a plain multi-armed bandit from typed-in numbers, with no library to load."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from regretlab.errors import InputError
from regretlab.messages.wording import counted


@dataclass(frozen=True)
class Arm:
    mean: float
    pulls: int | None
    ucb: float | None


@dataclass(frozen=True)
class Calculation:
    mode: Literal["expected", "empirical"]
    rounds: int
    regret: float
    avg_regret: float
    best_mean: float
    approximate: bool
    confidence: float
    ucb_qualitative: bool
    arms: list[Arm]
    rewards: list[float]
    notes: list[str]


def expected_regret(means: Sequence[float], pulls: Sequence[int], confidence: float) -> Calculation:
    """R_T = Σ pulls × (μ* − mean), where μ* is the largest mean."""
    arms = _arms(means, pulls, confidence)
    rounds, best = sum(pulls), max(means)
    if rounds == 0:
        raise InputError("No arm was pulled, so there is no regret to compute. Check --pulls.")
    regret = math.fsum(count * (best - mean) for mean, count in zip(means, pulls, strict=True))
    qualitative = _leaves_unit_range(means)
    return Calculation(
        mode="expected",
        rounds=rounds,
        regret=regret,
        avg_regret=regret / rounds,
        best_mean=best,
        approximate=False,
        confidence=confidence,
        ucb_qualitative=qualitative,
        arms=arms,
        rewards=[],
        notes=_ucb_notes(arms, qualitative),
    )


def empirical_regret(
    rewards: Sequence[float],
    best_mean: float | None,
    means: Sequence[float],
    pulls: Sequence[int] | None,
    confidence: float,
) -> Calculation:
    """R_T = Σ (μ* − reward). Without μ*, the largest of `means` stands in for it."""
    if best_mean is None and not means:
        raise InputError("Pass --best-mean, or --means to take the largest of them for it.")
    best = max(means) if best_mean is None else best_mean
    arms = _arms(means, pulls, confidence)
    regret = math.fsum(best - reward for reward in rewards)
    qualitative = _leaves_unit_range([best, *means, *rewards])
    caveats = {
        "Approximate: μ* is the largest of the means given. If those were observed, the largest"
        " is partly luck, and regret is overstated.": best_mean is None,
        "The regret is negative: these rewards beat μ*. That happens by luck over few rounds;"
        " over many, it means that μ* is too low.": regret < -1e-12 * abs(best) * len(rewards),
        "A mean is above μ*, which should be the best arm's.": max(means, default=best) > best,
        "The pulls do not add up to the number of rewards, which is what T counts.": bool(
            pulls and sum(pulls) != len(rewards)
        ),
    }
    return Calculation(
        mode="empirical",
        rounds=len(rewards),
        regret=regret,
        avg_regret=regret / len(rewards),
        best_mean=best,
        approximate=best_mean is None,
        confidence=confidence,
        ucb_qualitative=qualitative,
        arms=arms,
        rewards=list(rewards),
        notes=[note for note, applies in caveats.items() if applies]
        + _ucb_notes(arms, qualitative),
    )


def _arms(means: Sequence[float], pulls: Sequence[int] | None, confidence: float) -> list[Arm]:
    if pulls is None:
        return [Arm(mean, None, None) for mean in means]
    if len(means) != len(pulls):
        raise InputError(
            f"--means has {counted(len(means), 'value')} and --pulls has {len(pulls)}. Give one of"
            " each for every arm, with a point for decimals."
        )
    log_odds = math.log(2 / (1 - confidence))
    return [
        Arm(mean, count, mean + math.sqrt(log_odds / (2 * count)) if count else None)
        for mean, count in zip(means, pulls, strict=True)
    ]


def _leaves_unit_range(values: Sequence[float]) -> bool:
    return not all(0 <= value <= 1 for value in values)


def _ucb_notes(arms: Sequence[Arm], qualitative: bool) -> list[str]:
    notes = []
    if qualitative and any(arm.pulls for arm in arms):
        notes.append("Some values lie outside [0, 1], which the UCB assumes, so it is qualitative.")
    if any(not arm.pulls for arm in arms):
        notes.append("An arm with no pulls has no UCB.")
    return notes
