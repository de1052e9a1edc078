"""Turns paths, globs and addresses into the files to read, and a record of the rest."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path

from regretlab.domain.log import Log
from regretlab.errors import InputError
from regretlab.ingest.formats import format_by_name
from regretlab.ingest.input_file import InputFile, LiveFiles, TableEntry
from regretlab.ingest.stores import SERVICES, Matches, Store, concurrently, open_store, scheme_of
from regretlab.ingest.table_folders import (
    DATABRICKS,
    TABLE_FORMATS,
    Table,
    commits_at,
    table_at,
    table_of_metadata,
)
from regretlab.ingest.unread_formats import HEAD_BYTES, identify
from regretlab.warehouse.database import Database

# Reading one of these beside the file that it copies would count the rows twice.
SPARE_COPY = re.compile(
    r"(?is).*(\.(parquet|parq|pq)\W.*|~|\.(te?mp|bak|old|orig|part|partial|inprogress|_copying_))"
)
PLAIN_TEXT = re.compile(r"(?is)(.*\.(log|txt)|[^.]*)(\.\d+)?(\.gz|\.zst)?")


@dataclass(frozen=True)
class SkippedFile:
    """`reason` follows "a file" in a sentence. A routine skip, of a dead file, loses no row."""

    path: str
    reason: str
    routine: bool = False

    def __str__(self) -> str:
        return f"{self.path}, a file {self.reason}"


class Finder:
    """Finds files, and notes in `skipped` each one that it passes over.

    Folders and globs leave out the paths and addresses in `ignore`.
    """

    def __init__(self, ignore: Collection[Path | str] = (), log_format: str | None = None) -> None:
        self.skipped: dict[str, SkippedFile] = {}
        self._ignore, self._log_format = list(map(str, ignore)), log_format
        self._store = cache(open_store)
        self._tables: dict[str, Table | None] = {}
        self._commits: dict[str, Table | None] = {}

    def find(self, patterns: Sequence[str]) -> list[InputFile]:
        """Each file once, by location."""
        found = {file.location: file for pattern in patterns for file in self._find(pattern)}
        if patterns and not found:
            if not self.skipped:
                raise InputError(f"The table at {patterns[0]} has no rows.")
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
        files = zip(formats, self._store(scheme_of(pattern)).describe(list(formats)), strict=True)
        return [replace(file, format=formats[path], entry=entries[path]) for path, file in files]

    def _choose(self, pattern: str) -> tuple[Matches, LiveFiles, dict[str, str]]:
        """What the pattern matches, the live files among those, and the formats of the readable."""
        if "://" in pattern and scheme_of(pattern) not in SERVICES:
            raise InputError(
                f"Cannot read {pattern}. Give a local path, or an s3://, gs:// or abfs:// address."
            )
        store = self._store(scheme_of(pattern))
        matches = self._match(store, pattern)
        if matches.named and (table := table_of_metadata(store, matches.paths[0])):
            entries = _fetched(store, table, table.live)
            return matches, entries, dict.fromkeys(entries, "parquet")
        for path in matches.hidden:
            self._skip(path, "with a name that starts with _ or a dot")
        elsewhere = self._kept_elsewhere(store, matches.folder) if matches.folder else {}
        entries = dict(self._live(store, matches, elsewhere)) | elsewhere
        return matches, entries, self._formats(store, list(entries), named=matches.named)

    def _skip(self, path: str, reason: str, *, routine: bool = False) -> None:
        printable = path.encode(errors="backslashreplace").decode()
        self.skipped[path] = SkippedFile(printable, reason, routine)

    def _match(self, store: Store, pattern: str) -> Matches:
        ignore = [one for one in self._ignore if scheme_of(one) == scheme_of(pattern)]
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
            for path in map(table.path, table.live):
                if path.startswith(inside) and store.resolve(path) not in found:
                    raise _lost_file(table, path)

    def _kept_elsewhere(self, store: Store, folder: str) -> dict[str, TableEntry | None]:
        """The live files that the tables in this folder have outside their own."""
        entries: dict[str, TableEntry | None] = {}
        for table in filter(None, self._tables.values()):
            if f"{table.folder}/".startswith(f"{store.resolve(folder)}/"):
                outside = [name for name in table.live if table.path(name) == name]
                entries |= _fetched(store, table, outside)
        return entries

    def _live(
        self, store: Store, matches: Matches, known: Collection[str]
    ) -> Iterator[tuple[str, TableEntry | None]]:
        """A shell expands table/*.parquet, so even a file that is named may be a dead one."""
        for path in sorted(set(matches.paths) - set(known)):
            held = self._table_of(store, path, named=matches.named)
            if held is None:
                yield path, None
                continue
            table, name = held
            kind = table.format
            if name in table.live:
                yield path, table.live[name]
            elif not re.fullmatch(kind.bookkeeping, name):
                routine = kind.keeps_dead_files and bool(kind.data_names.fullmatch(name))
                self._skip(path, f"outside the live files of {kind.name}", routine=routine)

    def _table_of(
        self, store: Store, path: str, *, named: bool = False
    ) -> tuple[Table, str] | None:
        """The table that a file lies in, and the file's path within it."""
        folder, _, name = path.rpartition("/")
        if named and not any(kind.data_names.fullmatch(name) for kind in TABLE_FORMATS):
            return None
        folder = own_folder = store.resolve(folder or "/")
        own_name = name
        while folder.strip("/") not in ("", f"{scheme_of(path)}:"):
            if folder not in self._tables:
                self._tables[folder] = table_at(store, folder)
            if table := self._tables[folder]:
                return table, name
            folder, _, child = folder.rpartition("/")
            name = f"{child}/{name}"
        if named and not DATABRICKS.data_names.fullmatch(own_name):
            return None
        if own_folder not in self._commits:
            self._commits[own_folder] = commits_at(store, own_folder)
        return (table, own_name) if (table := self._commits[own_folder]) else None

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


def _fetched(store: Store, table: Table, paths: Collection[str]) -> dict[str, TableEntry | None]:
    """Live files that no listing has found."""
    matches = concurrently(lambda path: store.match(path, ()), paths)
    for path, found in zip(paths, matches, strict=True):
        if not found.named:
            raise _lost_file(table, path)
    return {path: table.live[path] for path in paths}


def _lost_file(table: Table, path: str) -> InputError:
    return InputError(
        f"{table.folder}, {table.format.name}, lists {path}, which is not there. Restore the"
        " file, or repair the table."
    )


def expose(db: Database, files: Iterable[InputFile]) -> None:
    """Let DuckDB read those of the files that are remote."""
    if remote := [file for file in files if file.is_remote]:
        from regretlab.ingest.stores import for_duckdb

        for_duckdb.register(db.connection, remote)


def changed_files(log: Log) -> Iterator[str]:
    """The locations of files that are no longer as they were found."""
    for scheme, group in groupby(log.files, lambda file: scheme_of(file.location)):
        # A further line says how the file's table changed it, which the store does not know.
        found = {file.location: file.version.partition("\n")[0] for file in group}
        now = zip(found, open_store(scheme).versions(list(found)), strict=True)
        yield from (location for location, version in now if version != found[location])
