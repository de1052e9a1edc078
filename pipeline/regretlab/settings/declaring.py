"""How a setting is declared. Its flag, config key, Python keyword and row in the docs follow."""

import os
import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, FiniteFloat

from regretlab.checks import Fault

Job = Literal["run", "evaluate"]  # `check` takes the options of `run`


@dataclass(frozen=True)
class Option:
    """Annotates a setting. Whether its flag repeats or takes two values follows from its type."""

    metavar: str
    meaning: str
    default: str = ""  # in words
    only: Job | None = None
    flag: bool = True  # False for what only a config file or Python can give
    is_path: bool = False  # in a config file, it is then relative to that file
    keywords: tuple[str, ...] = ()  # values of a path setting that are not paths
    overrules: tuple[str, ...] = ()  # the config file's settings that this flag switches off


@dataclass(frozen=True)
class Role:
    """Annotates a setting that names columns of the log, and says how they are read.

    A number outside `limits` reads as NULL. A row with such a number gets `fault`, if there is one.
    """

    kind: Literal["label", "identifier", "number", "measure", "time", "offers", "scores", "raw"]
    usual: tuple[str, ...] = ()  # the names that are looked for when the setting is not given
    limits: tuple[float, float] | None = None
    fault: Fault | None = None
    only_with: str | None = None  # a setting without which the column is not read
    named: bool = False  # the setting maps names of the user's to columns


def _as_text(value: object) -> object:
    if isinstance(value, timedelta):
        return f"{value.total_seconds() / 60:.12g}min"
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
        raise ValueError(f"{value!a} is not UTF-8 text")
    return str(value) if isinstance(value, date) or type(value) in (int, float) else value


def as_list(value: object) -> object:
    return [value] if isinstance(value, str | os.PathLike) else value


def _not_a_switch(value: object) -> object:
    """Read as 1, `max_rejected = true` would let every bad row through."""
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Text = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
Number = Annotated[FiniteFloat, BeforeValidator(_not_a_switch)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_switch)]
Share = Annotated[FiniteFloat, Field(gt=0, lt=1)]
