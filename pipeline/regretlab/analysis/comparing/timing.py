"""Makes leads fair in time: concurrent where two groups met, and otherwise through a bridge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from regretlab.analysis.comparing.footing import signs
from regretlab.analysis.comparing.grouping import Strata, codes_of
from regretlab.analysis.comparing.hours import Hours
from regretlab.analysis.comparing.measuring import GroupedRounds, with_rests
from regretlab.analysis.comparing.plans import Pairings
from regretlab.messages.bridges import UNIFORM, is_holdout
from regretlab.stats.adjustment import SUMS
from regretlab.stats.arrays import Flags, Floats, Integers, places, stacked, sum_by
from regretlab.stats.comparison import REWARD_FIGURES, Columns
from regretlab.stats.concurrent import Cells, Paired, by_stratum, time_factors
from regretlab.stats.groups import Groups, Plan, align, align_at_once
from regretlab.stats.leads import bridged_leads, concurrent_leads

REWARD_SUMS = ("rounds", "weight", "weight_w2", *SUMS["reward"])
# A bridge replaces a meeting that tells less than this share of what the bridge would.
_BRIEF_MEETING = 0.25

RowSums = Callable[[], Mapping[str, Floats] | None]  # for each row of the strata, on demand


@dataclass(frozen=True)
class Bridges:
    """What may stand witness to the level of reward.

    `uniform` gives REWARD_SUMS under weights of 1 / propensity, which are 0 for a policy whose
    propensities are not sound. `gaps` gives sums of gaps under one μ, which show whether a bridge
    chose alike throughout. `floor` is the lowest possible reward. `by_hour` is None where the
    hours within a window are unknown or do not matter.
    """

    control: str | None = None
    uniform: RowSums = lambda: None
    gaps: RowSums = lambda: None
    floor: float = 0.0
    by_hour: Hours | None = None

    def trust(self, policy: str) -> int:
        """How surely a policy stayed the same: 2 for the control, 1 for one named as a holdout."""
        return 2 if policy == self.control else int(is_holdout(policy))


@dataclass(frozen=True)
class OverTime:
    """Some groups' rounds by stratum and window."""

    strata: Strata
    group_of_slot: Integers
    stratum: tuple[str, ...]
    effects: Mapping[str, Floats]
    bridges: Bridges
    measures: tuple[str, ...] = REWARD_SUMS

    @cached_property
    def _summed(self) -> tuple[Groups, Cells, Integers]:
        rows = self.strata.rows
        sums = {name: rows.sums[name] for name in self.measures}
        whole = self.strata.is_whole
        sums["whole"] = sums["rounds"] if whole.all() else sums["rounds"] * whole[rows.slot]
        entries = replace(rows, sums=sums).grouped(self.group_of_slot, [*self.stratum, "window_id"])
        keys = codes_of(entries.strata)
        window = keys.pop("window_id")
        cells = Cells(keys.get("segment_id", 0 * window), places(*keys.values())[0], window)
        return replace(entries.groups, effects=self.effects), cells, entries.entry_of_row

    def concurrent(self, pairings: Pairings) -> Columns:
        groups, cells, _ = self._summed
        groups, plan, _ = with_rests(groups, pairings)
        plan = replace(plan, tests=np.full(plan.a.size, pairings.tests))
        found = stacked([concurrent_leads(table, cells) for table in align(groups, plan)])
        # The rest leans just as far the other way, and is seldom the smaller side.
        sides = np.array([pairings.a, np.where(pairings.b >= 0, pairings.b, pairings.a)])
        found |= signs(self.strata, self.group_of_slot, pairings, self.effects)
        return found | {"bias_by_hour": self._biases(sides)}

    def through_policies(self, sides: Integers, vias: Integers, tests: int) -> Columns:
        """Both arrays have two rows: the groups a and b, and the bridge's group beside each."""
        groups, cells, _ = self._summed
        sums = {name: groups.sums[name] for name in (*REWARD_SUMS, "whole")}
        groups = replace(groups, sums=sums | self._by_cell(self.bridges.gaps() or {}))
        leg, first = places(sides.ravel(), vias.ravel())
        table = align_at_once(groups, Plan.of(sides.ravel()[first], vias.ravel()[first]))
        found = self._bridged(by_stratum(table, cells, time_factors(table, cells)), leg, tests)
        legs = Pairings(sides.ravel(), vias.ravel(), np.zeros(sides.size, int))
        of_legs = signs(self.strata, self.group_of_slot, legs, self.effects)
        found |= {name: both.reshape(2, -1).max(axis=0) for name, both in of_legs.items()}
        biases = self._biases(np.array([legs.a, legs.b]))
        return found | {"bias_by_hour": biases.reshape(2, -1).sum(axis=0)}

    def through_uniform(self, sides: Integers, tests: int) -> Columns | None:
        """Each group's bridge is uniform play, as estimated from its own rounds."""
        if not sides.size or not (uniform := self._by_cell(self.bridges.uniform() or {})):
            return None
        own, cells, _ = self._summed
        groups = Groups(
            2 * own.size,
            np.append(own.group, own.group + own.size),
            np.tile(own.stratum, 2),
            {name: np.append(own.sums[name], uniform[name]) for name in REWARD_SUMS},
            {name: np.tile(values, 2) for name, values in own.effects.items()},
        )
        needed, leg = np.unique(sides.ravel(), return_inverse=True)
        table = align_at_once(groups, Plan.of(needed, needed + own.size))
        as_logged = np.ones(table.stratum.size)
        return self._bridged(by_stratum(table, cells, (as_logged, as_logged)), leg, tests)

    def _biases(self, sides: Integers) -> Floats:
        hours = self.bridges.by_hour
        return hours.biases(self.group_of_slot, sides) if hours else np.zeros(sides.shape[1])

    def _by_cell(self, sums: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: sum_by(self._summed[2] + 1, values)[1:] for name, values in sums.items()}

    def _bridged(self, legs: Paired, leg: Integers, tests: int) -> Columns:
        a, b = leg.reshape(2, -1)
        return bridged_leads(legs, a, b, np.full(a.size, tests), self.bridges.floor)

    @cached_property
    def played(self) -> csr_array:
        """Groups × windows: the rounds that can be set beside another group's."""
        slots, group = self.strata.slots, self.group_of_slot
        (own,) = np.nonzero((group >= 0) & (slots["rounds"] > 0))
        rounds = slots["rounds"][own] * self.strata.is_whole[own]
        return csr_array((rounds, (group[own], slots["window_id"][own])))


