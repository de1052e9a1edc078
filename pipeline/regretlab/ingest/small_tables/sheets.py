"""Reads a small table as people save it (CSV, Excel or Parquet) into columns of text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.domain.log import Column
from regretlab.domain.names import fold, match_column
from regretlab.errors import InputError
from regretlab.ingest.finder import Finder, expose
from regretlab.ingest.formats.csv import HEADER_WITHIN, find_header, header_score, read_rows
from regretlab.ingest.formats.excel import worksheets
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.parquet_footers import read_footer
from regretlab.ingest.table_formats.copies import with_live_rows
from regretlab.messages.wording import listed, quoted
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading

THOUSANDS = r"^\s*-?[1-9]\d{0,2}(\.\d{3})+\s*$"


@dataclass(frozen=True)
class Sheet:
    """`rows` numbers each row as its user sees it: the line, or the row of the worksheet."""

    source: str
    names: list[str]
    columns: list[pa.Array]
    rows: pa.Array
    decimal_commas: bool = False

    def find(self, *wanted: str) -> str | None:
        """The first of these names that the sheet has."""
        matches = (match_column(name, self.names, self.source) for name in wanted)
        return next(filter(None, matches), None)

    def labels(self, name: str) -> pa.Array:
        return self.columns[self.names.index(name)]

    def numbers(self, name: str) -> pa.Array:
        """Still text, with a decimal point where the file's convention is a comma."""
        values = self.labels(name)
        if not self.decimal_commas:
            return values
        dotted = values.filter(pc.match_substring(values, "."))
        if len(dotted) and pc.all(pc.match_substring_regex(dotted, THOUSANDS)).as_py():
            raise InputError(
                f"In {self.source}, {quoted(dotted[0])} under {quoted(name)} could have a decimal"
                " point or a thousands separator. Write it with a decimal comma and no separator."
            )
        return pc.replace_substring_regex(values, r"^(\s*-?\d+),(\d+\s*)$", r"\1.\2")


def read_sheets(db: Database, path: str, expected: Collection[str]) -> list[Sheet]:
    """One for each file that is not empty. `expected` names help to find the header."""
    files = Finder().find([path])
    expose(db, files)
    return [_read_sheet(db, file, expected) for file in files if file.size]


def _read_sheet(db: Database, file: InputFile, expected: Collection[str]) -> Sheet:
    """Folders such as valid_from=… add columns."""
    match file.format:
        case "parquet":
            with with_live_rows(file) as live:
                sheet = replace(_read_parquet(db, live), source=file.location)
        case "excel":
            sheet = _read_workbook(file, expected)
        case "csv":
            sheet = _read_delimited(file, expected)
        case _:
            raise InputError(f"{file.location} is JSON. Save this table as CSV, Excel or Parquet.")
    for name, value in file.partitions.items():
        if fold(name) in map(fold, expected) and not sheet.find(name):
            sheet.names.append(name)
            sheet.columns.append(pa.repeat(pa.scalar(value, pa.string()), len(sheet.rows)))
    return sheet


def _read_parquet(db: Database, file: InputFile) -> Sheet:
    footer = read_footer(file)
    with reading([file.location]):
        described = db.rows("ingest/parquet_types", path=file.location)
        columns = [Column(row["column_name"], row["column_type"]) for row in described]
        table = db.arrow(
            "ingest/parquet_as_text", path=file.location, columns=columns, instants=footer.instants
        )
    # pandas stores an unnamed index as a column.
    names = ["" if name.startswith("__index_level_") else name for name in footer.names]
    text = [column.combine_chunks().cast(pa.string()) for column in table.columns]
    return Sheet(file.location, names, text, pa.arange(1, len(table) + 1))


def _read_delimited(file: InputFile, expected: Collection[str]) -> Sheet:
    header = find_header(file, expected)
    rows = list(read_rows(file, header))
    return _assemble(file.location, header.names, rows, decimal_commas=header.delimiter == ";")


def _read_workbook(file: InputFile, expected: Collection[str]) -> Sheet:
    tables = {}
    for title, grid in worksheets(file):
        scores = [header_score(cells, expected) for cells in grid[:HEADER_WITHIN]]
        if scores:
            tables[title] = max(scores), scores.index(max(scores)), grid
    best = max((score[0] for score, _, _ in tables.values()), default=0)
    titles = [title for title, (score, _, _) in tables.items() if score[0] == best and score[1]]
    if len(titles) != 1:
        problem = f"such a table on each of {listed(titles)}" if titles else "no table"
        raise InputError(f"{file.location} has {problem}. It must have one.")
    _, line, grid = tables[titles[0]]
    return _assemble(file.location, grid[line], list(enumerate(grid, 1))[line + 1 :])


def _assemble(
    source: str,
    header: Sequence[str],
    rows: Sequence[tuple[int, list[str]]],
    decimal_commas: bool = False,
) -> Sheet:
    width = max((index + 1 for index, name in enumerate(header) if name.strip()), default=0)
    rows = [(number, cells) for number, cells in rows if "".join(cells).strip()]
    for number, cells in rows:
        if extra := "".join(cells[width:]).strip():
            raise InputError(
                f"{source}, row {number} has a value, {quoted(extra)}, past the last heading. Add"
                " a heading, or put quotes around a value that holds the delimiter."
            )
    padded = [cells + [""] * (width - len(cells)) for _, cells in rows]
    columns = [pa.array([cells[index] for cells in padded], pa.string()) for index in range(width)]
    # An apostrophe guards a label such as =A1 from a spreadsheet, and is no part of it.
    columns = [pc.replace_substring_regex(column, r"^'([=+\-@])", r"\1") for column in columns]
    numbers = pa.array([number for number, _ in rows], pa.int64())
    return Sheet(
        source, [name.strip() for name in header[:width]], columns, numbers, decimal_commas
    )


def side_by_side(columns: Sequence[pa.Array]) -> pa.Array:
    """A list of the columns' values for each row."""
    frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    return frame.select(pl.concat_list(pl.all())).to_series().to_arrow()
