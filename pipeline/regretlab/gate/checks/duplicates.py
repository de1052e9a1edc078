"""Whether an event was logged twice."""

from regretlab.checks import Fault
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows
from regretlab.settings import Settings


@check(60)
def duplicates(settings: Settings, bad_rows: BadRows) -> Finding:
    if not settings.id:
        return Finding("duplicates", "Pass --id to look for events that were logged twice.")
    remedy = "Look for a file that was delivered twice. The earliest row of an id is kept."
    return bad_rows.finding(Fault.duplicates, "the id of an earlier row", [remedy])
