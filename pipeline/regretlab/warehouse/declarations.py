"""How the tables and values of a job are declared. `graph.py` builds them.

A SQL file declares the table that it is named for on its first line, as in `-- @table work`, and
what it reads with `{{ ref("cells") }}`. A Python function declares both with `@step`.
"""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources.abc import Traversable
from typing import Any, Literal, TypeVar, cast

from regretlab.warehouse.templates import FOLDERS

# temp ends with the job, main is public, and work is kept for readers of the published file.
# A lookup is in work, where the scan's threads can see it, and is kept only if a view reads it.
Storage = Literal["temp", "lookup", "work", "main"]
Function = TypeVar("Function", bound=Callable[..., Any])
# A name, and the oracle under which this declaration replaces the general one.
Name = tuple[str, str | None]

HEADER = re.compile(r"-- @(table|view)(?: (lookup|work|main))?(?: in parts from (\w+))?")


@dataclass(frozen=True)
class SqlTable:
    """With `parts`, the query runs for each item of that step's value, and sees it as `part`."""

    query: str
    storage: Storage
    is_view: bool
    parts: str | None


@dataclass(frozen=True)
class Step:
    """What the function returns is the value that bears its name."""

    name: str
    function: Callable[..., Any]
    reads: Collection[str]
    makes: Mapping[str, Storage]
    stage: str | None

    @property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)


STEPS: dict[Name, Step] = {}


def step(
    *,
    reads: Collection[str] = (),
    makes: Mapping[str, Storage] | None = None,
    stage: str | None = None,
    oracle: str | None = None,
    name: str | None = None,
) -> Callable[[Function], Function]:
    """Declare a function that runs at most once in a job, when its value or a table is needed.

    Its parameters name the values that it takes: `db`, `settings`, `cache`, `output`, `progress`,
    or other steps. `reads` has the tables, and the queries over tables, that `db` will let it read.
    `makes` has the tables that `db` will let it store. `stage` is shown as progress.
    """

    def declare(function: Function) -> Function:
        declared = Step(name or function.__name__, function, reads, makes or {}, stage)
        if STEPS.setdefault((declared.name, oracle), declared) is not declared:
            raise ValueError(f"Two steps are named {declared.name}.")
        return function

    return declare


def declared_tables() -> dict[Name, SqlTable | Step]:
    tables: dict[Name, SqlTable | Step] = {}
    by_steps = [((name, key[1]), one) for key, one in STEPS.items() for name in one.makes]
    declared: list[tuple[Name, SqlTable | Step]] = [*_sql_tables(), *by_steps]
    for name, maker in declared:
        if tables.setdefault(name, maker) is not maker:
            raise ValueError(f"The table {name[0]} is declared twice.")
    return tables


def storage_of(table: str, maker: SqlTable | Step) -> Storage:
    return maker.storage if isinstance(maker, SqlTable) else maker.makes[table]


@cache
def _sql_tables() -> list[tuple[Name, SqlTable]]:
    return [found for name, folder in FOLDERS.items() for found in _tables_in(folder, name, None)]


def _tables_in(
    folder: Traversable, path: str, oracle: str | None
) -> Iterator[tuple[Name, SqlTable]]:
    """A folder inside a stage's folder is named for an oracle."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        name = entry.name.removesuffix(".sql")
        if entry.is_dir():
            yield from _tables_in(entry, f"{path}/{name}", name)
        elif (line := entry.read_text(encoding="utf-8").partition("\n")[0]).startswith("-- @"):
            if not (header := HEADER.fullmatch(line)):
                raise ValueError(f"{path}/{entry.name} has a malformed first line.")
            kind, storage, parts = header.groups()
            table = SqlTable(
                f"{path}/{name}", cast(Storage, storage or "temp"), kind == "view", parts
            )
            yield (name, oracle), table
