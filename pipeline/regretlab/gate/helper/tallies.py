"""What is kept between the chunks of a long table, to judge one expectation on all of it."""

import math
from dataclasses import dataclass, field
from typing import Any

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
NEED_OTHER_ROWS = (
    *UNIQUENESS,
    "expect_column_values_to_be_increasing",
    "expect_column_values_to_be_decreasing",
    "expect_column_values_to_not_be_outliers",
    "expect_column_value_z_scores_to_be_less_than",
)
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
ON_DISTINCT_VALUES = ("expect_column_distinct_values", "expect_column_unique_value_count")
EXAMPLES = 20


@dataclass
class Sample:
    """The rows of least hash, in their order. Hashing `keys` keeps a value's repeats together."""

    size: int
    keys: tuple[str, ...]
    frame: pd.DataFrame = None
    hashes: pd.Series = None
    seen: int = 0

    def read(self, frame: pd.DataFrame) -> None:
        self.seen += len(frame)
        keys = [key for key in self.keys if key in frame]
        hashes = pd.util.hash_pandas_object(
            frame[keys].astype(str) if keys else frame.index.to_series(), index=False
        )
        if keys:  # blank keys are skipped, and must not crowd out the others
            hashes = hashes[frame[keys].notna().any(axis="columns")]
        self.hashes = pd.concat([self.hashes, hashes]).sort_values().head(self.size)
        both = pd.concat([self.frame, frame])
        self.frame = both[both.index.isin(self.hashes.index)]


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
class SampleTally(Tally):
    sample: Sample

    def result(self) -> Result:
        (result,) = library.validate([self.expectation], self.sample.frame)
        result.meta = {"sampled_rows": len(self.sample.frame), "rows": self.sample.seen}
        return result


@dataclass
class ColumnTally(Tally):
    """Reduces each chunk itself. Where that fails, the library says why in its own terms."""

    failure: Result | None = field(default=None, kw_only=True)

    def read(self, frame: pd.DataFrame) -> None:
        if self.failure is None:
            try:
                rows = library.rows_in_scope(self.expectation, frame)
                column = getattr(self.expectation, "column", None)
                self.reduce(rows.index.to_series() if column is None else rows[column])
            except Exception as error:  # a row condition can raise anything
                (result,) = library.validate([self.expectation], frame)
                crash = {"raised_exception": True, "exception_message": str(error)}
                crashed = not result.success and not result.result
                self.failure = result if crashed else Result(False, exception_info=crash)

    def reduce(self, values: pd.Series) -> None:
        raise NotImplementedError


@dataclass
class StatisticTally(ColumnTally):
    """An exact statistic, from a few numbers for each chunk."""

    rows: int = 0
    parts: list[tuple[Any, ...]] = field(default_factory=list)

    @property
    def statistic(self) -> str:
        return STATISTICS[self.expectation.expectation_type]

    def reduce(self, values: pd.Series) -> None:
        self.rows += len(values)
        if not len(values := values.dropna()):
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

    def result(self) -> Result:
        if self.failure is not None:
            return self.failure
        given = self.expectation.configuration.kwargs
        bounds = {key: given[key] for key in given if key.startswith(("min_", "max_", "strict_"))}
        if "value" in given:
            bounds = {"min_value": given["value"], "max_value": given["value"]}
        # The greatest of one value is that value, so the library still holds it to the bounds.
        between = {"type": "expect_column_max_to_be_between", "kwargs": bounds | {"column": "it"}}
        return library.validate([library.build(between)], pd.DataFrame({"it": [self.value()]}))[0]


@dataclass
class DistinctTally(ColumnTally):
    """Exact while the distinct values fit in a chunk, and past that judged on the first of them."""

    size: int
    values: pd.Series = None
    rows: int = 0
    rows_kept: int = 0

    def reduce(self, values: pd.Series) -> None:
        self.rows += len(values)
        if self.values is None or len(self.values) <= self.size:
            self.values = pd.concat([self.values, values]).drop_duplicates()
            self.rows_kept = self.rows

    def result(self) -> Result:
        if self.failure is not None:
            return self.failure
        unconditional = self.expectation.copy(update={"row_condition": None})
        (result,) = library.validate([unconditional], self.values.to_frame())
        if self.rows_kept < self.rows:
            result.meta = {"sampled_rows": self.rows_kept, "rows": self.rows}
        return result


def tally_for(expectation: Expectation, samples: dict[tuple[str, ...], Sample], size: int) -> Tally:
    """Adds to `samples` any that the tally needs, for the caller to fill."""
    kind = expectation.expectation_type
    on_each_row = ColumnMapExpectation | ColumnPairMapExpectation | MulticolumnMapExpectation
    if kind == "expect_column_type_to_be" or (
        isinstance(expectation, on_each_row) and kind not in NEED_OTHER_ROWS
    ):
        return RowTally(expectation)
    if kind in STATISTICS:
        return StatisticTally(expectation)
    if kind.startswith(ON_DISTINCT_VALUES):
        return DistinctTally(expectation, size)
    kwargs = expectation.configuration.kwargs
    keys = tuple(kwargs.get("column_list") or [kwargs["column"]]) if kind in UNIQUENESS else ()
    return SampleTally(expectation, samples.setdefault(keys, Sample(size, keys)))
