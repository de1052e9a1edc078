"""Design effects from the parsed rounds: a variance with each unit's terms summed first, over that
when they are not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256

import numpy as np
import polars as pl

from regretlab.analysis.comparing.grouping import CountUnits, Entries, Grouping, Rows
from regretlab.analysis.excess_weights import Flags, excess_columns, excess_weights
from regretlab.rounds.blocks import Block, joined
from regretlab.rounds.keys import Column, Join, constant
from regretlab.rounds.storage import Stored, write_blocks
from regretlab.rounds.sums import of_metric
from regretlab.rounds.totals import Lookup, View
from regretlab.rounds.units import products_by_unit
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.settings import Settings
from regretlab.stats.adjustment import SUMS
from regretlab.stats.arrays import Floats, each_column
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Groups
from regretlab.stats.returning_units import FEWEST_UNITS, UnitRows, with_units
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.once import Once

POLICY, SEGMENT, HABIT = ("policy_id",), ("policy_id", "segment_id"), ("policy_id", "action_id")
_INVERSE = "inverse_propensity"
_SUMS = ("weight", "weight_w2", *(name for names in SUMS.values() for name in names))
_COLUMNS = ("gap", "window_id", "followed", "held_out", "plays_top_score")
READS = (*Aggregate(_COLUMNS, ()).reads, "kept_rules")


@dataclass(frozen=True)
class UnitsInRounds:
    db: Database
    settings: Settings
    rounds: Rounds

    def counter(self, rows: Rows) -> CountUnits:
        """For comparisons, which make two passes for each way of grouping the rows."""
        keys = rows.keys.drop("version")
        if "best_action" in keys:
            labels = self.db.frame("offered_labels").select(
                best_action="action", best_offer="offered_id"
            )
            keys = keys.join(labels, "best_action", "left", maintain_order="left")
            keys = keys.drop("best_action")
        # Counted from 1, since a key that is missing must match too.
        numbers = {"row": np.arange(len(keys), dtype=np.int32)}
        row_of = Join([key.fill_null(-1).cast(int).to_numpy() + 1 for key in keys], numbers)

        def placed(view: View) -> Block:
            slots = row_of.slots([view[name].astype(np.intp) + 1 for name in keys.columns])
            row = row_of.value("row", slots)
            assert row.min() >= 0, "A round has no stratum."
            return view.block.without(*keys.columns).plus(row=row)

        parts = self.rounds.by_unit(self.db, [*keys.columns, *SUMS], placed)
        path = self.db.value("output").scratch / "rounds_by_unit"
        return _Counter(write_blocks(path, (("units", part) for part in parts)))

    def rounds_per_unit(self) -> float:
        """How many effective rounds the unit of a typical round has with its policy."""
        found = self._products([POLICY], POLICY, lambda view: view.terms(["weight"]))
        return float(found[0].sum().select(_ratio("weight")).item()) if found else 1.0

    def of_inverses(self) -> dict[int, float]:
        """By policy, of the sums of 1 / propensity, where units keep their action."""

        def terms(view: View) -> dict[str, Column]:
            return view.terms(["inverse", *["weight"] * (not self.settings.has_offers)])

        # Two independent rounds agree once for each action that both offer. Where offers vary,
        # that may be none.
        scopes = [HABIT] if self.settings.has_offers else [HABIT, POLICY]
        habits, *whole = self._products(scopes, (*HABIT, _INVERSE), terms, ("has_propensity",))
        sums, together = habits.group_by(POLICY).sum(), pl.col("inverse by unit")
        for units in whole:
            pairs = pl.col("weight by unit") - pl.col("weight by round")
            chance = units.select(*POLICY, chance=pairs * pl.col("inverse") / pl.col("weight"))
            sums, together = sums.join(chance, POLICY), together - pl.col("chance")
        return dict(sums.select(*POLICY, (together / pl.col("inverse by round")).clip(1)).rows())

    def of_rules(self) -> dict[tuple[int, int | None], float]:
        """By policy, and by policy and segment: of the gain or of the importance weights."""
        kept_rules = Lookup(self.db.arrays("kept_rules"), ["rule_id"])

        def terms(view: View) -> dict[str, Column]:
            baseline = kept_rules.column("baseline", view)
            counted = np.logical_and(view["advised"], ~np.isnan(baseline))
            weight = view.terms(["weight"])["weight"] * counted
            excess = weight * (view["followed"] * view[_INVERSE] - 1)
            gain = excess * (view["reward"] - np.nan_to_num(baseline))
            return {"rounds": counted, "weight": weight, "excess": excess, "gain": gain}

        def about_mean(over: str) -> pl.Expr:
            mean = pl.col("gain") / pl.col("weight")
            gain, both, weight = (pl.col(f"{one} {over}") for one in ("gain", "both", "weight"))
            return gain - 2 * mean * both + mean**2 * weight

        columns = (*SEGMENT, "rule_id", "advised", "followed", "reward", _INVERSE)
        where = ("held_out", "has_propensity")
        both = {"both": ("gain", "weight")}
        effect = _effect(about_mean("by unit") / about_mean("by round"), _ratio("excess"))
        return {
            (row["policy_id"], row.get("segment_id")): row["effect"]
            for sums in self._products([POLICY, SEGMENT], columns, terms, where, both)
            for row in sums.filter(pl.col("rounds") > 0).with_columns(effect=effect).to_dicts()
        }

    def of_candidates(
        self, flags: Flags, outcomes: Sequence[str], actions: int | None
    ) -> dict[int, Row]:
        """By policy: of each candidate's importance weights, and of its gain in each outcome."""
        totals = {name: of_metric(name, ["reward_sum"])["reward_sum"] for name in outcomes[1:]}
        totals["reward"] = "reward_sum"
        sums = self.rounds.total(self.db, Aggregate(POLICY, ("weight", *totals.values())))
        by_policy = {name: sums[total] / sums["weight"] for name, total in totals.items()}
        means = Lookup(by_policy | {"policy_id": sums["policy_id"]}, POLICY)
        kept_rules = self.db.arrays("kept_rules")["rule_id"] if "rules" in flags else np.empty(0)

        def terms(view: View) -> dict[str, Column]:
            centred = {name: view[name] - means.column(name, view) for name in outcomes}
            found = excess_weights(view, flags, centred, kept_rules, actions)
            return found | {"rounds": constant(1, len(view.block))}

        names = [f"{key}_{name}" for key in flags for name in ("excess", *outcomes)]
        columns = (*POLICY, *outcomes, *excess_columns(flags, actions))
        (found,) = self._products([POLICY], columns, terms)
        effects = found.select(*POLICY, **{name: _effect(_ratio(name)) for name in names})
        return {row["policy_id"]: row for row in effects.to_dicts()}

    def _products(
        self,
        scopes: Sequence[Sequence[str]],
        columns: Sequence[str],
        terms: Callable[[View], dict[str, Column]],
        where: Sequence[str] = (),
        pairs: Mapping[str, tuple[str, str]] = {},
    ) -> list[pl.DataFrame]:
        """For each scope, `products_by_unit` over the rounds with all flags `where`, if any has."""

        def products(view: View) -> list[Block]:
            own = terms(view)
            return [products_by_unit(view.block, scope, own, pairs) for scope in scopes]

        parts = list(self.rounds.by_unit(self.db, columns, products, where))
        return [
            pl.DataFrame(dict(joined(own).columns)).group_by(scope).sum()
            for scope, own in zip(scopes, zip(*parts, strict=True), strict=False)
        ]


