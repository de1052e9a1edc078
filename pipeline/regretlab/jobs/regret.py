"""The main job: logs to a gated warehouse and report."""

from dataclasses import dataclass
from pathlib import Path

from regretlab.analysis import regret
from regretlab.analysis.comparisons import build_comparisons
from regretlab.analysis.estimation import estimate_by_period
from regretlab.checks import STATISTICAL_CHECKS, Check
from regretlab.domain.ledger import Ledger
from regretlab.errors import InputError
from regretlab.gate import shape_checks
from regretlab.gate.findings import Finding, decide, in_light_of_rejects
from regretlab.gate.history import load_history
from regretlab.gate.input_checks import NO_ORACLE
from regretlab.gate.oracle_fit import oracle_fit
from regretlab.gate.stationarity import stationarity
from regretlab.ingest.logs import require_unchanged
from regretlab.jobs import publishing
from regretlab.jobs.intake import Intake, take_in, workspace
from regretlab.messages.progress import Progress
from regretlab.messages.wording import listed, quoted, suggestion
from regretlab.report.pages import write_gate_page, write_report
from regretlab.scan.cells import count_unit_rounds
from regretlab.settings import Settings
from regretlab.warehouse.database import FILE_NAME


@dataclass(frozen=True)
class Outcome:
    """`folder` is None for a check without an output folder."""

    published: bool
    folder: Path | None
    checks: list[Check]
    ledger: Ledger

    @property
    def blocked(self) -> bool:
        return any(check.status == "failed" for check in self.checks)


def run_job(settings: Settings, progress: Progress, *, publish: bool = True) -> Outcome:
    """Gate the logs and, if `publish` and the gate allows it, publish a run."""
    settings = settings.model_copy(update={"target": None})  # one config file may serve `evaluate`
    _require_options(settings, publish)
    with workspace(settings.out) as output:
        with take_in(settings, output, progress) as intake:
            classes = regret.policy_classes(settings, intake.log)
            regret.require_mixes_to_join(intake.db)
            findings = intake.findings + _analyse(intake, settings, progress)
            progress("Running the gate", 0, 0)
            checks, expectations = decide(findings)
            published = publish and all(check.status != "failed" for check in checks)
            if published:
                progress("Writing the warehouse", 0, 0)
                regret.build_regret_tables(intake.db, settings, classes)
                publishing.finish_warehouse(intake, settings, output, checks)
                require_unchanged(intake.log)
        if not settings.out:
            return Outcome(False, None, checks, intake.ledger)
        progress("Writing the report", 0, 0)
        publishing.write_gate_record(intake, settings, output, checks, expectations, published)
        if published:
            write_report(output.draft)
        else:
            (output.draft / FILE_NAME).unlink()
            write_gate_page(output.draft)
        folder = output.file_draft()
        if published:
            output.publish(folder)
        if settings.keep and publish:
            output.prune(settings.keep)
        return Outcome(published, folder, checks, intake.ledger)


def _require_options(settings: Settings, publish: bool) -> None:
    if not settings.oracle and not settings.estimate_oracle:
        raise InputError(
            "Regret needs expected rewards. Pass --oracle with a table of context, action and mu,"
            " or --estimate-oracle to estimate one from the logs."
        )
    for setting in ("warn", "block"):
        for name in set(getattr(settings, setting)) - set(STATISTICAL_CHECKS):
            raise InputError(
                f"{setting}: {quoted(name)} is not one of {listed(STATISTICAL_CHECKS)}. Bad rows can"
                f" only be set aside, with --max-rejected.{suggestion(name, STATISTICAL_CHECKS)}"
            )
    if publish and not settings.out:
        raise InputError("Pass --out with the folder to publish to.")


def _analyse(intake: Intake, settings: Settings, progress: Progress) -> list[Finding]:
    """Score and compare as far as the input allows, so that one run reports every failed check."""
    db, timeline = intake.db, intake.timeline
    found = []
    why_not = "No round is left to test."
    if intake.ledger.rows_checked:
        found.append(shape_checks.finite_sets(db, settings))
    if intake.ledger.rounds:
        why_not = "It needs a sound μ table." if settings.oracle else NO_ORACLE
        progress("Testing rewards over time", 0, 0)
        history = load_history(db, timeline)
        found.append(shape_checks.completeness(db, settings, timeline))
        found.append(stationarity(db, settings, history))
        if settings.oracle and intake.oracle_is_sound:
            found.append(oracle_fit(db, settings, history))
        del history  # it can be large
    if intake.ledger.rounds and intake.oracle_is_sound:
        if settings.estimate_oracle:
            progress("Estimating μ", 0, 0)
            estimate_by_period(db, settings)
        progress("Scoring and comparing", 0, 0)
        regret.score(db)
        if settings.unit:
            count_unit_rounds(db, intake.files)
        build_comparisons(db, settings)
        found.append(shape_checks.context_mix(db, settings))
    by_name = {finding.name: in_light_of_rejects(finding, intake.ledger) for finding in found}
    return [by_name.get(name, Finding(name, why_not)) for name in STATISTICAL_CHECKS]
