"""Finds items that were shown together, as rows that share a request or as lists in one row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from regretlab.messages.wording import listed
from regretlab.profiling.columns import OFFER_WORDS, Column, named
from regretlab.profiling.evidence import ENOUGH, MOSTLY, combinations, mostly
from regretlab.profiling.policy_roles import POLICY_WORDS
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.reward_roles import REWARD_WORDS
from regretlab.profiling.roles import (
    CHOSEN,
    KEY_WORDS,
    PLACE_WORDS,
    THINGS,
    Roles,
    in_sql,
)
from regretlab.settings.slates import LAST_POSITION

SLATE_WORDS = ("slate", "ranking", "recommendations", "results", "list")
REQUEST_WORDS = (*SLATE_WORDS, "request", "req", "impression", "decision", "query", "pageview")
LOGGING_SECONDS = 5  # between the rows of one slate
SCROLLING_SECONDS = 600  # where each item is logged as it comes into view
SHOWN_WORDS = (*SLATE_WORDS, *CHOSEN, "action", "actions", *THINGS, *(f"{one}s" for one in THINGS))


@dataclass(frozen=True)
class Slates:
    """Rows that share all of `keys` are one slate. `places` could each be its position."""

    keys: Sequence[Column]
    places: Sequence[Column]
    at_once: bool


def find_slates(roles: Roles) -> Slates | None:
    """Rows of one moment that never repeat an action, and that something else marks as a slate."""
    options = [[one] for one in roles.where(lambda one: one.is_discrete)]
    options.sort(key=lambda keys: (not keys[0].has_word(REQUEST_WORDS), -keys[0].distinct))
    if roles.time and roles.time.seconds is not None:
        options += [[roles.time.column, user] for user in roles.users[:1]] + [[roles.time.column]]
    numbers = roles.where(lambda one: one.kind == "whole" and one.distinct > 1)
    numbers = [one for one in numbers if 0 <= one.range[0] < one.range[1] <= LAST_POSITION]
    numbers.sort(key=lambda one: not one.has_word(PLACE_WORDS))
    for keys in options:
        key = _combined(keys)
        if _groups(key, roles, SCROLLING_SECONDS):
            is_named = keys[0].has_word(REQUEST_WORDS) and keys[0].kind != "time"
            places = [one for one in numbers if _numbers_each(one, key, is_named)]
            places.sort(key=lambda one: one.range[1])
            signs = (places, is_named, _chance_repeats(key, roles.taken["action"]) >= ENOUGH)
            at_once = _groups(key, roles, LOGGING_SECONDS)
            if sum(map(bool, signs)) >= (1 if at_once else 2):
                return Slates(keys, places, at_once)
    return None


def propose_slate(roles: Roles) -> Iterator[Proposal]:
    if not (found := find_slates(roles)):
        return
    first = found.keys[0]
    why = f"Rows that share {listed(key.name for key in found.keys)} have no item twice."
    is_timed = roles.time and first is roles.time.column
    if not found.places:
        doubt = "If they were shown together, name their id here, and their order as `position`."
        yield Proposal("slate", "COLUMN" if is_timed else first.name, why, doubt, active=False)
        return
    policies = roles.where(lambda one: one.is_discrete and one.has_word(POLICY_WORDS))
    has_one_policy = all(combinations(first, one) <= first.distinct + 1 for one in policies)
    is_sure = first.has_word(REQUEST_WORDS) and roles.time and not is_timed
    is_sure = is_sure and has_one_policy and found.at_once and found.places[0].has_word(PLACE_WORDS)
    doubt = "" if is_sure else "It should name what was shown together."
    if is_timed:
        sql = " || ' ' || ".join(in_sql(key, "VARCHAR") for key in found.keys)
        yield from roles.derive("slate", _combined(found.keys, "slate_id"), sql, why, doubt)
    else:
        yield roles.take("slate", first, why, doubt)
    position, *others = found.places
    doubt = doubts(
        not is_sure and "It goes with `slate`.",
        not position.has_word(PLACE_WORDS) and "This is a guess.",
        rivalry(others),
    )
    yield roles.take("position", position, "It numbers the items of each slate.", doubt)


def _combined(keys: Sequence[Column], name: str = "") -> Column:
    if len(keys) == 1 and not name:
        return keys[0]
    return Column(
        name,
        "label",
        pl.select(pl.concat_str([key.text for key in keys], separator=" ")).to_series(),
    )


def _groups(key: Column, roles: Roles, seconds: int) -> bool:
    if key.distinct < 10 or key.filled < 1.2 * key.distinct:
        return False
    if not _once_in_each(roles.taken["action"], key):
        return False
    if not roles.time:
        return key.has_word(REQUEST_WORDS)
    moments = roles.time.column.values if roles.time.seconds is None else roles.time.seconds
    at = pl.col("at")
    spans = pl.DataFrame({"key": key.codes, "at": moments}).group_by("key").agg(at.max() - at.min())
    if roles.time.seconds is None:
        return mostly(spans["at"] == 0)
    # Rows that add up an hour or a day have no action twice either.
    return mostly(spans["at"] <= seconds) and not mostly(moments % 3600 == 0)


def _chance_repeats(key: Column, action: Column) -> float:
    """How often two rows of a group would have the same action, were they separate rounds."""
    sizes = np.bincount(key.codes)[1:]
    shares = np.bincount(action.codes) / len(action.codes)
    return float((sizes * (sizes - 1) / 2).sum() * np.square(shares).sum())


def _once_in_each(column: Column, key: Column) -> bool:
    repeats = len(key.codes) - combinations(key, column)
    return repeats <= 0.02 * (key.filled - key.distinct) + len(key.codes) - key.filled


def _numbers_each(column: Column, key: Column, is_named: bool) -> bool:
    if not _once_in_each(column, key):
        return False
    tops = pl.DataFrame({"key": key.codes, "place": column.values}).group_by("key").min()["place"]
    return (is_named and column.has_word(PLACE_WORDS)) or mostly(tops <= 1)


def unpacked(columns: Sequence[Column], has_rewards_table: bool) -> tuple[Roles, Column] | None:
    """For a log with a slate in each row, the columns with a row for each item, and the items."""
    lists = [one for one in columns if one.kind == "labels" and one.items.distinct > 2]
    lists = [one for one in lists if one.items.filled > one.filled]
    found = named(lists, SHOWN_WORDS, (*KEY_WORDS, "ranked"))
    single = named((one for one in columns if one.is_discrete), SHOWN_WORDS, KEY_WORDS[:4])
    if not found or any(not one.has_word(SLATE_WORDS) for one in single):
        return None
    # `actions` beside `shown` is the offer.
    shown = min(found, key=lambda one: (one.has_word(OFFER_WORDS), one.items.filled))
    sizes = shown.values.list.len().fill_null(0)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    places = pl.Series(np.arange(len(rows)) - np.searchsorted(rows, rows))
    items = Column(shown.name, shown.items.kind, shown.values.filter(sizes > 0).explode())

    def by_item(column: Column) -> Column:
        own = column.values.gather(rows)
        if column.is_discrete and column.has_word(REWARD_WORDS):
            clicked = (column.text.gather(rows) == items.text).fill_null(False)
            if clicked.sum() >= MOSTLY * column.filled:
                return Column(column.name, "whole", clicked.cast(pl.Int64), lists_items=True)
        if not column.is_list or column.has_word(OFFER_WORDS):
            return Column(column.name, column.kind, own)
        if column.items.is_number and mostly(column.values.list.len() == sizes):
            values = own.list.get(places, null_on_oob=True).cast(pl.Float64, strict=False)
            return Column(column.name, column.items.kind, values)
        if column.has_word(REWARD_WORDS):
            clicked = own.cast(pl.List(pl.String)).list.contains(items.text).fill_null(False)
            return Column(column.name, "whole", clicked.cast(pl.Int64), lists_items=True)
        return Column(column.name, column.kind, own)

    others = {one: by_item(one) for one in columns if one is not shown}
    earned = [
        new for old, new in others.items() if (old.is_list and new.is_number) or new.lists_items
    ]
    if not has_rewards_table and not any(one.has_word(REWARD_WORDS) for one in earned):
        return None
    position = Column("position", "whole", places)
    slate = Column("slate", "whole", pl.Series(rows))
    return Roles([items, *others.values()], {"slate": slate, "position": position}), items
