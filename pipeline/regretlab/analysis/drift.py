"""Measures the level of reward, and finds the changes that part the stationary periods."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from regretlab.analysis.reward_history import RewardHistory, Windows
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats
from regretlab.stats.drift.level import Level
from regretlab.stats.drift.pair_windows import score_lift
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
        "kind": pa.string(),
    }
)
MEASURED_LEVELS = pa.schema(
    {
        "window_id": pa.int32(),
        **dict.fromkeys(("level", "level_low", "level_high", "rhythm", "trend"), pa.float64()),
        "status": pa.string(),
    }
)


@step(makes={"changed_pairs": "temp", "measured_levels": "temp"})
def drift_search(
    db: Database, settings: Settings, reward_history: RewardHistory, log_windows: Windows
) -> Stationarity:
    history, starts = reward_history, log_windows.starts
    # A change in mid-window may show first in that window or in the next.
    accepted = {
        window
        for tick in log_windows.timeline.level_changes
        for window in (bisect_right(starts, tick) - 1, bisect_left(starts, tick))
    }
    result = find_changes(
        history.cells(settings.reward_bounds),
        history.action_of_pair,
        settings.reward_bounds,
        settings.alpha,
        log_windows.calendar,
        list(history.versions.values()),
        accepted,
        _lift(history),
    )
    db.store("changed_pairs", _changed_pairs(result.changes))
    db.store("measured_levels", _levels(result.level))
    return result


def _lift(history: RewardHistory) -> Floats | None:
    if not history.scores:
        return None
    places = history.window, history.pair, history.context_of_pair[history.pair]
    return score_lift(*places, history.sums.weight, history.scores.played, history.scores.best)


def _changed_pairs(changes: Sequence[Change]) -> pa.Table:
    tables = [CHANGED_PAIRS.empty_table()]
    for change in changes:
        count = len(change.pairs)
        windows, kinds = np.full(count, change.window), pa.repeat(change.kind, count)
        columns = [windows, change.pairs, change.mean_before, change.mean_after, np.arange(count)]
        tables.append(pa.table([*columns, kinds], names=CHANGED_PAIRS.names).cast(CHANGED_PAIRS))
    return pa.concat_tables(tables)


def _levels(level: Level | None) -> pa.Table:
    if level is None:
        return MEASURED_LEVELS.empty_table()
    status = np.full(level.windows.size, "ordinary")
    for name, spells in (("unusual", level.spells), ("collapse", level.collapses)):
        for spell in spells:
            status[(level.windows >= spell.first) & (level.windows <= spell.last)] = name
    margin = 1.96 * level.error
    low = np.maximum(level.observed - margin, np.minimum(level.observed, 0))
    columns = [level.windows, level.observed, low, level.observed + margin]
    columns += [level.weekday * level.hour, level.trend, status]
    return pa.table(columns, names=MEASURED_LEVELS.names).cast(MEASURED_LEVELS)
