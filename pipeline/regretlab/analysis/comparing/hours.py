"""Finds the policies that get their traffic at other hours of a window than the rest do."""

import numpy as np

from regretlab.analysis.comparing.grouping import Strata
from regretlab.domain.ticks import DAY, HOUR, WEEK
from regretlab.rounds.blocks import Block
from regretlab.stats.arrays import Floats, sum_by
from regretlab.stats.hours import possible_bias
from regretlab.warehouse.database import Database


def biases_by_hour(db: Database, strata: Strata) -> dict[str, float]:
    """By policy, where it is not 0: what a daily rhythm could add to its mean reward."""
    width, slots = db.value("timeline").width, strata.slots
    if not db.value("log").counts_hours or width <= HOUR:
        return {}
    counts: Block = db.value("rounds").by_hour()
    partial = slots["window_id"][(slots["rounds"] > 0) & ~strata.is_whole]
    counts = counts.where(np.isin(counts["window_id"], partial, invert=True))
    hours = (DAY if width <= DAY else WEEK) // HOUR
    windows, place = np.unique(counts["window_id"], return_inverse=True)
    sums = strata.rows.sums
    effective = counts["weight"] * sums["weight"].sum() / sums["weight_w2"].sum()
    counts = counts.plus(cell=place * hours + counts["hour"] % hours, weight=effective)

    def by_hour(rows: Block) -> Floats:
        return sum_by(rows["cell"], rows["weight"], windows.size * hours).reshape(-1, hours)

    traffic, policies, biases = by_hour(counts), strata.labels["policy_id"], {}
    for policy, name in policies.items():
        own = by_hour(counts.where(counts["policy_id"] == policy))
        biases[name] = possible_bias(own, (traffic - own).round(6), len(policies))
    return {policy: bias for policy, bias in biases.items() if bias}
