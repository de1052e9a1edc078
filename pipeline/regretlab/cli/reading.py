"""The commands that read published runs: query and compare."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from regretlab.cli.comparisons import verdict
from regretlab.cli.options import json_option
from regretlab.cli.printing import print_json, print_table, say
from regretlab.messages.wording import bounds_text, counted, figure, quoted, with_margin

if TYPE_CHECKING:
    import pyarrow as pa

MOST_TABLE_ROWS = 1000


@click.command()
@click.argument("folder", metavar="DIR")
@click.argument("sql")
@click.option("--format", "style", type=click.Choice(["table", "csv", "json"]), default="table")
@click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
def query(folder: str, sql: str, style: str, as_json: bool) -> None:
    """Run one SELECT on the latest run in DIR, read-only.

    \b
    regretlab query out "SHOW TABLES"
    regretlab query out "FROM comparisons WHERE flagged" --format csv
    """
    from regretlab.report.spreadsheet import write_csv
    from regretlab.warehouse.published import PublishedRun

    style = "json" if as_json else style
    with PublishedRun(folder).query(sql, distinct_names=style == "json") as result:
        if style == "csv":
            write_csv(result.schema.names, _rows(result), sys.stdout)
        elif style == "json":
            _print_records(result)
        else:
            _print_rows(result)


@click.command()
@click.argument("dir_a")
@click.argument("dir_b")
@json_option
def compare(dir_a: str, dir_b: str, as_json: bool) -> None:
    """Compare two runs: policies of the same name, or else every pair.

    \b
    regretlab compare out/march out/april
    """
    from regretlab.analysis.across_runs import compare_runs
    from regretlab.warehouse.published import PublishedRun

    runs = {"a": PublishedRun(dir_a), "b": PublishedRun(dir_b)}
    pairs = compare_runs(*runs.values()).to_pylist()
    if as_json:
        print_json(
            {f"run_{side}": run.folder for side, run in runs.items()} | {"comparisons": pairs}
        )
        return
    for side, run in runs.items():
        bounds = bounds_text((run.facts["reward_low"], run.facts["reward_high"]))
        basis = f"against the {run.facts['comparator']}, rewards in {bounds}"
        say(f"Run {side.upper()}: {run.folder}, {basis}")
    for pair in pairs:
        style = "yellow" if pair["flagged"] else "bold"
        say(f"\n{quoted(pair['a'])} in A, {quoted(pair['b'])} in B: {verdict(pair)}", style=style)
        lines = [
            f"{side.upper()}: regret {figure(pair[f'regret_{side}'])} over"
            f" {counted(pair[f'rounds_{side}'], 'round')},"
            f" {figure(pair[f'avg_regret_{side}'])} a round"
            for side in runs
        ]
        lines += [
            f"Regret per round, A minus B: {figure(pair['raw_diff'], signed=True)} raw,"
            f" {with_margin(pair, 'adjusted')} adjusted for mix",
            f"Reward per round, A minus B: {with_margin(pair, 'reward')} adjusted for mix",
            ("Flagged: " if pair["flagged"] else "") + pair["reason"],
        ]
        say("\n".join(filter(None, [*lines, pair["note"]])), indent=2)
    say("\nMargins are 95% intervals, and that on regret takes μ as exact.")


def _rows(result: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    for batch in result:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _print_rows(result: pa.RecordBatchReader) -> None:
    rows = list(islice(_rows(result), MOST_TABLE_ROWS + 1))
    numbers = {i for row in rows for i, v in enumerate(row) if type(v) in (int, float, Decimal)}
    cells = [[_cell(value) for value in row] for row in rows[:MOST_TABLE_ROWS]]
    print_table(result.schema.names, cells, numbers)
    if len(rows) > MOST_TABLE_ROWS:
        say(
            f"Only the first {MOST_TABLE_ROWS:,} rows are shown; --format csv gives all.",
            error=True,
        )


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.1f}"
    return "NULL" if value is None else str(value)


def _print_records(result: pa.RecordBatchReader) -> None:
    """A JSON array of objects, one a line, written as the rows arrive."""
    names = result.schema.names
    separator = "[\n"
    for row in _rows(result):
        record = dict(zip(names, map(_json_value, row), strict=True))
        sys.stdout.write(separator + json.dumps(record, default=str))
        separator = ",\n"
    sys.stdout.write("[]\n" if separator == "[\n" else "\n]\n")


def _json_value(value: object) -> object:
    if isinstance(value, Decimal):  # as DuckDB hands over a sum of integers
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, dict):
        return {name: _json_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
