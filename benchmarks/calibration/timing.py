"""Cases for leads while the level of reward moves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case, for_each
from benchmarks.calibration.two_groups import context_mix, terms
from regretlab.analysis.comparing.timing import REWARD_SUMS
from regretlab.stats.adjustment import SUMS, adjust
from regretlab.stats.arrays import Floats
from regretlab.stats.comparison import Columns, reward_figures
from regretlab.stats.concurrent import Cells, by_stratum, time_factors
from regretlab.stats.groups import Groups, Plan, align_at_once
from regretlab.stats.handovers import changed_partway
from regretlab.stats.hours import Leans
from regretlab.stats.leads import bridged_leads, concurrent_leads, widened

DAYS = 21
LOGS_A_RUN = 5  # 200 logs alone could not tell 95% from 93%
DAY = np.arange(DAYS)
LEVELS = {
    "a still level": np.ones(DAYS),
    "a trend of +50%": 1 + 0.025 * DAY,
    "a promotion of +40%": np.where(DAY >= 14, 1.4, 1),
    "a weekly rhythm of ±30%": 1 + 0.3 * np.sin(DAY * 2 * np.pi / 7),
}
STILL, TREND, PROMOTION, RHYTHM = LEVELS
RAMP = np.array([0.1, 0.5, 0.9])[DAY // 7]
WEEKENDS = np.where(DAY % 7 < 3, 0.8, 0.1)
# Shares of traffic, as policies × days. A third policy is a holdout.
SPLITS = {
    "half each": np.full((2, DAYS), 0.5),
    "a tenth to the rest": np.outer([0.1, 0.9], np.ones(DAYS)),
    "a ramp from 10% to 90%": np.array([RAMP, 1 - RAMP]),
    "a split by weekday": np.array([WEEKENDS, 1 - WEEKENDS]),
    "a handover beside a holdout": np.array([0.9 * (DAY >= 11), 0.9 * (DAY < 11), 0.1 + 0 * DAY]),
    "a handover": np.array([DAY >= 11, DAY < 11]) * 1.0,
}
HALVES, TENTH, RAMPED, BY_WEEKDAY, BESIDE_A_HOLDOUT, HANDOVER = SPLITS
Sums = dict[str, Floats]  # each is groups × contexts × windows


def _added(*parts: tuple[Floats, float, float]) -> Sums:
    """From counts of rows, each kind with its reward and its weight."""
    kinds = [(count, terms(0, reward, weight)) for count, reward, weight in parts]
    return {name: sum(count * float(one[name]) for count, one in kinds) for name in REWARD_SUMS}


def draw_clicks(rng: np.random.Generator, rounds: Floats, rates: Floats, kept: float = 1) -> Sums:
    clicks = rng.binomial(rounds, rates)
    others = rng.binomial(rounds - clicks, kept) if kept < 1 else rounds - clicks
    return _added((clicks, 1, 1), (others, 0, 1 / kept))


def with_baskets(rng: np.random.Generator, sums: Sums) -> Sums:
    """Each click becomes a lognormal amount."""
    counts = sums["reward_sum"].astype(int)
    cell = np.arange(counts.size).repeat(counts.ravel())
    amounts = rng.lognormal(0, 1, cell.size)
    total, squares = (
        np.bincount(cell, amounts**power, counts.size).reshape(counts.shape) for power in (1, 2)
    )
    return sums | {"reward_sum": total, "reward_sum_w2": total, "reward_squares_w2": squares}


def with_gaps(sums: Sums) -> Sums:
    """As large as the rewards."""
    gaps = {gap: sums[reward] for gap, reward in zip(SUMS["gap"], SUMS["reward"], strict=True)}
    return sums | gaps | {"best_reward": sums["weight"]}


def with_whole(sums: Sums) -> Sums:
    """Adds the rounds of the windows that a run would keep. The groups are the log's policies."""
    rounds = sums["rounds"].sum(axis=1)
    policy, window = where = np.nonzero(rounds)
    rounds[where] = ~changed_partway(policy, 0 * policy, window, rounds[where])
    return sums | {"whole": sums["rounds"] * rounds[:, None]}


def by_cell(sums: Sums) -> tuple[Groups, Cells]:
    size, contexts, windows = sums["rounds"].shape
    group, context, window = where = np.nonzero(sums["rounds"])
    kept = {name: values[where] for name, values in sums.items()}
    groups = Groups(size, group, context * windows + window, {"whole": kept["rounds"]} | kept)
    return groups, Cells(
        np.zeros(contexts * windows, int), *np.divmod(np.arange(contexts * windows), windows)
    )


