"""Whether every row has its labels, its time and a finite reward."""

from regretlab.checks import Fault
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows


@check(30)
def required_values(bad_rows: BadRows) -> Finding:
    remedy = (
        "Repair the log, or convert the column under [derive] in a config file: coalesce fills in"
        " missing values, and strptime reads other forms of time."
    )
    return bad_rows.finding(Fault.required_values, "a missing or unreadable value", [remedy])
