"""Runs the statistics over the pairings of some groups. Columns have one entry per comparison."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from regretlab.analysis.comparing import reasons
from regretlab.analysis.comparing.grouping import Entries, Strata
from regretlab.analysis.comparing.plans import Pairings
from regretlab.messages.progress import Progress
from regretlab.stats.adjustment import EstimateError, reward_noise
from regretlab.stats.arrays import Flags, Floats, Integers, largest_by, places, sum_by
from regretlab.stats.comparison import (
    DRIVERS,
    MATCHED,
    Columns,
    compare,
    compare_mixes,
    versions_differ,
)
from regretlab.stats.groups import Aligned, Groups, Plan, align


@dataclass(frozen=True)
class GroupedRounds:
    """`groups` have a `name` for sentences."""

    strata: Strata
    groups: Columns
    group_of_slot: Integers
    entries: Entries


@dataclass(frozen=True)
class Measurer:
    rounds: GroupedRounds
    pairings: Pairings
    tolerance: float
    alpha: float
    progress: Progress

    def differences(self) -> Columns:
        strata, entries = self.rounds.strata, self.rounds.entries
        groups, plan, joined = with_rests(entries.groups, self.pairings)
        error = reward_noise if strata.estimated else None
        if (errors := strata.estimate_errors) is not None:
            error = EstimateError.of(errors, entries.entry_of_row, joined).variance
        rules = partial(compare, tolerance=self.tolerance, alpha=self.alpha)
        found = self._run(groups, plan, partial(rules, estimate_variance=error))
        describe = partial(reasons.stratum_name, strata.labels)
        return _with_named_drivers(found, entries.strata, describe)

    def different_versions(self) -> Flags:
        rows = self.rounds.strata.rows
        if not np.ptp(rows.codes["version"]):
            return np.zeros(self.pairings.a.size, bool)
        counts = {name: rows.sums[name] for name in ("rounds", "weight", "weight_w2")}
        entries = replace(rows, sums=counts).grouped(self.rounds.group_of_slot, ["version"])
        groups, plan, _ = with_rests(entries.groups, self.pairings)
        return self._run(groups, plan, lambda one: {"": versions_differ(one, self.tolerance)})[""]

    def differing_aspects(self) -> Iterator[Columns]:
        """For each aspect that leaves any comparison unmatched, in order of kind and name."""
        strata, group_of_slot = self.rounds.strata, self.rounds.group_of_slot
        is_grouped = group_of_slot >= 0
        parts = {key: rows for key, rows in strata.aspects.items() if is_grouped[rows.slot].any()}
        for (kind, aspect), rows in parts.items():
            entries = rows.grouped(group_of_slot, ["context_id", "bin"])
            alpha = self.alpha / (2 * len(parts))  # half of α, to add little to the false alarms
            groups, plan, _ = with_rests(self._counted(entries.groups), self.pairings)
            measure = partial(compare_mixes, tolerance=self.tolerance, alpha=alpha)
            if (found := self._run(groups, plan, measure)) and (found["status"] != MATCHED).any():
                found["p_value"] *= self.alpha / alpha
                found["kind"] = np.full(plan.a.size, kind, object)
                found["aspect"] = np.full(plan.a.size, aspect, object)
                describe = partial(reasons.bin_name, strata.labels, kind, aspect)
                yield _with_named_drivers(found, entries.strata, describe)

    def _counted(self, aspect: Groups) -> Groups:
        """Aspects are not counted by unit, so all the rounds of a unit are taken to be alike."""
        sums, effects = dict(aspect.sums), dict[str, Floats]()
        sums["rounds"] = np.rint(sums["rounds"])
        if measured := self.rounds.entries.groups.effects:
            effects = dict.fromkeys(("mix", "unit_size"), measured["unit_size"])
        if ((sizes := sums.pop("listed") / sums["weight"]) > 1).any():
            effects["list_size"] = largest_by(aspect.group, sizes, aspect.size, least=1.0)
        return replace(aspect, sums=sums, effects=effects)

    def _run(self, groups: Groups, plan: Plan, measure: Callable[[Aligned], Columns]) -> Columns:
        """All is 0, and so matched, for a comparison if one of its groups has no rounds here."""
        rounds = sum_by(groups.group, groups.sums["rounds"], groups.size)
        possible = (rounds[plan.a] > 0) & (rounds[plan.b] > rounds[plan.a] * plan.against_rest)
        if not possible.any():
            return {}
        parts, done = [], 0
        for part in map(measure, align(groups, plan[possible])):
            if done:  # a plan that takes one turn needs no count
                self.progress("Comparing", done, plan.a.size)
            parts.append(part)
            done += len(next(iter(part.values())))
        found = {name: np.zeros(plan.a.size, column.dtype) for name, column in parts[0].items()}
        for name, column in found.items():
            column[possible] = np.concatenate([part[name] for part in parts])
        return found


def with_rests(groups: Groups, pairings: Pairings) -> tuple[Groups, Plan, Integers]:
    """With a total for each family that is compared with its rest; see `Groups.with_totals`."""
    a, b, family = pairings.a, pairings.b, pairings.family
    total, against_rest = np.full(groups.size, -1), b < 0
    total[a[against_rest]] = places(family[against_rest])[0]
    b = np.where(against_rest, groups.size + total[a], b)
    groups, joined = groups.with_totals(total)
    return groups, Plan(a, b, against_rest, np.bincount(family)[family]), joined


def _with_named_drivers(
    found: Columns, strata: pl.DataFrame, describe: Callable[[Mapping[str, object]], str]
) -> Columns:
    """Only the strata that explain a flag are named, since there can be millions."""
    columns = [f"driver_{place}" for place in range(DRIVERS)]
    drivers = np.array([found[column] for column in columns])
    is_needed, names = (drivers >= 0) & (found["status"] != MATCHED), np.full(drivers.shape, None)
    if is_needed.any():
        needed, place = np.unique(drivers[is_needed], return_inverse=True)
        described = [describe(row) for row in strata[needed].iter_rows(named=True)]
        names[is_needed] = np.array(described, object)[place]
    return found | dict(zip(columns, names, strict=True))
