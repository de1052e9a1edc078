"""The columns that a round gets after it is parsed: from its others, or from a small table."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from regretlab.rounds.keys import Column, constant, is_constant, take
from regretlab.rounds.totals import Derive, FirstOnOffer, Lookup, View
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

JUST_UNDER_TEN = 9.99999  # so that a 32-bit 0.1 does not exceed a tenth


@dataclass(frozen=True)
class Joined:
    """The columns `gives` of the table's row that matches a round in `on`."""

    table: str
    on: tuple[str, ...]
    gives: tuple[str, ...]

    def load(self, db: Database, settings: Settings) -> Lookup:
        columns = (*self.on, *self.gives)
        return Lookup(_arrays(db, "aggregate/lookup", table=self.table, columns=columns), self.on)


class Ranked(Joined):
    """Of the matching rows, that of the least `rank` whose `action` was on offer."""

    def load(self, db: Database, settings: Settings) -> Lookup:
        if settings.has_offers:
            return FirstOnOffer(self.rows(db), self.on, f"{self.table}_row")
        return Lookup(self.rows(db), self.on)

    def rows(self, db: Database) -> dict[str, Column]:
        return _arrays(db, "aggregate/ranking", ranked=self)


@dataclass(frozen=True)
class Computed:
    needs: tuple[str, ...]
    derive: Derive


def _no_propensity(view: View) -> Column:
    if "has_propensity" in view.block.columns:
        raise LookupError("These rounds were merged without that sum. Add it to `sums_over`.")
    return constant(0.0, len(view.block))


def _has_propensity(view: View) -> Column:
    usable = view["propensity"] > 0
    return constant(usable[0], usable.size) if usable.size and usable.all() else usable


def _inverse_propensity(view: View) -> Column:
    usable, logged = view["has_propensity"], view["propensity"]
    if is_constant(usable) and usable[0]:
        return 1 / logged
    return np.divide(1, logged, out=np.zeros(logged.size), where=logged > 0)


def _propensity_tenths(view: View) -> Column:
    """How many tenths the propensity exceeds, so 5 and more mark a policy's favourite."""
    return (view["propensity"] * JUST_UNDER_TEN).astype(np.int8)


def _offer_size(view: View) -> Column:
    sizes = view.offers.sizes
    return take(sizes, view["offer"]) if "offer" in view.block.columns else sizes


def _is_earlier(view: View) -> Column:
    later = view["held_out"]
    return constant(not later[0], later.size) if is_constant(later) else ~later


COMPUTED = {
    "propensity": Computed((), _no_propensity),
    "has_propensity": Computed(("propensity",), _has_propensity),
    "inverse_propensity": Computed(("has_propensity",), _inverse_propensity),
    "propensity_tenths": Computed(("propensity",), _propensity_tenths),
    "offer_size": Computed((), _offer_size),
    "gap": Computed(("mu", "mu_star"), lambda view: view["mu_star"] - view["mu"]),
    "is_optimal": Computed(("gap",), lambda view: view["gap"] == 0),
    "has_regret": Computed(("gap",), lambda view: view.terms(["regret"])["regret"] > 0),
    "rule_id": Computed(("context_id",), lambda view: view["context_id"]),  # without --feature
    "is_earlier": Computed(("held_out",), _is_earlier),
    "followed": Computed(("choice", "action_id"), lambda view: view["choice"] == view["action_id"]),
    "plays_favourite": Computed(("propensity",), lambda view: view["propensity_tenths"] >= 5),
    "plays_top_score": Computed(
        ("played_offer",), lambda view: view["played_offer"] == view["best_offer"]
    ),
}
OF_A_ROUND = {name: one.derive for name, one in COMPUTED.items()}

UNLISTED = Ranked("unlisted_actions", ("version", "context_id"), ("lacks_mu",))
ADVICE = Ranked("advice", ("rule_id",), ("choice", "advised"))
JOINS = (
    Joined("group_keys", ("group_code",), ("policy_id", "segment_id")),
    Joined("pair_keys", ("context_code", "action_code"), ("pair_id",)),
    Joined("slice_keys", ("slice_code",), ("slice_id",)),
    Joined("raw_slices", ("slice_code",), ("in_period",)),
    Joined("pairs", ("pair_id",), ("context_id", "action_id")),
    Joined("slices", ("slice_id",), ("window_id", "supplied_version")),
    Joined("versioned_slices", ("slice_id",), ("version",)),
    Joined("window_periods", ("window_id",), ("period",)),
    Joined("held_out_windows", ("window_id",), ("held_out", "is_recent", "age")),
    Joined("means", ("version", "pair_id"), ("mu", "has_mu")),
    Joined("noise_gaps", ("version", "pair_id"), ("noise_gap",)),
    Joined("offered_pairs", ("pair_id",), ("played_offer",)),
    Ranked("ranked_means", ("version", "context_id"), ("mu_star", "best_pair_id", "best_offer")),
    Ranked("ranked_observed_means", ("period", "context_id"), ("best_observed",)),
    ADVICE,
    UNLISTED,
)
GIVEN_BY = {name: join for join in JOINS for name in join.gives}


def joins_for(names: Iterable[str], own: Collection[str] = ()) -> list[Joined]:
    """All that those columns need, for rounds that have the columns `own`."""

    def walk(name: str) -> Iterator[Joined]:
        if name not in own:
            join = GIVEN_BY.get(name)
            for other in join.on if join else COMPUTED[name].needs if name in COMPUTED else ():
                yield from walk(other)
            yield from [join] if join else []

    return list(dict.fromkeys(join for name in names for join in walk(name)))


def derivations(lookups: dict[Joined, Lookup]) -> dict[str, Derive]:
    return OF_A_ROUND | {
        name: partial(lookup.column, name)
        for join, lookup in lookups.items()
        for name in join.gives
    }


def _arrays(db: Database, query: str, **values: object) -> dict[str, Column]:
    table = db.arrow(query, **values)
    return {
        name: (column.fill_null(-1) if pa.types.is_integer(column.type) else column).to_numpy()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
