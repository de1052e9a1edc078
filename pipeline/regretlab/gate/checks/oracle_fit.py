"""The `oracle_fit` check: whether the logged rewards bear out the μ table, or the scores."""

from collections.abc import Iterator, Sequence

import polars as pl

from regretlab.analysis.misfits import Misfits, action_names
from regretlab.analysis.reward_history import Windows, pair_names
from regretlab.domain.ledger import Ledger
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.gate.row_checks import NO_ORACLE
from regretlab.messages.wording import counted
from regretlab.settings import Settings
from regretlab.stats.oracle_fit import Misfit
from regretlab.warehouse.database import Database

MISFITS_SHOWN = 3


@check(140, needs="gaps", reads=["gate/pair_labels", "actions"])
def oracle_fit(
    db: Database, settings: Settings, ledger: Ledger, mu_misfits: Misfits, log_windows: Windows
) -> Finding:
    """Warns if the logged rewards contradict the μ table or the scores.

    Reward minus μ should average zero whatever the policy does, so this often sees what
    `stationarity` misses. It tests each context and action, each action, and all together, in each
    μ version and each window. Under `--scores` it also tests bands of scores, which finds a model
    that is right on average but overconfident.

    It ignores differences under 5%. It allows for a rhythm, for a window that is cut short, and
    for a trend if μ is right at some point of it. It cannot judge μ for an action that was never
    played in its context.
    """
    misfits = mu_misfits.found
    if settings.scores:
        bands = zip(mu_misfits.by_band[:2], mu_misfits.bands, strict=False)
        shown, source = [*bands, *_named(db, mu_misfits.by_pair[:2])], "the scores"
        verdict = "Logged rewards contradict the scores, and regret is only as good as they are."
        remedy = (
            "Scores must be expected rewards, in the reward's units. Calibrate them, or judge"
            " policies by logged reward."
        )
    elif settings.oracle:
        shown, source = list(_named(db, misfits[:MISFITS_SHOWN])), "the μ table"
        verdict = "Logged rewards contradict the μ table, and regret is only as good as that table."
        remedy = "Refit μ, check that it is in the reward's units, or pass --estimate-oracle."
    else:
        return Finding("oracle_fit", NO_ORACLE)
    lines = (_describe(settings, log_windows, misfit, scope) for misfit, scope in shown)
    problem = "\n".join([verdict, *lines, remedy])
    frame = pl.DataFrame({"rounds": [misfit.rounds for misfit in misfits]}, {"rounds": pl.Float64})
    severe = blocks("oracle_fit", settings)
    limit = Expectation("misfits", frame, rules.row_count(high=0), severe, problem)
    rounds = min(round(max((misfit.rounds for misfit in misfits), default=0)), ledger.rounds)
    return Finding("oracle_fit", f"Logged rewards do not contradict {source}.", [limit], rounds)


def _named(db: Database, misfits: Sequence[Misfit]) -> Iterator[tuple[Misfit, str]]:
    if not misfits:
        return
    pairs = pair_names(db, (misfit.pair for misfit in misfits if misfit.pair is not None))
    actions = action_names(db)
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
