"""Two sides compared on the strata they share, with a verdict on their context mixes."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.mix_distance import MixDistance, measure_distance

MixStatus = Literal["matched", "mismatched", "undetermined"]

_DRIVERS = 3
_FEW_STRATA = 6  # among more, short logs of one mix often share none
_ROUNDING = 1e-12  # relative size below which a difference is an artefact of summing floats
# The mix matters, however close, once it explains this much of the raw difference and the regret.
_MATERIAL_SHARE_OF_DIFFERENCE = 0.5
_MATERIAL_SHARE_OF_REGRET = 0.05


@dataclass(frozen=True)
class Side:
    """Totals with one entry per stratum that the side met. It met at least one."""

    strata: Integers  # sorted and unique
    rounds: Floats
    gap_sum: Floats
    gap_squares: Floats
    reward_sum: Floats
    reward_squares: Floats
    design_effect: float = 1.0  # Σm² / Σm, where m is the rounds of one unit


@dataclass(frozen=True)
class Driver:
    """A stratum and its share of each side's rounds."""

    stratum: int
    share_a: float
    share_b: float


@dataclass(frozen=True)
class Difference:
    """Side a minus side b, per round, with 95% intervals. None where no stratum is shared."""

    rounds_a: int
    rounds_b: int
    raw_diff: float
    adjusted_diff: float | None
    adjusted_low: float | None
    adjusted_high: float | None
    mix_effect: float | None
    reward_diff: float | None
    reward_low: float | None
    reward_high: float | None
    overlap: float
    tv_distance: float
    p_value: float
    mix_status: MixStatus
    reversed: bool
    drivers: list[Driver]  # the strata whose shares differ most, largest first


@dataclass(frozen=True)
class _Sample:
    """One side's gaps or rewards in the shared strata."""

    rounds: Floats
    means: Floats
    scatter: Floats  # summed squared distance from the stratum's mean
    overall_mean: float  # this and the variance are over all of the side's strata
    overall_variance: float
    design_effect: float


@dataclass(frozen=True)
class _Interval:
    value: float
    low: float
    high: float


def compare_sides(a: Side, b: Side, *, tolerance: float, alpha: float) -> Difference:
    """Compare regret and reward under one mix. `alpha` is already divided among the pairs."""
    in_a, in_b = _shared_positions(a.strata, b.strata)
    strata, counts_a, counts_b = _count_table(a, b, in_a, in_b)
    distance = measure_distance(counts_a, counts_b, (a.design_effect, b.design_effect))
    rounds_a, rounds_b = float(a.rounds.sum()), float(b.rounds.sum())
    regret_a, regret_b = float(a.gap_sum.sum()) / rounds_a, float(b.gap_sum.sum()) / rounds_b
    regret = max(abs(regret_a), abs(regret_b))
    raw = _unless_rounding(regret_a - regret_b, regret)

    gap = reward = mix_effect = None
    if in_a.size:
        gap = _adjust(
            _sample(a, in_a, a.gap_sum, a.gap_squares), _sample(b, in_b, b.gap_sum, b.gap_squares)
        )
        reward = _adjust(
            _sample(a, in_a, a.reward_sum, a.reward_squares),
            _sample(b, in_b, b.reward_sum, b.reward_squares),
        )
        mix_effect = _unless_rounding(raw - gap.value, regret)

    material = max(_MATERIAL_SHARE_OF_DIFFERENCE * abs(raw), _MATERIAL_SHARE_OF_REGRET * regret)
    return Difference(
        rounds_a=round(rounds_a),
        rounds_b=round(rounds_b),
        raw_diff=raw,
        adjusted_diff=gap.value if gap else None,
        adjusted_low=gap.low if gap else None,
        adjusted_high=gap.high if gap else None,
        mix_effect=mix_effect,
        reward_diff=reward.value if reward else None,
        reward_low=reward.low if reward else None,
        reward_high=reward.high if reward else None,
        overlap=float(min(a.rounds[in_a].sum() / rounds_a, b.rounds[in_b].sum() / rounds_b)),
        tv_distance=distance.observed,
        p_value=distance.p_value,
        mix_status=_verdict(distance, strata.size, mix_effect, material, tolerance, alpha),
        reversed=gap is not None and (gap.high < 0 < raw or raw < 0 < gap.low),
        drivers=_drivers(strata, counts_a / rounds_a, counts_b / rounds_b),
    )


