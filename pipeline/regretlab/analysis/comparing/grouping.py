"""Loads the groups of rounds that are compared: policies, segments, windows or parts of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from regretlab.warehouse.database import Database

QUERIES = [
    f"compare/{name}"
    for name in (
        *("groups", "group_strata", "group_versions", "group_aspects"),
        *("unit_effects", "estimate_errors", "labels", "stratum_columns"),
    )
]
# Without weights these are equal, so only the second of each is read and held in memory.
UNWEIGHTED = {
    "weight": "rounds",
    "weight_w2": "rounds",
    "regret_w2": "regret",
    "gap_squares_w2": "gap_squares",
    "reward_sum_w2": "reward_sum",
    "reward_squares_w2": "reward_squares",
}
EFFECTS = ("unit_size", "mix", "gap", "reward")

Labels = Mapping[str, Mapping[int, str]]


@dataclass(frozen=True)
class Grouping:
    """The columns that tell groups apart, and those that tell strata apart."""

    by: tuple[str, ...]
    stratum: tuple[str, ...]
    windows: tuple[int, int] | None = None  # the first and the last, if not all
    segments: Sequence[int] = ()  # if not all
    across_segments: bool = False  # a context is then only those columns that are not the segment


@dataclass(frozen=True)
class GroupedRounds:
    """`groups` has one row per group, numbered in `group`, which the other frames refer to.

    An aspect is something besides the strata in which groups may differ: the offers, or a feature.
    `labels` translates the ids in a column; any other column holds its own labels.
    """

    stratum: tuple[str, ...]
    groups: pl.DataFrame
    strata: pl.DataFrame
    versions: pl.DataFrame  # empty if one version scored every round
    aspects: pl.DataFrame
    estimate_errors: pl.DataFrame | None = None
    estimated: bool = False
    labels: Labels = field(default_factory=dict)


def list_groups(db: Database, grouping: Grouping) -> pl.DataFrame:
    return db.frame("compare/groups", grouping=grouping).with_row_index("group")


def load_groups(
    db: Database,
    grouping: Grouping,
    groups: pl.DataFrame,
    labels: Labels,
    *,
    weighted: bool = True,
    versions: bool = True,
    aspects: bool = True,
    units: bool = False,
    estimated: bool = False,
) -> GroupedRounds:
    """`units` and `estimated` read tables that last only as long as the job."""

    def numbered(query: str, reader: Database = db) -> pl.DataFrame:
        rows = reader.frame(query, grouping=grouping, weighted=weighted)
        return rows.join(groups.select("group", *grouping.by), grouping.by).drop(grouping.by)

    strata = numbered("compare/group_strata")
    if units:
        measured = numbered("compare/unit_effects", db.value("engine").on(db))
        keys = ["group", *grouping.stratum]
        effects = measured.group_by("group").agg(pl.col(EFFECTS).first())
        groups = groups.join(effects, "group", maintain_order="left")
        strata = strata.join(measured.drop(EFFECTS), keys, nulls_equal=True)
    return GroupedRounds(
        grouping.stratum,
        groups,
        strata,
        numbered("compare/group_versions") if versions else pl.DataFrame(),
        numbered("compare/group_aspects") if aspects else pl.DataFrame(),
        numbered("compare/estimate_errors") if estimated else None,
        estimated,
        labels,
    )


def load_labels(db: Database) -> dict[str, dict[int, str]]:
    rows = db.frame("compare/labels").partition_by("id_column", as_dict=True, include_key=False)
    return {str(column): dict(labels.iter_rows()) for (column,), labels in rows.items()}


def stratum_columns(db: Database, with_segment: bool) -> tuple[str, ...]:
    """Offers add the best action on offer to the context, and features add a band of reward."""
    present = db.frame("compare/stratum_columns").columns
    further = (name for name in ("best_action", "level") if name in present)
    return (*["segment_id"] * with_segment, "context_id", *further)
