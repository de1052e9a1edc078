"""Finds the column that says when a row happened."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from regretlab.ingest.time_columns import PER_SECOND
from regretlab.messages.wording import quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.evidence import is_fixed_by, is_in_order, mostly
from regretlab.profiling.proposal import doubts, rivalry

TIME_WORDS = ("timestamp", "time", "ts", "datetime", "at", "epoch", "date", "dt", "day", "t")
OF_SOMETHING_ELSE = (
    *("signup", "sign", "signed", "registered", "registration", "joined", "birth", "born", "dob"),
    *("install", "installed", "published", "publish", "release", "released", "launch", "launched"),
    *("expires", "expiry", "trained", "first", "last", "previous", "prev", "next", "since"),
)
OF_THE_ROW = (
    *("event", "request", "requested", "decision", "decided", "impression", "served", "shown"),
    *("log", "logged", "created"),
    *("utc", "unix", "s", "ms", "us", "ns", "seconds", "millis", "micros", "nanos"),
)
OF_A_REWARD = (
    *("reward", "rewarded", "click", "clicked", "conversion", "converted", "order", "ordered"),
    *("purchase", "purchased", "received", "arrived"),
)
ROUND_WORDS = ("t", "round", "step", "timestep", "iteration", "trial", "day", "period")
DAY = 86400
PLAUSIBLE_SECONDS = (0.95e9, 4.1e9)  # from 2000 to 2099


@dataclass(frozen=True)
class Time:
    """`unit` is that of a Unix time. `seconds` is None for a round number."""

    column: Column
    seconds: pl.Series | None
    unit: str | None = None
    doubt: str = ""


def find_time(
    columns: Sequence[Column], owners: Sequence[Column] = (), *, of_rewards: bool = False
) -> Time | None:
    """A time that is fixed by one of `owners`, such as the user, is theirs and not the row's."""
    moments = [one for one in columns if _may_be_the_time(one, owners)]
    fitting = named(moments, TIME_WORDS, OF_THE_ROW + OF_A_REWARD * of_rewards)
    ranked = [*fitting, *(one for one in moments if one not in fitting)]
    if not ranked:
        return _round_number(columns)
    if of_rewards:  # beside a copy of its round's time, a reward's own is the later
        ranked.sort(key=lambda one: -np.median(_seconds(one).drop_nulls().to_numpy()))
    finest = max(one.distinct for one in ranked)
    ranked.sort(key=lambda one: (100 * one.distinct < finest, not (of_rewards or one in fitting)))
    column, *others = ranked
    seconds = _seconds(column)
    # The day of the same time is no rival.
    rivals = [
        one
        for one in others
        if 2 * one.distinct > column.distinct or not mostly((_seconds(one) - seconds).abs() <= DAY)
    ]
    rivals += [one for one in unread_times(columns) if one.distinct > column.distinct]
    is_vague = not is_in_order(column) and (
        column.words == ["time"] or column.has_word(("created", "date", "dt", "day"))
    )
    if not is_in_order(column):
        rivals += [
            one for one in columns if one.kind == "whole" and not one.recurs and is_in_order(one)
        ]
    doubt = doubts(
        (is_vague or column not in fitting) and "Its name does not say that it dates the row.",
        *(
            f"It is the same in all rows of one {quoted(one.name)}."
            for one in _fixing(column, owners)
        ),
        rivalry(rivals),
    )
    return Time(column, seconds, unix_unit(column), doubt)


def unread_times(columns: Sequence[Column]) -> list[Column]:
    """Those that are named as times, in a spelling that could be misread."""
    return named((one for one in columns if one.kind == "label"), TIME_WORDS, OF_THE_ROW)


def _may_be_the_time(column: Column, owners: Sequence[Column]) -> bool:
    is_unix = unix_unit(column) and not column.has_word(("id",))
    if column.kind != "time" and not (
        is_unix and (column.has_word(TIME_WORDS) or is_in_order(column))
    ):
        return False
    if column.is_called("timestamp", "t"):  # a job reads these unless it is told otherwise
        return True
    if column.has_word(OF_SOMETHING_ELSE) or 2 * column.filled < len(column.values):
        return False
    return is_in_order(column) or not _fixing(column, owners)


def _fixing(column: Column, owners: Sequence[Column]) -> list[Column]:
    return [owner for owner in owners if is_fixed_by(column, owner)][:1]


def _seconds(column: Column) -> pl.Series:
    return column.values / PER_SECOND[unix_unit(column) or "s"]


def _round_number(columns: Sequence[Column]) -> Time | None:
    wholes = [one for one in columns if one.kind == "whole"]
    rounds = named(wholes, (*ROUND_WORDS, "timestamp", "time"), ("number", "index", "id"))
    for column in rounds:
        if is_in_order(column):
            again = (
                column.distinct < column.filled
                and "Its numbers repeat, so it may count days or steps."
            )
            return Time(column, None, doubt=doubts(again, rivalry(unread_times(columns))))
    usual = (one for one in rounds if one.is_called("timestamp", "t"))
    return next(
        (Time(one, None, doubt="It does not count up through the log.") for one in usual), None
    )


def unix_unit(column: Column) -> str | None:
    if not column.is_number:
        return None
    typical = float(column.values.median())  # type: ignore[arg-type]
    low, high = PLAUSIBLE_SECONDS
    return next((unit for unit, n in PER_SECOND.items() if low <= typical / n <= high), None)
