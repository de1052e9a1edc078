"""Puts the descriptions in sql/descriptions on the public tables and columns."""

import tomllib
from collections.abc import Mapping
from functools import cache

from regretlab.warehouse.database import Database
from regretlab.warehouse.templates import FOLDERS, identifier, literal


def comments_on_everything(db: Database, users_columns: Mapping[str, Mapping[str, str]]) -> str:
    """The SQL. A column without a description is a KeyError. `users_columns` is by table."""
    text = _descriptions()
    text = text | {table: text.get(table, {}) | dict(own) for table, own in users_columns.items()}
    statements = [
        f"COMMENT ON MACRO TABLE {name} IS {literal(about)}"
        for name, about in text["macros"].items()
    ]
    described = set()
    for row in db.rows("publish/public_columns"):
        table, column = row["table_name"], row["column_name"]
        if table not in described:
            kind = "VIEW" if row["is_view"] else "TABLE"
            statements.append(f"COMMENT ON {kind} main.{table} IS {literal(text['tables'][table])}")
            described.add(table)
        description = text.get(table, {}).get(column) or text["columns"][column]
        statements.append(
            f"COMMENT ON COLUMN main.{table}.{identifier(column)} IS {literal(description)}"
        )
    return ";\n".join(["BEGIN", *statements, "COMMIT"])


@cache
def _descriptions() -> dict[str, dict[str, str]]:
    """By table and column. The sections [tables], [macros] and [columns] span the files."""
    sections: dict[str, dict[str, str]] = {}
    for file in FOLDERS["descriptions"].iterdir():
        for name, entries in tomllib.loads(file.read_text(encoding="utf-8")).items():
            section = sections.setdefault(name, {})
            for twice in section.keys() & entries.keys():
                raise ValueError(f"{name}.{twice} is described twice.")
            section |= entries
    return sections
