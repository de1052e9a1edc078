"""The commands that read published runs: query, compare and export."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Mapping
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from regretlab.cli.printing import json_option, print_json, print_table, say
from regretlab.errors import InputError
from regretlab.messages.wording import bounds_text, counted, figure, quoted, with_margin
from regretlab.report.spreadsheet import rows_of, write_csv

if TYPE_CHECKING:
    import pyarrow as pa

    from regretlab.analysis.comparing.periods import Period
    from regretlab.warehouse.published import PublishedRun

Span = tuple[str, str] | None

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
    from regretlab.warehouse.published import PublishedRun

    style = "json" if as_json else style
    with PublishedRun(folder).query(sql, distinct_names=style == "json") as result:
        if style == "csv":
            write_csv(result.schema.names, rows_of(result), sys.stdout)
        elif style == "json":
            _print_records(result)
        else:
            _print_rows(result)


@click.command()
@click.argument("dir_a")
@click.argument("dir_b", required=False)
@click.option("--last", metavar="SPAN", help="Compare the run's last SPAN with the one before.")
@click.option("--period-a", nargs=2, metavar="SINCE UNTIL", help="Take only this period of A.")
@click.option("--period-b", nargs=2, metavar="SINCE UNTIL", help="Take only this period of B.")
@json_option
def compare(
    dir_a: str, dir_b: str | None, last: str | None, period_a: Span, period_b: Span, as_json: bool
) -> None:
    """Compare two runs, or two periods of one: namesakes, and other policies each with each.

    \b
    regretlab compare out/march out/april
    regretlab compare out --last 7d
    regretlab compare out --period-a 2026-03-16 2026-03-23 --period-b 2026-03-02 2026-03-09
    """
    from regretlab.analysis.across_runs import compare_runs
    from regretlab.analysis.comparing.periods import last_two_periods, period_between
    from regretlab.warehouse.published import PublishedRun

    if last and (dir_b or period_a or period_b):
        raise InputError("--last takes one run, and chooses both periods itself.")
    if not (dir_b or last or (period_a and period_b)):
        raise InputError(
            "Name a second run to compare with, or two periods of this one: --last 7d, or"
            " --period-a and --period-b."
        )
    a, b = PublishedRun(dir_a), PublishedRun(dir_b or dir_a)
    first = period_between(a, "--period-a", *period_a) if period_a else None
    second = period_between(b, "--period-b", *period_b) if period_b else None
    if last:
        first, second = last_two_periods(a, last)
    comparisons = compare_runs(a, b, first, second).to_dicts()
    if as_json:
        periods = {
            name: {"since": period.since, "until": period.until}
            for name, period in (("period_a", first), ("period_b", second))
            if period
        }
        print_json({"run_a": a.folder, "run_b": b.folder, **periods, "comparisons": comparisons})
        return
    _print_source("A", a, first)
    _print_source("B", b, second)
    for comparison in comparisons:
        _print_comparison(comparison)
    estimated = "estimated_oracle" in (a.facts["comparator"], b.facts["comparator"])
    about_mu = "allows for the error of an estimated μ" if estimated else "takes μ as exact"
    say(f"\nIntervals and margins are 95%, and that on regret {about_mu}.")


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--to", required=True, metavar="PATH", help="A .csv, .parquet or .pdf; or a folder.")
@click.option("--table", metavar="NAME", help="One table. [summary; for a folder, all stored ones]")
@click.option("--format", type=click.Choice(["csv", "parquet", "pdf"]), help="For a folder.")
def export(folder: str, to: str, table: str | None, format: str | None) -> None:
    """Write the latest run in DIR to CSV, Parquet or PDF.

    One file holds the summary, unless --table names another: regret by policy and segment, with
    the comparator, horizon, reward bounds, gate verdict and flags. A PDF is the report in brief.

    \b
    regretlab export out --to regret.csv
    regretlab export out --to report.pdf
    regretlab export out --to tables --format parquet
    regretlab export out --to mu.csv --table oracle
    """
    from regretlab.report.export import export_run
    from regretlab.warehouse.published import PublishedRun

    for path in export_run(PublishedRun(folder), to, table, format):
        say(f"Wrote {path}")


def _print_source(letter: str, run: PublishedRun, period: Period | None) -> None:
    bounds = bounds_text((run.facts["reward_low"], run.facts["reward_high"]))
    source = f"Run {letter}: {run.folder}"
    if period:
        source = f"Period {letter}: from {period.since} until {period.until} in {run.folder}"
    say(f"{source}, against the {run.facts['comparator']}, rewards in {bounds}")


def _print_comparison(row: Mapping[str, Any]) -> None:
    style = "yellow" if row["flagged"] else "bold"
    say(f"\n{quoted(row['a'])} in A, {quoted(row['b'])} in B: {_verdict(row)}", style=style)
    how = "adjusted for mix" + (" and time" if row["basis"] == "bridged" else "")
    reward = [f"Reward per round, A minus B: {with_margin(row, 'reward')} {how}"]
    if row["lift_low"] is not None:
        lift, low, high = (f"{row[name]:+.1%}" for name in ("lift", "lift_low", "lift_high"))
        verdict = "settled" if row["settled"] else "not settled"
        reward.insert(0, f"Lift in reward, A over B: {lift} ({low} to {high}) {how}, {verdict}")
    if row["basis"] == "none" and (moved := row["lift_ignoring_time"]) is not None:
        reward = [f"Reward, A over B: {moved:+.1%} {how}, which may be the policy or the time"]
    regret = [
        f"{group.upper()}: regret {figure(row[f'regret_{group}'])} over"
        f" {counted(row[f'rounds_{group}'], 'round')}, {figure(row[f'avg_regret_{group}'])} a round"
        for group in "ab"
    ]
    regret.append(
        f"Regret per round, A minus B: {figure(row['raw_diff'], signed=True)} raw,"
        f" {with_margin(row, 'adjusted')} adjusted for mix"
    )
    if row["hidden_context"]:
        regret = []
    lines = regret + reward if row["rank_by"] == "regret" else reward + regret
    lines += [("Flagged: " if row["flagged"] else "") + row["reason"], row["note"]]
    say("\n".join(filter(None, lines)), indent=2)


def _verdict(pair: Mapping[str, Any]) -> str:
    if pair["mix_status"] == "mismatched":
        return "MISMATCHED, reversed" if pair["reversed"] else "MISMATCHED"
    if pair["mix_status"] == "matched" and pair["flagged"]:
        return "matched, but FLAGGED"
    return str(pair["mix_status"])


def _print_rows(result: pa.RecordBatchReader) -> None:
    rows = list(islice(rows_of(result), MOST_TABLE_ROWS + 1))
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
    for row in rows_of(result):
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
