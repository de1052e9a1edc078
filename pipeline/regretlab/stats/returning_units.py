"""How much less some rounds tell because units come back.

sql/5_compare/unit_effects.sql is the same for units that are too many to hold in memory.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regretlab.stats.adjustment import ROUNDING, SUMS
from regretlab.stats.arrays import Floats, Integers, each_once, places, sum_by
from regretlab.stats.groups import Groups


def with_units(
    groups: Groups, entry: Integers, unit: Integers, sums: Mapping[str, Floats]
) -> Groups:
    """With their design effects, and each entry's `units` and the `unit_variance` of its weight.

    The other arguments have one item for each row of some units' sums. Its entry may be -1.
    """
    rows = np.flatnonzero(entry >= 0)
    visit, first = places(unit[rows], entry[rows])
    columns = each_once(lambda column: sum_by(visit, column[rows]), list(sums.values()))
    visits = _Visits(
        groups, entry[rows[first]], unit[rows[first]], dict(zip(sums, columns, strict=True))
    )
    effects = {measure: visits.design_effect(*names) for measure, names in SUMS.items()}
    variance, plain = visits.weight_variance(), groups.sums["weight_w2"]
    mix = sum_by(groups.group, variance / plain) / np.bincount(groups.group)
    effects |= {"unit_size": visits.unit_size, "mix": np.minimum(mix, visits.unit_size)}
    counted = {"units": visits.units, "unit_variance": variance}
    return replace(groups, sums={**groups.sums, **counted}, effects=effects)


class _Visits:
    """A visit is one unit's rounds in one entry, and a member is one unit in one group."""

    def __init__(
        self, groups: Groups, entry: Integers, unit: Integers, sums: Mapping[str, Floats]
    ) -> None:
        self.groups, self.entry, self.sums, self.weight = groups, entry, sums, sums["weight"]
        self.group = groups.group.take(entry)
        self.member, first = places(unit, self.group)
        self.group_of_member = self.group.take(first)
        self.units = np.bincount(entry).astype(np.float64)
        self.member_weight = sum_by(self.member, self.weight)
        self.squares = sum_by(self.group_of_member, self.member_weight**2)
        self.unit_size = self.squares / self._total("weight_w2")
        # Few units show less spread than they have, so the worst case counts as one more unit.
        self.doubt = self.squares / self._total("weight") ** 2

    def design_effect(self, total: str, total_w2: str, squares_w2: str) -> Floats:
        """The variance between units over that between rounds.

        A unit is held against the others in its stratum, and one unit's worth of the group's mean.
        Against a mean that included it, a unit alone in its stratum would show no spread.
        """
        own, weight = self.sums[total], sum_by(self.entry, self.weight)
        mean, one_unit = sum_by(self.group, own) / self._total("weight"), weight / self.units
        lent = sum_by(self.entry, own) + mean[self.groups.group] * one_unit
        others = (lent.take(self.entry) - own) / (
            (weight + one_unit).take(self.entry) - self.weight
        )
        by_unit = sum_by(self.group_of_member, sum_by(self.member, own - self.weight * others) ** 2)
        moved = others * (2 * self.sums[total_w2] - others * self.sums["weight_w2"])
        by_round = sum_by(self.group, self.sums[squares_w2] - moved)
        varies = by_round > ROUNDING * sum_by(self.group, self.sums[squares_w2])
        effect = np.divide(by_unit, by_round, out=self.unit_size.copy(), where=varies)
        effect[varies] = np.maximum(effect[varies], 1)
        return np.asarray(effect * (1 - self.doubt) + self.unit_size * self.doubt)

    def weight_variance(self) -> Floats:
        group, sums = self.groups.group, self.groups.sums
        share = sums["weight"] / self._total("weight")[group]
        own = sum_by(self.entry, self.weight**2)
        linked = sum_by(self.entry, self.weight * self.member_weight.take(self.member))
        seen = own - 2 * share * linked + share**2 * self.squares[group]
        seen /= np.maximum(1 - share, 1e-6)
        likely = np.maximum(seen + self.doubt[group] * linked, sums["weight_w2"])
        return np.minimum(likely, np.maximum(linked, own))

    def _total(self, name: str) -> Floats:
        return sum_by(self.groups.group, self.groups.sums[name])
