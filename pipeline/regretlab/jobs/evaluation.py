"""The off-policy job: what another policy would have earned on the logged rounds."""

from dataclasses import dataclass

from regretlab.analysis.off_policy import target_values
from regretlab.checks import Check
from regretlab.domain.ledger import Ledger
from regretlab.errors import InputError
from regretlab.jobs.gating import run_gate
from regretlab.jobs.intake import take_in, workspace
from regretlab.messages.progress import Progress
from regretlab.scan.accounting import ledger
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
    settings = settings.model_copy(update={"policy_class": []})  # one config file may serve `run`
    # Its cells hold other sums than a run's, so it leaves the output folder's cache alone.
    with workspace(None) as output, take_in(settings, output, progress) as graph:
        decision = run_gate(graph, progress, statistical=False)
        policies = [] if decision.blocked else graph.result(target_values)
        return Evaluation(decision.checks, graph.result(ledger), policies)
