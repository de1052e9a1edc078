"""The suggested policy: a ranking of the actions for each rule, from the earlier rounds alone."""

from concurrent.futures import Future

import numpy as np
import polars as pl

from regretlab.analysis.propensity_audit import Verdict
from regretlab.domain.learned import Learned
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.settings import Settings
from regretlab.stats.action_values import Sums, action_values, baselines
from regretlab.stats.headroom import Trial, favoured_rules
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.machine import meanwhile

MOST_TURNOVER = 0.75
_RULE_ID = {"rule_id": pl.Int32()}
_SUMS, _EARLIER = ("rounds", *Sums.names()), ("is_earlier", "has_propensity")
_TRIAL = ("rule_id", "advised", "followed")
EARLIER_PAIRS = Aggregate(("rule_id", "action_id"), _SUMS, _EARLIER)
EARLIER_TRIALS = Aggregate(("policy_id", "is_recent", *_TRIAL), _SUMS, _EARLIER)
HELD_OUT_TRIALS = Aggregate(
    ("policy_id", "segment_id", *_TRIAL), _SUMS, ("held_out", "has_propensity")
)


def sums_of(frame: pl.DataFrame) -> Sums:
    return Sums(*(frame[name].to_numpy() for name in Sums.names()))


def trial_of(frame: pl.DataFrame) -> Trial:
    """From trials that have been given a baseline."""
    columns = {name: frame[name].to_numpy() for name in ("advised", "followed", "baseline")}
    return Trial(frame["rule_id"].to_numpy(), sums=sums_of(frame), **columns)


@step(makes={"learned_rules": "temp"})
def list_learned_rules(db: Database, learned: Learned) -> None:
    rows = [(index, rule.name, rule.sql) for index, rule in enumerate(learned.rules)]
    schema = _RULE_ID | {"context": pl.String(), "rule": pl.String()}
    db.store("learned_rules", pl.DataFrame(rows, schema, orient="row"))


@step(reads=[*EARLIER_PAIRS.reads, "actions"])
def earlier_rankings(
    db: Database, settings: Settings, rounds: Rounds, learned: Learned, held_out_from: int | None
) -> Future[pl.DataFrame]:
    if settings.feature or held_out_from is None:
        rules = learned.rules if settings.feature else ()
        rows = [(index, list(rule.ranking)) for index, rule in enumerate(rules)]
        schema = _RULE_ID | {"ranking": pl.List(pl.String())}
        return meanwhile(settings, lambda: pl.DataFrame(rows, schema, orient="row"))
    pairs = rounds.frame(db, EARLIER_PAIRS)
    pairs = pairs.join(db.frame("actions"), "action_id", maintain_order="left")
    return meanwhile(settings, lambda: _ranked(pairs, settings.reward_bounds))


def _ranked(pairs: pl.DataFrame, bounds: tuple[float, float]) -> pl.DataFrame:
    rule, action = pairs["rule_id"].to_numpy(), pairs["action_id"].to_numpy()
    pairs = pairs.with_columns(value=action_values(rule, action, sums_of(pairs), bounds))
    pairs = pairs.sort("value", "weight", descending=True, maintain_order=True)
    return pairs.group_by("rule_id").agg(ranking="action")


@step(reads=["headroom/turnover"])
def turnover(db: Database, held_out_from: int | None) -> float:
    """The share of the latest plays that went to actions which learning never saw."""
    return 0.0 if held_out_from is None else float(db.row("headroom/turnover")["unseen"])


@step(reads=["gone_actions"], makes={"rankings": "temp"})
def rank_actions(db: Database, earlier_rankings: Future[pl.DataFrame], turnover: float) -> None:
    """Only actions that are still on offer. A few survivors must not crowd out all the new ones."""
    gone = db.frame("gone_actions")["action"].implode()
    live = pl.col("ranking").list.filter(~pl.element().is_in(gone))
    rankings = earlier_rankings.result().with_columns(live)
    db.store("rankings", rankings.clear() if turnover > MOST_TURNOVER else rankings)


@step(reads=EARLIER_TRIALS.reads, makes={"kept_rules": "temp"})
def keep_rules(
    db: Database,
    settings: Settings,
    rounds: Rounds,
    propensity_verdicts: dict[int, Verdict],
    random_policies: set[int],
) -> None:
    """A rule stays if the earlier rounds favour it over some policy. Elsewhere nothing changes."""
    earlier = rounds.frame(db, EARLIER_TRIALS) if propensity_verdicts else pl.DataFrame()
    kept = pl.DataFrame(schema=_RULE_ID | {"baseline": pl.Float64()})
    if not earlier.is_empty():
        rule = earlier["rule_id"].to_numpy()
        earlier = earlier.with_columns(baseline=baselines(rule, sums_of(earlier)))
        own = earlier.partition_by("policy_id", as_dict=True)
        judges = [own[key] for key in own if not propensity_verdicts[key[0]].problem]
        # Where no policy can judge, the rules are still measured, but not published.
        favoured = np.full(rule.max() + 1, not judges)
        for one in [one for one in judges if _explores(one)] or judges:
            trials = trial_of(one), trial_of(one.filter("is_recent"))
            at_random = one["policy_id"][0] in random_policies
            found = favoured_rules(*trials, settings.reward_bounds, at_random=at_random)
            favoured[: found.size] |= found
        kept = earlier.filter(favoured[rule], "advised").select(*kept.columns).unique("rule_id")
    db.store("kept_rules", kept)


def _explores(trials: pl.DataFrame) -> bool:
    return bool((trials["max_inverse"] > 1).any())
