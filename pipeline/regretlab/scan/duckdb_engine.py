"""The scan on this machine."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from regretlab.scan.batches import Batch
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows
from regretlab.warehouse.machine import thread_count


def scan_batches(db: Database, settings: Settings, batches: Sequence[Batch]) -> Iterator[Batch]:
    """Write each batch's cells, and yield the batch when they are whole."""

    def scan(batch: Batch) -> Batch:
        with reading_rows(batch.files):
            values = batch.scan_values()
            db.write_parquet("scan/batch_cells", batch.cells, joined=True, **values)
        return batch

    # DuckDB gives a row group to one thread, and a day's file is often one row group.
    pool = ThreadPoolExecutor(thread_count(settings))
    try:
        yield from pool.map(scan, batches)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        db.interrupt()
        pool.shutdown()
