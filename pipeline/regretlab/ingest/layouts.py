"""Decides which column plays which role, and how each kind of file supplies it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import duckdb

from regretlab.domain.log import Column, Derivation, Layout, column_key
from regretlab.domain.names import fold, match_column, missing_column
from regretlab.errors import InputError
from regretlab.messages.wording import flag, listed, quoted
from regretlab.settings import ROLES, Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading
from regretlab.warehouse.templates import identifier

LABEL_OPTIONS = [name for name, role in ROLES.items() if role.kind in ("label", "identifier")]
NUMBER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL")
TEXT_TYPES = ("VARCHAR", "BLOB")
ROW_NUMBER = "file_row_number"  # DuckDB adds it, under no other name
NULL_TYPE = '"NULL"'


@dataclass(frozen=True)
class Shape:
    """What files must share to be read together.

    `types` has the type to give each column, by folded name, that the file stores as another.
    """

    schema: str
    names: tuple[str, ...]
    constants: tuple[tuple[str, str | int | None], ...]
    policy: str | None
    types: tuple[tuple[str, str], ...]


def named_columns(settings: Settings) -> dict[str, list[str]]:
    """The columns that the user named, by option; empty where the usual name applies."""
    values = {option: getattr(settings, option) or [] for option in settings.roles}
    return {option: [v] if isinstance(v, str) else v for option, v in values.items()}


def candidate_columns(settings: Settings) -> dict[str, list[str]]:
    """The columns that may be read, by option."""
    named = named_columns(settings)
    return {option: names or list(ROLES[option].usual) for option, names in named.items()}


def choose_columns(settings: Settings, present: Collection[str]) -> dict[str, list[str]]:
    """The columns that are read, by option. `present` holds the folded names of any file."""
    chosen = {
        option: names or [name for name in ROLES[option].usual if name in present][:1]
        for option, names in named_columns(settings).items()
    }
    if settings.target and not chosen["propensity"]:
        chosen["propensity"] = list(ROLES["propensity"].usual)
    return chosen


def lay_out(
    db: Database,
    settings: Settings,
    shape: Shape,
    chosen: Mapping[str, list[str]],
    computed: Sequence[str],
    *,
    path: str,
    location: str,
) -> Layout:
    """The layout for files of one shape. The file at `path` stands for them all."""
    roles = {
        (option, column_key(option, index)): name
        for option, names in chosen.items()
        for index, name in enumerate(names)
        if not (option == "policy" and shape.policy)
    }
    if path == location and ROW_NUMBER in map(str.lower, shape.names):
        raise InputError(f"{location} has a column {ROW_NUMBER!r}, a reserved name. Rename it.")
    layout = _sources(settings, shape, [*roles.values(), *computed], location)
    types = _column_types(db, layout, path, location, shape.names)
    columns = {}
    for (option, key), wanted in roles.items():
        name = match_column(wanted, types, location)
        if name is None:
            remedy = f"Name the column with {flag(option)}. Every file of the log must have it."
            raise missing_column(wanted, [*shape.names, *settings.derive], location, remedy)
        columns[key] = Column(name, types[name])
        _check_type(option, columns[key], location)
    return replace(layout, roles=tuple(columns.items()))


def is_number(column: Column) -> bool:
    return (
        column.type.removeprefix("U").partition("(")[0] in NUMBER_TYPES and "[" not in column.type
    )


def is_moment(column: Column) -> bool:
    return column.type.startswith(("TIMESTAMP", "DATE")) and "[" not in column.type


def _sources(settings: Settings, shape: Shape, wanted: Sequence[str], location: str) -> Layout:
    stored: dict[str, str] = {}
    for name in wanted:
        if found := match_column(name, shape.names, location):
            stored.setdefault(found, name)
    known = {fold(name) for name in (*stored, *dict(shape.constants))}
    derived = tuple(
        Derivation(name, sql, replaces=fold(name) in known) for name, sql in settings.derive.items()
    )
    types = dict(shape.types)
    typed = tuple(
        Derivation(name, _as_type(identifier(name), types[fold(name)]), replaces=True)
        for name in stored.values()
        if fold(name) in types
    )
    return Layout(
        tuple(stored.items()),
        shape.constants,
        typed + derived,
        (),
        shape.policy,
        settings.where,
        shape.schema,
    )


def _as_type(column: str, wanted: str) -> str:
    if wanted == "INSTANT":
        return f"{column} AT TIME ZONE 'UTC'"
    return "NULL" if wanted == "NULL" else f"CAST(nullif(trim({column}), '') AS {wanted})"


def _column_types(
    db: Database, layout: Layout, path: str, location: str, names: Collection[str]
) -> dict[str, str]:
    try:
        rows = db.rows("ingest/column_types", layout=layout, paths=[path])
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        if not isinstance(error, duckdb.ProgrammingError):
            raise InputError(f"Cannot read {location}: {cause}") from None
        with reading([location]):  # if it fails without the user's SQL too, that is not the cause
            db.rows(
                "ingest/column_types", layout=replace(layout, derived=(), where=None), paths=[path]
            )
        raise InputError(
            f"`where` or `[derive]` does not fit {location}: {cause}\n"
            f"  Columns found: {listed(filter(None, names), most=30)}.\n"
            "  A text column needs a cast to be used otherwise, as in try_cast(cost AS DOUBLE)."
        ) from None
    return {row["column_name"]: row["column_type"] for row in rows}


def _check_type(role: str, column: Column, location: str) -> None:
    if is_number(column) or column.type in (*TEXT_TYPES, NULL_TYPE):
        return
    if ROLES[role].kind == "time":
        readable, kind = is_moment(column), "a timestamp, a date or a round number"
    else:
        readable = ROLES[role].kind != "number" or column.type == "BOOLEAN"
        kind = "a number"
    if not readable:
        raise InputError(
            f"In {location}, the {role} column {quoted(column.name)} is {column.type}, not {kind}."
            f" Name another with {flag(role)}, or convert it under [derive] in a config file."
        )
