"""Whether every file among the inputs was read."""

from collections.abc import Sequence

import polars as pl

from regretlab.domain.log import Log
from regretlab.domain.skipped import SkippedFile
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding
from regretlab.messages.wording import counted, printable

FILES_NAMED = 10  # for each reason


@check(15)
def input_files(opened_log: Log, skipped_files: list[SkippedFile]) -> Finding:
    skipped = [file for file in skipped_files if not file.routine]
    reasons = dict.fromkeys(file.reason for file in skipped)
    # The report takes the first line for a headline.
    problems = [f"Skipped {len(skipped):,} files among the inputs."] if len(reasons) > 1 else []
    for reason in reasons:
        paths = [printable(file.path) for file in skipped if file.reason == reason]
        problems += [f"Skipped {counted(len(paths), 'file')} {reason}.", *_first(paths)]
    if skipped:
        problems.append("If they hold rows, name each, or convert it. If not, move them away.")
    problems += _first(opened_log.warnings)
    doubts = pl.DataFrame({"doubt": [*map(str, skipped), *opened_log.warnings]}, {"doubt": str})
    rule = rules.row_count(high=0)
    message = f"The log has {counted(len(opened_log.files), 'file')}, and none was skipped."
    if dead := len(skipped_files) - len(skipped):
        message += f" Left out: {counted(dead, 'file')} that a table has replaced or deleted."
    expectation = Expectation("files_in_doubt", doubts, rule, False, "\n".join(problems))
    return Finding("input_files", message, [expectation])


def _first(lines: Sequence[str]) -> list[str]:
    rest = len(lines) - FILES_NAMED
    return [*lines[:FILES_NAMED], *([f"and {rest:,} more"] if rest > 0 else [])]
