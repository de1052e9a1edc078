"""Loads the catalogue, which says when each action was on offer."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from regretlab.domain.log import Clock, Log, time_to_give
from regretlab.domain.names import missing_column
from regretlab.errors import InputError
from regretlab.ingest.small_tables.sheets import Sheet, read_sheets, side_by_side
from regretlab.messages.wording import listed, quoted
from regretlab.settings import Settings
from regretlab.settings.names import fold
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

DATES = ("valid_from", "valid_until")
# Taken for decoration, such a column would leave every action on offer for ever.
LIKE_A_DATE = (
    *("valid", "from", "until", "start", "end", "since", "expir", "launch", "retire", "withdraw"),
    *("available", "active", "date", "added", "removed", "first", "last", "round"),
)
DATE_VALUE = (
    r"(?i)^\s*((19|20)\d\d[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d\d|20\d\d-[01]\d\s*$"
    r"|20\d\d[01]\d[0-3]\d\s*$|1\d{9}(\d{3})*(\.\d+)?\s*$"
    r"|(\d\d?[- .]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- .,]+\d[\d, ]+)"
)
OF_THE_EXPORT = ("updated", "modified", "exported", "synced", "loaded")
LIKE_A_STATE = (
    *("status", "state", "stock", "enabled", "disabled", "live", "deleted", "discontinued"),
    *("archived", "paused", "eligible", "offered"),
)
MOST_CHANGES = 5_000  # without --available, each one cuts the timeline


@step(makes={"raw_catalogue": "temp"})
def catalogue_contexts(db: Database, settings: Settings, opened_log: Log) -> list[int]:
    """The positions, from 1, of the log's context columns that the catalogue has."""
    path, contexts = settings.catalogue or "", opened_log.context
    expected = [*contexts, settings.action, "action", *DATES]
    sheets = read_sheets(db, path, expected)
    if not any(len(sheet.rows) for sheet in sheets):
        raise InputError(f"{path} has no entries. It needs a row for each action.")
    db.store(
        "raw_catalogue", pa.concat_tables(_entries(one, settings, opened_log) for one in sheets)
    )
    numbered = enumerate(contexts, 1)
    return [place for place, name in numbered if any(sheet.find(name) for sheet in sheets)]


@step(reads=["ingest/catalogue_problems", "catalogue_editions"])
def catalogue_changes(db: Database, settings: Settings, opened_log: Log) -> list[int]:
    """The ticks at which the offer changes. Offer lists are narrowed row by row, and need none."""
    if not settings.catalogue or not opened_log.filled:
        return []
    for entry in db.rows("ingest/catalogue_problems"):
        problem = _explain(entry, opened_log.clock)
        raise InputError(f"{entry['file']}, row {entry['file_row']:,}: {problem}")
    if settings.has_offer_lists:
        return []
    changes = [row["edition"] for row in db.rows("catalogue_editions")]
    if len(changes) > MOST_CHANGES:
        raise InputError(
            f"{settings.catalogue} changes at {len(changes):,} different times; the limit is"
            f" {MOST_CHANGES:,}. Leave out entries from before the log, or pass --available."
        )
    return changes


def _entries(sheet: Sheet, settings: Settings, log: Log) -> pa.Table:
    contexts = log.context
    action = sheet.find(settings.action, "action")
    if action is None:
        remedy = "A catalogue has the action, valid_from, valid_until and perhaps context columns."
        raise missing_column(settings.action, sheet.names, sheet.source, remedy)
    _require_known_columns(sheet, [action, *contexts], log.segment)
    blank = pa.nulls(len(sheet.rows), pa.string())

    def column(name: str) -> pa.Array:
        return sheet.labels(found) if (found := sheet.find(name)) else blank

    return pa.table(
        {
            "file": pa.repeat(sheet.source, len(sheet.rows)),
            "file_row": sheet.rows,
            "parts": side_by_side([column(name) for name in contexts] or [blank]),
            "action": sheet.labels(action),
            **{name: column(name) for name in DATES},
        }
    )


def _require_known_columns(sheet: Sheet, known: list[str], segments: tuple[str, ...]) -> None:
    others = [name for name in sheet.names if fold(name) not in map(fold, [*known, *DATES])]
    for name in others:
        if fold(name) in map(fold, ["context", *segments]):
            raise InputError(
                f"{sheet.source} has a column {quoted(name)}, which is not a context column of the"
                " log. Name its columns as --context does."
            )
    dates = [name for name in others if _may_hold_dates(sheet, name)]
    absent = [name for name in DATES if not sheet.find(name)]
    if dates and absent:
        remedy = (
            f"Rename {listed(dates)} if it says when an action was on offer, or remove it."
            " valid_from is the first time on offer, and valid_until the first time that is not."
        )
        raise missing_column(absent[0], sheet.names, sheet.source, remedy)
    for name in others:
        is_state = not set(_words(name)).isdisjoint(LIKE_A_STATE)
        if "valid_until" in absent and is_state and len(sheet.labels(name).unique()) > 1:
            raise InputError(
                f"In {sheet.source}, {quoted(name)} may say that some actions are not on offer, but"
                " not since when. Give those a valid_until, or remove the column."
            )


def _may_hold_dates(sheet: Sheet, name: str) -> bool:
    """By its heading, or in any language by its values."""
    words = _words(name)
    if not set(words).isdisjoint(OF_THE_EXPORT):
        return False
    values = sheet.labels(name)
    filled = values.filter(pc.not_equal(pc.utf8_trim_whitespace(values), ""))
    dated = pc.sum(pc.match_substring_regex(filled, DATE_VALUE)).as_py() or 0
    return 2 * dated > len(filled) or any(word.startswith(LIKE_A_DATE) for word in words)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _explain(entry: Row, clock: Clock) -> str:
    if entry["problem"] == "action":
        return "the action is blank. Fill it in, or remove the row."
    if entry["problem"] == "order":
        return "valid_until must come after valid_from. It is the first time that is left out."
    kind = time_to_give(clock)
    value = quoted(entry[f"{entry['problem']}_text"])
    return (
        f"{entry['problem']} {value} cannot be read. Give {kind}, or leave it blank for no limit."
    )
