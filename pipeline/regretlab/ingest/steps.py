"""The log, described but not yet read."""

from pathlib import Path

import pyarrow as pa

from regretlab.domain.log import Log
from regretlab.ingest.logs import open_log
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.output import Output


@step(stage="Opening the logs")
def opened_log(db: Database, settings: Settings, cache: Cache, output: Output) -> Log:
    others = (Path(path).expanduser().resolve() for path in settings.other_inputs)
    return open_log(db, settings, cache, [output.runs, output.cache, *others])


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
