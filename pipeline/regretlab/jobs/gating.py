"""Runs every declared check as far as the input allows, so that one run reports every failure."""

import signal
import sys
from dataclasses import replace

from regretlab.checks import Check, Fault
from regretlab.domain.ledger import Ledger
from regretlab.errors import InputError
from regretlab.gate.checks.oracle_table import oracle_is_sound
from regretlab.gate.decision import Decision
from regretlab.gate.declaring import CHECKS, Declared
from regretlab.gate.findings import NOTABLE_REJECTED_SHARE, Finding, in_light_of_rejects, judge
from regretlab.jobs.intake import load_declarations
from regretlab.messages.progress import Progress
from regretlab.messages.wording import listed, percent, quoted, suggestion
from regretlab.scan.accounting import ledger
from regretlab.settings.gate import GateSettings
from regretlab.warehouse.graph import Graph

if sys.platform != "win32":
    # The checks import Polars, which makes any wait on a thread or a pipe sleep through Ctrl-C.
    signal.siginterrupt(signal.SIGINT, True)


def require_known_checks(settings: GateSettings) -> None:
    load_declarations()
    known = [check.name for check in CHECKS if check.adjustable]
    for setting, names in (("warn", settings.warn), ("block", settings.block)):
        for name in set(names) - set(known):
            raise InputError(
                f"{setting}: {quoted(name)} is not one of {listed(known, len(known))}. Bad rows can"
                f" only be set aside, with --max-rejected.{suggestion(name, known)}"
            )


def run_gate(graph: Graph, progress: Progress, *, statistical: bool = True) -> Decision:
    found = (finding_of(graph, check) for check in CHECKS if statistical or check.in_evaluate)
    findings = [finding for finding in found if finding]
    progress("Running the gate", 0, 0)
    return _without_echoes(judge(findings), graph.result(ledger))


def _without_echoes(decision: Decision, rows: Ledger) -> Decision:
    """Where many bad rows block the run anyway, what they do to the statistics is no news."""
    share = rows.rows_rejected / max(rows.rows_checked, 1)
    failed = {check.name for check in decision.checks if check.status == "failed"}
    if share <= NOTABLE_REJECTED_SHARE or failed.isdisjoint(fault.name for fault in Fault):
        return decision
    on_rounds = {check.name for check in CHECKS if check.needs in ("rounds", "gaps")}
    why = f"Held back: {percent(share)} of rows were rejected, so the rest could mislead it."
    checks = [
        Check(check.name, "skipped", 0, why)
        if check.name in on_rounds and check.status != "skipped"
        else check
        for check in decision.checks
    ]
    return replace(decision, checks=checks)


def finding_of(graph: Graph, check: Declared) -> Finding | None:
    rows = graph.result(ledger)
    if check.needs and not (rows.rows_checked if check.needs == "rows" else rows.rounds):
        return Finding(check.name, "No round is left to test.")
    if check.needs == "gaps" and not graph.result(oracle_is_sound):
        return Finding(check.name, "It needs a sound μ table.")
    finding: Finding | None = graph.value(check.step)
    return in_light_of_rejects(finding, rows) if finding and check.needs else finding
