"""How much less some rounds tell because units come back.

sql/5_compare/unit_effects.sql is the same for Spark, whose driver does not see single units.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from regretlab.stats.adjustment import ROUNDING, SUMS
from regretlab.stats.arrays import (
    Floats,
    Integers,
    each_column,
    is_first,
    places_by_sorting,
    sum_by,
)
from regretlab.stats.groups import Groups

FEWEST_UNITS = 50  # fewer cannot show a ratio, so their rounds are taken to repeat each other


@dataclass(frozen=True)
class UnitRows:
    """Rows of sums, which are all that some units have. Units are small numbers."""

    entry: Integers
    unit: Integers
    sums: Mapping[str, Floats]


def with_units(groups: Groups, parts: Callable[[], Iterable[UnitRows]]) -> Groups:
    """With their design effects, and each entry's `units` and the `unit_variance` of its weight.

    It makes two passes over the parts, which share no unit.
    """
    spread = _Spread(groups)
    for part in parts():
        spread.count(part)
    spread.centre()
    for part in parts():
        spread.add(part)
    size, variance = spread.unit_size(), spread.weight_variance()
    effects = {measure: spread.design_effect(measure) for measure in SUMS}
    mix = sum_by(groups.group, variance / groups.sums["weight_w2"]) / np.bincount(groups.group)
    effects |= {"unit_size": size, "mix": np.minimum(mix, size)}
    counted = {"units": spread.by_entry["units"], "unit_variance": variance}
    return replace(groups, sums={**groups.sums, **counted}, effects=effects)


class _Spread:
    """A visit is one unit's rounds in one entry, and a member is one unit in one group."""

    def __init__(self, groups: Groups) -> None:
        self.groups = groups
        self.by_entry: dict[str, Floats] = defaultdict(lambda: np.zeros(groups.group.size))
        self.by_group: dict[str, Floats] = defaultdict(lambda: np.zeros(groups.size))

    def count(self, part: UnitRows) -> None:
        _, rows = self._visits(part)
        np.add.at(self.by_entry["units"], part.entry.take(rows), 1.0)
        for name in ("weight", *(total for total, *_ in SUMS.values())):
            np.add.at(self.by_entry[name], part.entry, part.sums[name])

    def centre(self) -> None:
        """A unit is held against the others in its stratum, and one unit's worth of the group's
        mean. Against a mean that included it, a unit alone in its stratum would show no spread."""
        group, totals = self.groups.group, self.by_entry
        one_unit = totals["weight"] / totals["units"]
        totals["lent weight"] = totals["weight"] + one_unit
        for total, *_ in SUMS.values():
            mean = sum_by(group, totals[total]) / self._total("weight")
            totals[f"lent {total}"] = totals[total] + mean[group] * one_unit

    def add(self, part: UnitRows) -> None:
        visit, rows = self._visits(part)
        sums = each_column(lambda column: sum_by(visit, column), part.sums)
        entry = part.entry.take(rows).astype(np.intp)
        # Entries are in order of group, so a member's visits lie together.
        group, weight = self.groups.group.take(entry), sums["weight"]
        first = is_first(part.unit.take(rows)) | is_first(group)
        member, group_of_member = first.cumsum() - 1, group[first]
        member_weight = sum_by(member, weight)
        np.add.at(self.by_group["squares"], group_of_member, member_weight**2)
        np.add.at(self.by_entry["own"], entry, weight**2)
        np.add.at(self.by_entry["linked"], entry, weight * member_weight.take(member))
        others_weight = self.by_entry["lent weight"].take(entry) - weight
        for measure, (total, total_w2, squares_w2) in SUMS.items():
            others = (self.by_entry[f"lent {total}"].take(entry) - sums[total]) / others_weight
            by_unit = sum_by(member, sums[total] - weight * others) ** 2
            moved = others * (2 * sums[total_w2] - others * sums["weight_w2"])
            np.add.at(self.by_group[f"{measure} by unit"], group_of_member, by_unit)
            np.add.at(self.by_entry[f"{measure} by round"], entry, sums[squares_w2] - moved)
            np.add.at(self.by_entry[f"{measure} size"], entry, sums[squares_w2])

    def unit_size(self) -> Floats:
        return self.by_group["squares"] / self._total("weight_w2")

    def design_effect(self, measure: str) -> Floats:
        """The variance between units over that between rounds."""
        by_round, size = (
            sum_by(self.groups.group, self.by_entry[f"{measure} {name}"])
            for name in ("by round", "size")
        )
        varies, worst = by_round > ROUNDING * size, self.unit_size()
        by_unit = self.by_group[f"{measure} by unit"]
        effect = np.divide(by_unit, by_round, out=worst.copy(), where=varies)
        effect[varies] = np.maximum(effect[varies], 1)
        return np.asarray(effect * (1 - self._doubt()) + worst * self._doubt())

    def weight_variance(self) -> Floats:
        group, sums = self.groups.group, self.groups.sums
        share = sums["weight"] / self._total("weight")[group]
        own, linked = self.by_entry["own"], self.by_entry["linked"]
        seen = own - 2 * share * linked + share**2 * self.by_group["squares"][group]
        seen /= np.maximum(1 - share, 1e-6)
        likely = np.maximum(seen + self._doubt()[group] * linked, sums["weight_w2"])
        return np.minimum(likely, np.maximum(linked, own))

    def _doubt(self) -> Floats:
        """Few units show less spread than they have, so the worst case counts as one more unit."""
        return self.by_group["squares"] / self._total("weight") ** 2

    def _visits(self, part: UnitRows) -> tuple[Integers, Integers]:
        """Each row's visit, in order of unit and entry; and one row of each."""
        visits = part.unit.astype(np.intp) * self.groups.group.size + part.entry
        return places_by_sorting(visits, int(visits.max(initial=0)) + 1)

    def _total(self, name: str) -> Floats:
        return sum_by(self.groups.group, self.groups.sums[name])
