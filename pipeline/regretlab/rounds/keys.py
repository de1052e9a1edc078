"""Grouping and joining on integer keys, by counting where they are dense and sorting where not."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretlab.stats.arrays import places_by_sorting, sum_unchecked

Column = NDArray[Any]
Digit = tuple[Column, int, int]  # a key, its lowest value, and how many values it spans

SLOTS_A_ROW = 32  # past this, sorting the rows is quicker than a slot for every possible key
SLOTS_ANYWAY = 1 << 16
MISSING = {"i": -1, "f": np.nan, "b": False}  # by kind of array


def constant(value: object, size: int) -> Column:
    """Takes no memory, and most work on it is skipped."""
    return np.broadcast_to(np.asarray(value), size)


def is_constant(column: Column) -> bool:
    return column.size > 0 and column.strides == (0,)


def narrowed(codes: Column, count: int) -> Column:
    """In the smallest type that holds so many codes."""
    kind = np.min_scalar_type(-count - 1)
    return constant(kind.type(codes[0]), codes.size) if is_constant(codes) else codes.astype(kind)


def take(column: Column, rows: Column) -> Column:
    return constant(column[0], rows.size) if is_constant(column) else column.take(rows)


def translate(values: Column, codes: Column) -> Column:
    """The value of each code."""
    if values.size == 1 or is_constant(codes):
        return constant(values[codes[0] if codes.size else 0], codes.size)
    return values.take(codes)


class Groups:
    """The distinct combinations of some keys, in their order."""

    def __init__(self, keys: Sequence[Column], size: int) -> None:
        flat, slots, self._digits = _numbered(keys, size)
        if slots > max(SLOTS_A_ROW * size, SLOTS_ANYWAY):
            flat, members = places_by_sorting(flat, slots)
            slots, self._digits = members.size, []
        self._flat, self._slots = flat, slots
        self._counts: Column | None = None
        if slots <= size:
            held = self._counts = sum_unchecked(flat, np.ones(size, np.int32), slots)
        else:
            held = np.zeros(slots, bool)
            held[flat] = True
        self._held = np.flatnonzero(held.astype(bool, copy=False))
        self._rows: Column | None = None
        self._place: Column | None = None

    def __len__(self) -> int:
        return self._held.size

    @property
    def rows(self) -> Column:
        """One row of each group."""
        if self._rows is None:
            members = np.empty(self._slots, np.int32)
            members[self._flat] = np.arange(self._flat.size, dtype=np.int32)
            self._rows = members.take(self._held).astype(np.intp)
        return self._rows

    @property
    def place(self) -> Column:
        """Each row's group."""
        if self._place is None:
            numbers = np.empty(self._slots, np.int32)
            numbers[self._held] = np.arange(len(self), dtype=np.int32)
            self._place = numbers.take(self._flat)
        return self._place

    def of(self, column: Column) -> Column:
        """Each group's value of a column that is the same in all its rows."""
        if is_constant(column):
            return constant(column[0], len(self))
        unit = 1
        for key, low, width in reversed(self._digits):
            if key is column:
                digit = narrowed(self._held, self._slots) // unit
                digit -= digit // width * width
                return np.asarray(digit.astype(key.dtype) + np.array(low, key.dtype))
            unit *= width
        return column.take(self.rows)

    def sum(self, terms: Column) -> Column:
        if is_constant(terms) and self._counts is not None:
            return self._counts.take(self._held) * float(terms[0])
        are_few_clicks = terms.itemsize == 1 and terms.size < 1 << 24  # so 32 bits hold their sum
        terms = np.asarray(terms, np.int32 if are_few_clicks else np.float64)
        if self._slots <= 2 * len(self) + SLOTS_ANYWAY:
            sums = sum_unchecked(self._flat, terms, self._slots).take(self._held)
        else:
            sums = sum_unchecked(self.place, terms, len(self))
        return sums.astype(np.float64, copy=False)

    def max(self, terms: Column) -> Column:
        largest = np.full(len(self), -np.inf)
        np.maximum.at(largest, self.place, terms)
        return largest


