"""Accounts for every row, and fetches examples of those that cannot be scored."""

import pyarrow as pa

from regretlab.checks import Fault
from regretlab.domain.ledger import Ledger, Reject
from regretlab.domain.log import Log, by_layout
from regretlab.scan.batches import Batch
from regretlab.scan.explanations import explain
from regretlab.warehouse.database import Database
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
    reads=["label/fault_counts", "label/rows_outside", "scan/examples"],
    makes={"rejected_rounds": "main"},
)
def ledger(db: Database, log: Log, batches: list[Batch], rows_pending: int) -> Ledger:
    """The counts say which batches hold bad rows, so few files are read again for examples."""
    counts = {row["fault"]: row for row in db.rows("label/fault_counts")}
    rounds = counts.pop(0)["rounds"] if 0 in counts else 0
    examples = []
    for fault in map(Fault, sorted(counts)):
        searched = [batches[index] for index in counts[fault]["batches"][:BATCHES_SEARCHED]]
        files = [file for batch in searched for file in batch.files]
        with reading_rows(files):
            rows = db.rows(
                "scan/examples", layouts=by_layout(files), fault=fault.value, most=EXAMPLES
            )
        examples += [Reject(r["file"], r["file_row"], fault.name, explain(r, fault)) for r in rows]
    db.store_rows("rejected_rounds", map(vars, examples), REJECT_COLUMNS)
    scanned = {file.path for batch in batches for file in batch.files}
    # A file is left unscanned only where its times all lie outside the period.
    before_scan = sum(file.filtered if file.path in scanned else file.rows for file in log.filled)
    return Ledger(
        rows_read=log.rows,
        rounds=rounds,
        rows_filtered=before_scan + db.row("label/rows_outside")["rows"],
        rows_pending=rows_pending,
        rejected={Fault(fault): row["rounds"] for fault, row in counts.items()},
        examples=examples,
        files_scanned=sum(len(batch.files) for batch in batches if not batch.cached),
        files_cached=sum(len(batch.files) for batch in batches if batch.cached),
        batch_files=[batch.files[0].location for batch in batches],
    )
