"""The options that several commands share, and their passage into settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click

from regretlab.errors import InputError
from regretlab.messages.wording import quoted

if TYPE_CHECKING:
    from regretlab.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Command], Command]


def _option(flag: str, metavar: str, text: str, **details: Any) -> Decorator[Any]:
    # Defaults live in Settings, so that an absent flag cannot override the config file.
    return click.option(flag, metavar=metavar, help=text, **details)


def together(*decorators: Decorator[Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

log_options = together(
    click.argument("logs", nargs=-1),
    _option("--config", "FILE", "A TOML file with any of these options. Flags win."),
    _option(
        "--oracle", "PATH", "The μ table: context columns, action, mu, and perhaps valid_from."
    ),
    _option("--context", "COL", "A context column; repeatable. [context]", multiple=True),
    _option("--action", "COL", "The action played. [action]"),
    _option("--reward", "COL", "The reward received. [reward]"),
    _option("--time", "COL", "A timestamp, date or round number. [timestamp, t, or file order]"),
    _option("--policy", "COL", "The policy that played. [policy, if present]"),
    _option(
        "--policy-log",
        "NAME PATH",
        "Logs whose policy is in no column; repeatable.",
        nargs=2,
        multiple=True,
    ),
    _option(
        "--segment", "COL", "A segment column; repeatable. [segment, if present]", multiple=True
    ),
    _option("--propensity", "COL", "Read only by evaluate. [propensity]"),
    _option("--id", "COL", "An event id, to find rows that were logged twice."),
    _option("--reward-bounds", "LOW HIGH", "The range of rewards. [0 1]", type=float, nargs=2),
    _option("--window", "SIZE", "Such as 1h, 1d or 1w, or a number of rounds. [auto]"),
    _option("--timezone", "ZONE", "For day boundaries, and times without a zone. [UTC]"),
    _option("--since", "TIME", "Leave out rounds before this."),
    _option("--until", "TIME", "Leave out rounds at or after this."),
    _option("--settle", "SPAN", "Leave out rounds this close to the newest, such as 2d."),
    _option("--max-rejected", "SHARE", "The share of bad rows to set aside. [0]", type=float),
    _option("--engine", "duckdb|spark", "What scans the logs. [duckdb]"),
    _option("--spark-master", "URL", "Such as spark://host:7077. [Spark's own setting, or local]"),
    _option("--memory-limit", "SIZE", "DuckDB spills to disk past this. [300MB a thread, or 1GB]"),
    _option("--threads", "N", "Threads of DuckDB and local Spark. [one a core]", type=int),
    json_option,
)

regret_options = together(
    click.option("--estimate-oracle", is_flag=True, default=None, help="Estimate μ from the logs."),
    _option("--out", "DIR", "The folder of runs and their cache."),
    _option("--unit", "COL", "A user id, where users come back."),
    _option(
        "--policy-class",
        "COL",
        "Also compare with the best policy that sees only COL; repeatable.",
        multiple=True,
    ),
    _option("--mix", "NAME FILE", "A reference context mix; repeatable.", nargs=2, multiple=True),
    _option("--mix-tolerance", "DISTANCE", "Mixes this close match. [0.02]", type=float),
    _option("--alpha", "RATE", "The false alarm rate of each test. [0.01]", type=float),
    _option("--confidence", "LEVEL", "For the ucb column. [0.95]", type=float),
    _option("--warn", "CHECK", "Let a statistical check only warn; repeatable.", multiple=True),
    _option("--block", "CHECK", "Let a statistical check block; repeatable.", multiple=True),
    _option("--rounds", "auto|stored|view|none", "How to keep the table of single rounds. [auto]"),
    _option("--keep", "N", "Delete all but the newest N runs, and never latest. [all]", type=int),
)


def to_settings(options: Mapping[str, Any]) -> Settings:
    from regretlab.settings import load_settings

    given = {name: value for name, value in options.items() if value != ()}
    if "policy_log" in given:
        pairs = given["policy_log"]
        given["policy_log"] = {name: [p for n, p in pairs if n == name] for name, _ in pairs}
    if "mix" in given:
        names = [name for name, _ in given["mix"]]
        for name in {name for name in names if names.count(name) > 1}:
            raise InputError(f"--mix {quoted(name)} is given twice. Give each mix its own name.")
        given["mix"] = dict(given["mix"])
    return load_settings(given.pop("config", None), given)
