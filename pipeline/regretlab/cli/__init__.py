"""The command line: arguments, terminal output and exit codes.

Commands import what they need when they run, so that `calc` starts at once.
"""

from importlib import import_module

import click

from regretlab.cli.exits import Commands

MODULES = {
    "calc": "calc",
    "check": "job_commands",
    "compare": "reading_commands",
    "demo": "job_commands",
    "evaluate": "job_commands",
    "export": "reading_commands",
    "init": "init",
    "query": "reading_commands",
    "run": "job_commands",
}


class _LoadedOnUse(Commands):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for name in [cmd_name] if cmd_name in MODULES else MODULES:  # all, to suggest a near one
            self.add_command(getattr(import_module(f"{__name__}.{MODULES[name]}"), name))
        return super().get_command(ctx, cmd_name)


@click.group(
    cls=_LoadedOnUse,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="regretlab")
def main() -> None:
    """Regret from contextual bandit logs, gated on data quality.

    Start with `regretlab demo`, or with `regretlab init LOGS` on your own logs. Exit codes: 0 done,
    2 bad usage or unreadable input, 3 blocked by the gate.
    """
