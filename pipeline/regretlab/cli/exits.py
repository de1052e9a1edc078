"""Exit codes, and the one place where errors become them."""

import errno
import io
import logging
import sys
from typing import Any

import click

from regretlab.cli.printing import discard, harmless, print_json, write_line
from regretlab.errors import InputError

BAD_INPUT = 2
BLOCKED = 3
INTERRUPTED = 130


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        write_line(harmless(f"Warning: {record.getMessage()}"), error=True)


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # not every locale has μ
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("regretlab"), _Warnings()
        logger.addHandler(handler)
        wants_json = "--json" in ctx.args
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except InputError as error:
            write_line(harmless(f"Error: {error}"), error=True)
            if wants_json:
                print_json({"published": False, "run": None, "checks": [], "error": str(error)})
            ctx.exit(BAD_INPUT)
        except (KeyboardInterrupt, RuntimeError) as error:
            # DuckDB turns Ctrl-C into a RuntimeError.
            if isinstance(error, RuntimeError) and "Query interrupted" not in str(error):
                raise
            write_line("Interrupted.", error=True)
            ctx.exit(INTERRUPTED)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.ENOSPC):
                raise
            discard(sys.stdout)
            if error.errno == errno.ENOSPC:
                write_line("Error: The disk that takes the output is full.", error=True)
                ctx.exit(BAD_INPUT)
        finally:
            logger.removeHandler(handler)
