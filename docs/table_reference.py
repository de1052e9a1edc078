"""Writes docs/tables.md from the comments in a warehouse: `python docs/table_reference.py`."""

import tempfile
from pathlib import Path

import regretlab

PAGE = Path(__file__).with_name("tables.md")
INTRODUCTION = """\
# Tables

The `main` schema of `regret.duckdb` is public; the `work` schema serves its views and macro, and
may change. Times are in UTC. Where time is a round number or file order, time columns are `BIGINT`.
[Queries](queries.md) has examples.

This page is generated from the file's own comments by `python docs/table_reference.py`. To change
it, edit `sql/comments.toml`.
"""
COLUMNS = """
    SELECT table_name, about, column_name, data_type, comment
    FROM duckdb_columns()
    JOIN (
        SELECT table_name, table_comment AS about
        FROM information_schema.tables WHERE table_schema = 'main'
    ) USING (table_name)
    WHERE schema_name = 'main'
    ORDER BY table_name, column_index
"""


def reference(run: regretlab.Run) -> str:
    lines = [INTRODUCTION]
    tables = run.query(COLUMNS).group_by("table_name", "about", maintain_order=True)
    for (table, description), columns in tables:
        lines += [
            f"## `{table}`",
            "",
            description,
            "",
            "| Column | Type | Meaning |",
            "|---|---|---|",
        ]
        lines += [f"| `{name}` | {kind} | {text} |" for *_, name, kind, text in columns.rows()]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    example = PAGE.parent.parent / "fixtures" / "moving_oracle"
    with tempfile.TemporaryDirectory() as out:
        run = regretlab.run(example / "log.csv", oracle=example / "mu.csv", out=out)
        PAGE.write_text(reference(run), encoding="utf-8")
