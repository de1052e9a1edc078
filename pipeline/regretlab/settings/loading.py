"""Reads settings from a TOML file, and lays flags or keyword arguments over them."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from regretlab.errors import InputError
from regretlab.messages.wording import quoted, suggestion
from regretlab.settings.declaring import as_list
from regretlab.settings.everything import OPTIONS, Settings

# What to give, by the start of Pydantic's name for the error.
WANTED = {
    "greater_than_equal": "a number of at least {ge:g}",
    "greater_than": "a number above {gt:g}",
    "less_than_equal": "a number of at most {le:g}",
    "less_than": "a number below {lt:g}",
    "finite_number": "a finite number",
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "one value as text",
    "literal": "{expected}",
    "list": "a value or a list of them",
    "dict": "a table of names and values, as in {{name = value}}",
}


def load_settings(config: str | os.PathLike[str] | None, options: Mapping[str, Any]) -> Settings:
    """Settings from a TOML file, if any, with `options` laid over it."""
    stored = _read_config(typed_path(config)) if config else {}
    given = {name: value for name, value in options.items() if value is not None}
    for name in sorted((stored.keys() | given.keys()) - OPTIONS.keys()):
        place = f" in {config}" if name in stored else ""
        hint = suggestion(name, OPTIONS)
        raise InputError(f"Unknown setting {quoted(name)}{place}.{hint}")
    try:
        settings = Settings(**(_not_overruled(stored, given) | given))
    except ValidationError as error:
        raise InputError("\n".join(map(_explain, error.errors()))) from None
    _paths_beside(Path(), dict(settings))  # refuses the home of an unknown user
    return settings


def typed_path(path: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """From `folder`, unless it starts with ~ for a home."""
    try:
        found = folder / (Path(path).expanduser() if str(path).startswith("~") else path)
    except (RuntimeError, ValueError):
        raise InputError(
            f"{quoted(str(path))} starts in the home of an unknown user. Put ./ before a file name."
        ) from None
    # A Path drops the ./ that keeps a later reader from taking ~ for a home.
    return found.absolute() if str(found).startswith("~") else found


def _not_overruled(stored: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A flag also wins over the file's opposite choice."""
    kept = dict(stored)
    for name in filter(given.get, OPTIONS):
        for other in OPTIONS[name].overrules:
            kept.pop(other, None)
    for one, other in (("warn", "block"), ("block", "warn")):
        names = as_list(kept.get(other))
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
    return stored | _paths_beside(path.parent, stored)


def _paths_beside(folder: Path, values: Mapping[str, object]) -> dict[str, object]:
    return {
        name: _beside(folder, value)
        for name, value in values.items()
        if name in OPTIONS and OPTIONS[name].is_path and value not in OPTIONS[name].keywords
    }


def _beside(folder: Path, paths: object) -> object:
    """Paths in a config file are relative to it, since a scheduler starts a job anywhere."""
    if isinstance(paths, list):
        return [_beside(folder, path) for path in paths]
    if isinstance(paths, dict):
        return {name: _beside(folder, path) for name, path in paths.items()}
    if isinstance(paths, str) and paths and "://" not in paths:
        return str(typed_path(paths, folder))
    return paths


def _explain(problem: Mapping[str, Any]) -> str:
    place = problem["loc"]
    if isinstance(problem["input"], str) and not problem["input"]:
        message = "give a value, or leave the setting out"
    elif problem["type"] == "value_error":
        message = problem["msg"].removeprefix("Value error, ")
    else:
        message = _what_to_give(problem)
    if place:
        message = f"{place[0].replace('_', '-')}: {message}"
    return str(message if message.endswith((".", "?")) else message + ".")


def _what_to_give(problem: Mapping[str, Any]) -> str:
    kind, given, limits = problem["type"], problem["input"], problem.get("ctx", {})
    option = OPTIONS[problem["loc"][0]]
    if kind == "too_long":
        return f"give at most {limits['max_length']:,} values, not {limits['actual_length']:,}"
    if kind == "missing":
        return f"give each of {option.metavar}"
    wanted = next((words for start, words in WANTED.items() if kind.startswith(start)), "{form}")
    shown = given if type(given) in (int, float) else quoted(given)
    shown = str(given).lower() if isinstance(given, bool) else shown
    return f"give {wanted.format(form=option.metavar, **limits)}, not {shown}"
