"""Where the queries over a log's rows run. Steps take it as the value `engine`."""

from collections.abc import Iterator, Sequence

from regretlab.domain.log import Log, LogFile
from regretlab.scan import duckdb_engine
from regretlab.scan.batches import Batch
from regretlab.settings import Settings
from regretlab.warehouse.database import Database


class Engine:
    """The job's own DuckDB. `scan/spark` has the other engine."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def admit(self, db: Database, log: Log) -> None:
        """Refuse a log that the engine cannot read, before any work is done on it."""

    def on(self, db: Database, files: Sequence[LogFile] = ()) -> Database:
        """`db` with its queries run by the engine. `files` are those that their `layouts` name."""
        return db

    def write_batches(
        self, db: Database, query: str, batches: Sequence[Batch], **values: object
    ) -> Iterator[Batch]:
        """Write the query's result for each batch, and yield the batch when that is whole."""
        return duckdb_engine.write_batches(db, self.settings, query, batches, **values)
