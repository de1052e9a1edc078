"""What each column of a sample holds, and what its name suggests."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from regretlab.messages.wording import counted

Kind = Literal["whole", "real", "time", "label", "labels", "reals", "mapping", "empty"]

READABLE_SHARE = 0.95  # of a text column's values; the rest are taken for bad rows
ISO_TIME = (
    r"^(\d{4}[-/]\d\d?[-/]\d\d?)"
    r"(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.\d+)?\s*(?:Z|UTC|([+-]\d\d):?(\d\d)?)?)?$"
)
SPELLINGS = [
    day + time
    for day in ("%d.%m.%Y", "%Y.%m.%d", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%B %d %Y")
    for time in (" %H:%M:%S%.f", " %H:%M", "")
]
OFFER_WORDS = (
    *("available", "candidates", "candidate", "eligible", "offers", "offered", "options", "arms"),
    *("actions", "choices", "pool", "possible", "allowed"),
)


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are typed, even where the file holds text."""

    name: str
    kind: Kind
    values: pl.Series
    lists_items: bool = False  # the log has the items that earned, and these values say which

    @cached_property
    def words(self) -> list[str]:
        return _words(self.name)

    @cached_property
    def distinct(self) -> int:
        return self.values.drop_nulls().n_unique()

    @property
    def filled(self) -> int:
        return self.values.count()

    @property
    def is_number(self) -> bool:
        return self.kind in ("whole", "real")

    @property
    def is_discrete(self) -> bool:
        return self.kind in ("whole", "label")

    @cached_property
    def range(self) -> tuple[float, float]:
        numbers = self.values.cast(pl.Float64).drop_nulls().to_numpy()
        return float(numbers.min()), float(numbers.max())

    @property
    def is_flag(self) -> bool:
        return self.kind == "whole" and self.distinct == 2 and self.range == (0, 1)

    @property
    def is_list(self) -> bool:
        return self.kind in ("labels", "reals")

    @property
    def recurs(self) -> bool:
        return 1 < self.distinct <= self.filled / 2

    @cached_property
    def text(self) -> pl.Series:
        if self.is_list:
            return self.values.cast(pl.List(pl.String)).list.join(",")
        return self.values.cast(pl.String)

    @cached_property
    def labels(self) -> pl.Series:
        """The distinct values as text, in order."""
        return self.text.drop_nulls().unique().sort()

    @cached_property
    def codes(self) -> np.ndarray:
        """Each value's rank among the distinct ones, from 1. A blank is 0."""
        ranked = self.text if self.is_list else self.values
        return ranked.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()

    @cached_property
    def items(self) -> "Column":
        """Those of all its lists."""
        return Column(self.name, *_typed(self.values.explode()))

    @cached_property
    def is_vector(self) -> bool:
        return self.is_list and self.items.is_number and _has_one_length(self.values)

    def describe(self) -> str:
        if self.is_number and self.distinct > 1:
            low, high = self.range
            return f"{counted(self.distinct, 'value')} from {low:.6g} to {high:.6g}"
        if self.is_number and self.distinct:
            return f"the one value {self.range[0]:.6g}"
        return counted(self.distinct, "value")

    def is_called(self, *names: str) -> bool:
        """`names` have a space between their words. What holds a nested field is no part of it."""
        return " ".join(_words(self.name.rpartition(".")[2])) in names

    def is_of(self, prefixes: Sequence[str]) -> bool:
        """As item_price is of an item."""
        return len(self.words) > 1 and self.words[0] in prefixes

    def has_word(self, words: Iterable[str]) -> bool:
        return not set(self.words).isdisjoint(words)


def named(columns: Iterable[Column], words: Sequence[str], extras: Iterable[str]) -> list[Column]:
    """Those named by one of `words`, best first, with nothing else in the name but `extras`.

    So item_id can be the action, and item_price cannot.
    """
    allowed = {*words, *extras}

    def fits(name: str) -> bool:
        return allowed.issuperset(_words(name)) and not set(words).isdisjoint(_words(name))

    found = [one for one in columns if fits(one.name) or fits(one.name.rpartition(".")[2])]
    return sorted(
        found,
        key=lambda one: (min(words.index(w) for w in one.words if w in words), len(one.words)),
    )


def profile(sample: pl.DataFrame) -> list[Column]:
    return [_column(sample[name]) for name in sample.columns if name.strip()]


