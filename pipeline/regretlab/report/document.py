"""What a report is made of. The page, the PDF and the terminal each lay out these same parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from regretlab.messages.wording import counted, figure

# "partial" warns of a few comparisons only, and "quiet" is a doubt.
Level = Literal["flag", "warning", "partial", "quiet", "fine"]


@dataclass(frozen=True)
class Mark:
    """A verdict beside a figure."""

    level: Level
    text: str


@dataclass(frozen=True)
class Answer:
    question: str
    lead: str
    detail: str = ""
    level: Level = "fine"
    blocked_run: str = ""  # the id of a run whose gate.html the page links to

    def adding(self, *sentences: str | None) -> "Answer":
        return replace(self, detail=" ".join(filter(None, [self.detail, *sentences])))


@dataclass(frozen=True)
class Plot:
    """An interval beside its zero, as places from 0 to 1. `sign` is 0 if it includes zero."""

    sign: int
    zero: float
    low: float
    high: float


@dataclass(frozen=True)
class Cell:
    """`value` is the unrounded number behind the text. `shade` runs from 0 to 1."""

    text: str = ""
    value: float | None = None
    note: str = ""
    mark: Mark | None = None
    plot: Plot | None = None
    shade: float | None = None
    code: bool = False
    blocked_run: str = ""


@dataclass(frozen=True)
class TableRow:
    """`policies` numbers the policies that the row is about, so that the explorer can hide it."""

    cells: Sequence[Cell]
    flagged: bool = False
    policies: Sequence[int] = ()


@dataclass(frozen=True)
class Query:
    """The SQL for what a table leaves out."""

    lead: str
    sql: str
    kind: str = field(default="query", init=False)


@dataclass(frozen=True)
class Table:
    """A `folded` table is closed on screen until asked for. A `grid` is a heat map."""

    name: str
    headings: Sequence[str]
    rows: Sequence[TableRow]
    title: str = ""
    note: str = ""
    rest: Query | None = None
    folded: bool = False
    grid: bool = False
    kind: str = field(default="table", init=False)

    @property
    def numbers(self) -> list[int]:
        """The positions of the columns that hold numbers."""
        return [
            position
            for position in range(len(self.headings))
            if any(row.cells[position].value is not None for row in self.rows)
        ]

    @property
    def plots(self) -> set[int]:
        """The same for those that draw intervals."""
        return {place for row in self.rows for place, cell in enumerate(row.cells) if cell.plot}


@dataclass(frozen=True)
class Key:
    """One line in a legend. `style` numbers its colour and dashes."""

    style: int
    name: str
    mark: Mark | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str


@dataclass(frozen=True)
class Charts:
    """Charts side by side, that share a legend."""

    charts: Sequence[Chart]
    legend: Sequence[Key] = ()
    note: str = ""
    kind: str = field(default="charts", init=False)


@dataclass(frozen=True)
class Paragraph:
    text: str
    points: Sequence[str] = ()
    kind: str = field(default="paragraph", init=False)


@dataclass(frozen=True)
class Facts:
    """Named values in a strip."""

    items: Sequence[tuple[str, Cell]]
    kind: str = field(default="facts", init=False)


@dataclass(frozen=True)
class Download:
    """A CSV file that the page holds. On paper, `sql` stands in for it."""

    lead: str
    name: str
    csv: str
    sql: str
    kind: str = field(default="download", init=False)


Block = Table | Charts | Paragraph | Facts | Query | Download


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


def table_of(name: str, columns: Mapping[str, Sequence[Cell]], **options: Any) -> Table:
    """From its columns, by their headings. A row is flagged where one of its cells is."""
    rows = [
        TableRow(cells, any(is_flag(cell.mark) for cell in cells))
        for cells in zip(*columns.values(), strict=True)
    ]
    return Table(name, list(columns), rows, **options)


def is_flag(mark: Mark | None) -> bool:
    return mark is not None and mark.level == "flag"


def number(value: float | None, note: str = "", *, signed: bool = False) -> Cell:
    return Cell(figure(value, signed=signed), value, note)


def count(value: float, note: str = "") -> Cell:
    return Cell(f"{value:,.0f}", value, note)


def the_rest(shown: int, total: int, noun: str, sql: str) -> Query | None:
    """For a table that holds only the top. `sql` must give exactly `total` rows."""
    if shown >= total:
        return None
    return Query(f"This shows {shown:,} of {counted(total, noun)}. For all of them", sql)