def in_time(
    rounds: GroupedRounds,
    pairings: Pairings,
    stratum: tuple[str, ...],
    bridges: Bridges | None,
    alike: Flags,
    *,
    gaps: bool,
) -> Columns:
    """The leads, with their `basis` and `via`. `alike` says whose offers were alike.

    Groups have a `label`, and a `scope` within which their bridge is sought. `bridges` is None for
    a log without times, whose policies are taken to have run together.
    """
    measures, effects = REWARD_SUMS + SUMS["gap"] * gaps, rounds.entries.groups.effects
    if not bridges:
        found = signs(rounds.strata, rounds.group_of_slot, pairings, effects)
        return found | {"basis": np.full(pairings.a.size, "concurrent", object)}
    over_time = OverTime(rounds.strata, rounds.group_of_slot, stratum, effects, bridges, measures)
    found, groups = over_time.concurrent(pairings), rounds.groups
    sides, size, tests = np.array([pairings.a, pairings.b]), pairings.a.size, pairings.tests
    starts, ends = groups["starts"][sides], groups["ends"][sides]
    is_pair = pairings.b >= 0
    apart = is_pair & (starts.max(axis=0) >= ends.min(axis=0))  # though thin windows were merged
    met = ~np.isnan(found["reward_diff"]) & ~apart
    found |= without_leads(found, ~met) | {"efficiency": found["efficiency"] * met}
    found["basis"] = np.where(met, "concurrent", "none").astype(object)
    found["via"], found["bridge_change"] = np.full(size, None), np.zeros(size)
    found["diff_if_added"] = np.full(size, np.nan)
    labels = groups["label"][sides]
    found["is_holdout"] = is_same = labels[0] == labels[1]
    is_same[is_same] = [bridges.trust(name) > 0 for name in labels[0, is_same]]
    # Within their one window, either may have followed the other.
    longest = np.diff(over_time.played.indptr)[sides].max(axis=0)
    found["brief"] = is_pair & met & (found["windows"] == 1) & (longest > 1)
    found["settled"] &= ~found["brief"]
    found["bias_by_hour"] *= met

    (weak,) = np.nonzero(is_pair & (found["efficiency"] < _BRIEF_MEETING))
    vias = _best_bridges(over_time.played, groups, sides[:, weak], bridges)
    if (has_one := vias[0] >= 0).any():
        at, vias = weak[has_one], vias[:, has_one]
        bridged = over_time.through_policies(sides[:, at], vias, tests)
        via = groups["label"][vias[0]]
        # Any other policy may have learned in ways that μ does not show.
        bridged["settled"] &= [bridges.trust(name) > 0 for name in via]
        take_bridged(found, at, bridged, via)
    (at,) = np.nonzero(is_pair & alike & (found["basis"] == "none"))
    if by_uniform := over_time.through_uniform(sides[:, at], tests):
        take_bridged(found, at, by_uniform, np.full(at.size, UNIFORM))
    return found


