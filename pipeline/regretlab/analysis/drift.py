"""Searches the rewards for changes. The periods between them are stationary."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from regretlab.analysis.reward_history import RewardHistory
from regretlab.settings import Settings
from regretlab.stats.stationarity import Change, Stationarity, find_changes
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

CHANGED_PAIRS = pa.schema(
    {
        "window_id": pa.int32(),
        "pair_id": pa.int32(),
        "mean_before": pa.float64(),
        "mean_after": pa.float64(),
        "evidence_rank": pa.int64(),
    }
)


@step(makes={"changed_pairs": "temp"})
def drift_search(
    db: Database, settings: Settings, reward_history: RewardHistory
) -> list[Stationarity]:
    """One result for each μ version."""
    history = reward_history
    alpha = settings.alpha / len(history.versions)
    results = [
        find_changes(
            cells,
            history.action_of_pair,
            settings.reward_bounds,
            alpha,
            history.weekday_of_window_0,
        )
        for cells in history.versions.values()
    ]
    _store_drift(db, [change for result in results for change in result.changes])
    return results


def _store_drift(db: Database, changes: Sequence[Change]) -> None:
    tables = [CHANGED_PAIRS.empty_table()]
    for change in changes:
        windows, ranks = np.full(len(change.pairs), change.window), np.arange(len(change.pairs))
        columns = [windows, change.pairs, change.mean_before, change.mean_after, ranks]
        tables.append(pa.table(columns, names=CHANGED_PAIRS.names).cast(CHANGED_PAIRS))
    db.store("changed_pairs", pa.concat_tables(tables))
