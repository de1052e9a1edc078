"""The command line: arguments, terminal output and exit codes.

Commands import what they need when they run, so that `--help` and `calc` start at once.
"""

import click

from regretlab.cli import calc, export, jobs, reading
from regretlab.cli.exits import Commands


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="regretlab")
def main() -> None:
    """Regret from contextual bandit logs, gated on data quality.

    Start with `regretlab demo`. Exit codes: 0 done, 2 bad usage or unreadable input, 3 blocked by
    the gate.
    """


for command in (
    *(jobs.demo, jobs.run, jobs.check, jobs.evaluate),
    *(reading.query, reading.compare, export.export, calc.calc),
):
    main.add_command(command)
