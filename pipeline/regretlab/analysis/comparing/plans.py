"""Chooses which groups to compare.

A plan has one row per comparison: the groups `a` and `b`, their `family` and the number of `tests`
that share α. A family is the groups that may be compared, such as the policies in one segment.
`b` is null where `a` is compared with the rest of its family.
"""

from collections.abc import Sequence

import polars as pl

MOST_PAIRED = 50
MOST_PAIRINGS = 20_000
ALWAYS_PAIRED = 10


def each_with_each(groups: pl.DataFrame, within: Sequence[str]) -> pl.DataFrame:
    """Every two groups of a family or, where those would be too many, each with the rest."""
    members = _families(groups, within).with_columns(size=pl.len().over("family").cast(pl.Int64))
    pairings = (members.filter(pl.col("size") <= MOST_PAIRED)["size"] - 1).sum() / 2
    is_paired = pl.col("size") <= (MOST_PAIRED if pairings <= MOST_PAIRINGS else ALWAYS_PAIRED)
    paired = members.filter(is_paired).drop("size")
    plans = [
        paired.join(paired.rename({"a": "b"}), "family").filter(pl.col("a") < pl.col("b")),
        members.filter(~is_paired).drop("size"),
    ]
    return _finished(pl.concat(plans, how="diagonal").sort("family", "a", "b"))


def each_with_previous(groups: pl.DataFrame, within: Sequence[str]) -> pl.DataFrame:
    """Each group with the one before it, and then the last with the first."""
    members, a = _families(groups, within), pl.col("a")
    steps = members.with_columns(b=a.shift().over("family")).drop_nulls()
    ends = members.group_by("family").agg(a.max(), b=a.min()).filter(a > pl.col("b") + 1)
    return _finished(pl.concat([steps, ends]).sort("family", maintain_order=True))


def _families(groups: pl.DataFrame, within: Sequence[str]) -> pl.DataFrame:
    family = pl.struct(within).rank("dense") if within else pl.lit(1)
    return groups.with_columns(family=family).select("family", a="group")


def _finished(plan: pl.DataFrame) -> pl.DataFrame:
    return plan.with_columns(tests=pl.len().over("family"))
