"""The formats of logs. Each module here declares one `FORMAT`, and needs listing nowhere else."""

import re
from collections.abc import Collection
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from regretlab.ingest.opened_file import Format


@cache
def formats() -> dict[str, Format]:
    found = (import_module(f"{__name__}.{module.name}").FORMAT for module in iter_modules(__path__))
    return {one.name: one for one in found}


def format_by_name(file_name: str) -> str | None:
    known = formats().values()
    return next((one.name for one in known if re.fullmatch(f"(?is){one.names}", file_name)), None)


def format_by_columns(columns: Collection[str]) -> str | None:
    """The format that a file with these columns should have been read as, if any."""
    known = formats().values()
    return next((one.name for one in known if set(one.telltale_columns) & set(columns)), None)
