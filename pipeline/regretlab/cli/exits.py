"""Exit codes, and the one place where errors become them."""

import logging
from typing import Any

import click

from regretlab.cli.printing import harmless, print_json
from regretlab.errors import InputError

BAD_INPUT = 2
BLOCKED = 3
INTERRUPTED = 130


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(harmless(f"Warning: {record.getMessage()}"), err=True)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("regretlab"), _Warnings()
        logger.addHandler(handler)
        wants_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(harmless(f"Error: {error}"), err=True)
            if wants_json:
                print_json({"published": False, "run": None, "checks": [], "error": str(error)})
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        finally:
            logger.removeHandler(handler)
