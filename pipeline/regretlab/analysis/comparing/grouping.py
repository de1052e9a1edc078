"""Loads the strata once, and sums them into the groups that each comparison needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regretlab.stats.arrays import Flags, Floats, Integers, each_column, places, sum_by
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Groups
from regretlab.stats.handovers import changed_partway
from regretlab.warehouse.database import Database

EFFECTS = ("unit_size", "mix", "gap", "reward")
SLOT = ("policy_id", "segment_id", "window_id")
OFFER_KINDS = ("action", "action_in_context", "list_size")  # of aspect
# Without weights these are equal, so only the second of each is read and held in memory.
_UNWEIGHTED = {
    "weight": "rounds",
    "weight_w2": "rounds",
    "regret_w2": "regret",
    "reward_sum_w2": "reward_sum",
}

Labels = Mapping[str, Mapping[int, str]]
SlotSums = Callable[[], Mapping[str, Floats]]
Aspect = tuple[str, str]  # its kind and its name


@dataclass(frozen=True)
class Grouping:
    """The columns that tell groups apart, and those that tell strata apart."""

    by: tuple[str, ...]
    stratum: tuple[str, ...]
    segments: Sequence[int] = ()  # if not all
    since: int = 0  # the first window
    across_segments: bool = False  # a context is then only those columns that are not the segment


@dataclass(frozen=True)
class Entries:
    """Some rows, summed by group and stratum."""

    groups: Groups
    strata: pl.DataFrame  # the keys of each
    entry_of_row: Integers  # -1 for a row that is in no group


# Gives the entries of some groups with their units and design effects.
CountUnits = Callable[[Grouping, Columns, Entries], Groups]


@dataclass(frozen=True)
class Rows:
    """Sums by slot and by some keys. A slot is a policy in a segment and a window."""

    slot: Integers
    keys: pl.DataFrame
    codes: Mapping[str, Integers]  # for each key, in the same order as its values
    sums: Mapping[str, Floats]

    @classmethod
    def of(cls, frame: pl.DataFrame, slot: Integers) -> "Rows":
        """Floats are sums, and the rest keys. Rows are sorted, so that sums repeat exactly."""
        keys = frame.select(pl.exclude(pl.Float64))
        codes = codes_of(keys)
        row, member = places(slot, *(code for name, code in codes.items() if name not in SLOT))
        codes = {name: code[member] for name, code in codes.items()}
        return cls(slot[member], keys[member], codes, sums_of(frame, row))

    def find(self, others: pl.DataFrame) -> Integers:
        """A row that has the keys of each of these, which may lack the version."""
        names, rows = [name for name in self.codes if name in others], self.keys.with_row_index()
        if "version" not in names:
            rows = rows.unique(names)
        found = others[names].join(rows, names, "left", nulls_equal=True, maintain_order="left")
        return found["index"].cast(pl.Int64).to_numpy()

    def summed(self, others: pl.DataFrame, names: Sequence[str]) -> dict[str, Floats]:
        """Those columns of the others, added up by the row that has their keys."""
        row = self.find(others)
        return {name: sum_by(row, others[name].to_numpy(), self.slot.size) for name in names}

    def with_contexts(self, new_ids: Integers) -> "Rows":
        if self.keys["context_id"].has_nulls():
            return self
        ids = new_ids[self.codes["context_id"]]
        keys = self.keys.with_columns(context_id=ids)
        return replace(self, keys=keys, codes={**self.codes, "context_id": ids})

    def grouped(self, group_of_slot: Integers, stratum: Sequence[str]) -> Entries:
        entry_of_row = group_of_slot.take(self.slot)
        rows = slice(None) if (entry_of_row >= 0).all() else np.flatnonzero(entry_of_row >= 0)
        group, codes = entry_of_row[rows], [self.codes[name][rows] for name in stratum]
        entry, member = places(group, *codes)
        number, example = places(*(code.take(member) for code in codes))
        sums = each_column(lambda column: sum_by(entry, column[rows]), self.sums)
        groups = Groups(int(group_of_slot.max()) + 1, group.take(member), number, sums)
        entry_of_row[rows] = entry
        examples = member[example] if isinstance(rows, slice) else rows[member[example]]
        return Entries(groups, self.keys[list(stratum)][examples], entry_of_row)


@dataclass(frozen=True)
class Strata:
    """All that comparisons read.

    An aspect is something besides the strata in which groups may differ: the offers, or a feature.
    `labels` translates the ids in a column; any other column holds its own labels.
    """

    slots: Columns  # SLOT, `rounds`, and what is known of each; -1 where nothing is
    rows: Rows
    aspects: Mapping[Aspect, Rows]
    labels: Labels = field(default_factory=dict)
    estimated: bool = False
    estimate_errors: "csr_array[np.float64] | None" = None  # rows × estimated means
    footing: Mapping[str, SlotSums] = field(default_factory=dict)  # by test

    @classmethod
    def of(
        cls, strata: pl.DataFrame, aspects: Mapping[Aspect, pl.DataFrame], known: pl.DataFrame
    ) -> "Strata":
        """`known` has `distorts`, and any further columns to group by, for each policy or for
        each of its windows."""
        names = sorted(aspects)
        frames = [strata, *(aspects[name] for name in names)]
        keys = pl.concat([frame[list(SLOT)] for frame in frames], how="vertical_relaxed")
        slot, member = places(*map(_codes, keys))
        starts = np.cumsum([frame.height for frame in frames[:-1]], dtype=int)
        rows, *by_aspect = map(Rows.of, frames, np.split(slot, starts))
        shared = [name for name in SLOT if name in known.columns]
        slots = keys[member].join(known, shared, "left", maintain_order="left").fill_null(-1)
        columns = {column.name: column.to_numpy() for column in slots}
        columns["rounds"] = sum_by(rows.slot, rows.sums["rounds"], member.size)
        return cls(columns, rows, dict(zip(names, by_aspect, strict=True)))

    @cached_property
    def segment_codes(self) -> Integers:
        """For each slot. Across two runs its `segment_id` is a label."""
        return _codes(pl.Series(self.slots["segment_id"]))

    @cached_property
    def is_whole(self) -> Flags:
        """False for a slot within which the policy's share of the traffic seems to have changed.

        Policies with the same `namesake`, as in two periods, are one policy here.
        """
        slots = self.slots
        whole, (slot,) = np.ones(slots["rounds"].size, bool), np.nonzero(slots["rounds"])
        keys = [slots.get("namesake", slots["policy_id"]), self.segment_codes, slots["window_id"]]
        policy, segment, window = (np.unique(key[slot], return_inverse=True)[1] for key in keys)
        place, one = places(policy, segment, window)
        rounds = sum_by(place, slots["rounds"][slot])
        whole[slot] = ~changed_partway(policy[one], segment[one], window[one], rounds)[place]
        return whole

    def groups(self, grouping: Grouping) -> tuple[Columns, Integers]:
        """The groups in order, with their half-open spans of windows; and each slot's group."""
        slots = self.slots
        chosen = np.all([slots[name] >= 0 for name in grouping.by], axis=0)
        chosen &= slots["window_id"] >= grouping.since
        if grouping.segments:
            chosen &= np.isin(slots["segment_id"], grouping.segments)
        place, member = places(*(slots[name] for name in grouping.by))
        (scored,) = np.nonzero(chosen & (slots["rounds"] > 0))
        occurs = np.bincount(place[scored], minlength=member.size) > 0
        group_of_slot = np.where(chosen & occurs[place], occurs.cumsum()[place] - 1, -1)
        groups = {name: slots[name][member[occurs]] for name in grouping.by}
        group, window, size = group_of_slot[scored], slots["window_id"][scored], occurs.sum()
        groups["starts"], groups["ends"] = np.full(size, np.inf), np.zeros(size)
        np.minimum.at(groups["starts"], group, window.astype(float))
        np.maximum.at(groups["ends"], group, window + 1.0)
        groups["distorted"] = sum_by(group, slots["distorts"][scored], size) > 0
        return groups, group_of_slot


