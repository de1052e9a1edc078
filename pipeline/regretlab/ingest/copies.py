"""Keeps a Parquet copy of each text log in the cache, so that one scan reads every format."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.names import fold
from regretlab.ingest import footers
from regretlab.ingest.files import InputFile
from regretlab.ingest.parts import Part, Reader, Request
from regretlab.ingest.unread_formats import naming_the_format
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database


@dataclass(frozen=True)
class Copied:
    """What a format learned while it wrote a copy. Each field is as in Part."""

    names: list[str]
    sparse: bool = False
    nesting: dict[str, Any] = field(default_factory=dict)
    marks: list[str] = field(default_factory=list)
    first_problem: str | None = None
    warnings: list[str] = field(default_factory=list)


def by_copying(copy: Callable[[Database, InputFile, Request, Path], Copied]) -> Reader:
    """The reader for a format that can write the requested columns of a file to Parquet."""
    release = version("regretlab")

    def part(db: Database, cache: Cache, file: InputFile, request: Request) -> Part:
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
        return Part(file, str(target), footers.describe(pq.read_metadata(target)), **facts)

    def read(db: Database, cache: Cache, files: Sequence[InputFile], wanted: Request) -> list[Part]:
        return [part(db, cache, file, wanted) for file in files]

    return read


def _fitting_types(db: Database, path: Path, name: str) -> list[str]:
    fits = db.row("ingest/fitting_types", path=str(path), name=name)
    return [*(one for one, fit in fits.items() if fit is not False), "VARCHAR"]
