"""What the checks on single rows share. A row that fails one is never scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

from regretlab.checks import Fault
from regretlab.domain.ledger import Ledger
from regretlab.domain.timeline import Timeline
from regretlab.gate.findings import Finding, Limit
from regretlab.messages.wording import counted, percent, quoted
from regretlab.settings.gate import GateSettings
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

NO_ORACLE = "There is no μ table to check."
# Whatever --max-rejected allows overall, no part of the log may lose most of its rows,
# unless they are so few that chance could explain it.
MOST_OF_A_PART = 0.5
FEWEST_LOST_ROWS = 5


@dataclass(frozen=True)
class BadRows:
    ledger: Ledger
    timeline: Timeline
    max_rejected: float
    worst_parts: dict[int, Row]  # by fault

    def finding(self, fault: Fault, problem: str, remedies: Sequence[str]) -> Finding:
        """`problem` is what such a row has, as in "a missing weight"."""
        ledger, worst = self.ledger, self.worst_parts.get(fault)
        rows = ledger.rejected.get(fault, 0)
        if rows == 0:
            return Finding(fault.name, f"No row has {problem}.", [Limit("rows", 0, 0, False, "")])
        verb = "has" if rows == 1 else "have"
        lines = [f"{rows:,} of {counted(ledger.rows_checked, 'row')} {verb} {problem}."]
        for example in [one for one in ledger.examples if one.reason == fault.name][:1]:
            lines.append(f"First: {example.file}, row {example.file_row:,}: {example.detail}")
        found = "\n".join([*lines, *remedies])
        share = ledger.rows_rejected / ledger.rows_checked
        enough = Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(share))
        offer = f"\nTo set bad rows aside, pass --max-rejected {enough:f}." if ledger.rounds else ""
        limits = [
            Limit("rejected_share", share, self.max_rejected, True, found + offer),
            Limit(
                "rows", rows, 0, False, f"{found}\nThese rows were set aside, under --max-rejected."
            ),
        ]
        if worst and ledger.rounds:
            lost = worst["rejected"] / worst["rows"]
            message = (
                f"{found}\n{_part(worst, ledger, self.timeline)} lost {percent(lost)} of its"
                f" {counted(worst['rows'], 'row')}, which --max-rejected does not cover. Repair"
                " it, or leave it out with --since, --until or `where`."
            )
            most = max(MOST_OF_A_PART, self.max_rejected)
            limits.insert(0, Limit("worst_part_share", lost, most, True, message))
        return Finding(fault.name, "", limits, rows)


@step(reads=["gate/worst_parts"])
def bad_rows(db: Database, settings: GateSettings, ledger: Ledger, timeline: Timeline) -> BadRows:
    worst = db.rows("gate/worst_parts", fewest=FEWEST_LOST_ROWS)
    return BadRows(ledger, timeline, settings.max_rejected, {row["fault"]: row for row in worst})


def _part(part: Row, ledger: Ledger, timeline: Timeline) -> str:
    if part["window_start"] is not None:
        return f"The window from {timeline.describe(part['window_start'])}"
    for name in ("policy", "segment"):
        if part[name] is not None:
            return f"{name.capitalize()} {quoted(part[name])}"
    return f"The file {ledger.batch_files[part['batch']]}"
