"""An input file, and what any place that keeps files must be able to do."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Protocol, TypeVar
from urllib.parse import unquote

import pyarrow as pa

from regretlab.errors import InputError

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# What writers and editors leave beside the data, such as .part-0.crc and the lock of a workbook.
BOOKKEEPING = re.compile(
    r"(?s)\.(?![^_].*\.(parquet|[ct]sv|jsonl)$).*|~\$.*|.*_\$folder\$|__MACOSX"
    r"|_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_.*)"
    r"|_(delta_log|change_data|symlink_format_manifest)"
)
REQUESTS_AT_ONCE = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class TableEntry:
    """What a table's own log says of one of its files, in place of the file's path and footer."""

    partitions: Mapping[str, str | None]
    instants: Collection[str]  # the times that are in UTC, whatever the footer says


@dataclass(frozen=True)
class InputFile:
    """`location` has links resolved; `name` has not, so it keeps the suffix and the partitions."""

    location: str
    name: PurePath
    size: int
    modified: int
    version: str  # a fingerprint, which changes whenever the content may have
    open: Callable[[], pa.NativeFile] = field(compare=False, repr=False)
    format: str = "parquet"
    entry: TableEntry | None = field(default=None, compare=False)

    @property
    def is_remote(self) -> bool:
        return "://" in self.location

    @property
    def partitions(self) -> Mapping[str, str | None]:
        """The columns in folder names such as policy=ucb."""
        if self.entry:
            return self.entry.partitions
        folders = (part.partition("=") for part in self.name.parts[:-1] if "=" in part)
        return {
            unquote(name): None if value == NULL_PARTITION else unquote(value)
            for name, _, value in folders
        }


@dataclass(frozen=True)
class Matches:
    """What a path, a folder or a glob leads to. Bookkeeping is in neither list."""

    paths: Sequence[str]
    hidden: Sequence[str] = ()  # passed over for a name that starts with _ or a dot
    named: bool = False  # whether the user named this one file
    folder: str | None = None  # the folder, if the user named one


class Store(Protocol):
    """A disk or an object store. Paths are absolute, or addresses."""

    def match(self, pattern: str, ignore: Collection[str]) -> Matches:
        """Folders and globs leave out what is in `ignore`."""

    def describe(self, paths: Sequence[str]) -> list[InputFile]: ...

    def resolve(self, path: str) -> str:
        """With links followed."""

    def exists(self, path: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """Those of the files directly in a folder."""

    def read(self, path: str, most: int | None = None) -> bytes:
        """The first `most` bytes, or all."""


def is_hidden(name: str) -> bool:
    """By Hadoop's convention, which Spark and Hive follow."""
    marked = name.startswith(".") or (name.startswith("_") and "=" not in name)
    return marked or bool(BOOKKEEPING.fullmatch(name))


def read_failure(file: InputFile, error: Exception, manner: str, remedy: str) -> InputError:
    """Blames the file, unless it is the store that failed while the file was being read."""
    if file.is_remote and "AWS Error" in str(error):
        from regretlab.ingest.s3 import explain

        return explain(file.location, error)
    cause = str(error).strip().rstrip(".")
    return InputError(f"Cannot read {file.location}{manner}: {cause}.\n  {remedy}")


def concurrently(request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For work that waits on a network. The first failure cancels the rest."""
    pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        return list(pool.map(request, items))
    finally:
        pool.shutdown(cancel_futures=True)
