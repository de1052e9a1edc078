"""Allows for the rows of a slate, which vary together, as `units` does for users who come back."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regretlab.analysis.comparing.grouping import Entries, Grouping, Rows
from regretlab.stats.arrays import Floats, sum_by
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Groups


def count_slates(
    by_policy: Mapping[str, Floats], rows: Rows, _: Grouping, __: Columns, entries: Entries
) -> Groups:
    """A group has the design effects of its policies, in proportion to their rounds."""
    own, kept = entries.groups, np.flatnonzero(entries.entry_of_row >= 0)
    group, rounds = own.group[entries.entry_of_row[kept]], rows.sums["rounds"][kept]
    policy = rows.keys["policy_id"].to_numpy()[kept]
    effects = {
        name: sum_by(group, rounds * effect[policy]) / sum_by(group, rounds)
        for name, effect in by_policy.items()
    }
    size = effects["unit_size"][own.group]
    counted = {
        "units": np.maximum(own.sums["rounds"] / size, 1),
        "unit_variance": own.sums["weight_w2"] * size,
    }
    return replace(
        own, sums={**own.sums, **counted}, effects=effects | {"mix": effects["unit_size"]}
    )
