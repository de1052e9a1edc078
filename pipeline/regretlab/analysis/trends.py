"""Builds `trends`: whether a policy chose better in its last quarter than in the one before.

A gap also moves when the level of reward does, and when μ gets a new version. Neither is learning.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa

from regretlab.analysis.comparing import plans
from regretlab.analysis.comparing.grouping import Rows, labelled
from regretlab.analysis.comparing.reasons import joined
from regretlab.analysis.comparing.verdicts import VERDICT_COLUMNS, judge, table_of
from regretlab.analysis.comparisons import RunComparer, Verdicts
from regretlab.stats.arrays import sum_by
from regretlab.stats.comparison import Columns
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

CHANGE = ("change", "change_low", "change_high")
COLUMNS = {
    **dict.fromkeys(("policy", "segment", "trend", "comparator"), pa.string()),
    **VERDICT_COLUMNS,
    **dict.fromkeys((*CHANGE, "level_ratio"), pa.float64()),
}
ADJUSTED = ("adjusted_diff", "adjusted_low", "adjusted_high")
QUARTERS = {3: "the quarter before", 4: "the last quarter"}
ONE_MU = "The trend is taken under one μ, the mean of the versions."
# New versions decide the trend once they move regret by more than both of these shares.
_SHARE_OF_REGRET, _SHARE_OF_CHANGE = 0.1, 0.5


@step(reads=["compare/rescored_strata"], makes={"trends": "main"})
def build_trends(db: Database, run_comparer: RunComparer) -> None:
    run, rescored = run_comparer, cache(partial(_rescored, db, run_comparer))
    overall = _trends(run, ["policy_id"], rescored)
    by_segment = run.in_the_only_segment(overall) or _trends(
        run, ["policy_id", "segment_id"], rescored
    )
    db.store("trends", table_of([overall, by_segment], COLUMNS))


def _trends(run: RunComparer, within: list[str], rescored: Callable[[], Rows]) -> Verdicts:
    grouping = run.grouping([*within, "quarter"])
    groups, group_of_slot = run.strata.groups(grouping)
    if not (pairings := plans.each_with_previous(groups, within)).a.size:
        return {}
    groups["name"] = labelled(groups["quarter"], QUARTERS)
    rounds = run.grouped(grouping, groups, group_of_slot)
    found = _whatever_the_level(judge(rounds, pairings, run.rules))

    if found["different_mu"].any() and not run.settings.scores:
        own = rounds.entries.groups
        sums = {**own.sums, **rescored().grouped(group_of_slot, grouping.stratum).groups.sums}
        entries = replace(rounds.entries, groups=replace(own, sums=sums))
        found = _under_one_mu(found, judge(replace(rounds, entries=entries), pairings, run.rules))

    change, low, high = (found[name] for name in CHANGE)
    cases = [np.isnan(change) | found["hidden_context"], high < 0, low > 0]
    trend = np.select(cases, ["unknown", "improving", "worsening"], "flat")
    return found | run.scopes(found, within) | {"trend": trend}


def _rescored(db: Database, run: RunComparer) -> Rows:
    """The rows of the strata, with only their sums of gaps, under one μ."""
    rows, gaps = run.strata.rows, db.frame("compare/rescored_strata", stratum=run.stratum[1:])
    row, names = rows.find(gaps), ("regret", "regret_w2", "gap_squares_w2")
    sums = {name: sum_by(row, gaps[name].to_numpy(), rows.slot.size) for name in names}
    return replace(rows, sums=sums)


def _whatever_the_level(found: Columns) -> Columns:
    """A level may scale every gap or leave them alone, so the interval covers both."""
    value, low, high = plain = [found[name] for name in ADJUSTED]
    scaled = [one + (one + found["base_regret"]) * (1 / found["level_ratio"] - 1) for one in plain]
    return found | {
        "change": np.where(np.abs(scaled[0]) < np.abs(value), scaled[0], value),
        "change_low": np.fmin(low, scaled[1]),
        "change_high": np.fmax(high, scaled[2]),
        "scaled_diff": scaled[0],
    }


def _under_one_mu(found: Columns, rescored: Columns) -> Columns:
    """Takes the change from `rescored`, or has none where the new versions moved regret more."""
    change, new_mu = rescored["adjusted_diff"], found["different_mu"]
    nearest = change.clip(*np.sort([found["adjusted_diff"], found["scaled_diff"]], axis=0))
    slight = np.abs(nearest - change) <= np.maximum(
        _SHARE_OF_REGRET * found["base_regret"], _SHARE_OF_CHANGE * np.abs(change)
    )
    changes = {
        name: np.select([~new_mu, slight], [found[name], rescored[source]], np.nan)
        for name, source in zip(CHANGE, ADJUSTED, strict=True)
    }
    return found | changes | {"note": joined(found["note"], np.where(new_mu & slight, ONE_MU, ""))}
