"""What Spark cannot read as DuckDB does, found from the types alone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from regretlab.domain.log import Column, LogFile
from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted
from regretlab.scan.spark.dialect import NULL, UnsupportedError, kind_of
from regretlab.scan.spark.expressions import casts_alike
from regretlab.settings import ROLES, Settings


@contextmanager
def refusing(subject: str) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        raise InputError(
            f"--engine spark cannot read {subject}: Spark is not known to treat {error} as DuckDB"
            " does. Use --engine duckdb."
        ) from None


def require_spelled_alike(file: LogFile) -> None:
    """Spark holds a timestamp as a count, which matches no label that DuckDB has spelled."""
    for role, column in _columns(file):
        is_text = role in ROLES and ROLES[role].kind in ("label", "identifier")
        if is_text and column.type.startswith("TIMESTAMP"):
            with refusing(f"the column {quoted(column.name)} of {file.location}"):
                raise UnsupportedError(f"a timestamp as the {role}")


def require_learnable(settings: Settings, files: Sequence[LogFile]) -> None:
    """Rules are written only after a pass over the log. They may test any feature or context."""
    types: dict[str, set[str]] = {}
    for file in files if settings.feature else ():
        for role, column in _columns(file):
            if role in ("feature", "context") and column.type != NULL:
                types.setdefault(column.name, set()).add(column.type)
    for name, found in types.items():
        with refusing(f"the column {quoted(name)} under --feature"):
            for one in found:
                is_number = kind_of(one) in ("integer", "decimal", "float")
                if not (casts_alike(one, "DOUBLE") if is_number else one in ("VARCHAR", "BOOLEAN")):
                    raise UnsupportedError(f"the type {one}")
            if len(found) > 1 and any(kind_of(one) != "integer" for one in found - {"DOUBLE"}):
                raise UnsupportedError(f"a mix of {listed(sorted(found))}")


def _columns(file: LogFile) -> list[tuple[str, Column]]:
    roles = file.layout.roles if file.layout else ()
    return [(key.partition("_")[0], column) for key, column in roles]
