"""The rewards of each pair over time, one μ version at a time, for the checks on rewards."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from regretlab.domain.timeline import Timeline
from regretlab.messages.wording import quoted
from regretlab.stats.arrays import Integers
from regretlab.stats.stationarity import PairWindows
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step


@dataclass(frozen=True)
class RewardHistory:
    """Windows are indexed by window_id, and pairs by pair_id."""

    versions: Mapping[int, PairWindows]
    action_of_pair: Integers
    window_names: Mapping[int, str]
    weekday_of_window_0: int | None


@step(
    reads=["drift/slice_places", "drift/pair_windows", "drift/pair_actions"],
    stage="Testing rewards over time",
)
def reward_history(db: Database, timeline: Timeline, slice_ranges: list[Row]) -> RewardHistory:
    slices = db.arrays("drift/slice_places")
    parts = [db.arrays("drift/pair_windows", **part) for part in slice_ranges]
    cells = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    place = cells.pop("slice_id") - 1
    columns = {"window": slices["window_id"][place], "pair": cells.pop("pair_id"), **cells}
    version = slices["version"][place]
    if version.min() == version.max():
        versions = {int(version[0]): PairWindows(**columns)}
    else:
        order = np.argsort(version, kind="stable")
        versions = {
            int(version[rows[0]]): PairWindows(**{k: v[rows] for k, v in columns.items()})
            for rows in np.split(order, np.flatnonzero(np.diff(version[order])) + 1)
        }
    starts = dict(zip(slices["window_id"].tolist(), slices["window_start"].tolist(), strict=True))
    first_weekday = timeline.weekday(starts[1])
    return RewardHistory(
        versions,
        db.arrays("drift/pair_actions")["action_id"],
        {window: timeline.describe(start) for window, start in starts.items()},
        None if first_weekday is None else (first_weekday - 1) % 7,
    )


def pair_names(db: Database, pairs: Iterable[int]) -> dict[int, str]:
    return {
        row["pair_id"]: f"context {quoted(row['context'])}, action {quoted(row['action'])}"
        for row in db.rows("gate/pair_labels", pairs=[int(pair) for pair in pairs])
    }
