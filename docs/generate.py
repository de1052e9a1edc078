"""Writes the pages under docs/reference from the code: `python -m docs.generate`."""

import tempfile
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from inspect import cleandoc
from pathlib import Path

import click

import regretlab
from benchmarks.calibration import page as calibration
from docs.table_map import table_map
from regretlab.cli import main
from regretlab.cli.flags import is_repeatable
from regretlab.gate.declaring import CHECKS
from regretlab.jobs.intake import load_declarations
from regretlab.messages.wording import flag
from regretlab.settings import OPTIONS

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs" / "reference"
JOBS = ("run", "check", "evaluate")

COMMANDS = """\
# Commands and settings

`DIR` is an output folder, which means its latest run, or one folder under its `runs`.
[Run it every night](../nightly.md#exit-codes-and-json) has the exit codes and the JSON.
This page is generated from the commands' help by `python -m docs.generate`.
"""
SETTINGS = """\
## Settings

`run`, `check` and `evaluate` take these. In a config file each is a key, spelt with `-` or `_`,
and in Python a keyword. Flags win over the file, and its paths are relative to it.
"""
CHECK_LIST = """\
# Checks

The gate's checks, in the order that a run lists them. [The gate](../nightly.md#the-gate) says what
happens when one fails. `--warn` and `--block` apply to those marked *adjustable*.
This page is generated from the checks' docstrings by `python -m docs.generate`.
"""
TABLES = """\
# Tables

The `main` schema of `regret.duckdb` is public; the `work` schema serves its views and macros, and
may change. Times are in UTC. Where time is a round number or file order, time columns are `BIGINT`.
[Read the results](../results.md#queries) has examples.

This page is generated from the file's own comments by `python -m docs.generate`. To change it,
edit the files in `sql/descriptions`.
"""
SPARK_SQL = """\
# `where` and `[derive]` on Spark

Write them in DuckDB's dialect on either engine. For [Spark](../deploying.md#spark) they are
translated, and only what gives identical values is allowed. The tests run each construct on both
engines, over nulls, NaN, signed zeros and ties. DuckDB computes any part that names no column, so
a constant such as `DATE '2026-03-01' + INTERVAL 1 DAY` may use any function.

On columns you may use `CASE`, `IN`, `coalesce`, `nullif`, `lower`, `upper` and what follows.
The parts of a time are refused for nanosecond times, and for times with a zone under `--timezone`.
This page is generated from `sql/spark/constructs.toml` by `python -m docs.generate`.
"""
SPARK_CASTS = """\
Text can also be cast to an integer, `DOUBLE` or `BOOLEAN`, and stops the scan at a value that only
DuckDB reads, such as `'1.5'` as an integer. Casts that could round differently are refused, such as
an `INTEGER` to `FLOAT`, or a decimal of more than 15 digits to `DOUBLE`.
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


def pages(run: regretlab.Run) -> dict[Path, str]:
    sections = {
        "commands.md": [COMMANDS, *commands(main, "regretlab"), SETTINGS, settings()],
        "checks.md": [CHECK_LIST, *checks()],
        "tables.md": [TABLES, *tables(run)],
        "spark-sql.md": [SPARK_SQL, *spark_sql(), SPARK_CASTS],
        "table-map.md": [table_map()],
        "calibration.md": [calibration.refreshed(calibration.PAGE.read_text(encoding="utf-8"))],
    }
    return {REFERENCE / name: "\n".join(parts) for name, parts in sections.items()}


def commands(group: click.Group, path: str) -> Iterator[str]:
    settings_flags = {flag(name) for name in OPTIONS}
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
            continue
        context = click.Context(command)
        arguments = command.collect_usage_pieces(context)[1:]
        yield f"## `{' '.join([path, name, *arguments])}`\n"
        for paragraph in cleandoc(command.help).split("\n\n"):
            is_example = paragraph.startswith("\b")
            yield f"```sh{paragraph[1:]}\n```\n" if is_example else f"{paragraph}\n"
        if name in JOBS:
            yield "It takes the [settings](#settings), and:\n"
        own = [
            option.get_help_record(context)
            for option in command.params
            if isinstance(option, click.Option)
            and not (name in JOBS and option.opts[0] in settings_flags)
        ]
        yield table(["Option", "Meaning"], ((f"`{usage}`", meaning) for usage, meaning in own))


def settings() -> str:
    rows = []
    for name, option in OPTIONS.items():
        usage = f"{flag(name)} {option.metavar}".strip() if option.flag else name
        notes = {
            "Repeatable.": option.flag and is_repeatable(name),
            "Not a flag.": not option.flag,
            "Only in `evaluate`.": option.only == "evaluate",
            "Not in `evaluate`.": option.only == "run",
        }
        meaning = " ".join([option.meaning, *(note for note, holds in notes.items() if holds)])
        rows.append((f"`{usage}`", option.default, meaning))
    return table(["Option", "Default", "Meaning"], rows)


def checks() -> Iterator[str]:
    load_declarations()
    for check in CHECKS:
        yield f"## `{check.name}`\n\n{'*Adjustable.* ' * check.adjustable}{check.description}\n"


def tables(run: regretlab.Run) -> Iterator[str]:
    by_table = run.query(COLUMNS).group_by("table_name", "about", maintain_order=True)
    for (name, description), columns in by_table:
        yield f"## `{name}`\n\n{description}\n"
        rows = ((f"`{column}`", kind, meaning) for *_, column, kind, meaning in columns.rows())
        yield table(["Column", "Type", "Meaning"], rows)


def spark_sql() -> Iterator[str]:
    text = (ROOT / "sql" / "spark" / "constructs.toml").read_text(encoding="utf-8")
    allowed = tomllib.loads(text)
    yield "## Constructs\n"
    yield ", ".join(f"`{construct}`" for construct in allowed["constructs"]) + "\n"
    legend = (line.removeprefix("#   ") for line in text.splitlines() if line.startswith("#   "))
    yield "\n".join(["Each letter says what its operand may be:\n\n```text", *legend, "```\n"])
    yield "## Casts\n"
    yield "".join(f"- {cast}\n" for cast in allowed["casts"])


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    header, *lines = (
        "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"
        for cells in (headings, *rows)
    )
    return header + "|---" * len(headings) + "|\n" + "".join(lines)


if __name__ == "__main__":
    example = ROOT / "fixtures" / "moving_oracle"
    with tempfile.TemporaryDirectory() as out:
        published = regretlab.run(example / "log.csv", oracle=example / "mu.csv", out=out)
        for page, text in pages(published).items():
            page.write_text(text, encoding="utf-8")
