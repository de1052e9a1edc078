"""Simulated logs for the checks on rewards over time, as totals by window and pair."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.calibration.cells import Cells, Window, simulate_cells
from benchmarks.calibration.rewards import Clicks, Revenue, Rewards
from regretlab.simulation.learners import LEARNERS, Counts, Learner
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.calendar import Calendar
from regretlab.stats.drift.pair_windows import PairWindows
from regretlab.stats.effective import WeightedSums
from regretlab.stats.oracle_fit import Misfit, allow_for_level, find_misfits
from regretlab.stats.stationarity import Stationarity, find_changes

ALPHA = 0.01
BLOCKING_SHARE = 0.01

# The true means in a window, from the μ table and the number of windows since the change.
Drift = Callable[[Floats, int], Floats]
# The level at given times, which are days since a Monday began.
Season = Callable[[np.random.Generator, Floats], Floats]


def steady(mu: Floats, since: int) -> Floats:
    return mu


def no_season(rng: np.random.Generator, days: Floats) -> Floats:
    return np.ones(days.size)


def weekend_dip(rng: np.random.Generator, days: Floats) -> Floats:
    return np.where(days % 7 >= 5, 0.85, 1.0)


def wave(rng: np.random.Generator, days: Floats, size: float = 0.25, cycle: float = 7) -> Floats:
    return np.asarray(1 + size * np.sin(2 * np.pi * (days / cycle + rng.random())))


def weekends(rng: np.random.Generator, days: Floats, size: float = 0.25) -> Floats:
    """Weekends lie `size` above or below the week's mean."""
    return np.asarray(1 + rng.choice([-size, size]) * np.where(days % 7 >= 5, 1, -0.4))


def own_weekdays(rng: np.random.Generator, days: Floats, size: float = 0.25) -> Floats:
    shifts = rng.uniform(-1, 1, 7)
    shifts -= shifts.mean()
    return np.asarray(1 + size * shifts[days.astype(int) % 7] / np.abs(shifts).max())


def any_rhythm(rng: np.random.Generator, days: Floats, size: float = 0.25) -> Floats:
    shapes: list[Callable[..., Floats]] = [wave, weekends, own_weekdays]
    return shapes[rng.integers(3)](rng, days, rng.uniform(0, size))


def trend(rng: np.random.Generator, days: Floats, slope: float = 0.005) -> Floats:
    """Up or down by `slope` a day."""
    return np.asarray((1 + rng.choice([-slope, slope])) ** (days - days[0]))


def any_season(
    rng: np.random.Generator, days: Floats, size: float = 0.25, slope: float = 0.005
) -> Floats:
    return any_rhythm(rng, days, size) * trend(rng, days, rng.uniform(0, slope))


@dataclass(frozen=True)
class Scenario:
    """`width` is a window's length in days. A change falls at random in the middle half."""

    contexts: int = 6
    actions: int = 4
    windows: int = 20
    rounds: int = 100_000
    means: tuple[float, float] = (0.1, 0.6)
    rewards: Rewards = field(default_factory=Clicks)
    learner: str = "epsilon_greedy"
    batches: int = 1
    shifting_mix: bool = False
    skewed_mix: bool = False  # a context's traffic is as 1 ÷ its rank
    season: Season = no_season
    drift: Drift = steady
    width: float = 1.0
    any_start: bool = False  # on any weekday, and not on a Monday
    weights: tuple[float, float] | None = None  # of a row without a reward, and of one with
    weights_from: float = 0.0  # the share of the windows that come before the sampling starts
    days_on_offer: int | None = None  # how long each action stays in the catalogue


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    cells: PairWindows
    mu: Floats
    calendar: Calendar
    change_at: int
    weighted: WeightedSums | None = None  # the entries of `cells`, as logged

    def stationarity(self) -> Stationarity:
        bounds = self.scenario.rewards.bounds
        return find_changes(self.cells, self.actions(), bounds, ALPHA, self.calendar)

    def misfits(self) -> list[Misfit]:
        cells, mu, bounds = (
            self.cells,
            self.mu.ravel()[self.cells.pair],
            self.scenario.rewards.bounds,
        )
        if self.weighted:
            cells = PairWindows.of_weighted(cells.window, cells.pair, self.weighted, bounds, mu)
        mu = allow_for_level(cells, mu, self.calendar, ALPHA)
        return find_misfits(cells, mu, self.actions(), bounds, ALPHA)

    def actions(self) -> Integers:
        return np.arange(self.mu.size) % self.scenario.actions


