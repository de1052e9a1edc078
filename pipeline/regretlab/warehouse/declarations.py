"""How the tables and values of a job are declared. `graph.py` builds them.

A SQL file declares the table that it is named for on its first line, as in `-- @table work`, and
what it reads with `{{ ref("strata") }}`. A Python function declares both with `@step`.
"""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, TypeVar, cast

from regretlab.warehouse.templates import FOLDERS

# temp ends with the job, main is public, and work is kept for readers of the published file.
# A lookup is in work, and is kept only if a published view reads it.
Storage = Literal["temp", "lookup", "work", "main"]
Function = TypeVar("Function", bound=Callable[..., Any])

HEADER = re.compile(r"-- @(table|view)(?: (lookup|work|main))?")


@dataclass(frozen=True)
class SqlTable:
    name: str
    query: str
    storage: Storage
    is_view: bool

    def __str__(self) -> str:
        return f"the table {self.name}"


@dataclass(frozen=True)
class Step:
    """What the function returns is the value that bears its name."""

    name: str
    function: Callable[..., Any]
    reads: Collection[str]
    makes: Mapping[str, Storage]
    stage: str | None

    def __str__(self) -> str:
        return f"the step {self.name}"

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)


Maker = SqlTable | Step
STEPS: dict[str, Step] = {}


def step(
    *,
    reads: Collection[str] = (),
    makes: Mapping[str, Storage] | None = None,
    stage: str | None = None,
    name: str | None = None,
) -> Callable[[Function], Function]:
    """Declare a function that runs at most once in a job, when its value or a table is needed.

    Its parameters name the values that it takes: `db`, `settings`, `cache`, `output`, `progress`,
    or other steps. `reads` has the tables, and the queries over tables, that `db` will let it read.
    `makes` has the tables that `db` will let it store. `stage` is shown as progress.
    """

    def declare(function: Function) -> Function:
        declared = Step(name or function.__name__, function, reads, makes or {}, stage)
        if STEPS.setdefault(declared.name, declared) is not declared:
            raise ValueError(f"Two steps are named {declared.name}.")
        return function

    return declare


def declared_tables() -> dict[str, Maker]:
    tables: dict[str, Maker] = {}
    by_steps = [(name, one) for one in STEPS.values() for name in one.makes]
    declared: list[tuple[str, Maker]] = [*((one.name, one) for one in _sql_tables()), *by_steps]
    for name, maker in declared:
        if tables.setdefault(name, maker) is not maker:
            raise ValueError(f"The table {name} is declared twice.")
    return tables


def storage_of(table: str, maker: Maker) -> Storage:
    return maker.storage if isinstance(maker, SqlTable) else maker.makes[table]


@cache
def _sql_tables() -> list[SqlTable]:
    tables = []
    for stage, folder in FOLDERS.items():
        for file in sorted(folder.iterdir(), key=lambda file: file.name):
            name = file.name.removesuffix(".sql")
            line = file.read_text(encoding="utf-8").partition("\n")[0] if file.is_file() else ""
            if header := HEADER.fullmatch(line):
                storage = cast(Storage, header[2] or "temp")
                tables.append(SqlTable(name, f"{stage}/{name}", storage, header[1] == "view"))
            elif line.startswith("-- @"):
                raise ValueError(f"{stage}/{file.name} has a malformed first line.")
    return tables
