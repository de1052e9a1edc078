"""A bandit log as the stages see it: Parquet files, and what their columns mean."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from regretlab.domain.learned import Steps
from regretlab.settings import ROLES

Clock = Literal["timestamp", "round_number", "file_order"]


def time_to_give(clock: Clock) -> str:
    """What a time in a μ table or a catalogue must look like, for a message."""
    if clock == "timestamp":
        return "a date such as 2026-03-01"
    return "a round number, as the log's time is (see --time)"


def column_key(role: str, index: int) -> str:
    """A role's column as the scan names it. Those of a role that may have several are numbered."""
    return f"{role}_{index}" if ROLES[role].kind in ("label", "measure", "raw") else role


def role_of(key: str) -> str:
    return key.rstrip("_0123456789")


@dataclass(frozen=True)
class Span:
    """The ticks that some rows cover, both ends included, and how many rows have no time.

    A tick is a microsecond since 1970 in UTC, or a round number.
    """

    first: int | None
    last: int | None
    untimed: int = 0

    def widened(self, ticks: int) -> "Span":
        if self.first is None or self.last is None:
            return self
        return replace(self, first=self.first - ticks, last=self.last + ticks)

    @classmethod
    def covering(cls, spans: Iterable["Span"]) -> "Span":
        spans = list(spans)
        return cls(
            min((span.first for span in spans if span.first is not None), default=None),
            max((span.last for span in spans if span.last is not None), default=None),
            sum(span.untimed for span in spans),
        )


@dataclass(frozen=True)
class Column:
    """A column's name and its DuckDB type."""

    name: str
    type: str


@dataclass(frozen=True)
class VectorItem:
    """One number of a list. `reading` is SQL for the list, with {} for its column."""

    column: str
    reading: str
    place: int  # from 1
    length: int


@dataclass(frozen=True)
class Derivation:
    """A column that the user defines in SQL, perhaps in place of one in the file."""

    name: str
    sql: str
    replaces: bool
    # For an engine that does not read the SQL that regretlab itself writes here:
    widens: bool = False  # it only adds the nested fields that other files have
    extracts: tuple[tuple[str, ...], ...] = ()  # the path of a map or of JSON, and keys in that
    item: VectorItem | None = None
    steps: tuple[tuple[Column, Steps], ...] = ()  # it is their sum


@dataclass(frozen=True)
class Layout:
    """How to read rounds from files that have the same columns and types."""

    stored: tuple[tuple[str, str], ...]  # a column's name in the file, and the name to use
    constants: tuple[tuple[str, str | int | None], ...]  # columns that only the path holds
    derived: tuple[Derivation, ...]
    roles: tuple[tuple[str, Column], ...]  # such as "reward" and "context_0"
    policy: str | None  # from --policy-log
    where: str | None  # the condition that a row must meet
    schema: str  # keeps files apart whose types differ, or the first file's types would win

    def column(self, role: str) -> Column | None:
        return dict(self.roles).get(role)

    @property
    def lists_scores(self) -> bool:
        """Whether they are stored as a list, and so cannot be a map."""
        return bool((scores := self.column("scores")) and scores.type.endswith("]"))


@dataclass(frozen=True)
class LogFile:
    """One input file. `path` is the Parquet to read: the file itself, or a converted copy."""

    location: str
    size: int
    modified: int  # microseconds since 1970
    version: str  # changes whenever the content may have
    path: str
    rows: int
    layout: Layout | None  # None for a file without rows
    span: Span | None  # where the footer gives it
    filtered: int = 0  # the rows that fail the layout's `where`, once the span is known
    # Opens `path`, if that is remote.
    fetch: Callable[[], Any] | None = field(default=None, compare=False, repr=False)

    @property
    def is_remote(self) -> bool:
        return "://" in self.location


@dataclass(frozen=True)
class Log:
    """All input files in path order, and the columns that label a round."""

    files: tuple[LogFile, ...]
    clock: Clock
    context: tuple[str, ...]
    segment: tuple[str, ...]
    warnings: tuple[tuple[str, int | None, int | None], ...] = ()  # a format's, and their ticks
    position_part: int = 0  # which context column, from 1, is the place in a slate; 0 for none

    def with_layouts(self, change: Callable[[Layout], Layout]) -> "Log":
        changed = {layout: change(layout) for layout, _ in by_layout(self.files)}
        files = (replace(file, layout=file.layout and changed[file.layout]) for file in self.files)
        return replace(self, files=tuple(files))

    @property
    def filled(self) -> list[LogFile]:
        return [file for file in self.files if file.layout]

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def group_keys(self) -> list[str]:
        return self.keys["policy"] + self.keys["segment"]

    @property
    def pair_keys(self) -> list[str]:
        return self.keys["context"] + self.keys["action"]

    @property
    def all_keys(self) -> list[str]:
        return self.group_keys + self.pair_keys

    @cached_property
    def other_columns(self) -> list[str]:
        """The columns that some layout supplies and no role converts. They pass as stored."""
        supplied = {key for layout, _ in by_layout(self.files) for key, _ in layout.roles}
        return sorted(supplied - {*self.all_keys, *ROLES})

    @property
    def counts_hours(self) -> bool:
        return self.clock == "timestamp"

    @property
    def bin_keys(self) -> list[str]:
        """Under --feature, the columns that say in which bin each feature lies."""
        return [key for key in self.other_columns if key.startswith("bin_")]

    @property
    def keys(self) -> Mapping[str, list[str]]:
        """The key columns of the rows, by the label that they make up."""
        widths = {"policy": 1, "segment": len(self.segment), "context": len(self.context)}
        return {
            label: [f"{label}_{index}" for index in range(width or 1)]
            for label, width in (widths | {"action": 1}).items()
        }


def by_layout(files: Iterable[LogFile]) -> list[tuple[Layout, list[str]]]:
    """The paths that can be read together."""
    groups: dict[Layout, list[str]] = {}
    for file in files:
        if file.layout:
            groups.setdefault(file.layout, []).append(file.path)
    return list(groups.items())
