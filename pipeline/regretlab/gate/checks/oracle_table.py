"""Checks on the μ table: its entries, its versions, and whether it covers the log."""

import polars as pl

from regretlab.checks import Fault
from regretlab.domain.log import Clock, Log, Span, time_to_give
from regretlab.domain.timeline import Timeline
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding
from regretlab.gate.row_checks import NO_ORACLE, BadRows
from regretlab.messages.wording import bounds_text, counted, listed, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step


@step(reads=["gate/oracle_size"])
def oracle_size(db: Database, settings: Settings) -> Row | None:
    """None without a μ table."""
    return db.row("gate/oracle_size") if settings.oracle else None


@step(reads=["gate/oracle_problems"])
def oracle_problems(db: Database, settings: Settings) -> list[Row]:
    return db.rows("gate/oracle_problems") if settings.oracle else []


@step()
def oracle_is_sound(oracle_size: Row | None, oracle_problems: list[Row]) -> bool:
    return oracle_size is None or (oracle_size["entries"] > 0 and not oracle_problems)


@check(20, reads=["gate/oracle_values", "gate/unplayed_headings"])
def oracle_table(
    db: Database,
    settings: Settings,
    timeline: Timeline,
    oracle_size: Row | None,
    oracle_problems: list[Row],
) -> Finding:
    """Blocks if a μ is missing, unreadable, out of bounds, or given twice with different values.

    It warns if a column of a wide table raises μ* but was never played, since that may be no action
    at all.
    """
    if not (size := oracle_size):
        return Finding("oracle_table", NO_ORACLE)
    explanation = "\n".join(_explain(one, settings, timeline.clock) for one in oracle_problems)
    entries, unplayed = db.frame("gate/oracle_values"), db.frame("gate/unplayed_headings")
    doubt = (
        f"The μ table's columns {listed(unplayed['action'])} count as actions and raise μ*, but"
        " were never played.\nRemove a column that is no action. If all are, give the table in"
        " long form."
    )
    empty = f"{settings.oracle} has no entries."
    within_bounds = rules.each_between("mu", *settings.reward_bounds)
    sound = rules.rule("column_values_to_be_null", column="problem")
    expectations = [
        Expectation("is_empty", entries, rules.row_count(low=1), True, empty),
        Expectation("mu_bounds", entries, within_bounds, True, explanation),
        Expectation("bad_entries", entries, sound, True, explanation),
        Expectation("unplayed_headings", unplayed, rules.row_count(high=0), False, doubt),
    ]
    counts = (counted(size[f"{noun}s"], noun) for noun in ("context", "action", "version"))
    message = f"The μ table lists {', '.join(counts)}."
    if size["never_played"]:
        message += f" Never played, but counted towards μ*: {listed(size['never_played'])}."
    return Finding("oracle_table", message, expectations)


def _explain(problem: Row, settings: Settings, clock: Clock) -> str:
    start = time_to_give(clock)
    what, remedy = {
        "blank": ("no context or no action", "Fill in every row, and unmerge merged cells."),
        "undated": (
            "a missing or unreadable valid_from",
            f"Give every entry {start}; this one has {quoted(problem['valid_from_text'])}.",
        ),
        "unreadable": (
            "a missing or unreadable μ",
            "Write a plain number with no thousands separator, or remove an action that is not"
            " offered.",
        ),
        "out_of_bounds": (
            f"a μ outside {bounds_text(settings.reward_bounds)}",
            "If that is the real scale, pass --reward-bounds.",
        ),
        "conflict": (
            "another μ for the same context and action",
            "Keep one, name all context columns with --context, or tell versions apart with a"
            " valid_from column.",
        ),
    }[problem["problem"]]
    return (
        f"The μ table has {counted(problem['entries'], 'entry', 'entries')} with {what}.\n"
        f"First: {problem['file']}, row {problem['file_row']:,}, context"
        f" {quoted(problem['context'] or '')}, action {quoted(problem['action'] or '')},"
        f" μ {quoted(problem['value_text'])}\n{remedy}"
    )


@check(25, reads=["supplied_versions"])
def oracle_versions(db: Database, timed_log: Log, timeline: Timeline) -> Finding | None:
    """Warns of a version of the μ table that was never in force.

    It judges by the whole log, so that `--since` and `--until` do not make a version look unused.
    """
    span = Span.covering(file.span for file in timed_log.files if file.span)
    versions = db.frame("supplied_versions").sort("valid_from")
    if len(versions) < 2 or span.first is None or span.last is None:
        return None
    start, end = pl.col("valid_from"), pl.col("valid_from").shift(-1)
    unused = versions.filter((start > span.last) | (end <= span.first))
    problem = (
        f"{len(unused):,} of the {len(versions):,} μ versions never came into force: from"
        f" {listed(map(timeline.describe, unused['valid_from']))}. The log runs from"
        f" {timeline.describe(span.first)} to {timeline.describe(span.last)}.\n"
        "If they should apply, check valid_from, --timezone and --time-unit."
    )
    none = Expectation("never_in_force", unused, rules.row_count(high=0), False, problem)
    message = f"Each of the {counted(len(versions), 'μ version')} was in force during the log."
    return Finding("oracle_versions", message, [none])


@check(50, reads=["gate/unlisted_labels"])
def oracle_coverage(
    db: Database, timeline: Timeline, bad_rows: BadRows, oracle_size: Row | None
) -> Finding:
    """Rejects a row whose context and action have no μ at that time."""
    if not oracle_size:
        return Finding("oracle_coverage", NO_ORACLE)
    fault = Fault.oracle_coverage
    first = oracle_size["first_valid_from"]
    remedies = _coverage_remedies(db, timeline, first) if fault in bad_rows.ledger.rejected else []
    return bad_rows.finding(fault, "a context and action with no μ", remedies)


def _coverage_remedies(db: Database, timeline: Timeline, first: int | None) -> list[str]:
    lines = [
        f"Logged {row['label']}s that the μ table lacks: {listed(row['unlisted'])}."
        f" It has {listed(row['listed'] or []) or 'none'}."
        for row in db.rows("gate/unlisted_labels")
        if row["unlisted"]
    ]
    if first is not None and first > timeline.start:
        lines.append(
            f"The first μ version starts at {timeline.describe(first)}, after the log does."
            " Add an earlier version, or pass --since."
        )
    return [*lines, "Each version of the μ table must list every pair that is played under it."]
