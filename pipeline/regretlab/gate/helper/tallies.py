"""What is kept between the chunks of a long table, to judge one expectation on all of it."""

import math
import os
import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import pandas as pd
from great_expectations.core import ExpectationValidationResult as Result
from great_expectations.expectations.expectation import (
    ColumnMapExpectation,
    ColumnPairMapExpectation,
    Expectation,
    MulticolumnMapExpectation,
)

from regretlab.gate.helper import library

# These give a verdict on each row, but need the other rows to reach it.
UNIQUENESS = ("expect_column_values_to_be_unique", "expect_compound_columns_to_be_unique")
ORDER = ("expect_column_values_to_be_increasing", "expect_column_values_to_be_decreasing")
SPREAD = ("expect_column_values_to_not_be_outliers", "expect_column_value_z_scores_to_be_less_than")
STATISTICS = {
    "expect_table_row_count_to_be_between": "rows",
    "expect_table_row_count_to_equal": "rows",
    "expect_column_min_to_be_between": "min",
    "expect_column_max_to_be_between": "max",
    "expect_column_sum_to_be_between": "sum",
    "expect_column_mean_to_be_between": "mean",
    "expect_column_stdev_to_be_between": "stdev",
    "expect_column_proportion_of_non_null_values_to_be_between": "filled",
}
DISTINCT_COUNT = "expect_column_unique_value_count_to_be_between"
DISTINCT_SHARE = "expect_column_proportion_of_unique_values_to_be_between"
EXAMPLES = 20
BUCKETS = 32


@dataclass
class Spool:
    """Frames on disk, in buckets that are read back one at a time."""

    file: IO[bytes]
    offsets: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))

    def write(self, frame: pd.DataFrame, bucket: int = 0) -> None:
        self.offsets[bucket].append(self.file.seek(0, os.SEEK_END))
        pickle.dump(frame, self.file, pickle.HIGHEST_PROTOCOL)

    def scatter(self, frame: pd.DataFrame) -> None:
        """Equal rows share a bucket, though a null changes the type of one chunk's column."""
        keys = frame.apply(
            lambda one: one.astype(float) + 0 if _is_number(one) else one.astype(str)
        )
        buckets = pd.util.hash_pandas_object(keys, index=False) % BUCKETS
        for bucket, rows in frame.groupby(buckets) if len(frame) else [(0, frame)]:
            self.write(rows, int(bucket))

    def buckets(self) -> Iterator[pd.DataFrame]:
        for offsets in self.offsets.values():
            yield pd.concat(map(self._read, offsets))

    def _read(self, offset: int) -> pd.DataFrame:
        self.file.seek(offset)
        return pickle.load(self.file)


