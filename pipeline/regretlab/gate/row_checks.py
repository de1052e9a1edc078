"""What the checks on single rows share. A row that fails one is never scored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import polars as pl

from regretlab.checks import Fault
from regretlab.domain.ledger import Ledger
from regretlab.domain.timeline import Timeline
from regretlab.gate import rules
from regretlab.gate.findings import Expectation, Finding
from regretlab.gate.validator import Json
from regretlab.messages.wording import counted, percent, quoted
from regretlab.scan.batches import Batch
from regretlab.settings.gate import GateSettings
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

NO_ORACLE = "There is no μ table to check."
# Whatever --max-rejected allows overall, no part of the log may lose most of its rows,
# unless they are so few that chance could explain it.
MOST_OF_A_PART = 0.5
FEWEST_LOST_ROWS = 5
WIDESPREAD_SHARE = 0.05  # of the rest of the log; past it, no one part is to blame
MOST_TO_OFFER = 0.2  # setting more rows aside is no remedy, since it would bias the rest
HAS_HEADER = re.compile(r"(?is).*\.(csv|tsv|txt)(\.gz|\.zst)?")


@dataclass(frozen=True)
class BadRows:
    """The scan counts every row under its first fault, so these counts cover the whole period."""

    ledger: Ledger
    timeline: Timeline
    max_rejected: float
    by_window: pl.DataFrame
    damaged_parts: pl.DataFrame

    @property
    def share(self) -> float:
        return self.ledger.rows_rejected / max(self.ledger.rows_checked, 1)

    def expect(self, measure: str, rule: Json, blocks: bool, message: str) -> Expectation:
        return Expectation(measure, self.by_window, rule, blocks, message, "rows_by_window")

    def finding(self, fault: Fault, problem: str, remedies: Sequence[str]) -> Finding:
        """`problem` is what such a row has, as in "a missing weight"."""
        rows = self.ledger.rejected.get(fault, 0)
        found = "\n".join([*self._describe(fault, problem), *remedies])
        tolerated = f"{found}\nThese rows were set aside, under --max-rejected."
        no_rows = rules.sum_between(fault.name, high=0)
        expectations = [self.expect("rows", no_rows, False, tolerated)]
        if rows:
            expectations[:0] = self._tolerances(fault, found)
        return Finding(fault.name, f"No row has {problem}.", expectations, rows)

    def _describe(self, fault: Fault, problem: str) -> list[str]:
        rows = self.ledger.rejected.get(fault, 0)
        verb = "has" if rows == 1 else "have"
        lines = [f"{rows:,} of {counted(self.ledger.rows_checked, 'row')} {verb} {problem}."]
        for first in [one for one in self.ledger.examples if one.reason == fault.name][:1]:
            after = " after the header" if HAS_HEADER.fullmatch(first.file) else ""
            lines.append(f"First: {first.file}, row {first.file_row:,}{after}: {first.detail}")
        return lines

    def _tolerances(self, fault: Fault, found: str) -> list[Expectation]:
        """The limits on the whole log and on each part, with the more helpful message first."""
        ledger = self.ledger
        enough = Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(self.share))
        offer = f"\nTo set bad rows aside, pass --max-rejected {enough:f}."
        if not ledger.rounds or self.share > MOST_TO_OFFER:
            offer = ""
        few = rules.max_at_most("rejected_share_so_far", self.max_rejected)
        overall = self.expect("rejected_share", few, True, found + offer)
        parts = self.damaged_parts.filter(fault=fault.value)
        if parts.is_empty() or not ledger.rounds:
            return [overall]
        worst = parts.row(0, named=True)
        message = (
            f"{found}\n{_part(worst, ledger, self.timeline)} lost {percent(worst['lost_share'])} of"
            f" its {counted(worst['rows'], 'row')}, which --max-rejected does not cover. Repair"
            " it, or leave it out with --since, --until or `where`."
        )
        most = rules.max_at_most("lost_share", max(MOST_OF_A_PART, self.max_rejected))
        each = Expectation("worst_part_share", parts, most, True, message)
        elsewhere = ledger.rows_rejected - worst["rejected"]
        widespread = elsewhere > WIDESPREAD_SHARE * (ledger.rows_checked - worst["rows"])
        return [overall, each] if widespread else [each, overall]


@step(reads=["gate/faults_by_window", "gate/damaged_parts"])
def bad_rows(
    db: Database, settings: GateSettings, ledger: Ledger, timeline: Timeline, batches: list[Batch]
) -> BadRows:
    by_window = db.frame("gate/faults_by_window", faults=list(Fault))
    # Polars would multiply by the reciprocal, and miss a limit that is met exactly.
    so_far = by_window["rejected"].cum_sum().to_numpy() / max(ledger.rows_checked, 1)
    by_window = by_window.with_columns(rejected_share_so_far=so_far)
    parts = pl.DataFrame()
    if ledger.rows_rejected:
        kept = [sum(file.rows - file.filtered for file in batch.files) for batch in batches]
        parts = db.frame("gate/damaged_parts", fewest=FEWEST_LOST_ROWS, batch_rows=kept)
    return BadRows(ledger, timeline, settings.max_rejected, by_window, parts)


def _part(part: Row, ledger: Ledger, timeline: Timeline) -> str:
    if part["window_start"] is not None:
        return f"The window from {timeline.describe(part['window_start'])}"
    for name in ("policy", "segment"):
        if part[name] is not None:
            return f"{name.capitalize()} {quoted(part[name])}"
    return f"The file {ledger.batch_files[part['batch']]}"
