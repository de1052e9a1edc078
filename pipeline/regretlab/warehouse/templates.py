"""Loads the SQL in sql/, which is Jinja so that it can follow the user's columns."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import jinja2
from jinja2 import Environment, FileSystemBytecodeCache, FunctionLoader, StrictUndefined
from jinja2.bccache import Bucket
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


class _CompiledTemplates(FileSystemBytecodeCache):
    """In the user's cache folder. A job does as well without it."""

    def __init__(self, sources: Iterable[str]) -> None:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "regretlab")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
            raise PermissionError(f"Others could put code in {folder}.")
        super().__init__(str(folder))
        self._compiler = self.get_source_checksum("".join([jinja2.__version__, *sources]))

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        return super().get_cache_key(name, self._compiler)

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def keep_compiled(environment: Environment, *set_up_by: Callable[..., object]) -> None:
    """Spare later processes the compiling, until a template or a file of `set_up_by` changes."""
    modules = sorted({inspect.getfile(function) for function in set_up_by})
    with suppress(OSError, RuntimeError):  # no safe place to write
        sources = [Path(module).read_text(encoding="utf-8") for module in modules]
        environment.bytecode_cache = _CompiledTemplates([*modules, *sources])


def create_environment(read: Callable[[str], str], **filters: Callable[..., str]) -> Environment:
    """Templates for one dialect of SQL."""
    environment = Environment(
        loader=FunctionLoader(read), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.context_class = _LookingUp
    environment.filters.update(filters)
    environment.globals.update({f"{fault.name}_fault": fault.value for fault in Fault})
    environment.globals["ROLES"] = ROLES
    keep_compiled(environment, create_environment, *filters.values())
    return environment


ENVIRONMENT = create_environment(
    read_sql, literal=literal, identifier=identifier, file_list=file_list
)


def render(query: str, /, **values: object) -> str:
    """The text of sql/<query>.sql."""
    return ENVIRONMENT.get_template(f"{query}.sql").render(values)
