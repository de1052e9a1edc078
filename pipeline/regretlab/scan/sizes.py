"""Refuses a log with more distinct labels than the stated limits."""

from collections.abc import Sequence

from regretlab.domain import limits
from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.errors import InputError
from regretlab.messages.wording import listed
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows

GLANCE_ROWS, EARLY_ROWS = limits.PAIRS // 20, 2 * limits.PAIRS


def refuse_early(db: Database, log: Log, files: Sequence[LogFile]) -> None:
    """Look at the start of a long log, so that an id in the context costs seconds, not hours."""
    if sum(file.rows for file in files) < 3 * EARLY_ROWS or log.clock == "file_order":
        return
    first: list[LogFile] = []
    rows = 0
    for file in files:
        first.append(file)
        if (rows := rows + file.rows) >= EARLY_ROWS:
            break
    with reading_rows(first):
        glance = db.row("scan/early_pairs", layouts=by_layout(first), rows=GLANCE_ROWS)
        if glance["labels"] > GLANCE_ROWS / 10:
            found = db.row("scan/early_pairs", layouts=by_layout(first), rows=EARLY_ROWS)
            require_few_pairs(log, found["pairs"])


def require_few_pairs(log: Log, pairs: int) -> None:
    if pairs > limits.PAIRS:
        raise InputError(
            f"The log has at least {pairs:,} distinct (context, action) pairs; the limit is"
            f" {limits.PAIRS:,}. Is an id or a measurement in the context"
            f" ({listed(log.context) or 'none'}) or the action? Pass a user id as --unit, and bin"
            " a measurement under [derive] in a config file."
        )


def require_few_groups(policies: int, segments: int) -> None:
    for option, plural, found, most in (
        ("--policy", "policies", policies, limits.POLICIES),
        ("--segment", "segments", segments, limits.SEGMENTS),
    ):
        if found > most:
            raise InputError(
                f"The log has {found:,} {plural}; the limit is {most:,}. Check that {option} names"
                " the right column, or group its values under [derive] in a config file."
            )
