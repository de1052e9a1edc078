"""The `oracle_fit` check: whether the logged rewards bear out the μ table."""

from collections.abc import Sequence

import numpy as np

from regretlab.analysis.reward_history import RewardHistory, Windows, pair_names
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.gate.row_checks import NO_ORACLE
from regretlab.messages.wording import counted, quoted
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats
from regretlab.stats.oracle_fit import Misfit, allow_for_level, find_misfits
from regretlab.warehouse.database import Database

MISFITS_SHOWN = 3


@check(140, needs="gaps", reads=["gate/version_means", "gate/pair_labels", "gate/action_labels"])
def oracle_fit(
    db: Database, settings: Settings, reward_history: RewardHistory, log_windows: Windows
) -> Finding:
    if not settings.oracle:
        return Finding("oracle_fit", NO_ORACLE)
    history, bounds = reward_history, settings.reward_bounds
    mu = _table_means(db, history)
    cells = history.cells(bounds, mu)
    mu = allow_for_level(cells, mu, log_windows.calendar, settings.alpha)
    alpha = settings.alpha / len(history.versions)
    misfits = [
        misfit
        for entries in history.versions.values()
        for misfit in find_misfits(
            cells[entries], mu[entries], history.action_of_pair, bounds, alpha
        )
    ]
    problem = "\n".join(
        [
            "Logged rewards contradict the μ table, and regret is only as good as that table.",
            *_describe(db, settings, log_windows, misfits[:MISFITS_SHOWN]),
            "Refit μ, check that it is in the reward's units, or pass --estimate-oracle.",
        ]
    )
    limit = Limit("misfits", len(misfits), 0, blocks("oracle_fit", settings), problem)
    rounds = round(max((misfit.rounds for misfit in misfits), default=0))
    return Finding("oracle_fit", "Logged rewards do not contradict the μ table.", [limit], rounds)


def _table_means(db: Database, history: RewardHistory) -> Floats:
    """μ for each entry."""
    means, found = db.arrays("gate/version_means"), np.empty(history.pair.size)
    for version, entries in history.versions.items():
        rows = slice(*np.searchsorted(means["version"], [version, version + 1]))
        of_pair = np.zeros(history.action_of_pair.size)
        of_pair[means["pair_id"][rows]] = means["mu"][rows]
        found[entries] = of_pair[history.pair[entries]]
    return found


def _describe(
    db: Database, settings: Settings, windows: Windows, misfits: Sequence[Misfit]
) -> list[str]:
    if not misfits:
        return []
    pairs = pair_names(db, (misfit.pair for misfit in misfits if misfit.pair is not None))
    actions = {row["action_id"]: row["action"] for row in db.rows("gate/action_labels")}
    noun, lines = "effective round" if settings.weight else "round", []
    for misfit in misfits:
        scope = "all pairs"
        if misfit.pair is not None:
            scope = pairs[misfit.pair]
        elif misfit.action is not None:
            scope = f"action {quoted(actions[misfit.action])}"
        if misfit.window is not None:
            scope += f" in the window from {windows.name(misfit.window)}"
        lines.append(
            f"For {scope}, {counted(misfit.rounds, noun)} average {misfit.logged_mean:.3g}"
            f" where μ gives {misfit.expected_mean:.3g}."
        )
    return lines
