"""Finds and reads objects on S3-compatible storage, for PyArrow and for DuckDB."""

import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.utils import glob_translate
from pyarrow import fs

from regretlab.errors import InputError
from regretlab.ingest.files import (
    InputFile,
    concurrently,
    is_marker,
    of_known_format,
    require_plain_folders,
)

SCHEME = "s3://"
SMALL_OBJECT = 1 << 20  # bytes; one request for all of it beats one for each column

# By a phrase of the client's message. The first that fits applies.
REMEDIES = {
    "configured region|AuthorizationHeaderMalformed|PermanentRedirect": (
        "The bucket is in another region. Set AWS_REGION."
    ),
    "NO_SUCH_BUCKET": "There is no such bucket at {endpoint}. Check its name and AWS_ENDPOINT_URL.",
    "ACCESS_DENIED|ACCESS_KEY|SIGNATURE|Token|status 40[13]": (
        "Access was denied. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE,"
        " and that they allow s3:ListBucket and s3:GetObject."
    ),
    "NETWORK_CONN|TIMEOUT": "Cannot reach {endpoint}. Check the network and AWS_ENDPOINT_URL.",
    "does not exist": "It was deleted while it was being read. Run again.",
    "": "Check the address, and that {endpoint} is an S3 service.",
}


class Store:
    """The storage that the environment's AWS settings lead to."""

    def __init__(self) -> None:
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        if endpoint and not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", endpoint):
            raise InputError("AWS_ENDPOINT_URL must be an address such as https://host:9000.")
        self._endpoint = endpoint or "Amazon S3"
        self._client = fs.S3FileSystem(
            endpoint_override=endpoint.partition("://")[2].rstrip("/") if endpoint else None,
            scheme=urlsplit(endpoint).scheme if endpoint else "https",
            region=os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
            connect_timeout=5,
            request_timeout=30,
        )

    def find(self, pattern: str, ignore: Collection[str] = ()) -> list[InputFile]:
        """The objects at an address or a glob. Prefixes and globs leave out those in `ignore`."""
        with self._explained(pattern):
            found = self._expand(pattern, tuple(f"{one.rstrip('/')}/" for one in ignore))
        return concurrently(self._describe, found)

    def versions(self, locations: Iterable[str]) -> list[str]:
        return concurrently(self._version, locations)

    def _expand(self, pattern: str, ignore: tuple[str, ...]) -> list[fs.FileInfo]:
        path = pattern.removeprefix(SCHEME).rstrip("/")
        if re.search(r"^$|^/|^[^/]*[*?\[]", path):
            raise InputError(f"{pattern} names no bucket. Write s3://bucket/prefix.")
        # With a slash, a prefix needs no right but to list it.
        named = None if pattern.endswith("/") else self._client.get_file_info(path)
        if named and named.is_file and named.size:
            return [named]
        is_glob = re.search(r"[*?\[]", path) and named and named.type == fs.FileType.NotFound
        root = re.split(r"/[^/]*[*?\[]", path)[0] if is_glob else path
        listing = self._client.get_file_info(fs.FileSelector(root, True, recursive=True))
        everything = {SCHEME + info.path: info for info in listing}
        if not everything:
            if named and named.is_file:
                return [named]
            self._require_bucket(path.partition("/")[0])
        matches = _matcher(path.removeprefix(root).lstrip("/"))
        keys = [
            key
            for key, info in everything.items()
            if info.is_file
            and not f"{key}/".startswith(ignore)
            and matches(PurePosixPath(info.path[len(root) + 1 :]))
        ]
        folders = {up for key in keys for up in PurePosixPath(everything[key].path).parents}
        require_plain_folders((f"{SCHEME}{up}" for up in folders), everything.__contains__)
        return [everything[key] for key in of_known_format(keys)]

    def _require_bucket(self, bucket: str) -> None:
        if self._client.get_file_info(bucket).type == fs.FileType.NotFound:
            raise OSError("NO_SUCH_BUCKET")

    def _describe(self, info: fs.FileInfo) -> InputFile:
        location = SCHEME + info.path
        modified = (info.mtime_ns or 0) // 1000
        version, opener = self._version(location, info.size), partial(self._open, info)
        return InputFile(location, PurePosixPath(info.path), info.size, modified, version, opener)

    def _version(self, location: str, size: int | None = None) -> str:
        """A listing gives only the size and the second, which a quick overwrite can keep."""
        path = location.removeprefix(SCHEME)
        with self._explained(location), self._client.open_input_file(path) as stream:
            if size not in (None, stream.size()):
                raise InputError(f"{location} changed while it was being read. Run again.")
            headers = stream.metadata()
            marks = (headers.get(name, b"") for name in ("VersionId", "ETag", "Last-Modified"))
            return ":".join([str(stream.size()), *(mark.decode() for mark in marks)])

    def _open(self, info: fs.FileInfo) -> pa.NativeFile:
        with self._explained(SCHEME + info.path):
            stream = self._client.open_input_file(info.path)
            if info.size > SMALL_OBJECT:
                return stream
            with stream:
                return pa.BufferReader(stream.read_buffer())

    @contextmanager
    def _explained(self, location: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            cause = str(error)
            remedy = next(text for sign, text in REMEDIES.items() if re.search(sign, cause))
            raise InputError(
                f"Cannot read {location}. {remedy.format(endpoint=self._endpoint)}\n  {cause}"
            ) from None


class _SharedObject:
    """An open object with a position for each thread.

    DuckDB's threads share one handle and each seeks and then reads, so with one position a thread
    could get the bytes that another asked for.
    """

    def __init__(self, stream: pa.NativeFile) -> None:
        self._stream = stream
        self._thread = threading.local()

    def seek(self, position: int) -> None:
        self._thread.position = position

    def tell(self) -> int:
        return getattr(self._thread, "position", 0)

    def read(self, size: int) -> bytes:
        content: bytes = self._stream.read_at(size, self.tell())
        self.seek(self.tell() + len(content))
        return content

    def close(self) -> None:
        self._stream.close()


class FoundObjects(AbstractFileSystem):  # type: ignore[misc]
    """Lets DuckDB read the objects that were found, and no others, with no extension."""

    protocol = "s3"
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, InputFile] = {}

    def add(self, files: Iterable[InputFile]) -> None:
        self._files |= {file.location.removeprefix(SCHEME): file for file in files}

    def glob(self, path: str, **options: Any) -> list[str]:
        """Every path is literal: brackets are there to escape a wildcard."""
        return [re.sub(r"\[([\[*?])\]", r"\1", path.removeprefix(SCHEME))]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "size": self._file(path).size, "type": "file"}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self._file(path).modified / 1e6, UTC)

    def _open(self, path: str, *arguments: Any, **options: Any) -> _SharedObject:
        return _SharedObject(self._file(path).open())

    def _file(self, path: str) -> InputFile:
        if file := self._files.get(path.removeprefix(SCHEME)):
            return file
        raise FileNotFoundError(path)


def _matcher(glob: str) -> Callable[[PurePosixPath], bool]:
    """Whether the glob matches a key or a prefix of it, with no wildcard for a marker."""
    pattern = re.compile(glob_translate(re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", glob or "*")))
    spelled = glob.split("/")

    def matches(key: PurePosixPath) -> bool:
        if any(is_marker(part) and part not in spelled for part in key.parts):
            return False
        return any(pattern.match(str(prefix)) for prefix in (key, *key.parents[:-1]))

    return matches
