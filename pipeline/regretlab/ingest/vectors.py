"""Makes a feature of each number in a --feature that is a list of fixed length."""

from dataclasses import replace
from functools import partial

from regretlab.domain.log import Column, Derivation, Layout, Log, VectorItem, role_of
from regretlab.errors import InputError
from regretlab.ingest.layouts import TEXT_TYPES, is_number
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.settings.learning import MOST_FEATURES
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows
from regretlab.warehouse.templates import identifier, literal


def with_vectors_spread(db: Database, settings: Settings, log: Log) -> tuple[Settings, Log]:
    """The features of `taste` are `taste[1]`, `taste[2]` and so on."""
    lengths = _lengths(db, log) if settings.feature and log.filled else {}
    if not any(lengths.values()):
        return settings, log
    features = [
        name
        for index, feature in enumerate(settings.feature)
        for name in _item_names(feature, lengths.get(f"feature_{index}")) or [feature]
    ]
    if len(features) > MOST_FEATURES:
        raise InputError(
            f"With each number of a list as one, there are {len(features):,} features, and the most"
            f" is {MOST_FEATURES}. Keep a part of a list under [derive], as in taste[1:32]."
        )
    spread = partial(_spread, settings.feature, lengths)
    return settings.model_copy(update={"feature": features}), log.with_layouts(spread)


def _item_names(feature: str, length: int | None) -> list[str]:
    return [f"{feature}[{place}]" for place in range(1, (length or 0) + 1)]


def _lengths(db: Database, log: Log) -> dict[str, int | None]:
    """By key, from the first rows of the log. None for a feature that is no list of numbers."""
    file = log.filled[0]
    assert file.layout
    lists = {
        key: _as_list(column, identifier(column.name))
        for key, column in file.layout.roles
        if role_of(key) == "feature" and (column.type in TEXT_TYPES or _item_type(column))
    }
    with reading_rows([file]):
        values = {"layout": file.layout, "paths": [file.path], "lists": lists}
        return db.row("ingest/vector_lengths", **values) if lists else {}


def _item_type(column: Column) -> str | None:
    item = replace(column, type=column.type.removesuffix("[]"))
    return item.type if item != column and is_number(item) else None


def _as_list(column: Column, name: str) -> str:
    return name if _item_type(column) else f"try_cast({name} AS DOUBLE[])"


def _spread(features: list[str], lengths: dict[str, int | None], layout: Layout) -> Layout:
    roles, derived, columns = dict(layout.roles), list(layout.derived), []
    for index, feature in enumerate(features):
        column = roles.pop(key := f"feature_{index}")
        if not (length := lengths.get(key)):
            columns.append(column)
            continue
        derived.append(_checked(column, length, whole := f"regretlab_vector_{index}"))
        for place, name in enumerate(_item_names(feature, length), 1):
            item = VectorItem(column.name, _as_list(column, "{}"), place, length)
            derived.append(Derivation(name, f"{whole}[{place}]", replaces=False, item=item))
            columns.append(Column(name, _item_type(column) or "DOUBLE"))
    roles |= {f"feature_{index}": column for index, column in enumerate(columns)}
    return replace(layout, derived=tuple(derived), roles=tuple(roles.items()))


def _checked(column: Column, length: int, name: str) -> Derivation:
    """A blank or an empty list is missing. In one of another length, no place means the same."""
    stored = identifier(column.name)
    numbers = _as_list(column, stored)
    problem = f"{quoted(column.name)} has a value that is not a list of {length} numbers"
    sql = (
        f"CASE WHEN len({numbers}) = {length} THEN {numbers}"
        f" WHEN trim(CAST({stored} AS VARCHAR)) NOT IN ('', '[]')"
        f" THEN error({literal(problem)}) END"
    )
    return Derivation(name, sql, replaces=False)