def _is_number(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf"


@dataclass
class Tally:
    expectation: Expectation

    def read(self, frame: pd.DataFrame) -> None:
        """Take in the next chunk."""

    def result(self) -> Result:
        raise NotImplementedError


@dataclass
class RowTally(Tally):
    """Adds up the chunks' counts, so that `mostly` is judged over all rows."""

    kept: Result | None = None
    uncounted_failure: Result | None = None  # a crash, or the wrong type for a whole column
    counts: dict[str, int] = field(default_factory=dict)
    examples: list[Any] = field(default_factory=list)

    def count(self, result: Result) -> None:
        self.kept = result
        found = result.result
        if found.get("unexpected_count") is None:
            if not result.success:
                self.uncounted_failure = self.uncounted_failure or result
            return
        for key in ("element_count", "unexpected_count", "missing_count"):
            self.counts[key] = self.counts.get(key, 0) + int(found.get(key) or 0)
        self.examples = [*self.examples, *found.get("partial_unexpected_list", [])][:EXAMPLES]

    def result(self) -> Result:
        assert self.kept is not None
        if self.uncounted_failure is not None or not self.counts:
            return self.uncounted_failure or self.kept
        judged = self.counts["element_count"] - self.counts["missing_count"]
        unexpected = self.counts["unexpected_count"]
        mostly = getattr(self.expectation, "mostly", 1)
        return Result(
            success=not judged or (judged - unexpected) / judged >= mostly,
            result={
                **self.counts,
                "unexpected_percent": 100 * unexpected / judged if judged else None,
                "partial_unexpected_list": self.examples,
            },
        )


@dataclass
class ColumnTally(Tally):
    """Reduces each chunk itself. Where that fails, the library says why in its own terms."""

    failure: Result | None = field(default=None, kw_only=True)

    @property
    def unconditional(self) -> Expectation:
        return self.expectation.copy(update={"row_condition": None})

    def read(self, frame: pd.DataFrame) -> None:
        if self.failure is None:
            try:
                kwargs = self.expectation.configuration.kwargs
                columns = [kwargs["column"]] if "column" in kwargs else kwargs.get("column_list")
                rows = library.rows_in_scope(self.expectation, frame)
                self.reduce(rows[list(columns)] if columns else rows.index.to_frame())
            except Exception as error:  # a row condition can raise anything
                (result,) = library.validate([self.expectation], frame)
                crash = {"raised_exception": True, "exception_message": str(error)}
                crashed = not result.success and not result.result
                self.failure = result if crashed else Result(False, exception_info=crash)

    def result(self) -> Result:
        return self.judge() if self.failure is None else self.failure

    def reduce(self, rows: pd.DataFrame) -> None:
        """`rows` meet the row condition, and have the expectation's own columns."""
        raise NotImplementedError

    def judge(self) -> Result:
        raise NotImplementedError

    def within_bounds(self, value: object) -> Result:
        given = self.expectation.configuration.kwargs
        bounds = {key: given[key] for key in given if key.startswith(("min_", "max_", "strict_"))}
        if "value" in given:
            bounds = {"min_value": given["value"], "max_value": given["value"]}
        # The greatest of one value is that value, so the library still holds it to the bounds.
        between = {"type": "expect_column_max_to_be_between", "kwargs": bounds | {"column": "it"}}
        return library.validate([library.build(between)], pd.DataFrame({"it": [value]}))[0]


@dataclass
class StatisticTally(ColumnTally):
    """An exact statistic, from a few numbers for each chunk."""

    rows: int = 0
    parts: list[tuple[Any, ...]] = field(default_factory=list)

    @property
    def statistic(self) -> str:
        return STATISTICS[self.expectation.expectation_type]

    def reduce(self, rows: pd.DataFrame) -> None:
        self.rows += len(rows)
        if not len(values := rows.iloc[:, 0].dropna()):
            return
        if self.statistic in ("min", "max"):
            self.parts.append((len(values), values.agg(self.statistic)))
        elif self.statistic in ("sum", "mean", "stdev"):
            self.parts.append((len(values), float(values.mean()), values.sum(), values.var(ddof=0)))
        else:
            self.parts.append((len(values),))

    def value(self) -> Any:
        if not self.parts:
            return 0 if self.statistic in ("rows", "sum", "filled") else None
        sizes, *columns = zip(*self.parts, strict=True)
        match self.statistic:
            case "rows":
                return self.rows
            case "filled":
                return sum(sizes) / self.rows
            case "min" | "max":
                return pd.Series(columns[0]).agg(self.statistic)
        means, sums, variances = map(np.array, columns)
        if self.statistic == "sum":
            return sums.sum()
        mean = sums.sum() / sum(sizes)
        if self.statistic == "mean":
            return mean
        squares = np.dot(sizes, variances + (means - mean) ** 2)
        return math.sqrt(squares / (sum(sizes) - 1)) if sum(sizes) > 1 else None

    def judge(self) -> Result:
        return self.within_bounds(self.value())


@dataclass
class OrderTally(ColumnTally):
    """Each chunk starts from the last value of the one before."""

    total: RowTally
    last: pd.DataFrame = None

    def reduce(self, rows: pd.DataFrame) -> None:
        joined = pd.concat([self.last, rows])
        (result,) = library.validate([self.unconditional], joined)
        if "element_count" in result.result:
            result.result["element_count"] = len(rows)
        self.total.count(result)
        self.last = joined.dropna().tail(1)

    def judge(self) -> Result:
        return self.total.result()


@dataclass
class RepeatsTally(ColumnTally):
    """A value's repeats all lie in one bucket, so the buckets' counts add up."""

    spool: Spool

    def reduce(self, rows: pd.DataFrame) -> None:
        self.spool.scatter(rows)

    def judge(self) -> Result:
        kind = self.expectation.expectation_type
        if kind in UNIQUENESS:
            total = RowTally(self.expectation)
            for bucket in self.spool.buckets():
                total.count(*library.validate([self.unconditional], bucket))
            return total.result()
        counts = [one.iloc[:, 0].agg(["nunique", "count"]) for one in self.spool.buckets()]
        distinct, filled = np.sum(counts, axis=0)
        return self.within_bounds(distinct if kind == DISTINCT_COUNT else distinct / max(filled, 1))


@dataclass
class WholeColumnTally(ColumnTally):
    """For the likes of a median, the library must have the one column in memory."""

    spool: Spool

    def reduce(self, rows: pd.DataFrame) -> None:
        is_of_set = self.expectation.expectation_type.startswith("expect_column_distinct_values")
        self.spool.write(rows.drop_duplicates() if is_of_set else rows)

    def judge(self) -> Result:
        return library.validate([self.unconditional], *self.spool.buckets())[0]


def tally_for(expectation: Expectation, scratch: IO[bytes]) -> Tally:
    kind = expectation.expectation_type
    if kind in STATISTICS:
        return StatisticTally(expectation)
    if kind in ORDER:
        return OrderTally(expectation, RowTally(expectation))
    if kind in (*UNIQUENESS, DISTINCT_COUNT, DISTINCT_SHARE):
        return RepeatsTally(expectation, Spool(scratch))
    on_each_row = ColumnMapExpectation | ColumnPairMapExpectation | MulticolumnMapExpectation
    if kind == "expect_column_type_to_be" or (
        isinstance(expectation, on_each_row) and kind not in SPREAD
    ):
        return RowTally(expectation)
    return WholeColumnTally(expectation, Spool(scratch))
