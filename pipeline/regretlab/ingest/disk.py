"""Finds files on this machine."""

import glob
import os
import stat
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from regretlab.errors import InputError
from regretlab.ingest.files import InputFile, is_marker, of_known_format, require_plain_folders


def find(pattern: str, ignore: Collection[Path]) -> list[InputFile]:
    """The files at a path or a glob. Folders and globs do not descend into `ignore`."""
    path = Path(pattern).expanduser()
    try:
        if path.exists() and not path.is_dir():
            return [describe(path)]
        matches = [path] if path.is_dir() else _glob(path)
        found = [file.absolute() for match in matches for file in _walk(match, ignore)]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    folders = {str(above) for folder in {file.parent for file in found} for above in _up(folder)}
    require_plain_folders(folders, os.path.exists)
    return [describe(Path(file)) for file in of_known_format(list(map(str, found)))]


def describe(path: Path) -> InputFile:
    try:
        status = path.stat()
        location = str(path.resolve())
        f"{path.absolute()}{location}".encode()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeEncodeError:
        raise InputError(f"The name {os.fsencode(path)!r} is not UTF-8. Rename it.") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    # The change time gives away a rewrite that kept the size and restored the modification time.
    version = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    modified = status.st_mtime_ns // 1000
    opener = partial(pa.OSFile, location)
    return InputFile(location, path.absolute(), status.st_size, modified, version, opener)


def _up(folder: Path) -> list[Path]:
    return [folder, *folder.parents]


def _glob(pattern: Path) -> list[Path]:
    """Matches, less those where a wildcard stands for a marker such as _temporary."""
    # Folders that exist are meant literally, even with brackets in their names.
    root = next(folder for folder in pattern.absolute().parents if folder.is_dir())
    rest = pattern.absolute().relative_to(root)
    matches = map(Path, glob.glob(str(rest), root_dir=root, recursive=True))  # noqa: PTH207
    return [
        root / match
        for match in matches
        if not any(is_marker(part) and part not in rest.parts for part in match.parts)
    ]


def _walk(path: Path, ignore: Collection[Path], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    real = Path(os.path.realpath(path))
    loops = any(folder.is_relative_to(real) for folder in above)
    if loops or any(real.is_relative_to(ignored) for ignored in ignore):
        return
    if not path.is_dir():
        yield path
        return
    for child in path.iterdir():
        if not is_marker(child.name):
            yield from _walk(child, ignore, (*above, real))
