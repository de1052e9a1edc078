"""The plays of each policy, added up for every slice that the audit tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from regretlab.rounds.keys import Groups

SUMS = ("rounds", "weight", "weight_w2", "inverse", "inverse_squares")
SLICE = ("policy_id", "dimension", "slice")
EVERY_ACTION = -1
DIMENSIONS = pl.Enum(["action", "window", "segment", "context", "feature"])
_COLUMNS = {"window": "window_id", "segment": "segment_id", "context": "context_id"}


@dataclass(frozen=True)
class Plays:
    """Each frame has a policy_id, and SUMS over rounds with a propensity. Actions are action_id."""

    timed: pl.DataFrame  # by window_id, segment_id, action and propensity_tenths
    by_context: pl.DataFrame  # and action
    by_bin: pl.DataFrame | None = None  # and action; with `choices` if rows list their offers
    # The `weight` of the rounds that offered each action, by window, segment, context, offer_size.
    offered: pl.DataFrame | None = None
    are_single_draws: bool = True  # slates and quotas fit their propensities more closely

    def outside(self, policy_id: int, windows: list[int]) -> "Plays":
        """One policy's other windows, as far as the sums tell windows apart."""
        kept = (pl.col("policy_id") == policy_id) & ~pl.col("window_id").is_in(windows)
        offered = None if self.offered is None else self.offered.filter(kept)
        timed, by_context = self.timed.filter(kept), self.by_context.clear()
        return replace(self, timed=timed, by_context=by_context, by_bin=None, offered=offered)

    def by_action(self) -> pl.DataFrame:
        """One row for each SLICE and action played in it."""
        parts = [_sliced(self.timed, name, "action_id") for name in self._dimensions]
        if self._has_contexts:
            parts.append(_keyed(self.by_context, "context", pl.col("context_id"), "action_id"))
        if self.by_bin is not None:
            parts.append(_keyed(self.by_bin, "feature", pl.col("bin_id"), "action_id"))
        return pl.concat(parts)

    def by_tenths(self) -> pl.DataFrame:
        return pl.concat(_sliced(self.timed, one, "propensity_tenths") for one in self._dimensions)

    def on_offer(self) -> pl.DataFrame | None:
        """By SLICE and action, or EVERY_ACTION, the weight `offered`. None if offers do not vary.

        Offers are not counted by the bins of features, so there it is only what the rows listed,
        or else the most that the longest offer allows.
        """
        if self.offered is None:
            return None
        names = [*self._dimensions, *["context"] * self._has_contexts]
        each = pl.concat(_sliced(self.offered, one, "action_id", ("weight",)) for one in names)
        every = each.group_by(SLICE).agg(pl.col("weight").sum())
        if self.by_bin is not None:
            longest = self.offered["offer_size"].max()
            listed = "choices" in self.by_bin.columns
            choices = pl.col("choices") if listed else pl.col("weight") * longest
            bins = self.by_bin.group_by("policy_id", "bin_id").agg(weight=choices.sum())
            every = pl.concat([every, _keyed(bins, "feature", pl.col("bin_id"), sums=["weight"])])
        every = every.with_columns(action_id=pl.lit(EVERY_ACTION, pl.Int32))
        return pl.concat([each, every], how="diagonal").rename({"weight": "offered"})

    @property
    def _dimensions(self) -> list[str]:
        """One that has a single value would only repeat the whole."""
        varied = (one for one in ("window", "segment") if self.timed[_COLUMNS[one]].n_unique() > 1)
        return ["action", *varied]

    @property
    def _has_contexts(self) -> bool:
        ids = self.by_context["context_id"]
        return ids.min() != ids.max()


def totals_by(frame: pl.DataFrame, keys: Sequence[str], sums: Sequence[str]) -> pl.DataFrame:
    """Ids are dense, so counting by them is several times quicker than `group_by`."""
    groups = Groups([frame[key].to_physical().to_numpy() for key in keys], len(frame))
    added = {name: groups.sum(frame[name].to_numpy()) for name in sums}
    return frame.select(keys)[groups.rows].with_columns(**added)


def _sliced(
    frame: pl.DataFrame, dimension: str, key: str, sums: tuple[str, ...] = SUMS
) -> pl.DataFrame:
    by = [_COLUMNS[dimension]] if dimension in _COLUMNS else []
    totals = totals_by(frame, ["policy_id", *by, key], sums)
    return _keyed(totals, dimension, pl.col(by) if by else pl.lit(0), key, sums=list(sums))


def _keyed(
    totals: pl.DataFrame, dimension: str, ids: pl.Expr, *keys: str, sums: list[str] | None = None
) -> pl.DataFrame:
    return totals.select(
        pl.col("policy_id").cast(pl.Int32),
        pl.lit(dimension, DIMENSIONS).alias("dimension"),
        ids.cast(pl.Int32).alias("slice"),
        *(pl.col(key).cast(pl.Int32) for key in keys),
        pl.col(sums or SUMS).cast(pl.Float64),
    )
