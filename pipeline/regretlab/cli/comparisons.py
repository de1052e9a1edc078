"""Shows comparisons in the terminal, each with its verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

from regretlab.cli.printing import print_table
from regretlab.messages.wording import figure, with_margin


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


def verdict(pair: Mapping[str, Any]) -> str:
    if pair["mix_status"] == "mismatched":
        return "MISMATCHED, reversed" if pair["reversed"] else "MISMATCHED"
    if pair["mix_status"] == "matched" and pair["flagged"]:
        return "matched, but FLAGGED"
    return str(pair["mix_status"])
