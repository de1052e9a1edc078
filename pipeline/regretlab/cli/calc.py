"""`regretlab calc`: regret from numbers typed on the command line."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import click

from regretlab.cli.printing import json_option, print_json, print_table, say
from regretlab.messages.wording import quoted
from regretlab.report import calculation
from regretlab.stats.calculator import Calculation, empirical_regret, expected_regret

DIGITS_SHOWN = 4
LARGEST = 1e100
ROUNDED = ("regret", "avg_regret", "ucb")


def _float(text: str, expected: str, is_fit: Callable[[float], bool]) -> float:
    with suppress(ValueError):
        if is_fit(value := float(text)):
            return value
    raise click.BadParameter(f"{quoted(text)} is not {expected}.")


def _number(text: str) -> float:
    return _float(text, "a finite number", lambda value: abs(value) <= LARGEST)


def _confidence(text: str) -> float:
    return _float(text, "a level between 0 and 1, such as 0.95", lambda value: 0 < value < 1)


def _count(text: str) -> int:
    # 1,000 would otherwise pass for two arms, with 1 and 000 pulls.
    if not re.fullmatch(r"0|[1-9][0-9]{0,17}", text):
        raise click.BadParameter(f"{quoted(text)} is not a count such as 1000, without separators.")
    return int(text)


def _items(text: str) -> list[str]:
    if ";" in text:  # then a comma marks decimals
        text = text.replace(",", ".").replace(";", ",")
    elif re.search(r"\d,\d+,?\s+-?\d+,\d", text) and "." not in text:
        raise click.BadParameter("commas both part values and mark decimals; use points.")
    return re.split(r"\s*,\s*|\s+", text.strip(" ,\n[]"))


def _numbers(text: str) -> list[float]:
    return [_number(item) for item in _items(text)]


def _counts(text: str) -> list[int]:
    return [_count(item) for item in _items(text)]


_COMMON_OPTIONS = (
    click.option(
        "--confidence",
        metavar="LEVEL",
        default="0.95",
        type=_confidence,
        help="For each arm's UCB. [0.95]",
    ),
    click.option("--digits", type=click.IntRange(0, 15), help="Decimals. [4; JSON is not rounded]"),
    click.option("--to", metavar="FILE", help="Also write a .csv or .pdf file."),
    json_option,
)


def _common_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_COMMON_OPTIONS):
        command = option(command)
    return command


@click.group()
def calc() -> None:
    """Regret of a plain bandit, from numbers typed here."""


@calc.command()
@click.option("--means", metavar="LIST", required=True, type=_numbers, help="Each arm's mean.")
@click.option("--pulls", metavar="LIST", required=True, type=_counts, help="Each arm's pulls.")
@_common_options
def expected(means: list[float], pulls: list[int], confidence: float, **output: Any) -> None:
    """Expected regret, from each arm's mean and pulls.

    \b
    regretlab calc expected --means 0.6,0.5 --pulls 50,35
    """
    _show(expected_regret(means, pulls, confidence), **output)


@calc.command()
@click.option("--rewards", metavar="LIST", required=True, type=_numbers, help="One a round.")
@click.option(
    "--best-mean",
    metavar="NUMBER",
    type=_number,
    help="μ*, the best arm's mean. [the largest of --means]",
)
@click.option("--means", metavar="LIST", type=_numbers, help="Each arm's mean.")
@click.option("--pulls", metavar="LIST", type=_counts, help="Each arm's pulls, for its UCB.")
@_common_options
def empirical(
    rewards: list[float],
    best_mean: float | None,
    means: list[float] | None,
    pulls: list[int] | None,
    confidence: float,
    **output: Any,
) -> None:
    """Empirical regret, from the rewards received and the best arm's mean.

    \b
    regretlab calc empirical --rewards 0.4,0.7 --best-mean 0.65
    """
    _show(empirical_regret(rewards, best_mean, means or [], pulls, confidence), **output)


def _show(result: Calculation, digits: int | None, to: str | None, as_json: bool) -> None:
    shown = DIGITS_SHOWN if digits is None else digits
    if to is not None:
        from regretlab.settings import typed_path

        calculation.save(result, shown, typed_path(to))
    if as_json:
        print_json(asdict(result, dict_factory=lambda fields: _rounded(fields, digits)))
        return
    for name, value in calculation.summary(result, shown):
        say(f"{name:<16}{value}")
    headings, *arms = calculation.arm_table(result, shown)
    if arms:
        say()
        print_table(headings, arms, numbers=range(4))
    for note in result.notes:
        say(f"\n{note}")


def _rounded(fields: list[tuple[str, Any]], digits: int | None) -> dict[str, Any]:
    return {
        name: round(value, digits) if value and name in ROUNDED and digits is not None else value
        for name, value in fields
    }
