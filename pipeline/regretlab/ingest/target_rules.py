"""Reads a target that is a file of rules, as `suggested_policy` is exported."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from regretlab.errors import InputError
from regretlab.ingest.expressions import columns_in_expressions
from regretlab.ingest.sheets import Sheet, read_sheet
from regretlab.ingest.storage import find_files
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

COLUMNS = ("rule", "rank", "action")
GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # what an export puts before text that looks like a formula


@dataclass(frozen=True)
class RankedAction:
    rule: str  # a condition on the log's columns
    rank: float
    action: str


def read_rules(db: Database, settings: Settings, path: str) -> list[RankedAction] | None:
    """None if the file is some other kind of target."""
    sheets = [read_sheet(db, file, COLUMNS) for file in find_files(db, [path]) if file.size]
    if not sheets or not all(sheet.find(name) for sheet in sheets for name in COLUMNS):
        return None
    found: dict[tuple[str, float], RankedAction] = {}
    places: dict[str, str] = {}
    for where, entry in (one for sheet in sheets for one in _entries(sheet)):
        if found.setdefault((entry.rule, entry.rank), entry) != entry:
            raise InputError(f"{where}: this rule already has an action of rank {entry.rank:g}.")
        places.setdefault(entry.rule, where)
    _vet(db, settings, places)
    return list(found.values())


def first_that_holds(rules: Sequence[str]) -> str:
    """SQL for a row's place in `rules`, or -1. A rule may end in a comment, hence the new lines."""
    cases = "".join(f"WHEN ({rule}\n) THEN {place} " for place, rule in enumerate(rules))
    return f"CASE {cases}ELSE -1 END" if rules else "-1"


def _entries(sheet: Sheet) -> Iterator[tuple[str, RankedAction]]:
    columns = (sheet.labels(sheet.find(name) or name).to_pylist() for name in COLUMNS)
    for row, *values in zip(sheet.rows.to_pylist(), *columns, strict=True):
        where = f"{sheet.source}, row {row}"
        rule, rank, action = texts = [GUARD.sub("", value or "").strip() for value in values]
        if not all(texts):
            raise InputError(f"{where}: the {COLUMNS[texts.index('')]} is missing.")
        if not rank.replace(".", "", 1).isdecimal():
            raise InputError(f"{where}: the rank {quoted(rank)} is not a number such as 1.")
        yield where, RankedAction(rule, float(rank), action)


def _vet(db: Database, settings: Settings, places: Mapping[str, str]) -> None:
    """A rule may do no more than `where` may. `places` has each rule's file and row."""
    named = {f"{where}: rule": rule for rule, where in places.items()}
    try:
        columns_in_expressions(db, settings.model_copy(update={"derive": named, "where": None}))
    except InputError as error:
        raise InputError(str(error).removeprefix("derive.")) from None
