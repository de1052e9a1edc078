"""Where logged rewards contradict the μ table, or the scores."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from regretlab.analysis.reward_history import RewardHistory, Windows
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.drift.pair_windows import PairWindows
from regretlab.stats.effective import WeightedSums
from regretlab.stats.oracle_fit import Misfit, allow_for_level, find_misfits, tolerances
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step


@dataclass(frozen=True)
class Misfits:
    by_pair: list[Misfit] = field(default_factory=list)
    by_band: list[Misfit] = field(default_factory=list)
    bands: list[str] = field(default_factory=list)  # the scope of each of those, in words

    @property
    def found(self) -> list[Misfit]:
        return self.by_band + self.by_pair


@step(reads=["gate/version_means", "gate/score_bands", "actions"])
def mu_misfits(
    db: Database, settings: Settings, reward_history: RewardHistory, log_windows: Windows
) -> Misfits:
    """An estimated μ has none, since it was fitted to these rewards."""
    history, windows = reward_history, log_windows
    if history.scores:
        by_pair = _misfit_scores(settings, history, history.scores.played, windows)
        return Misfits(by_pair, *_misfit_bands(db, settings, windows))
    return Misfits(_misfit_table(db, settings, history, windows) if settings.oracle else [])


def _misfit_table(
    db: Database, settings: Settings, history: RewardHistory, windows: Windows
) -> list[Misfit]:
    means, mu = db.arrays("gate/version_means"), np.empty(history.pair.size)
    for version, entries in history.versions.items():
        rows = slice(*np.searchsorted(means["version"], [version, version + 1]))
        of_pair = np.zeros(history.action_of_pair.size)
        of_pair[means["pair_id"][rows]] = means["mu"][rows]
        mu[entries] = of_pair[history.pair[entries]]
    cells, versions = history.cells(settings.reward_bounds, mu), history.versions.values()
    return _tested(settings, windows, cells, mu, history.action_of_pair, len(versions), versions)


def _tested(
    settings: Settings,
    windows: Windows,
    cells: PairWindows,
    mu: Floats,
    group_of_pair: Integers,
    searches: int,
    parts: Iterable[slice] = (slice(None),),
) -> list[Misfit]:
    """Each part of the entries is searched on its own. α is divided among all `searches`."""
    bounds, alpha = settings.reward_bounds, settings.alpha / searches
    mu = allow_for_level(cells, mu, windows.calendar, settings.alpha)
    tolerance = tolerances(cells, windows.calendar)
    return [
        misfit
        for own in parts
        for misfit in find_misfits(cells[own], mu[own], group_of_pair, bounds, alpha, tolerance)
    ]


def _misfit_scores(
    settings: Settings, history: RewardHistory, played: Floats, windows: Windows
) -> list[Misfit]:
    """By pair and by action. All rounds together are tested with the bands."""
    bounds, weight, pair = settings.reward_bounds, history.sums.weight, history.pair
    # Which rows were kept depends on their rewards, and so does an entry's own mean score.
    cells = history.cells(bounds, np.bincount(pair, played)[pair] / np.bincount(pair, weight)[pair])
    misfits = _tested(settings, windows, cells, played / weight, history.action_of_pair, searches=2)
    return [misfit for misfit in misfits if misfit.action is not None]


def _misfit_bands(
    db: Database, settings: Settings, windows: Windows
) -> tuple[list[Misfit], list[str]]:
    """By band of scores, and by action within it; with the scope of each in words.

    A model that is too sure of itself is right on average, and shows only here.
    """
    bounds = settings.reward_bounds
    found = db.arrays("gate/score_bands")
    sums, unit = WeightedSums(*(found[name] for name in WeightedSums._fields)), found["unit"]
    first = np.unique(unit, return_index=True)[1]
    usual = np.bincount(unit, found["mu_sum"]) / np.bincount(unit, sums.weight)
    cells = PairWindows.of_weighted(found["window_id"], unit, sums, bounds, usual[unit])
    scores = found["mu_sum"] / sums.weight
    misfits = _tested(settings, windows, cells, scores, found["band"][first], searches=2)
    actions, scopes = action_names(db), []
    for misfit in misfits:
        scope = "all rounds" if misfit.action is None else f"scores near {misfit.expected_mean:.2g}"
        if misfit.pair is not None:
            scope = f"{actions[found['action_id'][first[misfit.pair]]]} with {scope}"
        scopes.append(scope)
    return misfits, scopes


def action_names(db: Database) -> dict[int, str]:
    labels = db.rows("actions")
    return {row["action_id"]: f"action {quoted(row['action'])}" for row in labels}
