"""Allows for policies that lost rows or rewards, or on whose rounds any play earns more."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from regretlab.analysis.comparing.grouping import SLOT, Strata
from regretlab.analysis.comparing.measuring import with_rests
from regretlab.analysis.comparing.plans import Pairings
from regretlab.checks import Fault
from regretlab.stats import footing
from regretlab.stats.arrays import Flags, Floats, Integers, places, ratio, stacked, sum_by
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Aligned, Groups, align
from regretlab.stats.sequences import standard_error
from regretlab.warehouse.database import Database
from regretlab.warehouse.once import once

READS = ("compare/uniform_slots", "row_counts")
SIGNS = ("bias_by_rejects", "bias_by_outage", "outage_window", "random_play_gap")
# In standard errors. A smaller bias leaves a 95% interval right in over 92% of logs.
LEAST_BIAS = 0.5
NEARLY_ALL = 0.99
# By cause, its test and whether that tells the segments of a window apart.
_TESTS: dict[str, tuple[Callable[[Aligned], Columns], bool]] = {
    "rejects": (footing.uneven_rejects, True),
    "outage": (footing.outages, False),
    "random_play": (footing.random_play, True),
}


def with_footing(
    strata: Strata, floor: float, lost: pl.DataFrame, uniform: Callable[[], pl.DataFrame] | None
) -> Strata:
    """With the sums for each test, on demand, since those of `uniform` play wait for the audit.

    `floor` is the lowest possible reward. Slates get no `uniform`: what an item earns depends on
    its neighbours, which each policy chooses otherwise.
    """
    sums = {}
    if lost.height:
        sums["rejects"] = once(partial(_rejects, lost, strata))
    if floor >= 0:
        sums["outage"] = once(partial(earnings, strata))
    if uniform:
        sums["random_play"] = once(lambda: _random_play(uniform(), strata))
    return replace(strata, footing=sums)


def signs(
    strata: Strata, group_of_slot: Integers, pairings: Pairings, effects: Mapping[str, Floats]
) -> Columns:
    """SIGNS, from the whole windows in which both sides ran. They are 0 where nothing shows."""
    found, size = dict[str, Floats](), pairings.a.size
    for cause, load in strata.footing.items():
        (test, by_segment), by_slot = _TESTS[cause], load()
        (kept,) = np.nonzero((group_of_slot >= 0) & (by_slot["rounds"] > 0) & strata.is_whole)
        if not kept.size:
            continue
        group, cell = group_of_slot[kept], strata.slots["window_id"][kept]
        if by_segment:
            cell, _ = places(strata.segment_codes[kept], cell)
        entry, one = places(group, cell)
        sums = {name: sum_by(entry, column[kept]) for name, column in by_slot.items()}
        groups = Groups(int(group_of_slot.max()) + 1, group[one], cell[one], sums, effects)
        groups, plan, _ = with_rests(groups, pairings)
        tables = align(groups, replace(plan, tests=np.full(size, size)))
        found |= stacked([test(table.shared) for table in tables])
    return {name: found.get(name, np.zeros(size)) for name in SIGNS}


def allowance(leads: Columns, level: Floats, is_like_for_like: Flags | bool = False) -> Columns:
    """The `bias` as a share of the level, and what the interval is `widened_for`, if anything.

    Random play counts only like for like. Lost rows and rewards move it too, so it adds nothing to
    their bias, and is named only where it shows much more.
    """
    error = standard_error(leads["reward_low"], leads["reward_high"])
    rejects, outage = (
        np.where(leads[name] * level > LEAST_BIAS * error, leads[name], 0) for name in SIGNS[:2]
    )
    gap = np.abs(leads["random_play_gap"]) * is_like_for_like
    cases = [gap > 2 * (rejects + outage), outage > rejects, rejects > 0]
    causes = np.array([None, "random_play", "outage", "rejects"])
    return {
        "bias": np.maximum(rejects + outage, gap),
        "bias_of_regret": rejects,  # the others leave the choices that were logged as they are
        "widened_for": causes[np.select(cases, [1, 2, 3], 0)],
    }


def lost_rows(db: Database, strata: Strata) -> pl.DataFrame:
    """By slot, how many rows were `lost`. A repeat is no loss.

    Rows that fit no slot, as those without a time, are spread evenly over their policy's rounds.
    """
    lost = db.frame("row_counts").filter(~pl.col("fault").is_in([0, Fault.duplicates.value]))
    lost = _with_slots(lost.drop_nulls("policy_id"), strata)
    policy, rounds = strata.slots["policy_id"], strata.slots["rounds"]
    placed, others = lost.drop_nulls("slot"), lost.filter(pl.col("slot").is_null())
    spread = sum_by(others["policy_id"].to_numpy(), others["rounds"].to_numpy(), policy.max() + 1)
    found = sum_by(placed["slot"].to_numpy(), placed["rounds"].to_numpy(), rounds.size)
    found += spread[policy] * ratio(rounds, sum_by(policy, rounds)[policy])
    by_slot = pl.DataFrame({name: strata.slots[name] for name in SLOT} | {"lost": found})
    return by_slot.filter(found > 0)


def _rejects(lost: pl.DataFrame, strata: Strata) -> dict[str, Floats]:
    sums = _by_slot(lost, ["lost"], strata)
    return sums | {"rounds": strata.slots["rounds"] + sums["lost"]}


def earnings(strata: Strata) -> dict[str, Floats]:
    """With what was `due`, had each round earned the mean of its segment and context."""
    rows, rounds = strata.rows, strata.slots["rounds"]
    kind, _ = places(rows.codes["segment_id"], rows.codes["context_id"])
    means = ratio(sum_by(kind, rows.sums["reward_sum"]), sum_by(kind, rows.sums["weight"]))
    sums = {name: rows.sums[name] for name in ("reward_sum", "reward_squares_w2")}
    sums["due"] = rows.sums["weight"] * means.take(kind)
    by_slot = {name: sum_by(rows.slot, one, rounds.size) for name, one in sums.items()}
    return by_slot | {"rounds": rounds}


def _random_play(uniform: pl.DataFrame, strata: Strata) -> dict[str, Floats]:
    """Only where nearly all rounds have a propensity, since those that do may be another kind."""
    sums, rounds = _by_slot(uniform, footing.UNIFORM_SUMS, strata), strata.slots["rounds"]
    return sums | {"rounds": sums["rounds"] * (sums["rounds"] >= NEARLY_ALL * rounds)}


def _by_slot(frame: pl.DataFrame, names: Sequence[str], strata: Strata) -> dict[str, Floats]:
    slot, size = _with_slots(frame, strata)["slot"].to_numpy(), strata.slots["rounds"].size
    return {name: sum_by(slot, frame[name].to_numpy(), size) for name in names}


def _with_slots(frame: pl.DataFrame, strata: Strata) -> pl.DataFrame:
    slots = pl.DataFrame({name: strata.slots[name] for name in SLOT}).with_row_index("slot")
    slots = slots.filter(strata.slots["rounds"] > 0).cast(frame.select(SLOT).schema)
    return frame.join(slots, SLOT, "left", maintain_order="left")
