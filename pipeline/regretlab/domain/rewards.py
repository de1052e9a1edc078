"""A table of rewards that is kept apart from the log."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regretlab.domain.log import Clock, Log, by_layout
from regretlab.domain.ticks import HOUR, MINUTE, UNITS

CLOCK_SKEW = 5 * MINUTE  # by which a reward may seem to precede its round
ROWS_A_STRAY, MOST_STRAYS = 20, 1000  # how few the rows must be to be taken for misdated
TELLING_TICKS = ROWS_A_STRAY * MOST_STRAYS
DELAYS = {
    "min": (1, 2, 5, 10, 15, 30),
    "h": (1, 2, 3, 4, 6, 8, 12, 18, 24, 36),
    "d": (2, 3, 4, 5, 6, 7, 10, 14, 21, 28, 42, 60, 90, 180, 365, 3650, 999_999),
}


@dataclass(frozen=True)
class RewardFeed:
    """`ids_are_numbers` if some files store them so and others otherwise."""

    table: Log
    clock: Clock  # the log's
    window: int | None
    ids_are_numbers: bool
    by_user: bool

    @property
    def is_timed(self) -> bool:
        return "file_order" not in (self.clock, self.table.clock)

    @property
    def has_values(self) -> bool:
        return any(file.layout and file.layout.column("reward") for file in self.table.files)

    @property
    def metrics(self) -> list[str]:
        """The keys of those that the table has."""
        roles = {key for layout, _ in by_layout(self.table.files) for key, _ in layout.roles}
        return sorted(key for key in roles if key.startswith("metric_"))

    @property
    def skew(self) -> int:
        return CLOCK_SKEW if self.clock == "timestamp" and not self.by_user else 0

    def usual_lag(self, wait: int | None) -> int:
        """Two tables are seldom exported at the same moment."""
        return (wait or 0) // 2 or (HOUR if self.clock == "timestamp" else 0)

    @property
    def ladder(self) -> dict[str, int]:
        """The delays of the published curve, in ticks, by their spelling as --reward-window."""
        if self.clock == "timestamp":
            return {f"{n}{unit}": n * UNITS[unit] for unit, steps in DELAYS.items() for n in steps}
        return {str(n * 10**power): n * 10**power for power in range(18) for n in (1, 2, 5)}


@dataclass(frozen=True)
class FeedClock:
    """How far the rewards have come. `strays` are the few rows dated well after all the others.

    `grain` is the step to which their times seem to have been rounded.
    """

    newest: int | None
    strays: int = 0
    grain: int = 0


def feed_clock(ticks: NDArray[np.int64], rows: NDArray[np.int64], least_gap: int) -> FeedClock:
    """From distinct ticks in order, of which the last TELLING_TICKS suffice, and the rows at each.

    Strays follow a silence twice as long as any shortly before it.
    """
    if not ticks.size:
        return FeedClock(None)
    total = int(rows.sum())
    ticks, after = (one[-2 * MOST_STRAYS - 1 :] for one in (ticks, total - rows.cumsum()))
    gaps = np.diff(ticks)
    are_few = after[:-1] <= min(total // ROWS_A_STRAY, MOST_STRAYS)
    longest_before = np.maximum.accumulate(np.append(0, gaps))[:-1]
    silences = np.flatnonzero(are_few & (gaps > least_gap) & (gaps // 2 > longest_before))
    newest = silences[0] if silences.size else -1
    grain = int(np.gcd.reduce(gaps)) if total >= ROWS_A_STRAY else 0
    return FeedClock(int(ticks[newest]), int(after[newest]), grain)
