"""Whether every row has the propensity that off-policy estimates need."""

from regretlab.checks import Fault
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows
from regretlab.messages.wording import listed
from regretlab.settings import Settings
from regretlab.warehouse.database import Database


@check(70, reads=["gate/policies_with_fault"])
def propensities(
    db: Database, settings: Settings, has_propensities: bool, bad_rows: BadRows
) -> Finding | None:
    if not (settings.evaluating and has_propensities):
        return None
    policies = db.rows("gate/policies_with_fault", fault=Fault.propensities.value)
    remedy = (
        f"Policies affected: {listed(row['policy'] for row in policies)}. A propensity is the"
        " probability with which the logged action was chosen."
    )
    return bad_rows.finding(
        Fault.propensities, "a missing, zero or impossible propensity", [remedy]
    )
