"""Puts the descriptions in sql/comments.toml on the public tables and columns."""

import tomllib
from collections.abc import Mapping

from regretlab.warehouse.database import Database
from regretlab.warehouse.templates import identifier, literal, read_sql


def comment_on_everything(db: Database, context_columns: Mapping[str, str]) -> None:
    """A column without a description is a KeyError. `context_columns` describes the user's own."""
    text = tomllib.loads(read_sql("comments.toml"))
    text["contexts"] |= context_columns
    statements = [
        f"COMMENT ON MACRO TABLE compare_policies IS {literal(text['macros']['compare_policies'])}"
    ]
    described = set()
    for row in db.rows("publish/public_columns"):
        table, column = row["table_name"], row["column_name"]
        if table not in described:
            kind = "VIEW" if row["is_view"] else "TABLE"
            statements.append(
                f"COMMENT ON {kind} {_main(table)} IS {literal(text['tables'][table])}"
            )
            described.add(table)
        description = text.get(table, {}).get(column) or text["columns"][column]
        statements.append(
            f"COMMENT ON COLUMN {_main(table)}.{identifier(column)} IS {literal(description)}"
        )
    db.connection.execute(";\n".join(["BEGIN", *statements, "COMMIT"]))


def _main(table: str) -> str:
    # Without the catalog, a temporary table of the same name would be found first.
    return f"regret.main.{table}"
