"""Accounts for every row, and fetches examples of those that cannot be scored."""

import math

import pyarrow as pa

from regretlab.checks import Fault
from regretlab.domain.ledger import Ledger, Reject
from regretlab.domain.log import Log, by_layout
from regretlab.messages.wording import quoted
from regretlab.scan.batches import Batch
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

EXAMPLES = 20  # for each reason
BATCHES_SEARCHED = 5

REJECT_COLUMNS = {
    "file": pa.string(),
    "file_row": pa.int64(),
    "reason": pa.string(),
    "detail": pa.string(),
}


@step(
    reads=["cells/fault_counts", "cells/rows_outside", "scan/examples"],
    makes={"rejected_rounds": "main"},
    stage="Checking rows",
)
def ledger(db: Database, log: Log, batches: list[Batch]) -> Ledger:
    """Cells say which batches hold bad rows, so few files are read again for examples."""
    counts = {row["fault"]: row for row in db.rows("cells/fault_counts")}
    rounds = counts.pop(0)["rounds"] if 0 in counts else 0
    examples = []
    for fault in map(Fault, sorted(counts)):
        searched = [batches[index] for index in counts[fault]["batches"][:BATCHES_SEARCHED]]
        files = [file for batch in searched for file in batch.files]
        with reading_rows(files):
            rows = db.rows(
                "scan/examples", layouts=by_layout(files), fault=fault.value, most=EXAMPLES
            )
        examples += [Reject(r["file"], r["file_row"], fault.name, _detail(r, fault)) for r in rows]
    db.store_rows("rejected_rounds", map(vars, examples), REJECT_COLUMNS)
    scanned = {file.path for batch in batches for file in batch.files}
    # A file is left unscanned only where its times all lie outside the period.
    before_scan = sum(file.filtered if file.path in scanned else file.rows for file in log.filled)
    return Ledger(
        rows_read=log.rows,
        rounds=rounds,
        rows_filtered=before_scan + db.row("cells/rows_outside")["rows"],
        rejected={Fault(fault): row["rounds"] for fault, row in counts.items()},
        examples=examples,
        files_scanned=sum(len(batch.files) for batch in batches if not batch.cached),
        files_cached=sum(len(batch.files) for batch in batches if batch.cached),
        batch_files=[batch.files[0].location for batch in batches],
    )


def _detail(row: Row, fault: Fault) -> str:
    match fault:
        case Fault.required_values:
            return row["problem"] or _what_is_missing(row)
        case Fault.reward_bounds:
            return f"reward {row['reward']}"
        case Fault.weights:
            return _value("weight", row["weight_text"], "is not a number above 0")
        case Fault.availability:
            return f"action {quoted(row['action'])} is not on offer"
        case Fault.oracle_coverage:
            return f"context {quoted(row['context'])}, action {quoted(row['action'])}"
        case Fault.duplicates:
            return f"id {quoted(row['id'])}"
        case Fault.propensities:
            return _value("propensity", row["propensity_text"], "is not above 0 and at most 1")
        case Fault.candidates:
            if text := row.get("target_probability_text"):
                return _value("the target's probability", text, "is not from 0 to 1")
            return "the target's choice is missing"


def _what_is_missing(row: Row) -> str:
    if row["reward"] is None:
        return _value("reward", row["reward_text"], "is not a plain number such as 1250 or 0.5")
    if not math.isfinite(row["reward"]):
        return "reward is NaN" if math.isnan(row["reward"]) else "reward is infinite"
    if row["tick"] is None:
        problem = "is not a time such as 2026-03-01 12:00:00+01:00, or a whole round number"
        return _value("time", row["time_text"], problem)
    blank = next(name for name in ("context", "action", "policy", "segment") if row[name] is None)
    return f"{blank} is missing"


def _value(name: str, text: str | None, problem: str) -> str:
    return f"{name} {quoted(text)} {problem}" if text and text.strip() else f"{name} is missing"
