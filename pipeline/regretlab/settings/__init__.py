"""What a job is asked to do, from flags, keyword arguments and a TOML file."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    field_validator,
    model_validator,
)

from regretlab.checks import STATISTICAL_CHECKS
from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted, suggestion

BUILT_IN_MIXES = ("own", "pooled", "uniform")
PATH_SETTINGS = ("logs", "policy_log", "oracle", "out", "mix", "target")
LARGEST_BOUND = 1e100  # sums of squared rewards must stay finite


def _as_text(value: object) -> object:
    if isinstance(value, timedelta):
        return f"{value.total_seconds() / 60:.12g}min"
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
        raise ValueError(f"{value!a} is not UTF-8 text")
    return str(value) if isinstance(value, date) or type(value) in (int, float) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | os.PathLike) else value


Text = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Share = Annotated[FiniteFloat, Field(gt=0, lt=1)]


class Settings(BaseModel):
    """Every option. A column left unset is looked for under its usual name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    logs: Texts = []
    policy_log: dict[Text, Texts] = {}
    oracle: Text | None = None
    estimate_oracle: bool = False
    target: Text | None = None
    out: Text | None = None

    context: Texts = []
    action: Text = "action"
    reward: Text = "reward"
    time: Text | None = None
    policy: Text | None = None
    segment: Texts = []
    propensity: Text | None = None
    id: Text | None = None
    unit: Text | None = None
    where: Text | None = None
    derive: dict[Text, Text] = {}

    reward_bounds: tuple[FiniteFloat, FiniteFloat] = (0.0, 1.0)
    window: Text = "auto"
    timezone: Text = "UTC"
    since: Text | None = None
    until: Text | None = None
    settle: Text | None = None

    policy_class: Texts = []
    mix: dict[Text, Text] = {}
    mix_tolerance: Share = 0.02
    alpha: Share = 0.01
    confidence: Share = 0.95

    warn: Texts = []
    block: Texts = []
    max_rejected: Annotated[FiniteFloat, Field(ge=0, le=1)] = 0.0

    rounds: Literal["auto", "stored", "view", "none"] = "auto"
    keep: Annotated[int, Field(ge=1)] | None = None
    engine: Literal["duckdb", "spark"] = "duckdb"
    spark_master: Text | None = None
    memory_limit: Text | None = None
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None

    @property
    def comparator(self) -> str:
        return "oracle" if self.oracle else "estimated_oracle"

    @property
    def expressions(self) -> dict[str, str]:
        """The user's SQL, by the name of its setting."""
        derived = {f"derive.{name}": sql for name, sql in self.derive.items()}
        return derived | ({"where": self.where} if self.where else {})

    @field_validator("context", "segment", "policy_class")
    @classmethod
    def _once_each(cls, columns: list[str]) -> list[str]:
        return list({column.casefold(): column for column in columns}.values())

    @field_validator("reward_bounds", "max_rejected", "keep", "threads", mode="before")
    @classmethod
    def _not_a_switch(cls, value: object) -> object:
        """Read as 1, `max_rejected = true` would let every bad row through."""
        if any(isinstance(one, bool) for one in (value if isinstance(value, list) else [value])):
            raise ValueError("give a number, not true or false")
        return value

    @field_validator("derive")
    @classmethod
    def _distinct(cls, derived: dict[str, str]) -> dict[str, str]:
        if len({name.casefold() for name in derived}) < len(derived):
            raise ValueError("two names differ only in capitals; keep one")
        return derived

    @field_validator(*PATH_SETTINGS)
    @classmethod
    def _known_homes(cls, paths: object) -> object:
        _beside(Path(), paths)
        return paths

    @field_validator("reward_bounds")
    @classmethod
    def _low_then_high(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if not -LARGEST_BOUND <= bounds[0] < bounds[1] <= LARGEST_BOUND:
            raise ValueError("give the lowest possible reward and then the highest, as in 0 100")
        return bounds

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        zones = {"UTC"} if zone == "UTC" else available_timezones() - {"localtime", "Factory"}
        if zone not in zones:
            hint = suggestion(zone, zones)
            raise ValueError(f"{quoted(zone)} is not a zone name such as Europe/Berlin.{hint}")
        return zone

    @field_validator("warn", "block")
    @classmethod
    def _statistical(cls, names: list[str]) -> list[str]:
        for name in set(names) - set(STATISTICAL_CHECKS):
            raise ValueError(
                f"{quoted(name)} is not one of {listed(STATISTICAL_CHECKS)}. Bad rows can only be"
                f" set aside, with --max-rejected.{suggestion(name, STATISTICAL_CHECKS)}"
            )
        return names

    @field_validator("mix")
    @classmethod
    def _own_names(cls, mixes: dict[str, str]) -> dict[str, str]:
        for name in mixes.keys() & BUILT_IN_MIXES:
            raise ValueError(f"{quoted(name)} is the name of a built-in mix; choose another")
        return mixes

    @field_validator("memory_limit")
    @classmethod
    def _size(cls, size: str | None) -> str | None:
        if size and not re.fullmatch(r"(?i)\d{1,6}(\.\d+)? ?[MGT]i?B", size):
            raise ValueError(f"{quoted(size)} is not a size such as 800MB or 4GB")
        return size

    @field_validator("out")
    @classmethod
    def _local(cls, out: str | None) -> str | None:
        if out and "://" in out:
            raise ValueError("the output folder must be local; copy runs elsewhere afterwards")
        return out

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.logs and not self.policy_log:
            raise ValueError("No logs were given. Name files, folders or globs, or --policy-log")
        if self.oracle and self.estimate_oracle:
            raise ValueError("Pass either --oracle or --estimate-oracle, not both")
        for name in set(self.warn) & set(self.block):
            raise ValueError(f"{name} is under both --warn and --block; keep one")
        return self


def load_settings(config: str | os.PathLike[str] | None, options: Mapping[str, Any]) -> Settings:
    """Settings from a TOML file, if any, with `options` laid over it."""
    stored = _read_config(Path(config)) if config else {}
    given = {name: value for name, value in options.items() if value is not None}
    for name in sorted((stored.keys() | given.keys()) - Settings.model_fields.keys()):
        place = f" in {config}" if name in stored else ""
        hint = suggestion(name, Settings.model_fields)
        raise InputError(f"Unknown setting {quoted(name)}{place}.{hint}")
    try:
        return Settings(**(_not_overruled(stored, given) | given))
    except ValidationError as error:
        raise InputError("\n".join(map(_explain, error.errors()))) from None


def _not_overruled(stored: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A flag also wins over the file's opposite choice."""
    kept = dict(stored)
    rivals = (("oracle", "estimate_oracle"), ("logs", "policy_log"))
    for one, other in (*rivals, *(pair[::-1] for pair in rivals)):
        if given.get(one):
            kept.pop(other, None)
    for one, other in (("warn", "block"), ("block", "warn")):
        names = _as_list(kept.get(other))
        if one in given and isinstance(names, list):
            kept[other] = [name for name in names if name not in given[one]]
    return kept


def _read_config(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    stored = {key.replace("-", "_"): value for key, value in document.items()}
    if len(stored) < len(document):
        raise InputError(f"{path} spells one setting both with - and with _. Keep one.")
    for name in stored.keys() & PATH_SETTINGS:
        if (name, stored[name]) != ("target", "uniform"):
            stored[name] = _beside(path.parent, stored[name])
    return stored


def _beside(folder: Path, paths: object) -> object:
    """Paths in a config file are relative to it, since a scheduler starts a job anywhere."""
    if isinstance(paths, list):
        return [_beside(folder, path) for path in paths]
    if isinstance(paths, dict):
        return {name: _beside(folder, path) for name, path in paths.items()}
    if isinstance(paths, str) and paths and "://" not in paths:
        try:
            return str(folder / Path(paths).expanduser())
        except (RuntimeError, ValueError):
            raise InputError(
                f"{quoted(paths)} starts in the home of an unknown user. Put ./ before a file name."
            ) from None
    return paths


def _explain(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str) and not problem["input"]:
        message = "give a value, or leave the setting out"
    elif problem["type"] != "value_error":
        message += f", not the {type(problem['input']).__name__} {quoted(problem['input'])}"
    if problem["loc"]:
        message = f"{problem['loc'][0].replace('_', '-')}: {message}"
    return str(message if message.endswith((".", "?")) else message + ".")
