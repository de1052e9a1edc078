"""The array types that the statistics share, and ways to group and to part their entries."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from regretlab.stopping import stop_if_told

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Array = TypeVar("Array")

_SLOTS_AN_ENTRY = 12  # past this, sorting is quicker than a slot for every combination
_LONG = 20_000
_DIGIT_BITS = 15
CHUNK = 65_536  # entries handled at once, so that temporaries stay in the processor's cache


def runs_of(flags: Flags) -> list[slice]:
    """Each run of consecutive true flags."""
    ends = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(ends[::2], ends[1::2], strict=True)]


def ratio(above: Floats, below: Floats) -> Floats:
    """0 where `below` is."""
    return np.asarray(np.divide(above, below, out=np.zeros(above.shape), where=below > 0))


def bins_of(numbers: Floats, edges: Sequence[float]) -> Integers:
    """How many edges each number exceeds, or one more than all of them for NaN.

    For a hundred edges at most, which it is quicker to try than to search.
    """
    bins = np.zeros(numbers.size, np.int8)
    for edge in edges:
        bins += (numbers > edge).view(np.int8)
    bins[np.isnan(numbers)] = len(edges) + 1
    return bins


def sum_by(index: Integers, values: Floats, size: int = 0) -> Floats:
    """As np.bincount, which is half as fast on long arrays and holds up other threads."""
    if index.size < _LONG or index.min() < 0:
        return np.asarray(np.bincount(index, values, size), dtype=np.float64)
    return sum_unchecked(index, np.asarray(values, np.float64), max(size, int(index.max()) + 1))


def mean_by(
    index: Integers, values: Floats, weights: Floats, size: int = 0
) -> tuple[Floats, Floats]:
    """Each group's weighted mean, which is 0 where it has no weight; and its weight."""
    totals = sum_by(index, weights, size)
    return ratio(sum_by(index, weights * values, size), totals), totals


def largest_by(index: Integers, values: Floats, size: int = 0, least: float = 0.0) -> Floats:
    """Each group's largest value, or `least` if none is larger."""
    largest = np.full(size or int(index.max()) + 1, least)
    np.maximum.at(largest, index, values)
    return largest


def sum_unchecked(index: Integers, values: NDArray[Any], size: int) -> NDArray[Any]:
    """For an index that must run from 0 to below `size`. Long arrays keep their type."""
    if index.size < _LONG:
        return sum_by(index, values, size)
    # A sparse row adds up the entries that share a column.
    row = values, index, np.array([0, index.size], np.int32)
    sums: NDArray[Any] = csr_array(row, (1, size)).toarray()[0]
    return sums


def each_once(function: Callable[[Array], Array], columns: Sequence[Array]) -> list[Array]:
    """The function of each column. Columns that are one array, as a weight of 1 and its square
    are, cost one call and stay one array."""
    distinct = {id(column): column for column in columns}
    results = {key: function(column) for key, column in distinct.items()}
    return [results[id(column)] for column in columns]


def each_column(
    function: Callable[[Array], Array], columns: Mapping[str, Array]
) -> dict[str, Array]:
    """As `each_once`, by name."""
    return dict(zip(columns, each_once(function, list(columns.values())), strict=True))


def end_to_end(columns: Iterable[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    """Each column from its parts. Columns that are one array in every part stay one array."""
    keyed = [(tuple(map(id, parts)), parts) for parts in columns]
    whole = {key: np.concatenate(parts) for key, parts in dict(keyed).items()}
    return [whole[key] for key, _ in keyed]


def stacked(parts: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """Each named column from its parts."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def chunks(size: int, width: int = 1) -> list[slice]:
    """Of rows that hold `width` entries each."""
    stop_if_told()
    each = CHUNK // width
    return [slice(start, start + each) for start in range(0, size, each)]


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The numbers in each of these ranges, one range after another."""
    ends = np.cumsum(lengths)
    numbers = np.arange(lengths.sum())
    numbers += np.repeat(starts + lengths - ends, lengths)
    return numbers


def blocks(*keys: Integers) -> Iterator[list[Integers | slice]]:
    """The entries of each array, in blocks of about `CHUNK` from the lowest keys up.

    No key is in two blocks, and entries keep their order. Long runs of nearby keys make this quick.
    """
    if sum(key.size for key in keys) <= CHUNK:
        yield [slice(None)] * len(keys)
        return
    size = max(int(key.max(initial=0)) for key in keys) + 1
    counts = np.sum([np.bincount(key, minlength=size) for key in keys], axis=0)
    block_of = (np.cumsum(counts) // CHUNK).astype(np.int32)
    numbers = np.unique(block_of[counts > 0])

    def entries(key: Integers) -> Iterator[Integers | slice]:
        starts = np.flatnonzero(is_first(block_of.take(key)))
        lengths, block = np.diff(starts, append=key.size), block_of.take(key[starts])
        order = np.argsort(block, kind="stable")
        for runs in np.split(order, block[order].searchsorted(numbers[1:])):
            first, size = starts[runs], lengths[runs]
            yield slice(first[0], first[0] + size[0]) if runs.size == 1 else ranges(first, size)

    for found in zip(*map(entries, keys), strict=True):
        stop_if_told()
        yield list(found)


def is_first(values: Integers) -> Flags:
    """Of each run of equal values."""
    first = np.ones(values.size, bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def places(*keys: Integers) -> tuple[Integers, Integers]:
    """A number from 0 for each combination of the keys, in their order; and one entry of each."""
    flat, size = np.zeros(keys[0].size, np.intp), 1
    if not flat.size:
        return flat, flat
    for key in keys:
        low = int(key.min())
        width = int(key.max()) - low + 1
        if size * width > 2**62:
            flat[:], size = places(flat)[0], flat.size
        if size > 1:
            flat *= width
        if width > 1:
            flat += key
            flat -= low
        size *= width
    if size > _SLOTS_AN_ENTRY * flat.size:
        return places_by_sorting(flat, size)
    occurs, number = np.zeros(size, bool), np.empty(size, np.intp)
    occurs[flat] = True
    found = np.flatnonzero(occurs)
    number[flat] = np.arange(flat.size)
    member = number.take(found)
    number[found] = np.arange(found.size)
    return number.take(flat), member


def order_of(keys: Integers, bits: int) -> Integers:
    """The stable order of keys from 0 to below 2 ** bits, found by counting a digit at a time.

    NumPy's own sort is six times slower on some common processors (AMD's Zen 4) than on others.
    """
    if keys.size < _LONG:
        return np.argsort(keys, kind="stable")
    order, ends = np.arange(keys.size, dtype=np.int32), np.array([0, keys.size], np.int32)
    width = ceil(bits / ceil(bits / _DIGIT_BITS))
    for shift in range(0, bits, width):
        digits = (keys >> shift).astype(np.int32) & (1 << width) - 1
        # A sparse column is turned into rows by a counting sort.
        column = order, digits.take(order) if shift else digits, ends
        order = csc_array(column, (1 << width, 1)).tocsr().data
    return order.astype(np.intp)


def places_by_sorting(flat: Integers, size: int = 0) -> tuple[Integers, Integers]:
    """As `places`, for one key. It is quicker for a key that runs from 0 to below `size`."""
    order = order_of(flat, size.bit_length()) if size else np.argsort(flat)
    ordered = flat.take(order)
    first, place = is_first(ordered), np.empty(flat.size, np.intp)
    place[order] = first.cumsum() - 1
    return place, order[first]