def _ratio(term: str) -> pl.Expr:
    return pl.col(f"{term} by unit") / pl.col(f"{term} by round")


def _effect(*ratios: pl.Expr) -> pl.Expr:
    largest = pl.max_horizontal(1.0, *(one.fill_nan(None) for one in ratios))
    return pl.when(pl.col("units") < FEWEST_UNITS).then(_ratio("rounds")).otherwise(largest)


@dataclass(frozen=True)
class _Counter:
    """Several comparisons group the rows alike, as those of each metric do."""

    parts: Sequence[Stored]
    once: Once = field(default_factory=Once)

    def __call__(self, _: Grouping, __: Columns, entries: Entries) -> Groups:
        own = entries.groups
        key = sha256(entries.entry_of_row.tobytes()).digest(), own.group.tobytes()
        counted, effects = self.once(key, partial(self._measured, entries))
        return replace(own, sums={**own.sums, **counted}, effects=effects)

    def _measured(self, entries: Entries) -> tuple[dict[str, Floats], Mapping[str, Floats]]:
        found = with_units(entries.groups, lambda: (_rows(one, entries) for one in self.parts))
        return {name: found.sums[name] for name in ("units", "unit_variance")}, found.effects


def _rows(stored: Stored, entries: Entries) -> UnitRows:
    part = stored.read()
    part = part.plus(row=entries.entry_of_row.take(part["row"]))
    part = part.where(part["row"] >= 0)
    terms = each_column(lambda one: np.ascontiguousarray(one, float), View(part, {}).terms(_SUMS))
    return UnitRows(part["row"], part["unit"], terms)
