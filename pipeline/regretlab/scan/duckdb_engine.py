"""The scan on this machine."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from regretlab.scan.batches import Batch
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows
from regretlab.warehouse.machine import thread_count


def write_batches(
    db: Database, settings: Settings, query: str, batches: Sequence[Batch], **shared: object
) -> Iterator[Batch]:
    """Write each batch's cells, and yield the batch when they are whole."""

    def scan(batch: Batch) -> Batch:
        with reading_rows(batch.files):
            values = shared | batch.scan_values()
            db.write_parquet(query, batch.cells, joined=True, **values)
        return batch

    # DuckDB gives a row group to one thread, and a day's file is often one row group.
    pool = ThreadPoolExecutor(thread_count(settings))
    futures = [pool.submit(scan, batch) for batch in batches]
    try:
        yield from (future.result() for future in futures)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while running := [future for future in futures if not future.done()]:
            db.interrupt()  # again and again, since a query may be only just starting
            wait(running, timeout=0.1)
