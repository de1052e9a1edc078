"""Differences in mean gap or reward under one mix, with 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from regretlab.stats.arrays import Flags, Floats, Integers, each_once
from regretlab.stats.groups import Aligned

Measure = Literal["gap", "reward"]

ROUNDING = 1e-12  # relative size below which a difference is an artefact of summing floats
_CLEAR_LEAN = 3  # in standard errors
# Σwx, Σw²x and Σw²x²
SUMS = {
    "gap": ("regret", "regret_w2", "gap_squares_w2"),
    "reward": ("reward_sum", "reward_sum_w2", "reward_squares_w2"),
}


@dataclass(frozen=True)
class Adjusted:
    """One entry per comparison, NaN where its groups share no stratum."""

    raw_a: Floats
    raw_b: Floats
    difference: Floats
    base: Floats  # b's mean under the common mix
    noise: Floats  # the difference's variance within strata
    noise_b: Floats  # b's part of that
    share_noise: Floats  # its variance from the strata's shares
    base_share_noise: Floats
    quantile: Floats

    def interval(self, extra_variance: Floats | float = 0.0) -> tuple[Floats, Floats]:
        margin = self.quantile * np.sqrt(self.noise + self.share_noise + extra_variance)
        return self.difference - margin, self.difference + margin

    def lift(self) -> tuple[Floats, Floats, Floats]:
        """The difference as a fraction of b's mean, with Fieller's interval.

        That interval holds 0 exactly when the difference's does. It is NaN, being unbounded, unless
        b's mean is clear of 0.
        """
        t2 = self.quantile**2
        base = np.where(self.base > 0, self.base, np.nan)
        square = base**2 - t2 * (self.noise_b + self.base_share_noise)
        square = np.where(square > 0, square, np.nan)
        linear = self.difference * base + t2 * self.noise_b
        constant = self.difference**2 - t2 * (self.noise + self.share_noise)
        root = np.sqrt(np.maximum(linear**2 - square * constant, 0))
        return self.difference / base, (linear - root) / square, (linear + root) / square


@dataclass(frozen=True)
class _Sample:
    """One group's gaps or rewards: by line of the shared strata, and overall by comparison."""

    rounds: Floats
    weight: Floats
    weight_w2: Floats
    means: Floats
    scatter: Floats  # Σw²(x − mean)²
    tilt: Floats  # Σw²(x − mean), which is 0 unless the weight depends on x
    overall_mean: Floats
    overall_variance: Floats
    typical_w2: Floats
    bias_of_one_row: Floats  # 0 unless the weight clearly depends on x


def adjust(table: Aligned, measure: Measure) -> Adjusted:
    """The difference of the strata's means, weighted by the strata's pooled shares."""
    names, shared = ("rounds", "weight", "weight_w2", *SUMS[measure]), table.shared
    a, b = (_sample(table, names, side) for side in (0, 1))
    pooled = a.weight + b.weight
    adjusted = _under(shared.shares(pooled), shared, a, b, measure)
    biased = _thin_strata_bias(shared, a, b, np.sqrt(adjusted.noise))
    if not biased.any():
        return adjusted
    # As in Mantel and Haenszel's estimator, the means' denominators are multiplied out, and the
    # result is a ratio of two sums over the strata, neither of which is biased.
    (part_a, shift_a), (part_b, shift_b) = _left_out(shared, a), _left_out(shared, b)
    from_a, from_b = part_a * b.weight, part_b * a.weight
    thin = shared.each(biased)
    a = replace(a, means=a.means + thin * shift_a * from_a / (from_a + from_b))
    b = replace(b, means=b.means + thin * shift_b * from_b / (from_a + from_b))
    return _under(shared.shares(np.where(thin, from_a + from_b, pooled)), shared, a, b, measure)


