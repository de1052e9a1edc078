"""Checks on every row. A row that fails one is never scored."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, Context

from regretlab.checks import Fault
from regretlab.domain.ledger import Ledger
from regretlab.domain.timeline import Timeline
from regretlab.gate.findings import Finding, Limit
from regretlab.gate.input_checks import NO_ORACLE
from regretlab.messages.wording import bounds_text, counted, listed, percent, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row

# Whatever --max-rejected allows overall, no part of the log may lose most of its rows,
# unless they are so few that chance could explain it.
RUINED_SHARE = 0.5
RUINED_ROWS = 5


def row_checks(
    db: Database, settings: Settings, ledger: Ledger, timeline: Timeline
) -> Iterator[Finding]:
    worst = {row["fault"]: row for row in db.rows("gate/worst_parts", fewest=RUINED_ROWS)}
    for fault in Fault:
        if (fault is Fault.propensities and not settings.target) or fault is Fault.weights:
            continue
        if fault is Fault.oracle_coverage and not settings.oracle:
            yield Finding(fault.name, NO_ORACLE)
        elif fault is Fault.duplicates and not settings.id:
            yield Finding(fault.name, "Pass --id to look for events that were logged twice.")
        else:
            yield _row_check(db, settings, ledger, timeline, fault, worst.get(fault))


def _row_check(
    db: Database,
    settings: Settings,
    ledger: Ledger,
    timeline: Timeline,
    fault: Fault,
    worst: Row | None,
) -> Finding:
    rows = ledger.rejected.get(fault, 0)
    problem = _problem(settings, fault)
    if rows == 0:
        return Finding(fault.name, f"No row has {problem}.", [Limit("rows", 0, 0, False, "")])
    verb = "has" if rows == 1 else "have"
    lines = [f"{rows:,} of {counted(ledger.rows_checked, 'row')} {verb} {problem}."]
    for example in [one for one in ledger.examples if one.reason == fault.name][:1]:
        lines.append(f"First: {example.file}, row {example.file_row:,}: {example.detail}")
    found = "\n".join([*lines, *_remedies(db, timeline, fault)])
    share = ledger.rows_rejected / ledger.rows_checked
    enough = Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(share))
    offer = f"\nTo set bad rows aside, pass --max-rejected {enough:f}." if ledger.rounds else ""
    limits = [
        Limit("rejected_share", share, settings.max_rejected, True, found + offer),
        Limit("rows", rows, 0, False, f"{found}\nThese rows were set aside, under --max-rejected."),
    ]
    if worst and ledger.rounds:
        ruined = worst["rejected"] / worst["rows"]
        message = (
            f"{found}\n{_part(worst, ledger, timeline)} lost {percent(ruined)} of its"
            f" {counted(worst['rows'], 'row')}, which --max-rejected does not cover. Repair it, or"
            " leave it out with --since, --until or `where`."
        )
        most = max(RUINED_SHARE, settings.max_rejected)
        limits.insert(0, Limit("worst_part_share", ruined, most, True, message))
    return Finding(fault.name, "", limits, rows)


def _problem(settings: Settings, fault: Fault) -> str:
    return {
        Fault.required_values: "a missing or unreadable value",
        Fault.reward_bounds: f"a reward outside {bounds_text(settings.reward_bounds)}",
        Fault.oracle_coverage: "a context and action with no μ",
        Fault.duplicates: "the id of an earlier row",
        Fault.propensities: "a missing, zero or impossible propensity",
    }[fault]


def _remedies(db: Database, timeline: Timeline, fault: Fault) -> list[str]:
    match fault:
        case Fault.required_values:
            return [
                "Repair the log, or convert the column under [derive] in a config file: coalesce"
                " fills in missing values, and strptime reads other forms of time."
            ]
        case Fault.reward_bounds:
            return ["If that is the real scale, pass --reward-bounds LOW HIGH."]
        case Fault.weights:
            return ["A weight is the number of rounds that a row stands for."]
        case Fault.oracle_coverage:
            return _coverage_remedies(db, timeline)
        case Fault.duplicates:
            return ["Look for a file that was delivered twice. The earliest row of an id is kept."]
        case Fault.propensities:
            policies = db.rows("gate/policies_with_fault", fault=fault.value)
            return [
                f"Policies affected: {listed(row['policy'] for row in policies)}. A propensity is"
                " the probability with which the logged action was chosen."
            ]


def _coverage_remedies(db: Database, timeline: Timeline) -> list[str]:
    lines = [
        f"Logged {row['label']}s that the μ table lacks: {listed(row['unlisted'])}."
        f" It has {listed(row['listed'] or []) or 'none'}."
        for row in db.rows("gate/unlisted_labels")
        if row["unlisted"]
    ]
    first = db.row("gate/oracle_size")["first_valid_from"]
    if first is not None and first > timeline.start:
        lines.append(
            f"The first μ version starts at {timeline.describe(first)}, after the log does."
            " Add an earlier version, or pass --since."
        )
    return [*lines, "Each version of the μ table must list every pair that is played under it."]


def _part(part: Row, ledger: Ledger, timeline: Timeline) -> str:
    if part["window_start"] is not None:
        return f"The window from {timeline.describe(part['window_start'])}"
    for name in ("policy", "segment"):
        if part[name] is not None:
            return f"{name.capitalize()} {quoted(part[name])}"
    return f"The file {ledger.batch_files[part['batch']]}"
