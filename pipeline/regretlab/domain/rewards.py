"""A table of rewards that is kept apart from the log."""

from dataclasses import dataclass
from typing import Literal

from regretlab.domain.log import Clock, Log
from regretlab.domain.ticks import MINUTE, UNITS

CLOCK_SKEW = 5 * MINUTE  # by which a reward may seem to precede its round
DELAYS = {
    "min": (1, 2, 5, 10, 15, 30),
    "h": (1, 2, 3, 4, 6, 8, 12, 18, 24, 36),
    "d": (2, 3, 4, 5, 6, 7, 10, 14, 21, 28, 42, 60, 90, 180, 365, 3650, 999_999),
}


@dataclass(frozen=True)
class RewardFeed:
    """`id_kind` is the type of the ids in one table, if the other has them as text."""

    table: Log
    clock: Clock  # the log's
    window: int | None
    id_kind: Literal["number", "uuid"] | None

    @property
    def is_timed(self) -> bool:
        return "file_order" not in (self.clock, self.table.clock)

    @property
    def has_values(self) -> bool:
        return any(file.layout and file.layout.column("reward") for file in self.table.files)

    @property
    def skew(self) -> int:
        return CLOCK_SKEW if self.clock == "timestamp" else 0

    @property
    def ladder(self) -> dict[str, int]:
        """The delays of the published curve, in ticks, by their spelling as --reward-window."""
        if self.clock == "timestamp":
            return {f"{n}{unit}": n * UNITS[unit] for unit, steps in DELAYS.items() for n in steps}
        return {str(n * 10**power): n * 10**power for power in range(18) for n in (1, 2, 5)}
