"""A series of levels as rhythm × trend × steps, fitted on a log scale by ridge regression.

The ridge states how large a rhythm or a trend usually is. That is what lets one model serve from
the first day: until a weekday has come round again, a move on it is put down to the rhythm.
"""

from collections.abc import Collection
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.calendar import WEEKEND, Calendar
from regretlab.stats.drift.level_series import LevelSeries
from regretlab.stats.hours import RHYTHM

# Standard deviations before any data is seen, as shares of the level.
WEEKLY_WAVE, WEEKEND_SHIFT, OWN_WEEKDAY = 0.15, 0.25, 0.12
DAILY_WAVE, NEARBY_HOURS, OWN_HOUR = 0.2, 0.15, 0.03
SLOPE, WEEKLY_SLOPE = 0.003, 0.002  # a day
LEAST_WOBBLE = 0.005
CALM = 0.02  # a cap on the wobble, where it must not hide a rhythm or a collapse
FREE = 30.0  # as good as no prior

MOST_KNOTS = 40
MOST_EDGES = 60
LOWEST_LEVEL = 0.1  # below this, all levels are alike
FEW_REWARDS = 3
DAYS_A_JUMP = 4  # jumps that come closer than this, on average, are ordinary ups and downs
PREFERENCE = 9.0  # in squared standard errors, for an edge where something else is known to change


