"""Finds the column that says when a row happened."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from regretlab.ingest.time_columns import PER_SECOND
from regretlab.profiling.columns import Column, named

TIME_WORDS = ("timestamp", "time", "ts", "datetime", "at", "epoch", "date", "dt", "day")
OF_THE_ROW = (
    *("event", "request", "requested", "decision", "decided", "impression", "served", "shown"),
    *("log", "logged", "created", "reward", "rewarded", "click", "clicked", "conversion"),
    *("converted", "order", "ordered", "purchase", "purchased", "received", "arrived"),
    *("utc", "unix", "s", "ms", "us", "ns", "seconds", "millis", "micros", "nanos"),
)
ROUND_WORDS = ("t", "round", "step", "timestep", "iteration", "trial")
PLAUSIBLE_SECONDS = (0.95e9, 4.1e9)  # from 2000 to 2099


@dataclass(frozen=True)
class Time:
    """`unit` is that of a Unix time. `seconds` is None for a round number."""

    column: Column
    seconds: pl.Series | None
    unit: str | None = None
    rivals: Sequence[Column] = ()


def find_time(columns: Sequence[Column]) -> Time | None:
    moments = [
        one
        for one in columns
        if one.kind == "time" or (one.has_word((*TIME_WORDS, "t")) and unix_unit(one))
    ]
    # A sign-up date is a time too, so a fitting name wins, and then the finest clock.
    fitting = named(moments, (*TIME_WORDS, "t"), OF_THE_ROW)
    if ranked := fitting or sorted(moments, key=lambda one: -one.distinct):
        column, unit = ranked[0], unix_unit(ranked[0])
        seconds = column.values / PER_SECOND[unit or "s"]
        rivals = [one for one in ranked[1:] if 2 * one.distinct > column.distinct]
        return Time(column, seconds, unit, rivals)
    wholes = [one for one in columns if one.kind == "whole"]
    rounds = named(wholes, (*ROUND_WORDS, "timestamp", "time"), ("number", "index", "id"))
    return Time(rounds[0], None) if rounds else None


def unix_unit(column: Column) -> str | None:
    if not column.is_number:
        return None
    typical = float(column.values.median())  # type: ignore[arg-type]
    low, high = PLAUSIBLE_SECONDS
    return next((unit for unit, n in PER_SECOND.items() if low <= typical / n <= high), None)
