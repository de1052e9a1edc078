"""Cases for gains and leads that change before the log ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from benchmarks.calibration.case import for_each
from regretlab.analysis.candidates import measure_candidate
from regretlab.analysis.faded_gains import as_it_stands
from regretlab.analysis.headroom_verdicts import Scope
from regretlab.stats.arrays import Flags, Floats, Integers, ratio, sum_by
from regretlab.stats.fading import (
    GROWN,
    KEPT,
    Stretch,
    is_within_swings,
    lasts,
    steady_sign,
    still_holding,
)
from regretlab.stats.headroom import Gain
from regretlab.stats.importance import Sums
from regretlab.stats.sequences import Z_95, is_settled
from regretlab.stats.turns import last_turn

DAYS, ACTIONS, EXPLORATION, EDGE = 28, 5, 0.2, 0.3

ByDay = Callable[[Integers], Floats | float]  # from the days before the last


@dataclass(frozen=True)
class World:
    """Action 0 earns `edge` more than the others. The candidate always plays it."""

    note: str
    rounds: int = 280_000
    edge: ByDay = lambda ago: EDGE
    level: ByDay = lambda ago: 0.1
    adopted: int = 0  # for so many days the policy has favoured that action too
    revenue_sd: float = 0.0

    def __str__(self) -> str:
        return self.note

    def rewards(self, rng: np.random.Generator, ago: Integers, is_best: Floats) -> Floats:
        clicks = rng.random(ago.size) < self.level(ago) * (1 + self.edge(ago) * is_best)
        return clicks * np.minimum(rng.lognormal(0, self.revenue_sd, ago.size), 1_000)

    @property
    def gain_today(self) -> float:
        """As a share of the policy's reward."""
        edge = float(np.mean(self.edge(np.zeros(1, int))))
        played = EXPLORATION / ACTIONS + (1 - EXPLORATION) * bool(self.adopted)
        return (1 + edge) / (1 + edge * played) - 1


def _gains(world: World, rng: np.random.Generator) -> tuple[Gain, Gain]:
    """Over the whole log, and as it stands."""
    ago = rng.integers(DAYS, size=world.rounds)
    favourite, explores = (ago >= world.adopted) * 1, rng.random(ago.size) < EXPLORATION
    action = np.where(explores, rng.integers(ACTIONS, size=ago.size), favourite)
    v = 1 / (EXPLORATION / ACTIONS + (1 - EXPLORATION) * (action == favourite))
    r = world.rewards(rng, ago, action == 0)
    terms = (v**0, r, v**0, r, r * r, v, v * r, v, v * r, v * r * r, v * v, v * v * r, (v * r) ** 2)
    sums = dict(zip(Sums.names(), terms, strict=False)) | {"rounds": 1}
    keys = {"age": np.ceil(np.log2(ago + 1)), "plays_best": action == 0}
    rounds = pl.DataFrame(keys | {"max_inverse": v} | sums)
    entries = rounds.group_by(*keys).agg(pl.sum(*sums), pl.max("max_inverse")).sort(*keys)
    bounds = (0.0, 1_000.0 if world.revenue_sd else 1.0)
    measure = partial(measure_candidate, key="best", actions=ACTIONS, bounds=bounds)
    whole, scope = measure(entries), Scope(0, *[world.rounds] * 3)
    return whole, as_it_stands(whole, scope, entries, measure)[0]


def _gain_fades(world: World, rng: np.random.Generator) -> float | None:
    whole, today = _gains(world, rng)
    return today is not whole if whole.low > 0 else None


def _overstates(tested: bool, world: World, rng: np.random.Generator) -> float:
    gain = _gains(world, rng)[tested]
    return gain.reliable and gain.low / gain.logged_value > max(world.gain_today, 0)


def _lead_passes(limit: float, world: World, rng: np.random.Generator) -> float | None:
    """Two policies split the traffic, and one of them plays the better action."""
    ago, is_best = rng.integers(DAYS, size=world.rounds), rng.random(world.rounds) < 0.5
    reward = world.rewards(rng, ago, is_best)

    def lift(days: int) -> Stretch:
        a, b = (reward[(ago < days) & side] for side in (is_best, ~is_best))
        error = np.sqrt(sum(one.var() / one.size / one.mean() ** 2 for one in (a, b)))
        ends = a.mean() / b.mean() * np.exp(Z_95 * error * np.array([0, -1, 1])) - 1
        return Stretch(a.size + b.size, *ends)

    turned = _turned_ago(ago, is_best, reward)
    whole, late = lift(DAYS), lift(turned or 7)
    has_passed = still_holding([whole, late], limit) > 0
    if has_passed and limit > 1 and not turned:
        leads, weights = _daily_leads(ago, is_best, reward)
        growth = np.average(leads[-7:], weights=weights[-7:]) * (1 - whole.value / late.value)
        has_passed = lasts(leads, weights, DAYS - 7, 7, growth)
    return has_passed if whole.low > 0 else None


_lead_fades, _lead_grows = partial(_lead_passes, KEPT), partial(_lead_passes, GROWN)


