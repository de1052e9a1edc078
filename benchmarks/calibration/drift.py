"""How often `stationarity` and `oracle_fit` cry wolf, and how often they find real drift."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case
from benchmarks.calibration.drift_worlds import (
    BLOCKING_SHARE,
    Drift,
    Run,
    Scenario,
    any_season,
    simulate,
    weekend_dip,
)
from benchmarks.calibration.rewards import Ratings, Revenue
from regretlab.stats.arrays import Floats
from regretlab.stats.stationarity import Stationarity


def fall(mu: Floats, since: int, share: float = 0.2) -> Floats:
    return mu * (1 - share) if since >= 0 else mu


def outage(mu: Floats, since: int) -> Floats:
    return mu * 0 if since == 0 else mu


def slide(mu: Floats, since: int) -> Floats:
    return mu * (1 - 0.01 * (since + 10))


def swap(mu: Floats, since: int) -> Floats:
    """The first two actions trade means."""
    return mu[:, [1, 0, *range(2, mu.shape[1])]] if since >= 0 else mu


def for_a_week(drift: Drift, mu: Floats, since: int) -> Floats:
    return drift(mu, since) if since < 7 else mu


def _is_reported(result: Stationarity) -> bool:
    """The check would warn or block."""
    level = result.level
    return bool(result.changes or (level and (level.spells or level.is_steep or level.is_unproven)))


def any_alarm(scenario: Scenario, rng: np.random.Generator) -> float:
    run = simulate(scenario, rng)
    return _is_reported(run.stationarity()) or bool(run.misfits())


def found(scenario: Scenario, rng: np.random.Generator) -> float:
    return _is_reported(simulate(scenario, rng).stationarity())


def dated(scenario: Scenario, rng: np.random.Generator) -> float:
    return _is_dated(simulate(scenario, rng))


def blocked(scenario: Scenario, rng: np.random.Generator) -> float:
    result = simulate(scenario, rng).stationarity()
    return bool(result.changes) and result.changed_share >= BLOCKING_SHARE


def level_swap_dated(scenario: Scenario, rng: np.random.Generator) -> float:
    """Under uniform play, a swap leaves the mean reward exactly where it was."""
    return _is_dated(simulate(replace(scenario, learner="uniform", drift=swap), rng))


def _is_dated(run: Run) -> bool:
    """The changes reported are the true ones and no others, and they block the run."""
    truth = [run.change_at, run.change_at + 1] if run.scenario.drift is outage else [run.change_at]
    result = run.stationarity()
    windows = [change.window for change in result.changes]
    return windows == truth and result.changed_share >= BLOCKING_SHARE


FALSE_ALARM = "False `stationarity` or `oracle_fit` alarm, under a rhythm and a trend"
LEARNER_NAMES = {"greedy": "greedy", "epsilon_greedy": "ε-greedy", "thompson": "Thompson"}
RARE_CLICKS = (0.002, 0.008)
RATINGS = Scenario(contexts=20, actions=5, means=(2.5, 4.5), rewards=Ratings())
REVENUE = Scenario(contexts=20, actions=5, means=(0.3, 1.5), rewards=Revenue())

STATIONARY = {
    "24 pairs, 10 windows, 20,000 rounds": Scenario(windows=10, rounds=20_000, batches=10),
    "24 pairs, 365 windows, 1M rounds": Scenario(windows=365, rounds=1_000_000),
    "1,000 pairs, 30 windows, 300,000 rounds": Scenario(100, 10, 30, 300_000),
    "10,000 pairs, 10 windows, 200,000 rounds": Scenario(1_000, 10, 10, 200_000, batches=2),
    "shifting mix, 200 pairs, 1M rounds": Scenario(40, 5, 30, 1_000_000, shifting_mix=True),
    "0.5% clicks, 200 pairs, 1M rounds": Scenario(40, 5, 30, 1_000_000, RARE_CLICKS),
    "ratings, 100 pairs, 100,000 rounds": RATINGS,
    "revenue, 100 pairs, 1M rounds": replace(REVENUE, rounds=1_000_000),
    "24 pairs, 35 windows, 5M rounds": Scenario(6, 4, 35, 5_000_000),
    "Zipf contexts, 5,000 pairs, 2M rounds": Scenario(1_000, 5, 14, 2_000_000, skewed_mix=True),
}
# Smaller where the usual ones would take means out of bounds.
SEASONS = {
    "24 pairs, 365": partial(any_season, slope=0.0005),
    "ratings": partial(any_season, size=0.05, slope=0.002),
}
QUICK_STATIONARY = ("24 pairs, 10 ", "1,000", "0.5%", "revenue", "24 pairs, 35")

CLICKS = Scenario(40, 5, 20, 2_000_000, (0.005, 0.03))
WEIGHTED = {
    "1 in 100 non-clicks kept, 200 pairs, 2M rounds": replace(CLICKS, weights=(100, 1)),
    "1 in 100 non-clicks kept, 24 pairs, 200,000 rounds": Scenario(
        rounds=200_000, weights=(100, 1)
    ),
    "1 in 20 non-clicks kept, 5,000 pairs, 1M rounds": Scenario(
        1_000, 5, 10, 1_000_000, (0.01, 0.1), weights=(20, 1)
    ),
    "1 in 50 non-clicks kept from halfway, 200 pairs": replace(
        CLICKS, weights=(50, 1), weights_from=0.5
    ),
    "1 in 10 clicks kept, 200 pairs, 2M rounds": replace(CLICKS, weights=(1, 10)),
    "1 in 20 clicks kept, 24 pairs, 100,000 rounds": Scenario(weights=(1, 20)),
    "1 in 50 non-purchases kept, 100 pairs, 2M rounds": replace(
        REVENUE, rounds=2_000_000, weights=(50, 1)
    ),
}
VARYING_OFFERS = {
    "60 actions, each on offer for 5 days, 1M rounds": Scenario(
        6, 60, 30, 1_000_000, days_on_offer=5
    ),
    "300 actions, each on offer for 2 days, 2% clicks": Scenario(
        4, 300, 30, 3_000_000, (0.005, 0.04), days_on_offer=2
    ),
}

DENSE = {
    "24 pairs, 1,000 rounds each": Scenario(windows=10, rounds=24_000),
    "200 pairs, 1,000 rounds each": Scenario(40, 5, 30, 200_000),
}
HARD_TO_SEE = {
    "20% fall, 0.5% clicks, 200,000 rounds": Scenario(40, 5, 20, 200_000, RARE_CLICKS, drift=fall),
    "20% fall, 0.5% clicks, 5M rounds": Scenario(40, 5, 20, 5_000_000, RARE_CLICKS, drift=fall),
    "20% fall, revenue, 100,000 rounds": replace(REVENUE, drift=fall),
    "20% fall, revenue, 2M rounds": replace(REVENUE, rounds=2_000_000, drift=fall),
    "slide of 1% a window for 20 windows, 100,000 rounds": Scenario(drift=slide),
}


def _false_alarm_cases() -> Iterator[Case]:
    for name, scenario in STATIONARY.items():
        season = next((one for key, one in SEASONS.items() if name.startswith(key)), any_season)
        for learner, label in LEARNER_NAMES.items():
            world = replace(scenario, learner=learner, season=season, any_start=True)
            quick = learner == "epsilon_greedy" and name.startswith(QUICK_STATIONARY)
            yield Case(
                FALSE_ALARM, f"{label}, {name}", partial(any_alarm, world), None, 0.02, quick
            )
    for name, scenario in (WEIGHTED | VARYING_OFFERS).items():
        world = replace(scenario, season=any_season, any_start=True)
        quick = name.startswith(("1 in 100 non-clicks kept, 24", "1 in 20 clicks"))
        yield Case(FALSE_ALARM, f"ε-greedy, {name}", partial(any_alarm, world), None, 0.02, quick)
    yield Case(
        "Blocked by `stationarity`",
        "2% fall, 24 pairs, 100M rounds",
        partial(blocked, Scenario(rounds=100_000_000, drift=partial(fall, share=0.02))),
        at_most=0.0,
        quick=True,
    )


def _detection_cases() -> Iterator[Case]:
    measure = "Change found and dated to the window"
    for name, scenario in DENSE.items():
        trials = {
            "two arms swap at a level mean": partial(level_swap_dated, scenario),
            "20% fall": partial(dated, replace(scenario, drift=fall)),
            "one window of zeros": partial(dated, replace(scenario, drift=outage)),
        }
        for change, trial in trials.items():
            yield Case(measure, f"{change}, {name}", trial, 0.95, quick=scenario.contexts > 6)
    for learner, label in LEARNER_NAMES.items():
        for change, drift in {"two arms swap": swap, "20% fall": fall, "zeros": outage}.items():
            scenario = Scenario(20, 3, rounds=300_000, learner=learner, drift=drift)
            name = f"{label}, {change}, 60 pairs, 300,000 rounds"
            yield Case(measure, name, partial(dated, scenario), 0.95)
    weekly = Scenario(6, 4, 35, 1_000_000, season=weekend_dip, drift=fall)
    yield Case(measure, "20% fall under a weekend dip, 1M rounds", partial(dated, weekly), 0.95)
    for change, drift in {"two arms swap": swap, "20% fall": fall, "zeros": outage}.items():
        seasonal = Scenario(20, 3, 28, 1_000_000, season=any_season, any_start=True, drift=drift)
        sampled = Scenario(20, 3, 20, 5_000_000, (0.01, 0.06), drift=drift, weights=(20, 1))
        for name, scenario in {
            "under a rhythm and a trend, 1M rounds": seasonal,
            "1 in 20 non-clicks kept, 5M rounds": sampled,
        }.items():
            yield Case(measure, f"{change}, {name}", partial(dated, scenario), 0.95)


def _passing_cases() -> Iterator[Case]:
    changes = {"a 30% fall": partial(fall, share=0.3), "a 40% rise": partial(fall, share=-0.4)}
    for days in (21, 28):
        world = Scenario(20, 3, days, 1_000_000, (0.05, 0.3), season=any_season, any_start=True)
        for change, drift in (changes | {"two arms swap": swap}).items():
            trial = partial(blocked, replace(world, drift=partial(for_a_week, drift)))
            name = f"{change} for a week in {days} days, under a rhythm and a trend, 1M rounds"
            yield Case("Blocked by `stationarity`", name, trial, 0.95)


def _weak_cases() -> Iterator[Case]:
    for name, scenario in HARD_TO_SEE.items():
        yield Case("Found by `stationarity`", name, partial(found, scenario))
        yield Case("Found by `stationarity` or `oracle_fit`", name, partial(any_alarm, scenario))
    sparse = Scenario(1_000, 10, 10, 200_000, learner="uniform", drift=fall)
    name = "20% fall, 10,000 pairs, 20 rounds each"
    yield Case("Found by `stationarity`", name, partial(found, sparse))
    yield Case("Found by `stationarity` or `oracle_fit`", name, partial(any_alarm, sparse))
    faint = Scenario(rounds=24_000, means=(0.1, 0.2), drift=fall)
    yield Case(
        "Change found and dated to the window",
        "20% fall, 24 pairs, 1,000 rounds each, all means 0.1 to 0.2, 20 windows",
        partial(dated, faint),
    )
    yield Case(
        "Blocked by `stationarity`",
        "20% fall within the first week, 6 days, 1M rounds",
        partial(blocked, Scenario(windows=6, rounds=1_000_000, drift=fall)),
    )
    yield Case(
        "Found by `stationarity`",
        "20% fall within the first week, 6 days, 1M rounds",
        partial(found, Scenario(windows=6, rounds=1_000_000, drift=fall)),
    )


CASES: list[Case] = [*_false_alarm_cases(), *_detection_cases(), *_passing_cases(), *_weak_cases()]
