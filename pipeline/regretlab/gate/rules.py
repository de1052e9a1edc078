"""The standard expectations that the built-in checks use, as Great Expectations saves them.

A rule on each value skips nulls, and passes a frame with no rows.
"""

from collections.abc import Iterable

from regretlab.gate.validator import Json


def rule(name: str, /, **kwargs: object) -> Json:
    """Any standard expectation, by its name without `expect_`."""
    given = {key: value for key, value in kwargs.items() if value is not None}
    return {"type": f"expect_{name}", "kwargs": given}


def each_between(column: str, low: float | None = None, high: float | None = None) -> Json:
    """Both ends are allowed."""
    return rule("column_values_to_be_between", column=column, min_value=low, max_value=high)


def each_in(column: str, values: Iterable[object]) -> Json:
    return rule("column_values_to_be_in_set", column=column, value_set=list(values))


def sum_between(column: str, low: float | None = None, high: float | None = None) -> Json:
    return rule("column_sum_to_be_between", column=column, min_value=low, max_value=high)


def max_at_most(column: str, high: float) -> Json:
    """It fails a column with no values."""
    return rule("column_max_to_be_between", column=column, max_value=high)


def row_count(low: int | None = None, high: int | None = None) -> Json:
    return rule("table_row_count_to_be_between", min_value=low, max_value=high)
