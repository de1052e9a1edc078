"""Turns files, folders and globs into a sorted list of files."""

import glob
import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal
from urllib.parse import unquote

from regretlab.errors import InputError
from regretlab.wording import counted

Format = Literal["parquet", "csv", "jsonl", "excel"]

FORMATS: dict[Format, re.Pattern[str]] = {
    "parquet": re.compile(r"(?i).*\.(parquet|parq|pq)|\d{6}_\d+"),  # Hive names files 000000_0
    "csv": re.compile(r"(?i).*\.(csv|tsv)(\.gz|\.zst)?"),
    "jsonl": re.compile(r"(?i).*\.(jsonl|ndjson|json)(\.gz|\.zst)?"),
    "excel": re.compile(r"(?i).*\.(xlsx|xlsm|xls|ods)"),
}
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InputFile:
    """`location` has links resolved; `name` has not, so it keeps the suffix and the partitions."""

    location: str
    name: PurePath
    size: int
    modified: int
    version: str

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


def find_files(patterns: Iterable[str], ignore: Collection[Path] = ()) -> list[InputFile]:
    """Each file once, by location. Folders and globs do not descend into `ignore`."""
    found: dict[str, InputFile] = {}
    for pattern in patterns:
        files = [describe_file(path) for path in _expand(pattern, ignore)]
        if not files:
            raise InputError(
                f"Found no Parquet, CSV, TSV or JSON Lines file at {pattern}. Check the path."
            )
        found |= {file.location: file for file in files}
    return [found[location] for location in sorted(found)]


def describe_file(path: Path) -> InputFile:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    # The change time gives away a rewrite that kept the size and restored the modification time.
    version = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    modified = status.st_mtime_ns // 1000
    return InputFile(str(path.resolve()), path.absolute(), status.st_size, modified, version)


def _expand(pattern: str, ignore: Collection[Path]) -> list[Path]:
    if "://" in pattern:
        raise InputError(f"Cannot read {pattern}: only local paths are supported.")
    path = Path(pattern).expanduser()
    if path.is_file():
        return [path]
    matches = [path] if path.is_dir() else _glob(path)
    candidates = [file for match in matches for file in _walk(match, ignore)]
    if others := [file for file in candidates if not _format_of(file)]:
        skipped = counted(len(others), "file")
        logger.warning("Skipped %s of no known format, such as %s.", skipped, others[0])
    return [file for file in candidates if _format_of(file)]


def _glob(pattern: Path) -> list[Path]:
    """Matches, less those where a wildcard stands for a marker such as _temporary."""
    # Folders that exist are meant literally, even with brackets in their names.
    root = next(folder for folder in pattern.absolute().parents if folder.is_dir())
    rest = pattern.absolute().relative_to(root)
    matches = map(Path, glob.glob(str(rest), root_dir=root, recursive=True))  # noqa: PTH207
    return [
        root / match
        for match in matches
        if not any(_is_marker(part) and part not in rest.parts for part in match.parts)
    ]


def _walk(path: Path, ignore: Collection[Path]) -> Iterator[Path]:
    real = path.resolve()
    if any(real.is_relative_to(ignored) for ignored in ignore):
        return
    if not path.is_dir():
        yield path
        return
    try:
        names = os.listdir(path)  # noqa: PTH208
    except OSError as error:
        raise InputError(f"Cannot list {path}: {error.strerror}.") from None
    if "_delta_log" in names:
        raise InputError(
            f"{path} is a Delta table, whose folder also holds deleted and replaced rows."
            " Export it to plain Parquet first."
        )
    for name in names:
        child = path / name
        loops = child.is_symlink() and real.is_relative_to(child.resolve())
        if not _is_marker(name) and not loops:
            yield from _walk(child, ignore)


def _is_marker(name: str) -> bool:
    """Such as _SUCCESS, .part-0.crc, _temporary and the lock file of an open workbook."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _format_of(path: PurePath) -> Format | None:
    return next((name for name, pattern in FORMATS.items() if pattern.fullmatch(path.name)), None)
