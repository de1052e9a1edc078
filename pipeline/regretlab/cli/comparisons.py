"""A comparison's verdict, as the terminal shows it."""

from collections.abc import Mapping
from typing import Any


def verdict(pair: Mapping[str, Any]) -> str:
    if pair["mix_status"] == "mismatched":
        return "MISMATCHED, reversed" if pair["reversed"] else "MISMATCHED"
    if pair["mix_status"] == "matched" and pair["flagged"]:
        return "matched, but FLAGGED"
    return str(pair["mix_status"])
