"""The level of reward that all pairs share: its rhythm, its trend, and how else it moved."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from regretlab.stats._collapses import collapsed_windows, nearby_windows
from regretlab.stats._history import History
from regretlab.stats._level_model import CALM, MOST_EDGES, Fit, LevelModel
from regretlab.stats._level_moves import Moves, Spell
from regretlab.stats._level_series import LevelSeries
from regretlab.stats.arrays import Floats, Integers, runs_of
from regretlab.stats.calendar import Calendar

__all__ = ["POWER_MARGIN", "Level", "Spell", "explain_level"]

POWER_MARGIN = 1.28  # standard errors past the threshold at which 9 changes in 10 are found
WITHOUT_RHYTHM = 2.5  # standard errors


@dataclass(frozen=True)
class Level:
    """Arrays have one entry for each window with rounds, and average 1 outside collapses."""

    windows: Integers
    observed: Floats
    error: Floats  # the standard error of `observed`
    weekday: Floats  # all 1 where there is no clear rhythm
    hour: Floats
    trend: Floats
    collapses: list[Spell]
    spells: list[Spell]  # abrupt, but too brief to be called a change
    steps: list[int]  # the first windows of lasting new levels
    is_steep: bool  # the trend is too fast or has gone too far to pass in silence
    is_unproven: bool  # the rhythm is large and has not come round again, so it may be a change
    detectable_step: float  # about the least that would be told from rhythm and trend, mid-log
    truncated: bool


def explain_level(
    history: History,
    series: LevelSeries,
    calendar: Calendar,
    alpha: float,
    known: Collection[int],
    accepted: Collection[int],
) -> Level:
    """`known` windows start a new μ version or new standings; `accepted` ones, a new level."""
    known = {*known, *accepted}
    rough = LevelModel(series, calendar, CALM).search(alpha, known)
    collapsed = collapsed_windows(rough, history, alpha, accepted)
    sound = series[~collapsed]
    model = LevelModel(sound, calendar)
    fit = _as_one_step(model, alpha, known)
    fit = fit or (model.search(alpha, known) if rough.edges else Fit(model, ()))
    weekday, hour, trend = Fit(LevelModel(sound, calendar, CALM), fit.edges).factors(series.windows)
    moves = Moves(fit, history, series.by_window(weekday * hour), alpha)
    mean, smooth = sound.earned.sum() / sound.expected.sum(), weekday * hour * trend
    return Level(
        windows=series.windows,
        observed=series.level / mean,
        error=np.sqrt(np.maximum(series.level, 1 / series.rewards) / series.rewards) / mean,
        weekday=weekday,
        hour=hour,
        trend=trend,
        collapses=[
            Spell.of(series, places, nearby_windows(series, calendar, places, collapsed), smooth)
            for places in runs_of(collapsed)
        ],
        spells=moves.spells(),
        steps=moves.steps(),
        is_steep=moves.is_steep(),
        is_unproven=moves.is_unproven(weekday[~collapsed], hour[~collapsed]),
        detectable_step=_detectable_step(model, alpha),
        truncated=len(rough.edges) >= MOST_EDGES,
    )


def _as_one_step(model: LevelModel, alpha: float, known: Collection[int]) -> Fit | None:
    """In the second and third weeks, allowing for any rhythm leaves few days to show a step.

    Less is asked of those days if one step and no rhythm at all account for the whole log.
    """
    if not model.has_weekdays or not 7 < model.calendar.days(model.series.windows) < 21:
        return None
    plain = LevelModel(model.series, model.calendar, weekdays=False).search(alpha, known)
    if len(plain.edges) != 1 or abs(Fit(model, plain.edges).score(0, 1)) < WITHOUT_RHYTHM:
        return None
    calm = Fit(LevelModel(model.series, model.calendar, CALM), plain.edges)
    return None if calm.is_clear("weekday") else plain


def _detectable_step(model: LevelModel, alpha: float) -> float:
    if model.values.size < 2:
        return 1.0
    error = Fit(model, [model.values.size // 2]).step(0, 1)[1]
    return float(-np.expm1(-(model.threshold(alpha) + POWER_MARGIN) * error))
