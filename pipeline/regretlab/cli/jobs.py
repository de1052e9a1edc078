"""The commands that read logs: demo, run and check."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from regretlab.cli.exits import BLOCKED
from regretlab.cli.flags import job_parameters, to_settings
from regretlab.cli.options import json_option
from regretlab.cli.printing import print_json, say
from regretlab.cli.progress import shown_progress
from regretlab.errors import InputError
from regretlab.gate import validator

DEMO_MARK = ".regretlab-demo"


@click.command(params=job_parameters("run"))
@json_option
def run(as_json: bool, **options: Any) -> None:
    """Gate the logs, then publish a regret warehouse and report.

    LOGS are files, folders or globs of Parquet, CSV, TSV or JSON Lines.

    \b
    regretlab run logs/ --oracle mu.csv --out out
    regretlab run logs/ --estimate-oracle --context page --context device --out out
    """
    _regret_job(options, as_json, publish=True)


@click.command(params=job_parameters("run"))
@json_option
def check(as_json: bool, **options: Any) -> None:
    """Run the gate alone, and publish nothing.

    It takes the options of `run`. With --out it uses that cache, and leaves gate.html there.

    \b
    regretlab check logs/ --oracle mu.csv
    """
    _regret_job(options, as_json, publish=False)


@click.command()
@click.option("--out", metavar="DIR", default="demo", help="For the logs and the run. [demo]")
@json_option
def demo(out: str, as_json: bool) -> None:
    """Simulate five policies in a shop, and run the main job on their logs."""
    validator.start()
    from regretlab.simulation.demo import write_demo
    from regretlab.warehouse.failures import writing

    folder = Path(out).expanduser()
    logs, oracle = folder / "logs", folder / "mu.parquet"
    if not (folder / DEMO_MARK).exists() and any(
        path.exists() for path in (logs, oracle, folder / "runs")
    ):
        raise InputError(
            f"{folder} holds logs or runs that are not the demo's. Pass another --out."
        )
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / DEMO_MARK).touch()
        write_demo(folder)
    _regret_job({"logs": logs, "oracle": oracle, "out": folder}, as_json, publish=True)
    if not as_json:
        same = shlex.join(map(str, ["regretlab", "run", logs, "--oracle", oracle, "--out", folder]))
        say(f"The same job by hand: {same}")


def _regret_job(options: dict[str, Any], as_json: bool, *, publish: bool) -> None:
    validator.start()  # first, since it takes longest to load
    settings = to_settings(options)
    from regretlab.cli import summaries
    from regretlab.jobs.regret import run_job

    with shown_progress() as progress:
        outcome = run_job(settings, progress, publish=publish)
    if as_json:
        summaries.print_problems(outcome.checks, error=True)
        checks = [asdict(one) for one in outcome.checks]
        document = {"published": outcome.published, "run": outcome.folder, "checks": checks}
        print_json(document | outcome.ledger.totals())
    else:
        summaries.print_outcome(settings, outcome)
    if outcome.blocked:
        raise click.exceptions.Exit(BLOCKED)
