"""Whether every reward lies within the stated bounds."""

from regretlab.checks import Fault
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows
from regretlab.messages.wording import bounds_text
from regretlab.settings import Settings


@check(40)
def reward_bounds(settings: Settings, bad_rows: BadRows) -> Finding:
    problem = f"a reward outside {bounds_text(settings.reward_bounds)}"
    remedy = "If that is the real scale, pass --reward-bounds LOW HIGH."
    return bad_rows.finding(Fault.reward_bounds, problem, [remedy])
