"""Dates the last step of a series, such as a lead on the day that a policy broke or was mended.

A step is held against the series' own scatter, and against the same time of the season before, so
what recurs, as weekends do, is none.
"""

from collections.abc import Iterator, Sequence
from math import ceil, inf, log
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from regretlab.stats.arrays import Flags, Floats, Integers, mean_by, ratio, sum_by
from regretlab.stats.fading import KEPT

ALPHA = 0.01
FEWEST_POINTS, MOST_POINTS = 6, 200
LEAST_TAIL = 0.5  # of a typical window; a few hours of a day may be unlike the rest
FEWEST_SPANS = 7  # of the length at which scatter is measured
MOST_STEPS = 4  # a fault that came back, and was mended again
POINTS_A_STEP, COST_OF_A_STEP = 4, 4  # past the second; BIC would charge 2
ALIKE = 0.6  # of a step
ROUNDING = 1e-9


class Turn(NamedTuple):
    at: int  # the first place at the new level
    rise: float
    after: int  # where a stretch begins that shows the level just before
    least: float  # the size that any rise there must pass


class _Fit(NamedTuple):
    steps: list[int]
    value: Floats  # less any slope
    slope_variance: float = 0.0  # what that adds to the step's, in units of the scatter


def last_turn(
    values: Floats, weights: Floats, tests: int = 1, seasons: Sequence[int] = ()
) -> Turn | None:
    """`weights` are precisions up to a factor, and 0 where there is no value.

    `seasons` are the numbers of places in a day and in a week.
    """
    (known,) = np.nonzero(weights > 0)
    if known.size < FEWEST_POINTS:
        return None
    width = ceil(known.size / MOST_POINTS)
    point = (np.arange(known.size) + -known.size % width) // width
    value, weight = mean_by(point, values[known], weights[known])
    has_rhythm = False
    for fit in sorted(_plausible_fits(value, weight), key=lambda one: -one.steps[-1]):
        *before, step = fit.steps
        rise, least = _last_rise(fit, weight, tests)
        # Of a rhythm's many steps, only the one at which it began is news.
        if abs(rise) > least and (len(fit.steps) == 1 or not has_rhythm):
            start = max(*before, step - value.size // 4, 0)
            after, at = known[point.searchsorted([start, step])].tolist()
            turn = Turn(at, rise, after, least)
            if not any(_came_before(turn, values, weights, season) for season in seasons):
                return turn
            has_rhythm = True
    return None


def _came_before(turn: Turn, values: Floats, weights: Floats, season: int) -> bool:
    """Whether a season earlier the series was much the same: before the turn, and in each half of
    the time since."""
    end = np.flatnonzero(weights)[-1] + 1
    middle = (turn.at + end) / 2

    def is_alike(first: int, last: int) -> bool:
        now = np.arange(max(first, season), last)
        both = np.minimum(weights[now], weights[now - season])
        change = both @ (values[now] - values[now - season])
        return bool(abs(change) < ALIKE * abs(turn.rise) * both.sum())

    spans = (max(turn.after, end - season), turn.at), (turn.at, ceil(middle)), (int(middle), end)
    return all(is_alike(*span) for span in spans)


def rise_within(cell: Integers, is_late: Flags, earned: Floats, met: Floats) -> float:
    """Of `earned` over `met`, in the cells that have both early and late rows."""
    (early, late), (early_met, late_met) = (
        [sum_by(cell, one * side) for side in (~is_late, is_late)] for one in (earned, met)
    )
    weight = ratio(early_met * late_met, early_met + late_met)
    return float(weight @ (ratio(late, late_met) - ratio(early, early_met)) / (weight.sum() or 1))


def _plausible_fits(value: Floats, weight: Floats) -> list[_Fit]:
    """Levels with two steps, since a fault and its mending would hide each other; with one; and a
    glide. An earlier fault would pass for scatter, so more steps count where they explain much.
    Where the glide is far better, levels would only cut a slope into stairs."""
    one, two, *more = _best_levels(value, weight)
    glide, a_step = _best_glide(value, weight), COST_OF_A_STEP * log(value.size)

    def cost(fit: _Fit) -> float:
        piece, _, levels = _levels(fit, weight)
        left = weight @ (fit.value - levels[piece]) ** 2 + ROUNDING
        return value.size * log(left) + a_step * max(len(fit.steps), 2)

    best = min([two, glide, *more], key=cost)
    stairs = [two, one] if cost(two) < cost(glide) + a_step else []
    return [*(fit for fit in more if fit is best), *stairs, glide]


def _best_levels(value: Floats, weight: Floats) -> Iterator[_Fit]:
    """With one step, with two, and so on. Each adds a level to the best fit of some start."""
    size, centred = value.size, value - np.average(value, weights=weight)
    sums, sizes = (np.append(0, one.cumsum()) for one in (weight * centred, weight))
    widths = sizes - sizes[:, None]  # by the start and the end of a level
    explained = np.where(widths > 0, ratio((sums - sums[:, None]) ** 2, widths), -inf)
    best, steps = explained[0], [list[int]()] * (size + 1)
    for _ in range(max(2, min(MOST_STEPS, size // POINTS_A_STEP))):
        longer = best[:, None] + explained
        best = longer.max(axis=0)
        earliest = (longer >= best * (1 - ROUNDING)).argmax(axis=0)
        steps = [[*steps[at], at] for at in earliest.tolist()]
        yield _Fit(steps[-1], value)


def _best_glide(value: Floats, weight: Floats) -> _Fit:
    """With a slope and one step, since the levels would take a learner's progress for scatter."""
    time = np.arange(value.size)
    t, v = (one - np.average(one, weights=weight) for one in (time, value))
    late, late_t, late_v = (np.cumsum((weight * one)[::-1])[-2::-1] for one in (1, t, v))
    size, tt, tv = late * (1 - late / weight.sum()), weight @ t**2, weight @ (t * v)
    lift, spread = late_v - late_t * tv / tt, size - late_t**2 / tt
    at = int(ratio(lift**2, spread).argmax())
    slope = (tv - late_t[at] * lift[at] / spread[at]) / tt
    return _Fit([at + 1], value - slope * (time - at - 1), 1 / spread[at] - 1 / size[at])


def _levels(fit: _Fit, weight: Floats) -> tuple[Integers, Floats, Floats]:
    """The piece that each point is in; and each piece's weight and level."""
    piece = np.searchsorted(fit.steps, np.arange(weight.size), "right")
    levels, weights = mean_by(piece, fit.value, weight)
    return piece, weights, levels


def _last_rise(fit: _Fit, weight: Floats, tests: int) -> tuple[float, float]:
    """At the last of the steps; and the size up to which it is small, or like the scatter."""
    value, size = fit.value, weight.size
    piece, weights, levels = _levels(fit, weight)
    rise = float(levels[-1] - levels[-2])
    small = (1 - KEPT) * float(np.abs(levels[-2:]).max()) + ROUNDING
    if weights[-1] < LEAST_TAIL * np.median(weight):
        return rise, inf
    residuals = weight * (value - levels[piece])
    freedom = size - levels.size - bool(fit.slope_variance)
    # Neighbours may move together, as a night's hours do, so spans up to the step's length count.
    longest = max(min(*np.bincount(piece)[-2:].tolist(), size // FEWEST_SPANS), 1)
    scatters = [_scatter(residuals, weight, 2**power) for power in range(longest.bit_length())]
    if not (scatter := max(scatters) * size / freedom):
        return rise, small
    critical = stdtrit(freedom * scatters[0] / max(scatters), ALPHA / tests / (size * (size - 1)))
    variance = scatter * ((1 / weights[-2:]).sum() + fit.slope_variance)
    return rise, max(float(abs(critical) * np.sqrt(variance)), small)


def _scatter(residuals: Floats, weight: Floats, span: int) -> float:
    sums, weights = (np.convolve(one, np.ones(span), "valid") for one in (residuals, weight))
    return float(np.mean(sums**2 / weights))
