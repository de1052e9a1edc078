"""Chart geometry, in percent of the plot, so that a page can stretch the plot but not its text."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import groupby
from typing import Any

from regretlab.report.phrasing import Vocabulary
from regretlab.warehouse.database import Row

MOST_POINTS = 200
MOST_TIME_TICKS = 4
MOST_FULL_LINES = 12
LABEL_WIDTH = 10

Point = tuple[float, float]
Tick = tuple[float, str]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    step: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[Tick]:
        values = [self.low + n * self.step for n in range(self._steps + 1)]
        decimals = max(0, -math.floor(math.log10(self.step)))
        style = f"z,.{decimals}f" if 1e-6 <= self.step < 1e7 else "z.3g"
        return [(self.at(value), format(value, style)) for value in values]

    @property
    def _steps(self) -> int:
        return round((self.high - self.low) / self.step)


def scale_for(values: Iterable[float | None], steps: int = 5) -> Scale:
    """A scale with round ticks, that covers the values and zero."""
    known = [0, *(value for value in values if value is not None and abs(value) > 1e-12)]
    low, high = min(known), max(known)
    if low == high:
        return Scale(0, 1, 1)
    power = 10 ** math.floor(math.log10((high - low) / steps))
    step = next(n * power for n in (1, 2, 5, 10) if n * power * steps >= high - low)
    return Scale(math.floor(low / step) * step, math.ceil(high / step) * step, step)


@dataclass(frozen=True)
class Change:
    x: float
    kind: str  # "period" or "version"
    text: str
    length: int  # of its line, down from the top


@dataclass(frozen=True)
class Plot:
    """`lines` holds each policy's unbroken stretches; `mix_moves`, the x of mismatched windows."""

    lines: list[list[list[Point]]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    changes: list[Change]
    mix_moves: list[float]


class Curves:
    """Regret over time, at one point for every `step` windows."""

    def __init__(self, windows: Sequence[Row], words: Vocabulary) -> None:
        self.step = math.ceil(len(windows) / MOST_POINTS)
        self._windows, self._words = windows, words
        self._edges = [window["window_start"] for window in windows] + [windows[-1]["window_end"]]
        self._x = Scale(0, len(windows), 1)

    def changes(self, periods: Sequence[Row], versions: Sequence[Row]) -> list[Change]:
        starts = {self._x.at(row["first_window"] - 1): f"P{row['period']}" for row in periods[1:]}
        updates = {self._place(row["valid_from"]): f"μ{row['version']}" for row in versions[1:]}
        return [*_changes("period", starts), *_changes("version", updates)]

    def cumulative(self, series: Sequence[Sequence[Row]], changes: list[Change]) -> Plot:
        y = scale_for(rows[-1]["cumulative_regret"] for rows in series)
        lines = [[list(dict.fromkeys(self._running(rows, y)))] for rows in series]
        return Plot(lines, self._time_ticks(), y.ticks, changes, [])

    def per_round(self, series: Sequence[Sequence[Row]], changes: list[Change]) -> Plot:
        everything = [row for rows in series for row in rows]
        y = scale_for(row["avg_regret"] for row in everything)
        lines = [list(self._stretches(rows, y)) for rows in series]
        moves = sorted({self._middle(row) for row in everything if row["mix_moved"]})
        return Plot(lines, self._time_ticks(), y.ticks, changes, moves)

    def _running(self, rows: Sequence[Row], y: Scale) -> Iterator[Point]:
        level = y.at(0)
        for row in rows:
            yield self._x.at(row["first_window"] - 1), level  # flat while it did not play
            level = y.at(row["cumulative_regret"])
            yield self._x.at(row["last_window"]), level

    def _stretches(self, rows: Sequence[Row], y: Scale) -> Iterator[list[Point]]:
        for _, stretch in groupby(enumerate(rows), lambda item: item[1]["bucket"] - item[0]):
            run = [row for _, row in stretch]
            points = [(self._middle(row), y.at(row["avg_regret"])) for row in run]
            start, end = self._x.at(run[0]["first_window"] - 1), self._x.at(run[-1]["last_window"])
            yield [(start, points[0][1]), *points, (end, points[-1][1])]

    def _place(self, moment: Any) -> float:
        index = bisect_right(self._edges, moment) - 1
        start, end = self._edges[index : index + 2]
        return self._x.at(index + (moment - start) / (end - start))

    def _middle(self, row: Row) -> float:
        return self._x.at((row["first_window"] - 1 + row["last_window"]) / 2)

    def _time_ticks(self) -> list[Tick]:
        indexes = list(range(len(self._edges)))
        if isinstance(self._edges[0], datetime):
            midnights = [n for n in indexes if self._words.local(self._edges[n]).time() == time()]
            indexes = midnights if len(midnights) > 2 else indexes
            stride = math.ceil((len(indexes) - 1) / MOST_TIME_TICKS)
            year = self._edges[0].year != self._edges[-1].year
        else:
            most = MOST_TIME_TICKS if abs(self._edges[-1]) < 1e6 else 2  # long numbers need room
            stride, year = math.ceil(scale_for(indexes[-1:], most).step), False
        return [
            (self._x.at(index), self._words.moment(self._edges[index], year=year))
            for index in indexes[::stride]
        ]


def _changes(kind: str, labels: dict[float, str]) -> Iterator[Change]:
    """Labels that would collide are left out, and lines that would hide the curves are stubs."""
    length, free_from = 100 if len(labels) <= MOST_FULL_LINES else 4, 0.0
    for x, text in labels.items():
        yield Change(x, kind, text if x >= free_from else "", length)
        if x >= free_from:
            free_from = x + LABEL_WIDTH
