"""Workbooks, which may hold a small table but not a log."""

import io
import warnings
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from typing import Any, NoReturn

from regretlab.errors import InputError
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.opened_file import Format, Request
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database


def worksheets(file: InputFile) -> Iterator[tuple[str, list[list[str]]]]:
    from openpyxl import load_workbook  # slow to load, and seldom needed

    try:
        with file.open() as stream, warnings.catch_warnings(action="ignore"):
            content = io.BytesIO(stream.read())
            values, formulas = (load_workbook(content, data_only=only) for only in (True, False))
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise InputError(
            f"Cannot read {file.location} as a workbook ({error}). Save it as .xlsx or CSV."
        ) from None
    for sheet in values.worksheets:
        grid = list(sheet.iter_rows())
        for cell in (cell for row in grid for cell in row if cell.value is None):
            # A blank would mean "not offered". A formula that gave "" is stored as text.
            if cell.data_type == "n" and formulas[sheet.title][cell.coordinate].value is not None:
                raise InputError(
                    f"In {file.location}, the formula in {cell.coordinate} has no stored result."
                    " Open the workbook in a spreadsheet program and save it."
                )
        text = [[_cell_text(cell.value) for cell in row] for row in grid]
        for merged in sheet.merged_cells.ranges:
            # Left blank, the rest of a merged μ would mean "not offered".
            first = sheet.cell(merged.min_row, merged.min_col).value
            if merged.min_row < merged.max_row or isinstance(first, int | float):
                for row, column in merged.cells:
                    text[row - 1][column - 1] = _cell_text(first)
        yield sheet.title, text


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time.min:
        value = value.date()  # a workbook has one type for both
    return "" if value is None else str(value)


def _refuse(db: Database, cache: Cache, files: Sequence[InputFile], request: Request) -> NoReturn:
    raise InputError(f"{files[0].location} is a workbook. Save a log as CSV or Parquet.")


FORMAT = Format("excel", r".*\.(xlsx|xlsm|xls|ods)", _refuse)