def without_leads(found: Columns, unknown: Flags) -> Columns:
    figures = {name: np.where(unknown, np.nan, found[name]) for name in REWARD_FIGURES}
    return figures | {"settled": found["settled"] & ~unknown}


def take_bridged(found: Columns, at: Integers, bridged: Columns, via: NDArray[Any]) -> None:
    """Gives the comparisons `at` their bridged figures, unless the first of those is NaN."""
    usable = ~np.isnan(next(iter(bridged.values())))
    for name, column in (bridged | {"via": via}).items():
        found[name][at[usable]] = column[usable]
    found["basis"][at[usable]] = "bridged"


def _best_bridges(
    played: csr_array, groups: Columns, sides: Integers, bridges: Bridges
) -> Integers:
    """For each pair of groups, the bridge's group beside each, or -1.

    The most trusted policy is taken, and then the one that tells most. Only a trusted one can show
    how a policy compares with itself at another time.
    """
    scope, label, vias = groups["scope"], groups["label"], np.full(sides.shape, -1)

    @cache
    def members(of_scope: int) -> tuple[Integers, Floats]:
        (found,) = np.nonzero(scope == of_scope)
        return found, played[found].toarray()

    @cache
    def meetings(group: int) -> tuple[Floats, dict[str, tuple[int, float]]]:
        others, rounds = members(scope[group])
        own = rounds[others.searchsorted(group)]
        met = zip(others, _told(own, rounds), strict=True)
        return own, {label[one]: (one, told) for one, told in met if told and one != group}

    for place, (a, b) in enumerate(sides.T.tolist()):
        (rounds_a, met_a), (rounds_b, met_b) = meetings(a), meetings(b)
        least = _told(rounds_a, rounds_b) / _BRIEF_MEETING
        choices = [
            (bridges.trust(name), told, name)
            for name in met_a.keys() & met_b.keys()
            if (told := 1 / (1 / met_a[name][1] + 1 / met_b[name][1])) > least
            and (label[a] != label[b] or bridges.trust(name))
        ]
        if choices:
            name = max(choices)[2]
            vias[:, place] = met_a[name][0], met_b[name][0]
    return vias


def _told(one: Floats, others: Floats) -> Floats:
    """From rounds by window: the precision of a concurrent difference, in rounds."""
    return np.asarray((one * others / np.maximum(one + others, 1)).sum(axis=-1))
