"""A DuckDB connection that runs the queries in sql/ by name."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import duckdb
import pyarrow as pa
from numpy.typing import NDArray

from regretlab.settings.engine import EngineSettings
from regretlab.warehouse.machine import memory_limit, thread_count
from regretlab.warehouse.templates import UNKNOWN, literal, render

if TYPE_CHECKING:
    import polars as pl

    Content: TypeAlias = pa.Table | pl.DataFrame

Row = dict[str, Any]

WAREHOUSE = "regret"  # its name in SQL
FILE_NAME = f"{WAREHOUSE}.duckdb"
FORMAT_VERSION = 2
SCRATCH = "memory"  # for the tables that end with the job; a TEMP table is for one thread
ERRORS = {name.lower(): getattr(duckdb, name) for name in dir(duckdb) if name.endswith("Exception")}
UNPACKED = ", COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 256, WRITE_BLOOM_FILTER false"
OFFLINE = {"autoinstall_known_extensions": False}
# A new connection or cursor starts in SCRATCH, and in a notebook it would draw a progress bar.
SESSION = f"USE {WAREHOUSE}; SET enable_progress_bar = false"


class Scope:
    """What the names in a query stand for. This one has no tables and no values."""

    def cursor(self) -> duckdb.DuckDBPyConnection | None:
        """What this thread must use in place of the job's connection, if anything."""

    def new_cursor(self, connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
        """One that finds the scope's tables."""
        return connection.cursor()

    def has(self, table: str) -> bool:
        """Whether a run stored it, as an older release may not have."""
        return False

    def read(self, table: str, query: str) -> str:
        """The SQL for `{{ ref(table) }}`."""
        raise LookupError(f"{query} reads the table {table}, and there is none here.")

    def value(self, name: str) -> object:
        """A template's variable that the caller did not pass."""
        return UNKNOWN

    def making(self, table: str) -> AbstractContextManager[str]:
        """Gives the name under which to create the table."""
        raise LookupError(f"The table {table} cannot be stored here.")

    def keep(self, table: str) -> None:
        """A published view reads this table."""


class Database:
    """A `query` is a file in sql/, such as "scan/spans". A name with no slash is a whole table."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, scope: Scope | None = None) -> None:
        self._connection = connection
        self.scope = scope or Scope()
        self._cursors: set[duckdb.DuckDBPyConnection] = set()

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self.scope.cursor() or self._connection

    def sql(self, query: str, /, **values: object) -> str:
        if "/" not in query:
            return f"FROM {self.scope.read(query, query)}"
        names = {"ref": lambda table: self.scope.read(table, query), "lookup": self.scope.value}
        return render(query, **(names | values))

    def value(self, step: str) -> Any:
        """Another step's value, for when it is needed only under some settings."""
        return self.scope.value(step)

    def rows(self, query: str, /, **values: object) -> list[Row]:
        result = self.connection.execute(self.sql(query, **values))
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def row(self, query: str, /, **values: object) -> Row:
        (row,) = self.rows(query, **values)
        return row

    def arrow(self, query: str, /, **values: object) -> pa.Table:
        return self.connection.sql(self.sql(query, **values)).to_arrow_table()

    def arrays(self, query: str, /, **values: object) -> dict[str, NDArray[Any]]:
        table = self.arrow(query, **values)
        return {name: table[name].to_numpy() for name in table.column_names}

    def frame(self, query: str, /, **values: object) -> pl.DataFrame:
        import polars as pl  # readers of a published run seldom need it

        return pl.DataFrame(self.arrow(query, **values))

    def write_parquet(
        self, query: str, path: Path, /, *, packed: bool = True, **values: object
    ) -> None:
        """Any thread may call this, `stream` and `columns`, once the tables are built."""
        select = self.sql(query, **values)
        with self._cursor() as cursor:
            target = f"{literal(str(path))} (FORMAT parquet{'' if packed else UNPACKED})"
            cursor.execute(f"COPY (\n{select}\n) TO {target}")

    def stream(
        self, query: str, rows: int, given: Mapping[str, pa.Table] = {}, /, **values: object
    ) -> Generator[pa.RecordBatch]:
        """So many rows at a time. The query may read the `given` tables."""
        select = self.sql(query, **values)
        with self._cursor(given) as cursor:
            try:
                yield from cursor.sql(select).to_arrow_reader(rows)
            except OSError as error:  # Arrow passes on only the text of DuckDB's error
                kind = str(error).partition(" Error: ")[0].replace(" ", "") + "Exception"
                raise ERRORS.get(kind.lower(), duckdb.Error)(str(error)) from None

    def columns(
        self, query: str, given: Mapping[str, pa.Table] = {}, /, **values: object
    ) -> list[NDArray[Any]]:
        """As `stream`, for a short result."""
        select = self.sql(query, **values)
        with self._cursor(given) as cursor:
            return [column.to_numpy() for column in cursor.sql(select).to_arrow_table().columns]

    @contextmanager
    def _cursor(self, given: Mapping[str, pa.Table] = {}) -> Iterator[duckdb.DuckDBPyConnection]:
        with self.scope.new_cursor(self.connection) as cursor:
            for name, table in given.items():
                cursor.register(name, table)
            self._cursors.add(cursor)
            try:
                yield cursor
            finally:
                self._cursors.discard(cursor)

    def interrupt(self) -> None:
        """Stop what other threads are doing."""
        for cursor in list(self._cursors):
            with suppress(duckdb.ConnectionException):
                cursor.interrupt()

    def build(self, table: str, query: str, /, *, view: bool = False, **values: object) -> None:
        with self.scope.making(table) as name:

            def read_later(other: str) -> str:
                self.scope.keep(other)
                return self.scope.read(other, query)

            def read_from_scratch(other: str) -> str:
                found = self.scope.read(other, query)
                return found if found.startswith(SCRATCH) else f"{WAREHOUSE}.{found}"

            if view:
                values["ref"] = read_from_scratch if name.startswith(SCRATCH) else read_later
            self._create(name, self.sql(query, **values), "VIEW" if view else "TABLE")

    def store(self, table: str, content: Content, more: Iterable[Content] = ()) -> None:
        """`more` follows a part at a time, so that the whole is never in memory."""
        with self.scope.making(table) as name:
            for number, part in enumerate(chain([content], more)):
                incoming = self.connection.from_arrow(pa.RecordBatchReader.from_stream(part))
                (incoming.insert_into if number else incoming.create)(name)

    def store_rows(
        self, table: str, rows: Iterable[Mapping[str, object]], columns: Mapping[str, pa.DataType]
    ) -> None:
        self.store(table, pa.Table.from_pylist(list(rows), pa.schema(columns)))

    def _create(self, name: str, select: str, kind: str) -> None:
        self.connection.execute(f"CREATE {kind} {name} AS\n{select}")


def attach_warehouse(connection: duckdb.DuckDBPyConnection, file: Path, mode: str) -> None:
    source = literal(str(file))
    connection.execute(f"ATTACH {source} AS {WAREHOUSE} (TYPE duckdb, {mode}); {SESSION}")


def warehouse_cursor(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    cursor = connection.cursor()
    cursor.execute(SESSION)
    return cursor


def create_database(
    folder: Path, spill: Path, settings: EngineSettings, zone: str
) -> duckdb.DuckDBPyConnection:
    """A new warehouse in `folder`, in the storage format that DuckDB 1.1 can open.

    Closing it leaves the file unfinished, since only a job that publishes has a use for it.
    """
    config: dict[str, Any] = OFFLINE | {
        "storage_compatibility_version": "v1.0.0",
        "temp_directory": str(spill),
        "threads": thread_count(settings),
        "memory_limit": memory_limit(settings),
        "scheduler_process_partial": True,  # or a signal waits for the tasks of other threads
        "fsync_mode": "none",  # a draft is flushed once, when it is filed
        "checkpoint_threshold": "1TB",  # or other threads would wait while tables are written
        "TimeZone": zone,
    }
    connection = duckdb.connect(config=config)
    # A draft is never recovered, so it needs no log of its changes.
    attach_warehouse(connection, folder / FILE_NAME, "RECOVERY_MODE no_wal_writes")
    # Grouping ahead of a join is ten times slower where the groups are as many as the rows.
    connection.execute("SET disabled_optimizers = 'partial_aggregate_pushdown'")
    # Packing decimals that never repeat would take a quarter of the writing, and save a seventh.
    connection.execute("SET disabled_compression_methods = 'alprd'")
    connection.execute("PRAGMA disable_checkpoint_on_shutdown; CREATE SCHEMA work")
    return connection