def _thin_strata_bias(shared: Aligned, a: _Sample, b: _Sample, error: Floats) -> Flags:
    """Whether the strata's means are biased by enough to spoil the interval.

    Where non-clicks are sampled down, a thin stratum may keep only its clicks. The bias of its mean
    is of the order of 1 / rows, and does not average out over many strata.
    """
    shares = shared.shares(a.weight + b.weight)
    bias_a, bias_b = (one.bias_of_one_row * shared.total(shares / one.rounds) for one in (a, b))
    return (np.abs(bias_a - bias_b) > error / 3) | (np.abs(bias_a) + np.abs(bias_b) > 2 * error)


def _left_out(shared: Aligned, one: _Sample) -> tuple[Floats, Floats]:
    """Each stratum's Σ w / (W − w + c), and how far its mean moves under those weights.

    W − w, the weight of the stratum's other rows, is independent of the row, which W is not. c is
    two heavy rows, which makes the sum nearly linear in w².
    """
    heavy = shared.each(shared.total(one.weight_w2) / _or_nan(shared.total(one.weight)))
    weight = one.weight + one.weight_w2 / (one.weight + heavy)
    return weight / (one.weight + 2 * heavy), one.tilt / (one.weight + heavy) / weight


def _under(shares: Floats, shared: Aligned, a: _Sample, b: _Sample, measure: Measure) -> Adjusted:
    total_a, total_b = (_or_nan(shared.total(one.weight)) for one in (a, b))
    total = total_a + total_b
    differences = a.means - b.means
    size = np.maximum(np.abs(a.overall_mean), np.abs(b.overall_mean))
    missing = total * 0
    difference = unless_rounding(shared.total(shares * differences), size) + missing
    base = shared.total(shares * b.means) + missing

    effect_a, effect_b = shared.effects(measure)
    noise_a, noise_b = _mean_variances(shared, a, b, shares, measure)
    # The shares are a sample too, which matters as far as the true differences vary by stratum.
    mix_a, mix_b = shared.effects("mix")
    mix_effect = (mix_a * total_a + mix_b * total_b) / total
    leverage = (a.weight_w2 + b.weight_w2) / shared.each(total**2)
    apart = differences - shared.each(difference)
    covariance = shares * apart * (a.tilt / a.weight - b.tilt / b.weight) / shared.each(total)
    variation = shared.total(leverage * (apart**2 - noise_a - noise_b) + 2 * covariance)
    base_variation = shared.total(leverage * ((b.means - shared.each(base)) ** 2 - noise_b))

    freedom = np.minimum(
        total_a**2 / (shared.total(a.weight_w2) + missing) / effect_a,
        total_b**2 / (shared.total(b.weight_w2) + missing) / effect_b,
    )
    return Adjusted(
        raw_a=a.overall_mean,
        raw_b=b.overall_mean,
        difference=difference,
        base=base,
        noise=shared.total(shares**2 * (noise_a + noise_b)),
        noise_b=shared.total(shares**2 * noise_b),
        share_noise=np.maximum(variation, 0) * mix_effect,
        base_share_noise=np.maximum(base_variation, 0) * mix_effect,
        quantile=np.asarray(stdtrit(np.maximum(freedom, 1), 0.975), dtype=np.float64),
    )


def best_rewards(table: Aligned) -> tuple[Floats, Floats]:
    """Each group's mean μ* under one mix, or 0 where they share no stratum."""
    shared = table.shared
    weights = shared.sums("weight")
    shares = shared.shares(weights[0] + weights[1])
    a, b = (
        shared.total(shares * best / weight)
        for best, weight in zip(shared.sums("best_reward"), weights, strict=True)
    )
    return a, b


def unless_rounding(difference: Floats, size: Floats) -> Floats:
    return np.where(np.abs(difference) <= ROUNDING * size, 0.0, difference)


