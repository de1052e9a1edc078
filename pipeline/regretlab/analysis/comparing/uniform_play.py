"""What uniform play would have earned in each stratum, which can bridge two stretches of time."""

from dataclasses import replace

import polars as pl

from regretlab.analysis.comparing.grouping import Rows
from regretlab.scan.aggregates import STRATUM, with_offer_labels, within_context
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

# The sums under weights of 1 / propensity, by the plain sum that each stands for.
_AS_UNIFORM = {
    "rounds": "rounds",
    "inverse": "weight",
    "inverse_squares": "weight_w2",
    "reward_inverse": "reward_sum",
    "reward_inverse_squares": "reward_sum_w2",
    "reward_squares_inverse_squares": "reward_squares_w2",
}
_WIDEST = Aggregate((*STRATUM, "best_offer"), tuple(_AS_UNIFORM), ("has_propensity",))


@step(reads=[*_WIDEST.reads, "compare/stratum_columns"], makes={"uniform_strata": "work"})
def keep_uniform_play(db: Database, settings: Settings, rounds: Rounds) -> None:
    """Only for policies whose propensities passed their audit."""
    verdicts = db.value("propensity_verdicts")
    sound = [policy for policy, one in verdicts.items() if one.is_sound and one.has_support]
    if sound:
        found = rounds.frame(db, replace(_WIDEST, keys=(*STRATUM, *within_context(settings))))
        found = with_offer_labels(db, found.filter(pl.col("policy_id").is_in(sound)))
        db.store("uniform_strata", found.rename(_AS_UNIFORM).cast({"rounds": pl.Float64}))
    else:
        db.store("uniform_strata", db.arrow("compare/stratum_columns"))


def uniform_sums(frame: pl.DataFrame, rows: Rows) -> dict[str, Floats] | None:
    return None if frame.is_empty() else rows.summed(frame, list(_AS_UNIFORM.values()))
