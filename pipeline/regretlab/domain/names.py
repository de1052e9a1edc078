"""Matches the column names that a user asks for to those that a file has."""

from collections.abc import Collection

from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted, suggestion
from regretlab.settings.names import fold

__all__ = ["fold", "match_column", "missing_column"]


def match_column(wanted: str, names: Collection[str], source: str) -> str | None:
    matches = [name for name in names if fold(name) == fold(wanted)]
    if len(matches) > 1:
        raise InputError(
            f"{source} has {len(matches)} columns that could be {quoted(wanted)}:"
            f" {listed(matches)}. Rename or remove all but one."
        )
    return matches[0] if matches else None


def missing_column(wanted: str, names: Collection[str], source: str, remedy: str) -> InputError:
    found = listed((name for name in names if name), most=30) or "none"
    return InputError(
        f"{source} has no column {quoted(wanted)}.{suggestion(wanted, names)}\n"
        f"  Columns found: {found}.\n  {remedy}"
    )
