"""Where files are kept, and what each such place must be able to do."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Protocol, TypeVar

from regretlab.ingest.input_file import InputFile

# What writers and editors leave beside the data, such as .part-0.crc and the lock of a workbook.
BOOKKEEPING = re.compile(
    r"(?s)\.(?![^_].*\.(parquet|[ct]sv|jsonl)$).*|~\$.*|.*_\$folder\$|__MACOSX"
    r"|_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_.*)"
    r"|_(delta_log|change_data|symlink_format_manifest)"
)
REQUESTS_AT_ONCE = 16
# By the scheme of an address, the module and class of its Store. Local runs load none of them.
SERVICES = {"s3": "s3:S3", "gs": "gcs:GoogleCloud", "abfs": "azure:Azure", "abfss": "azure:Azure"}

Item = TypeVar("Item")
Result = TypeVar("Result")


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

    def versions(self, locations: Sequence[str]) -> list[str]:
        """As they are now."""

    def resolve(self, path: str) -> str:
        """With links followed."""

    def exists(self, path: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """Those of the files directly in a folder."""

    def read(self, path: str, most: int | None = None) -> bytes:
        """The first `most` bytes, or all."""


def scheme_of(path: str) -> str:
    """Empty for a local path."""
    return path.partition("://")[0] if "://" in path else ""


def open_store(scheme: str) -> Store:
    store: Store = resolve_name(f"{__name__}.{SERVICES[scheme] if scheme else 'disk:Disk'}")()
    return store


def is_hidden(name: str) -> bool:
    """By Hadoop's convention, which Spark and Hive follow."""
    marked = name.startswith(".") or (name.startswith("_") and "=" not in name)
    return marked or bool(BOOKKEEPING.fullmatch(name))


def concurrently(
    request: Callable[[Item], Result], items: Iterable[Item], at_once: int = REQUESTS_AT_ONCE
) -> list[Result]:
    """For work that waits on a network. The first failure cancels the rest."""
    pool = ThreadPoolExecutor(at_once)
    try:
        return list(pool.map(request, items))
    finally:
        pool.shutdown(cancel_futures=True)
