"""What a format is asked for, and the parts that it gives back. Later stages see only parts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from regretlab.ingest.files import InputFile
from regretlab.ingest.footers import Footer
from regretlab.warehouse.cache import Cache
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
class Part:
    """One file's rows as Parquet at `path`. `file` has its fingerprint, `footer` rows and spans.

    `names` are all the file's columns, of which a copy holds only those that were asked for.
    """

    file: InputFile
    path: str
    footer: Footer
    names: Sequence[str]
    sparse: bool = False  # whether a column that it lacks is NULL, rather than a mistake
    fits: Mapping[str, Sequence[str]] = field(default_factory=dict)  # types, by text column
    nesting: Mapping[str, Any] = field(default_factory=dict)  # as from_json takes it, by column
    marks: Sequence[str] = ()  # PROBLEM and NO_ROUND, if any row has them
    first_problem: str | None = None
    warnings: Sequence[str] = ()


Reader = Callable[[Database, Cache, Sequence[InputFile], Request], list[Part]]


@dataclass(frozen=True)
class Format:
    """`names` matches the names of its files. `roles` are the settings that it fills in."""

    name: str
    names: str
    read: Reader
    roles: Mapping[str, str] = field(default_factory=dict)
    telltale_columns: Collection[str] = ()  # any of these gives it away under another name
