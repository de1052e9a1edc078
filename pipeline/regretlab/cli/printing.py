"""Writes text, tables and JSON, so that a label from the data is never taken for markup."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, TextIO

import click
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from regretlab.messages.wording import printable

UNWRAPPED_WIDTH = 10_000


def harmless(text: str) -> str:
    """Spell out the characters that would steer a terminal."""
    return "\n".join(map(printable, text.split("\n")))


def write_line(text: str, *, error: bool = False) -> None:
    """A reader that has gone, such as `head`, must change neither the job nor its exit code."""
    try:
        click.echo(text, err=error)
    except BrokenPipeError:
        discard(sys.stderr if error else sys.stdout)


def discard(stream: TextIO) -> None:
    """Send all further output nowhere, including what Python flushes as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str = "", *, style: str = "", indent: int = 0, error: bool = False) -> None:
    """Wrapped on a terminal; in a log, one line stays one line."""
    console = _console(error)
    with console.capture() as captured:
        if console.is_terminal and indent:
            console.print(Padding(Text(harmless(text), style), (0, 0, 0, indent), expand=False))
        else:
            for line in harmless(text).split("\n"):
                console.print(Text(" " * indent + line, style), soft_wrap=True)
    write_line(captured.get().removesuffix("\n"), error=error)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Collection[int] = ()
) -> None:
    """The columns at the positions in `numbers` align to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(headings):
        justify: Literal["left", "right"] = "right" if position in numbers else "left"
        table.add_column(Text(harmless(heading)), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(Text(harmless(cell)) for cell in row))
    console = _console(error=False)
    with console.capture() as captured:
        console.print(table)
    write_line("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_json(document: object) -> None:
    write_line(json.dumps(document, indent=2, allow_nan=False, default=str))


def _console(error: bool) -> Console:
    stream = sys.stderr if error else sys.stdout
    return Console(file=stream, width=None if stream.isatty() else UNWRAPPED_WIDTH)
