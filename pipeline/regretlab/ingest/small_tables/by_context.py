"""Loads the μ table, reference mixes and a target policy, labelled just as the log is."""

import re
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from regretlab.domain.log import Log
from regretlab.domain.names import fold, match_column, missing_column
from regretlab.errors import InputError
from regretlab.ingest.small_tables.sheets import Sheet, read_sheets, side_by_side
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

MU_NAMES = ("mu", "μ")
# Headings that people put beside a wide table. As an action, such a column could raise μ*.
NOT_AN_ACTION = re.compile(
    r"(.*_)?(total|sum|mean|average|avg|max|maximum|min|minimum|best|weight|share|count|rounds"
    r"|mu|μ|gap|regret|reward|probability|notes?|comments?)|(best|max|mu|μ|unnamed:)(_.*|\*)"
    r"|n|id|index|segment|policy|version|valid.?(from|to|until)"
)
ENTRY = pa.schema(
    {
        "file": pa.string(),
        "file_row": pa.int64(),
        "parts": pa.list_(pa.string()),
        "action": pa.string(),
        "value": pa.string(),
        "valid_from": pa.string(),
        "from_heading": pa.bool_(),
    }
)


@step(makes={"raw_oracle_entries": "temp"})
def load_oracle(db: Database, settings: Settings, opened_log: Log) -> None:
    log, path = opened_log, settings.oracle
    sheets = _sheets(db, path, settings, log, MU_NAMES) if path else []
    entries = [_by_action(sheet, settings, log, MU_NAMES) for sheet in sheets]
    db.store("raw_oracle_entries", _by_source({"": entries}))


@step(makes={"raw_target_entries": "temp"})
def load_target(db: Database, settings: Settings, log: Log) -> None:
    path, names = settings.target_table, ("probability",)
    sheets = _sheets(db, path, settings, log, names) if path else []
    entries = [_by_action(sheet, settings, log, names) for sheet in sheets]
    db.store("raw_target_entries", _by_source({path or "": entries}))
    _require_weights(db, "raw_target_entries", {path: path} if path else {}, "probability")


@step(makes={"raw_mix_entries": "temp"})
def load_mixes(db: Database, settings: Settings, log: Log) -> None:
    entries = {
        name: [_weights(sheet, log) for sheet in _sheets(db, path, settings, log, ("weight",))]
        for name, path in settings.mix.items()
    }
    db.store("raw_mix_entries", _by_source(entries))
    _require_weights(db, "raw_mix_entries", settings.mix, "weight")


def _by_source(entries: Mapping[str, Sequence[pa.Table]]) -> pa.Table:
    named = [("", ENTRY.empty_table())]
    named += [(source, table) for source, tables in entries.items() for table in tables]
    return pa.concat_tables(
        table.append_column("source", pa.repeat(source, len(table))) for source, table in named
    )


def _sheets(
    db: Database, path: str, settings: Settings, log: Log, values: Sequence[str]
) -> list[Sheet]:
    expected = [*log.context, "context", settings.action, "action", "valid_from", *values]
    if sheets := read_sheets(db, path, expected):
        return sheets
    raise InputError(f"{path} is empty. It needs a header and a row for each entry.")


def _weights(sheet: Sheet, log: Log) -> pa.Table:
    contexts = _context_columns(sheet, log)
    weight = sheet.find("weight")
    if weight is None:
        remedy = "A mix has the context columns and 'weight'."
        raise missing_column("weight", sheet.names, sheet.source, remedy)
    return _entries(sheet, contexts, "all", sheet.numbers(weight))


