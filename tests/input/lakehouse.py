"""Changes to Delta and Iceberg tables that their Python libraries read, but cannot write."""

import json
import struct
import uuid
import zlib
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
    write_manifest_list,
)
from pyroaring import BitMap64

from tests.input.samples import write

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
MAPPED = {"delta.columnMapping.mode": "name"}
WITH_VECTORS = {"delta.enableDeletionVectors": "true"}


def add_commit(table, *actions):
    number = DeltaTable(table).version() + 1
    write(table / f"_delta_log/{number:020}.json", "\n".join(map(json.dumps, actions)))


def actions(table, kind):
    """Those of one kind in a Delta log, oldest first."""
    logs = sorted((table / "_delta_log").glob("*.json"))
    found = (json.loads(line) for log in logs for line in log.read_text().splitlines())
    return [action[kind] for action in found if kind in action]


def alter_schema(table, change):
    """`change` edits the list of fields in place."""
    metadata = actions(table, "metaData")[-1]
    schema = json.loads(metadata["schemaString"])
    change(schema["fields"])
    add_commit(table, {"metaData": metadata | {"schemaString": json.dumps(schema)}})


def rename(table, **names):
    def change(fields):
        for field in fields:
            field["name"] = names.get(field["name"], field["name"])
            if isinstance(field["type"], dict):
                change(field["type"].get("elementType", field["type"])["fields"])

    alter_schema(table, change)


def delete_rows(table, path, rows, *, inline=False):
    """Gives a file of a Delta table a new deletion vector."""
    add = [one for one in actions(table, "add") if one["path"] == path][-1]
    bitmap = _bitmap(rows)
    vector = {"sizeInBytes": len(bitmap), "cardinality": len(rows)}
    if inline:
        vector |= {"storageType": "i", "pathOrInlineDv": _z85(bitmap)}
    else:
        name, other = uuid.uuid4(), _framed(_bitmap([0]))
        write(table / f"ab/deletion_vector_{name}.bin", b"\x01" + other + _framed(bitmap))
        place = {"pathOrInlineDv": "ab" + _z85(name.bytes), "offset": 1 + len(other)}
        vector |= {"storageType": "u"} | place
    remove = {"path": path, "dataChange": True, "deletionVector": add.get("deletionVector")}
    add_commit(table, {"remove": remove}, {"add": add | {"deletionVector": vector}})


def _bitmap(rows):
    return b"\xd1\xd3\x39\x64" + BitMap64(rows).serialize()


def _framed(bitmap):
    return struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))


def _z85(content):
    words = struct.iter_unpack(">I", content + bytes(-len(content) % 4))
    return "".join(Z85[word // 85**power % 85] for (word,) in words for power in (4, 3, 2, 1, 0))


@contextmanager
def iceberg_catalog(folder):
    """Its tables are named shop.NAME, and lie in folder/shop/NAME."""
    with SqlCatalog("test", uri="sqlite://", warehouse=f"file://{folder}") as catalog:
        catalog.create_namespace("shop")
        yield catalog


class _DeletesWriter(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


def delete_positions(table, data_file, rows, *, puffin=False, equality=False):
    """Adds a delete file to an Iceberg table's current snapshot."""
    path = Path(table.location().removeprefix("file://"), "data", str(uuid.uuid4()))
    path = path.with_suffix(".puffin" if puffin else ".parquet")
    if puffin:
        blob = _framed(_bitmap(rows))
        facts = {"type": "deletion-vector-v1", "fields": [], "offset": 4, "length": len(blob)}
        facts |= {"snapshot-id": -1, "sequence-number": -1}
        facts["properties"] = {"referenced-data-file": data_file.file_path}
        footer = json.dumps({"blobs": [facts]}).encode()
        write(path, b"PFA1%sPFA1%s%sPFA1" % (blob, footer, struct.pack("<II", len(footer), 0)))
    else:
        files = [data_file.file_path] * len(rows) + ["another.parquet"]
        pq.write_table(pa.table({"file_path": files, "pos": [*rows, 0]}), path)
    deletes = DataFile.from_args(
        content=DataFileContent.EQUALITY_DELETES if equality else DataFileContent.POSITION_DELETES,
        file_path=f"file://{path}",
        file_format=FileFormat.PUFFIN if puffin else FileFormat.PARQUET,
        partition=data_file.partition,
        record_count=len(rows),
        file_size_in_bytes=path.stat().st_size,
    )
    table.append(table.schema().as_arrow().empty_table())  # a snapshot that nothing has read yet
    snapshot = table.current_snapshot()
    number, manifests = snapshot.snapshot_id, snapshot.manifests(table.io)
    output = table.io.new_output(f"{table.location()}/metadata/{path.stem}-m0.avro")
    with _DeletesWriter(table.spec(), table.schema(), output, number, "null") as writer:
        added = {"status": ManifestEntryStatus.ADDED, "snapshot_id": number, "data_file": deletes}
        writer.add_entry(ManifestEntry.from_args(**added))
    output, sequence = table.io.new_output(snapshot.manifest_list), snapshot.sequence_number
    with write_manifest_list(2, output, number, None, sequence, "null") as listing:
        listing.add_manifests([*manifests, writer.to_manifest_file()])
    return path
