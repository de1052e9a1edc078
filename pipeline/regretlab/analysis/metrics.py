"""What else would move: each --metric between policies, and under each candidate."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.analysis.candidates import DesignEffects, Entries, candidate_trial, outcome_sums
from regretlab.analysis.comparisons import RunComparer
from regretlab.analysis.faded_gains import up_to, whole_and_aged
from regretlab.analysis.suggestion import HELD_OUT_TRIALS, by_policy, trial_of
from regretlab.messages.wording import quoted
from regretlab.rounds.sums import REWARD_SUMS, of_metric
from regretlab.scan.aggregates import STRATUM, table
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.settings import Settings
from regretlab.stats.headroom import Trial, measure_gain
from regretlab.stats.importance import Sums, metric_bounds
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

COLUMNS = {
    **dict.fromkeys(("metric", "policy", "against", "kind", "good"), pa.string()),
    **dict.fromkeys(("level", "diff", "diff_low", "diff_high"), pa.float64()),
    "harmed": pa.bool_(),
    "reason": pa.string(),
}
_UNREADABLE = "Some of its values are not finite numbers. Convert the column under [derive]."
_NEVER_ALIKE = "The two never met like traffic at the same time, and no third policy links them."

logger = logging.getLogger(__name__)


def _metric_sums(settings: Settings) -> tuple[str, ...]:
    own = (of_metric(key, REWARD_SUMS).values() for key in settings.metric_keys.values())
    return tuple(dict.fromkeys(("rounds", *(name for names in own for name in names))))


table("metric_strata", STRATUM, _metric_sums, by_stratum=True)


@step(reads=[*HELD_OUT_TRIALS.reads, "kept_rules"])
def rule_entries(db: Database, settings: Settings, rounds: Rounds) -> list[dict[int, pl.DataFrame]]:
    """By policy, its held-out rounds by how they meet the rules that were kept; and by age too."""
    keys = ("policy_id", "rule_id", "advised", "followed")
    both = whole_and_aged(
        db, rounds, Aggregate(keys, outcome_sums(settings), HELD_OUT_TRIALS.where)
    )
    kept = pl.col("rule_id").is_in(db.frame("kept_rules")["rule_id"].implode())
    return [by_policy(one.with_columns(pl.col("advised", "followed") & kept)) for one in both]


@step(
    reads=["metric_strata", "policies", "phases"],
    makes={"metric_effects": "main", "late_metric_effects": "work"},
)
def measure_metrics(db: Database, settings: Settings) -> None:
    """The late effects are those between policies in the last quarter of the log."""
    rows, late_rows = [], []
    for metric, key in settings.metric_keys.items():
        strata = _as_reward(db.frame("metric_strata"), key, REWARD_SUMS)
        policies, good = _levels(db, strata), settings.metric[metric]
        if strata["reward_squares_w2"].is_finite().all():
            found = [*_between_policies(db, strata, key, policies)]
            found += _under_candidates(db, key, policies)
            late_rows += _judged(_in_the_last_quarter(db, strata, key), metric, good)
        else:
            logger.warning("The metric %s was not measured. %s", quoted(metric), _UNREADABLE)
            found = [{"policy": policy, "reason": _UNREADABLE} for policy in policies]
        rows += _judged(found, metric, good)
    db.store_rows("metric_effects", rows, COLUMNS)
    if settings.metric:
        db.store_rows("late_metric_effects", late_rows, COLUMNS)


def _levels(db: Database, strata: pl.DataFrame) -> dict[str, Row]:
    mean = pl.sum("reward_sum") / pl.sum("weight")
    means = strata.group_by("policy_id").agg(level=mean).join(db.frame("policies"), "policy_id")
    return {row["policy"]: row for row in means.sort("policy").iter_rows(named=True)}


def _judged(rows: Iterable[Row], metric: str, good: str) -> list[Row]:
    return [{"metric": metric, "good": good, "harmed": _harms(row, good)} | row for row in rows]


def _as_reward(frame: pl.DataFrame, key: str, sums: Iterable[str]) -> pl.DataFrame:
    """So that what measures rewards can measure the metric."""
    return frame.with_columns(**{name: pl.col(own) for name, own in of_metric(key, sums).items()})


def _harms(row: Row, good: str) -> bool:
    if row.get("diff") is None:
        return False
    return bool(row["diff_high"] < 0 if good == "up" else row["diff_low"] > 0)


def _between_policies(
    db: Database,
    strata: pl.DataFrame,
    key: str,
    policies: Mapping[str, Row],
    within: Sequence[str] = (),
) -> Iterator[Row]:
    """On the same traffic at the same time, as rewards are compared, and each way round."""
    if len(policies) < 2:
        return
    comparer: RunComparer = db.value("run_comparer")
    found = comparer.outcome_differences(strata, within)
    effects: DesignEffects = db.value("candidate_design_effects")
    columns = (found[name] for name in ("a", "b", "reward_diff", "reward_low", "reward_high"))
    for a, b, diff, low, high in zip(*columns, strict=True):
        sides = [policies[name] for name in (a, b) if name in policies]
        # The comparison allowed for how far each user's rewards go together, and not this metric.
        wider = math.sqrt(max(effects.beyond_reward(one["policy_id"], key) for one in sides))
        ends = diff - wider * (diff - low), diff + wider * (high - diff)
        for side, against, sign in zip(sides, (b, a), (1, -1), strict=False):
            row = {"policy": side["policy"], "against": against, "level": side["level"]}
            if np.isfinite(ends).all():
                least, most = sorted(sign * end for end in ends)
                row |= {"diff": sign * diff, "diff_low": least, "diff_high": most}
            yield row | {"kind": "policy", "reason": None if "diff" in row else _NEVER_ALIKE}


def _in_the_last_quarter(db: Database, strata: pl.DataFrame, key: str) -> Iterator[Row]:
    recent = strata.join(db.frame("phases").filter(recent=1), ["policy_id", "window_id"], "semi")
    return _between_policies(db, strata, key, _levels(db, recent), ["recent"])


def _under_candidates(db: Database, key: str, policies: Mapping[str, Row]) -> Iterator[Row]:
    """Wherever the candidate's gain in reward is reliable."""
    entries: Entries = db.value("candidate_entries")
    effects: DesignEffects = db.value("candidate_design_effects")
    by_id = {row["policy_id"]: row for row in policies.values()}
    for gain in db.value("measure_candidates"):
        policy_id, name = gain["policy_id"], gain["candidate"]
        row = {"policy": by_id[policy_id]["policy"], "against": name, "kind": "candidate"}
        row["level"] = by_id[policy_id]["level"]
        if not gain["reliable"]:
            yield row | {"reason": gain["reason"]}
        elif gain["gain_low"] == gain["gain_high"]:  # it changes no choice
            yield row | dict.fromkeys(("diff", "diff_low", "diff_high"), 0.0)
        else:
            own = entries.keys.get(name, name)
            trial = _trial(db, entries, gain, own, key)
            effect = effects.of(policy_id, own, key)
            found = measure_gain(trial, metric_bounds(trial.sums), effect)
            row |= {"level": found.logged_value, "diff": found.value}
            yield row | {"diff_low": found.low, "diff_high": found.high}


def _trial(db: Database, entries: Entries, gain: Row, candidate: str, key: str) -> Trial:
    """On the rounds that measured the gain."""
    is_rules, policy_id, age = candidate == "rules", gain["policy_id"], gain["age"]
    whole, aged = db.value("rule_entries") if is_rules else (entries.by_policy, entries.aged)
    own = whole[policy_id] if age is None else up_to(aged[policy_id], age)
    own = _as_reward(own, key, Sums.names())
    if not is_rules:
        return candidate_trial(own, candidate, entries.actions)
    return trial_of(own.with_columns(baseline=pl.sum("reward_sum") / pl.sum("weight")))
