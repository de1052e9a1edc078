"""Runs the statistics over a plan of comparisons, and returns them as frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from regretlab.analysis.comparing.grouping import EFFECTS, UNWEIGHTED, GroupedRounds
from regretlab.messages.progress import Progress
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.comparison import (
    DRIVERS,
    MATCHED,
    Columns,
    compare,
    compare_mixes,
    versions_differ,
)
from regretlab.stats.estimate_error import EstimateError, reward_noise
from regretlab.stats.groups import Aligned, Groups, Plan, align

Describe = Callable[[Mapping[str, object]], str]


@dataclass(frozen=True)
class Measurer:
    """`plan` is as plans.py makes it. Results have the row of the plan in `comparison`."""

    rounds: GroupedRounds
    plan: pl.DataFrame
    tolerance: float
    alpha: float
    progress: Progress

    def differences(self, describe: Describe) -> pl.DataFrame:
        groups = self.rounds.groups
        effects = {name: groups[name].to_numpy() for name in EFFECTS if name in groups.columns}
        arrays = self._arrays(self.rounds.strata, self.rounds.stratum, effects)
        error = self._estimate_error(arrays)
        found = self._run(
            arrays,
            lambda table: compare(
                table, tolerance=self.tolerance, alpha=self.alpha, estimate_variance=error
            ),
        )
        return _with_named_drivers(found, arrays.strata, describe)

    def different_versions(self) -> pl.Series:
        if self.rounds.versions.is_empty():
            return pl.repeat(False, self.plan.height, eager=True)
        arrays = self._arrays(self.rounds.versions, ["version"], {})
        found = self._run(arrays, lambda table: {"differ": versions_differ(table, self.tolerance)})
        return found["differ"]

    def differing_aspects(self, describe: Describe) -> Iterator[pl.DataFrame]:
        """For each aspect, the comparisons that it does not leave matched."""
        if self.rounds.aspects.is_empty():
            return
        aspects = self.rounds.aspects.sort("kind", "aspect")
        parts = aspects.partition_by("kind", "aspect")
        # Together the aspects get half of α, so that they add little to the false alarms.
        alpha = self.alpha / (2 * len(parts))
        for rows in parts:
            keys = ["kind", "aspect", "context_id", "bin"]
            arrays = self._arrays(rows.drop("list_size"), keys, self._aspect_effects(rows))
            found = self._run(
                arrays, lambda table: compare_mixes(table, tolerance=self.tolerance, alpha=alpha)
            )
            if not found.is_empty():
                named = _with_named_drivers(
                    found.filter(pl.col("status") != MATCHED), arrays.strata, describe
                )
                yield named.with_columns(
                    kind=pl.lit(rows["kind"][0]),
                    aspect=pl.lit(rows["aspect"][0]),
                    p_value=pl.col("p_value") * self.alpha / alpha,
                )

    def _aspect_effects(self, rows: pl.DataFrame) -> dict[str, Floats]:
        """Aspects are not counted by unit, so all the rounds of a unit are taken to be alike."""
        groups, effects = self.rounds.groups, {}
        if "unit_size" in groups.columns:
            effects = dict.fromkeys(("mix", "unit_size"), groups["unit_size"].to_numpy())
        sizes = rows.group_by("group").agg(pl.col("list_size").max())
        if (sizes["list_size"] > 1).any():
            sizes = groups.join(sizes, "group", "left", maintain_order="left")
            effects["list_size"] = sizes["list_size"].fill_null(1).to_numpy()
        return effects

    def _arrays(
        self, rows: pl.DataFrame, keys: Sequence[str], effects: Mapping[str, Floats]
    ) -> "_Arrays":
        strata = rows.select(keys).unique().sort(keys).with_row_index("stratum")
        rows = rows.join(strata, keys, nulls_equal=True).drop(keys).sort("group", "stratum")
        sums = {name: rows[name].to_numpy() for name in rows.columns}
        group, stratum = (sums.pop(name).astype(np.int64) for name in ("group", "stratum"))
        sums = {name: sums[same] for name, same in UNWEIGHTED.items() if same in sums} | sums
        size = self.rounds.groups.height

        a, against_rest = self.plan["a"].to_numpy().astype(np.int64), self.plan["b"].is_null()
        family = np.full(size, -1)
        family[a[against_rest]] = self.plan["family"].filter(against_rest).rle_id()
        groups, joined = Groups(size, group, stratum, sums, effects).with_totals(family)
        b = np.where(against_rest, size + family[a], self.plan["b"].fill_null(0))
        plan = Plan(a, b, against_rest.to_numpy(), self.plan["tests"].to_numpy())
        return _Arrays(groups, plan, strata, rows.select("group", "stratum"), joined)

    def _estimate_error(self, arrays: "_Arrays") -> Callable[[Aligned], Floats] | None:
        if self.rounds.estimate_errors is None:
            return reward_noise if self.rounds.estimated else None
        errors = self.rounds.estimate_errors.join(
            arrays.strata, self.rounds.stratum, nulls_equal=True
        ).join(arrays.entries.with_row_index("entry"), ["group", "stratum"])
        entry, pair, error = (errors[name].to_numpy() for name in ("entry", "mean_id", "error"))
        return EstimateError.of(
            entry, pair, error, arrays.joined, arrays.groups.group.size
        ).variance

    def _run(self, arrays: "_Arrays", measure: Callable[[Aligned], Columns]) -> pl.DataFrame:
        """Leaves out a comparison if one of its groups has no rounds in these arrays."""
        groups, plan = arrays.groups, arrays.plan
        rounds = np.bincount(groups.group, groups.sums["rounds"], groups.size)
        possible = (rounds[plan.a] > 0) & (rounds[plan.b] > rounds[plan.a] * plan.against_rest)
        if not possible.any():
            return pl.DataFrame()
        parts, done = [], 0
        for table in align(groups, plan[possible]):
            if done:  # a plan that takes one turn needs no count
                self.progress("Comparing", done, plan.a.size)
            parts.append(pl.DataFrame(measure(table), nan_to_null=True))
            done += table.plan.a.size
        return pl.concat(parts).with_columns(comparison=np.flatnonzero(possible))


@dataclass(frozen=True)
class _Arrays:
    groups: Groups
    plan: Plan
    strata: pl.DataFrame  # the keys of each stratum
    entries: pl.DataFrame  # the group and stratum of each entry
    joined: Integers


def _with_named_drivers(
    found: pl.DataFrame, strata: pl.DataFrame, describe: Describe
) -> pl.DataFrame:
    """Only the strata that explain a flag are named, since there can be millions."""
    columns = [f"driver_{place}" for place in range(DRIVERS)]
    needed = found.filter(pl.col("status") != MATCHED).select(columns).unpivot()["value"]
    chosen = strata[needed.filter(needed >= 0).unique()]
    names = {row["stratum"]: describe(row) for row in chosen.iter_rows(named=True)}
    return found.with_columns(
        pl.col(columns).replace_strict(names, default=None, return_dtype=pl.String)
    )
