"""Cases for verdicts that are read every night."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case
from benchmarks.calibration.timing import (
    Sums,
    by_cell,
    by_context,
    draw_clicks,
    with_baskets,
    with_gaps,
    with_whole,
)
from benchmarks.calibration.two_groups import ALPHA, TOLERANCE, context_mix
from regretlab.stats.arrays import Floats
from regretlab.stats.comparison import compare
from regretlab.stats.concurrent import Cells
from regretlab.stats.groups import Groups, Plan, align, align_at_once
from regretlab.stats.leads import SLIDING, concurrent_leads, settled_change
from regretlab.stats.returning_units import UnitRows, with_units

NIGHTS = 90


def _any_segment_hurt(revenue: bool, rng: np.random.Generator) -> float:
    """200 Zipf segments, each of which is looked at after 1, 2, 4, 8 and 16 weeks."""
    weeks, segments = np.array([1, 1, 2, 4, 8]), 200
    shares = np.outer([0.95, 0.05], context_mix(segments, zipf=True))
    sums = draw_clicks(rng, rng.poisson(100_000 * shares[..., None] * weeks), 0.02)
    sums = with_baskets(rng, sums) if revenue else sums
    groups, cells = by_cell({name: one.cumsum(2).reshape(-1, 1, 1) for name, one in sums.items()})
    met = np.isin(np.arange(groups.size), groups.group).reshape(2, -1).all(axis=0)
    plan = Plan.of(*np.arange(groups.size).reshape(2, -1)[:, met])
    plan = replace(plan, tests=np.full(plan.a.size, segments))
    return concurrent_leads(align_at_once(groups, plan), cells)["settled"].any()


def _so_far(sums: Sums) -> Sums:
    """One group for each policy and night, which has the windows up to that night."""
    nights = sums["rounds"].shape[2]
    seen = np.tri(nights)[:, None]
    found = {name: values[:, None] * seen for name, values in sums.items()}
    found["whole"] = np.stack(
        [with_whole({"rounds": one})["whole"] for one in found["rounds"].swapaxes(0, 1)], axis=1
    )
    return {name: values.reshape(-1, *values.shape[2:]) for name, values in found.items()}


def _ever_settled(groups: Groups, cells: Cells, policies: int = 2, questions: int = 1) -> Floats:
    """The sign of every verdict that any night settled."""
    nights, (a, b) = groups.size // policies, np.triu_indices(policies, 1)
    plan = Plan.of(*(np.add.outer(side * nights, np.arange(nights)).ravel() for side in (a, b)))
    plan = replace(plan, tests=np.full(plan.a.size, questions * a.size))
    found = [concurrent_leads(table, cells) for table in align(groups, plan)]
    return np.concatenate([np.sign(one["reward_diff"][one["settled"]]) for one in found])


def _nightly(policies: int, ramps: bool, revenue: bool, rng: np.random.Generator) -> float:
    night = np.arange(NIGHTS)
    shares = np.full((policies, 1, NIGHTS), 1 / policies)
    if ramps:
        shares[0], shares[1] = np.linspace(0.1, 0.9, NIGHTS), np.linspace(0.9, 0.1, NIGHTS)
    rates = 0.05 * (1 + ramps * (night / 180 + 0.2 * np.sin(night * 2 * np.pi / 7)))
    sums = draw_clicks(rng, rng.poisson(10_000 * shares), rates)
    sums = with_baskets(rng, sums) if revenue else sums
    return _ever_settled(*by_cell(_so_far(sums)), policies).size > 0


def _in_the_last_quarter(rng: np.random.Generator) -> float:
    night = np.arange(NIGHTS)
    age = night[:, None] - night
    is_recent = (age >= 0) & (age <= night[:, None] // 4)
    sums = draw_clicks(rng, rng.poisson(5000, (2, 1, 1, NIGHTS)), 0.05)
    seen = {name: (one * is_recent[:, None]).reshape(-1, 1, NIGHTS) for name, one in sums.items()}
    return _ever_settled(*by_cell(seen), questions=SLIDING).size > 0


def _with_returning_users(named: bool, rng: np.random.Generator) -> float:
    """600 users a side, who keep their policy and their own click rate, and visit daily."""
    users = 600
    visits = rng.poisson(rng.gamma(2, 0.5, (2, users, 1)), (2, users, NIGHTS))
    by_user = draw_clicks(rng, visits, rng.beta(1, 5, (2, users, 1)))
    nightly = _so_far({name: one.sum(axis=1, keepdims=True) for name, one in by_user.items()})
    groups, cells = by_cell(nightly)
    if named:
        so_far = {name: one.cumsum(axis=2).swapaxes(1, 2) for name, one in by_user.items()}
        policy, night, user = where = np.nonzero(so_far["rounds"])
        sums = {name: one[where] for name, one in so_far.items()}
        rows = UnitRows(policy * NIGHTS + night, user, with_gaps(sums))
        measured = with_units(by_context(nightly), lambda: [rows])
        groups = replace(groups, effects=measured.effects)
    return _ever_settled(groups, cells).size > 0


def _found_in_two_weeks(rate: float, rng: np.random.Generator) -> float:
    rates = rate * np.array([1.05, 1])[:, None, None]
    sums = draw_clicks(rng, rng.poisson(1500 / rate, (2, 1, 14)), rates)
    return (_ever_settled(*by_cell(_so_far(sums))) > 0).any()


def _steady_trend(rng: np.random.Generator) -> float:
    """Each night sets its last quarter against the one before. A tenth of the choices are wrong."""
    sums, night = draw_clicks(rng, rng.poisson(400, NIGHTS), 0.1), np.arange(NIGHTS)
    ends = np.arange(4, NIGHTS + 1)[:, None]
    back = (ends - 1 - night) // (ends // 4)
    quarters = np.concatenate([back == 0, back == 1])[:, None]
    groups = by_context({name: values * quarters for name, values in with_gaps(sums).items()})
    plan = Plan.of(*np.arange(groups.size).reshape(2, -1))
    found = compare(align_at_once(groups, plan), tolerance=TOLERANCE, alpha=ALPHA)
    change = (found[f"adjusted_{name}"] for name in ("diff", "low", "high"))
    return settled_change(*change, found["base_regret"], 1).any()


EVER = f"Equal policies ever settled in {NIGHTS} nights"
NIGHTLY = {
    "500 clicks a night": partial(_nightly, 2, False, False),
    "a ramp under a trend and a rhythm": partial(_nightly, 2, True, False),
    "a ramp under a trend and a rhythm, lognormal revenue": partial(_nightly, 2, True, True),
    "500 clicks a night, in the last quarter of the log": _in_the_last_quarter,
    "5 policies": partial(_nightly, 5, False, False),
    "returning users, with --unit": partial(_with_returning_users, True),
}

CASES = [
    *(Case(EVER, scenario, trial, at_most=0.05) for scenario, trial in NIGHTLY.items()),
    Case(EVER, "returning users, without --unit", partial(_with_returning_users, False)),
    *(
        Case(
            "Equal policies ever settled in any segment",
            f"200 Zipf segments, a 5% holdout, 2% clicks{note}",
            partial(_any_segment_hurt, bool(note)),
            at_most=0.05,
        )
        for note in ("", ", lognormal revenue")
    ),
    *(
        Case(
            "A lift of 5% settled within 14 nights",
            f"1,500 clicks a night on each side, click rate {rate:.0%}",
            partial(_found_in_two_weeks, rate),
            at_least=0.9,
            quick=True,
        )
        for rate in (0.01, 0.2)
    ),
    Case(
        f"A trend ever settled in {NIGHTS} nights", "a steady policy", _steady_trend, at_most=0.05
    ),
]
