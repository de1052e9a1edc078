"""Works out how files of one schema supply each role."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import duckdb

from regretlab.domain.log import Column, Derivation, Layout
from regretlab.domain.names import fold, match_column
from regretlab.errors import InputError
from regretlab.ingest.common_types import COLUMN, WIDENING, Schema
from regretlab.ingest.nested_json import pointer
from regretlab.ingest.opened_file import NO_ROUND, PROBLEM, OpenedFile
from regretlab.ingest.unread_formats import naming_the_format
from regretlab.ingest.wanted_columns import ReadPlan, Wanted, missing_columns
from regretlab.messages.wording import flag, listed, quoted
from regretlab.settings.evaluation import RULE_COLUMN
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading
from regretlab.warehouse.templates import identifier, literal

NUMBER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL")
TEXT_TYPES = ("VARCHAR", "BLOB", "JSON")
ROW_NUMBER = "file_row_number"  # DuckDB adds it, under no other name
NULL_TYPE = '"NULL"'


def lay_out(
    db: Database,
    plan: ReadPlan,
    schema: Schema,
    chosen: Mapping[Wanted, str],
    files: Sequence[OpenedFile],
) -> Layout:
    """The layout for `files`, which have this schema. `chosen` names the column for each role."""
    first, location = files[0], files[0].file.location
    chosen = {one: n for one, n in chosen.items() if not (one.option == "policy" and schema.policy)}
    if first.path == location and ROW_NUMBER in map(str.lower, first.names):
        raise InputError(f"{location} has a column {ROW_NUMBER!r}, a reserved name. Rename it.")
    layout = _sources(db, plan, schema, [*chosen.values(), *plan.in_sql], files)
    with naming_the_format(first.file):
        known = [*dict(layout.stored).values(), *dict(layout.constants)]
        known = list(map(fold, known + [one.name for one in layout.derived]))
        chosen = {one: n for one, n in chosen.items() if fold(n) in known or not one.lenient}
        if missing := {one: name for one, name in chosen.items() if fold(name) not in known}:
            raise missing_columns(missing, chosen.values(), first, plan.settings.derive)
        types = _column_types(db, layout, first)
    columns = {}
    action = next((name for one, name in chosen.items() if one.option == "action"), "")
    in_one_row = types.get(match_column(action, types, location) or "", "").endswith(
        ("]", *TEXT_TYPES)
    )
    for wanted, asked in chosen.items():
        name = match_column(asked, types, location) or asked
        column = Column(name, types[name])
        if not (needed := _unmet_need(wanted.kind, column, may_be_list=in_one_row)):
            columns[wanted.key] = column
        elif not wanted.lenient:
            raise InputError(
                f"In {location}, the {wanted.option} column {quoted(name)} is {column.type}, not"
                f" {needed}. Name another with {flag(wanted.option)}, or convert it under [derive]"
                " in a config file."
            )
    return _with_marks(replace(layout, roles=tuple(columns.items())), schema.marks)


def is_number(column: Column) -> bool:
    return (
        column.type.removeprefix("U").partition("(")[0] in NUMBER_TYPES and "[" not in column.type
    )


def is_moment(column: Column) -> bool:
    return column.type.startswith(("TIMESTAMP", "DATE")) and "[" not in column.type


def _sources(
    db: Database, plan: ReadPlan, schema: Schema, names: Iterable[str], files: Sequence[OpenedFile]
) -> Layout:
    """Stored columns, then fields inside them, then conversions, and last the user's SQL."""
    derive, where = plan.settings.derive, plan.settings.where
    as_asked = {fold(name): name for name in reversed(list(names))}
    constants = {as_asked[name]: value for name, value in schema.constants if name in as_asked}
    layout = Layout((), tuple(constants.items()), (), (), schema.policy, None, schema.digest)
    stored, derived = {mark: mark for mark in schema.marks}, []
    for name in sorted(set(as_asked.values()) - set(constants)):
        path, rest = _locate(name, schema, files[0].file.location)
        if not path or (rest and name in derive):
            continue
        alias = stored.get(path[0]) or as_asked.get(fold(path[0]), path[0])
        sql = ".".join(map(identifier, (alias, *path[1:])))
        if rest:  # in a map, or in JSON that is stored as text
            sql = f"try(json_extract_string(CAST({sql} AS JSON), {literal(pointer(rest))}))"
            if not _has_values(db, replace(layout, stored=((path[0], alias),)), sql, files):
                continue
        stored[path[0]] = alias
        if rest or path[1:]:
            extracts = ((alias, *path[1:]), tuple(rest)) if rest else ()
            derived.append(Derivation(name, sql, replaces=False, extracts=extracts))
    known = set(map(fold, [*stored.values(), *constants, *(one.name for one in derived)]))
    for folded, sql in schema.conversions:
        if folded in known and folded in as_asked:
            name = as_asked[folded]
            own = sql.replace(COLUMN, identifier(name), 1)
            derived.append(Derivation(name, own, True, widens=sql.startswith(WIDENING)))
    derived += [Derivation(name, sql, fold(name) in known) for name, sql in derive.items()]
    return replace(layout, stored=tuple(stored.items()), derived=tuple(derived), where=where)


