"""Cuts a feature into bins, and writes any set of its bins as SQL and as words."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count, pairwise

import numpy as np
import polars as pl

from regretlab.domain.learned import Steps
from regretlab.messages.wording import shortened
from regretlab.stats.arrays import Flags, Floats, Integers, bins_of
from regretlab.warehouse.templates import literal

MOST_BINS = 64
MOST_LEVELS = 200
FEWEST_LEVEL_ROUNDS = 20
_LEVELS_NAMED = 4


@dataclass(frozen=True)
class Condition:
    """The same test for DuckDB and for a reader."""

    sql: str
    words: str


@dataclass(frozen=True)
class Number:
    """Bin i holds the values above edge i − 1, up to and including edge i. The last is missing."""

    name: str
    sql: str  # reads the feature from a row of the log
    edges: tuple[float, ...]
    has_nan: bool  # DuckDB ranks NaN above every number, so it takes a test of its own
    ordered: Floats = field(compare=False, repr=False)  # the sample's finite values

    @classmethod
    def fit(cls, name: str, sql: str, values: pl.Series, bins: int = MOST_BINS) -> "Number":
        numbers = values.to_numpy()
        ordered = np.sort(numbers[np.isfinite(numbers)])
        return cls(name, sql, _edges(ordered, bins), bool(values.is_nan().any()), ordered)

    def coarser(self, bins: int) -> "Number":
        return replace(self, edges=_edges(self.ordered, bins))

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def bins(self, values: pl.Series) -> Integers:
        return bins_of(values.to_numpy(), self.edges).view(np.uint8)

    def condition(self, kept: Flags) -> Condition:
        """The bins of numbers that are kept must be neighbours."""
        missing = f"{self.sql} IS NULL" + (f" OR isnan({self.sql})" if self.has_nan else "")
        (inside,) = kept[:-1].nonzero()
        if not inside.size:
            return Condition(f"({missing})", f"{self.name} is missing")
        above = _digits(self.edges[inside[0] - 1]) if inside[0] else None
        up_to = _digits(self.edges[inside[-1]]) if inside[-1] < len(self.edges) else None
        tests = [f"{self.sql} {sign} {end}" for sign, end in ((">", above), ("<=", up_to)) if end]
        sql = " AND ".join(tests) or f"{self.sql} IS NOT NULL"
        if above and up_to:
            words = f"{above} < {self.name} ≤ {up_to}"
        elif above or up_to:
            words = f"{self.name} > {above}" if above else f"{self.name} ≤ {up_to}"
        else:
            words = f"{self.name} is present"
        if kept[-1]:
            return Condition(f"({sql} OR {missing})", f"{words} or missing")
        if self.has_nan and not up_to:
            sql += f" AND NOT isnan({self.sql})"
        return Condition(sql, words)

    def steps(self, results: Iterable[int]) -> Steps:
        return Steps(self.name, self.sql, tuple(results), edges=self.edges)

    def labels(self) -> tuple[str, ...]:
        ends = [_digits(edge) for edge in self.edges]
        between = [f"{low} to {high}" for low, high in pairwise(ends)]
        return (
            (f"≤ {ends[0]}", *between, f"> {ends[-1]}", "missing") if ends else ("any", "missing")
        )


@dataclass(frozen=True)
class Category:
    """A bin for each level, then one for all the rare and unseen levels, then one for missing."""

    name: str
    sql: str
    levels: tuple[str, ...]  # the commonest first

    @classmethod
    def fit(cls, name: str, sql: str, values: pl.Series) -> "Category":
        counts = values.rename("level").drop_nulls().value_counts()
        common = counts.filter(pl.col("count") >= FEWEST_LEVEL_ROUNDS)
        ranked = common.sort("count", "level", descending=[True, False])
        return cls(name, sql, tuple(ranked["level"].head(MOST_LEVELS)))

    def coarser(self, bins: int) -> "Category":
        return replace(self, levels=self.levels[:bins])

    @property
    def size(self) -> int:
        return len(self.levels) + 2

    def bins(self, values: pl.Series) -> Integers:
        known = values.cast(pl.Enum(self.levels), strict=False).to_physical().cast(pl.UInt8)
        bins = known.fill_null(len(self.levels)).to_numpy()
        return np.where(values.is_null().to_numpy(), self.size - 1, bins).astype(np.uint8)

    def condition(self, kept: Flags) -> Condition:
        others = kept[-2] and set(self.levels) != {"true", "false"}
        levels = sorted(one for one, keep in zip(self.levels, kept, strict=False) if keep != others)
        if kept.all():
            return Condition("true", f"any {self.name}")
        if not levels and others:
            return Condition(f"{self.sql} IS NOT NULL", f"{self.name} is present")
        if not levels:
            return Condition(f"{self.sql} IS NULL", f"{self.name} is missing")
        if len(levels) == 1:
            sql = f"{self.sql} {'!=' if others else '='} {literal(levels[0])}"
        else:
            sql = f"{self.sql} {'NOT IN' if others else 'IN'} ({', '.join(map(literal, levels))})"
        named = "/".join(map(shortened, levels[:_LEVELS_NAMED]))
        if len(levels) > _LEVELS_NAMED:
            named += f"/{len(levels) - _LEVELS_NAMED} more"
        words = f"{self.name} is {'not ' if others else ''}{named}"
        if kept[-1]:
            return Condition(f"({sql} OR {self.sql} IS NULL)", f"{words} or is missing")
        return Condition(sql, words)

    def steps(self, results: Iterable[int]) -> Steps:
        return Steps(self.name, self.sql, tuple(results), levels=self.levels)

    def labels(self) -> tuple[str, ...]:
        return (*self.levels, "any other", "missing")


Feature = Number | Category


def fit_feature(name: str, sql: str, values: pl.Series) -> Feature:
    """`values` are floats or text."""
    return (Category if values.dtype == pl.String else Number).fit(name, sql, values)


def steps_sql(steps: Steps) -> str:
    value, (*results, last, missing) = steps.value, map(literal, steps.results)
    if steps.levels is None:
        bins = zip(steps.edges, results, [*results[1:], last], strict=False)
        tests = [(f"{value} <= {_digits(edge)}", one) for edge, one, above in bins if one != above]
        tests, otherwise = [*tests, (f"NOT isnan({value})", last)], missing
    else:
        levels = zip(steps.levels, results, strict=True)
        tests = [(f"{value} = {literal(level)}", one) for level, one in levels if one != last]
        tests, otherwise = [*tests, (f"{value} IS NULL", missing)], last
    return f"CASE {' '.join(f'WHEN {test} THEN {one}' for test, one in tests)} ELSE {otherwise} END"


def _edges(ordered: Floats, bins: int) -> tuple[float, ...]:
    """Near the quantiles, or between all the values if they are few, and as round as can be."""
    rises = ordered[1:] > ordered[:-1]
    if np.count_nonzero(rises) < bins:
        lows, highs = ordered[:-1][rises], ordered[1:][rises]
    else:
        places = np.arange(1, bins) / bins
        lows, highs = (
            ordered[((ordered.size - 1) * (places + side / bins)).astype(int)]
            for side in (-0.25, 0.25)
        )
        lows = np.minimum(lows, ordered[ordered.searchsorted(ordered[-1]) - 1])
        highs = np.maximum(highs, ordered[ordered.searchsorted(lows, side="right")])
    return tuple(sorted(set(map(_roundest, lows.tolist(), highs.tolist()))))


def _roundest(low: float, high: float) -> float:
    """A number with few digits from `low` up to, but not including, `high`."""
    if low <= 0 < high:
        return 0.0
    # A 32-bit 0.3 widens to just over 0.3, and a reader would take it to be inside "≤ 0.3".
    if low < (as_written := float(f"{high:.7g}")) < high:
        high = as_written
    candidates = (float(f"{x:.{n}g}") for n in count(1) for x in (low, low / 2 + high / 2))
    return next(candidate for candidate in candidates if low <= candidate < high)


def _digits(edge: float) -> str:
    return repr(edge).removesuffix(".0")
