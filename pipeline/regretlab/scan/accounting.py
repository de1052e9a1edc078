"""Accounts for every row, and fetches examples of those that cannot be scored."""

from bisect import bisect_left
from itertools import accumulate

import pyarrow as pa

from regretlab.checks import Fault
from regretlab.domain.ledger import Ledger, Reject
from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.scan.batches import Batch, files_of
from regretlab.scan.explanations import explain
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

EXAMPLES = 20  # for each reason
FILES_SEARCHED = 5
TO_SPARE = 4  # times the rows that should hold the examples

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
        affected = [batches[index] for index in counts[fault]["batches"]]
        rows = _first_rows(db, fault, affected, counts[fault]["by_batch"])
        examples += [Reject(r["file"], r["file_row"], fault.name, explain(r, fault)) for r in rows]
    db.store_rows("rejected_rounds", map(vars, examples), REJECT_COLUMNS)
    scanned = {file.path for file in files_of(batches)}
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


def _first_rows(db: Database, fault: Fault, batches: list[Batch], counts: list[int]) -> list[Row]:
    """Each search reads more than the last. The counts only guess, since a row may be many."""
    enough = min(bisect_left([*accumulate(counts)], EXAMPLES) + 1, FILES_SEARCHED)
    searches: list[tuple[list[LogFile], int | None]] = [(files_of(batches[:enough]), None)]
    first, *others = searches[0][0]
    if not others and (last_row := first.rows * TO_SPARE * EXAMPLES // counts[0]) < first.rows:
        searches.insert(0, ([first], last_row))
    if batches[enough:FILES_SEARCHED]:
        searches.append((files_of(batches[:FILES_SEARCHED]), None))
    for files, last in searches:
        if len(rows := _examples(db, fault, files, last)) == EXAMPLES:
            break
    # The files of another batch may lie among those of one that was searched.
    earlier = [one for one in files_of(batches) if rows and one.location <= rows[-1]["file"]]
    return rows if {*earlier} <= {*files} else _examples(db, fault, earlier)


def _examples(
    db: Database, fault: Fault, files: list[LogFile], last_row: int | None = None
) -> list[Row]:
    values = {"fault": fault.value, "most": EXAMPLES, "last_row": last_row}
    with reading_rows(files):
        rows = db.rows("scan/examples", layouts=by_layout(files), **values)
    first_files = [*dict.fromkeys(row["file"] for row in rows)][:FILES_SEARCHED]
    return [row for row in rows if row["file"] in first_files]
