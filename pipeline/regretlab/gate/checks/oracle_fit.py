"""The `oracle_fit` check: whether the logged rewards bear out the μ table, or the scores."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from regretlab.analysis.reward_history import RewardHistory, Windows, pair_names
from regretlab.domain.ledger import Ledger
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.gate.row_checks import NO_ORACLE
from regretlab.messages.wording import counted, quoted
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats
from regretlab.stats.effective import WeightedSums
from regretlab.stats.oracle_fit import Misfit, allow_for_level, find_misfits
from regretlab.stats.stationarity import PairWindows
from regretlab.warehouse.database import Database

MISFITS_SHOWN = 3
READS = ["gate/version_means", "gate/score_bands", "gate/pair_labels", "actions"]


@check(140, needs="gaps", reads=READS)
def oracle_fit(
    db: Database,
    settings: Settings,
    ledger: Ledger,
    reward_history: RewardHistory,
    log_windows: Windows,
) -> Finding:
    history, windows = reward_history, log_windows
    if history.scores:
        by_band, bands = _misfit_bands(db, settings, windows)
        by_pair = _misfit_scores(settings, history, history.scores.played, windows)
        misfits, source = by_band + by_pair, "the scores"
        shown = [*zip(by_band[:2], bands, strict=False), *_named(db, by_pair[:2])]
        verdict = "Logged rewards contradict the scores, and regret is only as good as they are."
        remedy = (
            "Scores must be expected rewards, in the reward's units. Calibrate them, or judge"
            " policies by logged reward."
        )
    elif settings.oracle:
        misfits, source = _misfit_table(db, settings, history, windows), "the μ table"
        shown = list(_named(db, misfits[:MISFITS_SHOWN]))
        verdict = "Logged rewards contradict the μ table, and regret is only as good as that table."
        remedy = "Refit μ, check that it is in the reward's units, or pass --estimate-oracle."
    else:
        return Finding("oracle_fit", NO_ORACLE)
    lines = (_describe(settings, windows, misfit, scope) for misfit, scope in shown)
    problem = "\n".join([verdict, *lines, remedy])
    frame = pl.DataFrame({"rounds": [misfit.rounds for misfit in misfits]}, {"rounds": pl.Float64})
    severe = blocks("oracle_fit", settings)
    limit = Expectation("misfits", frame, rules.row_count(high=0), severe, problem)
    rounds = min(round(max((misfit.rounds for misfit in misfits), default=0)), ledger.rounds)
    return Finding("oracle_fit", f"Logged rewards do not contradict {source}.", [limit], rounds)


def _misfit_table(
    db: Database, settings: Settings, history: RewardHistory, windows: Windows
) -> list[Misfit]:
    means, mu = db.arrays("gate/version_means"), np.empty(history.pair.size)
    for version, entries in history.versions.items():
        rows = slice(*np.searchsorted(means["version"], [version, version + 1]))
        of_pair = np.zeros(history.action_of_pair.size)
        of_pair[means["pair_id"][rows]] = means["mu"][rows]
        mu[entries] = of_pair[history.pair[entries]]
    bounds, alpha = settings.reward_bounds, settings.alpha / len(history.versions)
    cells = history.cells(bounds, mu)
    mu = allow_for_level(cells, mu, windows.calendar, settings.alpha)
    return [
        misfit
        for own in history.versions.values()
        for misfit in find_misfits(cells[own], mu[own], history.action_of_pair, bounds, alpha)
    ]


def _misfit_scores(
    settings: Settings, history: RewardHistory, played: Floats, windows: Windows
) -> list[Misfit]:
    """By pair and by action. All rounds together are tested with the bands."""
    bounds, weight, pair = settings.reward_bounds, history.sums.weight, history.pair
    # Which rows were kept depends on their rewards, and so does an entry's own mean score.
    cells = history.cells(bounds, np.bincount(pair, played)[pair] / np.bincount(pair, weight)[pair])
    mu = allow_for_level(cells, played / weight, windows.calendar, settings.alpha)
    misfits = find_misfits(cells, mu, history.action_of_pair, bounds, settings.alpha / 2)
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
    mu = allow_for_level(cells, found["mu_sum"] / sums.weight, windows.calendar, settings.alpha)
    misfits = find_misfits(cells, mu, found["band"][first], bounds, settings.alpha / 2)
    actions, scopes = _action_names(db), []
    for misfit in misfits:
        scope = "all rounds" if misfit.action is None else f"scores near {misfit.expected_mean:.2g}"
        if misfit.pair is not None:
            scope = f"{actions[found['action_id'][first[misfit.pair]]]} with {scope}"
        scopes.append(scope)
    return misfits, scopes


def _action_names(db: Database) -> dict[int, str]:
    labels = db.rows("actions")
    return {row["action_id"]: f"action {quoted(row['action'])}" for row in labels}


def _named(db: Database, misfits: Sequence[Misfit]) -> Iterator[tuple[Misfit, str]]:
    if not misfits:
        return
    pairs = pair_names(db, (misfit.pair for misfit in misfits if misfit.pair is not None))
    actions = _action_names(db)
    for misfit in misfits:
        scope = "all pairs" if misfit.action is None else actions[misfit.action]
        yield misfit, scope if misfit.pair is None else pairs[misfit.pair]


def _describe(settings: Settings, windows: Windows, misfit: Misfit, scope: str) -> str:
    if misfit.window is not None:
        scope += f" in the window from {windows.name(misfit.window)}"
    rounds = counted(max(misfit.rounds, 1), "effective round" if settings.weight else "round")
    source = "the scores give" if settings.scores else "μ gives"
    return (
        f"For {scope}, {rounds} average {misfit.logged_mean:.3g} where {source}"
        f" {misfit.expected_mean:.3g}."
    )
