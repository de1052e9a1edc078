"""Restates a layout for Spark: the fields to read, and the user's SQL in Spark's dialect."""

import re
import string
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import duckdb

from regretlab.domain.log import Column, Derivation, Layout, LogFile, VectorItem
from regretlab.messages.wording import quoted
from regretlab.scan.spark.dialect import (
    NULL,
    UnsupportedError,
    identifier,
    kind_of,
    listed_type,
    literal,
    map_value_type,
    render,
    spark_type,
    struct_fields,
)
from regretlab.scan.spark.expressions import Translator
from regretlab.scan.spark.refusals import refusing
from regretlab.settings import Settings
from regretlab.warehouse import templates
from regretlab.warehouse.database import Database

# DuckDB ignores the case of these letters in a name, and of no others.
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
JSON_SCALARS = ("VARCHAR", "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE")
LISTED = ("available", "scores")  # the roles that may be lists, maps or structs


@dataclass(frozen=True)
class SparkLayout(Layout):
    """`stored` pairs Spark's SQL for a field with a plain name, and `schema` lists those fields.

    Spark is told the schema, or a column that it cannot read would stop it even if unused.
    """


def restate(
    db: Database, settings: Settings, layout: Layout, file: LogFile, unread: Collection[str] = ()
) -> SparkLayout:
    """`file` stands for all files of the layout. The `unread` roles are left out."""
    columns = _Columns(db, settings, layout, file)
    steps = len(layout.derived)
    roles = []
    for role, column in layout.roles:
        if role.partition("_")[0] in unread:
            continue
        with refusing(f"the column {quoted(column.name)} of {file.location}"):
            if column.type == "TIMESTAMPTZ_NS" and role != "time":
                raise UnsupportedError("a zoned nanosecond time as a label")
            read_as = listed_type(column.type) if role in LISTED else column.type
            if role not in LISTED and kind_of(column.type) == "json":
                raise UnsupportedError("the type JSON")
            roles.append((role, Column(columns.find(steps, [column.name]), read_as)))
    with refusing(f"where = {quoted(layout.where)}"):
        where = layout.where and columns.translator(steps).translate(layout.where, "BOOLEAN")
    stored, derived = tuple(columns.stored), tuple(columns.derived)
    schema = _schema(columns.fields)
    return SparkLayout(stored, (), derived, tuple(roles), layout.policy, where, schema)