def load_sums(
    db: Database,
    stratum: Sequence[str],
    windows: tuple[int, int] | None = None,
    *,
    weighted: bool = True,
    kinds: Sequence[str] = (*OFFER_KINDS, "feature"),
) -> tuple[pl.DataFrame, dict[Aspect, pl.DataFrame]]:
    """The strata and the aspects, from the first of two windows to the second."""
    further = [name for name in stratum if name not in SLOT]
    strata = db.frame("compare/stratum_sums", stratum=further, weighted=weighted, windows=windows)
    aspects: dict[Aspect, pl.DataFrame] = {}
    for kind in kinds:
        rows = db.frame("compare/aspect_sums", kind=kind, windows=windows)
        if kind == "feature":
            parts = rows.partition_by("aspect", as_dict=True, include_key=False)
            aspects |= {(kind, str(name)): part for (name,), part in parts.items()}
        elif rows.height:
            aspects[kind, "offers"] = rows.drop("aspect")
    return strata, aspects


def sums_of(frame: pl.DataFrame, place: Integers) -> dict[str, Floats]:
    """Its floats, added up by place."""
    sums = {one.name: sum_by(place, one.to_numpy()) for one in frame if one.dtype == pl.Float64}
    return {name: sums[same] for name, same in _UNWEIGHTED.items() if same in sums} | sums


def load_labels(db: Database) -> dict[str, dict[int, str]]:
    rows = db.frame("compare/labels").partition_by("id_column", as_dict=True, include_key=False)
    return {str(column): dict(labels.iter_rows()) for (column,), labels in rows.items()}


def stratum_columns(db: Database, with_segment: bool) -> tuple[str, ...]:
    """Offers add the best action on offer to the context, and features add a band of reward."""
    present = db.arrow("compare/stratum_columns").column_names
    further = (name for name in ("best_action", "level") if name in present)
    return (*["segment_id"] * with_segment, "context_id", *further)


def labelled(ids: Integers, labels: Mapping[int, Any]) -> Any:
    return np.array([labels[one] for one in ids.tolist()], dtype=object)


def codes_of(keys: pl.DataFrame) -> dict[str, Integers]:
    return {column.name: _codes(column) for column in keys}


def _codes(column: pl.Series) -> Integers:
    if column.dtype.is_integer() and not column.has_nulls():
        return column.to_numpy()
    values = column.unique().sort()
    if values.len() < 2:
        return np.zeros(column.len(), np.int32)
    return column.replace_strict(values, range(values.len()), return_dtype=pl.Int32).to_numpy()
