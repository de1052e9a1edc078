"""The command that writes a first config for an unknown log."""

import shlex
from collections.abc import Mapping

import click

from regretlab.cli.printing import print_table, say
from regretlab.messages.wording import shortened

NAMES_SHOWN = 4


@click.command()
@click.argument("logs", nargs=-1, required=True)
@click.option("--rewards", multiple=True, metavar="PATH", help="Reward rows, if kept apart.")
@click.option("--to", default="regretlab.toml", metavar="FILE", help="The config. [regretlab.toml]")
def init(logs: tuple[str, ...], rewards: tuple[str, ...], to: str) -> None:
    """Profile a sample of the logs, and write a commented config for them.

    It proposes what each column is for, and says why and what it is unsure of.

    \b
    regretlab init logs/
    regretlab init decisions/ --rewards clicks/ --to shop.toml
    """
    from regretlab.jobs.init import write_config
    from regretlab.settings import typed_path

    draft = write_config(logs, rewards, typed_path(to))
    say(f"Wrote {to}, from {draft.basis}.\n")
    active = [one for one in draft.proposals if one.active]
    print_table(["setting", "proposed"], ([one.key, _in_brief(one.value)] for one in active))
    if doubts := [one for one in draft.proposals if one.doubt]:
        say("\nCheck these in the file:", style="yellow")
        for one in doubts:
            say(f"{one.key}: {one.why} {one.doubt}", indent=2)
    say(f"\nNext: regretlab run --config {shlex.quote(to)}")


def _in_brief(value: object) -> str:
    names = list(value) if isinstance(value, list | Mapping) else [value]
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    words = (str(name).lower() if name is True else str(name) for name in names[:NAMES_SHOWN])
    return ", ".join(map(shortened, words)) + more
