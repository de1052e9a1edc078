"""Shows comparisons in the terminal, each with its verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

from regretlab.cli.printing import print_table
from regretlab.wording import figure


def print_comparisons(pairs: Sequence[Mapping[str, Any]]) -> None:
    rows = [
        (
            pair["a"],
            pair["b"],
            figure(pair["raw_diff"], signed=True),
            with_margin(pair, "adjusted"),
            verdict(pair),
        )
        for pair in pairs
    ]
    print_table(("a", "b", "raw", "adjusted, 95%", "mixes"), rows, numbers=(2, 3))


def with_margin(pair: Mapping[str, Any], name: str) -> str:
    """The difference called `name`, give or take the longer arm of its interval."""
    value = pair[f"{name}_diff"]
    if value is None:
        return figure(None)
    margin = max(pair[f"{name}_high"] - value, value - pair[f"{name}_low"])
    return f"{figure(value, signed=True)} ± {figure(margin)}"


def verdict(pair: Mapping[str, Any]) -> str:
    if pair["mix_status"] == "mismatched":
        return "MISMATCHED, reversed" if pair["reversed"] else "MISMATCHED"
    if pair["mix_status"] == "matched" and pair["flagged"]:
        return "matched, but FLAGGED"
    return str(pair["mix_status"])
