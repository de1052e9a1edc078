"""Numbering combinations of keys, whether by counting or by sorting."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretlab.stats.arrays import order_of, places, sum_by


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([2, 1000, 2**20, 2**30, 2**40]))
def test_places_number_the_combinations_in_order(data, largest):
    key = st.sampled_from([-1, 0, 1, largest // 2, largest])
    rows = data.draw(st.lists(st.tuples(key, key, key), min_size=1, max_size=20))
    place, member = places(*np.array(rows).T)
    distinct = sorted(set(rows))
    assert place.tolist() == [distinct.index(row) for row in rows]
    assert [rows[one] for one in member] == distinct


@pytest.mark.parametrize("kind", [np.int8, np.uint32, np.int64])
def test_long_arrays_are_summed_as_short_ones_are(kind):
    rng = np.random.default_rng(0)
    index, values = rng.integers(100, size=50_000).astype(kind), rng.random(50_000)
    index.flags.writeable = values.flags.writeable = False  # as when they are mapped from a file
    for size in (0, 150):
        assert np.array_equal(sum_by(index, values, size), np.bincount(index, values, size))
    with pytest.raises(ValueError, match="negative"):
        sum_by(index.astype(int) - 1, values)


@pytest.mark.parametrize("bits", [1, 7, 15, 16, 31, 33, 62])
def test_long_arrays_are_ordered_as_by_a_stable_sort(bits):
    rng = np.random.default_rng(bits)
    values = np.append(rng.integers(2**bits, size=9000), [0, 2**bits - 1])
    keys = rng.choice(values, 30_000).astype(np.int32 if bits < 32 else np.int64)
    keys.flags.writeable = False
    assert order_of(keys, bits).tolist() == sorted(range(keys.size), key=keys.tolist().__getitem__)
