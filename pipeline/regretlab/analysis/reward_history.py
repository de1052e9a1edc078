"""The rewards of each pair over time, for the checks on rewards."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from regretlab.domain.incidents import write_incident
from regretlab.domain.timeline import DAY, Timeline
from regretlab.messages.wording import quoted
from regretlab.rounds.blocks import Block
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.calendar import Calendar
from regretlab.stats.drift.pair_windows import PairWindows
from regretlab.stats.effective import WeightedSums
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step


@dataclass(frozen=True)
class Windows:
    """Lists are indexed by window_id. That counts from 1, so place 0 repeats the first window."""

    timeline: Timeline
    starts: list[int]
    ends: list[int]
    calendar: Calendar

    def name(self, window: int) -> str:
        return self.timeline.describe(self.starts[window])

    def incident(self, first: int, last: int | None = None) -> str:
        """A window, or a run of them, as --incident takes it."""
        start, end = self.starts[first], self.ends[last or first]
        return write_incident(start, end, self.timeline.clock, self.timeline.zone)


@dataclass(frozen=True)
class Scores:
    """For each entry, the weighted sums of the played action's score and of the best on offer."""

    played: Floats
    best: Floats


@dataclass(frozen=True)
class RewardHistory:
    """An entry is a pair in a window under one μ version. Pairs are indexed by pair_id."""

    window: Integers
    pair: Integers
    sums: WeightedSums
    scores: Scores | None
    versions: Mapping[int, slice]  # the entries of each
    action_of_pair: Integers
    context_of_pair: Integers

    def cells(self, bounds: tuple[float, float], mean: Floats | None = None) -> PairWindows:
        return PairWindows.of_weighted(self.window, self.pair, self.sums, bounds, mean)


@step(reads=["drift/window_ticks"])
def log_windows(db: Database, timeline: Timeline) -> Windows:
    bounds = [(row["window_start"], row["window_end"]) for row in db.rows("drift/window_ticks")]
    starts, ends = (list(column) for column in zip(bounds[0], *bounds, strict=True))
    covered = np.array([timeline.covered(*ticks) for ticks in (bounds[0], *bounds)])
    if timeline.clock != "timestamp":
        return Windows(timeline, starts, ends, Calendar.undated(covered))
    days = np.array([timeline.local_days(start) for start in starts])
    days -= days[0] // 7 * 7
    # The clock goes back in autumn, but a calendar's windows must not.
    calendar = Calendar(np.maximum.accumulate(days), timeline.width / DAY, covered)
    return Windows(timeline, starts, ends, calendar)


@step(reads=["drift/pair_actions"])
def reward_history(db: Database, pair_windows: Block) -> RewardHistory:
    if np.ptp(pair_windows["supplied_version"]):
        pair_windows = pair_windows.take(
            np.argsort(pair_windows["supplied_version"], kind="stable")
        )
    columns = pair_windows.columns
    version, pairs = columns["supplied_version"], db.arrays("drift/pair_actions")
    cuts = [0, *(np.flatnonzero(np.diff(version)) + 1), version.size]
    return RewardHistory(
        window=columns["window_id"],
        pair=columns["pair_id"],
        sums=WeightedSums(*(columns[name] for name in WeightedSums._fields)),
        scores=Scores(columns["mu_sum"], columns["best_reward"]) if "mu_sum" in columns else None,
        versions={int(version[start]): slice(start, stop) for start, stop in pairwise(cuts)},
        action_of_pair=pairs["action_id"],
        context_of_pair=pairs["context_id"],
    )


def pair_names(db: Database, pairs: Iterable[int]) -> dict[int, str]:
    return {
        row["pair_id"]: f"context {quoted(row['context'])}, action {quoted(row['action'])}"
        for row in db.rows("gate/pair_labels", pairs=[int(pair) for pair in pairs])
    }
