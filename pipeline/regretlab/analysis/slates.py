"""What only slates have: sums by position, and rows that vary together."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from regretlab.analysis.comparing.grouping import Entries, Grouping, Rows
from regretlab.analysis.excess_weights import Flags, excess_columns, excess_weights
from regretlab.analysis.suggestion import HELD_OUT_TRIALS
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column
from regretlab.rounds.slates import Slates
from regretlab.rounds.totals import Lookup, View, added_up
from regretlab.scan.passes import Aggregate, as_frame
from regretlab.scan.slates.passes import SlateRounds
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats, sum_by
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Groups
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

BY_POSITION = Aggregate(
    ("policy_id", "context_id", "position"),
    ("rounds", "weight", "reward_sum", "regret", "order_regret"),
)
BY_ITEM = Aggregate(
    ("pair_id", "position", "item_band"), ("rounds", "weight", "reward_sum", "reward_squares_w2")
)
BY_PLACED_ITEM = Aggregate(("pair_id", "position"), ("rounds", "weight", "reward_sum"))
NEGLIGIBLE_COMPETITION = 0.01  # as a share of the variance of rewards
COMPETITION_Z = 3.5
NEGLIGIBLE_GAPS = 0.01  # as a share of the rows
_BY_ROW = " by row"


@step(reads=BY_POSITION.reads, makes={"position_totals": "temp", "item_totals": "temp"})
def add_up_positions(db: Database, settings: Settings) -> None:
    """Both are empty without slates. Under scores, an item is told apart by its score too."""
    for name, wanted in (("position_totals", BY_POSITION), ("item_totals", BY_ITEM)):
        found = as_frame(added_up([], wanted.keys, wanted.sums))
        db.store(name, db.value("rounds").frame(db, wanted) if settings.slate else found)


@step(reads=["position_totals", *BY_POSITION.reads])
def slate_effects(db: Database, rounds: SlateRounds) -> dict[str, Column]:
    """By policy id, the design effects of rows that share a slate."""
    totals = db.arrays("position_totals")
    means = {
        "reward": totals["reward_sum"] / totals["weight"],
        "gap": totals["regret"] / totals["weight"],
    }
    usual = Lookup({name: totals[name] for name in BY_POSITION.keys} | means, BY_POSITION.keys)

    def squares(view: View) -> pl.DataFrame:
        weight = view.terms(["weight"])["weight"]
        residuals = {name: weight * (view[name] - usual.column(name, view)) for name in means}
        return slate_squares(view.block, residuals | {"unit_size": weight})

    return design_effects(rounds.each(db, BY_POSITION.columns, squares))


def count_slates(
    by_policy: Mapping[str, Floats], rows: Rows, _: Grouping, __: Columns, entries: Entries
) -> Groups:
    """A group has the design effects of its policies, in proportion to their rounds."""
    own, kept = entries.groups, np.flatnonzero(entries.entry_of_row >= 0)
    group, rounds = own.group[entries.entry_of_row[kept]], rows.sums["rounds"][kept]
    policy = rows.keys["policy_id"].to_numpy()[kept]
    effects = {
        name: sum_by(group, rounds * effect[policy]) / sum_by(group, rounds)
        for name, effect in by_policy.items()
    }
    size = effects["unit_size"][own.group]
    counted = {
        "units": np.maximum(own.sums["rounds"] / size, 1),
        "unit_variance": own.sums["weight_w2"] * size,
    }
    return replace(
        own, sums={**own.sums, **counted}, effects=effects | {"mix": effects["unit_size"]}
    )


@step(reads=[*BY_PLACED_ITEM.reads, "position_totals"])
def slate_doubt(db: Database, rounds: SlateRounds) -> str | None:
    """Why propensities of their kind can prove nothing on this log, if they cannot."""
    if rounds.kind == "conditional":
        return _gaps(db, rounds)
    return _competition(db, rounds) if rounds.kind else None


def _gaps(db: Database, rounds: SlateRounds) -> str | None:
    """A position that no slate has is no gap, since it may hold an advert or a heading."""
    totals = db.arrays("position_totals")
    in_use, rows = np.unique(totals["position"]), totals["rounds"].sum()

    def count_late(view: View) -> int:
        return int(np.count_nonzero(view["position"] != in_use.take(Slates(view.block).places())))

    if (late := sum(rounds.each(db, ["position"], count_late))) <= NEGLIGIBLE_GAPS * rows:
        return None
    return (
        f"{late / rows:.0%} of the rows follow a position that their slate lacks. A"
        " conditional propensity needs all the earlier items, so nothing is proven. Log every"
        " position, and let `where` cut only the end of a slate. If none is missing, number each"
        " slate's positions without gaps."
    )


def _competition(db: Database, rounds: SlateRounds) -> str | None:
    totals, keys = rounds.total(db, BY_PLACED_ITEM), BY_PLACED_ITEM.keys
    usual = Lookup(totals.plus(mean=totals["reward_sum"] / totals["weight"]).columns, keys)

    def residuals(view: View) -> tuple[Block, Column]:
        weight = view.terms(["weight"])["weight"]
        return view.block, weight * (view["reward"] - usual.column("mean", view))

    if not items_compete(rounds.each(db, keys, residuals)):
        return None
    return (
        "A reward on one item makes one on the others of its slate rarer, as when users stop at"
        " their first click. Marginal propensities cannot allow for that, so nothing is proven."
        " Log each item's propensity given the earlier positions."
    )


def items_compete(parts: Iterable[tuple[Block, Column]]) -> bool:
    """Whether the rows' residuals clearly pull against each other within slates."""
    together = squares = alone = 0.0
    for block, residual in parts:
        slates = Slates(block)
        own = slates.reduce(np.add, residual**2)
        products = slates.reduce(np.add, residual) ** 2 - own
        together += products.sum()
        squares += products @ products
        alone += own.sum()
    return bool(together < -NEGLIGIBLE_COMPETITION * alone - COMPETITION_Z * np.sqrt(squares))


