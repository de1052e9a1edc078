"""Writes text, tables and JSON, so that a label from the data is never taken for markup."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, TextIO

import click
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from regretlab.messages.wording import printable

UNWRAPPED_WIDTH = 10_000
COLUMN_GAP = 2

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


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
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    numbers: Collection[int] = (),
    flagged: Collection[int] = (),
) -> None:
    """`numbers` are the positions of the columns that align right, and `flagged` those of rows."""
    console = _console(error=False)
    heads, *body = ([Text(harmless(cell)) for cell in row] for row in (headings, *rows))
    widths = [
        max(console.measure(cell).maximum for cell in column)
        for column in zip(heads, *body, strict=True)
    ]
    parts = []
    for positions in _columns_that_fit(widths, console.width):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for position in positions:
            justify: Literal["left", "right"] = "right" if position in numbers else "left"
            table.add_column(heads[position], justify=justify, overflow="fold")
        for place, row in enumerate(body):
            style = "yellow" if place in flagged else None
            table.add_row(*(row[position] for position in positions), style=style)
        with console.capture() as captured:
            console.print(table)
        parts.append("\n".join(line.rstrip() for line in captured.get().splitlines()))
    write_line("\n\n".join(parts))


def _columns_that_fit(widths: Sequence[int], room: int) -> Iterator[list[int]]:
    """A table too wide for the terminal is printed in parts, each with its first column."""
    part = [0]
    for position in range(1, len(widths)):
        needed = sum(widths[one] + COLUMN_GAP for one in part) + widths[position]
        if part[1:] and needed > room:
            yield part
            part = [0]
        part.append(position)
    yield part


def print_json(document: object) -> None:
    write_line(json.dumps(document, indent=2, allow_nan=False, default=str))


def _console(error: bool) -> Console:
    stream = sys.stderr if error else sys.stdout
    return Console(file=stream, width=None if stream.isatty() else UNWRAPPED_WIDTH)
