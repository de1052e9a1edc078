"""Finds the groups that get their traffic at other hours of a window than their rivals do."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from regretlab.analysis.comparing.grouping import SLOT, Strata, codes_of
from regretlab.domain.ticks import DAY, HOUR, WEEK
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Join
from regretlab.stats.arrays import Floats, Integers, places, ranges, sum_by
from regretlab.stats.hours import Leans
from regretlab.warehouse.database import Database

# In the hours of a thinner segment an outage would pass for noise, so those are judged together.
FEWEST_ROUNDS_A_WINDOW, MOST_SEGMENTS = 2000, 30
LONGEST_DAY = 25  # hours
# Effective rounds by hour since 1970. The thinner segments share a row, which names none.
HOUR_TOTALS = pl.Schema({**dict.fromkeys((*SLOT, "hour"), pl.Int32), "rounds": pl.Float64})


def hour_totals(db: Database, strata: Strata) -> pl.DataFrame:
    """Of the slots that are compared. It is empty where hours are unknown or do not matter."""
    width, slots, sums = db.value("timeline").width, strata.slots, strata.rows.sums
    matter = len(strata.labels["policy_id"]) > 1 and width > HOUR and db.value("log").counts_hours
    if not (matter and (compared := _compared(strata)).size):
        return HOUR_TOTALS.to_frame()
    policy, segment, window = keys = [slots[name][compared] for name in SLOT]
    part = _parts(segment, window, slots["rounds"][compared])
    row, one = places(policy, part, window)
    rows = Join(keys, {"row": row})

    counts: Block = db.value("rounds").by_hour(*SLOT)
    counts = counts.plus(row=rows.value("row", rows.slots([counts[name] for name in SLOT])))
    counts = counts.where(counts["row"] >= 0)
    cell, first = places(counts["row"], counts["hour"])
    effective = sum_by(cell, counts["weight"]) * sums["weight"].sum() / sums["weight_w2"].sum()
    slot = one[counts["row"][first]]
    columns = [policy[slot], part[slot], window[slot], counts["hour"][first], effective]
    return pl.DataFrame(columns, HOUR_TOTALS).with_columns(pl.col("segment_id").replace(-1, None))


@dataclass(frozen=True)
class Hours:
    """Each of some `slots` has its `row` of the leans."""

    leans: Leans
    slots: Integers
    row: Integers

    @classmethod
    def of(cls, totals: pl.DataFrame, strata: Strata) -> Self | None:
        """`totals` is as `hour_totals` gives it, with the keys that the strata have.

        Windows that the strata lack still help to tell a lean from noise.
        """
        if totals.is_empty():
            return None
        policy, part, window, hour = codes_of(totals.drop("rounds")).values()
        row, one = places(policy, part, window)
        spans = totals.group_by("window_id").agg(pl.max("hour") - pl.min("hour"))["hour"]
        hours = (WEEK if (spans > LONGEST_DAY).any() else DAY) // HOUR
        rounds = sum_by(row * hours + hour % hours, totals["rounds"].to_numpy(), one.size * hours)
        leans = Leans.of(policy[one], part[one], window[one], rounds.reshape(-1, hours))

        rows, compared = totals.select(SLOT)[one].with_row_index("row"), _compared(strata)
        pooled = rows.filter(pl.col("segment_id").is_null()).drop("segment_id")
        slots = pl.DataFrame({name: strata.slots[name][compared] for name in SLOT})
        found = (
            slots.cast(totals.select(SLOT).schema)
            .with_columns(slot=compared)
            .join(rows, SLOT, "left")
            .join(pooled, ["policy_id", "window_id"], "left")
            .select("slot", row=pl.coalesce("row", "row_right").cast(pl.Int64))
            .drop_nulls()
        )
        return cls(leans, found["slot"].to_numpy(), found["row"].to_numpy())

    def biases(self, group_of_slot: Integers, sides: Integers) -> Floats:
        """What a daily rhythm could add to the lift of each group in `sides[0]` over `sides[1]`.

        Only the windows in which both ran count, or a long history would thin out a new lean.
        """
        group = group_of_slot[self.slots]
        group, row = group[group >= 0], self.row[group >= 0]
        if not row.size:
            return np.zeros(sides.shape[1])
        window, width = self.leans.window[row], int(self.leans.window.max()) + 1
        _, ordered = places(group, window, row)
        key, row = (group.astype(np.int64) * width + window)[ordered], row[ordered]

        own = sides.astype(np.int64) * width
        starts, ends = key.searchsorted(own), key.searchsorted(own + width)
        first = np.where(starts < ends, key.take(starts, mode="clip") - own, 0).max(axis=0)
        last = np.where(starts < ends, key[ends - 1] - own, width - 1).min(axis=0)
        starts = key.searchsorted(own + first).ravel()
        sizes = (key.searchsorted(own + last, "right").ravel() - starts).clip(0)
        stretch, one = places(starts * (sizes > 0), sizes)
        members = np.arange(one.size).repeat(sizes[one]), row[ranges(starts[one], sizes[one])]
        found = self.leans.possible_biases(*members, one.size)
        return np.asarray(found[stretch].reshape(sides.shape).sum(axis=0))


def _compared(strata: Strata) -> Integers:
    return np.flatnonzero((strata.slots["rounds"] > 0) & strata.is_whole)


def _parts(segment: Integers, window: Integers, rounds: Floats) -> Integers:
    """The segment where it is large enough, and otherwise -1."""
    totals = sum_by(segment, rounds)
    largest = np.argsort(-totals, kind="stable")[:MOST_SEGMENTS]
    large = largest[totals[largest] >= FEWEST_ROUNDS_A_WINDOW * np.unique(window).size]
    return np.where(np.isin(segment, large), segment, -1)
