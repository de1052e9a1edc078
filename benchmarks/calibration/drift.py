"""How often `stationarity` and `oracle_fit` cry wolf, and how often they find real drift."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from benchmarks.calibration.case import Case
from regretlab.simulation.cells import Window, simulate_cells
from regretlab.simulation.learners import LEARNERS
from regretlab.simulation.rewards import Clicks, Ratings, Revenue, Rewards
from regretlab.stats.arrays import Floats
from regretlab.stats.oracle_fit import Misfit, find_misfits
from regretlab.stats.stationarity import PairWindows, Stationarity, find_changes

ALPHA = 0.01
BLOCKING_SHARE = 0.01

# The true means in a window, from the μ table and the number of windows since the change.
Drift = Callable[[Floats, int], Floats]


def steady(mu: Floats, since: int) -> Floats:
    return mu


def fall(mu: Floats, since: int, share: float = 0.2) -> Floats:
    return mu * (1 - share) if since >= 0 else mu


def outage(mu: Floats, since: int) -> Floats:
    return mu * 0 if since == 0 else mu


def slide(mu: Floats, since: int) -> Floats:
    return mu * (1 - 0.01 * (since + 10))


def swap(mu: Floats, since: int) -> Floats:
    """The first two actions trade means."""
    return mu[:, [1, 0, *range(2, mu.shape[1])]] if since >= 0 else mu


@dataclass(frozen=True)
class Scenario:
    """Windows are days, the first a Monday. A change falls at random in the middle half."""

    contexts: int = 6
    actions: int = 4
    windows: int = 20
    rounds: int = 100_000
    means: tuple[float, float] = (0.1, 0.6)
    rewards: Rewards = field(default_factory=Clicks)
    learner: str = "epsilon_greedy"
    batches: int = 1
    shifting_mix: bool = False
    weekend: float = 1.0
    drift: Drift = steady


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    cells: PairWindows
    mu: Floats
    change_at: int

    def stationarity(self) -> Stationarity:
        return find_changes(self.cells, self._actions(), self.scenario.rewards.bounds, ALPHA, 0)

    def misfits(self) -> list[Misfit]:
        bounds = self.scenario.rewards.bounds
        return find_misfits(self.cells, self.mu.ravel(), self._actions(), bounds, ALPHA, 0)

    def _actions(self) -> np.ndarray:
        return np.arange(self.mu.size) % self.scenario.actions


def simulate(scenario: Scenario, rng: np.random.Generator) -> Run:
    mu = rng.uniform(*scenario.means, (scenario.contexts, scenario.actions))
    change_at = int(rng.integers(scenario.windows // 4, 3 * scenario.windows // 4 + 1))
    learner = LEARNERS[scenario.learner](mu.shape)
    windows = _windows(scenario, rng, mu, change_at)
    cells = simulate_cells(rng, learner, scenario.rewards, windows, scenario.batches)
    return Run(scenario, PairWindows(**vars(cells)), mu, change_at)


def _windows(
    scenario: Scenario, rng: np.random.Generator, mu: Floats, change_at: int
) -> Iterator[Window]:
    first = last = rng.dirichlet(np.full(scenario.contexts, 5.0))
    if scenario.shifting_mix:
        first, last = rng.dirichlet(np.full(scenario.contexts, 0.5), 2)
    for index, progress in enumerate(np.linspace(0, 1, scenario.windows)):
        means = scenario.drift(mu, index - change_at)
        if index % 7 >= 5:
            means = means * scenario.weekend
        mix = (1 - progress) * first + progress * last
        yield Window(means, mix, scenario.rounds // scenario.windows)


def any_alarm(scenario: Scenario, rng: np.random.Generator) -> float:
    run = simulate(scenario, rng)
    return bool(run.stationarity().changes or run.misfits())


def found(scenario: Scenario, rng: np.random.Generator) -> float:
    return bool(simulate(scenario, rng).stationarity().changes)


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
    "15% weekend dip, 24 pairs, 35 days, 5M rounds": Scenario(6, 4, 35, 5_000_000, weekend=0.85),
}
QUICK_STATIONARY = ("24 pairs, 10 ", "1,000", "0.5%", "revenue", "15%")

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
        for learner, label in LEARNER_NAMES.items():
            yield Case(
                "False `stationarity` or `oracle_fit` alarm",
                f"{label}, {name}",
                partial(any_alarm, replace(scenario, learner=learner)),
                at_most=0.02,
                quick=name.startswith(QUICK_STATIONARY),
            )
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
    weekly = Scenario(6, 4, 35, 1_000_000, weekend=0.85, drift=fall)
    yield Case(measure, "20% fall under a weekend dip, 1M rounds", partial(dated, weekly), 0.95)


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
        "15% weekend dip in a log too short to learn it, 14 days, 1M rounds",
        partial(blocked, Scenario(windows=14, rounds=1_000_000, weekend=0.85)),
    )


CASES: list[Case] = [*_false_alarm_cases(), *_detection_cases(), *_weak_cases()]
