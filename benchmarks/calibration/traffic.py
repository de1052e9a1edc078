"""`completeness` on logs of 4 to 90 days: lost hours, copied windows, and a policy that ends."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.completeness import ALPHA, lost_hours, lost_stretches, repeated_stretches

Schedule = Callable[[np.random.Generator, Integers, Integers], Floats]  # by day and hour of it


def _wave(rng: np.random.Generator, day: Integers, hour: Integers) -> Floats:
    return 1_000 * (1 + 0.8 * np.sin(hour / 12 * np.pi)) * np.where(day % 7 >= 5, 0.6, 1)


def _uneven(rng: np.random.Generator, day: Integers, hour: Integers) -> Floats:
    return _wave(rng, day, hour) * rng.lognormal(0, 0.15, day.size)


SCHEDULES: dict[str, Schedule] = {
    "±80% over the day, and quiet weekends": _wave,
    "The same, and hours ±15% at random": _uneven,
    "Visits of 20 rounds, 3 an hour at night": lambda rng, _, hour: (
        20.0 * rng.poisson(np.where(hour < 6, 3, 100))
    ),
    "A daily send that sometimes comes an hour late": lambda rng, day, hour: (
        100 + 3_000.0 * (hour == 10 + (rng.random(100) < 0.1)[day])
    ),
    "A shop with short Sundays": lambda _, day, hour: (
        900.0 * (abs(hour - 14) < np.where(day % 7 == 6, 3, 6))
    ),
    "A budget that runs out each evening": lambda rng, day, hour: (
        _wave(rng, day, hour) * (hour < rng.normal(18, 1.5, 100)[day])
    ),
}


def _reports_hours(schedule: Schedule, lost: int, rng: np.random.Generator) -> float:
    """Those that were lost, or any if none was."""
    day, hour = np.divmod(np.arange(24 * rng.choice([4, 9, 14, 30, 90])) + rng.integers(168), 24)
    rounds = np.trim_zeros(rng.poisson(schedule(rng, day, hour))) * 1.0
    first = int(rng.integers(1, rounds.size - lost))
    rounds[first : first + lost] = 0
    found = [gap[:2] for gap in lost_hours(rounds, np.zeros(rounds.size, bool))]
    return (first, first + lost - 1) in found if lost else bool(found)


def _reports_copies(pairs: int, copied_days: int, rng: np.random.Generator) -> float:
    window = np.arange(30).repeat(pairs)
    rounds = (1.0 + rng.poisson(rng.lognormal(4, 1, window.size))) * (1 + (window < copied_days))
    return bool(repeated_stretches(window, rounds))


def _reports_a_policy(growth: float, is_lost: bool, rng: np.random.Generator) -> float:
    """It has a tenth of the traffic until it ends, after a week or more."""
    day = np.arange(rng.choice([14, 20, 28, 40]))
    traffic = 30_000 * np.where(day % 7 >= 5, 0.6, 1) * rng.lognormal(growth * day, 0.01)
    own = 0.1 * traffic * (day < rng.integers(7, day.size - 1))
    counts = (rng.poisson(one) * 1.0 for one in (own, 0.9 * traffic if is_lost else traffic - own))
    return bool(lost_stretches(*counts, 7, np.zeros(day.size, bool), ALPHA))


TRENDS = {"Traffic falls 1% a day": -0.01, "Traffic grows 1% a day": 0.01}
CASES = [
    *(
        Case("Hours are called lost", name, partial(_reports_hours, one, 0), at_most=0.02)
        for name, one in SCHEDULES.items()
    ),
    *(
        Case(f"{measure} found", name, partial(_reports_hours, SCHEDULES[name], lost), target)
        for measure, lost, target in [("Six lost hours are", 6, 0.9), ("One lost hour is", 1, None)]
        for name in list(SCHEDULES)[:2]
    ),
    Case("Rows are called copies", "5 actions", partial(_reports_copies, 5, 0), at_most=0.02),
    Case("A copied week is found", "5 actions", partial(_reports_copies, 5, 7), at_least=0.95),
    Case("A copied day is found", "20 pairs", partial(_reports_copies, 20, 1), at_least=0.95),
    *(
        Case(measure, name, partial(_reports_a_policy, growth, is_lost))
        for measure, is_lost in [
            ("A small policy that was retired is called lost", False),
            ("A small policy that lost its rows is found", True),
        ]
        for name, growth in TRENDS.items()
    ),
]
