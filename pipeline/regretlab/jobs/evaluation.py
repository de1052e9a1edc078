"""The off-policy job: what another policy would have earned on the logged rounds."""

from dataclasses import dataclass

from regretlab.analysis.estimation import estimate_means
from regretlab.analysis.off_policy import build_target, evaluate_target
from regretlab.checks import Check
from regretlab.domain.ledger import Ledger
from regretlab.errors import InputError
from regretlab.gate.findings import decide
from regretlab.jobs.intake import take_in, workspace
from regretlab.messages.progress import Progress
from regretlab.settings import Settings
from regretlab.warehouse.database import Row


@dataclass(frozen=True)
class Evaluation:
    """`policies` is empty if the gate blocked."""

    checks: list[Check]
    ledger: Ledger
    policies: list[Row]


def evaluate_job(settings: Settings, progress: Progress) -> Evaluation:
    if not settings.target:
        raise InputError("Pass --target uniform, or a table of context, action and probability.")
    # Its cells hold other sums than a run's, so it leaves the output folder's cache alone.
    with workspace(None) as output, take_in(settings, output, progress) as intake:
        progress("Running the gate", 0, 0)
        checks, _ = decide(intake.findings)
        if any(check.status == "failed" for check in checks):
            return Evaluation(checks, intake.ledger, [])
        progress("Estimating", 0, 0)
        build_target(intake.db, settings)
        if not settings.oracle:
            estimate_means(intake.db, settings)
        return Evaluation(checks, intake.ledger, evaluate_target(intake.db, settings))