def trial_effects(db: Database, settings: Settings, flags: Flags) -> dict[int, Row]:
    """By policy id, of each candidate's importance weights and of its gain in each outcome."""
    outcomes = ["reward", *settings.metric_keys.values()]
    kept_rules = db.arrays("kept_rules")["rule_id"] if "rules" in flags else np.empty(0)

    def squares(view: View) -> pl.DataFrame:
        centred = {name: view[name] - view[name].mean() for name in outcomes}
        return slate_squares(view.block, excess_weights(view, flags, centred, kept_rules))

    effects = design_effects(db.value("rounds").each(db, excess_columns(flags), squares))
    return dict(enumerate(pl.DataFrame(effects).iter_rows(named=True)))


@step(reads=[*HELD_OUT_TRIALS.reads, "kept_rules"])
def slate_rule_effects(db: Database, settings: Settings) -> dict[int, float]:
    """By policy id, for the gain of the learned rules."""
    rows = trial_effects(db, settings, {"rules": "followed"})
    return {key: max(row["rules_reward"], row["rules_excess"]) for key, row in rows.items()}


def slate_squares(block: Block, terms: Mapping[str, Column]) -> pl.DataFrame:
    """By policy and term: its own squares, and its products with its sum over the slate."""
    slates, parts = Slates(block), Slates(block, cut_by="policy_id")
    policy, is_mixed = block["policy_id"][parts.firsts], parts.firsts.size > slates.firsts.size
    found = {}
    for name, term in terms.items():
        own = parts.reduce(np.add, term)
        whole = slates.over_all(np.add, term)[parts.firsts] if is_mixed else own
        found[name] = np.bincount(policy, own * whole)
        found[name + _BY_ROW] = np.bincount(policy, parts.reduce(np.add, term * term))
    return pl.DataFrame(found).with_row_index("policy_id")


def design_effects(squares: Iterable[pl.DataFrame]) -> dict[str, Column]:
    """By policy id, from `slate_squares`: how much each term's variance grows. At least 1."""
    if not (totals := list(squares)):
        return {}
    sums = pl.concat(totals).group_by("policy_id").sum().sort("policy_id")
    names = (name.removesuffix(_BY_ROW) for name in sums.columns if name.endswith(_BY_ROW))
    return {
        name: (sums[name] / sums[name + _BY_ROW]).fill_nan(1).clip(1).to_numpy() for name in names
    }
