"""Folders that hold a table, whose own log says which of their files count.

Each module here declares one `TABLE`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from regretlab.ingest.files import Store, TableEntry

LiveFiles = Mapping[str, TableEntry | None]  # by path within the table's folder


@dataclass(frozen=True)
class TableFormat:
    """`live_files` gets a folder that holds `sign`, and gives None if that is a coincidence."""

    name: str
    sign: str
    live_files: Callable[[Store, str], LiveFiles | None]
    data_names: re.Pattern[str] = re.compile(r"(?s).*\.parquet")
    keeps_dead_files: bool = True  # if not, a file that the log lacks deserves a warning


@cache
def table_formats() -> list[TableFormat]:
    return [import_module(f"{__name__}.{found.name}").TABLE for found in iter_modules(__path__)]
