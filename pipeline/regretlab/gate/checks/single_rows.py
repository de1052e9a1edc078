"""Checks on the values of each row. A row that fails one is never scored."""

from dataclasses import replace

from regretlab.checks import Fault
from regretlab.domain.log import by_layout
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows
from regretlab.messages.wording import bounds_text, listed
from regretlab.scan.batches import Batch, files_of
from regretlab.settings import Settings
from regretlab.settings.evaluation import EvaluationSettings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows


@check(30)
def required_values(bad_rows: BadRows) -> Finding:
    """Rejects a row whose context, action, reward, time, policy or segment cannot be read.

    That includes a missing value, and a reward that is NaN or infinite.
    """
    remedy = (
        "Repair the log, or convert the column under [derive] in a config file: coalesce fills in"
        " missing values, and strptime reads other forms of time."
    )
    return bad_rows.finding(Fault.required_values, "a missing or unreadable value", [remedy])


@check(40, reads=["label/fault_counts", "gate/reward_range"])
def reward_bounds(
    db: Database, settings: Settings, bad_rows: BadRows, batches: list[Batch]
) -> Finding:
    """Rejects a row whose reward is outside `--reward-bounds`."""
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
    counts = {row["fault"]: row for row in db.rows("label/fault_counts")}
    affected = counts[Fault.reward_bounds]["batches"]
    files = files_of(batches[index] for index in affected)
    with reading_rows(files):
        low, high, found = db.row("gate/reward_range", layouts=by_layout(files)).values()
    scope = "" if found == len(files_of(batches)) else " in the files affected"
    bounds = (min(low, given[0]), max(high, given[1]))
    return (
        f"Rewards{scope} run from {low:.12g} to {high:.12g}. If that is the real scale, pass"
        f" --reward-bounds {' '.join(repr(float(one)).removesuffix('.0') for one in bounds)}."
    )


@check(45)
def weights(settings: Settings, bad_rows: BadRows) -> Finding | None:
    """Rejects a row with an unusable `--weight` or `--trials`.

    A weight must be a number from 10⁻¹⁵ to 10¹⁵. A count of trials must be a whole number from 0
    up, and 0 trials can have no reward. A row with a bad count is rejected as one round.
    """
    if settings.trials:
        remedy = "A row's count is the number of its rounds, and its reward is their sum."
        found = bad_rows.finding(Fault.weights, "a missing or impossible count", [remedy])
        low, high = settings.reward_bounds
        assumed = (
            f" Intervals take the rounds of a row to be independent, and each reward to be {low:g}"
            f" or {high:g}. For rewards in between they are wider than they need be."
        )
        return replace(found, message=found.message + assumed)
    if not settings.weight:
        return None
    remedy = (
        "A weight is the number of rounds that a row stands for: 10 for a row that was kept one"
        " time in ten. Fill in missing ones under [derive] in a config file, with coalesce."
    )
    return bad_rows.finding(Fault.weights, "a missing, zero or impossible weight", [remedy])


@check(60)
def duplicates(settings: Settings, bad_rows: BadRows) -> Finding:
    """With `--id`: rejects a row whose id has occurred before.

    The earliest row with sound values is kept. A UUID is the same id however it is written, and a
    blank id repeats nothing.
    """
    if not settings.id:
        return Finding("duplicates", "Pass --id to look for events that were logged twice.")
    remedy = "Look for a file that was delivered twice. The earliest row of an id is kept."
    return bad_rows.finding(Fault.duplicates, "the id of an earlier row", [remedy])


@check(70, reads=["gate/policies_with_fault"])
def propensities(
    db: Database, settings: Settings, has_propensities: bool, bad_rows: BadRows
) -> Finding | None:
    """In `evaluate`: rejects a row whose propensity is missing, above 1, or below 10⁻³⁰."""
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


@check(75)
def candidates(settings: EvaluationSettings, bad_rows: BadRows) -> Finding | None:
    """In `evaluate`: rejects a row that lacks a usable action or probability of the target."""
    if settings.target_probability:
        problem = "a missing or impossible probability under the target"
        remedy = "It is the chance, from 0 to 1, that the target would play the logged action."
    elif settings.target_action and not settings.has_rules:
        problem = "no action under the target"
        remedy = "Fill in missing ones under [derive] in a config file, with coalesce."
    else:
        return None
    return bad_rows.finding(Fault.candidates, problem, [remedy])
