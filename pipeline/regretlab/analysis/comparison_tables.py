"""Design effects, and the macros with which an analyst makes further comparisons."""

from statistics import NormalDist

import polars as pl

from regretlab.analysis.comparing.grouping import EFFECTS, SLOT
from regretlab.analysis.comparisons import RunComparer
from regretlab.settings import Settings
from regretlab.stats.concurrent import FEWEST_ROUNDS
from regretlab.stats.leads import SHARE_OF_CHANGE, SHARE_OF_REGRET
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

MACROS = ("compare_policies", "compare_periods")


@step(reads=["policies"], makes={"design_effects": "work"})
def keep_design_effects(db: Database, settings: Settings) -> None:
    """Each policy's, over the whole log. A part of the log has none larger, as a rule."""
    if settings.unit or settings.slate:
        run = db.value("run_comparer")
        grouping = run.grouping(["policy_id"])
        groups, slots = run.strata.groups(grouping)
        found = run.grouped(grouping, groups, slots).entries.groups.effects
        effects = pl.DataFrame({"policy_id": groups["policy_id"]} | {n: found[n] for n in EFFECTS})
    else:
        effects = db.frame("policies").select("policy_id", **dict.fromkeys(EFFECTS, pl.lit(1.0)))
    db.store("design_effects", effects)


@step(makes={"partial_windows": "work"})
def keep_partial_windows(db: Database, run_comparer: RunComparer) -> None:
    """Those within which a policy's share of the traffic seems to have changed."""
    slots = run_comparer.strata.slots
    is_partial = ~run_comparer.strata.is_whole & run_comparer.has_times
    db.store("partial_windows", pl.DataFrame({name: slots[name][is_partial] for name in SLOT}))


@step(reads=[f"compare/{name}" for name in MACROS], makes=dict.fromkeys(MACROS, "main"))
def publish_macros(db: Database, settings: Settings, run_comparer: RunComparer) -> None:
    aspects = max(len(run_comparer.strata.aspects), 1)
    for name in MACROS:
        sql = db.sql(
            f"compare/{name}",
            stratum=run_comparer.stratum,
            fewest_rounds=FEWEST_ROUNDS,
            slight=(SHARE_OF_REGRET, SHARE_OF_CHANGE),
            z_strata=-NormalDist().inv_cdf(settings.alpha),
            z_aspects=-NormalDist().inv_cdf(settings.alpha / (2 * aspects)),
        )
        db.connection.execute(sql)
