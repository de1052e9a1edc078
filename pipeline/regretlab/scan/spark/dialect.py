"""Spark's SQL: its literals, its types, and the scan's templates with their twins swapped in."""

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
    "BLOB": ("bytes", "BINARY"),
    "UUID": ("bytes", "BINARY"),
    "DATE": ("date", "DATE"),
    "TIMESTAMP": ("timestamp", "BIGINT"),
    ZONED: ("zoned", "BIGINT"),
    "TIMESTAMP_NS": ("nanoseconds", "BIGINT"),
    "TIMESTAMPTZ_NS": ("nanoseconds", "BIGINT"),
}


class UnsupportedError(Exception):
    """Names something that Spark is not known to read as DuckDB does."""


def kind_of(duckdb_type: str) -> str:
    return _described(duckdb_type)[0]


def spark_type(duckdb_type: str) -> str:
    return _described(duckdb_type)[1]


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
    return ENVIRONMENT.get_template(f"{query}.sql").render(values)
