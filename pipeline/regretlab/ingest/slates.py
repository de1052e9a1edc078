"""Gives a log of slates, in whichever shape, a row for each item and the position as a context."""

from dataclasses import replace
from typing import Any

import pyarrow.parquet as pq

from regretlab.domain.log import Column, Layout, Log, LogFile, by_layout, role_of
from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.ingest.layouts import TEXT_TYPES
from regretlab.ingest.opened_file import NO_ROUND, PROBLEM
from regretlab.ingest.small_tables.sheets import read_sheets
from regretlab.messages.wording import flag, quoted
from regretlab.settings import Settings
from regretlab.settings.slates import POSITION, SLATE, SlateSettings
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows

NUMBERS = ("reward", "propensity", "target_probability", "metric")
OF_AN_ITEM = ("action", "target_action", "candidate", *NUMBERS[:-1])  # a metric may be a slate's


def as_slates(db: Database, cache: Cache, settings: Settings, log: Log) -> tuple[Settings, Log]:
    """Both are unchanged for a log of single decisions."""
    if _has_lists_of_items(db, settings, log):
        settings, log = _one_row_an_item(db, cache, settings, log)
    elif not settings.slate and _has_slots(db, log):
        kind = settings.slot_propensity or "conditional"
        changes = {"slate": SLATE, "position": POSITION, "slot_propensity": kind}
        settings = settings.model_copy(update=changes)
    if log.filled:
        _require_options_to_fit(settings, log)
    return settings, _with_position_as_context(db, settings, log) if settings.slate else log


def _has_lists_of_items(db: Database, settings: Settings, log: Log) -> bool:
    """With one number as its reward, a list of items is one combined action."""
    for file in log.filled[:1]:
        roles = ("action_0",) if settings.reward_action else ("reward", "action_0")
        return all(_is_list(db, file, role) for role in roles)
    return False


def _is_list(db: Database, file: LogFile, role: str) -> bool:
    assert file.layout
    if not (column := file.layout.column(role)) or column.type not in TEXT_TYPES:
        return bool(column and column.type.endswith("]"))
    with reading_rows([file]):
        values = {"layout": file.layout, "paths": [file.path], "column": column}
        return bool(db.row("ingest/holds_lists", **values)["holds_lists"])


def _has_slots(db: Database, log: Log) -> bool:
    """Whether a format that knows of slates has found one."""
    layouts = [one for one in by_layout(log.files) if one[0].column("position")]
    return any(
        db.rows(
            "ingest/first_value",
            layout=layout,
            paths=paths,
            expression=f"nullif({POSITION}::INTEGER, 1)",
        )
        for layout, paths in layouts
    )


def _one_row_an_item(
    db: Database, cache: Cache, settings: Settings, log: Log
) -> tuple[Settings, Log]:
    for name in ("slate", "position", "trials"):
        if getattr(settings, name):
            raise InputError(
                f"The action {quoted(settings.action)} is a list, so each row is a slate, with"
                f" positions from 1. Leave out {flag(name)}."
            )
    files = (_items_of(db, cache, settings, file) if file.layout else file for file in log.files)
    changes: dict[str, str | None] = {"slate": settings.id or SLATE, "position": POSITION}
    if settings.rewards:  # a click names the slate and the item
        changes["id"] = None
    return settings.model_copy(update=changes), replace(log, files=tuple(files))


def _items_of(db: Database, cache: Cache, settings: Settings, file: LogFile) -> LogFile:
    """A copy of the file, whose columns keep their names."""
    layout = file.layout
    assert layout
    lists = {key: one for key, one in layout.roles if role_of(key) in OF_AN_ITEM}
    with reading_rows([file]):
        lists |= {
            key: one
            for key, one in layout.roles
            if key.startswith("metric_") and _is_list(db, file, key)
        }
        values: dict[str, Any] = {
            "layout": layout,
            "lists": lists,
            "settings": settings,
            "file": file,
        }
        key = cache_key("items", db.sql("ingest/slate_items", **values), file.version)
        path = cache.path(key)
        if cache.recall(key) is None:
            db.write_parquet("ingest/slate_items", path, **values)
            cache.remember(key, {})
    described = db.rows("ingest/parquet_types", path=str(path))
    types = {row["column_name"]: row["column_type"] for row in described}
    names = {role: one.name for role, one in layout.roles if role != "clicked"}
    names |= {"slate": SLATE, "position": POSITION, "problem": PROBLEM}
    names |= {
        role: f"regretlab_{role}" for role in ("id", "reward") if f"regretlab_{role}" in types
    }
    if settings.rewards:
        names.pop("id", None)
    copied = Layout(
        stored=tuple((name, name) for name in types),
        constants=(),
        derived=(),
        roles=tuple((role, Column(name, types[name])) for role, name in names.items()),
        policy=layout.policy,
        where=f"NOT {NO_ROUND}" if db.row("ingest/marked_rows", path=str(path))["rows"] else None,
        schema=cache_key("schema", types),
    )
    span = None if copied.where or (file.span and file.span.untimed) else file.span
    rows = pq.read_metadata(path).num_rows
    return replace(file, path=str(path), rows=rows, layout=copied, span=span)


def _require_options_to_fit(settings: Settings, log: Log) -> None:
    if settings.slate and not settings.position:
        raise InputError("--slate needs each row's place in its slate. Name it with --position.")
    for name in SlateSettings.model_fields if not settings.slate else ():
        if getattr(settings, name):
            raise InputError(f"{flag(name)} is for slates. Name their id with --slate.")
    if settings.position_effects and not settings.scores:
        raise InputError(
            "--position-effects is for --scores. A μ table gives the effects by a column for the"
            " position, and an estimate finds them itself."
        )
    if settings.slate and settings.policy_class:
        raise InputError("--policy-class compares with single actions, not slates. Leave it out.")
    for layout, _ in by_layout(log.files):
        if layout.column("clicked"):
            raise InputError(
                "--reward-action needs a table of rewards, or a list of items as the action. Pass"
                " --rewards, or leave it out."
            )
        for role, column in layout.roles:
            if role_of(role) in NUMBERS and column.type.endswith("]"):
                raise InputError(
                    f"The column {quoted(column.name)} is {column.type}, not a number. For slates"
                    " in one row, the action and the reward must be lists too, in every file."
                )


def _with_position_as_context(db: Database, settings: Settings, log: Log) -> Log:
    """Unless a table by context does not tell the positions apart."""
    name = "position" if settings.position == POSITION else settings.position
    assert name
    if fold(name) in (named := list(map(fold, log.context))):
        return replace(log, position_part=named.index(fold(name)) + 1)
    for path in filter(None, [settings.oracle, settings.target_table, *settings.mix.values()]):
        expected = [*log.context, name, "context", "action"]
        if not all(sheet.find(name) for sheet in read_sheets(db, path, expected)):
            return log

    def extended(layout: Layout) -> Layout:
        role = (f"context_{len(log.context)}", dict(layout.roles)["position"])
        return replace(layout, roles=(*layout.roles, role))

    context = (*log.context, name)
    return replace(log.with_layouts(extended), context=context, position_part=len(context))
