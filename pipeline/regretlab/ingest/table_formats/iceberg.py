"""Iceberg tables. pyiceberg reads the metadata and the manifests, through our own stores."""

import gzip
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.avro.file import AvroFile
from pyiceberg.io import FileIO, InputFile
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.schema import index_by_id
from pyiceberg.table import DataScan
from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.transforms import IdentityTransform
from pyiceberg.typedef import Record

from regretlab.errors import InputError
from regretlab.ingest.input_file import FIELD_ID, Deletions, LiveFiles, TableEntry
from regretlab.ingest.stores import Store, scheme_of

NUMBERED = re.compile(r"v?(\d+)(-[0-9a-f-]+)?(\.gz)?\.metadata\.json(\.gz)?")
HINT = "version-hint.text"


def live_files(store: Store, folder: str) -> LiveFiles:
    """Those of the current snapshot. The ones that lie outside the folder keep their whole path."""
    live = files_of(store, _current_metadata(store, f"{folder}/metadata"))
    return {path.removeprefix(f"{folder}/"): entry for path, entry in live.items()}


def files_of(store: Store, metadata_file: str) -> LiveFiles:
    """By whole path, those that a metadata file makes live."""
    metadata = _read_metadata(store, metadata_file)
    files = _Files(store, metadata_file, metadata.location)
    with _explained(metadata_file):
        schema = metadata.schema()
        defaults = {one.name: one.initial_default for one in schema.fields}
        for field in index_by_id(schema).values():
            if field.initial_default is not None and field not in schema.fields:
                _refuse(metadata_file, f"a default for the nested field {field.name}")
        columns = schema_to_pyarrow(schema)
        find = partial(_stored_field, metadata_file, dict(_old_names(metadata.name_mapping())))
        live = {}
        for task in DataScan(metadata, files).plan_files():
            for file in (task.file, *task.delete_files):
                if file.file_format not in (FileFormat.PARQUET, FileFormat.PUFFIN):
                    _refuse(metadata_file, f"{file.file_format.name} files")
                if file.key_metadata:
                    _refuse(metadata_file, "encryption")
            deletes = sorted(one.file_path for one in task.delete_files)
            rows = partial(files.deleted_rows, task.file.file_path, deletes)
            deletions = Deletions(repr(deletes), rows) if deletes else None
            values = defaults | dict(_identity_partitions(metadata, task.file))
            entry = TableEntry(columns, find, deletions, defaults=values)
            live[files.locate(task.file.file_path)] = entry
        return live


def _current_metadata(store: Store, folder: str) -> str:
    """Only a catalog knows for certain, so a folder that leaves room for doubt is refused."""
    names = store.names(folder)
    numbers = {name: int(match[1]) for name in names if (match := NUMBERED.fullmatch(name))}
    if HINT in names:
        hint = store.read(f"{folder}/{HINT}").decode(errors="replace").strip()
        if named := [name for name in names if name in (hint, f"{hint}.metadata.json")]:
            return f"{folder}/{named[0]}"
        # A number may lag behind, since Hadoop's catalog commits first and writes the hint after.
    if not numbers:
        raise InputError(f"{folder} has no metadata file. Name the table's current one.")
    newest = max(numbers, key=lambda name: (numbers[name], name))
    updated = _read_metadata(store, f"{folder}/{newest}").last_updated_ms
    counts = Counter(numbers.values())
    for name, number in numbers.items():
        # A failed commit, or a table that was dropped and made again, leaves a second series.
        may_end_a_series = counts[number] > 1 or number + 1 not in counts
        if name == newest or not may_end_a_series:
            continue
        is_tied = number == numbers[newest]
        if is_tied or _read_metadata(store, f"{folder}/{name}").last_updated_ms > updated:
            raise InputError(
                f"Either {newest} or {name} may be the current state of the Iceberg table in"
                f" {folder}. Name the metadata file that its catalog points to."
            )
    return f"{folder}/{newest}"


def _read_metadata(store: Store, path: str) -> TableMetadata:
    with _explained(path):
        content = store.read(path)
        text = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        return TableMetadataUtil.parse_raw(text.decode())


