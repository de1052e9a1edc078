"""Loads the SQL in sql/, which is Jinja so that it can follow the user's columns."""

import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from jinja2.runtime import Context
from jinja2.utils import missing

from regretlab.checks import Fault
from regretlab.settings import ROLES

UNKNOWN: object = missing
SQL_FOLDER = files("regretlab") / "sql"
# Folders are numbered in the order that data flows, and named without the number.
FOLDERS = {re.sub(r"^\d_", "", folder.name): folder for folder in SQL_FOLDER.iterdir()}


def literal(value: object) -> str:
    """A value as SQL, so that users' text stays text."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, float):
        # Without an exponent, 0.1 would be a decimal.
        return repr(value) if "e" in repr(value) else f"{value!r}e0"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    return str(value)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_list(paths: list[str]) -> str:
    """Paths for read_parquet, which would take log[1].parquet for a glob."""
    return literal([re.sub(r"[\[*?]", r"[\g<0>]", path) for path in paths])


def read_sql(name: str) -> str:
    folder, *rest = name.split("/")
    if not (file := FOLDERS[folder].joinpath(*rest)).is_file():
        raise LookupError(f"There is no sql/{name}.")  # an OSError would be blamed on the disk
    return file.read_text(encoding="utf-8")


class _LookingUp(Context):
    """Asks the template's `lookup` for any variable that was not passed."""

    def resolve_or_missing(self, key: str) -> Any:
        found = super().resolve_or_missing(key)
        if found is UNKNOWN and "lookup" in self:
            return self["lookup"](key)
        return found


def create_environment(read: Callable[[str], str], **filters: Callable[..., str]) -> Environment:
    """Templates for one dialect of SQL."""
    environment = Environment(
        loader=FunctionLoader(read), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.context_class = _LookingUp
    environment.filters.update(filters)
    environment.globals.update({f"{fault.name}_fault": fault.value for fault in Fault})
    environment.globals["ROLES"] = ROLES
    return environment


ENVIRONMENT = create_environment(
    read_sql, literal=literal, identifier=identifier, file_list=file_list
)


def render(query: str, /, **values: object) -> str:
    """The text of sql/<query>.sql."""
    return ENVIRONMENT.get_template(f"{query}.sql").render(values)
