"""Restates a layout for Spark: the fields to read, and the user's SQL in Spark's dialect."""

import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from regretlab.domain.log import Column, Derivation, Layout, LogFile
from regretlab.errors import InputError
from regretlab.messages.wording import quoted
from regretlab.scan.spark.dialect import NULL, UnsupportedError, identifier, literal, spark_type
from regretlab.scan.spark.expressions import Translator
from regretlab.settings import Settings
from regretlab.warehouse import templates
from regretlab.warehouse.database import Database

# DuckDB ignores the case of these letters in a name, and of no others.
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
READ_BY_DUCKDB = ("id", "unit", "carry", "feature", "problem")  # in passes of their own


@dataclass(frozen=True)
class SparkLayout(Layout):
    """`stored` pairs Spark's SQL for a field with a plain name, and `schema` lists those fields.

    Spark is told the schema, or a column that it cannot read would stop it even if unused.
    """


def restate(db: Database, settings: Settings, layout: Layout, file: LogFile) -> SparkLayout:
    """`file` stands for all files of the layout."""
    columns = _Columns(db, settings, layout, file)
    steps = len(layout.derived)
    roles = []
    for role, column in layout.roles:
        if role.partition("_")[0] in READ_BY_DUCKDB:
            continue
        with _refusing(f"the column {quoted(column.name)} of {file.location}"):
            if column.type == "TIMESTAMPTZ_NS" and role != "time":
                raise UnsupportedError("a zoned nanosecond time as a label")
            roles.append((role, Column(columns.find(steps, [column.name]), column.type)))
    with _refusing(f"where = {quoted(layout.where)}"):
        where = layout.where and columns.translator(steps).translate(layout.where, "BOOLEAN")
    stored, derived = tuple(columns.stored), tuple(columns.derived)
    schema = _schema(columns.fields)
    return SparkLayout(stored, (), derived, tuple(roles), layout.policy, where, schema)


@contextmanager
def _refusing(subject: str) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        raise InputError(
            f"--engine spark cannot read {subject}: Spark is not known to treat {error} as DuckDB"
            " does. Use --engine duckdb."
        ) from None


class _Columns:
    """Gathers the columns that the scan uses, each after those that it is computed from."""

    def __init__(self, db: Database, settings: Settings, layout: Layout, file: LogFile) -> None:
        self._db, self._settings, self._layout, self._file = db, settings, layout, file
        self.stored: list[tuple[str, str]] = []
        self.derived: list[Derivation] = []
        self.fields: dict[str, Any] = {}
        self._type_of = cache(self._ask_type)
        self._add = cache(self._add_column)
        self._leaves = {
            leaf["names"]: leaf for leaf in _leaves(db.rows("spark/fields", path=file.path))
        }

    def translator(self, step: int) -> Translator:
        """For SQL that sees the first `step` derived columns."""
        type_of, find = partial(self._type_of, step), partial(self.find, step)
        return Translator(self._db, self._settings.timezone, type_of, find)

    def find(self, step: int, names: Sequence[str]) -> str:
        """Spark's name for a column, or for a field inside one."""
        folded = tuple(map(_fold, names))
        while step and _fold(self._layout.derived[step - 1].name) != folded[0]:
            step -= 1
        return self._add(step, folded)

    def _ask_type(self, step: int, sql: str) -> str:
        layout = replace(self._layout, derived=self._layout.derived[:step])
        values = {"layout": layout, "path": self._file.path, "expression": sql}
        return str(self._db.row("spark/expression_type", **values)["column_type"])

    def _add_column(self, step: int, names: tuple[str, ...]) -> str:
        if step == 0:
            found = self._type_of(0, ".".join(map(templates.identifier, names)))
            self.stored.append((self._read(names, found), f"stored_{len(self.stored)}"))
            return self.stored[-1][1]
        derived = self._layout.derived[step - 1]
        with _refusing(f"derive.{derived.name} = {quoted(derived.sql)}"):
            if len(names) > 1:
                raise UnsupportedError("a field of a derived column")
            sql = self.translator(step - 1).translate(derived.sql)
        self.derived.append(Derivation(f"derived_{step}", sql, replaces=False))
        return self.derived[-1].name

    def _read(self, names: tuple[str, ...], found: str) -> str:
        constants = {_fold(name): value for name, value in self._layout.constants}
        held = spark_type(found)
        if names[0] in constants or found == NULL:
            return f"CAST({literal(constants.get(names[0]))} AS {held})"
        in_file = {_fold(alias): _fold(name) for name, alias in self._layout.stored}
        leaf = self._leaves.get((in_file.get(names[0]), *names[1:]))
        if leaf is None:
            raise UnsupportedError(quoted(".".join(names)))
        if held in ("FLOAT", "DOUBLE") and leaf["type"] != held:
            raise UnsupportedError("half floats, or decimals of over 38 digits,")
        *parents, last = leaf["path"]
        fields = self.fields
        for parent in parents:
            fields = fields.setdefault(parent, {})
        fields[last] = "TIMESTAMP" if leaf["type"] == "INT96" else held
        return _in_microseconds(".".join(map(identifier, leaf["path"])), leaf)


def _in_microseconds(field: str, leaf: dict[str, Any]) -> str:
    """Times coarser than nanoseconds are brought to one unit. Other fields pass unchanged."""
    if leaf["type"] == "INT96":
        return f"unix_micros({field})"
    return f"{field} * 1000" if leaf["in_milliseconds"] else field


def _leaves(rows: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The fields that hold values, with their paths, from a schema listed depth first."""
    remaining = iter(rows)

    def below(parent: dict[str, Any], path: tuple[str, ...]) -> Iterator[dict[str, Any]]:
        for _ in range(parent["num_children"]):
            row = next(remaining)
            here = (*path, row["name"])
            if row["num_children"]:
                yield from below(row, here)
            else:
                yield row | {"path": here, "names": tuple(map(_fold, here))}

    return below(next(remaining), ())


def _schema(fields: dict[str, Any]) -> str:
    types = {
        name: f"STRUCT<{_schema(held)}>" if isinstance(held, dict) else held
        for name, held in fields.items()
    }
    return ", ".join(f"{identifier(name)} {held}" for name, held in types.items())


def _fold(name: str) -> str:
    return name.translate(ASCII_LOWER)
