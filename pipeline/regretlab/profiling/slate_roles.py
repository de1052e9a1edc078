"""Finds items that were shown together, as rows that share a request or as lists in one row."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from regretlab.messages.wording import quoted
from regretlab.profiling.columns import OFFER_WORDS, Column, named
from regretlab.profiling.evidence import MOSTLY, are_alike, combinations, mostly
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.reward_roles import REWARD_WORDS
from regretlab.profiling.roles import (
    CHOSEN,
    ID_WORDS,
    KEY_WORDS,
    PLACE_WORDS,
    THINGS,
    UNIT_WORDS,
    Roles,
)
from regretlab.settings.slates import LAST_POSITION

SLATE_WORDS = ("slate", "ranking", "recommendations", "results", "list")
SHOWN_WORDS = (*SLATE_WORDS, *CHOSEN, "action", "actions", *THINGS, *(f"{one}s" for one in THINGS))


def propose_slate(roles: Roles) -> Iterator[Proposal]:
    places = roles.where(lambda one: one.kind == "whole" and 0 <= one.range[0] < one.range[1])
    places = [one for one in places if one.range[1] <= LAST_POSITION]
    times = [roles.time.column] if roles.time else []
    keys = [
        one for one in (*roles.where(lambda one: one.is_discrete), *times) if _groups(one, roles)
    ]
    keys.sort(key=lambda one: (not one.has_word((*SLATE_WORDS, *ID_WORDS[:7])), -one.distinct))
    if not keys:
        return
    slate, *others = keys
    places = [
        one for one in places if _once_in_each(one, slate) and _counts_from_the_top(one, slate)
    ]
    places.sort(key=lambda one: not one.has_word(PLACE_WORDS))
    why = f"Rows that share {quoted(slate.name)} have one time, and no item twice."
    if not places:
        doubt = "If they were shown together, take the # away and name their `position` too."
        yield Proposal("slate", slate.name, why, doubt, active=False)
        return
    is_vague = slate in times or slate.has_word(UNIT_WORDS) or not roles.time
    doubt = doubts(
        is_vague and "It should name one showing.",
        rivalry([one for one in others if one not in times and not are_alike(one, slate)][:1])
        if is_vague
        else "",
    )
    yield roles.take("slate", slate, why, doubt)
    doubt = doubts(not places[0].has_word(PLACE_WORDS) and "This is a guess.", rivalry(places[1:]))
    yield roles.take("position", places[0], "It numbers the items of each slate.", doubt)


def _groups(key: Column, roles: Roles) -> bool:
    if not 1.2 * key.distinct <= key.filled <= LAST_POSITION * key.distinct or key.distinct < 10:
        return False
    if not _once_in_each(roles.taken["action"], key):
        return False
    if not roles.time:
        return key.has_word((*SLATE_WORDS, *ID_WORDS[:7]))
    if key is roles.time.column:
        return roles.time.seconds is not None and not mostly(roles.time.seconds % 60 == 0)
    moments = roles.time.column.values if roles.time.seconds is None else roles.time.seconds
    at = pl.col("at")
    spans = pl.DataFrame({"key": key.codes, "at": moments}).group_by("key").agg(at.max() - at.min())
    return mostly(spans["at"] <= (0 if roles.time.seconds is None else 5))


def _once_in_each(column: Column, key: Column) -> bool:
    return combinations(key, column) - key.distinct >= MOSTLY * (key.filled - key.distinct)


def _counts_from_the_top(column: Column, slate: Column) -> bool:
    rows = pl.DataFrame({"slate": slate.codes, "place": column.values})
    return column.has_word(PLACE_WORDS) or mostly(rows.group_by("slate").min()["place"] <= 1)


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
            place = pl.Series(np.arange(len(rows)) - np.searchsorted(rows, rows))
            values = own.list.get(place, null_on_oob=True).cast(pl.Float64, strict=False)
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
    position = Column(
        "position", "whole", pl.Series(np.arange(len(rows)) - np.searchsorted(rows, rows))
    )
    slate = Column("slate", "whole", pl.Series(rows))
    return Roles([items, *others.values()], {"slate": slate, "position": position}), items