def _daily_leads(ago: Integers, is_best: Flags, reward: Floats) -> tuple[Floats, Floats]:
    """As shares of the level, with their weights."""
    size = int(ago.max()) + 1
    (a, b), (earned_a, earned_b) = (
        [sum_by(ago, one * side, size)[::-1] for side in (is_best, ~is_best)]
        for one in (1.0, reward)
    )
    level = (earned_a + earned_b) / (a + b)
    return ratio(earned_a / a - earned_b / b, level), a * b / (a + b) * level


def _turned_ago(ago: Integers, is_best: Flags, reward: Floats, a_day: int = 1) -> int | None:
    """How many windows ago the lead took a turn, if that was within their last quarter."""
    size, seasons = int(ago.max()) + 1, [a_day, 7 * a_day]
    turn = last_turn(*_daily_leads(ago, is_best, reward), seasons=seasons)
    return size - turn.at if turn and size - turn.at < size / 4 else None


@dataclass(frozen=True)
class Swings:
    """A lead by window, in a log of 20,000 rounds a day."""

    note: str
    edge: ByDay
    days: int = DAYS
    windows_a_day: int = 1
    scatter: float = 0.0  # of the lead, from day to day

    def __str__(self) -> str:
        return self.note


def _rounds_of(world: Swings, rng: np.random.Generator) -> tuple[Integers, Flags, Floats]:
    ago = rng.integers(world.days * world.windows_a_day, size=world.days * 20_000)
    by_day = rng.normal(0, world.scatter, world.days)[ago // world.windows_a_day]
    is_best = rng.random(ago.size) < 0.5
    clicks = rng.random(ago.size) < 0.1 * (1 + (world.edge(ago) + by_day) * is_best)
    return ago, is_best, 1.0 * clicks


def _takes_a_turn(world: Swings, rng: np.random.Generator, within: float = np.inf) -> float:
    return 0 < (_turned_ago(*_rounds_of(world, rng), world.windows_a_day) or 0) < within


def _ends_steadily(world: Swings, rng: np.random.Generator) -> float:
    first = (world.days - 7) * world.windows_a_day
    return bool(steady_sign(*_daily_leads(*_rounds_of(world, rng)), first))


def _is_told(stretches: Sequence[slice], world: Swings, rng: np.random.Generator) -> float:
    """Whether the lead in one stretch, or its change between two, is settled and no swing."""
    leads, weights = series = _daily_leads(*_rounds_of(world, rng))
    means = [np.average(leads[one], weights=weights[one]) for one in stretches]
    size = means[-1] - sum(means[:-1])
    error = np.sqrt(sum(0.9 / weights[one].sum() for one in stretches))  # at a click rate of 0.1
    swings = is_within_swings(size, error, series, world.windows_a_day, stretches)
    return bool(is_settled(size, error, 1)) and not swings


_tells_lead = partial(_is_told, [slice(None)])
_tells_trend = partial(_is_told, [slice(-14, -7), slice(-7, None)])


def _since(days: int, before: float, after: float) -> ByDay:
    return lambda ago: np.where(ago < days, after, before)


def _spiking(days: list[int], ago: Integers) -> Floats:
    return np.where(np.isin(ago, days), 0.8, 0.1)


_STEADY = [
    World("clicks"),
    World("40,000 rounds", 40_000),
    World("1 million rounds", 1_000_000),
    World("revenue", 1_000_000, revenue_sd=1.5),
    World("weekends earn 40% less", level=lambda ago: np.where(ago % 7 < 2, 0.06, 0.1)),
    World("a fifth smaller at weekends", edge=lambda ago: np.where(ago % 7 < 2, 0.8, 1) * EDGE),
]
_ADOPTED = [
    World(f"the policy adopted it {days} ago", adopted=int(days[0])) for days in ("1 day", "5 days")
]
_ENDED = World("it ended 8 days ago", edge=_since(8, EDGE, 0))
_JUST_ENDED = World("it ended 2 days ago", edge=_since(2, EDGE, 0))
_GROWING = [
    World("it rose steadily from 0 to 30%", edge=lambda ago: EDGE * (1 - ago / DAYS)),
    World("5%, and 30% for a week", edge=_since(7, 0.05, EDGE)),
    World("10%, and 50% for 2 days", edge=_since(2, 0.1, 0.5)),
    World(
        "5%, and 150% on the last two weekends",
        edge=lambda ago: np.where(np.isin(ago, [3, 4, 10, 11]), 1.5, 0.05),
    ),
]
_PASSING = [
    World(f"10%, but 80% on {name}", edge=partial(_spiking, days))
    for name, days in (
        ("two days of the last week", [1, 4]),
        ("one day of it", [3]),
        ("two days of it, and two others of the week before", [1, 4, 9, 12]),
    )
]
_RECURRING = [
    Swings("it is steady", lambda ago: 0.15),
    Swings("it scatters by 10 points a day", lambda ago: 0.15, scatter=0.1),
    Swings("the same, in hourly windows", lambda ago: 0.15, windows_a_day=24, scatter=0.1),
    *(
        Swings(
            f"it is a loss at weekends, {days} days", lambda ago: 0.15 - 0.35 * (ago % 7 < 2), days
        )
        for days in (10, 14, 21, 28)
    ),
    Swings("it rises steadily", lambda ago: 0.5 - ago / 50),
    Swings("it rises and levels off", lambda ago: 0.4 - 0.6 * 2 ** ((ago - DAYS) / 5)),
    Swings("it is a loss at night, hourly", lambda ago: 0.15 - 0.35 * (ago % 24 < 8), 7, 24),
]
_NEW_RHYTHM = Swings(
    "it was a loss on the last two weekends of eight",
    lambda ago: 0.15 - 0.35 * np.isin(ago, [0, 1, 7, 8]),
    56,
)
_BROKEN = [
    Swings("15% became a loss of 20% yesterday", _since(1, 0.15, -0.2)),
    Swings(
        "a week of that loss ended 3 days ago", lambda ago: 0.15 - 0.35 * (ago > 2) * (ago < 10)
    ),
]
_HARDER = [
    Swings("15% became a loss of 20% yesterday, 10 days", _since(1, 0.15, -0.2), 10),
    Swings("15% became a loss of 20% yesterday, hourly", _since(24, 0.15, -0.2), 14, 24),
    Swings("it rose from 0 to 50%, and was 0 yesterday", lambda ago: (ago > 0) * (0.5 - ago / 56)),
    Swings(
        "a loss of 20% on two days came back two days ago",
        lambda ago: 0.15 - 0.35 * np.isin(ago, [0, 1, 10, 11]),
    ),
    Swings("15% became 0 two days ago", _since(2, 0.15, 0)),
]
_EQUAL = [
    Swings("it scatters about 0 by 10 points a day", lambda ago: 0, scatter=0.1),
    Swings("the same, in hourly windows", lambda ago: 0, windows_a_day=24, scatter=0.1),
]
_CAUGHT_UP = [Swings("a loss of 15% became a lead of 15%", _since(14, -0.15, 0.15))]
_RETRAINED = [
    Swings(f"it scatters about 0 by {size:.0%} a day, {days} days", lambda ago: 0, days, 1, size)
    for size, days in ((0.1, 28), (0.3, 28), (0.3, 14))
]
_DESPITE = [
    Swings("10%, steady", lambda ago: 0.1),
    Swings("10%, which scatters by as much a day", lambda ago: 0.1, scatter=0.1),
]
_TURNED = "A lead is found to have taken a turn"
_OVERSTATED = "More is said to be within reach than is there today"
_FOUND = "A lead is found to have faded"
CASES = [
    *for_each("A steady gain is said to have faded", _gain_fades, _STEADY, at_most=0.02),
    *for_each(_OVERSTATED, partial(_overstates, True), _ADOPTED, at_most=0.05),
    *for_each(_OVERSTATED, partial(_overstates, True), [_ENDED, _JUST_ENDED]),
    *for_each(
        f"{_OVERSTATED}, were there no test", partial(_overstates, False), [*_ADOPTED, _ENDED]
    ),
    *for_each("A steady lead is said to have faded", _lead_fades, _STEADY, at_most=0.02),
    *for_each(
        _FOUND,
        _lead_fades,
        [World("30%, and none for a week", edge=_since(7, EDGE, 0))],
        at_least=0.95,
    ),
    *for_each(
        _FOUND,
        _lead_fades,
        [
            World("10%, and none for a week", edge=_since(7, 0.1, 0)),
            World("30%, and none for 2 days", edge=_since(2, EDGE, 0)),
            World(
                "a novelty of 50% that halves every 3 days",
                edge=lambda ago: 0.5 * 2 ** ((ago + 1 - DAYS) / 3),
            ),
        ],
    ),
    *for_each("A steady lead is said to have grown", _lead_grows, _STEADY, at_most=0.02),
    *for_each("A lead is wrongly said to have grown", _lead_grows, _PASSING, at_most=0.1),
    *for_each("A lead is found to have grown", _lead_grows, _GROWING),
    *for_each(
        "A lead is wrongly said to have taken a turn", _takes_a_turn, _RECURRING, at_most=0.02
    ),
    *for_each(
        "A turn is wrongly dated to the last week",
        partial(_takes_a_turn, within=7),
        [_NEW_RHYTHM],
        at_most=0.02,
    ),
    *for_each(_TURNED, _takes_a_turn, _BROKEN, at_least=0.9),
    *for_each(_TURNED, _takes_a_turn, _HARDER),
    *for_each("The last week wrongly has a steady lead", _ends_steadily, _EQUAL, at_most=0.02),
    *for_each("The last week is found to have a steady lead", _ends_steadily, _CAUGHT_UP),
    *for_each("Good and bad days pass for a lead", _tells_lead, _RETRAINED, at_most=0.1),
    *for_each("They pass for a trend", _tells_trend, _RETRAINED, at_most=0.1),
    *for_each("A true lead is told all the same", _tells_lead, _DESPITE, at_least=0.95),
]
