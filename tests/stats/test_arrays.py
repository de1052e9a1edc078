"""Numbering combinations of keys, whether by counting or by sorting."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from regretlab.stats.arrays import places


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([2, 1000, 2**20, 2**30, 2**40]))
def test_places_number_the_combinations_in_order(data, largest):
    key = st.sampled_from([-1, 0, 1, largest // 2, largest])
    rows = data.draw(st.lists(st.tuples(key, key, key), min_size=1, max_size=20))
    place, member = places(*np.array(rows).T)
    distinct = sorted(set(rows))
    assert place.tolist() == [distinct.index(row) for row in rows]
    assert [rows[one] for one in member] == distinct
