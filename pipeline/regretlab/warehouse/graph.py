"""Builds each declared table and value of a job once, when some thread first asks for it."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeVar

import duckdb

from regretlab.messages.progress import Progress
from regretlab.warehouse.database import SCRATCH, Database, Scope, warehouse_cursor
from regretlab.warehouse.declarations import STEPS, Maker, Step, declared_tables, storage_of
from regretlab.warehouse.helpers import Helpers
from regretlab.warehouse.once import Once

Made = TypeVar("Made")

SCHEMAS = {"temp": SCRATCH, "lookup": "work"}


class DeclarationError(Exception):
    """A table or a value was used other than as declared. It is a bug in regretlab."""


class AbsentTableError(DeclarationError):
    """A step made no such table, as some do under some settings."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.underway: list[str] = []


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
        self._given = {"progress": progress, **given}
        self._built: set[str] = set()
        self._read_by_views: set[str] = set()
        self._helpers, self._thread = Helpers(connection), _Thread()
        self._once = Once(self._helpers.idle)

    def result(self, step: Callable[..., Made]) -> Made:
        """The value of a step."""
        value: Made = self.value(step.__name__)
        return value

    def table(self, name: str) -> str:
        """Build the table if need be, and return its name in SQL."""
        if name not in self._makers:
            raise DeclarationError(f"No table {name} is declared.")
        if name not in self._built:
            self._made(self._makers[name])
        if name not in self._built:
            raise AbsentTableError(f"The step for the table {name} did not make it.")
        return self._qualified(name)

    def reader(self) -> Database:
        """For the job itself, which may read anything and stores nothing."""
        return Database(self._connection, _GraphScope(self, "the job", None, ()))

    @property
    def kept(self) -> list[str]:
        """The tables of the published file."""
        tables = self._makers.items()
        return [name for name, maker in tables if storage_of(name, maker) in ("main", "work")]

    def ahead(
        self, values: Sequence[str], tables: Sequence[str], threads: int
    ) -> AbstractContextManager[None]:
        """Other threads make these meanwhile. What fails is raised only if the job asks for it."""
        work: list[Maker] = [self._steps[name] for name in values]
        for maker in (self._makers[name] for name in tables):
            taken = maker.parameters if isinstance(maker, Step) else ()
            work += [self._steps[one] for one in taken if one != "db" and one not in self._given]
            work.append(maker)
        distinct = {str(one): one for one in work}.items()
        unbegun = (partial(self._made, one) for name, one in distinct if name not in self._once)
        return self._helpers.working(unbegun, threads)

    def build_what_is_kept(self) -> None:
        for name in self.kept:
            self._made(self._makers[name])

    def drop_lookups(self) -> None:
        """Those that no published view reads."""
        for name in self._built - self._read_by_views:
            if storage_of(name, self._makers[name]) == "lookup":
                self._connection.execute(f"DROP TABLE {self._qualified(name)}")

    def _qualified(self, name: str) -> str:
        storage = storage_of(name, self._makers[name])
        return f"{SCHEMAS.get(storage, storage)}.{name}"

    def value(self, name: str) -> Any:
        if name in self._given:
            return self._given[name]
        if name not in self._steps:
            raise DeclarationError(f"No step {name} is declared.")
        return self._made(self._steps[name])

    def _make(self, maker: Maker) -> Any:
        if not isinstance(maker, Step):
            db = Database(self._connection, _GraphScope(self, maker.query, None, [maker.name]))
            return db.build(maker.name, maker.query, view=maker.is_view)
        db = Database(self._connection, _GraphScope(self, maker.name, maker.reads, maker.makes))
        arguments = {one: db if one == "db" else self.value(one) for one in maker.parameters}
        if maker.stage:
            self._progress(maker.stage, 0, 0)
        return maker.function(**arguments)

    def _made(self, maker: Maker) -> Any:
        subject, underway = str(maker), self._thread.underway
        if subject in underway:
            raise DeclarationError(f"A circle: {' needs '.join([*underway, subject])}.")

        def noted() -> Any:
            underway.append(subject)
            try:
                return self._make(maker)
            except Exception as error:
                error.add_note(f"While making {subject}.")
                raise
            finally:
                underway.pop()

        return self._once(subject, noted)


class _GraphScope(Scope):
    """Holds one step, or one SQL file, to what it declared. `reads` of None allows anything."""

    def __init__(
        self, graph: Graph, owner: str, reads: Collection[str] | None, makes: Collection[str]
    ) -> None:
        self._graph, self._owner, self._reads, self._makes = graph, owner, reads, makes

    def cursor(self) -> duckdb.DuckDBPyConnection | None:
        return self._graph._helpers.cursor()

    def new_cursor(self, connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
        return warehouse_cursor(connection)

    def read(self, table: str, query: str) -> str:
        declared = self._reads is None or table in self._reads or query in self._reads
        if not declared and table not in self._makes:
            raise DeclarationError(f"{self._owner} reads {query}, and does not declare it.")
        return self._graph.table(table)

    def value(self, name: str) -> object:
        if name not in self._graph._given and name not in self._graph._steps:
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
