"""Checks the SQL in `where` and `[derive]`, and finds the columns that it reads."""

import json
import logging
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any

import duckdb

from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

# These look like columns in SQL, or DuckDB does not list them as changing.
CLOCK_READINGS = {
    *("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"),
    *("current_localtime", "current_localtimestamp"),
}
CLOCK_FUNCTIONS = {"age", "ago"}
MULTIPLYING = {"unnest", "unlist"}  # they make several rows of one
OTHER_ROWS = ("SUBQUERY", "WINDOW")
UNNAMED_COLUMNS = ("STAR", "POSITIONAL_REFERENCE", "PARAMETER")

logger = logging.getLogger(__name__)


def columns_in_expressions(db: Database, settings: Settings) -> list[tuple[str, ...]]:
    """Every name that the expressions could mean as a column, with any fields below it.

    An expression must depend on its own row alone, or cached results would go stale unseen.
    """
    if not settings.expressions:
        return []
    changing = {row["name"] for row in db.rows("ingest/changing_functions")}
    changing |= CLOCK_READINGS | CLOCK_FUNCTIONS
    names = []
    for setting, sql in settings.expressions.items():
        for node in _nodes(_parse(db, setting, sql)):
            columns, function = node.get("column_names", []), node.get("function_name", "").lower()
            if node.get("class") in UNNAMED_COLUMNS or function in MULTIPLYING:
                raise InputError(
                    f"{setting} = {quoted(sql)} must name its columns and give one value a row."
                )
            reads_clock = CLOCK_READINGS.intersection(name.lower() for name in columns[:1])
            if node.get("class") in OTHER_ROWS or function in changing or reads_clock:
                raise InputError(
                    f"{setting} = {quoted(sql)} depends on more than the row itself (the clock,"
                    " chance, other rows or other files), so a rerun could not repeat it."
                    " For a period, pass --since and --until."
                )
            names += [tuple(columns)] if columns else []
    return list(dict.fromkeys(names))


def require_derived_to_be_used(settings: Settings, wanted: Collection[str]) -> None:
    """A slip here would otherwise drop a filter, or a change to the reward, unseen."""
    for name in settings.derive:
        if fold(name) in wanted:
            continue
        if fold(name).replace("-", "_") in Settings.model_fields:
            raise InputError(
                f"{quoted(name)} is under [derive], where it makes a column that nothing uses. If"
                " it is meant as a setting, move it above the first [table] of the config file."
            )
        logger.warning("Nothing uses the column %s under [derive].", quoted(name))


def _parse(db: Database, setting: str, sql: str) -> Any:
    if not unicodedata.is_normalized("NFC", sql):
        raise InputError(
            f"{setting} = {quoted(sql)} has an accent that is stored apart from its letter, so it"
            " would not equal the same word in most logs. Type it again as one character. If the"
            " log stores it apart too, compare with nfc_normalize(column)."
        )
    try:
        duckdb.SQLExpression(sql)
        tree = json.loads(db.row("ingest/syntax_tree", expression=sql)["tree"])
    except duckdb.Error as error:
        tree = {"error": True, "error_message": str(error).splitlines()[0]}
    if tree["error"]:
        raise InputError(
            f"{setting} = {quoted(sql)} is not one SQL expression: {tree['error_message']}."
        )
    return tree


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _nodes(branch)
