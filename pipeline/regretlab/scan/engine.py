"""Where the log's rows are read. Steps take it as the value `engine`."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pyarrow as pa

from regretlab.domain.log import Log, LogFile
from regretlab.rounds.blocks import Block
from regretlab.rounds.storage import Stored
from regretlab.scan.batches import Batch
from regretlab.scan.columns import Ranked
from regretlab.scan.encoding import STREAMED_ROWS, blocks_from_arrow
from regretlab.scan.plain_chunks import OutOfOrderError, located
from regretlab.scan.plain_offers import Catalogue
from regretlab.scan.plain_parquet import JOINED, PlainReader, is_plain
from regretlab.settings import Settings
from regretlab.stopping import heed, stop_if_told
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import UnreadableError, reading_rows
from regretlab.warehouse.machine import thread_count

ROUNDS = "scan/batch_rounds"
MOST_STEPS = 3  # at once; each one more costs memory, and Python has one lock for them all


class Engine:
    """This machine. `scan/spark` has the other engine."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._catalogue: Catalogue | None = None

    @property
    def steps_at_once(self) -> int:
        return min(thread_count(self.settings), MOST_STEPS)

    @property
    def parses_units(self) -> bool:
        """Whether the parsed rounds have the column `unit`."""
        return bool(self.settings.unit)

    def admit(self, db: Database, log: Log) -> None:
        """Refuse a log that the engine cannot read, before any work is done on it."""

    def on(self, db: Database, files: Sequence[LogFile] = ()) -> Database:
        """`db` with its queries run by the engine. `files` are those that their `layouts` name."""
        return db

    def write_rounds(self, db: Database, log: Log, batches: Sequence[Batch]) -> Iterator[Batch]:
        """Parse each batch into blocks, and yield the batch when its file is whole."""
        threads = thread_count(self.settings)
        # A thread takes a batch, and the last few share the threads that would be left idle.
        last = [batch.path for batch in batches[len(batches) // threads * threads :]]

        def parse(batch: Batch) -> Batch:
            own = threads // len(last) if batch.path in last else 1
            try:
                if is_plain(batch, log, self.settings):
                    return batch.holding(self._read_plainly(db, log, batch, own), own)
            except (OSError, pa.ArrowException, OutOfOrderError):
                pass  # SQL reads the file, or says what is wrong with it
            return batch.holding(self._read_by_sql(db, log, batch), own)

        def prepare(**values: object) -> None:
            if self.settings.id or self.settings.rewards:
                db.sql(JOINED, **values)
            if self.settings.catalogue and self.settings.has_offer_lists:
                db.sql("scan/open_spellings")
                self._catalogue = Catalogue(db, np.sort(db.arrays("catalogue_editions")["edition"]))
            db.sql(ROUNDS, **values)

        return self.each(db, batches, parse, prepare)

    def offers(
        self, db: Database, batches: Sequence[Batch], ranked: Ranked | None
    ) -> list[list[Stored]]:
        """By batch, the rounds with their offers. An engine may keep just the first in `ranked`."""
        return [batch.stored("offers") for batch in batches]

    def _read_plainly(self, db: Database, log: Log, batch: Batch, threads: int) -> Iterator[Block]:
        propensities, doubted = db.value("has_propensities"), [np.empty(0, np.intp)]
        reader = PlainReader(db, batch, log, self.settings, propensities, self._catalogue)
        for block, left_out in reader.blocks(threads):
            stop_if_told()
            doubted.append(left_out)
            yield block
        if (rows := np.concatenate(doubted)).size:
            yield from self._read_by_sql(db, log, batch, located(batch, rows))

    def _read_by_sql(
        self, db: Database, log: Log, batch: Batch, only: pa.Table | None = None
    ) -> Iterator[Block]:
        given = {} if only is None else {"only_rows": only}
        values = batch.scan_values() | {name: name for name in given}
        return blocks_from_arrow(log, db.stream(ROUNDS, STREAMED_ROWS, given, **values))

    def each(
        self,
        db: Database,
        batches: Sequence[Batch],
        work: Callable[[Batch], Batch],
        prepare: Callable[..., object],
    ) -> Iterator[Batch]:
        """Rendering a query builds the tables that it reads, so `prepare` does on this thread."""

        def explained(batch: Batch) -> Batch:
            try:
                with reading_rows(batch.files):
                    return work(batch)
            except UnreadableError:
                for half in batch.halves():  # so that the error names the one file
                    stop_if_told()
                    explained(half)
                raise

        if not batches:
            return
        prepare(**batches[0].scan_values())
        # DuckDB gives a row group to one thread, and a day's file is often one row group.
        stop = threading.Event()
        pool = ThreadPoolExecutor(thread_count(self.settings), initializer=heed, initargs=(stop,))
        futures = [pool.submit(explained, batch) for batch in batches]
        try:
            yield from (future.result() for future in futures)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            stop.set()
            while running := [future for future in futures if not future.done()]:
                db.interrupt()  # again and again, since a query may be only just starting
                wait(running, timeout=0.1)
