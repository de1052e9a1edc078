"""The command that writes a published run to CSV, Parquet or PDF."""

from pathlib import Path

import click

from regretlab.cli.printing import say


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

    for path in export_run(PublishedRun(folder), Path(to), table, format):
        say(f"Wrote {path}")