def _verdict(
    distance: MixDistance,
    strata: int,
    mix_effect: float | None,
    material: float,
    tolerance: float,
    alpha: float,
) -> MixStatus:
    beyond_chance = distance.p_value < alpha
    if mix_effect is None:
        return "mismatched" if beyond_chance or strata <= _FEW_STRATA else "undetermined"
    if beyond_chance and abs(mix_effect) > material:
        return "mismatched"
    if min(distance.observed, distance.upper_bound) <= tolerance + _ROUNDING:
        return "matched"
    return "mismatched" if beyond_chance else "undetermined"


def _shared_positions(a: Integers, b: Integers) -> tuple[Integers, Integers]:
    nearest = np.minimum(b.searchsorted(a), b.size - 1)
    (in_a,) = (b[nearest] == a).nonzero()
    return in_a, nearest[in_a]


def _count_table(
    a: Side, b: Side, in_a: Integers, in_b: Integers
) -> tuple[Integers, Floats, Floats]:
    """Every stratum of either side, a's first, and each side's rounds in it."""
    only_b = np.ones(b.strata.size, dtype=bool)
    only_b[in_b] = False
    strata = np.concatenate([a.strata, b.strata[only_b]])
    counts_a, counts_b = np.zeros((2, strata.size))
    counts_a[: a.strata.size] = a.rounds
    counts_b[in_a] = b.rounds[in_b]
    counts_b[a.strata.size :] = b.rounds[only_b]
    return strata, counts_a, counts_b


def _sample(side: Side, shared: Integers, sums: Floats, squares: Floats) -> _Sample:
    total = float(side.rounds.sum())
    mean = float(sums.sum()) / total
    variance = max(float(squares.sum()) / total - mean**2, 0.0)
    rounds, shared_sums = side.rounds[shared], sums[shared]
    means = shared_sums / rounds
    scatter = np.maximum(squares[shared] - shared_sums * means, 0.0)
    return _Sample(rounds, means, scatter, mean, variance, side.design_effect)


def _adjust(a: _Sample, b: _Sample) -> _Interval:
    """The difference of the strata's means, weighted by the strata's pooled shares."""
    rounds_a, rounds_b = float(a.rounds.sum()), float(b.rounds.sum())
    weights = (a.rounds + b.rounds) / (rounds_a + rounds_b)
    differences = a.means - b.means
    size = max(abs(a.overall_mean), abs(b.overall_mean))
    value = _unless_rounding(float(weights @ differences), size)

    noise = _difference_variances(a, b, weights)
    # The weights are a sample too, which matters as far as the true differences vary by stratum.
    variation = max(float(weights @ ((differences - value) ** 2 - noise)), 0.0)
    design_effect = (a.design_effect * rounds_a + b.design_effect * rounds_b) / (
        rounds_a + rounds_b
    )
    variance = float(weights**2 @ noise) + variation * design_effect / (rounds_a + rounds_b)
    freedom = max(min(rounds_a / a.design_effect, rounds_b / b.design_effect), 1.0)
    margin = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
    return _Interval(value, value - margin, value + margin)


def _difference_variances(a: _Sample, b: _Sample, weights: Floats) -> Floats:
    """The variance of each stratum's difference in means.

    Each stratum borrows one round's worth of the overall variance, so a lone round is not exact.
    A small side that happened to see no click looks certain by its own spread, so the spread of
    both sides together is used where that gives the wider interval.
    """
    per_round_a, per_round_b = a.design_effect / a.rounds, b.design_effect / b.rounds
    separate = (a.scatter + a.overall_variance) / a.rounds * per_round_a
    separate += (b.scatter + b.overall_variance) / b.rounds * per_round_b
    overall = (a.overall_variance + b.overall_variance + (a.overall_mean - b.overall_mean) ** 2) / 2
    together = (a.scatter + b.scatter + overall) / (a.rounds + b.rounds)
    together *= per_round_a + per_round_b
    return separate if weights**2 @ (separate - together) >= 0 else together


def _drivers(strata: Integers, shares_a: Floats, shares_b: Floats) -> list[Driver]:
    shift = np.abs(shares_a - shares_b)
    drivers = []
    for _ in range(_DRIVERS):
        top = shift.argmax()
        if shift[top] <= _ROUNDING:
            break
        drivers.append(Driver(int(strata[top]), float(shares_a[top]), float(shares_b[top])))
        shift[top] = 0.0
    return drivers


def _unless_rounding(difference: float, size: float) -> float:
    return difference if abs(difference) > _ROUNDING * size else 0.0
