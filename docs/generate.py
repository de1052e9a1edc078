"""Writes the reference pages that follow from the code: `python -m docs.generate`."""

import re
import tempfile
from pathlib import Path

import regretlab
from docs.table_map import table_map
from regretlab.cli.flags import is_repeatable
from regretlab.messages.wording import flag
from regretlab.settings import OPTIONS

DOCS = Path(__file__).parent
INTRODUCTION = """\
# Tables

The `main` schema of `regret.duckdb` is public; the `work` schema serves its views and macro, and
may change. Times are in UTC. Where time is a round number or file order, time columns are `BIGINT`.
[Queries](queries.md) has examples.

This page is generated from the file's own comments by `python -m docs.generate`. To change it,
edit the files in `sql/descriptions`.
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


def table_reference(run: regretlab.Run) -> str:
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


def settings_table() -> str:
    lines = ["| Option | Default | Meaning |", "|---|---|---|"]
    for name, option in OPTIONS.items():
        spelling = f"{flag(name)} {option.metavar}".strip() if option.flag else name
        notes = {
            "Repeatable.": option.flag and is_repeatable(name),
            "Not a flag.": not option.flag,
            "Only in `evaluate`.": option.only == "evaluate",
            "Not in `evaluate`.": option.only == "run",
        }
        meaning = " ".join([option.meaning, *(note for note, holds in notes.items() if holds)])
        cells = (f"`{spelling}`", option.default, meaning)
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def pages(run: regretlab.Run) -> dict[Path, str]:
    commands = (DOCS / "commands.md").read_text(encoding="utf-8")
    current = re.compile(r"(?m)^\| Option \| Default .*\n(\|.*\n)+")
    return {
        DOCS / "tables.md": table_reference(run),
        DOCS / "table-map.md": table_map(),
        DOCS / "commands.md": current.sub(lambda _: settings_table(), commands),
    }


if __name__ == "__main__":
    example = DOCS.parent / "fixtures" / "moving_oracle"
    with tempfile.TemporaryDirectory() as out:
        published = regretlab.run(example / "log.csv", oracle=example / "mu.csv", out=out)
        for page, text in pages(published).items():
            page.write_text(text, encoding="utf-8")