def _column(values: pl.Series) -> Column:
    column = Column(values.name, *_typed(values))
    if column.has_word(("version",)) and column.kind in ("real", "time"):  # 1.10 is not 1.1
        return Column(column.name, "label", values.cast(pl.String).replace("", None))
    return Column(column.name, "label", column.text) if _is_one_hot(column) else column


def _is_one_hot(column: Column) -> bool:
    """[0, 1] may also be an offer of two actions."""
    if not (column.is_vector and column.items.is_flag) or column.has_word(OFFER_WORDS):
        return False
    ones = column.values.cast(pl.List(pl.Float64), strict=False).list.sum()
    return bool((ones == 1).all()) and column.distinct > 1


def _has_one_length(lists: pl.Series) -> bool:
    return lists.drop_nulls().list.len().n_unique() == 1


def _words(name: str) -> list[str]:
    """userId, user_id and `User ID` all give user and id."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _plain(values: pl.Series) -> pl.Series:
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _parsed(values.cast(pl.String).str.strip_chars().replace("", None))
    return values.arr.to_list() if isinstance(values.dtype, pl.Array) else values


def _typed(values: pl.Series) -> tuple[Kind, pl.Series]:
    values = _plain(values)
    dtype = values.dtype
    if not values.count():
        return "empty", values
    if dtype == pl.List(pl.Binary):
        return "labels", values.list.eval(pl.element().bin.encode("hex"))
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        return "reals" if dtype.inner.is_float() else "labels", values
    if dtype.is_nested() or dtype == pl.Object:
        return "mapping", values
    if dtype in (pl.Datetime, pl.Date):
        return "time", values.dt.epoch("us") / 1e6
    if dtype.is_integer() or dtype == pl.Boolean:
        return "whole", values.cast(pl.Int64) if dtype == pl.Boolean else values
    if dtype.is_numeric():
        return _numbers(values.cast(pl.Float64))
    if dtype == pl.String and values.str.starts_with("{").all():
        return "mapping", values
    return "label", values.bin.encode("hex") if dtype == pl.Binary else values.to_physical()


def _numbers(values: pl.Series) -> tuple[Kind, pl.Series]:
    finite = values.set(~values.is_finite().fill_null(True), None)
    if not finite.count():
        return "empty", finite
    if ((finite == finite.round()) & (finite.abs() < 2**53)).all():
        return "whole", finite.cast(pl.Int64)
    return "real", finite


def _parsed(text: pl.Series) -> pl.Series:
    if not text.count():
        return text
    if text.str.starts_with("[").all():
        return _lists(text)
    whole = text.cast(pl.Int64, strict=False)
    if whole.count() == text.count():
        return whole if (whole.cast(pl.String) == text).all() else text  # 007 is a label
    for parse in (_reals, _times):
        # A few rows spare most columns the cost of parsing them all.
        if (
            parse(text.drop_nulls().head(20)).count()
            and (parsed := parse(text)).count() >= READABLE_SHARE * text.count()
        ):
            return parsed
    return text


def _lists(text: pl.Series) -> pl.Series:
    try:
        items = text.str.json_decode(pl.List(pl.String))
    except pl.exceptions.PolarsError:
        return text
    if _typed(items.explode())[0] == "real":
        return items.cast(pl.List(pl.Float64), strict=False)
    return items


def _reals(text: pl.Series) -> pl.Series:
    plain = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    return plain.str.replace(",", ".").str.replace(r"\s*%$", "e-2").cast(pl.Float64, strict=False)


def _times(text: pl.Series) -> pl.Series:
    def part(number: int, otherwise: str | None = None) -> pl.Expr:
        found = pl.first().str.extract(ISO_TIME, number)
        return found.fill_null(otherwise) if otherwise else found

    full = (
        part(1).str.replace_all("/", "-")
        + " "
        + part(2, "00:00")
        + part(3, ":00")
        + part(4, "+00")
        + part(5, "00")
    )
    moments = full.str.to_datetime("%Y-%m-%d %H:%M:%S%z", strict=False)
    spelt = (pl.first().str.to_datetime(form, time_zone="UTC", strict=False) for form in SPELLINGS)
    has_year = pl.first().str.contains(r"\b(19|20)\d\d\b")  # 1.2.3 is no date
    return (
        text.to_frame()
        .select(pl.coalesce(moments, pl.when(has_year).then(pl.coalesce(spelt))))
        .to_series()
    )
