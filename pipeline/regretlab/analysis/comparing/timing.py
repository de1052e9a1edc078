"""Makes leads fair in time: concurrent where two groups met, and otherwise through a bridge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from regretlab.analysis.comparing.grouping import SLOT, Strata, codes_of
from regretlab.analysis.comparing.measuring import GroupedRounds, with_rests
from regretlab.analysis.comparing.plans import Pairings
from regretlab.messages.bridges import UNIFORM, is_holdout
from regretlab.stats.adjustment import SUMS
from regretlab.stats.arrays import Flags, Floats, Integers, places, sum_by
from regretlab.stats.comparison import REWARD_FIGURES, Columns
from regretlab.stats.concurrent import Cells, by_stratum, time_factors
from regretlab.stats.groups import Groups, Plan, align, align_at_once
from regretlab.stats.leads import bridged_leads, concurrent_leads

REWARD_SUMS = ("rounds", "weight", "weight_w2", *SUMS["reward"])
# A bridge replaces a meeting that tells less than this share of what the bridge would.
_BRIEF_MEETING = 0.25
_PART_OF_A_WINDOW = 0.9

UniformSums = Callable[[], Mapping[str, Floats] | None]


@dataclass(frozen=True)
class Bridges:
    """What may stand witness to the level of reward.

    `uniform` gives REWARD_SUMS for each row of the strata, under weights of 1 / propensity. They
    are 0 for a policy whose propensities are not sound.
    """

    control: str | None = None
    uniform: UniformSums = lambda: None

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
    measures: tuple[str, ...] = REWARD_SUMS

    @cached_property
    def _summed(self) -> tuple[Groups, Cells, Integers]:
        rows = self.strata.rows
        sums = {name: rows.sums[name] for name in self.measures}
        sums["whole"] = sums["rounds"] * is_whole(self.strata.slots)[rows.slot]
        entries = replace(rows, sums=sums).grouped(self.group_of_slot, [*self.stratum, "window_id"])
        keys = codes_of(entries.strata)
        window = keys.pop("window_id")
        cells = Cells(keys.get("segment_id", 0 * window), places(*keys.values())[0], window)
        return replace(entries.groups, effects=self.effects), cells, entries.entry_of_row

    def concurrent(self, pairings: Pairings) -> Columns:
        groups, cells, _ = self._summed
        groups, plan, _ = with_rests(groups, pairings)
        plan = replace(plan, tests=np.full(plan.a.size, plan.a.size))
        parts = [concurrent_leads(table, cells) for table in align(groups, plan)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def through_policies(self, sides: Integers, vias: Integers, tests: int) -> Columns:
        """Both arrays have two rows: the groups a and b, and the bridge's group beside each."""
        groups, cells, _ = self._summed
        leg, first = places(sides.ravel(), vias.ravel())
        table = align_at_once(groups, Plan.of(sides.ravel()[first], vias.ravel()[first]))
        legs = by_stratum(table, cells, time_factors(table, cells))
        a, b = leg.reshape(2, -1)
        return bridged_leads(legs, a, b, np.full(a.size, tests))

    def through_uniform(self, sides: Integers, sums: Mapping[str, Floats], tests: int) -> Columns:
        """Each group's bridge is uniform play, as estimated from its own rounds."""
        own, cells, entry = self._summed
        uniform = {name: sum_by(entry + 1, sums[name])[1:] for name in REWARD_SUMS}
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
        a, b = leg.reshape(2, -1)
        legs = by_stratum(table, cells, (as_logged, as_logged))
        return bridged_leads(legs, a, b, np.full(a.size, tests))

    @cached_property
    def played(self) -> csr_array:
        """Groups × windows: the rounds that can be set beside another group's."""
        groups, cells, _ = self._summed
        return csr_array((groups.sums["whole"], (groups.group, cells.window[groups.stratum])))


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
    if not bridges:
        return {"basis": np.full(pairings.a.size, "concurrent", object)}
    measures, effects = REWARD_SUMS + SUMS["gap"] * gaps, rounds.entries.groups.effects
    over_time = OverTime(rounds.strata, rounds.group_of_slot, stratum, effects, measures)
    found, groups = over_time.concurrent(pairings), rounds.groups
    sides, tests = np.array([pairings.a, pairings.b]), pairings.a.size
    starts, ends = groups["starts"][sides], groups["ends"][sides]
    is_pair = pairings.b >= 0
    apart = is_pair & (starts.max(axis=0) >= ends.min(axis=0))  # though thin windows were merged
    met = ~np.isnan(found["reward_diff"]) & ~apart
    found |= without_leads(found, ~met) | {"efficiency": found["efficiency"] * met}
    found["basis"] = np.where(met, "concurrent", "none").astype(object)
    found["via"] = np.full(tests, None)
    labels = groups["label"][sides]
    found["is_holdout"] = np.array([a == b and bridges.trust(a) > 0 for a, b in labels.T])
    # Within their one window, either may have followed the other.
    longest = np.diff(over_time.played.indptr)[sides].max(axis=0)
    found["brief"] = is_pair & met & (found["windows"] == 1) & (longest > 1)
    found["settled"] &= ~found["brief"]

    (weak,) = np.nonzero(is_pair & (found["efficiency"] < _BRIEF_MEETING))
    vias = _best_bridges(over_time.played, groups, sides[:, weak], bridges)
    if (has_one := vias[0] >= 0).any():
        at, vias = weak[has_one], vias[:, has_one]
        bridged = over_time.through_policies(sides[:, at], vias, tests)
        via = groups["label"][vias[0]]
        bridged["settled"] &= [
            bridges.trust(name) > 0 for name in via
        ]  # any other may have learned
        take_bridged(found, at, bridged, via)
    (at,) = np.nonzero(is_pair & alike & (found["basis"] == "none"))
    if at.size and (sums := bridges.uniform()):
        bridged = over_time.through_uniform(sides[:, at], sums, tests)
        take_bridged(found, at, bridged, np.full(at.size, UNIFORM))
    return found