@contextmanager
def _explained(metadata_file: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # pyiceberg and its codecs have no common class of error
        if "equality deletes" in str(error):
            _refuse(metadata_file, "equality deletes", "Rewrite its data files to apply them")
        cause = " ".join(str(error).partition("[type=")[0].split())
        raise InputError(
            f"Cannot read the Iceberg table of {metadata_file}: {cause}\n"
            "  Without that, deleted and replaced rows would count. Export the table to Parquet."
        ) from None


def _refuse(metadata_file: str, feature: str, remedy: str = "Export it to Parquet") -> NoReturn:
    raise InputError(
        f"The Iceberg table of {metadata_file} uses {feature}, which regretlab cannot read."
        f" {remedy}."
    ) from None


def _identity_partitions(metadata: TableMetadata, file: DataFile) -> Iterator[tuple[str, Any]]:
    """A file that was imported from Hive's folders does not hold these columns itself."""
    names = {one.field_id: one.name for one in metadata.schema().fields}
    for place, field in enumerate(metadata.specs()[file.spec_id].fields):
        if isinstance(field.transform, IdentityTransform) and field.source_id in names:
            yield names[field.source_id], file.partition[place]


def _old_names(mapping: Any) -> Iterator[tuple[int | None, Sequence[str]]]:
    """By field id, the names to look for in a file that has no ids."""
    field: MappedField
    for field in mapping or ():
        yield field.field_id, field.names
        yield from _old_names(field.fields)


def _stored_field(
    metadata_file: str,
    old_names: Mapping[int | None, Sequence[str]],
    column: pa.Field,
    stored: Sequence[pa.Field],
) -> pa.Field | None:
    ids = {one.metadata.get(FIELD_ID): one for one in stored if one.metadata}
    if any(ids):
        return ids.get(column.metadata[FIELD_ID])
    if not old_names:
        _refuse(metadata_file, "files without field ids", "Set schema.name-mapping.default")
    names = old_names.get(int(column.metadata[FIELD_ID]), ())
    return next((one for one in stored if one.name in names), None)


class _Files(FileIO):
    """The table's files as they are now, though its folder may have been moved or copied."""

    def __init__(self, store: Store, metadata_file: str, written_at: str) -> None:
        super().__init__()
        self._store, self._metadata_file = store, metadata_file
        self._written_at = _plain(written_at).rstrip("/")
        folder, _, child = metadata_file.rpartition("/")[0].rpartition("/")
        self._folder = folder if child == "metadata" else self._written_at
        self._deletes = lru_cache(maxsize=16)(self._read_deletes)  # one may serve many files

    def locate(self, address: str) -> str:
        path = _plain(address)
        if path.startswith(f"{self._written_at}/"):
            path = self._folder + path.removeprefix(self._written_at)
        if scheme_of(path) != scheme_of(self._metadata_file):
            _refuse(self._metadata_file, f"files in another store, such as {address}")
        return path

    def deleted_rows(self, data_file: str, delete_files: Sequence[str]) -> Sequence[int]:
        deletes = (self._deletes(path) for path in delete_files)
        own = (one.filter(pc.field("file_path") == data_file)["pos"] for one in deletes)
        rows: Sequence[int] = pa.chunked_array(own, pa.int64()).to_numpy()
        return rows

    def _read_deletes(self, address: str) -> pa.Table:
        content = self._read(address)
        if content.startswith(b"PAR1"):
            return pq.read_table(pa.BufferReader(content), columns=["file_path", "pos"])
        vectors = deletion_vectors_from_puffin_file(PuffinFile(content))
        rows = [(one.referenced_data_file, one.to_vector().cast(pa.int64())) for one in vectors]
        return pa.concat_tables(
            pa.table({"file_path": pa.repeat(path, len(own)), "pos": own}) for path, own in rows
        )

    def _read(self, address: str) -> bytes:
        if content := self._store.read(self.locate(address)):
            return content
        raise ValueError(f"{self.locate(address)} is missing")

    def new_input(self, location: str) -> InputFile:
        """pyiceberg would take a manifest that is cut short for a shorter one."""
        content = self._read(location)
        manifest = _Fetched(location, content)
        with AvroFile[Record](manifest) as avro:
            if not content.endswith(avro.header.sync):
                raise ValueError(f"{self.locate(location)} is cut short")
        return manifest

    def new_output(self, location: str) -> NoReturn:
        raise PermissionError("Tables are only read")

    def delete(self, location: Any) -> NoReturn:
        raise PermissionError("Tables are only read")


class _Fetched(InputFile):
    def __init__(self, location: str, content: bytes) -> None:
        super().__init__(location)
        self._content = content

    def __len__(self) -> int:
        return len(self._content)

    def exists(self) -> bool:
        return True

    def open(self, seekable: bool = True) -> Any:
        return io.BytesIO(self._content)


def _plain(address: str) -> str:
    """Without the schemes that Hadoop gives to local paths and to S3."""
    return re.sub(r"^s3[an]://", "s3://", re.sub(r"^file:(//)?", "", address))
