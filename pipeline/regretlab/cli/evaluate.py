"""The `evaluate` command."""

from dataclasses import asdict
from typing import Any

import click

from regretlab.cli.exits import BLOCKED
from regretlab.cli.flags import job_parameters, to_settings
from regretlab.cli.options import json_option
from regretlab.cli.printing import print_json, say
from regretlab.cli.progress import shown_progress
from regretlab.gate import validator


@click.command(params=job_parameters("evaluate"))
@json_option
def evaluate(as_json: bool, **options: Any) -> None:
    """Estimate what another policy would have earned, and its gain over the logged one.

    --oracle or --scores, if given, is the reward model of the direct and doubly robust estimates.

    \b
    regretlab evaluate logs/ --target uniform
    regretlab evaluate logs/ --target-action new_model_choice --unit user_id
    """
    validator.start()
    from regretlab.cli.estimates import print_evaluation
    from regretlab.cli.summaries import print_problems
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
