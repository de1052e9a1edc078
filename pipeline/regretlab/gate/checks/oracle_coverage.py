"""Whether the μ table has an entry for every round."""

from regretlab.checks import Fault
from regretlab.domain.timeline import Timeline
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import NO_ORACLE, BadRows
from regretlab.messages.wording import listed
from regretlab.settings import Settings
from regretlab.warehouse.database import Database


@check(50, reads=["gate/unlisted_labels", "oracle_size"])
def oracle_coverage(
    db: Database, settings: Settings, timeline: Timeline, bad_rows: BadRows
) -> Finding:
    if not settings.oracle:
        return Finding("oracle_coverage", NO_ORACLE)
    fault = Fault.oracle_coverage
    remedies = _remedies(db, timeline) if fault in bad_rows.ledger.rejected else []
    return bad_rows.finding(fault, "a context and action with no μ", remedies)


def _remedies(db: Database, timeline: Timeline) -> list[str]:
    lines = [
        f"Logged {row['label']}s that the μ table lacks: {listed(row['unlisted'])}."
        f" It has {listed(row['listed'] or []) or 'none'}."
        for row in db.rows("gate/unlisted_labels")
        if row["unlisted"]
    ]
    first = db.row("oracle_size")["first_valid_from"]
    if first is not None and first > timeline.start:
        lines.append(
            f"The first μ version starts at {timeline.describe(first)}, after the log does."
            " Add an earlier version, or pass --since."
        )
    return [*lines, "Each version of the μ table must list every pair that is played under it."]