class LevelModel:
    """`most_wobble` caps the allowance for ups and downs from one window to the next.

    `jumps` are left out of those. Or else each end of a week's sale would excuse the other.
    """

    def __init__(
        self,
        series: LevelSeries,
        calendar: Calendar,
        most_wobble: float = 1.0,
        *,
        weekdays: bool = True,
        jumps: Floats | float = 0.0,
    ) -> None:
        self.series, self.calendar = series, calendar
        self.has_weekdays = weekdays and calendar.has_weekdays
        self.blocks = self.design(series.windows)
        # A logarithm where rewards are many, and a straight line where a window may well have none.
        shift = FEW_REWARDS / series.rewards
        ratio = (np.maximum(series.level, 0) + shift) / (1 + shift)
        is_lost, ratio = ratio < LOWEST_LEVEL, np.maximum(ratio, LOWEST_LEVEL)
        self.values = (1 + shift) * np.log(ratio)
        # The square root makes the weights offset the logarithm's bias.
        sampling = 1 / (series.rewards * np.sqrt(ratio)) + is_lost * 0.2**2
        self._unbroken = self.values - jumps
        self._sure_edges = (np.flatnonzero(np.diff(np.atleast_1d(jumps))) + 1).tolist()
        self.wobble = wobble = np.clip(
            _wobble(self._unbroken, sampling, calendar), LEAST_WOBBLE, most_wobble
        )
        # A few hours may lie as far from their day as its rhythm goes.
        by_hours = RHYTHM * calendar.missing(series.windows, series.rounds)
        self.weights = 1 / (sampling + wobble**2 + by_hours**2)

    def design(self, windows: Integers) -> dict[str, Floats]:
        """Columns whose effects are each standard normal. Beyond the series, the trend is flat."""
        calendar = self.calendar
        first, last = calendar.starts[self.series.windows[[0, -1]]]
        knots = np.linspace(first, last, int(np.clip((last - first) // 7, 1, MOST_KNOTS)) + 1)
        legs = np.clip(calendar.starts[windows, None], knots[:-1], knots[1:])
        legs -= (knots[:-1] + knots[1:]) / 2
        none = np.zeros((windows.size, 0))
        weekly, daily = _rhythm_roots()
        return {
            "trend": np.hstack([SLOPE * legs.sum(axis=1, keepdims=True), WEEKLY_SLOPE * legs]),
            "weekday": calendar.shares(windows, 7, 7) @ weekly if self.has_weekdays else none,
            "hour": calendar.shares(windows, 1, 24) @ daily if calendar.has_hours else none,
        }

    def wander(self, edge: int) -> float:
        """How far the level drifts at random in half a week, going by weeks without this edge."""
        windows, lag = self.series.windows, max(round(7 / self.calendar.width), 1)
        early = np.flatnonzero(np.isin(windows + lag, windows))
        late = np.searchsorted(windows, windows[early] + lag)
        apart = (late < edge) | (early >= edge)
        if np.count_nonzero(apart) < lag:
            return 0.0
        moves = (self._unbroken[late] - self._unbroken[early])[apart]
        return float(np.sqrt(_excess_variance(moves, 1 / self.weights)))

    def threshold(self, alpha: float, tests_a_window: float = 1) -> float:
        """In standard errors. The level gets half of α."""
        return float(-ndtri(alpha / 4 / (tests_a_window * self.values.size)))

    def threshold_to_stay(self, alpha: float) -> float:
        """For an edge that has been found. Each edge of a spell is less sure than the spell."""
        return self.threshold(alpha) - 0.5

    def search(self, alpha: float, preferred: Collection[int] = ()) -> "Fit":
        """Add the step or the short spell that explains most, until none is significant."""
        if self.values.size < 2:
            return Fit(self, ())
        lengths = self._spell_lengths()
        for_step, for_spell = self.threshold(alpha), self.threshold(alpha, 1 + 2 * len(lengths))
        bonus = PREFERENCE * np.isin(self.series.windows, list(preferred)).astype(np.float64)
        fit, seen = Fit(self, self._sure_edges), set()
        while fit.edges not in seen and len(fit.edges) < MOST_EDGES:
            seen.add(fit.edges)
            offers = [fit.best_span(None, for_step**2, bonus)]
            offers += [fit.best_span(length, for_spell**2, 0 * bonus) for length in lengths]
            gain, edges = max(offers)
            if gain > 0:
                fit = self._tidied(
                    Fit(self, (*fit.edges, *edges)), self.threshold_to_stay(alpha), bonus
                )
        return fit

    def _spell_lengths(self) -> list[int]:
        longest = max(round(WEEKEND / self.calendar.width), 2)
        ladder = np.geomspace(1, longest, min(longest, 10)).round().astype(int)
        lengths = {*ladder.tolist(), max(longest // 2, 1)}
        return sorted(length for length in lengths if length < self.values.size)

    def _tidied(self, fit: "Fit", needed: float, bonus: Floats) -> "Fit":
        """Drop the edges that later ones made needless, and move each to where it fits best."""
        while fit.edges:
            scores = [abs(fit.score(place, place + 1)) for place in range(len(fit.edges))]
            if min(scores) >= needed:
                break
            fit = fit.without(fit.edges[int(np.argmin(scores))])
        for edge in fit.edges if len(fit.edges) <= 6 else ():
            others = fit.without(edge)
            fit = Fit(self, (*others.edges, *others.best_span(None, 0, bonus)[1]))
        return fit


class Fit:
    """`edges` are the places in the series where the level steps. They part it into stretches."""

    def __init__(self, model: LevelModel, edges: Collection[int]) -> None:
        count = model.values.size
        self.model, self.edges = model, tuple(sorted(set(edges) - {0, count}))
        self.stretches = [slice(*ends) for ends in pairwise([0, *self.edges, count])]
        self.stretch_of = np.searchsorted(self.edges, np.arange(count), "right")
        offsets = FREE * np.eye(len(self.stretches))[self.stretch_of]
        self._columns = np.hstack([offsets, *model.blocks.values()])
        self._weighted = self._columns * model.weights[:, None]
        precision = self._columns.T @ self._weighted + np.eye(self._columns.shape[1])
        self._root = np.linalg.inv(np.linalg.cholesky(precision)).T
        self._covariance = self._root @ self._root.T
        self._effects = self._covariance @ (self._weighted.T @ model.values)

    def without(self, edge: int) -> "Fit":
        return Fit(self.model, set(self.edges) - {edge})

    @property
    def offsets(self) -> Floats:
        return np.asarray(FREE * self._effects[: len(self.stretches)])

    def step(self, earlier: int, later: int) -> tuple[float, float]:
        """The log of one stretch's level over another's, and its standard error."""
        error = FREE * np.linalg.norm(self._root[later] - self._root[earlier])
        return float(self.offsets[later] - self.offsets[earlier]), float(error)

    def score(self, earlier: int, later: int) -> float:
        size, error = self.step(earlier, later)
        return size / error

    def weakest_score(self, earlier: int, later: int) -> float:
        """The score of a step, in its own direction, without the one window that it needs most."""
        size, error = self.step(earlier, later)
        weights, reach = self.model.weights, self._weighted @ self._root
        pull = FREE * reach @ (self._root[later] - self._root[earlier])
        free = np.maximum(1 - (reach**2).sum(axis=1) / weights, 1e-9)
        residuals = self.model.values - self._columns @ self._effects
        sizes = size - pull * residuals / free
        return float((np.sign(size) * sizes / np.sqrt(error**2 + pull**2 / weights / free)).min())

    @cached_property
    def _running(self) -> tuple[Floats, ...]:
        residuals = self.model.weights * (self.model.values - self._columns @ self._effects)
        terms = (residuals, self.model.weights, self._weighted @ self._root)
        return tuple(np.insert(np.cumsum(one, axis=0), 0, 0, axis=0) for one in terms)

    def best_span(
        self, length: int | None, cost: float, bonus: Floats
    ) -> tuple[float, tuple[int, ...]]:
        """What the best span of this length, or step, explains beyond `cost`; and its edges."""
        count = self.model.values.size
        starts = np.arange(1, count) if length is None else np.arange(count - length + 1)
        stops = np.full(starts.size, count) if length is None else starts + length
        residual, weight, explained = (one[stops] - one[starts] for one in self._running)
        information = weight - (explained**2).sum(axis=1)
        gain = residual**2 / np.maximum(information, 1e-9) * (information > 0.1) - cost
        best = int(np.argmax(gain + bonus[starts] * (gain > 0)))
        return float(gain[best]), (int(starts[best]), int(stops[best]))

    def _part(self, name: str) -> slice:
        names, widths = list(self.model.blocks), [x.shape[1] for x in self.model.blocks.values()]
        start = len(self.stretches) + sum(widths[: names.index(name)])
        return slice(start, start + widths[names.index(name)])

    def is_clear(self, name: str) -> bool:
        """Whether the data show this block of the design to matter."""
        part = self._part(name)
        effects, covariance = self._effects[part], self._covariance[part, part]
        freedom = max(effects.size - np.trace(covariance), 0)
        evidence = effects @ np.linalg.solve(covariance, effects)
        return bool(evidence > freedom + 3 * np.sqrt(2 * freedom) + 6)

    def _effect(self, name: str, windows: Integers | None = None) -> Floats:
        """A block's part of the log level, in the series' windows or in others."""
        model = self.model
        blocks = model.blocks if windows is None else model.design(windows)
        return np.asarray(blocks[name] @ self._effects[self._part(name)])

    def factors(self, windows: Integers) -> tuple[Floats, Floats, Floats]:
        """Weekday, hour and trend. Each averages 1, and is all 1 if chance could explain it."""
        weekday, hour, trend = (
            np.exp(self._effect(name, windows)) / np.exp(self._effect(name)).mean()
            if self.is_clear(name)
            else np.ones(windows.size)
            for name in ("weekday", "hour", "trend")
        )
        return weekday, hour, trend

    def smooth(self) -> Floats:
        """Rhythm × trend."""
        return np.asarray(np.exp(sum(self._effect(name) for name in self.model.blocks)))

    def jumps(self, alpha: float) -> Floats:
        """In each place, the sum of the steps so far that were made almost at once."""
        model, sizes = self.model, np.diff(self.offsets)
        plain = model.values - np.log(self.smooth())
        moves = plain[2:] - plain[:-2]  # a step may come in the middle of a window
        fitted = self._effects.size - np.trace(self._covariance)  # and so absent from the moves
        usual = 2 * _excess_variance(moves, np.zeros(1)) * plain.size / max(plain.size - fitted, 1)
        for place, edge in enumerate(self.edges):
            across = moves[max(edge - 2, 0) : edge] * np.sign(sizes[place])
            sizes[place] *= (across > model.threshold(alpha) * np.sqrt(usual)).any()
        are_rare = np.count_nonzero(sizes) * DAYS_A_JUMP <= plain.size * model.calendar.width
        return np.append(0, np.cumsum(sizes * are_rare))[self.stretch_of]

    def rise(self) -> tuple[float, float]:
        """The trend's log rise from the first window to the last, and its standard error."""
        ends = self.model.blocks["trend"][-1] - self.model.blocks["trend"][0]
        part = self._part("trend")
        return float(ends @ self._effects[part]), float(np.linalg.norm(ends @ self._root[part]))


@cache
def _rhythm_roots() -> tuple[Floats, Floats]:
    """Square roots of the prior covariance between weekdays, and between hours."""
    days, hours = (np.abs(np.subtract.outer(*[np.arange(parts)] * 2)) for parts in (7, 24))
    weekend = np.arange(7) >= 5
    weekly = WEEKLY_WAVE**2 * np.cos(2 * np.pi * days / 7) + OWN_WEEKDAY**2 * np.eye(7)
    weekly += WEEKEND_SHIFT**2 * np.outer(weekend, weekend)
    daily = DAILY_WAVE**2 * np.cos(2 * np.pi * hours / 24) + OWN_HOUR**2 * np.eye(24)
    daily += NEARBY_HOURS**2 * np.exp(-np.minimum(hours, 24 - hours) / 4)
    # Less their means, which the offsets hold.
    roots = np.linalg.cholesky(weekly), np.linalg.cholesky(daily)
    return roots[0] - roots[0].mean(axis=0), roots[1] - roots[1].mean(axis=0)


def _wobble(values: Floats, sampling: Floats, calendar: Calendar) -> float:
    """How far windows stray beyond chance. Medians keep steps and outages from counting."""
    cycles = [days for days in (1, 7) if calendar.is_dated and days > calendar.width]
    lags = (1, *(round(days / calendar.width) for days in cycles))
    moves = (values[lag:] - values[:-lag] for lag in lags if values.size >= lag + 5)
    return float(np.sqrt(min((_excess_variance(one, sampling) for one in moves), default=0)))


def _excess_variance(moves: Floats, known: Floats) -> float:
    """Half the variance of these differences between windows, less the `known` variance."""
    variance = (1.4826 * np.median(np.abs(moves - np.median(moves)))) ** 2 / 2
    doubt = 1 + 5 / np.sqrt(moves.size)  # a median of few is rough either way
    return float(doubt * max(variance - doubt * np.median(known), 0))
