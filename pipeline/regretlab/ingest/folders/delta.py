"""Delta tables, at their latest version. The deltalake library replays the log."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa

from regretlab.errors import InputError
from regretlab.ingest.files import Store, TableEntry, concurrently
from regretlab.ingest.folders import LiveFiles, TableFormat

if TYPE_CHECKING:
    from deltalake import DeltaTable

SIGN = "_delta_log"
# Reader features under which a live file still means what it says. The last two are checked.
HONOURED = {
    *("timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening", "variantType"),
    *("columnMapping", "deletionVectors"),
}


def _live_files(store: Store, folder: str) -> LiveFiles:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            f"{folder} is a Delta table. To read it, run: pip install 'regretlab[delta]'"
        ) from None
    try:
        with _on_disk(store, folder) as local:
            return _entries(DeltaTable(Path(local).as_uri()), folder)
    except (DeltaError, OSError, ValueError, KeyError) as error:
        raise InputError(
            f"Cannot read the log of the Delta table {folder}: {str(error).splitlines()[0]}\n"
            "  Without it, deleted and replaced rows would count. Export the table to Parquet."
        ) from None


@contextmanager
def _on_disk(store: Store, folder: str) -> Iterator[str]:
    """A remote log is copied from its last checkpoint on, so that one S3 client reads it all."""
    if "://" not in folder:
        yield folder
        return
    log = f"{folder}/{SIGN}"
    names = store.names(log)
    first = 0
    if "_last_checkpoint" in names:
        first = json.loads(store.read(f"{log}/_last_checkpoint"))["version"]
    names = [name for name in names if name[:20].isdigit() and int(name[:20]) >= first]
    names += [f"_sidecars/{name}" for name in store.names(f"{log}/_sidecars")]
    with TemporaryDirectory(prefix="regretlab-") as local:
        copy = Path(local, SIGN)
        (copy / "_sidecars").mkdir(parents=True)
        concurrently(lambda name: (copy / name).write_bytes(store.read(f"{log}/{name}")), names)
        yield local


def _entries(table: "DeltaTable", folder: str) -> LiveFiles:
    def refuse(feature: str, remedy: str = "") -> InputError:
        return InputError(
            f"The Delta table {folder} uses {feature}, which regretlab cannot honour."
            f" {remedy}Export the table to plain Parquet."
        )

    for feature in sorted(set(table.protocol().reader_features or ()) - HONOURED):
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
        partitions = {name: _text(value) for name, value in action.get("partition", {}).items()}
        live[unquote(action["path"])] = TableEntry(partitions, instants)
    return live


def _text(value: Any) -> str | None:
    """As a folder's name would spell it."""
    if value is None:
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)


TABLE = TableFormat("Delta table", SIGN, _live_files)
