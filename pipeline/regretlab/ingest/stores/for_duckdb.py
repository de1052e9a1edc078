"""Lets DuckDB read remote files through PyArrow's client, so that it needs no extension."""

import re
import threading
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from weakref import WeakKeyDictionary

import pyarrow as pa
from duckdb import DuckDBPyConnection
from fsspec import AbstractFileSystem

from regretlab.ingest.input_file import InputFile
from regretlab.ingest.stores import SERVICES

# A connection takes a scheme's file system only once.
_registered: WeakKeyDictionary[DuckDBPyConnection, "_FoundObjects"] = WeakKeyDictionary()


def register(connection: DuckDBPyConnection, files: Iterable[InputFile]) -> None:
    if connection not in _registered:
        _registered[connection] = _FoundObjects()
        connection.register_filesystem(_registered[connection])
    _registered[connection].add(files)


class _SharedObject:
    """An open object with a position for each thread.

    DuckDB's threads share one handle and each seeks and then reads, so with one position a thread
    could get the bytes that another asked for.
    """

    def __init__(self, file: InputFile) -> None:
        self._file, self._stream = file, file.open()
        self._thread = threading.local()

    def seek(self, position: int) -> None:
        self._thread.position = position

    def tell(self) -> int:
        return getattr(self._thread, "position", 0)

    def read(self, size: int) -> bytes:
        try:
            content: bytes = self._stream.read_at(size, self.tell())
        except (OSError, pa.ArrowException) as error:
            raise self._file.read_failure(error, "", "Run again.") from None
        self.seek(self.tell() + len(content))
        return content

    def close(self) -> None:
        self._stream.close()


class _FoundObjects(AbstractFileSystem):  # type: ignore[misc]
    """The objects that were found, and no others."""

    protocol = tuple(SERVICES)
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, InputFile] = {}

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path  # two services may have buckets of one name

    def unstrip_protocol(self, name: str) -> str:
        return name

    def add(self, files: Iterable[InputFile]) -> None:
        self._files |= {file.location: file for file in files}

    def glob(self, path: str, **options: Any) -> list[str]:
        """Every path is literal: brackets are there to escape a wildcard."""
        return [re.sub(r"\[([\[*?])\]", r"\1", path)]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "size": self._file(path).size, "type": "file"}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self._file(path).modified / 1e6, UTC)

    def _open(self, path: str, *arguments: Any, **options: Any) -> _SharedObject:
        return _SharedObject(self._file(path))

    def _file(self, path: str) -> InputFile:
        if file := self._files.get(path):
            return file
        raise FileNotFoundError(path)
