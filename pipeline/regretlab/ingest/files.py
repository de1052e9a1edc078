"""An input file, wherever it is kept, and what its name says about it."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal, TypeVar
from urllib.parse import unquote

import pyarrow as pa

from regretlab.errors import InputError
from regretlab.messages.wording import counted

Format = Literal["parquet", "csv", "jsonl", "excel"]

FORMATS: dict[Format, re.Pattern[str]] = {
    "parquet": re.compile(r"(?is).*\.(parquet|parq|pq)|\d{6}_\d+"),  # Hive names files 000000_0
    "csv": re.compile(r"(?is).*\.(csv|tsv)(\.gz|\.zst)?"),
    "jsonl": re.compile(r"(?is).*\.(jsonl|ndjson|json)(\.gz|\.zst)?"),
    "excel": re.compile(r"(?is).*\.(xlsx|xlsm|xls|ods)"),
}
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# What gives away a table whose folder is more than its current rows.
TABLE_FORMATS = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/version-hint.text": "an Iceberg",
}
REQUESTS_AT_ONCE = 16

Item = TypeVar("Item")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InputFile:
    """`location` has links resolved; `name` has not, so it keeps the suffix and the partitions."""

    location: str
    name: PurePath
    size: int
    modified: int
    version: str
    open: Callable[[], pa.NativeFile] = field(compare=False, repr=False)

    @property
    def is_remote(self) -> bool:
        return "://" in self.location

    @property
    def format(self) -> Format:
        if self.name.suffix.lower() == ".txt":
            return "csv"
        return _format_of(self.name) or "parquet"

    @property
    def partitions(self) -> dict[str, str | None]:
        """The columns in folder names such as policy=ucb."""
        folders = (part.partition("=") for part in self.name.parts[:-1] if "=" in part)
        return {
            unquote(name): None if value == NULL_PARTITION else unquote(value)
            for name, _, value in folders
        }


def of_known_format(paths: Sequence[str]) -> list[str]:
    """Those that can be read, with a warning about the rest."""
    if others := [path for path in paths if not _format_of(PurePath(path))]:
        skipped = counted(len(others), "file")
        logger.warning("Skipped %s of no known format, such as %r.", skipped, min(others))
    return sorted(set(paths) - set(others))


def is_marker(name: str) -> bool:
    """Such as _SUCCESS, .part-0.crc, _temporary and the lock file of an open workbook."""
    hidden = name.startswith((".", "~$")) or name.endswith("_$folder$")
    return hidden or (name.startswith("_") and "=" not in name)


def require_plain_folders(folders: Iterable[str], exists: Callable[[str], bool]) -> None:
    for folder in sorted(folders):
        for sign, kind in TABLE_FORMATS.items():
            if exists(f"{folder}/{sign}"):
                raise InputError(
                    f"{folder} is {kind} table, whose folder also holds deleted and replaced rows."
                    " Export it to plain Parquet first."
                )


def concurrently(request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For work that waits on a network. The first failure cancels the rest."""
    pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        return list(pool.map(request, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _format_of(path: PurePath) -> Format | None:
    return next((name for name, pattern in FORMATS.items() if pattern.fullmatch(path.name)), None)
