"""The suggested policy: a ranking of the actions for each rule, from the earlier rounds alone."""

from functools import cache, partial

import numpy as np
import polars as pl

from regretlab.analysis.propensity_audit import Verdict
from regretlab.domain.learned import Learned
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.settings import Settings
from regretlab.stats.action_values import action_values, baselines
from regretlab.stats.headroom import Trial
from regretlab.stats.importance import Sums
from regretlab.stats.rule_keeping import Evidence, favoured_rules, rough_favourites
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

_MOST_TURNOVER = 0.75
_RULE_ID = {"rule_id": pl.Int32()}
_SUMS, _EARLIER = ("rounds", *Sums.names()), ("is_earlier", "has_propensity")
_TRIAL = ("rule_id", "advised", "followed")
EARLIER_PAIRS = Aggregate(("rule_id", "action_id"), _SUMS, _EARLIER)
RECENT_PAIRS = Aggregate(("policy_id", *EARLIER_PAIRS.keys), _SUMS, ("is_recent", "has_propensity"))
EARLIER_TRIALS = Aggregate(("policy_id", "is_recent", *_TRIAL), _SUMS, _EARLIER)
HELD_OUT_TRIALS = Aggregate(
    ("policy_id", "segment_id", *_TRIAL), _SUMS, ("held_out", "has_propensity")
)


def sums_of(frame: pl.DataFrame) -> Sums:
    return Sums(*(frame[name].to_numpy() for name in Sums.names()))


def by_policy(frame: pl.DataFrame) -> dict[int, pl.DataFrame]:
    return {key: part for (key,), part in frame.partition_by("policy_id", as_dict=True).items()}


def trial_of(frame: pl.DataFrame) -> Trial:
    """From trials that have been given a baseline."""
    columns = {name: frame[name].to_numpy() for name in ("advised", "followed", "baseline")}
    return Trial(frame["rule_id"].to_numpy(), sums=sums_of(frame), **columns)


@step(makes={"learned_rules": "temp"})
def list_learned_rules(db: Database, learned: Learned) -> None:
    rows = [(index, rule.name, rule.sql) for index, rule in enumerate(learned.rules)]
    schema = _RULE_ID | {"context": pl.String(), "rule": pl.String()}
    db.store("learned_rules", pl.DataFrame(rows, schema, orient="row"))


@step(reads=EARLIER_PAIRS.reads)
def earlier_pairs(db: Database, rounds: Rounds) -> pl.DataFrame:
    return rounds.frame(db, EARLIER_PAIRS)


@step(reads=["actions"])
def earlier_rankings(
    db: Database, settings: Settings, learned: Learned, held_out_from: int | None
) -> pl.DataFrame:
    if settings.feature or held_out_from is None:
        rules = learned.rules if settings.feature else ()
        rows = [(index, list(rule.ranking)) for index, rule in enumerate(rules)]
        schema = _RULE_ID | {"ranking": pl.List(pl.String())}
        return pl.DataFrame(rows, schema, orient="row")
    pairs: pl.DataFrame = db.value("earlier_pairs")
    pairs = pairs.join(db.frame("actions"), "action_id", maintain_order="left")
    bounds = settings.reward_bounds
    rule, action = pairs["rule_id"].to_numpy(), pairs["action_id"].to_numpy()
    pairs = pairs.with_columns(value=action_values(rule, action, sums_of(pairs), bounds))
    pairs = pairs.sort("value", "weight", descending=True, maintain_order=True)
    return pairs.group_by("rule_id").agg(ranking="action")


@step(reads=["headroom/turnover"])
def turnover(db: Database, held_out_from: int | None) -> float:
    """The share of the latest plays that went to actions which learning never saw."""
    return 0.0 if held_out_from is None else float(db.row("headroom/turnover")["unseen"])


@step(reads=["gone_actions"], makes={"rankings": "temp"})
def rank_actions(db: Database, earlier_rankings: pl.DataFrame, turnover: float) -> None:
    """Only actions that are still on offer. A few survivors must not crowd out all the new ones."""
    gone = db.frame("gone_actions")["action"].implode()
    live = pl.col("ranking").list.filter(~pl.element().is_in(gone))
    rankings = earlier_rankings.with_columns(live)
    db.store("rankings", rankings.clear() if turnover > _MOST_TURNOVER else rankings)


@step(
    reads=[*EARLIER_TRIALS.reads, *RECENT_PAIRS.reads, "gone_actions", "actions"],
    makes={"kept_rules": "temp"},
)
def keep_rules(
    db: Database,
    settings: Settings,
    rounds: Rounds,
    propensity_verdicts: dict[int, Verdict],
    random_policies: set[int],
    turnover: float,
) -> None:
    """A rule stays if the earlier rounds favour it over some policy. Elsewhere nothing changes."""
    earlier = rounds.frame(db, EARLIER_TRIALS) if propensity_verdicts else pl.DataFrame()
    kept = pl.DataFrame(schema=_RULE_ID | {"baseline": pl.Float64()})
    if not earlier.is_empty():
        rule = earlier["rule_id"].to_numpy()
        earlier = earlier.with_columns(baseline=baselines(rule, sums_of(earlier)))
        own = by_policy(earlier)
        sound = {key: one for key, one in own.items() if not propensity_verdicts[key].problem}
        judges = {key: one for key, one in sound.items() if (one["max_inverse"] > 1).any()}
        rehearsed = cache(lambda: earlier.clear() if settings.feature else _rehearsed(db, earlier))

        def rehearse(policy_id: int) -> Trial:
            return trial_of(rehearsed().filter(policy_id=policy_id))

        # Where every policy fails its audit, the rules are still measured, but not published.
        favoured = np.full(rule.max() + 1, not sound)
        for key, one in judges.items():
            trials = trial_of(one), trial_of(one.filter("is_recent")), partial(rehearse, key)
            evidence = Evidence(*trials, turnover, key in random_policies)
            found = favoured_rules(evidence, settings.reward_bounds)
            favoured[: found.size] |= found
        kept = earlier.filter(favoured[rule], "advised").select(*kept.columns).unique("rule_id")
    db.store("kept_rules", kept)


def _rehearsed(db: Database, earlier: pl.DataFrame) -> pl.DataFrame:
    """The recent rounds as trials of the actions that the rounds before them favoured."""
    recent: pl.DataFrame = db.value("rounds").frame(db, RECENT_PAIRS)
    keys, sums = list(EARLIER_PAIRS.keys), [name for name in _SUMS if name != "max_inverse"]
    later = recent.group_by(keys).agg(pl.col(sums).sum())
    older = db.value("earlier_pairs").join(later, keys, "left", maintain_order="left")
    older = older.with_columns(pl.col(one) - pl.col(f"{one}_right").fill_null(0) for one in sums)
    gone = db.frame("gone_actions").join(db.frame("actions"), "action")["action_id"]
    older = older.filter(pl.col("rounds") > 0, pl.col("inverse_squares") > 0)
    older = older.filter(~pl.col("action_id").is_in(gone.implode()))
    if older.is_empty():
        return earlier.clear()
    rule, action = (older[key].to_numpy() for key in keys)
    best = older.filter(rough_favourites(rule, action, sums_of(older)))
    choices = best.select("rule_id", choice="action_id").join(
        earlier.select("rule_id", "baseline").unique("rule_id"), "rule_id"
    )
    followed = pl.col("action_id") == pl.col("choice")
    return recent.join(choices, "rule_id").with_columns(followed=followed, advised=True)