def by_context(sums: Sums) -> Groups:
    totals = {name: values.sum(axis=2) for name, values in sums.items()}
    where = np.nonzero(totals["rounds"])
    return Groups(len(totals["rounds"]), *where, {name: one[where] for name, one in totals.items()})


def _plan(a: list[int], b: list[int]) -> Plan:
    return Plan.of(np.array(a), np.array(b))


@dataclass(frozen=True)
class World:
    """Two policies that earn alike, unless the first has a `lift`. A holdout earns less."""

    split: str
    level: str
    contexts: int = 5
    daily: int = 6000
    lift: float = 0.0
    kept: float = 1.0  # the share of non-clicks that is logged
    revenue: bool = False
    mix_moves: bool = False  # and the policies' lift over the holdout varies by context
    by_context: bool = False  # half the contexts get the opposite split and the opposite level

    def __str__(self) -> str:
        notes = {
            f"{self.contexts:,} Zipf contexts": self.contexts > 5,
            f"{self.daily} rounds a day": self.daily < 6000,
            f"a true lift of {self.lift:.0%}": self.lift,
            f"{self.kept:.0%} of non-clicks kept": self.kept < 1,
            "lognormal revenue": self.revenue,
            "a moving context mix": self.mix_moves,
            "both reversed in half the contexts": self.by_context,
        }
        return ", ".join([self.split, self.level, *(note for note, on in notes.items() if on)])

    def log(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The rounds and their click rates, as policies × contexts × days."""
        mix = np.outer(context_mix(self.contexts, zipf=True), np.ones(DAYS))
        rates = np.outer(rng.uniform(0.05, 0.25, self.contexts), LEVELS[self.level])
        shares = SPLITS[self.split][:, None].repeat(self.contexts, axis=1)
        standings = np.outer([1 + self.lift, 1, 0.7][: len(shares)], np.ones(self.contexts))
        if self.mix_moves:
            mix[:, 11:], standings[2] = mix[::-1, 11:], np.linspace(0.4, 1, self.contexts)
        if self.by_context:
            shares[:, ::2], rates[::2] = shares[:, ::2, ::-1], rates[::2, ::-1]
        return rng.poisson(self.daily * shares * mix), standings[..., None] * rates

    def sums(self, rng: np.random.Generator) -> Sums:
        sums = draw_clicks(rng, *self.log(rng), self.kept)
        return with_whole(with_baskets(rng, sums) if self.revenue else sums)

    def lead(self, rng: np.random.Generator) -> Columns:
        if self.split == HANDOVER:
            return self._through_uniform_play(rng)
        return _lead_of_first(self.sums(rng))

    def _through_uniform_play(self, rng: np.random.Generator) -> Columns:
        """Both policies play the best of three actions in 80% of their rounds."""
        rounds, rates = self.log(rng)
        chances, plain, inverse = [0.8, 0.1, 0.1], [], []
        plays = np.moveaxis(rng.multinomial(rounds, chances), -1, 0)
        for count, chance, standing in zip(plays, chances, (1, 0.7, 0.5), strict=True):
            clicks = rng.binomial(count, rates * standing)
            plain += [(clicks, 1, 1), (count - clicks, 0, 1)]
            inverse += [(clicks, 1, 1 / chance), (count - clicks, 0, 1 / chance)]
        own, uniform = _added(*plain), _added(*inverse)
        groups, cells = by_cell({name: np.concatenate([own[name], uniform[name]]) for name in own})
        table = align_at_once(groups, _plan([0, 1], [2, 3]))
        legs = by_stratum(table, cells, (np.ones(table.stratum.size),) * 2)
        return bridged_leads(legs, *np.array([[0], [1], [1]]))

    def covered(self, rng: np.random.Generator) -> float:
        leads = [self.lead(rng) for _ in range(LOGS_A_RUN)]
        return np.mean([one["lift_low"][0] <= self.lift <= one["lift_high"][0] for one in leads])

    def widening(self, rng: np.random.Generator) -> float:
        """A log too thin to bound either lift counts by the intervals on its difference."""
        sums = self.sums(rng)
        plain = adjust(align_at_once(by_context(sums), _plan([0], [1])), "reward")
        found, before = _lead_of_first(sums), reward_figures(plain)
        lift, reward = (
            (found[f"{name}_high"] - found[f"{name}_low"])[0]
            / (before[f"{name}_high"] - before[f"{name}_low"])[0]
            for name in ("lift", "reward")
        )
        return (reward if np.isnan(lift) else lift) - 1


def _lead_of_first(sums: Sums, floor: float = 0) -> Columns:
    """Over the second, and through the third if there is one."""
    groups, cells = by_cell(sums)
    if groups.size == 2:
        return concurrent_leads(align_at_once(groups, _plan([0], [1])), cells)
    table = align_at_once(groups, _plan([0, 1], [2, 2]))
    legs = by_stratum(table, cells, time_factors(table, cells))
    return bridged_leads(legs, *np.array([[0], [1], [1]]), floor)


def _covers_zero(log: Callable[[np.random.Generator], Columns], rng: np.random.Generator) -> float:
    leads = [log(rng) for _ in range(LOGS_A_RUN)]
    return np.mean([one["reward_low"][0] <= 0 <= one["reward_high"][0] for one in leads])


def _bias_by_hour(rounds: Floats) -> float:
    """From two policies × windows × hours."""
    policy, window = where = np.nonzero(rounds.any(axis=2))
    leans = Leans.of(policy, 0 * policy, window, rounds[where])
    return leans.possible_biases(policy, np.arange(policy.size), 2).sum()


def _by_the_hour(
    share_at: Callable[[Floats], Floats], rng: np.random.Generator, swing: float = 0
) -> Columns:
    """Windows are days, within which both the shares and the level move.

    Each half of a day also has a level of its own, with the spread `swing`.
    """
    time = DAY + (np.arange(24)[:, None] + 0.5) / 24
    shares = np.array([share_at(time), 1 - share_at(time)])
    own_levels = rng.normal(1, swing, (2, DAYS)).repeat(12, axis=0) if swing else 1
    rates = (0.2 - 0.06 * np.sin(2 * np.pi * time)) * own_levels
    sums = draw_clicks(rng, rng.poisson(1250 * shares), rates)
    by_day = {name: values.sum(axis=1, keepdims=True) for name, values in sums.items()}
    by_day = with_whole(by_day)
    lead, whole = _lead_of_first(by_day), (by_day["whole"] > 0).all(axis=(0, 1))
    bias = _bias_by_hour(sums["rounds"].swapaxes(1, 2)[:, whole])
    return lead | widened(lead, np.array([bias]), lead["level"], 1)


def _switchback(hours: int, time: Floats) -> Floats:
    """One schedule for all logs, since a team needs an interval that holds for its own."""
    turns = np.random.default_rng(hours).choice([0.0, 1.0], 24 * DAYS)
    return turns[(time * 24 // hours).astype(int)]


def _in_even_turns(time: Floats) -> Floats:
    """Mornings and afternoons by turns, and an even split on the odd day that is left."""
    return np.where(time < DAYS - 1, (time * 2 + time // 1) // 1 % 2, 0.5)


def _said_to_lean(sessions: bool, habits: bool, rng: np.random.Generator) -> float:
    """3,000 users a side. With `habits`, half of a user's visits are at one hour of the day."""
    users = 3000
    policy, user, day = np.nonzero(rng.random((2, users, DAYS)) < 0.3)
    usual, hour = rng.integers(24, size=(2, users))[policy, user], rng.integers(24, size=day.size)
    hour = np.where(rng.random(day.size) < 0.5 * habits, usual, hour)
    rounds = np.zeros((2, DAYS, 24))
    np.add.at(rounds, (policy, day, hour), rng.geometric(0.2 if sessions else 1, day.size))
    return _bias_by_hour(rounds) > 0


def _beside_a_holdout(rng: np.random.Generator, rates: Floats, miss: float = 0) -> Sums:
    """`rates` are the policies' and the holdout's, by day. `miss` is a non-click's reward."""
    rounds = rng.poisson(30_000 * SPLITS[BESIDE_A_HOLDOUT][:, None])
    clicks = rng.binomial(rounds, rates[[0, 0, 1], None])
    return _added((clicks, 1, 1), (rounds - clicks, miss, 1))


def _with_a_floor(rng: np.random.Generator) -> Columns:
    return _lead_of_first(_beside_a_holdout(rng, np.outer([0.2, 0.1], LEVELS[PROMOTION]), -1), -1)


def _with_an_added_level(rng: np.random.Generator) -> Columns:
    return _lead_of_first(_beside_a_holdout(rng, np.add.outer([0.2, 0.1], 0.05 * (DAY >= 11))))


def _with_a_changed_bridge(has_mu: bool, rng: np.random.Generator) -> Columns:
    """The best action earns 0.2 and the other nothing, so a gap is a missed chance of a click."""
    best = np.array([np.full(DAYS, 0.9), np.where(DAY >= 11, 0.5, 0.6)])
    sums = _beside_a_holdout(rng, 0.2 * best)
    if has_mu:
        unclicked = (sums["rounds"] - sums["reward_sum"]).astype(int)
        missed = rng.binomial(unclicked, ((1 - best) / (1 - 0.2 * best))[[0, 0, 1], None])
        sums |= dict(zip(SUMS["gap"], np.multiply.outer([0.2, 0.2, 0.04], missed), strict=True))
    return _lead_of_first(sums)


MOVING = [TREND, PROMOTION, RHYTHM]
CONCURRENT = [
    *(World(RAMPED, level) for level in LEVELS),
    World(BY_WEEKDAY, RHYTHM),
    World(RAMPED, PROMOTION, contexts=3000),
    World(RAMPED, PROMOTION, contexts=30_000),
    World(RAMPED, PROMOTION, daily=60),
    World(RAMPED, PROMOTION, lift=0.2),
    World(RAMPED, PROMOTION, kept=0.05),
    World(RAMPED, PROMOTION, contexts=3000, kept=0.05),
    World(RAMPED, PROMOTION, revenue=True),
    World(RAMPED, PROMOTION, by_context=True),
]
BRIDGED = [
    *(World(BESIDE_A_HOLDOUT, level) for level in MOVING),
    World(BESIDE_A_HOLDOUT, PROMOTION, contexts=3000),
    World(BESIDE_A_HOLDOUT, PROMOTION, lift=-0.15),
    World(BESIDE_A_HOLDOUT, PROMOTION, revenue=True),
    World(BESIDE_A_HOLDOUT, PROMOTION, mix_moves=True),
]
BY_PROPENSITIES = [
    *(World(HANDOVER, level) for level in MOVING),
    World(HANDOVER, PROMOTION, contexts=3000),
]
FIXED = [
    World(HALVES, STILL),
    World(TENTH, STILL),
    World(HALVES, STILL, contexts=300),
    World(TENTH, STILL, contexts=3000),
    World(HALVES, STILL, daily=10),
    World(HALVES, STILL, kept=0.05),
]
RHYTHMIC = "Concurrent lift covers 0 under a daily rhythm of ±30%, in daily windows"
BY_THE_HOUR = {
    "a step from 10% to 90% at noon": (lambda time: np.where(time < 10.5, 0.1, 0.9), 0.93),
    "steps at noon to 10%, 50% and 90%": (
        lambda time: np.array([0.01, 0.1, 0.5, 0.9])[np.searchsorted([3.5, 9.5, 15.5], time)],
        0.93,
    ),
    "a ramp from 10% to 90% that moves every hour": (lambda time: 0.1 + 0.8 * time / DAYS, 0.93),
    "45% of mornings and 55% of afternoons": (lambda time: 0.45 + 0.1 * (time % 1 > 0.5), 0.93),
    "none of one evening": (lambda time: 0.5 * ((time < 7.5) | (time > 8)), 0.93),
    "a switchback every hour": (partial(_switchback, 1), 0.93),
    "a switchback every 6 hours": (partial(_switchback, 6), 0.93),
    "a switchback every 12 hours": (partial(_switchback, 12), 0.93),
}
LEANING = "A fixed split is said to move with the hour"
STRAINED = "Lift through a holdout covers 0, against its assumptions"
STRAINS = {
    "rewards of ±1, a promotion of +40% in clicks": (_with_a_floor, 0.93),
    "the holdout loses a sixth, which μ shows": (partial(_with_a_changed_bridge, True), 0.93),
    "the holdout loses a sixth, under scores": (partial(_with_a_changed_bridge, False), None),
    "0.05 is added to click rates of 0.2 and 0.1": (_with_an_added_level, None),
}

CASES = [
    *for_each("Concurrent lift covers the truth", World.covered, CONCURRENT, at_least=0.93),
    *for_each("Lift through a holdout covers the truth", World.covered, BRIDGED, at_least=0.93),
    *for_each("Lift through propensities covers 0", World.covered, BY_PROPENSITIES, at_least=0.93),
    *(
        Case(RHYTHMIC, scenario, partial(_covers_zero, partial(_by_the_hour, share_at)), target)
        for scenario, (share_at, target) in BY_THE_HOUR.items()
    ),
    Case(
        RHYTHMIC,
        "a balanced switchback, and half-days that vary by 5%",
        partial(_covers_zero, partial(_by_the_hour, _in_even_turns, swing=0.05)),
        0.93,
    ),
    Case(LEANING, "single visits", partial(_said_to_lean, False, False), at_most=0.02),
    Case(LEANING, "sessions of 5 rounds", partial(_said_to_lean, True, False), at_most=0.02),
    Case(LEANING, "sessions of 5 rounds, at users' own hours", partial(_said_to_lean, True, True)),
    *(
        Case(STRAINED, scenario, partial(_covers_zero, log), target)
        for scenario, (log, target) in STRAINS.items()
    ),
    *for_each("Lift's interval widened by matching in time", World.widening, FIXED, at_most=0.1),
]
