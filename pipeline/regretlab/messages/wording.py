"""Phrases that messages share."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

LONGEST_LABEL = 60
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """For example "1 row" or "1,200 rows"."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: str) -> str:
    """Hashes go first and then the middle, since long labels often differ only at the end."""
    if len(text) > LONGEST_LABEL:
        text = re.sub(r"([0-9a-f]{6})[0-9a-f-]{10,}", r"\1…", text)
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 21]}…{text[-20:]}"


def printable(text: str) -> str:
    """On one line, with control characters and those that turn text backward spelt out."""
    return UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


def quoted(label: object) -> str:
    """A value from the data, short and on one line."""
    return repr(shortened(str(label)))


def listed(labels: Iterable[object], most: int = 5) -> str:
    """The first few labels, quoted, and how many more there are."""
    everything = list(labels)
    shown = ", ".join(map(quoted, everything[:most]))
    return shown + (f" and {len(everything) - most:,} more" if len(everything) > most else "")


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, after a space; empty if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(wrong.lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean {quoted(by_lower_case[nearest[0]])}?" if nearest else ""


def percent(share: float) -> str:
    """A share with enough digits that a small one does not read as zero."""
    return f"{share:.0%}" if share >= 0.1 or share == 0 else f"{100 * share:.2g}%"


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def bounds_text(bounds: tuple[float, float]) -> str:
    return f"[{bounds[0]:.12g}, {bounds[1]:.12g}]"


def figure(value: float | None, *, signed: bool = False) -> str:
    """About four significant digits, without an exponent at the sizes that regret usually has."""
    if value is None:
        return "n/a"
    if abs(value) < 1e-12:
        return "0"
    sign = "+" if signed else ""
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:{sign}.3g}"
    decimals = max(0, (3 if abs(value) >= 1 else 2) - math.floor(math.log10(abs(value))))
    return f"{value:{sign},.{decimals}f}"


def with_margin(pair: Mapping[str, Any], name: str) -> str:
    """The difference called `name`, give or take the longer arm of its interval."""
    value = pair[f"{name}_diff"]
    if value is None:
        return figure(None)
    margin = max(pair[f"{name}_high"] - value, value - pair[f"{name}_low"])
    return f"{figure(value, signed=True)} ± {figure(margin)}"