def without_leads(found: Columns, unknown: Flags) -> Columns:
    figures = {name: np.where(unknown, np.nan, found[name]) for name in REWARD_FIGURES}
    return figures | {"settled": found["settled"] & ~unknown}


def take_bridged(found: Columns, at: Integers, bridged: Columns, via: NDArray[Any]) -> None:
    """Gives the comparisons `at` their bridged figures, where there are any."""
    usable = ~np.isnan(bridged["reward_diff"])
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


def is_whole(slots: Columns) -> Flags:
    """False for a slot in which a policy seems to have begun or ended partway.

    Its rounds there are from other hours than its rivals'. The sign is a first window, other than
    the segment's, in which it has clearly less of the traffic than in its next; or such a last one.
    """
    whole, (slot,) = np.ones(slots["rounds"].size, bool), np.nonzero(slots["rounds"])
    policy, segment, window = (np.unique(slots[one][slot], return_inverse=True)[1] for one in SLOT)
    rounds = slots["rounds"][slot]
    traffic, member = places(segment, window)
    beyond = np.pad(segment[member], 1, constant_values=-1)
    share = rounds / sum_by(traffic, rounds)[traffic]
    series, _ = places(policy, segment)  # slots are in order of these, and then of window
    (follows,) = np.nonzero(np.diff(series) == 0)
    for edge, inner, direction in ((follows, follows + 1, -1), (follows + 1, follows, 1)):
        is_end = np.pad(series, 1, constant_values=-1)[edge + 1 + direction] != series[edge]
        goes_on = beyond[traffic[edge] + 1 + direction] == segment[edge]
        expected = rounds[edge] * share[inner] / share[edge]
        lacks = rounds[edge] < np.minimum(
            _PART_OF_A_WINDOW * expected, expected - 3 * expected**0.5
        )
        whole[slot[edge[is_end & goes_on & lacks]]] = False
    return whole