class _Columns:
    """Gathers the columns that the scan uses, each after those that it is computed from."""

    def __init__(self, db: Database, settings: Settings, layout: Layout, file: LogFile) -> None:
        self._db, self._settings, self._layout, self._file = db, settings, layout, file
        self.stored: list[tuple[str, str]] = []
        self.derived: list[Derivation] = []
        self.fields: dict[str, Any] = {}
        self._type_of = cache(self._ask_type)
        self._add = cache(self._add_column)
        self._typed = cache(self._typed_row)
        self._in_file = {
            field["names"]: field for field in _fields(db.rows("spark/fields", path=file.path))
        }

    def translator(self, step: int) -> Translator:
        """For SQL that sees the first `step` derived columns."""
        type_of, find = partial(self._type_of, step), partial(self.find, step)
        items = {one.name for one in self._layout.derived[:step] if one.item}
        return Translator(self._db, self._settings.timezone, type_of, find, items)

    def find(self, step: int, names: Sequence[str]) -> str:
        """Spark's name for a column, or for a field inside one."""
        folded = tuple(map(_fold, names))
        while step and _fold(self._layout.derived[step - 1].name) != folded[0]:
            step -= 1
        return self._add(step, folded)

    def _ask_type(self, step: int, sql: str) -> str:
        return str(self._typed(step).project(sql).types[0])

    def _typed_row(self, step: int) -> duckdb.DuckDBPyRelation:
        """Learned rules have thousands of parts, too many to bind each of them to the file."""
        layout = replace(self._layout, derived=self._layout.derived[:step], where=None)
        columns = self._db.rows("ingest/column_types", layout=layout, paths=[self._file.path])
        return self._db.connection.sql(self._db.sql("spark/typed_row", columns=columns))

    def _add_column(self, step: int, names: tuple[str, ...]) -> str:
        if step == 0:
            return self._store(names, self._type_at(0, names))
        derived = self._layout.derived[step - 1]
        if derived.widens:
            return self._store(names, self._type_at(step, names))
        with refusing(
            f"derive.{derived.name} = {quoted(derived.sql)}"
            if not (derived.extracts or derived.item)
            else f"the column {quoted(derived.name)}"
        ):
            if len(names) > 1:
                raise UnsupportedError("a field of a derived column")
            if derived.extracts:
                sql = self._extracted(step - 1, *derived.extracts)
            elif derived.item:
                sql = self._item(step - 1, derived.item)
            else:
                sql = self.translator(step - 1).translate(derived.sql)
        self.derived.append(Derivation(f"derived_{step}", sql, replaces=False))
        return self.derived[-1].name

    def _extracted(self, step: int, names: Sequence[str], keys: Sequence[str]) -> str:
        """A value in a map or in JSON text, as the text that DuckDB's JSON functions give."""
        found = self._type_at(step, names)
        item = map_value_type(found) if len(keys) == 1 else None
        if item not in (*JSON_SCALARS, None) or not (item or found in ("VARCHAR", "JSON")):
            raise UnsupportedError(f"a key of {found}")
        if not item and not all(re.fullmatch(r"[^\W\d][\w -]*", key) for key in keys):
            raise UnsupportedError(f"the JSON path {quoted('.'.join(keys))}")
        return render("spark/extracted", column=self.find(step, names), keys=keys, item=item)

    def _item(self, step: int, item: VectorItem) -> str:
        if not self._type_at(step, [item.column]).endswith("]"):
            raise UnsupportedError("a list of numbers in text")
        return render("spark/vector_item", column=self.find(step, [item.column]), item=item)

    def _type_at(self, step: int, names: Sequence[str]) -> str:
        return self._type_of(step, ".".join(map(templates.identifier, names)))

    def _store(self, names: tuple[str, ...], found: str) -> str:
        self.stored.append((self._read(names, found), f"stored_{len(self.stored)}"))
        return self.stored[-1][1]

    def _read(self, names: tuple[str, ...], found: str) -> str:
        """`found` is the type to give. It may have fields that this file lacks, which are NULL."""
        spelled = {_fold(alias): _fold(name) for name, alias in self._layout.stored}
        leaf = self._in_file.get((spelled.get(names[0]), *names[1:]))
        field = ".".join(map(identifier, leaf["path"])) if leaf else "NULL"
        if inner := struct_fields(found):  # scores, which the macros take as a map
            entries = ", ".join(
                f"{literal(name)}, CAST({self._read((*names, _fold(name)), held)} AS DOUBLE)"
                for name, held in inner
            )
            is_read = leaf and self._is_read(leaf["path"])
            return f"if({field if is_read else 'NULL'} IS NULL, NULL, map({entries}))"
        held = spark_type(found)
        constants = {_fold(name): value for name, value in self._layout.constants}
        if len(names) == 1 and names[0] in constants:
            return f"CAST({literal(constants[names[0]])} AS {held})"
        if leaf is None and len(names) > 1 and self._type_at(0, names[:1]).startswith("MAP"):
            raise UnsupportedError(quoted(".".join(names)))
        stored = self._type_at(0, names) if leaf else NULL
        if not leaf or stored == NULL or (stored != found and not stored.endswith("]")):
            return f"CAST(NULL AS {held})"
        if held in ("FLOAT", "DOUBLE") and leaf["type"] != held:
            raise UnsupportedError("half floats, or decimals of over 38 digits,")
        *parents, last = leaf["path"]
        fields = self.fields
        for parent in parents:
            fields = fields.setdefault(parent, {})
        fields[last] = "TIMESTAMP" if leaf["type"] == "INT96" else spark_type(stored)
        return f"CAST({_in_microseconds(field, leaf)} AS {held})"

    def _is_read(self, path: Sequence[str]) -> bool:
        fields = self.fields
        for name in path:
            fields = fields.get(name, {})
        return bool(fields)


def _in_microseconds(field: str, leaf: dict[str, Any]) -> str:
    """Times coarser than nanoseconds are brought to one unit. Other fields pass unchanged."""
    if leaf["type"] == "INT96":
        return f"unix_micros({field})"
    return f"{field} * 1000" if leaf["in_milliseconds"] else field


def _fields(rows: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The fields at every level, with their paths, from a schema listed depth first."""
    remaining = iter(rows)

    def below(parent: dict[str, Any], path: tuple[str, ...]) -> Iterator[dict[str, Any]]:
        for _ in range(parent["num_children"]):
            row = next(remaining)
            here = (*path, row["name"])
            yield row | {"path": here, "names": tuple(map(_fold, here))}
            yield from below(row, here)

    return below(next(remaining), ())


def _schema(fields: dict[str, Any]) -> str:
    types = {
        name: f"STRUCT<{_schema(held)}>" if isinstance(held, dict) else held
        for name, held in fields.items()
    }
    return ", ".join(f"{identifier(name)} {held}" for name, held in types.items())


def _fold(name: str) -> str:
    return name.translate(ASCII_LOWER)
