"""Whether the newest rounds earned what the days before them lead one to expect.

Each day's reward is set against what its own strata usually earn, which allows for the mix. Those
departures are forecast by a Gaussian process with a trend, a wandering level, weekdays and noise
from day to day. Their sizes are unknown, so the forecast averages over a grid of them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from regretlab.stats.arrays import Flags, Floats, Integers, sum_by

Verdict = Literal["usual", "low", "high", "unknown"]

ALPHA = 0.01  # for one night, over all its policies and both directions
MOST_DAYS, FEWEST_DAYS = 35, 6
MOST_POLICIES = 30  # the others get no verdict of their own
LARGEST_ERROR = 0.25  # as a share of the usual reward. With more noise, nothing can be told
MOST_ODD_DAYS, ODD = 3, 1e-4  # an earlier outage must not make the next one look ordinary
# Standard deviations, as shares of the usual reward.
TREND, STEPS = 0.003, (0, 0.015, 0.06)  # each a day
NOISES = (0.01, 0.025, 0.06, 0.15, 0.4)
RHYTHMS = ((0, 0), (0.01, 0.25), (0.03, 0.06), (0.1, 0.2), (0.3, 0))  # of weekdays, of the weekend
GRID = np.square([(TREND, *sizes, *week) for *sizes, week in product(STEPS, NOISES, RHYTHMS)])


class Judgement(NamedTuple):
    verdict: Verdict = "unknown"
    usual: float | None = None  # the reward a round that was to be expected
    departure: float = 0.0  # from that, as a share of it


@dataclass(frozen=True)
class Entries:
    """One for each stratum and day. `sums` are weight and reward_sum, and three under w².

    A stratum belongs to one policy. A day has either new entries or earlier ones.
    """

    policy: Integers
    stratum: Integers
    day: Integers
    is_new: Flags
    sums: Mapping[str, Floats]

    def take(self, chosen: Flags) -> "Entries":
        sums = {name: values[chosen] for name, values in self.sums.items()}
        return Entries(
            self.policy[chosen], self.stratum[chosen], self.day[chosen], self.is_new[chosen], sums
        )


@dataclass(frozen=True)
class _Days:
    """Totals by day. `scale` is the size of `expected`, and `unfamiliar` its guessed part.

    `by_hours` is the error in it from new rounds that came at other hours than usual.
    """

    variance: Floats
    weight: Floats
    reward: Floats
    expected: Floats
    scale: Floats
    unfamiliar: Floats
    by_hours: Floats


def judge_policies(
    entries: Entries, *, weekly: bool, doubt: Callable[[int], float] = lambda _: 0.0
) -> dict[int, Judgement]:
    """For each policy with new rounds. `weekly` says that the days count from a Monday.

    `doubt` gives a policy's `doubt_of_hours`.
    """
    new = entries.take(entries.is_new)
    verdicts = dict.fromkeys(np.unique(new.policy).tolist(), Judgement())
    first = int(new.day.min()) - MOST_DAYS
    entries = replace(entries, day=entries.day - first).take(entries.day >= first)
    weekday = first % 7 if weekly else None
    traffic = sum_by(new.policy, new.sums["weight"])
    largest = sorted(verdicts, key=lambda policy: -traffic[policy])[:MOST_POLICIES]
    size = int(entries.day.max()) + 1
    days = {one: _by_day(entries.take(entries.policy == one), size, doubt(one)) for one in largest}
    known = {policy: own for policy, own in days.items() if own}
    alpha = ALPHA / 2 if len(known) > 1 else ALPHA
    verdicts |= {policy: _judge(own, alpha / len(known), weekday) for policy, own in known.items()}
    rest = [policy for policy in known if verdicts[policy].verdict not in ("low", "high")]
    if len(rest) > 1:
        # A fall that they share may show only in their total.
        together = _Days(*np.sum([list(vars(known[one]).values()) for one in rest], axis=0))
        whole = _judge(together, alpha, weekday)
        for policy in rest if whole.verdict in ("low", "high") else ():
            if verdicts[policy].departure / whole.departure >= 0.5:
                verdicts[policy] = verdicts[policy]._replace(verdict=whole.verdict)
    return verdicts


def _by_day(entries: Entries, size: int, hourly_doubt: float) -> _Days | None:
    """An entry is judged by its stratum's other days, which lean on the policy's mean if few."""
    _, stratum = np.unique(entries.stratum, return_inverse=True)
    earlier, sums = ~entries.is_new, entries.sums
    weight, reward = sums["weight"], sums["reward_sum"]

    def before(values: Floats) -> Floats:
        return sum_by(stratum, values * earlier)

    weights, rewards = before(weight), before(reward)
    if not rewards.any():
        return None
    overall = rewards.sum() / weights.sum()
    means = rewards / np.maximum(weights, 1e-300)
    squares = np.maximum(before(_squares(sums, means[stratum])), 0)
    noise = _squares(sums, overall)[earlier].sum() / weights.sum()  # for each unit of weight
    between = (noise * weights.sum() - squares.sum() - noise * stratum.max()) / weights.sum()
    prior = max(noise / max(between, overall**2, 1e-300), 1e-9 * weights.sum())
    others = weights[stratum] - weight * earlier + prior
    mean = (rewards[stratum] - reward * earlier + prior * overall) / others
    own_noise = ((squares + prior * noise) / (weights + prior))[stratum]
    usual_variance, seen_variance = (
        sum_by(entries.day, one, size)
        for one in (own_noise * weight, _squares(sums, reward / weight))
    )
    doubt = sum_by(entries.day, own_noise * weight**2 / others, size)
    scale = weight * np.abs(mean)
    totals = (weight, reward, weight * mean, scale, scale * prior / others, scale * hourly_doubt)
    variance = np.maximum(usual_variance, seen_variance) + doubt
    return _Days(variance, *(sum_by(entries.day, one, size) for one in totals))


def _squares(sums: Mapping[str, Floats], mean: Floats | float) -> Floats:
    """The sum of w² (reward − mean)²."""
    cross = 2 * mean * sums["reward_sum_w2"]
    return sums["reward_squares_w2"] - cross + mean**2 * sums["weight_w2"]


def _judge(days: _Days, alpha: float, first_weekday: int | None) -> Judgement:
    """The first MOST_DAYS days are the earlier ones."""
    (present,) = np.nonzero(days.scale > 0)
    earlier, new = present[present < MOST_DAYS], present[present >= MOST_DAYS]
    earlier = earlier[days.variance[earlier] < (2 * LARGEST_ERROR * days.scale[earlier]) ** 2]
    if earlier.size < FEWEST_DAYS or not new.size:
        return Judgement()
    scale, excess = days.scale[new].sum(), days.reward - days.expected
    shares = days.scale[new] / scale
    if first_weekday is not None and shares[~np.isin(new % 7, earlier % 7)].sum() > 0.05:
        return Judgement()
    # Strata that are new may all be better or worse than the rest, and their errors not cancel.
    familiar = np.median(days.unfamiliar[earlier] / days.scale[earlier])
    error = (days.variance[new].sum() + days.by_hours[new].sum() ** 2) / scale**2
    error += max(days.unfamiliar[new].sum() / scale - familiar, 0) ** 2
    values = _steadied(np.append(excess[earlier] / days.scale[earlier], excess[new].sum() / scale))
    errors = np.append(days.variance[earlier] / days.scale[earlier] ** 2, error)
    covariance = _covariance(earlier, new, shares, first_weekday) + np.diag(errors)
    kept = _without_odd_days(values[:-1], covariance[:, :-1, :-1])
    below, forecast = _forecast(values, covariance, kept, -1)
    usual = days.expected[new].sum() + (forecast + forecast**2 / 4) * scale
    verdict: Verdict = "low" if below < alpha / 2 else "high" if below > 1 - alpha / 2 else "usual"
    if verdict == "usual" and error > LARGEST_ERROR**2:
        verdict = "unknown"
    departure = (days.reward[new].sum() - usual) / scale
    return Judgement(verdict, float(usual / days.weight[new].sum()), float(departure))


def _steadied(departures: Floats) -> Floats:
    """On a scale of square roots, where a count's noise is nearly normal and of one size."""
    roots: Floats = np.sign(1 + departures) * np.sqrt(np.abs(1 + departures))
    return 2 * (roots - 1)


