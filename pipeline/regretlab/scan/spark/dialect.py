"""Spark's SQL: its literals, its types, and the scan's templates with their twins swapped in."""

import re

import duckdb

from regretlab.warehouse import templates

NULL = '"NULL"'
ZONED = "TIMESTAMP WITH TIME ZONE"

# By DuckDB's name: the kind of a type, and the type that holds it in Spark. A timestamp is its
# count of microseconds or nanoseconds, out of reach of Spark's zones and calendars.
TYPES = {
    NULL: ("null", "STRING"),
    "BOOLEAN": ("boolean", "BOOLEAN"),
    "TINYINT": ("integer", "TINYINT"),
    "SMALLINT": ("integer", "SMALLINT"),
    "INTEGER": ("integer", "INT"),
    "BIGINT": ("integer", "BIGINT"),
    "HUGEINT": ("integer", "DECIMAL(38,0)"),
    "UTINYINT": ("integer", "SMALLINT"),
    "USMALLINT": ("integer", "INT"),
    "UINTEGER": ("integer", "BIGINT"),
    "UBIGINT": ("integer", "DECIMAL(20,0)"),
    "FLOAT": ("float", "FLOAT"),
    "DOUBLE": ("float", "DOUBLE"),
    "VARCHAR": ("text", "STRING"),
    "JSON": ("json", "STRING"),
    "BLOB": ("bytes", "BINARY"),
    "UUID": ("bytes", "BINARY"),
    "DATE": ("date", "DATE"),
    "TIMESTAMP": ("timestamp", "BIGINT"),
    ZONED: ("zoned", "BIGINT"),
    "TIMESTAMP_NS": ("nanoseconds", "BIGINT"),
    "TIMESTAMPTZ_NS": ("nanoseconds", "BIGINT"),
}

# Words of the shared SQL that Spark spells otherwise. Anything longer is a macro with a twin.
WORDS = {
    "fsum(": "sum(",
    "favg(": "avg(",
    "hash(": "xxhash64(",  # Spark's hash() has 32 bits
    "list_has_any(": "arrays_overlap(",
    "list_intersect(": "array_intersect(",
    "* EXCLUDE (": "* EXCEPT (",
    "AS MATERIALIZED (": "AS (",
    "AS NOT MATERIALIZED (": "AS (",
    "AS VARCHAR)": "AS STRING)",
    "::VARCHAR": "::STRING",
}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|`[^`]*`|--.*"""
_LAST_COMMA = r",(?=\s*FROM\b)"
_PIECES = re.compile(
    "|".join(
        [
            f"({_QUOTED})",
            _LAST_COMMA,
            *(rf"{'(?<![a-z_])' * word[0].islower()}{re.escape(word)}" for word in WORDS),
        ]
    )
)


class UnsupportedError(Exception):
    """Names something that Spark is not known to read as DuckDB does."""


def kind_of(duckdb_type: str) -> str:
    return _described(duckdb_type)[0]


def spark_type(duckdb_type: str) -> str:
    match _inside(duckdb_type):
        case "list", [(_, item)]:
            return f"ARRAY<{_item_type(item)}>"
        case "map", [(_, key), (_, value)]:
            return f"MAP<{_item_type(key)}, {_item_type(value)}>"
    return _described(duckdb_type)[1]


def struct_fields(duckdb_type: str) -> list[tuple[str, str]]:
    """Names and types. Any other type has none."""
    shape, fields = _inside(duckdb_type)
    return fields if shape == "struct" else []


def map_value_type(duckdb_type: str) -> str | None:
    """For a map whose keys are text."""
    match _inside(duckdb_type):
        case "map", [(_, "VARCHAR"), (_, value)]:
            return value
    return None


def listed_type(duckdb_type: str) -> str:
    """The type in which the macros meet offers or scores. A struct reaches them as a map."""
    if fields := struct_fields(duckdb_type):
        for _, held in fields:
            if kind_of(held) not in ("integer", "float", "null"):
                raise UnsupportedError(f"a score of type {held}")
        return "MAP(VARCHAR, DOUBLE)"
    if duckdb_type.startswith("MAP") and kind_of(_inside(duckdb_type)[1][0][1]) not in (
        "text",
        "integer",
    ):
        raise UnsupportedError(f"the keys of {duckdb_type}")
    return "VARCHAR" if duckdb_type == "JSON" else duckdb_type


def _inside(duckdb_type: str) -> tuple[str, list[tuple[str, str]]]:
    if not duckdb_type.endswith("[]") and not duckdb_type.startswith(("MAP", "STRUCT")):
        return "plain", []
    parsed = duckdb.sqltype(duckdb_type)
    return parsed.id, [(name, str(held)) for name, held in parsed.children]


def _item_type(duckdb_type: str) -> str:
    if kind_of(duckdb_type) in ("timestamp", "zoned", "nanoseconds"):
        raise UnsupportedError(f"a list of {duckdb_type}")
    return "VOID" if duckdb_type == NULL else spark_type(duckdb_type)


def _described(duckdb_type: str) -> tuple[str, str]:
    if duckdb_type.startswith("DECIMAL") and duckdb_type.endswith(")"):
        return "decimal", duckdb_type
    if duckdb_type not in TYPES:
        raise UnsupportedError(f"the type {duckdb_type}")
    return TYPES[duckdb_type]


def literal(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return templates.literal(value)


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _read_twin(name: str) -> str:
    has_twin = templates.SQL_FOLDER.joinpath("spark", *name.split("/")).is_file()
    return templates.read_sql(f"spark/{name}" if has_twin else name)


ENVIRONMENT = templates.create_environment(_read_twin, literal=literal, identifier=identifier)


def render(query: str, /, **values: object) -> str:
    """The text of sql/<query>.sql for Spark."""
    sql = ENVIRONMENT.get_template(f"{query}.sql").render(values)
    return _PIECES.sub(lambda piece: piece[1] or WORDS.get(piece[0], ""), sql)
