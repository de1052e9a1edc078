"""Delta tables. The deltalake library replays the log."""

import base64
import json
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote
from uuid import UUID

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from pyroaring import BitMap64

from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.ingest.input_file import FIELD_ID, Deletions, LiveFiles, TableEntry
from regretlab.ingest.stores import Store, concurrently

FEATURES = {
    *("timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening", "variantType"),
    *("columnMapping", "deletionVectors"),
}
BITMAP_SIGN = struct.pack("<I", 1681511377)
# Z85 is base 85 in another alphabet. Python reads it only from 3.13 on.
Z85_TO_BASE85 = bytes.maketrans(
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
)


def live_files(store: Store, folder: str) -> LiveFiles:
    """Those of the latest version."""
    try:
        with _log_on_disk(store, folder) as local:
            return _entries(store, folder, DeltaTable(Path(local).as_uri()))
    except (DeltaError, OSError, ValueError, KeyError) as error:
        raise InputError(
            f"Cannot read the log of the Delta table {folder}: {str(error).splitlines()[0]}\n"
            "  Without it, deleted and replaced rows would count. Export the table to Parquet."
        ) from None


@contextmanager
def _log_on_disk(store: Store, folder: str) -> Iterator[str]:
    """A remote log is copied from its last checkpoint on, so that one client reads it all."""
    if "://" not in folder:
        yield folder
        return
    log = f"{folder}/_delta_log"
    names = store.names(log)
    first = 0
    if "_last_checkpoint" in names:
        first = json.loads(store.read(f"{log}/_last_checkpoint"))["version"]
        if not any(name.startswith(f"{first:020}.checkpoint") for name in names):
            first = 0  # it was written after the listing
    names = [name for name in names if name[:20].isdigit() and int(name[:20]) >= first]
    names += [f"_sidecars/{name}" for name in store.names(f"{log}/_sidecars")]
    with TemporaryDirectory(prefix="regretlab-") as local:
        copy = Path(local, "_delta_log")
        (copy / "_sidecars").mkdir(parents=True)
        concurrently(lambda name: (copy / name).write_bytes(store.read(f"{log}/{name}")), names)
        yield local


def _entries(store: Store, folder: str, table: DeltaTable) -> LiveFiles:
    def refuse(feature: str) -> InputError:
        return InputError(
            f"The Delta table {folder} uses {feature}, which regretlab cannot honour."
            " Export the table to plain Parquet."
        )

    for feature in sorted(set(table.protocol().reader_features or ()) - FEATURES):
        raise refuse(f"the feature {feature}")
    mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()
    columns, find = pa.schema(table.schema().to_arrow()), partial(_stored_field, mapping)
    added = pa.table(table.get_add_actions())
    needed = {"path", "partition", "deletion_vector"}.intersection(added.column_names)
    live = {}
    for action in added.select(list(needed)).to_pylist():
        vector, deletions = action.get("deletion_vector"), None
        is_elsewhere = "://" in action["path"] or action["path"].startswith(("/", "file:"))
        if is_elsewhere or (vector and vector["storageType"] == "p"):
            raise refuse("files in another folder, as a shallow clone does")
        if vector:
            deletions = Deletions(repr(vector), partial(_deleted_rows, store, folder, vector))
        partitions = {
            name: _partition_text(value) for name, value in action.get("partition", {}).items()
        }
        live[unquote(action["path"])] = TableEntry(columns, find, deletions, partitions)
    return live


def _stored_field(mapping: str, column: pa.Field, stored: Sequence[pa.Field]) -> pa.Field | None:
    facts = column.metadata or {}
    ids = {one.metadata.get(FIELD_ID): one for one in stored if one.metadata}
    if mapping == "id" and any(ids):
        return ids.get(facts[b"delta.columnMapping.id"])
    name = column.name
    if mapping != "none":
        name = facts.get(b"delta.columnMapping.physicalName", name.encode()).decode()
    return next((one for one in stored if fold(one.name) == fold(name)), None)


def _partition_text(value: Any) -> str | None:
    """As a folder's name would give it."""
    if value is None:
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)


def _deleted_rows(store: Store, folder: str, vector: Mapping[str, Any]) -> Sequence[int]:
    """The library would read every file's vector each night, and only from a local folder."""
    text, size = vector["pathOrInlineDv"], vector["sizeInBytes"]
    if vector["storageType"] == "i":
        path, bitmap = "in the log", _from_z85(text)[:size]
    else:
        name = f"deletion_vector_{UUID(bytes=_from_z85(text[-20:]))}.bin"
        path = "/".join(filter(None, [folder, text[:-20], name]))
        start = (vector["offset"] or 1) + 4  # after its size
        content = store.read(path, start + size + 4)
        bitmap = content[start : start + size]
        if content[start + size :] != struct.pack(">I", zlib.crc32(bitmap)):
            raise ValueError(f"the deletion vector {path} is missing or damaged")
    if not bitmap.startswith(BITMAP_SIGN):
        raise ValueError(f"the deletion vector {path} is of an unknown kind")
    rows = BitMap64.deserialize(bitmap.removeprefix(BITMAP_SIGN))
    if len(rows) != vector["cardinality"]:
        raise ValueError(f"the deletion vector {path} has another count of rows than the log says")
    return rows.to_array()


def _from_z85(text: str) -> bytes:
    return base64.b85decode(text.encode().translate(Z85_TO_BASE85))
