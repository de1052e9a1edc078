"""Finds the groups that get their traffic at other hours of a window than their rivals do."""

from collections.abc import Callable

import numpy as np

from regretlab.analysis.comparing.grouping import SLOT, Strata
from regretlab.domain.ticks import DAY, HOUR, WEEK
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Join
from regretlab.stats.arrays import Floats, Integers, places, sum_by
from regretlab.stats.hours import Leans
from regretlab.warehouse.database import Database

# From each slot's group: what a daily rhythm could add to each group's mean reward.
HourlyBiases = Callable[[Integers], Floats]

# In the hours of a thinner segment an outage would pass for noise, so those are judged together.
FEWEST_ROUNDS_A_WINDOW, MOST_SEGMENTS = 2000, 30


def hourly_biases(db: Database, strata: Strata) -> HourlyBiases | None:
    width, slots, sums = db.value("timeline").width, strata.slots, strata.rows.sums
    if len(strata.labels["policy_id"]) < 2 or width <= HOUR or not db.value("log").counts_hours:
        return None
    (compared,) = np.nonzero((slots["rounds"] > 0) & strata.is_whole)
    if not compared.size:
        return None
    keys = [slots[name][compared] for name in SLOT]
    policy, segment, window = keys
    part = _parts(segment, window, slots["rounds"][compared])
    row, one = places(policy, part, window)
    rows = Join(keys, {"row": row})

    counts: Block = db.value("rounds").by_hour()
    counts = counts.plus(row=rows.value("row", rows.slots([counts[name] for name in SLOT])))
    counts = counts.where(counts["row"] >= 0)
    hours = (DAY if width <= DAY else WEEK) // HOUR
    weights = sum_by(
        counts["row"] * hours + counts["hour"] % hours, counts["weight"], one.size * hours
    )
    effective = weights.reshape(-1, hours) * sums["weight"].sum() / sums["weight_w2"].sum()
    leans = Leans.of(policy[one], part[one], window[one], effective)

    def biases(group_of_slot: Integers) -> Floats:
        group = group_of_slot[compared]
        return leans.possible_biases(group[group >= 0], row[group >= 0], group_of_slot.max() + 1)

    return biases


def _parts(segment: Integers, window: Integers, rounds: Floats) -> Integers:
    """The segment where it is large enough, and otherwise -1."""
    totals = sum_by(segment, rounds)
    largest = np.argsort(-totals, kind="stable")[:MOST_SEGMENTS]
    large = largest[totals[largest] >= FEWEST_ROUNDS_A_WINDOW * np.unique(window).size]
    return np.where(np.isin(segment, large), segment, -1)
