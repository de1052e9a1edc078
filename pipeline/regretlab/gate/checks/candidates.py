"""Whether every row says what the target of `evaluate` would have done."""

from regretlab.checks import Fault
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows
from regretlab.settings.evaluation import EvaluationSettings


@check(75)
def candidates(settings: EvaluationSettings, bad_rows: BadRows) -> Finding | None:
    if settings.target_probability:
        problem = "a missing or impossible probability under the target"
        remedy = "It is the chance, from 0 to 1, that the target would play the logged action."
    elif settings.target_action and not settings.has_rules:
        problem = "no action under the target"
        remedy = "Fill in missing ones under [derive] in a config file, with coalesce."
    else:
        return None
    return bad_rows.finding(Fault.candidates, problem, [remedy])
