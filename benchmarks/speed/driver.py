"""The command, with DuckDB's reads recorded: `python driver.py READS_CSV ARGUMENTS...`.

Its last line of output is the CPU time of this process, which leaves out Spark's Java.
"""

import sys
import time
from typing import Any

import duckdb

from regretlab.cli import main
from regretlab.jobs import intake
from regretlab.warehouse.database import create_database


def recording(*arguments: Any) -> duckdb.DuckDBPyConnection:
    connection = create_database(*arguments)
    query = "CALL enable_logging('FileSystem', storage = 'file', storage_path = ?)"
    connection.execute(query, [sys.argv[1]])
    return connection


if __name__ == "__main__":
    vars(intake)["create_database"] = recording
    try:
        main(sys.argv[2:])
    finally:
        print(time.process_time())
