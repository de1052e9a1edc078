"""What a format is asked for, and what it gives back: each file as Parquet, in place or copied."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.names import fold
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.parquet_footers import Footer, describe
from regretlab.ingest.unread_formats import naming_the_format
from regretlab.warehouse.cache import RELEASE, Cache, cache_key
from regretlab.warehouse.database import Database

# Columns with which a format marks its rows, so that the scan can account for them.
PROBLEM = "regretlab_problem"  # why the row could not be read
NO_ROUND = "regretlab_no_round"  # true for a row that is not a round, such as a checkpoint


@dataclass(frozen=True)
class Request:
    """Names are folded, and may be paths such as user.page."""

    columns: tuple[str, ...]
    typed: tuple[str, ...] = ()  # those for which text will not do
    computed: tuple[tuple[str, ...], ...] = ()  # those that SQL reads, down to the field
    times: tuple[str, ...] = ()  # those whose span is wanted
    most_rows: int | None = None  # a format that must copy its rows may stop here


@dataclass(frozen=True)
class Contents:
    """What a format learned of a file. `names` are all its columns, whichever were asked for."""

    names: Sequence[str]
    sparse: bool = False  # whether a column that it lacks is NULL, rather than a mistake
    fits: Mapping[str, Sequence[str]] = field(default_factory=dict)  # types, by text column
    nesting: Mapping[str, Any] = field(default_factory=dict)  # as from_json takes it, by column
    marks: Sequence[str] = ()  # PROBLEM and NO_ROUND, if any row has them
    first_problem: str | None = None
    warnings: Sequence[tuple[str, int | None, int | None]] = ()  # with the ticks concerned


@dataclass(frozen=True, kw_only=True)
class OpenedFile(Contents):
    """One file's rows as Parquet at `path`. `file` has its fingerprint, `footer` rows and spans."""

    file: InputFile
    path: str
    footer: Footer


Reader = Callable[[Database, Cache, Sequence[InputFile], Request], list[OpenedFile]]


@dataclass(frozen=True)
class Format:
    """`names` matches the names of its files. `roles` are the settings that it fills in."""

    name: str
    names: str
    read: Reader
    roles: Mapping[str, str] = field(default_factory=dict)
    telltale_columns: Collection[str] = ()  # any of these gives it away under another name


def by_copying(copy: Callable[[Database, InputFile, Request, Path], Contents]) -> Reader:
    """The reader for a format that can write the requested columns of a file to Parquet."""
    release = RELEASE, Path(copy.__code__.co_filename).read_text(encoding="utf-8")

    def open_copy(db: Database, cache: Cache, file: InputFile, request: Request) -> OpenedFile:
        key = cache_key("text", file.location, file.version, file.format, request, release)
        target = cache.path(key)
        if (facts := cache.recall(key)) is None:
            with naming_the_format(file):
                facts = asdict(copy(db, file, request, target))
            facts["fits"] = {
                fold(column.name): _fitting_types(db, target, column.name)
                for column in pq.read_schema(target)
                if fold(column.name) in request.typed and column.type == pa.string()
            }
            cache.remember(key, facts)
        return OpenedFile(
            file=file, path=str(target), footer=describe(pq.read_metadata(target)), **facts
        )

    def read(
        db: Database, cache: Cache, files: Sequence[InputFile], wanted: Request
    ) -> list[OpenedFile]:
        return [open_copy(db, cache, file, wanted) for file in files]

    return read


def _fitting_types(db: Database, path: Path, name: str) -> list[str]:
    fits = db.row("ingest/fitting_types", path=str(path), name=name)
    return [*(one for one, fit in fits.items() if fit is not False), "VARCHAR"]
