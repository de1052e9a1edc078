"""Exit codes, and the one place where errors become them."""

import errno
import io
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from regretlab.cli.printing import discard, harmless, print_json, write_line
from regretlab.errors import InputError

BAD_INPUT = 2
BLOCKED = 3
KILLED = 128  # plus the signal's number, as a shell reports it
ENDINGS = {signal.SIGINT: "Interrupted.", signal.SIGTERM: "Terminated."}


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        write_line(harmless(f"Warning: {record.getMessage()}"), error=True)


@contextmanager
def _ending_on_signals() -> Iterator[None]:
    """Unwind, so that half-built files are removed, and let no second signal cut that short."""
    received: list[signal.Signals] = []

    def unwind(number: int, _: object) -> None:
        received.append(signal.Signals(number))
        if len(received) == 1:
            raise KeyboardInterrupt

    previous = {
        number: signal.signal(number, unwind)
        for number in ENDINGS
        if threading.current_thread() is threading.main_thread()
        and signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield
    except BaseException as error:
        # An interrupted library raises whatever it likes, and Spark has its own handler.
        by_ctrl_c = isinstance(error, KeyboardInterrupt) or "Query interrupted" in repr(error)[:40]
        if not received and not by_ctrl_c:
            raise
        cause = received[0] if received else signal.SIGINT
        write_line(ENDINGS[cause], error=True)
        raise click.exceptions.Exit(KILLED + cause) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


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
            with _ending_on_signals():
                super().invoke(ctx)
            sys.stdout.flush()
        except InputError as error:
            write_line(harmless(f"Error: {error}"), error=True)
            if wants_json:
                print_json({"published": False, "run": None, "checks": [], "error": str(error)})
            ctx.exit(BAD_INPUT)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.ENOSPC):
                raise
            discard(sys.stdout)
            if error.errno == errno.ENOSPC:
                write_line("Error: The disk that takes the output is full.", error=True)
                ctx.exit(BAD_INPUT)
        finally:
            logger.removeHandler(handler)
