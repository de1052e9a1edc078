"""The commands that read logs: run, check, evaluate and demo."""

import shlex
from dataclasses import asdict
from typing import Any

import click

from regretlab.cli.exits import BLOCKED
from regretlab.cli.flags import job_parameters, to_settings
from regretlab.cli.printing import json_option, print_json, say
from regretlab.cli.progress import shown_progress
from regretlab.errors import InputError


@click.command(params=job_parameters("run"))
@json_option
def run(as_json: bool, **options: Any) -> None:
    """Gate the logs, then publish a regret warehouse and report.

    LOGS are files, folders or globs of Parquet, CSV, TSV, JSON Lines or DSJSON, or a Delta or
    Iceberg table. `regretlab init LOGS` writes a config for them.

    \b
    regretlab run --config regretlab.toml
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


@click.command(params=job_parameters("evaluate"))
@json_option
def evaluate(as_json: bool, **options: Any) -> None:
    """Estimate what another policy would have earned, and its gain over the logged one.

    --oracle or --scores, if given, is the reward model of the direct and doubly robust estimates.

    \b
    regretlab evaluate logs/ --target uniform
    regretlab evaluate logs/ --target-action new_model_choice --unit user_id
    """
    from regretlab.cli.evaluation_summary import print_evaluation
    from regretlab.cli.run_summary import print_problems
    from regretlab.jobs.evaluation import evaluate_job

    settings = to_settings(options)
    with shown_progress() as progress:
        result = evaluate_job(settings, progress)
    print_problems(result.checks, error=as_json or not result.policies)
    if as_json:
        checks = [asdict(one) for one in result.checks]
        document = {"target": settings.target, "policies": result.policies, "checks": checks}
        print_json(document | {"notes": result.notes} | result.ledger.totals())
    elif result.policies:
        print_evaluation(settings, result)
    if not result.policies:
        for note in result.notes:
            say(note, error=True)
        raise click.exceptions.Exit(BLOCKED)


@click.command()
@click.option(
    "--scenario",
    type=click.Choice(["textbook", "shop", "feed"]),
    default="textbook",
    help="Five policies and a true μ table; a production log, with offers, scores, weights and"
    " late rewards; or a log of slates. [textbook]",
)
@click.option("--out", metavar="DIR", help="For the logs and the run. [demo, shop or feed]")
@json_option
def demo(scenario: str, out: str | None, as_json: bool) -> None:
    """Simulate logs, and run the main job on them."""
    from regretlab.settings import typed_path
    from regretlab.simulation.demo import write_demo
    from regretlab.simulation.feed import write_feed
    from regretlab.simulation.shop import write_shop
    from regretlab.warehouse.failures import writing

    write_job = {"shop": write_shop, "feed": write_feed}.get(scenario)
    title = scenario if write_job else "demo"
    folder = typed_path(out or title)
    mark = folder / f".regretlab-{title}"
    own = ("rewards", "catalogue.csv", "job.toml") if write_job else ("mu.parquet",)
    if not mark.exists() and any((folder / name).exists() for name in ("logs", "runs", *own)):
        raise InputError(
            f"{folder} holds logs or runs that are not the demo's. Pass another --out."
        )
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        mark.touch()
        if write_job:
            options = {"config": write_job(folder)}
        else:
            write_demo(folder)
            options = {"logs": folder / "logs", "oracle": folder / "mu.parquet", "out": folder}
    _regret_job(options, as_json, publish=True)
    if not as_json:
        words = (
            f"--{name} " * (name != "logs") + shlex.quote(str(path))
            for name, path in options.items()
        )
        say(f"The same job by hand: regretlab run {' '.join(words)}")


def _regret_job(options: dict[str, Any], as_json: bool, *, publish: bool) -> None:
    settings = to_settings(options)
    from regretlab.cli import run_summary
    from regretlab.jobs.regret import run_job
    from regretlab.publish.history import blocked_because
    from regretlab.report.nights import for_alerts

    with shown_progress() as progress:
        outcome = run_job(settings, progress, publish=publish)
    if as_json:
        run_summary.print_problems(outcome.checks, error=True)
        checks = [asdict(one) for one in outcome.checks]
        document = {"published": outcome.published, "run": outcome.folder, "checks": checks}
        latest = for_alerts(outcome.first_screen.night if outcome.first_screen else None)
        latest["blocked_because"] = blocked_because(checks)
        print_json(document | outcome.ledger.totals() | latest)
    else:
        run_summary.print_outcome(settings, outcome)
    if outcome.blocked:
        raise click.exceptions.Exit(BLOCKED)
