"""Whether every reward lies within the stated bounds."""

from regretlab.checks import Fault
from regretlab.domain.log import by_layout
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows
from regretlab.messages.wording import bounds_text
from regretlab.scan.batches import Batch
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows


@check(40, reads=["cells/fault_counts", "gate/reward_range"])
def reward_bounds(
    db: Database, settings: Settings, bad_rows: BadRows, batches: list[Batch]
) -> Finding:
    fault = Fault.reward_bounds
    remedy = "If that is the real scale, pass --reward-bounds LOW HIGH."
    # Finding the range reads files again, which a nightly job that goes on should be spared.
    if fault in bad_rows.ledger.rejected and bad_rows.share > settings.max_rejected:
        remedy = _fitting_bounds(db, settings.reward_bounds, batches)
    remedies = [remedy]
    if settings.rewards and settings.reward_combine == "sum":
        remedies.append(
            "A round's reward rows are added up. To count one, pass --reward-combine max."
        )
    problem = f"a reward outside {bounds_text(settings.reward_bounds)}"
    return bad_rows.finding(fault, problem, remedies)


def _fitting_bounds(db: Database, given: tuple[float, float], batches: list[Batch]) -> str:
    counts = {row["fault"]: row for row in db.rows("cells/fault_counts")}
    affected = counts[Fault.reward_bounds]["batches"]
    files = [file for index in affected for file in batches[index].files]
    with reading_rows(files):
        low, high = db.row("gate/reward_range", layouts=by_layout(files)).values()
    scope = "" if len(affected) == len(batches) else " in the files affected"
    bounds = (min(low, given[0]), max(high, given[1]))
    return (
        f"Rewards{scope} run from {low:.12g} to {high:.12g}. If that is the real scale, pass"
        f" --reward-bounds {' '.join(repr(float(one)).removesuffix('.0') for one in bounds)}."
    )
