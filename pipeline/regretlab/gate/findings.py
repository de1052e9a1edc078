"""What a check measured, before the suite has said what it means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from regretlab.checks import Check, Status
from regretlab.domain.ledger import Ledger
from regretlab.gate import rules, validator
from regretlab.gate.decision import Decision, crash_of, summarise
from regretlab.gate.validator import Json
from regretlab.messages.wording import percent
from regretlab.settings import Settings

NOTABLE_REJECTED_SHARE = 0.01


@dataclass(frozen=True)
class Expectation:
    """One of `gate.rules` on a frame. `message` is for when it fails.

    The first that fails, blocking ones first, gives the check its message. Expectations on the same
    frame object make one suite, which is quicker than several. `suite` names one that checks share.
    """

    measure: str
    frame: pl.DataFrame
    rule: Json
    blocks: bool
    message: str
    suite: str | None = None


@dataclass(frozen=True)
class Limit:
    """An expectation on a single number, for a measure that belongs to no table."""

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
    limits: Sequence[Expectation | Limit] = ()
    failed_rounds: int = 0


def blocks(name: str, settings: Settings, by_default: bool = False) -> bool:
    return name in settings.block or (by_default and name not in settings.warn)


def in_light_of_rejects(finding: Finding, ledger: Ledger) -> Finding:
    """Losing every click to a wrong bound, say, also looks like a wrong μ."""
    if ledger.rows_rejected <= NOTABLE_REJECTED_SHARE * ledger.rows_checked:
        return finding
    share = percent(ledger.rows_rejected / ledger.rows_checked)
    caveat = f"\nThis leaves out the {share} of rows that were rejected, which may be the cause."
    limits = [replace(limit, message=limit.message + caveat) for limit in finding.limits]
    return replace(finding, limits=limits)


def judge(findings: Sequence[Finding]) -> Decision:
    """Run the expectations, whose results alone decide each check's status."""
    stated = {f"{one.name}.{limit.measure}": limit for one in findings for limit in one.limits}
    if len(stated) < sum(len(finding.limits) for finding in findings):
        raise RuntimeError("Two expectations of one check have the same measure.")
    suites = _suites(stated)
    requests = (_request(name, members) for name, members in suites.items())
    replies = dict(zip(suites, validator.ask("validate_frames", stream=requests), strict=True))
    results = {}
    for name, (_, validation) in replies.items():
        for measure, result in zip(suites[name], validation["results"], strict=True):
            if crash := crash_of(result):
                raise RuntimeError(f"The expectation {measure} did not run: {crash}")
            results[measure] = result
    broken = {measure for measure, result in results.items() if not result["success"]}
    return Decision(
        [_check(finding, broken) for finding in findings],
        [summarise(measure, results[measure]) for measure in stated],
        {name: suite for name, (suite, _) in replies.items()},
        {name: validation for name, (_, validation) in replies.items()},
    )


def _suites(stated: dict[str, Expectation | Limit]) -> dict[str, dict[str, Expectation]]:
    """One for each frame, named for its check. The single numbers share a frame."""
    numbers = pl.DataFrame(
        {name: [float(one.observed)] for name, one in stated.items() if isinstance(one, Limit)}
    )
    names = {id(numbers): "measures"}
    suites: dict[str, dict[str, Expectation]] = {}
    for measure, one in stated.items():
        if isinstance(one, Limit):
            rule = rules.max_at_most(measure, one.at_most)
            one = Expectation(one.measure, numbers, rule, one.blocks, one.message)
        check = measure.partition(".")[0]
        name = names.setdefault(id(one.frame), one.suite or (measure if check in suites else check))
        suites.setdefault(name, {})[measure] = one
    return suites


def _request(name: str, members: dict[str, Expectation]) -> tuple[str, list[Json], object]:
    saved: list[Json] = [
        one.rule | {"severity": "critical" if one.blocks else "warning", "meta": {"measure": key}}
        for key, one in members.items()
    ]
    frame = next(iter(members.values())).frame
    named = [value for one in saved for key, value in one["kwargs"].items() if "column" in key]
    used = [column for column in frame.columns if column in named]
    for column in used:
        # Great Expectations would skip it as a null, and pass.
        if frame[column].dtype.is_float() and frame[column].is_nan().any():
            raise RuntimeError(f"The column {column} of {name} holds NaN.")
    return name, saved, frame.select(used or frame.columns[:1]).to_arrow()


def _check(finding: Finding, broken: set[str]) -> Check:
    limits = [limit for limit in finding.limits if f"{finding.name}.{limit.measure}" in broken]
    if not limits:
        return Check(finding.name, "passed" if finding.limits else "skipped", 0, finding.message)
    blocking = [limit for limit in limits if limit.blocks]
    status: Status = "failed" if blocking else "warned"
    return Check(finding.name, status, finding.failed_rounds, (blocking or limits)[0].message)
