"""A DuckDB connection that runs the queries in sql/ by name."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import duckdb
import pyarrow as pa
from numpy.typing import NDArray

from regretlab.settings import Settings
from regretlab.warehouse.templates import literal, render

# main is public, work is kept for the public views and macros, and temp ends with the job.
Schema = Literal["main", "work", "temp"]
Row = dict[str, Any]

FILE_NAME = "regret.duckdb"
FORMAT_VERSION = 1
OFFLINE = {"autoinstall_known_extensions": False}


class Database:
    """`shared` holds the template values that every query sees."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self.shared: dict[str, object] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.connection.close()

    def sql(self, query: str, /, **values: object) -> str:
        return render(query, **(self.shared | values))

    def build(
        self, query: str, schema: Schema = "temp", /, *, view: bool = False, **values: object
    ) -> None:
        """Make the table, or the view, that the query's file is named for."""
        self._create(query.rpartition("/")[2], schema, self.sql(query, **values), view=view)

    def build_in_parts(self, query: str, schema: Schema, parts: Sequence[Row]) -> None:
        """Make the table from one run of the query for each set of values in `parts`."""
        self.build(query, schema, **parts[0])
        for part in parts[1:]:
            table = f"{schema}.{query.rpartition('/')[2]}"
            self.connection.execute(f"INSERT INTO {table}\n{self.sql(query, **part)}")

    def store(self, name: str, table: pa.Table, schema: Schema = "temp") -> None:
        self.connection.register("incoming", table)
        self._create(name, schema, "FROM incoming")
        self.connection.unregister("incoming")

    def store_rows(
        self,
        name: str,
        rows: Iterable[Mapping[str, object]],
        columns: Mapping[str, pa.DataType],
        schema: Schema = "temp",
    ) -> None:
        self.store(name, pa.Table.from_pylist(list(rows), pa.schema(columns)), schema)

    def rows(self, query: str, /, **values: object) -> list[Row]:
        result = self.connection.sql(self.sql(query, **values))
        return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]

    def row(self, query: str, /, **values: object) -> Row:
        (row,) = self.rows(query, **values)
        return row

    def arrays(self, query: str, /, **values: object) -> dict[str, NDArray[Any]]:
        table = self.connection.sql(self.sql(query, **values)).to_arrow_table()
        return {name: table[name].to_numpy() for name in table.column_names}

    def write_parquet(self, query: str, path: Path, /, **values: object) -> None:
        """Safe to call from several threads, but it sees no temporary table."""
        with self.connection.cursor() as cursor:
            select = self.sql(query, **values)
            cursor.execute(f"COPY (\n{select}\n) TO {literal(str(path))} (FORMAT parquet)")

    def _create(self, name: str, schema: Schema, select: str, *, view: bool = False) -> None:
        kind = "VIEW" if view else "TABLE"
        target = f"TEMP {kind} {name}" if schema == "temp" else f"{kind} {schema}.{name}"
        try:
            self.connection.execute(f"CREATE OR REPLACE {target} AS\n{select}")
        except duckdb.Error as error:
            error.add_note(f"While building the table {name}.")
            raise


def thread_count(settings: Settings) -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or usable or 1


def create_database(folder: Path, spill: Path, settings: Settings) -> Database:
    """A new warehouse in `folder`, in the storage format that DuckDB 1.1 can open."""
    threads = thread_count(settings)
    config: dict[str, Any] = OFFLINE | {
        "storage_compatibility_version": "v1.0.0",
        "temp_directory": str(spill),
        "threads": threads,
        "memory_limit": settings.memory_limit or f"{max(1000, 300 * threads)}MB",
        "TimeZone": settings.timezone,
    }
    connection = duckdb.connect(folder / FILE_NAME, config=config)
    connection.execute("SET enable_progress_bar = false; CREATE SCHEMA work")
    return Database(connection)
