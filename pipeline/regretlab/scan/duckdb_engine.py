"""The scan on this machine."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from regretlab.scan.batches import Batch
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, thread_count
from regretlab.warehouse.failures import reading


def scan_batches(db: Database, settings: Settings, batches: Sequence[Batch]) -> Iterator[Batch]:
    """Write each batch's cells, and yield the batch when they are whole."""

    def scan(batch: Batch) -> Batch:
        with reading(batch.locations):
            values = batch.scan_values()
            db.write_parquet("scan/batch_cells", batch.cells, duplicates=settings.id, **values)
        return batch

    # DuckDB gives a row group to one thread, and a day's file is often one row group.
    pool = ThreadPoolExecutor(thread_count(settings))
    try:
        yield from pool.map(scan, batches)
    finally:
        pool.shutdown(cancel_futures=True)