def _covariance(
    earlier: Integers, new: Integers, shares: Floats, first_weekday: int | None
) -> Floats:
    """For each point of the grid: of the earlier days, and last of the new days together."""
    day = np.concatenate([earlier, new])
    age = day - day[0]
    weekday = (day + first_weekday) % 7 if first_weekday is not None else np.zeros_like(day)
    parts = [np.outer(age, age), np.minimum.outer(age, age), np.eye(day.size)]
    parts += [np.equal.outer(weekday, weekday), np.outer(weekday > 4, weekday > 4)]
    merge = np.eye(earlier.size + 1, day.size)
    merge[-1, earlier.size :] = shares
    return np.tensordot(GRID, merge @ np.array(parts) @ merge.T, 1) + 1  # and an unknown level


def _without_odd_days(values: Floats, covariance: Floats) -> Integers:
    kept = np.arange(values.size)
    for _ in range(min(MOST_ODD_DAYS, values.size - FEWEST_DAYS)):
        precision, chances = _fit(values[kept], covariance[:, kept[:, None], kept])
        likeliest = precision[chances.argmax()]
        oddest = np.argmax((likeliest @ values[kept]) ** 2 / likeliest.diagonal())
        others = np.delete(kept, oddest)
        below, _ = _forecast(values, covariance, others, int(kept[oddest]))
        if ODD < below < 1 - ODD:
            break
        kept = others
    return kept


def _fit(values: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """For each point of the grid, the inverse of the covariance and the point's probability."""
    precision = np.linalg.inv(covariance).astype(np.float64)
    misfit = precision @ values @ values + np.linalg.slogdet(covariance)[1]
    return precision, softmax(-misfit / 2)


def _forecast(values: Floats, covariance: Floats, known: Integers, day: int) -> tuple[float, float]:
    """From the known days: the chance that `day` falls below its value, and its expected value."""
    precision, chances = _fit(values[known], covariance[:, known[:, None], known])
    links = covariance[:, day, known]
    gains = np.einsum("gij,gj->gi", precision, links)
    means, variances = gains @ values[known], covariance[:, day, day] - (gains * links).sum(axis=1)
    return float(chances @ ndtr((values[day] - means) / np.sqrt(variances))), float(chances @ means)
