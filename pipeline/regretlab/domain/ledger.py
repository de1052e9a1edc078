"""Where every row of the log went: rows read = rounds + rows filtered + rows rejected."""

from dataclasses import dataclass

from regretlab.checks import Fault


class LostRowsError(Exception):
    """Rows were lost or doubled on the way, so nothing is published. It is a bug in regretlab."""


@dataclass(frozen=True)
class Reject:
    """An example of a row that failed a row check. Rows count from 1, after any header."""

    file: str
    file_row: int
    reason: str
    detail: str


@dataclass(frozen=True)
class Ledger:
    """Each figure is counted on its own, at the place where those rows are."""

    rows_read: int
    rounds: int
    rows_filtered: int
    rows_pending: int  # a part of those filtered
    rejected: dict[Fault, int]
    examples: list[Reject]
    files_scanned: int
    files_cached: int
    batch_files: list[str]  # the first file of each batch of the scan

    def __post_init__(self) -> None:
        if self.rows_read != self.rows_checked + self.rows_filtered:
            raise LostRowsError(
                f"{self.rows_read:,} rows were read, but {self.rounds:,} were scored,"
                f" {self.rows_filtered:,} filtered and {self.rows_rejected:,} rejected."
            )

    @property
    def rows_rejected(self) -> int:
        return sum(self.rejected.values())

    @property
    def rows_checked(self) -> int:
        return self.rounds + self.rows_rejected

    def totals(self) -> dict[str, int]:
        names = ("rows_read", "rounds", "rows_filtered", "rows_rejected")
        return {
            name: getattr(self, name)
            for name in (*names, "files_scanned", "files_cached", "rows_pending")
        }
