"""Opens a published run, read-only."""

import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import duckdb
import pyarrow as pa

from regretlab.checks import Check
from regretlab.errors import InputError
from regretlab.messages.wording import counted
from regretlab.settings import typed_path
from regretlab.warehouse.database import (
    FILE_NAME,
    FORMAT_VERSION,
    OFFLINE,
    Database,
    Row,
    Scope,
    attach_warehouse,
    warehouse_cursor,
)
from regretlab.warehouse.templates import FOLDERS, identifier, render

ONE_QUERY = "A published run is read-only. Give one SELECT statement."
# PIVOT counts as several statements.
QUERIES = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.MULTI)
# Each is an empty query of the columns that a stored run may lack, or of a whole table.
_ADDED = {file.name.removesuffix(".sql") for file in (FOLDERS["upgrades"] / "added").iterdir()}

logger = logging.getLogger(__name__)


class _StoredTables(Scope):
    """Gives an earlier run today's tables, through the queries in sql/upgrades."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, facts: Row) -> None:
        self._connection, self._facts = connection, facts

    def has(self, table: str) -> bool:
        return table in self._names

    def read(self, table: str, query: str) -> str:
        if not self._facts:  # they are being read
            return f"main.{table}"
        stored = self._as_stored(table)
        if table not in _ADDED:
            return stored or f"work.{table}"
        added = render(f"upgrades/added/{table}")
        return f"(FROM {stored} UNION ALL BY NAME (\n{added}\n))" if stored else f"(\n{added}\n)"

    def _as_stored(self, table: str) -> str | None:
        if self._facts["format_version"] == 1:
            db = Database(self._connection, self)
            upgrade = db.sql("upgrades/format_1", table=table, is_stored=self.has(table))
            if upgrade.strip():
                return f"(\n{upgrade}\n)"
        return self._names.get(table)

    @cached_property
    def _names(self) -> dict[str, str]:
        rows = sorted(Database(self._connection).rows("read/tables"), key=itemgetter("is_public"))
        return {
            row["name"]: f"{'main' if row['is_public'] else 'work'}.{row['name']}" for row in rows
        }


class _NewTables(_StoredTables):
    """Those of the job that is writing them, which lack no column."""

    def read(self, table: str, query: str) -> str:
        return self._names.get(table) or super().read(table, query)


class PublishedRun:
    """`facts` is the one row of the table `run`. No connection is held between calls."""

    def __init__(
        self, path: str | os.PathLike[str], writer: duckdb.DuckDBPyConnection | None = None
    ) -> None:
        """`path` is an output folder, whose latest run is meant, a run's folder, or its file.

        The job that wrote the file passes its connection, which is quicker than a new one.
        """
        self._writer = writer
        self.file = _find_warehouse(typed_path(path))
        self.folder = self.file.parent
        self.facts: Row = {}
        with self.connect() as db:
            try:
                self.facts = db.row("run")
            except duckdb.CatalogException:
                raise InputError(f"{self.file} was not written by regretlab.") from None
        if self.facts["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.file} has format version {self.facts['format_version']}, and this"
                f" regretlab reads up to {FORMAT_VERSION}. Upgrade regretlab."
            )

    @contextmanager
    def connect(self) -> Iterator[Database]:
        if self._writer:
            with warehouse_cursor(self._writer) as cursor:
                yield Database(cursor, _NewTables(cursor, self.facts))
            return
        # Attaching, unlike opening, works beside the caller's own connection to the same file.
        with tempfile.TemporaryDirectory(prefix="regretlab-") as spill:
            config = OFFLINE | {
                "temp_directory": spill,
                "TimeZone": self.facts.get("timezone", "UTC"),
                # Otherwise Ctrl-C waits for any task that another thread has begun.
                "scheduler_process_partial": True,
            }
            with duckdb.connect(config=config) as connection:
                db = Database(connection, _StoredTables(connection, self.facts))
                try:
                    attach_warehouse(connection, self.file, "READ_ONLY")
                except duckdb.Error as error:
                    raise _cannot_open(self.file, error) from None
                yield db

    def checks(self) -> list[Check]:
        with self.connect() as db:
            return [Check(**row) for row in db.rows("checks")]

    def table_names(self, *, views: bool = True) -> list[str]:
        with self.connect() as db:
            return _public_names(db, views=views)

    @contextmanager
    def query(self, sql: str, *, distinct_names: bool = False) -> Iterator[pa.RecordBatchReader]:
        """Stream the result of one SELECT statement."""
        with self.connect() as db:
            try:
                kinds = [statement.type for statement in db.connection.extract_statements(sql)]
                if len(kinds) != 1 or kinds[0] not in QUERIES:
                    raise InputError(ONE_QUERY)
                if db.row("read/reads_rounds", sql=sql)["reads_rounds"]:
                    self._warn_about_rounds(db)
                yield _with_portable_types(db.connection.sql(sql), distinct_names).to_arrow_reader()
            except OverflowError:
                raise InputError("A time in the result is out of range. Cast it to text.") from None
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                if getattr(error, "errno", None):  # the caller's own output failed
                    raise
                raise InputError(f"The query failed. {error}{self._hint(str(error))}") from None

    def _warn_about_rounds(self, db: Database) -> None:
        if self.facts["rounds_storage"] != "view":
            return
        changed = [row["file"] for row in db.rows("inputs") if _has_changed(row)]
        if changed:
            logger.warning(
                "`rounds` and `regret_curve` read the logs, and %s changed or vanished since this"
                " run, such as %s. They may disagree with the other tables; run again.",
                counted(len(changed), "file"),
                changed[0],
            )

    def _hint(self, error: str) -> str:
        if self.facts["rounds_storage"] == "none" and re.search(
            "name (rounds|regret_curve) ", error
        ):
            return "\nThis run keeps no single rounds. Run again with --rounds stored."
        return ""


def _public_names(db: Database, *, views: bool = True) -> list[str]:
    public = (row for row in db.rows("read/tables") if row["is_public"])
    return [row["name"] for row in public if views or not row["is_view"]]


def _with_portable_types(
    result: duckdb.DuckDBPyRelation | None, distinct_names: bool
) -> duckdb.DuckDBPyRelation:
    """Intervals become text, as neither Polars nor JSON has a type for them."""
    if result is None:
        raise InputError(ONE_QUERY)
    if distinct_names and len(set(result.columns)) < len(result.columns):
        raise InputError("The result repeats a column name. Rename one with AS.")
    if "INTERVAL" not in map(str, result.types):
        return result
    columns = (
        f"#{place}{'::VARCHAR' * (str(kind) == 'INTERVAL')} AS {identifier(name)}"
        for place, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1)
    )
    return result.project(", ".join(columns))


def _find_warehouse(path: Path) -> Path:
    for candidate in (path, path / FILE_NAME, path / "latest" / FILE_NAME):
        if candidate.is_file():
            return candidate.resolve()
    if (path / "gate.json").is_file() or (path / "runs").is_dir():
        raise InputError(f"Nothing was published in {path}. A run's gate.html says why.")
    raise InputError(f"There is no run at {path}. Name the folder that was passed as --out.")


def _cannot_open(file: Path, error: duckdb.Error) -> InputError:
    if "lock" in str(error).lower():
        return InputError(
            f"Another program has {file} open for writing. Close it, and open it read-only there"
            " (duckdb -readonly)."
        )
    return InputError(f"Cannot open {file}: {str(error).splitlines()[0]}")


def _has_changed(stamp: Row) -> bool:
    path = Path(stamp["file"])
    if not path.is_file():
        return True
    status = path.stat()
    modified = datetime(1970, 1, 1) + timedelta(microseconds=status.st_mtime_ns // 1000)
    return (status.st_size, modified) != (stamp["bytes"], stamp["modified_at"])
