"""Reads a target that is a file of rules, as `suggested_policy` is exported."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property

from regretlab.domain.ticks import to_local
from regretlab.errors import InputError
from regretlab.ingest.expressions import columns_in_expressions
from regretlab.ingest.small_tables.sheets import Sheet, read_sheets
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row

COLUMNS = ("rule", "rank", "action")
RANK = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?")
GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # what an export puts before text that looks like a formula


@dataclass(frozen=True)
class RankedAction:
    rule: str  # a condition on the log's columns
    rank: float
    action: str


@dataclass(frozen=True)
class Rules:
    entries: Sequence[RankedAction]
    held_out_from: str | None  # the time from which no round shaped them, as --since takes it

    @cached_property
    def places(self) -> dict[str, int]:
        """Each rule's number, in the order of the file."""
        rules = dict.fromkeys(entry.rule for entry in self.entries)
        return {rule: place for place, rule in enumerate(rules)}

    def first_that_holds(self) -> str:
        """SQL for a row's rule, or -1. A rule may end in a comment, hence the new lines."""
        cases = "".join(f"WHEN ({rule}\n) THEN {place} " for rule, place in self.places.items())
        return f"CASE {cases}ELSE -1 END" if cases else "-1"

    def numbered(self) -> list[Row]:
        return [vars(entry) | {"rule_id": self.places[entry.rule]} for entry in self.entries]


def read_rules(db: Database, settings: Settings, path: str) -> Rules | None:
    """None if the file is some other kind of target."""
    sheets = read_sheets(db, path, COLUMNS)
    if not sheets or not all(sheet.find(name) for sheet in sheets for name in COLUMNS):
        return None
    found: dict[tuple[str, float], RankedAction] = {}
    lines: dict[str, str] = {}
    for where, entry in (one for sheet in sheets for one in _entries(sheet)):
        if found.setdefault((entry.rule, entry.rank), entry) != entry:
            raise InputError(f"{where}: this rule already has an action of rank {entry.rank:g}.")
        lines.setdefault(entry.rule, where)
    _require_repeatable(db, settings, lines)
    return Rules(list(found.values()), _held_out_from(db, sheets[0]))


def _held_out_from(db: Database, sheet: Sheet) -> str | None:
    """A round number, or a time, which a published table gives in UTC."""
    name = sheet.find("held_out_from")
    text = next(filter(None, sheet.labels(name).to_pylist()), "").strip() if name else ""
    if not text or text.removeprefix("-").isdecimal():
        return text or None
    if (tick := db.row("ingest/moment", text=text)["tick"]) is None:
        raise InputError(
            f"In {sheet.source}, held_out_from is {quoted(text)}. It must be a time in UTC such as"
            " 2026-03-01 12:00:00, or a round number."
        )
    return to_local(tick, UTC).isoformat(" ")


def _entries(sheet: Sheet) -> Iterator[tuple[str, RankedAction]]:
    columns = (sheet.labels(sheet.find(name) or name).to_pylist() for name in COLUMNS)
    for row, *values in zip(sheet.rows.to_pylist(), *columns, strict=True):
        where = f"{sheet.source}, row {row}"
        rule, rank, action = texts = [GUARD.sub("", value or "").strip() for value in values]
        if not all(texts):
            raise InputError(f"{where}: the {COLUMNS[texts.index('')]} is missing.")
        if not RANK.fullmatch(rank):
            raise InputError(f"{where}: the rank {quoted(rank)} is not a number such as 1.")
        yield where, RankedAction(rule, float(rank), action)


def _require_repeatable(db: Database, settings: Settings, lines: Mapping[str, str]) -> None:
    """A rule may do no more than `where` may. `lines` has each rule's file and row."""
    named = {f"{where}: rule": rule for rule, where in lines.items()}
    try:
        columns_in_expressions(db, settings.model_copy(update={"derive": named, "where": None}))
    except InputError as error:
        raise InputError(str(error).removeprefix("derive.")) from None
