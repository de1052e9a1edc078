"""The columns that a job wants from a table, and what to say of those that a file lacks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from regretlab.domain.log import column_key
from regretlab.domain.names import fold, hint
from regretlab.errors import InputError
from regretlab.ingest.formats import format_by_columns
from regretlab.ingest.opened_file import OpenedFile, Request
from regretlab.messages.wording import flag, listed, quoted
from regretlab.settings import Settings
from regretlab.settings.slates import POSITION, SLATE

LABEL_KINDS = ("label", "identifier")
COSTS = ("cost", "loss")


@dataclass(frozen=True)
class Wanted:
    """A column that is to play a role. `key` is the scan's name for it, `option` the user's."""

    key: str
    option: str
    kind: str  # as in Role
    names: tuple[str, ...]  # the first that any file has is taken
    required: bool = True
    lenient: bool = False  # whether a file may lack it, or hold it in a type of no use

    def name_among(self, present: Collection[str]) -> str | None:
        found = next((name for name in self.names if fold(name) in present), None)
        return found or (self.names[0] if self.required else None)


@dataclass(frozen=True)
class ReadPlan:
    """`computed` are the columns that `derive` and `where` read, each with any fields below it."""

    settings: Settings
    wanted: Sequence[Wanted]
    computed: Sequence[Sequence[str]]

    @property
    def in_sql(self) -> list[str]:
        return list(dict.fromkeys(path[0] for path in self.computed))

    def names(self, *kinds: str) -> set[str]:
        """The folded names that may be read for roles of these kinds, or of any."""
        chosen = (one for one in self.wanted if one.kind in kinds or not kinds)
        return {fold(name) for one in chosen for name in one.names}

    @property
    def request(self) -> Request:
        in_sql = set(map(fold, self.in_sql))
        paths = {tuple(map(fold, path)) for path in self.computed}
        paths |= {(name,) for name in in_sql & self.names()}  # a role needs the whole value
        return Request(
            columns=_ordered(self.names() | in_sql),
            typed=_ordered(self.names("raw") | in_sql),
            computed=tuple(sorted(paths)),
            times=_ordered(self.names("time")),
        )


def wanted_by(settings: Settings) -> list[Wanted]:
    wanted = []
    for option, role in settings.roles.items():
        value = getattr(settings, option) or []
        value = value.values() if isinstance(value, dict) and role.named else value
        named = [(name,) for name in ([value] if isinstance(value, str) else value)]
        required = bool(named) and not (option == "metric" and settings.rewards)
        lenient = option == "propensity" and not settings.evaluating  # `run` can do without it
        for index, names in enumerate(named or filter(None, [role.usual])):
            key = column_key(option, index)
            wanted.append(Wanted(key, option, role.kind, names, required, lenient))
    if settings.reward_action and not settings.rewards:
        wanted.append(Wanted("clicked", "reward_action", "label", (settings.reward_action,)))
    if not settings.slate:  # a format may know of slates itself
        wanted.append(Wanted("slate", "slate", "identifier", (SLATE,), False, lenient=True))
        wanted.append(Wanted("position", "position", "number", (POSITION,), False, lenient=True))
    return wanted


def _ordered(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(names))


def missing_columns(
    missing: Mapping[Wanted, str], asked: Iterable[str], opened: OpenedFile, derived: Iterable[str]
) -> InputError:
    """`asked` are the names of all roles' columns, none of which can be the one that is missing."""
    names = [*filter(None, opened.names), *map(".".join, opened.footer.fields), *derived]
    taken = set(map(fold, asked))
    free = [name for name in names if fold(name) not in taken]
    lacks = " or ".join(map(quoted, dict.fromkeys(missing.values())))
    lines = [f"{opened.file.location} has no column {lacks}."]
    other = format_by_columns(opened.names)
    if other and other != opened.file.format:
        return InputError(f"{lines[0]}\n  It looks like {other}. Pass --log-format {other}.")
    for wanted, name in missing.items():
        line = f"Name the {wanted.option.replace('_', ' ')} column with {flag(wanted.option)}."
        if cost := wanted.option == "reward" and next((n for n in free if fold(n) in COSTS), ""):
            line += f" {quoted(cost)} is not one if lower is better: negate it under [derive]."
        lines.append(line + hint(name, free))
    lines.append(f"Columns found: {listed(names, most=30) or 'none'}.")
    lines.append("Every file of the log must have them. `regretlab init LOGS` proposes a config.")
    return InputError("\n  ".join(lines))
