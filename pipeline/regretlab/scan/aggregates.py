"""The aggregates that SQL reads: one for each question, with just the keys that it needs."""

from collections.abc import Callable
from typing import Literal

import polars as pl

from regretlab.rounds.blocks import Block
from regretlab.rounds.sums import COUNTS, GAP_SUMS, IMPORTANCE_SUMS, REWARD_SUMS
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import Storage, step

GROUP = ("policy_id", "segment_id")
STRATUM = ("window_id", *GROUP, "version", "context_id")
LABELS = {"best_offer": "best_action", "offered_id": "action"}
JOINS: dict[str, Literal["left", "inner"]] = {"best_offer": "left", "offered_id": "inner"}

PAIR_WINDOWS = Aggregate(("window_id", "supplied_version", "pair_id"), ("rounds", *REWARD_SUMS))


@step(reads=PAIR_WINDOWS.reads, stage="Testing rewards over time")
def pair_windows(db: Database, settings: Settings, rounds: Rounds) -> Block:
    """For drift, and for the coarser aggregates that need no policy."""
    scores = ("mu_sum", "best_reward") if settings.scores else ()
    return rounds.total(db, Aggregate(PAIR_WINDOWS.keys, PAIR_WINDOWS.sums + scores))


def table(
    name: str,
    keys: tuple[str, ...],
    sums: tuple[str, ...] | Callable[[Settings], tuple[str, ...]],
    *,
    where: tuple[str, ...] = (),
    storage: Storage = "temp",
    of_pair_windows: bool = False,
    by_stratum: bool = False,
) -> None:
    """Declare an aggregate as a table."""
    widest = Aggregate(
        (*keys, *("best_offer",) * by_stratum), () if callable(sums) else sums, where
    )

    @step(name=f"add_up_{name}", reads=widest.reads, makes={name: storage})
    def add_up(db: Database, settings: Settings, rounds: Rounds) -> None:
        own = sums(settings) if callable(sums) else sums
        aggregate = Aggregate((*keys, *(within_context(settings) * by_stratum)), own, where)
        found = rounds.frame(db, aggregate, db.value("pair_windows") if of_pair_windows else None)
        db.store(name, with_offer_labels(db, found))


def with_offer_labels(db: Database, total: pl.DataFrame) -> pl.DataFrame:
    """Each action on offer is given by its label."""
    for key in LABELS.keys() & total.columns:
        labels = db.frame("offered_labels").rename({"offered_id": key, "action": LABELS[key]})
        total = total.with_columns(pl.col(key).cast(labels[key].dtype))
        total = total.join(labels, key, JOINS[key], maintain_order="left").drop(key)
    return total


def within_context(settings: Settings) -> tuple[str, ...]:
    """Under scores each policy's own model names the best action, so that tells no rounds alike."""
    by_offer = settings.has_offers and not settings.scores
    return ("best_offer",) * by_offer + ("level",) * bool(settings.feature)


# Traffic.
table("group_windows", ("window_id", *GROUP, "has_propensity"), COUNTS)
table("context_windows", ("window_id", "context_id"), COUNTS, of_pair_windows=True)
table("action_windows", ("window_id", "action_id"), ("rounds",), of_pair_windows=True)
table("offered_counts", ("slice_id", *GROUP, "context_id", "offer_size", "offered_id"), COUNTS)

# Estimates.
table("pair_totals", ("version", "pair_id"), ("rounds", *REWARD_SUMS))
table("observed_totals", ("period", "pair_id"), ("weight", "reward_sum"), of_pair_windows=True)
table("noise_totals", GROUP, ("noise_floor",))
table("pair_strata", (*STRATUM, "pair_id", "best_pair_id"), COUNTS[1:], by_stratum=True)

# Regret and comparisons.
table("strata", STRATUM, ("rounds", *REWARD_SUMS, *GAP_SUMS), storage="work", by_stratum=True)
table("action_totals", ("policy_id", "pair_id"), (*COUNTS, "reward_sum", "mu_sum", "regret"))
table("best_offer_totals", ("version", "context_id", "best_offer"), ("weight",))
table(
    "regretted_offers",
    ("policy_id", "pair_id", "best_offer"),
    ("rounds", "weight", "regret"),
    where=("has_regret",),
)
table("best_observed", ("policy_id",), ("best_observed_reward",))
table("band_totals", ("window_id", "action_id", "score_band"), (*REWARD_SUMS, "mu_sum"))

# Other policies.
table(
    "held_out_plays",
    ("policy_id", "rule_id", "action_id"),
    ("weight",),
    where=("held_out", "has_propensity"),
)
table("evaluated_pairs", (*GROUP, "version", "pair_id"), ("rounds", *REWARD_SUMS, *IMPORTANCE_SUMS))
