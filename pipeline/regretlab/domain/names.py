"""Matches the column names that a user asks for to those that a file has."""

import difflib
import re
from collections.abc import Collection

from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted
from regretlab.settings.names import fold

__all__ = ["fold", "hint", "match_column", "missing_column"]


def match_column(wanted: str, names: Collection[str], source: str) -> str | None:
    matches = [name for name in names if fold(name) == fold(wanted)]
    if len(matches) > 1:
        raise InputError(
            f"{source} has {len(matches)} columns that could be {quoted(wanted)}:"
            f" {listed(matches)}. Rename or remove all but one."
        )
    return matches[0] if matches else None


def hint(wanted: str, names: Collection[str]) -> str:
    """A sentence, after a space, that offers a name only if it is much like the one wanted."""
    folded = {fold(name): name for name in names}
    near = difflib.get_close_matches(fold(wanted), folded, n=1, cutoff=0.8)
    # As in chosen_action or action_id, but not action_probability.
    like = rf"(.*\.)?((chosen|logged|selected)_?)?{re.escape(fold(wanted))}(_?(id|name|value))?"
    near = near or [name for name in folded if re.fullmatch(like, name)]
    return f" Did you mean {quoted(folded[near[0]])}?" if len(near) == 1 else ""


def missing_column(wanted: str, names: Collection[str], source: str, remedy: str) -> InputError:
    found = listed((name for name in names if name), most=30) or "none"
    return InputError(
        f"{source} has no column {quoted(wanted)}.{hint(wanted, names)}\n"
        f"  Columns found: {found}.\n  {remedy}"
    )
