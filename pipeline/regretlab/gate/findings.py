"""What a check measured, before the suite has said what it means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from regretlab.checks import Check, Status
from regretlab.domain.ledger import Ledger
from regretlab.gate import validator
from regretlab.messages.wording import percent
from regretlab.settings import Settings

TELLING_REJECTED_SHARE = 0.01


@dataclass(frozen=True)
class Limit:
    """One expectation. The first broken one, blocking ones first, gives the check its message."""

    measure: str
    observed: float
    at_most: float
    blocks: bool
    message: str


@dataclass(frozen=True)
class Finding:
    """`message` is for a check that passes, or that is skipped because it has no limits."""

    name: str
    message: str
    limits: Sequence[Limit] = ()
    failed_rounds: int = 0


def blocks(name: str, settings: Settings, by_default: bool = False) -> bool:
    return name in settings.block or (by_default and name not in settings.warn)


def in_light_of_rejects(finding: Finding, ledger: Ledger) -> Finding:
    """Losing every click to a wrong bound, say, also looks like a wrong μ."""
    if ledger.rows_rejected <= TELLING_REJECTED_SHARE * ledger.rows_checked:
        return finding
    share = percent(ledger.rows_rejected / ledger.rows_checked)
    caveat = f"\nThis leaves out the {share} of rows that were rejected, which may be the cause."
    limits = [replace(limit, message=limit.message + caveat) for limit in finding.limits]
    return replace(finding, limits=limits)


def decide(findings: Sequence[Finding]) -> tuple[list[Check], list[dict[str, Any]]]:
    """The checks, and the results of the expectations, which alone decide their status."""
    results = validator.validate(
        [
            {
                "measure": f"{finding.name}.{limit.measure}",
                "observed": float(limit.observed),
                "at_most": limit.at_most,
                "severity": "critical" if limit.blocks else "warning",
            }
            for finding in findings
            for limit in finding.limits
        ]
    )
    broken = {result["measure"] for result in results if not result["success"]}
    return [_check(finding, broken) for finding in findings], results


def _check(finding: Finding, broken: set[str]) -> Check:
    limits = [limit for limit in finding.limits if f"{finding.name}.{limit.measure}" in broken]
    if not limits:
        return Check(finding.name, "passed" if finding.limits else "skipped", 0, finding.message)
    blocking = [limit for limit in limits if limit.blocks]
    status: Status = "failed" if blocking else "warned"
    return Check(finding.name, status, finding.failed_rounds, (blocking or limits)[0].message)
