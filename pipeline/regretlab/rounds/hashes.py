"""Unsigned 64-bit hashes. Kept in order, they can be met one share of their range at a time."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from regretlab.rounds.keys import Column
from regretlab.stats.arrays import order_of

Share = tuple[int, int]  # its first hash and its last

SPARE_BITS = 8  # sorted past those that could number the hashes, so that few are left tied


def order_of_hashes(hashes: Column) -> Column:
    """Equal ones keep their order. They may all be of one share, and so begin alike."""
    above = hashes - hashes.min(initial=2**64 - 1)
    bits = hashes.size.bit_length() + SPARE_BITS
    order = order_of(above >> max(int(above.max(initial=0)).bit_length() - bits, 0), bits)
    ordered = hashes.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        return order.take(np.argsort(ordered, kind="stable"))
    return order


def shares(count: int) -> list[Share]:
    bounds = (2**64 * number // count for number in range(count + 1))
    return [(first, end - 1) for first, end in pairwise(bounds)]


def within(ordered: Column, share: Share) -> slice:
    first, last = map(np.uint64, share)
    return slice(ordered.searchsorted(first), ordered.searchsorted(last, "right"))


def repeated(runs: Iterable[Column]) -> Column:
    """Those that occur more than once, in order. It is quick where each run is in order."""
    merged = np.concatenate([np.empty(0, np.uint64), *runs])
    merged.sort(kind="stable")
    return np.unique(merged[1:][merged[1:] == merged[:-1]])
