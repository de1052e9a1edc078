"""The `stationarity` check: whether mean rewards hold still, but for their rhythm and trend."""

import polars as pl

from regretlab.analysis.reward_history import RewardHistory, Windows
from regretlab.domain.ledger import Ledger
from regretlab.gate import drift_wording, rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, Limit, blocks
from regretlab.settings import Settings
from regretlab.stats.stationarity import Stationarity
from regretlab.warehouse.database import Database

BLOCKING_SHARE = 0.01  # of all rounds; changes in rarer pairs only warn
TO_PUBLISH = "\nTo publish regardless, pass --warn stationarity."


@check(130, needs="rounds", reads=["gate/pair_labels"])
def stationarity(
    db: Database,
    settings: Settings,
    ledger: Ledger,
    reward_history: RewardHistory,
    log_windows: Windows,
    drift_search: Stationarity,
) -> Finding:
    """Whether mean rewards changed, beyond their weekly or daily rhythm and their trend.

    The *level* is what all contexts and actions share. When it moves, no best action changes.

    - A rhythm or a gradual trend in the level passes. The trend warns past 25% in all, or past 10%
      at over 0.5% a day.
    - A jump in the level of over 10% warns if it lasts up to two days, or lies in the log's first
      week, where it may be a rhythm.
    - A lasting jump of over 5% is a change. So is a move of some contexts and actions against the
      others.
    - A fall of about half or more is a collapse, which always blocks.

    A change blocks under a supplied μ table, unless a new μ version starts there or it touches
    under 1% of the rounds. It warns under `--scores` and `--estimate-oracle`, and an estimate is
    then fitted to each period between changes. `--warn stationarity` turns every block into a
    warning.

    A pass gives roughly the smallest lasting change that would have been found. The check is
    skipped if the log lies in one window, or is too small to show even the loss of all reward.
    """
    result = drift_search
    if not result.tested or result.level is None:
        why = drift_wording.why_skipped(reward_history, log_windows, ledger.rows_rejected)
        return Finding("stationarity", why)
    level = result.level
    changes = [change for change in result.changes if change.kind != "accepted"]
    problem = drift_wording.problem(db, settings, log_windows, result)
    moves = len(level.spells) + level.is_steep + level.is_unproven
    found = pl.DataFrame(
        {
            "changes": [len(changes)],
            "collapses": [len(level.collapses)],
            "level_moves": [moves],
        }
    )

    def none_of(measure: str, severe: bool) -> Expectation:
        message = problem + TO_PUBLISH * severe
        return Expectation(measure, found, rules.sum_between(measure, high=0), severe, message)

    limits: list[Expectation | Limit] = [
        none_of("collapses", blocks("stationarity", settings, by_default=True)),
        none_of("changes", False),
        none_of("level_moves", blocks("stationarity", settings)),
    ]
    if blocks("stationarity", settings, by_default=bool(settings.oracle)):
        share = result.changed_share
        limits.append(Limit("changed_share", share, BLOCKING_SHARE, True, problem + TO_PUBLISH))
    message = drift_wording.passed(reward_history, log_windows, result)
    return Finding("stationarity", message, limits, round(result.changed_share * ledger.rounds))
