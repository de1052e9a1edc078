"""Whether every row has a usable sampling weight."""

from regretlab.checks import Fault
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows
from regretlab.settings import Settings


@check(45)
def weights(settings: Settings, bad_rows: BadRows) -> Finding | None:
    if not settings.weight:
        return None
    remedy = (
        "A weight is the number of rounds that a row stands for: 10 for a row that was kept one"
        " time in ten. Fill in missing ones under [derive] in a config file, with coalesce."
    )
    return bad_rows.finding(Fault.weights, "a missing, zero or impossible weight", [remedy])