class _WithinOffer(Learner):
    """Another learner, kept to the actions on offer."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.offer = learner, np.ones(learner.pulls.shape[1], dtype=bool)

    def propensities(self, rng: np.random.Generator) -> Floats:
        chances = (self.learner.propensities(rng) + 1e-9) * self.offer
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def learn(self, pulls: Counts, reward_sums: Floats, bounds: tuple[float, float]) -> None:
        self.learner.learn(pulls, reward_sums, bounds)


def simulate(scenario: Scenario, rng: np.random.Generator) -> Run:
    mu = rng.uniform(*scenario.means, (scenario.contexts, scenario.actions))
    change_at = int(rng.integers(scenario.windows // 4, 3 * scenario.windows // 4 + 1))
    start = int(rng.integers(7)) if scenario.any_start else 0
    calendar = Calendar.regular(scenario.windows, scenario.width, start)
    learner = LEARNERS[scenario.learner](mu.shape)
    if scenario.days_on_offer:
        learner = _WithinOffer(learner)
    windows = _windows(scenario, rng, mu, change_at, calendar, learner)
    if scenario.weights is None:
        cells = simulate_cells(rng, learner, scenario.rewards, windows, scenario.batches)
        return Run(scenario, PairWindows(**vars(cells)), mu, calendar, change_at)
    price = Revenue.mean_price if isinstance(scenario.rewards, Revenue) else 1
    chances = (replace(window, means=window.means / price) for window in windows)
    hits = simulate_cells(rng, learner, Clicks(), chances, scenario.batches)
    window, pair, sums = _sampled(scenario, rng, hits, scenario.weights)
    entries = PairWindows.of_weighted(window, pair, sums, scenario.rewards.bounds)
    return Run(scenario, entries, mu, calendar, change_at, sums)


def _windows(
    scenario: Scenario,
    rng: np.random.Generator,
    mu: Floats,
    change_at: int,
    calendar: Calendar,
    learner: Learner,
) -> Iterator[Window]:
    first = last = rng.dirichlet(np.full(scenario.contexts, 5.0))
    if scenario.shifting_mix:
        first, last = rng.dirichlet(np.full(scenario.contexts, 0.5), 2)
    if scenario.skewed_mix:
        sizes = 1 / np.arange(1, scenario.contexts + 1)
        first = last = sizes / sizes.sum()
    levels = scenario.season(rng, calendar.starts + calendar.width / 2)
    for index, progress in enumerate(np.linspace(0, 1, scenario.windows)):
        if isinstance(learner, _WithinOffer) and (stay := scenario.days_on_offer):
            launches = np.linspace(1 - stay, scenario.windows - 1, scenario.actions)
            learner.offer = (launches <= index) & (index < launches + stay)
        means = scenario.drift(mu, index - change_at) * levels[index]
        mix = (1 - progress) * first + progress * last
        yield Window(means, mix, scenario.rounds // scenario.windows)


def _sampled(
    scenario: Scenario, rng: np.random.Generator, hits: Cells, weights: tuple[float, float]
) -> tuple[Integers, Integers, WeightedSums]:
    """Keep each round with a chance of 1 ÷ its weight. A hit is a click, or a purchase."""
    is_sampled = hits.window >= scenario.weights_from * scenario.windows
    of_miss, of_hit = (np.where(is_sampled, weight, 1.0) for weight in weights)
    misses = rng.binomial((hits.rounds - hits.reward_sum).astype(int), 1 / of_miss)
    kept = rng.binomial(hits.reward_sum.astype(int), 1 / of_hit)
    total, squares = kept * 1.0, kept * 1.0
    if isinstance(scenario.rewards, Revenue):
        counts = rng.multinomial(kept, Revenue.shares)
        total, squares = counts @ Revenue.prices, counts @ Revenue.prices**2
    columns = [
        column[misses + kept > 0]
        for miss, hit in ((of_miss, of_hit), (of_miss**2, of_hit**2))
        for column in (misses * miss + kept * hit, total * hit, squares * hit)
    ]
    window, pair = hits.window[misses + kept > 0], hits.pair[misses + kept > 0]
    return window, pair, WeightedSums(*columns)
