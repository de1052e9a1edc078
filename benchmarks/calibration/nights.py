"""`stationarity` as a nightly job: a log grows by a day, and is judged anew, 30 times."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.calibration import drift_worlds as worlds
from benchmarks.calibration.case import Case
from benchmarks.calibration.drift_worlds import ALPHA, BLOCKING_SHARE, Run, Scenario, Season
from regretlab.stats.arrays import Floats
from regretlab.stats.calendar import Calendar
from regretlab.stats.drift.pair_windows import PairWindows
from regretlab.stats.stationarity import Stationarity, find_changes

NIGHTS = 30
HOURS = 24
HOURLY_NIGHTS = 2  # as `--window auto` has it


def tonight(run: Run, night: int, hourly: bool) -> Stationarity:
    """Judge the first `night` days of a log that was simulated by the hour or by the day."""
    per_day = round(1 / run.calendar.width)
    cells, calendar = run.cells.during(range(night * per_day)), run.calendar
    if per_day > 1 and not hourly and night > HOURLY_NIGHTS:
        slots, slot = np.unique(
            cells.window // per_day * run.mu.size + cells.pair, return_inverse=True
        )
        sums = (cells.rounds, cells.reward_sum, cells.reward_squares)
        cells = PairWindows(
            *np.divmod(slots, run.mu.size), *(np.bincount(slot, one) for one in sums)
        )
        calendar = Calendar.regular(night, start=calendar.starts[0])
    return find_changes(cells, run.actions(), run.scenario.rewards.bounds, ALPHA, calendar)


def any_block(scenario: Scenario, hourly: bool, rng: np.random.Generator) -> float:
    """With a supplied μ, under which the most blocks."""
    run = worlds.simulate(scenario, rng)
    results = (tonight(run, night, hourly) for night in range(1, NIGHTS + 1))
    return any(result.changed_share > BLOCKING_SHARE for result in results)


def bad_day_blocks(
    scenario: Scenario, nights: range, kept: float, rng: np.random.Generator
) -> float:
    """As a collapse, which blocks under any source of μ, on the night that follows it."""
    night = int(rng.choice(nights))

    def season(rng: np.random.Generator, days: Floats) -> Floats:
        is_bad = (days - int(days[0])).astype(int) == night - 1
        return scenario.season(rng, days) * np.where(is_bad, kept, 1)

    days = replace(scenario, season=season, windows=round(night / scenario.width))
    run = worlds.simulate(replace(days, rounds=scenario.rounds * night // NIGHTS), rng)
    level = tonight(run, night, hourly=False).level
    return bool(level and any(one.last == level.windows[-1] for one in level.collapses))


def full_season(weekly: Season, wobble: float, rng: np.random.Generator, days: Floats) -> Floats:
    """±25% over the week, ±25% over the day and 0.5% a day, all at once."""
    by_day = np.floor(days) + 0.5
    level = weekly(rng, by_day) * worlds.trend(rng, days)
    if days[1] - days[0] < 1:
        level *= worlds.wave(rng, days, cycle=1)
    return np.asarray(level * rng.lognormal(0, wobble, NIGHTS + 7)[by_day.astype(int)])


def any_full_rhythm(rng: np.random.Generator, days: Floats) -> Floats:
    return list(RHYTHMS.values())[rng.integers(len(RHYTHMS))](rng, days)


def wandering(rng: np.random.Generator, days: Floats) -> Floats:
    walk = np.exp(rng.normal(0, 0.02, days.size).cumsum())
    return np.asarray(full_season(any_full_rhythm, 0, rng, days) * walk)


def _world(clicks: int, weekly: Season, wobble: float = 0, width: float = 1 / HOURS) -> Scenario:
    """Play is uniform and the mean of μ is 5%, so `clicks` are expected on an average day."""
    season, windows = partial(full_season, weekly, wobble), round(NIGHTS / width)
    world = Scenario(6, 4, windows, clicks * 20 * NIGHTS, (0.02, 0.08), learner="uniform")
    return replace(world, season=season, width=width, any_start=True)


RHYTHMS: dict[str, Season] = {
    "a weekly wave": worlds.wave,
    "weekends apart": worlds.weekends,
    "each weekday its own": worlds.own_weekdays,
}


def _cases() -> Iterator[Case]:
    measure = "Any block in 30 nights, at ±25% by weekday and hour and 0.5% a day"
    for name, weekly in RHYTHMS.items():
        for clicks in (300, 100_000):
            trial = partial(any_block, _world(clicks, weekly), False)
            yield Case(measure, f"{name}, {clicks:,} clicks a day", trial, at_most=0.05)
    others = {
        "ε-greedy, 200 pairs, 3,000 clicks a day": replace(
            _world(3_000, any_full_rhythm, width=1), contexts=50, learner="epsilon_greedy"
        ),
        "days also stray by 3% at random, 100,000 clicks a day": _world(
            100_000, any_full_rhythm, 0.03, 1
        ),
    }
    for name, world in others.items():
        yield Case(measure, name, partial(any_block, world, False), at_most=0.05)
    walk = replace(_world(100_000, any_full_rhythm, width=1), season=wandering)
    name = "the level also wanders by 2% a day, 100,000 clicks a day"
    yield Case(measure, name, partial(any_block, walk, False))
    hourly = partial(any_block, _world(3_000, any_full_rhythm), True)
    yield Case(measure, "hourly windows throughout, 3,000 clicks a day", hourly, at_most=0.05)

    measure = "A day that loses half its reward blocks that night, at 300 clicks a day"
    any_night, later = range(3, NIGHTS + 1), range(8, NIGHTS + 1)
    usual = replace(_world(300, worlds.no_season, width=1), season=worlds.any_season)
    full = _world(300, any_full_rhythm, width=1)
    trials = {
        "up to ±25% and 0.5% a day, any night": (usual, any_night, 0.95),
        "exactly ±25% and 0.5% a day, from night 8": (full, later, 0.95),
        "up to ±25% and 0.5% a day, nights 3 to 7": (usual, range(3, 8), None),
    }
    for name, (world, nights, target) in trials.items():
        trial = partial(bad_day_blocks, world, nights, 0.5)
        yield Case(measure, name, trial, target, quick=nights == later)
    yield Case(
        "A day without reward blocks that night, at 300 clicks a day",
        "exactly ±25% and 0.5% a day, nights 2 to 7",
        partial(bad_day_blocks, _world(300, any_full_rhythm), range(2, 8), 0.0),
        at_least=0.99,
    )


CASES = list(_cases())