def _sample(table: Aligned, names: Sequence[str], side: int) -> _Sample:
    columns = [table.sums(name)[side] for name in names]
    rounds, weight, weight_w2, total, total_w2, squares_w2 = each_once(table.total, columns)
    mean = total / weight
    variance = np.maximum((squares_w2 - 2 * mean * total_w2) / weight_w2 + mean**2, 0)
    lean = unless_rounding(mean - total_w2 / weight_w2, np.abs(mean))
    size = weight**2 / weight_w2
    bias = np.where(lean**2 * size > _CLEAR_LEAN**2 * variance, lean * rounds / size, 0.0)
    overall = mean, variance, weight_w2 / rounds, bias

    columns = [table.shared.sums(name)[side] for name in names]
    rounds, weight, weight_w2, total, total_w2, squares_w2 = columns
    means = total / weight
    tilt = total_w2 - means * weight_w2
    scatter = np.maximum(squares_w2 - means * (total_w2 + tilt), 0)
    return _Sample(rounds, weight, weight_w2, means, scatter, tilt, *overall)


def _mean_variances(
    shared: Aligned, a: _Sample, b: _Sample, shares: Floats, measure: Measure
) -> tuple[Floats, Floats]:
    """The variance of each group's mean in each stratum.

    Each stratum borrows one draw's worth of the overall variance, so a lone draw is not exact.
    A small group that happened to see no click looks certain by its own spread, so the spread of
    both groups together is used where that gives the wider interval.
    """
    overall = (a.overall_variance + b.overall_variance + (a.overall_mean - b.overall_mean) ** 2) / 2
    effects = shared.effects(measure)
    borrowed = shared.each(overall * (a.typical_w2 * effects[0] + b.typical_w2 * effects[1]) / 2)
    pooled = (a.scatter + b.scatter + borrowed) / (a.weight_w2 + b.weight_w2)
    separate, together = [], []
    for one, effect in zip((a, b), effects, strict=True):
        factor = shared.each(effect) / one.weight**2
        own = one.scatter + shared.each(one.overall_variance * one.typical_w2 * effect)
        separate.append(own * factor)
        together.append(pooled * one.weight_w2 * factor)
    excess = separate[0] + separate[1] - together[0] - together[1]
    wider = shared.each(shared.total(shares**2 * excess)) >= 0
    return np.where(wider, separate[0], together[0]), np.where(wider, separate[1], together[1])


def _or_nan(totals: Floats) -> Floats:
    return np.where(totals > 0, totals, np.nan)


@dataclass(frozen=True)
class EstimateError:
    """`plays` is entries × pairs: the weight played on each pair, times its mean's standard error.

    μ* cancels within a stratum, so a difference in regret is linear in the pairs' means. Pooling
    only narrows their errors, which makes those of the plain means a safe bound.
    """

    plays: csr_array

    @classmethod
    def of(cls, by_row: csr_array, entry_of_row: Integers, joined: Integers) -> "EstimateError":
        """From the same for rows that add up to the entries, or have the entry -1.

        `joined` is each entry's place in its family's total, from `Groups.with_totals`.
        """
        (row,) = np.nonzero(entry_of_row >= 0)
        again = row[joined[entry_of_row[row]] >= 0]
        entry = np.append(entry_of_row[row], joined[entry_of_row[again]])
        shape = max(joined.size, int(joined.max()) + 1), entry_of_row.size
        return cls(csr_array((np.ones(entry.size), (entry, np.append(row, again))), shape) @ by_row)

    def variance(self, table: Aligned) -> Floats:
        shared = table.shared
        weight_a, weight_b = shared.sums("weight")
        shares = shared.shares(weight_a + weight_b)
        on_a, on_b = shares / weight_a + shared.less_a * shares / weight_b, -shares / weight_b
        comparison = shared.each(np.arange(shared.lines.size))
        places = np.tile(comparison, 2), np.concatenate([shared.entry_a, shared.entry_b])
        shape = table.plan.a.size, self.plays.shape[0]
        by_pair = csr_array((np.concatenate([on_a, on_b]), places), shape=shape) @ self.plays
        return np.asarray(by_pair.power(2).sum(axis=1) * np.maximum(*table.effects("reward")))


def reward_noise(table: Aligned) -> Floats:
    """A bound for when the pairs are not known: the groups might have played none in common."""
    return adjust(table, "reward").noise
