"""Finds and reads objects in a store, through one of PyArrow's file systems."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import PurePosixPath

import pyarrow as pa
from fsspec.utils import glob_translate
from pyarrow import fs

from regretlab.errors import InputError
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.stores import BOOKKEEPING, Matches, concurrently, is_hidden

SMALL_OBJECT = 1 << 20  # bytes; one request for all of it beats one for each column
ADDRESS = re.compile(r"(?s)(?P<root>\w+://(?P<bucket>[^/*?\[]+))(?P<key>/.*)?")


class ObjectStore(ABC):
    """The Store for one service, which a subclass describes."""

    example: str  # of an address
    remedies: Mapping[str, str]  # by a phrase of the client's message; the first that fits applies
    denied: str  # the phrases that mean a lack of rights
    error_sign: str  # in the client's messages, this comes after the key and before the cause
    version_headers: Sequence[str]

    def __init__(self) -> None:
        self._connect = cache(self.connect)
        self._listed: dict[str, fs.FileInfo] = {}
        self._folders: dict[str, set[str]] = {}  # the names of the files directly in each
        self._listed_prefixes: set[str] = set()

    @abstractmethod
    def connect(self, bucket: str) -> tuple[fs.FileSystem, str]:
        """A client for the bucket, and what to call its endpoint in a message."""

    def match(self, pattern: str, ignore: Collection[str]) -> Matches:
        address = pattern.rstrip("/")
        if not ADDRESS.fullmatch(address):
            raise InputError(f"{pattern} names no bucket. Write {self.example}.")
        with self._explained(pattern):
            # With a slash, a prefix needs no right but to list it.
            named = None if pattern.endswith("/") else self._info(address)
            is_glob = re.search(r"[*?\[]", address) and named and named.type == fs.FileType.NotFound
            root = re.split(r"/[^/]*[*?\[]", address)[0] if is_glob else address
            keys = [] if named and named.is_file and named.size else self._list(root)
            if named and named.is_file and not keys:
                self._listed[pattern] = named
                return Matches([pattern], named=True)
            if not keys and not self._has(_parts(address)["root"]):
                raise OSError("NO_SUCH_BUCKET")
        ignored = tuple(f"{one.rstrip('/')}/" for one in ignore)
        keys = [key for key in keys if not f"{key}/".startswith(ignored)]
        return _matches(keys, root, address.removeprefix(root).lstrip("/"))

    def describe(self, paths: Sequence[str]) -> list[InputFile]:
        return concurrently(self._describe, paths)

    def resolve(self, path: str) -> str:
        return path

    def exists(self, path: str) -> bool:
        """False, too, where the credentials reach no further than the prefix that was named."""
        if path.startswith(tuple(self._listed_prefixes)):
            return path in self._listed or path in self._folders
        with self._explained(path), self._unless_denied():
            return self._has(path)
        return False

    def names(self, folder: str) -> list[str]:
        """Empty, too, where the credentials allow no listing."""
        if f"{folder}/".startswith(tuple(self._listed_prefixes)):
            return sorted(self._folders.get(folder, ()))
        client, path = self._locate(folder)
        with self._explained(folder), self._unless_denied():
            found = client.get_file_info(fs.FileSelector(path, allow_not_found=True))
            return [info.base_name for info in found if info.is_file]
        return []

    def read(self, path: str, most: int | None = None) -> bytes:
        with self._explained(path), self._stream(path) as stream:
            return bytes(stream.read(stream.size() if most is None else min(most, stream.size())))

    def versions(self, locations: Sequence[str]) -> list[str]:
        return concurrently(self._version, locations)

    def _locate(self, address: str) -> tuple[fs.FileSystem, str]:
        """The client, and its path for the address. Azure writes a bucket as container@account."""
        parts = _parts(address)
        path = parts["bucket"].partition("@")[0] + (parts["key"] or "")
        return self._connect(parts["bucket"])[0], path

    def _info(self, address: str) -> fs.FileInfo:
        client, path = self._locate(address)
        return client.get_file_info(path)

    def _has(self, address: str) -> bool:
        return bool(self._info(address).type != fs.FileType.NotFound)

    def _list(self, root: str) -> list[str]:
        client, path = self._locate(root)
        infos = client.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=True))
        found = {root + info.path.removeprefix(path): info for info in infos}
        self._listed |= found
        files = [address for address, info in found.items() if info.is_file]
        for address in files:
            folder, _, name = address.rpartition("/")
            self._folders.setdefault(folder, set()).add(name)
            while (folder := folder.rpartition("/")[0]).startswith(root):  # some listings lack it
                self._folders.setdefault(folder, set())
        self._listed_prefixes.add(f"{root}/")
        return files

    def _describe(self, location: str) -> InputFile:
        info = self._listed[location]
        modified = (info.mtime_ns or 0) // 1000
        version, opener = self._version(location, info.size), partial(self._open, location)
        name, failure = PurePosixPath(info.path), partial(self._store_failure, location)
        return InputFile(location, name, info.size, modified, version, opener, failure)

    def _version(self, location: str, size: int | None = None) -> str:
        """A listing gives only the size and the second, which a quick overwrite can keep."""
        with self._explained(location), self._stream(location) as stream:
            if size not in (None, stream.size()):
                raise InputError(f"{location} changed while it was being read. Run again.")
            headers = stream.metadata()
            marks = (headers.get(name, b"") for name in self.version_headers)
            return ":".join([str(stream.size()), *(mark.decode() for mark in marks)])

    def _open(self, location: str) -> pa.NativeFile:
        with self._explained(location):
            stream = self._stream(location)
            if stream.size() > SMALL_OBJECT:
                return stream
            with stream:
                return pa.BufferReader(stream.read_buffer(stream.size()))

    def _stream(self, location: str) -> pa.NativeFile:
        client, path = self._locate(location)
        if odd := re.search(r"/\.{0,2}/", path):
            raise InputError(
                f"Cannot read {location}: the client cannot ask for a key with {odd[0]} in it."
                " Move the object to a key without that."
            )
        return client.open_input_file(path)

    @contextmanager
    def _unless_denied(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not re.search(self.denied, self._cause(error)):
                raise

    @contextmanager
    def _explained(self, location: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            raise self._explain(location, error) from None

    def _explain(self, location: str, error: Exception) -> InputError:
        cause = self._cause(error)
        remedy = next(text for sign, text in self.remedies.items() if re.search(sign, cause))
        _, endpoint = self._connect(_parts(location)["bucket"])
        said = re.sub(r"\bsig=[^&\s']+", "sig=…", str(error).partition("\n")[0])  # Azure's secret
        return InputError(f"Cannot read {location}. {remedy.format(endpoint=endpoint)}\n  {said}")

    def _cause(self, error: Exception) -> str:
        """The key is left out, or one named Token would pass for a cause."""
        return str(error).rpartition(self.error_sign)[2]

    def _store_failure(self, location: str, error: Exception) -> InputError | None:
        return self._explain(location, error) if self.error_sign in str(error) else None


def checked_endpoint(address: str, setting: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", address):
        raise InputError(f"{setting} must be an address such as https://host:9000.")
    return address.rstrip("/")


def _parts(address: str) -> re.Match[str]:
    if parts := ADDRESS.fullmatch(address):
        return parts
    raise InputError(f"{address} names no bucket.")


def _matches(keys: Iterable[str], root: str, glob: str) -> Matches:
    """The keys under `root` that the glob matches, whole or by a prefix."""
    pattern = re.compile(glob_translate(re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", glob or "*")))
    in_pattern = glob.split("/")
    paths: list[str] = []
    hidden: list[str] = []
    for key in keys:
        parts = [part for part in key[len(root) :].split("/") if part not in ("", ".", "..")]
        hiding = [part for part in parts if is_hidden(part) and part not in in_pattern]
        prefixes = ("/".join(parts[: end + 1]) for end in range(len(parts)))
        if any(map(pattern.match, prefixes)) and not any(map(BOOKKEEPING.fullmatch, hiding)):
            (hidden if hiding else paths).append(key)
    return Matches(paths, hidden, folder=None if glob else root)
