"""Finds files on this machine."""

import glob
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from regretlab.errors import InputError
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.stores import BOOKKEEPING, Matches, is_hidden
from regretlab.settings import typed_path


class Disk:
    """The Store for local paths."""

    def match(self, pattern: str, ignore: Collection[str]) -> Matches:
        path = typed_path(pattern).absolute()
        ignored = [typed_path(one).resolve() for one in ignore]
        paths: list[str] = []
        hidden: list[str] = []
        with _explained():
            if path.exists() and not path.is_dir():
                return Matches([str(path)], named=True)
            for start, hiding in [(path, [])] if path.is_dir() else _glob(path):
                if not any(map(BOOKKEEPING.fullmatch, hiding)):
                    for found, is_visible in _walk(start, ignored, visible=not hiding):
                        (paths if is_visible else hidden).append(str(found))
        return Matches(paths, hidden, folder=str(path) if path.is_dir() else None)

    def describe(self, paths: Sequence[str]) -> list[InputFile]:
        return [describe(Path(path)) for path in paths]

    def versions(self, locations: Sequence[str]) -> list[str]:
        return [file.version for file in self.describe(locations)]

    def resolve(self, path: str) -> str:
        return os.path.realpath(path)

    def exists(self, path: str) -> bool:
        return os.path.exists(path)  # noqa: PTH110 (Path.exists raises where it may not look)

    def names(self, folder: str) -> list[str]:
        with _explained():
            if not Path(folder).is_dir():
                return []
            with os.scandir(folder) as children:
                return [child.name for child in children if child.is_file()]

    def read(self, path: str, most: int | None = None) -> bytes:
        with _explained():
            if not Path(path).is_file():  # a pipe would never answer
                return b""
            with Path(path).open("rb") as stream:
                return stream.read(most)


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


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _glob(pattern: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each match, with the hidden names in it that a wildcard stands for."""
    # Folders that exist are meant literally, even with brackets in their names.
    root = next(folder for folder in pattern.parents if folder.is_dir())
    rest = pattern.relative_to(root)
    for match in map(Path, glob.glob(str(rest), root_dir=root, recursive=True)):  # noqa: PTH207
        yield root / match, [p for p in match.parts if is_hidden(p) and p not in rest.parts]


def _walk(
    path: Path, ignore: Collection[Path], above: tuple[Path, ...] = (), *, visible: bool
) -> Iterator[tuple[Path, bool]]:
    """Files, and whether each is visible. A hidden folder stands for all that it holds."""
    real = Path(os.path.realpath(path))
    loops = any(folder.is_relative_to(real) for folder in above)
    if loops or any(real.is_relative_to(ignored) for ignored in ignore):
        return
    if not (visible and path.is_dir()):
        yield path, visible
        return
    for child in path.iterdir():
        if not BOOKKEEPING.fullmatch(child.name):
            yield from _walk(child, ignore, (*above, real), visible=not is_hidden(child.name))
