"""Finds policies that lost more rows than their rivals, or on whose rounds any play earns more."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from regretlab.analysis.comparing.grouping import SLOT, Strata
from regretlab.analysis.comparing.measuring import GroupedRounds, with_rests
from regretlab.analysis.comparing.plans import Pairings
from regretlab.checks import Fault
from regretlab.stats.arrays import Floats, Integers, places, ratio, sum_by
from regretlab.stats.comparison import Columns
from regretlab.stats.footing import UNIFORM_SUMS, random_play_gap, uneven_share
from regretlab.stats.groups import Aligned, Groups, align
from regretlab.stats.sequences import standard_error

# In standard errors. A smaller bias leaves a 95% interval right in over 92% of logs.
LEAST_BIAS = 0.5
NEARLY_ALL = 0.99


def rejects_by_slot(row_counts: pl.DataFrame, strata: Strata) -> dict[str, Floats]:
    """All `rounds`, and those `lost`. A repeat is no loss.

    Rows that fit no slot, as those without a time, are spread evenly over their policy's rounds.
    """
    lost = row_counts.filter(~pl.col("fault").is_in([0, Fault.duplicates.value]))
    lost = _with_slots(lost.drop_nulls("policy_id"), strata)
    policy, rounds = strata.slots["policy_id"], strata.slots["rounds"]
    placed, others = lost.drop_nulls("slot"), lost.filter(pl.col("slot").is_null())
    spread = sum_by(others["policy_id"].to_numpy(), others["rounds"].to_numpy(), policy.max() + 1)
    found = sum_by(placed["slot"].to_numpy(), placed["rounds"].to_numpy(), rounds.size)
    found += spread[policy] * ratio(rounds, sum_by(policy, rounds)[policy])
    return {"rounds": rounds + found, "lost": found} if len(lost) else {}


def uniform_by_slot(uniform: pl.DataFrame, strata: Strata) -> dict[str, Floats]:
    """Only where nearly all rounds have a propensity, since those that do may be another kind."""
    if uniform.is_empty():
        return {}
    slot, rounds = _with_slots(uniform, strata)["slot"].to_numpy(), strata.slots["rounds"]
    sums = {name: sum_by(slot, uniform[name].to_numpy(), rounds.size) for name in UNIFORM_SUMS}
    return sums | {"rounds": sums["rounds"] * (sums["rounds"] >= NEARLY_ALL * rounds)}


def uneven_shares(strata: Strata, group_of_slot: Integers, pairings: Pairings) -> Floats:
    return _measured(uneven_share, strata.rejects, strata, group_of_slot, pairings, {})


def random_play_gaps(rounds: GroupedRounds, pairings: Pairings) -> Floats:
    strata, effects = rounds.strata, rounds.entries.groups.effects
    return _measured(
        random_play_gap, strata.uniform, strata, rounds.group_of_slot, pairings, effects
    )


def bias_of_rejects(leads: Columns, level: Floats) -> Floats:
    """As a share of the level, if the excess rows earned nothing or twice as much as the others.

    It is 0 where that is too little to matter.
    """
    bias = leads["uneven_share"] / (1 - leads["uneven_share"])
    error = standard_error(leads["reward_low"], leads["reward_high"])
    return np.where(bias * np.abs(level) > LEAST_BIAS * error, bias, 0.0)


def _with_slots(frame: pl.DataFrame, strata: Strata) -> pl.DataFrame:
    slots = pl.DataFrame({name: strata.slots[name] for name in SLOT}).with_row_index("slot")
    slots = slots.filter(strata.slots["rounds"] > 0).cast(frame.select(SLOT).schema)
    return frame.join(slots, SLOT, "left", maintain_order="left")


def _measured(
    measure: Callable[[Aligned], Floats],
    by_slot: Mapping[str, Floats],
    strata: Strata,
    group_of_slot: Integers,
    pairings: Pairings,
    effects: Mapping[str, Floats],
) -> Floats:
    """Within the segments and whole windows in which both sides ran."""
    (kept,) = np.nonzero((group_of_slot >= 0) & (by_slot.get("rounds", 0) > 0) & strata.is_whole)
    if not kept.size:
        return np.zeros(pairings.a.size)
    cell, _ = places(strata.slots["segment_id"][kept], strata.slots["window_id"][kept])
    entry, one = places(group := group_of_slot[kept], cell)
    sums = {name: sum_by(entry, column[kept]) for name, column in by_slot.items()}
    groups = Groups(int(group_of_slot.max()) + 1, group[one], cell[one], sums, effects)
    groups, plan, _ = with_rests(groups, pairings)
    plan = replace(plan, tests=np.full(plan.a.size, plan.a.size))
    return np.concatenate([measure(table.shared) for table in align(groups, plan)])
