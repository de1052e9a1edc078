"""Folders that hold a table, such as Delta's, whose own log says which of their files count."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from regretlab.errors import InputError
from regretlab.ingest.input_file import LiveFiles
from regretlab.ingest.stores import Store
from regretlab.ingest.table_formats.spark_commits import STREAM_LOG, databricks_files, stream_files

ICEBERG_METADATA = re.compile(
    r"version-hint\.text|v?\d+(-[0-9a-f-]+)?(\.gz)?\.metadata\.json(\.gz)?"
)
SPARK_PART = re.compile(r"(?s)part-.*")


@dataclass(frozen=True)
class TableFormat:
    """`live_files` gets a folder that holds `sign`, and gives None if that is a coincidence."""

    name: str
    sign: str
    live_files: Callable[[Store, str], LiveFiles | None]
    data_names: re.Pattern[str] = re.compile(r"(?s).*\.parquet")
    keeps_dead_files: bool = True  # if not, a file that the log lacks deserves a warning
    bookkeeping: str = ""  # a pattern for its own files that are not hidden


@dataclass(frozen=True)
class Table:
    folder: str
    format: TableFormat
    live: LiveFiles

    def path(self, name: str) -> str:
        """A live file that lies outside the folder goes by its whole path."""
        return name if name.startswith("/") or "://" in name else f"{self.folder}/{name}"


def table_at(store: Store, folder: str) -> Table | None:
    for kind in TABLE_FORMATS:
        if store.exists(f"{folder}/{kind.sign}"):
            live = kind.live_files(store, folder)
            if live is not None:
                return Table(folder, kind, live)
    return None


def commits_at(store: Store, folder: str) -> Table | None:
    """Databricks marks each folder for itself, and says nothing of those below it."""
    live = databricks_files(store, folder)
    return None if live is None else Table(folder, DATABRICKS, live)


def table_of_metadata(store: Store, path: str) -> Table | None:
    """The Iceberg table as one of its metadata files has it, if the path is such a file."""
    if not path.removesuffix(".gz").endswith(".metadata.json"):
        return None
    return Table(path, ICEBERG, _iceberg(path).files_of(store, store.resolve(path)))


def _delta_files(store: Store, folder: str) -> LiveFiles:
    reader = _reader("delta", "deltalake", f"{folder} is a Delta table")
    live: LiveFiles = reader.live_files(store, folder)
    return live


def _iceberg_files(store: Store, folder: str) -> LiveFiles | None:
    if not any(map(ICEBERG_METADATA.fullmatch, store.names(f"{folder}/metadata"))):
        return None
    live: LiveFiles = _iceberg(folder).live_files(store, folder)
    return live


def _iceberg(path: str) -> Any:
    return _reader("iceberg", "pyiceberg", f"{path} is an Iceberg table")


def _reader(extra: str, library: str, finding: str) -> Any:
    try:
        import_module(library)
        return import_module(f"regretlab.ingest.table_formats.{extra}")
    except ImportError:
        raise InputError(f"{finding}. To read it, run: pip install 'regretlab[{extra}]'") from None


def _refuse_hudi(store: Store, folder: str) -> None:
    raise InputError(
        f"{folder} is a Hudi table, whose folder also holds deleted and replaced rows."
        " Export it to plain Parquet, Delta or Iceberg first."
    )


ICEBERG = TableFormat(
    "an Iceberg table", "metadata", _iceberg_files, bookkeeping=r"metadata/.*|.*\.puffin"
)
DATABRICKS = TableFormat("a Databricks folder", "_started_", databricks_files, SPARK_PART)
TABLE_FORMATS = (
    TableFormat(
        "a Delta table",
        "_delta_log",
        _delta_files,
        bookkeeping=r".*deletion_vector_.*\.bin|metadata/.*",
    ),
    TableFormat("a Hudi table", ".hoodie", _refuse_hudi),
    ICEBERG,
    TableFormat("a Spark stream", STREAM_LOG, stream_files, SPARK_PART, keeps_dead_files=False),
)