def _numbered(keys: Sequence[Column], size: int) -> tuple[Column, int, list[Digit]]:
    """A number for each row that sorts as its keys do, how many there could be, and its digits."""
    flat, slots, digits = constant(0, size), 1, list[Digit]()
    for key in keys:
        if not size or is_constant(key):
            continue
        low, high = int(key.min()), int(key.max())
        if high - low >= 2**31:
            key, members = places_by_sorting(key)
            low, high = 0, members.size - 1
        width = high - low + 1
        if slots * width >= 2**62:
            flat, members = places_by_sorting(flat.astype(np.intp), slots)
            slots, digits = members.size, []
        digits.append((key, low, width))
        if width > 1:
            # A narrow type is quicker. A key may wrap around in it, but then so does `low`.
            kind = np.min_scalar_type(-slots * width - 1)
            own = np.subtract(key, np.array(low).astype(kind), dtype=kind, casting="unsafe")
            if slots > 1:
                own += np.multiply(flat, width, dtype=kind, casting="unsafe")
            flat, slots = own, slots * width
    return np.ascontiguousarray(flat, np.int32 if slots <= size else np.intp), slots, digits


class Join:
    """A table to look rows up in. Keys count from 0, and of rows with equal keys the first counts.

    Where no row matches, an integer is -1, a float is NaN and a flag is false.
    """

    def __init__(self, keys: Sequence[Column], values: Mapping[str, Column]) -> None:
        size = keys[0].size
        self._unknown = [int(key.max(initial=-1)) + 1 for key in keys]
        slots = prod(unknown + 1 for unknown in self._unknown)
        flat = self._flattened(keys)
        self._sorted: Column | None = None
        if slots > max(SLOTS_A_ROW * size, SLOTS_ANYWAY):
            self._sorted, flat = np.unique(flat, return_inverse=True)
            slots = self._sorted.size + 1
        rows = np.full(slots, size)
        known = np.flatnonzero(np.min(keys, axis=0) >= 0)  # as in SQL, NULL matches nothing
        np.minimum.at(rows, flat[known], known)
        self._values = {
            name: np.append(column, np.array(MISSING[column.dtype.kind], column.dtype))[rows]
            for name, column in values.items()
        }

    @classmethod
    def of_keys(cls, keys: Sequence[Column]) -> "Join":
        """For `has`."""
        return cls(keys, {"found": np.ones(keys[0].size, bool)})

    def has(self, keys: Sequence[Column]) -> Column:
        return self.value("found", self.slots(keys))

    def slots(self, keys: Sequence[Column]) -> Column:
        """Where each row's values are."""
        if all(map(is_constant, keys)):
            (slot,) = self._placed(self._flattened([key[:1] for key in keys]))
            return constant(slot, keys[0].size)
        return self._placed(self._flattened(keys))

    def starts(self, first: Column) -> Column:
        """The work of `slots` on the first of two keys, for when it meets many of the second."""
        return self._flattened([first, constant(0, first.size)])

    def slots_from(self, starts: Column, second: Column) -> Column:
        return self._placed(starts + _or_unknown(second, self._unknown[1]))

    def _placed(self, flat: Column) -> Column:
        if self._sorted is None:
            return flat
        nearest = np.searchsorted(self._sorted, flat).clip(max=self._sorted.size - 1)
        return np.where(self._sorted[nearest] == flat, nearest, self._sorted.size)

    def value(self, name: str, slots: Column) -> Column:
        return translate(self._values[name], slots)

    def _flattened(self, keys: Sequence[Column]) -> Column:
        flat: Any = None
        for key, unknown in zip(keys, self._unknown, strict=True):
            key = _or_unknown(key[:1] if is_constant(key) else key, unknown)
            flat = key.astype(np.intp) if flat is None else flat * (unknown + 1) + key
        return np.broadcast_to(flat, keys[0].shape) if flat.size < keys[0].size else flat


def _or_unknown(key: Column, unknown: int) -> Column:
    if key.size and (key.min() < 0 or key.max() > unknown):
        key = key.astype(np.intp)
        key[(key < 0) | (key > unknown)] = unknown
    return key
