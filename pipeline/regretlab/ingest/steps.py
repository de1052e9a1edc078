"""The log, described but not yet read."""

import pyarrow as pa

from regretlab.domain.log import Log
from regretlab.domain.skipped import SkippedFile
from regretlab.ingest.logs import Listing, open_log
from regretlab.ingest.storage import Finder
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step


@step()
def opened_log(db: Database, cache: Cache, listing: Listing) -> Log:
    return open_log(db, listing, cache)


@step()
def skipped_files(listing: Listing) -> list[SkippedFile]:
    """Those among the logs, and then those in the folders of the other inputs."""
    return [*listing.skipped, *Finder().skipped_at(listing.settings.other_inputs)]


@step(makes={"log_files": "lookup"})
def list_log_files(db: Database, opened_log: Log) -> None:
    files = opened_log.files
    columns = {
        "path": pa.array([file.path for file in files], pa.string()),
        "file": pa.array([file.location for file in files], pa.string()),
        "rows": pa.array([file.rows for file in files], pa.int64()),
        "bytes": pa.array([file.size for file in files], pa.int64()),
        "modified": pa.array([file.modified for file in files], pa.int64()),
    }
    db.store("log_files", pa.table(columns))
