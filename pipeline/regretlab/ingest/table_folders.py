"""Folders that hold a table, such as Delta's, whose own log says which of their files count."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa

from regretlab.errors import InputError
from regretlab.ingest.input_file import TableEntry
from regretlab.ingest.stores import Store, concurrently

if TYPE_CHECKING:
    from deltalake import DeltaTable

LiveFiles = Mapping[str, TableEntry | None]  # by path within the table's folder

DELTA_LOG = "_delta_log"
STREAM_LOG = "_spark_metadata"
ICEBERG_METADATA = re.compile(
    r"version-hint\.text|(v\d+|\d+-[0-9a-f-]+)(\.gz)?\.metadata\.json(\.gz)?"
)
# Reader features under which a live file still means what it says. The last two are checked.
DELTA_FEATURES = {
    *("timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening", "variantType"),
    *("columnMapping", "deletionVectors"),
}


@dataclass(frozen=True)
class TableFormat:
    """`live_files` gets a folder that holds `sign`, and gives None if that is a coincidence."""

    name: str
    sign: str
    live_files: Callable[[Store, str], LiveFiles | None]
    data_names: re.Pattern[str] = re.compile(r"(?s).*\.parquet")
    keeps_dead_files: bool = True  # if not, a file that the log lacks deserves a warning


@dataclass(frozen=True)
class Table:
    folder: str
    format: TableFormat
    live: LiveFiles


def table_at(store: Store, folder: str) -> Table | None:
    for kind in TABLE_FORMATS:
        if store.exists(f"{folder}/{kind.sign}"):
            live = kind.live_files(store, folder)
            if live is not None:
                return Table(folder, kind, live)
    return None


def _delta_files(store: Store, folder: str) -> LiveFiles:
    """Those of the latest version. The deltalake library replays the log."""
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            f"{folder} is a Delta table. To read it, run: pip install 'regretlab[delta]'"
        ) from None
    try:
        with _delta_log_on_disk(store, folder) as local:
            return _delta_entries(DeltaTable(Path(local).as_uri()), folder)
    except (DeltaError, OSError, ValueError, KeyError) as error:
        raise InputError(
            f"Cannot read the log of the Delta table {folder}: {str(error).splitlines()[0]}\n"
            "  Without it, deleted and replaced rows would count. Export the table to Parquet."
        ) from None


@contextmanager
def _delta_log_on_disk(store: Store, folder: str) -> Iterator[str]:
    """A remote log is copied from its last checkpoint on, so that one S3 client reads it all."""
    if "://" not in folder:
        yield folder
        return
    log = f"{folder}/{DELTA_LOG}"
    names = store.names(log)
    first = 0
    if "_last_checkpoint" in names:
        first = json.loads(store.read(f"{log}/_last_checkpoint"))["version"]
    names = [name for name in names if name[:20].isdigit() and int(name[:20]) >= first]
    names += [f"_sidecars/{name}" for name in store.names(f"{log}/_sidecars")]
    with TemporaryDirectory(prefix="regretlab-") as local:
        copy = Path(local, DELTA_LOG)
        (copy / "_sidecars").mkdir(parents=True)
        concurrently(lambda name: (copy / name).write_bytes(store.read(f"{log}/{name}")), names)
        yield local


def _delta_entries(table: "DeltaTable", folder: str) -> LiveFiles:
    def refuse(feature: str, remedy: str = "") -> InputError:
        return InputError(
            f"The Delta table {folder} uses {feature}, which regretlab cannot honour."
            f" {remedy}Export the table to plain Parquet."
        )

    for feature in sorted(set(table.protocol().reader_features or ()) - DELTA_FEATURES):
        raise refuse(f"the feature {feature}")
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        raise refuse("column mapping")
    added = pa.table(table.get_add_actions())
    fields = json.loads(table.schema().to_json())["fields"]
    instants = [field["name"] for field in fields if field["type"] == "timestamp"]
    needed = {"path", "partition", "deletion_vector"}.intersection(added.column_names)
    live = {}
    for action in added.select(list(needed)).to_pylist():
        if action.get("deletion_vector"):
            raise refuse("deletion vectors", "REORG TABLE … APPLY (PURGE) removes them. Or: ")
        if "://" in action["path"] or action["path"].startswith(("/", "file:")):
            raise refuse("files in another folder, as a shallow clone does")
        partitions = {
            name: _partition_text(value) for name, value in action.get("partition", {}).items()
        }
        live[unquote(action["path"])] = TableEntry(partitions, instants)
    return live


def _partition_text(value: Any) -> str | None:
    """As a folder's name would give it."""
    if value is None:
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)


def _stream_files(store: Store, folder: str) -> LiveFiles:
    """Those that Spark's structured streaming committed. A failed task leaves its own behind.

    Each batch lists its files, and a compact one lists those of all earlier batches too.
    """
    names = store.names(f"{folder}/{STREAM_LOG}")
    batches = {int(m[1]): m[0] for name in names if (m := re.fullmatch(r"(\d+)(\.compact)?", name))}
    first = max((number for number in batches if batches[number].endswith("compact")), default=0)
    needed = range(first, max(batches, default=-1) + 1)
    try:
        logs = concurrently(store.read, [f"{folder}/{STREAM_LOG}/{batches[one]}" for one in needed])
        entries = [json.loads(line) for log in logs for line in log.splitlines()[1:]]
        added = (entry["path"] for entry in entries if entry["action"] == "add")
        return dict.fromkeys(_within(folder, address) for address in added)
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder}/{STREAM_LOG} is damaged or lacks a batch, so it does not say which files the"
            " stream committed. Copy the files that count to another folder."
        ) from None


def _within(folder: str, address: str) -> str:
    """The partition folders and the name, since the whole folder may have been moved."""
    *folders, name = unquote(address).split("/")
    own = folder.rpartition("/")[2]
    partitions = list(takewhile(lambda part: "=" in part and part != own, reversed(folders)))
    return "/".join([*reversed(partitions), name])


def _refuse_hudi(store: Store, folder: str) -> None:
    raise _unread_table(folder, "a Hudi table")


def _refuse_iceberg(store: Store, folder: str) -> None:
    if any(map(ICEBERG_METADATA.fullmatch, store.names(f"{folder}/metadata"))):
        raise _unread_table(folder, "an Iceberg table")


def _unread_table(folder: str, kind: str) -> InputError:
    return InputError(
        f"{folder} is {kind}, whose folder also holds deleted and replaced rows."
        " Export it to plain Parquet or to Delta first."
    )


TABLE_FORMATS = (
    TableFormat("Delta table", DELTA_LOG, _delta_files),
    TableFormat("Hudi table", ".hoodie", _refuse_hudi),
    TableFormat("Iceberg table", "metadata", _refuse_iceberg),
    TableFormat(
        "Spark stream",
        STREAM_LOG,
        _stream_files,
        re.compile(r"(?s)part-.*"),
        keeps_dead_files=False,
    ),
)
