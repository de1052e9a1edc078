"""Turns paths, globs and s3:// addresses into the files to read, and a record of the rest."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

from regretlab.domain.log import Log
from regretlab.domain.skipped import SkippedFile
from regretlab.errors import InputError
from regretlab.ingest.formats import format_by_name
from regretlab.ingest.input_file import InputFile, TableEntry
from regretlab.ingest.stores import Matches, Store, concurrently, disk
from regretlab.ingest.table_folders import TABLE_FORMATS, LiveFiles, Table, table_at
from regretlab.ingest.unread_formats import HEAD_BYTES, identify
from regretlab.warehouse.database import Database

# Reading one of these beside the file that it copies would count the rows twice.
SPARE_COPY = re.compile(
    r"(?is).*(\.(parquet|parq|pq)\W.*|~|\.(te?mp|bak|old|orig|part|partial|inprogress|_copying_))"
)
PLAIN_TEXT = re.compile(r"(?is)(.*\.(log|txt)|[^.]*)(\.\d+)?(\.gz|\.zst)?")


class Finder:
    """Finds files, and notes in `skipped` each one that it passes over.

    Folders and globs leave out the paths and addresses in `ignore`.
    """

    def __init__(self, ignore: Collection[Path | str] = (), log_format: str | None = None) -> None:
        self.skipped: dict[str, SkippedFile] = {}
        self._ignore, self._log_format = list(map(str, ignore)), log_format
        self._store = cache(_open_store)
        self._tables: dict[str, Table | None] = {}

    def find(self, patterns: Sequence[str]) -> list[InputFile]:
        """Each file once, by location."""
        found = {file.location: file for pattern in patterns for file in self._find(pattern)}
        if patterns and not found:
            dead = min(self.skipped.values(), key=lambda file: not file.routine)
            raise InputError(f"Found no file to read at {patterns[0]}. It skipped {dead}.")
        return [found[location] for location in sorted(found)]

    def left_out(self, files: Collection[InputFile]) -> list[SkippedFile]:
        """Those that were passed over, unless they are among `files` for being named as well."""
        read = {name for file in files for name in (file.location, str(file.name))}
        return [self.skipped[path] for path in sorted(self.skipped.keys() - read)]

    def skipped_at(self, patterns: Sequence[str]) -> list[SkippedFile]:
        """What `find` would pass over, without the cost of describing the rest."""
        for pattern in patterns:
            self._choose(pattern)
        return self.left_out(())

    def _find(self, pattern: str) -> list[InputFile]:
        matches, entries, formats = self._choose(pattern)
        if not formats and (entries or not matches.paths):  # a shell's glob may name a dead file
            others = [self.skipped[path] for path in [*entries, *sorted(matches.hidden)]]
            remedy = f"It skipped {others[0]}." if others else "Check the path."
            raise InputError(
                f"Found no Parquet, CSV, TSV or JSON Lines file at {pattern}. {remedy}"
            )
        files = zip(formats, self._store("://" in pattern).describe(list(formats)), strict=True)
        return [replace(file, format=formats[path], entry=entries[path]) for path, file in files]

    def _choose(self, pattern: str) -> tuple[Matches, LiveFiles, dict[str, str]]:
        """What the pattern matches, the live files among those, and the formats of the readable."""
        if "://" in pattern and not pattern.startswith("s3://"):
            raise InputError(f"Cannot read {pattern}. Give a local path or an s3:// address.")
        store = self._store("://" in pattern)
        matches = self._match(store, pattern)
        for path in matches.hidden:
            self._skip(path, "with a name that starts with _ or a dot")
        entries = dict(self._live(store, matches))
        return matches, entries, self._formats(store, list(entries), named=matches.named)

    def _skip(self, path: str, reason: str, *, routine: bool = False) -> None:
        printable = path.encode(errors="backslashreplace").decode()
        self.skipped[path] = SkippedFile(printable, reason, routine)

    def _match(self, store: Store, pattern: str) -> Matches:
        ignore = [one for one in self._ignore if ("://" in one) == ("://" in pattern)]
        matches = store.match(pattern, ignore)
        if matches.named or not any([self._table_of(store, path) for path in matches.paths]):  # noqa: C419
            return matches
        # Listed after its log was read, a table that is being written has all its live files.
        matches = store.match(pattern, ignore)
        if matches.folder:
            self._require_live_files(store, matches.folder, matches.paths)
        return matches

    def _require_live_files(self, store: Store, folder: str, paths: Sequence[str]) -> None:
        found, inside = set(map(store.resolve, paths)), store.resolve(folder) + "/"
        for table in filter(None, self._tables.values()):
            for path in (f"{table.folder}/{name}" for name in table.live):
                if path.startswith(inside) and store.resolve(path) not in found:
                    raise InputError(
                        f"The {table.format.name} {table.folder} lists {path}, which is not"
                        " there. Restore the file, or repair the table."
                    )

    def _live(self, store: Store, matches: Matches) -> Iterator[tuple[str, TableEntry | None]]:
        """A shell expands table/*.parquet, so even a file that is named may be a dead one."""
        for path in sorted(matches.paths):
            held = self._table_of(store, path, named=matches.named)
            if held is None:
                yield path, None
                continue
            table, name = held
            if name in table.live:
                yield path, table.live[name]
            else:
                kind = table.format
                routine = kind.keeps_dead_files and bool(kind.data_names.fullmatch(name))
                self._skip(path, f"outside the live files of a {kind.name}", routine=routine)

    def _table_of(
        self, store: Store, path: str, *, named: bool = False
    ) -> tuple[Table, str] | None:
        """The table that a file lies in, and the file's path within it."""
        folder, _, name = path.rpartition("/")
        if named and not any(kind.data_names.fullmatch(name) for kind in TABLE_FORMATS):
            return None
        folder = store.resolve(folder or "/")
        while folder.strip("/") not in ("", "s3:"):
            if folder not in self._tables:
                self._tables[folder] = table_at(store, folder)
            if table := self._tables[folder]:
                return table, name
            folder, _, child = folder.rpartition("/")
            name = f"{child}/{name}"
        return None

    def _formats(self, store: Store, paths: Sequence[str], *, named: bool) -> dict[str, str]:
        """The format of each file that is to be read: by its name, or else by how it starts."""
        formats = {path: self._format_by_name(path, named=named) for path in paths}
        unknown = [path for path in paths if not formats[path]]
        heads = concurrently(lambda path: store.read(path, HEAD_BYTES), unknown)
        for path, head in zip(unknown, heads, strict=True):
            if SPARE_COPY.fullmatch(path.rpartition("/")[2]):
                self._skip(path, "named like a backup or an unfinished copy")
            elif head.startswith(b"PAR1"):
                formats[path] = "parquet"
            else:
                kind = identify(head)
                unread = kind and f"in a format that is not read ({kind[0]})"
                self._skip(path, unread or "of no known format")
        return {path: name for path, name in formats.items() if name}

    def _format_by_name(self, path: str, *, named: bool) -> str | None:
        name = path.rpartition("/")[2]
        known = format_by_name(name)
        if self._log_format and (named or known or PLAIN_TEXT.fullmatch(name)):
            return self._log_format
        if known or not named:
            return known
        return "csv" if name.lower().endswith(".txt") else "parquet"


def expose(db: Database, files: Iterable[InputFile]) -> None:
    """Let DuckDB read those of the files that are remote."""
    if remote := [file for file in files if file.is_remote]:
        from regretlab.ingest.stores import s3_for_duckdb

        s3_for_duckdb.register(db.connection, remote)


def changed_files(log: Log) -> Iterator[str]:
    """The locations of files that are no longer as they were found."""
    for is_remote, group in groupby(log.files, lambda file: file.is_remote):
        found = {file.location: file.version for file in group}
        now = zip(found, _open_store(is_remote).versions(list(found)), strict=True)
        yield from (location for location, version in now if version != found[location])


def _open_store(remote: bool) -> Store:
    if not remote:
        return disk.Disk()
    from regretlab.ingest.stores.s3 import S3  # local runs need not load the client

    return S3()
