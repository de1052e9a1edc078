"""Tells the user of every column that a file lacks, at once."""

from collections.abc import Iterable, Mapping

from regretlab.domain.names import fold, hint
from regretlab.errors import InputError
from regretlab.ingest.formats import format_by_columns
from regretlab.ingest.parts import Part
from regretlab.ingest.plans import Wanted
from regretlab.messages.wording import flag, listed, quoted

COSTS = ("cost", "loss")


def missing_columns(
    missing: Mapping[Wanted, str], asked: Iterable[str], part: Part, derived: Iterable[str]
) -> InputError:
    """`asked` are the names of all roles' columns, none of which can be the one that is missing."""
    names = [*filter(None, part.names), *map(".".join, part.footer.fields), *derived]
    taken = set(map(fold, asked))
    free = [name for name in names if fold(name) not in taken]
    lacks = " or ".join(map(quoted, dict.fromkeys(missing.values())))
    lines = [f"{part.file.location} has no column {lacks}."]
    other = format_by_columns(part.names)
    if other and other != part.file.format:
        return InputError(f"{lines[0]}\n  It looks like {other}. Pass --log-format {other}.")
    for wanted, name in missing.items():
        line = f"Name the {wanted.option.replace('_', ' ')} column with {flag(wanted.option)}."
        if cost := wanted.option == "reward" and next((n for n in free if fold(n) in COSTS), ""):
            line += f" {quoted(cost)} is not one if lower is better: negate it under [derive]."
        lines.append(line + hint(name, free))
    lines.append(f"Columns found: {listed(names, most=30) or 'none'}.")
    lines.append("Every file of the log must have them. `regretlab init LOGS` proposes a config.")
    return InputError("\n  ".join(lines))