def _by_action(sheet: Sheet, settings: Settings, log: Log, values: Sequence[str]) -> pa.Table:
    """Entries from a long table, or from a wide one with a column for each action."""
    contexts = _context_columns(sheet, log)
    action, value = sheet.find(settings.action, "action"), sheet.find(*values)
    if action and value:
        return _entries(sheet, contexts, sheet.labels(action), sheet.numbers(value))
    keys = [*contexts, *filter(None, [sheet.find("valid_from")])]
    actions = [name for name in sheet.names if name and name not in keys]
    if action or value or not actions or not _one_row_each(sheet, keys):
        remedy = (
            f"It needs the context columns, {quoted(settings.action)} and {quoted(values[0])};"
            " or one row for each context, with a column for each action."
        )
        missing = values[0] if action or not value else settings.action
        raise missing_column(missing, sheet.names, sheet.source, remedy)
    _require_action_headings(sheet, actions, log, values[0])
    tables = []
    for name in actions:
        numbers = sheet.numbers(name)
        offered = pc.not_equal(pc.utf8_trim_whitespace(numbers), "")
        tables.append(_entries(sheet, contexts, name, numbers).filter(offered))
    return pa.concat_tables(tables)


def _require_action_headings(sheet: Sheet, actions: Sequence[str], log: Log, value: str) -> None:
    # An unnamed first column is a data frame's index.
    for position, name in enumerate(sheet.names[1:], 1):
        cells = sheet.columns[position].to_pylist()
        if not name and any(cell and cell.strip() for cell in cells):
            raise InputError(
                f"In {sheet.source}, column {position + 1} has values but no heading. Name its"
                " action, or remove it."
            )
    for name in actions:
        if actions.count(name) > 1:
            match_column(name, actions, sheet.source)  # raises, and names the twins
        if NOT_AN_ACTION.fullmatch(fold(name)) or fold(name) in map(fold, log.segment):
            raise InputError(
                f"{sheet.source} has a column for each action, but {quoted(name)} does not look"
                " like one. Remove that column; or write the table long, with the context columns,"
                f" the action and {quoted(value)}."
            )


def _one_row_each(sheet: Sheet, keys: Sequence[str]) -> bool:
    """Repeated contexts mean a long table with unexpected headings, rather than a wide one."""
    if not keys:
        return len(sheet.rows) == 1
    table = pa.table({key: sheet.labels(key) for key in keys})
    return bool(2 * len(table.group_by(keys).aggregate([])) > len(table))


def _context_columns(sheet: Sheet, log: Log) -> list[str]:
    """The log's context columns, or one column `context` that holds the finished label."""
    found = {name: sheet.find(name) for name in log.context}
    label = sheet.find("context")
    if label and not log.context and log.filled and set(sheet.labels(label).to_pylist()) != {"all"}:
        remedy = f"{sheet.source} lists contexts. Name the log's context columns with --context."
        raise InputError(f"The log has no column 'context'.\n  {remedy}")
    if log.context and all(found.values()):
        return list(filter(None, found.values()))
    if label and len(log.context) > 1 and not _holds_arrays(sheet.labels(label)):
        label = None
    if label or not log.context:
        return [label] if label else []
    missing = next(name for name, match in found.items() if not match)
    remedy = "It must have the log's context columns, under the same names."
    raise missing_column(missing, sheet.names, sheet.source, remedy)


def _holds_arrays(labels: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring_regex(labels, r"^\s*\[")).as_py())


def _entries(
    sheet: Sheet, contexts: Sequence[str], action: str | pa.Array, values: pa.Array
) -> pa.Table:
    def repeat(value: object) -> pa.Array:
        return pa.repeat(value, len(sheet.rows))

    parts = [sheet.labels(name) for name in contexts] or [repeat("all")]
    valid_from = sheet.find("valid_from")
    columns = [
        repeat(sheet.source),
        sheet.rows,
        side_by_side(parts),
        repeat(action) if isinstance(action, str) else action,
        values,
        sheet.labels(valid_from) if valid_from else repeat(None),
        repeat(isinstance(action, str)),
    ]
    return pa.table(columns, names=ENTRY.names).cast(ENTRY)


def _require_weights(db: Database, table: str, paths: Mapping[str, str], name: str) -> None:
    """`paths` is by source."""
    if not paths:
        return
    for problem in db.rows("ingest/weight_problems", table=table, name=name):
        raise InputError(f"{problem['file']}, row {problem['file_row']}: {problem['problem']}.")
    weighted = {row["source"] for row in db.rows("ingest/weighted_sources", table=table)}
    for source in paths.keys() - weighted:
        raise InputError(f"{paths[source]} has no {name} above zero.")
