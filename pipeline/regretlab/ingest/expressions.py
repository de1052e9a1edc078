"""Vets the SQL in `where` and `[derive]`, and finds the columns that it reads."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from regretlab.errors import InputError
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.wording import quoted

# SQL spells these like columns, or DuckDB does not list them as changing.
CLOCK_READINGS = {
    *("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"),
    *("current_localtime", "current_localtimestamp", "ago"),
}


def columns_in_expressions(db: Database, settings: Settings) -> list[str]:
    """Every name that the expressions could mean as a column.

    An expression must depend on its own row alone, or cached cells would go stale unseen.
    """
    if not settings.expressions:
        return []
    changing = CLOCK_READINGS | {row["name"] for row in db.rows("ingest/changing_functions")}
    names = []
    for setting, sql in settings.expressions.items():
        for node in _nodes(_parse(db, setting, sql)):
            columns = node.get("column_names", [])
            words = [word.lower() for word in (*columns, node.get("function_name", ""))]
            if node.get("class") in ("SUBQUERY", "WINDOW") or changing.intersection(words):
                raise InputError(
                    f"{setting} = {quoted(sql)} depends on more than the row itself (the clock,"
                    " chance, other rows or other files), so a rerun could not repeat it."
                    " For a period, pass --since and --until."
                )
            names += columns[:1]
    return list(dict.fromkeys(names))


def _parse(db: Database, setting: str, sql: str) -> Any:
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