def _locate(name: str, schema: Schema, location: str) -> tuple[Sequence[str], Sequence[str]]:
    """The longest stored path with which a name such as user.page starts, and what is left."""
    pieces = name.split(".")
    for end in range(len(pieces), 0, -1):
        for nested in (False, True):  # a column with a dot in its name comes first
            paths = [path for path in schema.stored if (len(path) > 1) == nested]
            names = [".".join(path) for path in paths]
            if found := match_column(".".join(pieces[:end]), names, location):
                return paths[names.index(found)], pieces[end:]
    return (), ()


def _has_values(db: Database, layout: Layout, sql: str, files: Sequence[OpenedFile]) -> bool:
    """No footer lists such a key, so a slip in its name would otherwise read as NULL."""
    with reading([opened.file.location for opened in files]):
        paths = [opened.path for opened in files]
        return bool(db.rows("ingest/first_value", layout=layout, paths=paths, expression=sql))


def _with_marks(layout: Layout, marks: Sequence[str]) -> Layout:
    """Filter what is not a round. Keep a broken row from any filter, and make it a bad one."""
    where = layout.where and f"({layout.where}\n)"
    if NO_ROUND in marks:
        layout = replace(layout, where=f"NOT {NO_ROUND} AND {where or 'true'}")
    if PROBLEM not in marks:
        return layout
    needed = [column for key, column in layout.roles if key in ("action_0", "id")]
    nulled = [
        Derivation(name, f"CASE WHEN {PROBLEM} IS NULL THEN {identifier(name)} END", replaces=True)
        for name in dict.fromkeys(column.name for column in needed)
    ]
    return replace(
        layout,
        derived=(*layout.derived, *nulled),
        roles=(*layout.roles, ("problem", Column(PROBLEM, "VARCHAR"))),
        where=layout.where and f"{PROBLEM} IS NOT NULL OR ({layout.where}\n)",
    )


def _column_types(db: Database, layout: Layout, opened: OpenedFile) -> dict[str, str]:
    location = opened.file.location
    try:
        rows = db.rows("ingest/column_types", layout=layout, paths=[opened.path])
    except duckdb.Error as error:
        with reading([location]):  # if it fails without the user's SQL too, that is not the cause
            bare = replace(layout, derived=(), where=None)
            db.rows("ingest/column_types", layout=bare, paths=[opened.path])
        has_rules = any(one.name == RULE_COLUMN for one in layout.derived)
        raise InputError(
            f"{'A rule of the target, ' if has_rules else ''}`where` or `[derive]` does not fit"
            f" {location}: {str(error).splitlines()[0]}\n"
            f"  Columns found: {listed(filter(None, opened.names), most=30)}.\n"
            "  A text column needs a cast to be used otherwise, as in try_cast(cost AS DOUBLE)."
        ) from None
    return {row["column_name"]: row["column_type"] for row in rows}


def _unmet_need(kind: str, column: Column, *, may_be_list: bool) -> str | None:
    """What a column must be for a role of this kind, if it is not. Text is always tried.

    Beside a list of actions, a number may be a list too, with one for each.
    """
    is_list = column.type.endswith("]")
    is_keyed = column.type.startswith(("MAP", "STRUCT"))
    needs = {
        "time": (is_number(column) or is_moment(column), "a timestamp, a date or a round number"),
        "number": (
            is_number(column) or column.type == "BOOLEAN" or (is_list and may_be_list),
            "a number",
        ),
        "offers": (is_list, "a list of actions"),
        "scores": (is_list or is_keyed, "a list of scores, or a map from action to score"),
    }
    suits, needed = needs.get("number" if kind == "measure" else kind, (True, None))
    return None if suits or column.type in (*TEXT_TYPES, NULL_TYPE) else needed
