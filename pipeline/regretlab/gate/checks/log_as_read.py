"""Checks on how the log was read: which files, which kind of time, and whether a round is left."""

from collections.abc import Sequence

import polars as pl

from regretlab.domain.ledger import Ledger
from regretlab.domain.log import Log, Span
from regretlab.domain.ticks import EPOCH, TICK
from regretlab.domain.timeline import Timeline
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding
from regretlab.gate.row_checks import BadRows
from regretlab.ingest.finder import SkippedFile
from regretlab.ingest.time_columns import PER_SECOND
from regretlab.messages.wording import counted, printable
from regretlab.settings.sources import SourceSettings

FILES_NAMED = 10  # for each reason
# The Unix seconds of 2001 and 2096. Round numbers seldom lie between, in any unit.
EARLIEST, LATEST = 10**9, 4 * 10**9


@check(10)
def has_rounds(ledger: Ledger, bad_rows: BadRows) -> Finding:
    """Blocks if no round is left to score."""
    if ledger.rows_read == 0:
        problem = "The logs hold no rows. Check the paths, and the job that writes them."
    else:
        problem = (
            f"None of the {counted(ledger.rows_read, 'row')} is left to score:"
            f" {ledger.rows_filtered:,} filtered and {ledger.rows_rejected:,} rejected."
        )
        if ledger.rows_filtered:
            problem += " Check --since, --until, --settle and `where`."
    some = rules.sum_between("rounds", low=1)
    expectation = bad_rows.expect("is_empty", some, True, problem)
    return Finding("has_rounds", f"{counted(ledger.rounds, 'round')} to score.", [expectation])


@check(15)
def input_files(opened_log: Log, skipped_files: list[SkippedFile], timeline: Timeline) -> Finding:
    """Warns of files that were not read, and of DSJSON that was logged in apprentice mode.

    A file is not read if its format is unknown, it is named like a backup (`log.parquet.bak`), or
    its name starts with `_` or a dot. Name it on its own to have it read. Bookkeeping files, such
    as `_SUCCESS`, `.crc` files and `_temporary`, get no warning.

    Apprentice mode shows the baseline action whatever the log says was chosen, so its rewards say
    nothing of the logged actions. It shows only in rounds whose two costs differ, so the warning
    covers the time from the first such round to the last. Leave that time out with `--since` or
    `--incident`.
    """
    skipped = [file for file in skipped_files if not file.routine]
    reasons = dict.fromkeys(file.reason for file in skipped)
    # The report takes the first line for a headline.
    problems = [f"Skipped {len(skipped):,} files among the inputs."] if len(reasons) > 1 else []
    for reason in reasons:
        paths = [printable(file.path) for file in skipped if file.reason == reason]
        problems += [f"Skipped {counted(len(paths), 'file')} {reason}.", *_first(paths)]
    if skipped:
        problems.append("If they hold rows, name each, or convert it. If not, move them away.")
    warnings = [text for text, *span in opened_log.warnings if _is_scored(timeline, *span)]
    problems += _first(warnings)
    doubts = pl.DataFrame({"doubt": [*map(str, skipped), *warnings]}, {"doubt": str})
    rule = rules.row_count(high=0)
    message = f"The log has {counted(len(opened_log.files), 'file')}, and none was skipped."
    if dead := len(skipped_files) - len(skipped):
        message += f" Left out: {counted(dead, 'file')} that a table has replaced or deleted."
    expectation = Expectation("files_in_doubt", doubts, rule, False, "\n".join(problems))
    return Finding("input_files", message, [expectation])


def _is_scored(timeline: Timeline, first: int | None, last: int | None) -> bool:
    """Whether any of the time from one tick to the other may be."""
    if first is None or last is None or timeline.clock != "timestamp":
        return True
    return timeline.covered(first, last + 1) > 0


def _first(lines: Sequence[str]) -> list[str]:
    rest = len(lines) - FILES_NAMED
    return [*lines[:FILES_NAMED], *([f"and {rest:,} more"] if rest > 0 else [])]


@check(16)
def time_unit(settings: SourceSettings, timed_log: Log) -> Finding | None:
    """Warns if numeric times look like Unix times, or like another unit than `--time-unit`."""
    last = Span.covering(file.span for file in timed_log.files if file.span).last
    if last is None or not (settings.time_unit or timed_log.clock == "round_number"):
        return None
    if settings.time_unit:
        number = last * PER_SECOND[settings.time_unit] // PER_SECOND["us"]
        reading = f"Numeric times are Unix times in {settings.time_unit}."
        now = f"With --time-unit {settings.time_unit}, the log ends in {_year(last)}."
    else:
        number, reading = last, "Times are round numbers."
        now = (
            f"Times such as {last} were read as round numbers, in windows, periods and μ versions."
        )
    units = [unit for unit, scale in PER_SECOND.items() if EARLIEST <= number // scale < LATEST]
    likelier = [unit for unit in units if unit != settings.time_unit]
    problem = "".join(
        f"{now}\nThey look like Unix times of {_year(number * 10**6 // PER_SECOND[unit])}."
        f" If they are, pass --time-unit {unit}."
        for unit in likelier
    )
    frame = pl.DataFrame({"unit": likelier}, {"unit": pl.String})
    none = Expectation("likelier_units", frame, rules.row_count(high=0), False, problem)
    return Finding("time_unit", reading, [none])


def _year(tick: int) -> int:
    return (EPOCH + min(max(tick, 0), 250 * 10**15) * TICK).year  # datetime ends in 9999
