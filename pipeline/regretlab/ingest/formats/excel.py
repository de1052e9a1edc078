"""Workbooks, which may hold a small table (see sheets.py) but not a log."""

from collections.abc import Sequence
from typing import NoReturn

from regretlab.errors import InputError
from regretlab.ingest.files import InputFile
from regretlab.ingest.parts import Format, Request
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database


def _refuse(db: Database, cache: Cache, files: Sequence[InputFile], request: Request) -> NoReturn:
    raise InputError(f"{files[0].location} is a workbook. Save a log as CSV or Parquet.")


FORMAT = Format("excel", r".*\.(xlsx|xlsm|xls|ods)", _refuse)
