"""A proposed setting, and the commented TOML that holds them all."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from regretlab.messages.wording import listed, printable
from regretlab.profiling.columns import Column

WIDTH = 98


@dataclass(frozen=True)
class Proposal:
    """`doubt` is what the user should confirm. One that is not `active` is commented out."""

    key: str
    value: object
    why: str
    doubt: str = ""
    active: bool = True


def doubts(*sentences: object) -> str:
    """Those that are text, so that each can follow its condition and an `and`."""
    return " ".join(one for one in sentences if one and isinstance(one, str))


def rivalry(others: Sequence[Column]) -> str:
    names = dict.fromkeys(one.name for one in others)
    return f"It could also be {listed(names)}." if names else ""


def as_toml(heading: str, proposals: Sequence[Proposal]) -> str:
    """Proposals whose value is a mapping are merged by key, and go last as tables must."""
    blocks = [_comment(heading)]
    tables: dict[str, list[str]] = {}
    for one in proposals:
        notes = _comment(one.why) + _comment(one.doubt and f"CHECK: {one.doubt}")
        if isinstance(one.value, Mapping):
            tables.setdefault(one.key, []).extend([*notes, *_lines(one.value.items(), one.active)])
        else:
            blocks.append(notes + _lines([(one.key, one.value)], one.active))
    blocks += [[f"[{key}]", *lines] for key, lines in tables.items()]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _comment(text: str) -> list[str]:
    lines = textwrap.wrap(printable(text), WIDTH, break_long_words=False, break_on_hyphens=False)
    return [f"# {line}" for line in lines]


def _lines(settings: Iterable[tuple[str, object]], active: bool) -> list[str]:
    lines = []
    for key, value in settings:
        name = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml(key)
        line = f"{name} = {_toml(value)}"
        if len(line) > WIDTH and isinstance(value, list):
            lines += [f"{name} = [", *(f"    {_toml(item)}," for item in value), "]"]
        else:
            lines.append(line)
    return lines if active else [f"# {line}" for line in lines]


def _toml(value: object) -> str:
    """JSON's strings, numbers, booleans and arrays are also TOML's, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
