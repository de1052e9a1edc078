"""Builds each declared table and value of a job once, when something first asks for it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import duckdb

from regretlab.messages.progress import Progress
from regretlab.warehouse.database import Database, Scope
from regretlab.warehouse.declarations import (
    STEPS,
    Step,
    declared_tables,
    storage_of,
)

Made = TypeVar("Made")


class DeclarationError(Exception):
    """A table or a value was used other than as declared. It is a bug in regretlab."""


class AbsentTableError(DeclarationError):
    """A step made no such table, as some do under some settings."""


class Graph:
    """`given` are the values that no step makes."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        progress: Progress,
        given: Mapping[str, object],
    ) -> None:
        self._connection, self._progress = connection, progress
        self._steps = STEPS
        self._makers = declared_tables()
        self._values: dict[str, Any] = {"progress": progress, **given}
        self._built: set[str] = set()
        self._read_by_views: set[str] = set()
        self._underway: list[str] = []

    def result(self, step: Callable[..., Made]) -> Made:
        """The value of a step."""
        value: Made = self.value(step.__name__)
        return value

    def table(self, name: str) -> str:
        """Build the table if need be, and return its name in SQL."""
        if name not in self._makers:
            raise DeclarationError(f"No table {name} is declared.")
        if name not in self._built:
            self._make(name)
        if name not in self._built:
            raise AbsentTableError(f"The step for the table {name} did not make it.")
        return self._qualified(name)

    def reader(self) -> Database:
        """For the job itself, which may read anything and stores nothing."""
        return Database(self._connection, _GraphScope(self, "the job", None, ()))

    def build_what_is_kept(self) -> None:
        """Build every table of the published file, and drop the lookups that no view reads."""
        for name, maker in self._makers.items():
            if storage_of(name, maker) in ("main", "work") and name not in self._built:
                self._make(name)
        for name in self._built - self._read_by_views:
            if storage_of(name, self._makers[name]) == "lookup":
                self._connection.execute(f"DROP TABLE {self._qualified(name)}")

    def _qualified(self, name: str) -> str:
        storage = storage_of(name, self._makers[name])
        return f"{'work' if storage == 'lookup' else storage}.{name}"

    def _make(self, name: str) -> None:
        maker = self._makers[name]
        if isinstance(maker, Step):
            self.value(maker.name)
            return
        with self._making(f"the table {name}"):
            db = Database(self._connection, _GraphScope(self, maker.query, None, [name]))
            db.build(name, maker.query, view=maker.is_view)

    def value(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        if name not in self._steps:
            raise DeclarationError(f"No step {name} is declared.")
        step = self._steps[name]
        with self._making(f"the step {name}"):
            db = Database(self._connection, _GraphScope(self, name, step.reads, step.makes))
            arguments = {one: db if one == "db" else self.value(one) for one in step.parameters}
            if step.stage:
                self._progress(step.stage, 0, 0)
            self._values[name] = step.function(**arguments)
        return self._values[name]

    @contextmanager
    def _making(self, subject: str) -> Iterator[None]:
        if subject in self._underway:
            raise DeclarationError(f"A circle: {' needs '.join([*self._underway, subject])}.")
        self._underway.append(subject)
        try:
            yield
        except Exception as error:
            error.add_note(f"While making {subject}.")
            raise
        finally:
            self._underway.pop()


class _GraphScope(Scope):
    """Holds one step, or one SQL file, to what it declared. `reads` of None allows anything."""

    def __init__(
        self, graph: Graph, owner: str, reads: Collection[str] | None, makes: Collection[str]
    ) -> None:
        self._graph, self._owner, self._reads, self._makes = graph, owner, reads, makes

    def read(self, table: str, query: str) -> str:
        declared = self._reads is None or table in self._reads or query in self._reads
        if not declared and table not in self._makes:
            raise DeclarationError(f"{self._owner} reads {query}, and does not declare it.")
        return self._graph.table(table)

    def value(self, name: str) -> object:
        if name not in self._graph._values and name not in self._graph._steps:
            return super().value(name)
        return self._graph.value(name)

    @contextmanager
    def making(self, table: str) -> Iterator[str]:
        if table not in self._makes or table in self._graph._built:
            raise DeclarationError(f"{self._owner} may not store {table}, or has done so before.")
        yield self._graph._qualified(table)
        self._graph._built.add(table)

    def keep(self, table: str) -> None:
        self._graph._read_by_views.add(table)
