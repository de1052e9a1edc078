"""The scan on this machine."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from regretlab.scan.batches import Batch
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows
from regretlab.warehouse.machine import thread_count


def write_batches(
    db: Database, settings: Settings, query: str, batches: Sequence[Batch], **shared: object
) -> Iterator[Batch]:
    """Write each batch's cells, and yield the batch when they are whole."""

    def scan(batch: Batch, select: str) -> Batch:
        with reading_rows(batch.files):
            db.copy_to_parquet(select, batch.cells)
        return batch

    # DuckDB gives a row group to one thread, and a day's file is often one row group.
    pool = ThreadPoolExecutor(thread_count(settings))
    futures: list[Future[Batch]] = []
    try:
        for batch in batches:
            # Rendering builds the tables that a query reads, so it stays on this thread.
            select = db.sql(query, joined=True, **(shared | batch.scan_values()))
            futures.append(pool.submit(scan, batch, select))
        yield from (future.result() for future in futures)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while running := [future for future in futures if not future.done()]:
            db.interrupt()  # again and again, since a query may be only just starting
            wait(running, timeout=0.1)
