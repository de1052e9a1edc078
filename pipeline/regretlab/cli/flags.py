"""Turns the declared settings into flags, and the flags given back into settings."""

from collections.abc import Mapping
from typing import Any, get_args, get_origin

import click

from regretlab.errors import InputError
from regretlab.messages.wording import flag, quoted
from regretlab.settings import OPTIONS, Settings, load_settings
from regretlab.settings.declaring import Job


def job_parameters(job: Job) -> list[click.Parameter]:
    """What a command that reads logs takes. Its callback hands them to `to_settings`."""
    return [
        click.Argument(["logs"], nargs=-1),
        click.Option(["--config"], metavar="FILE", help="A TOML file of these options. Flags win."),
        *(_option(name) for name, one in OPTIONS.items() if one.flag and one.only in (None, job)),
    ]


def is_repeatable(name: str) -> bool:
    return _container(name) in (list, dict)


def to_settings(options: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in options.items() if value not in ((), None)}
    config = given.pop("config", None)
    for name in given:
        if _container(name) is dict:
            given[name] = _by_name(name, given[name])
    return load_settings(config, given)


def _option(name: str) -> click.Option:
    option, annotation = OPTIONS[name], Settings.model_fields[name].annotation
    text = option.meaning + " Repeatable." * is_repeatable(name)
    text += f" [{option.default}]" if option.default else ""
    # No default here, so that an absent flag cannot override the config file.
    if annotation is bool:
        return click.Option([flag(name)], is_flag=True, default=None, help=text)
    numbers = () if "," in option.metavar else (float, int)  # the setting splits such a list
    return click.Option(
        [flag(name)],
        metavar=option.metavar,
        help=text,
        type=next((kind for kind in numbers if _mentions(annotation, kind)), str),
        multiple=is_repeatable(name),
        nargs=len(option.metavar.split()),
    )


def _container(name: str) -> object:
    return get_origin(Settings.model_fields[name].annotation)


def _mentions(annotation: object, kind: type) -> bool:
    parts = get_args(annotation)
    return kind in (annotation, get_origin(annotation)) or any(_mentions(p, kind) for p in parts)


def _by_name(setting: str, entries: list[tuple[str, str]]) -> Mapping[str, object]:
    grouped = {name: [value for key, value in entries if key == name] for name, _ in entries}
    if _mentions(Settings.model_fields[setting].annotation, list):
        return grouped
    for name in (name for name, values in grouped.items() if len(values) > 1):
        raise InputError(
            f"{flag(setting)} {quoted(name)} is given twice. Give each {setting} its own name."
        )
    return dict(entries)
