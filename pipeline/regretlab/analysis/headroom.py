"""What the suggested policy would have gained over each logged one, on the held-out rounds."""

from collections import Counter
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.analysis.faded_gains import as_it_stands, whole_and_aged
from regretlab.analysis.headroom_verdicts import COLUMNS, Scope, Verdicts
from regretlab.analysis.propensity_audit import Verdict
from regretlab.analysis.suggestion import HELD_OUT_TRIALS, by_policy, trial_of
from regretlab.messages.progress import Progress
from regretlab.settings import Settings
from regretlab.stats.headroom import ALPHA, Gain, Trial, gains_by_rule, measure_gain
from regretlab.stats.importance import MIN_EFFECTIVE_ROUNDS
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

Group = tuple[int, int | None]  # a policy, and a segment or None for all

# Past this many groups, time is not spent on a segment that is too thin for any estimate.
MOST_GROUPS_MEASURED_IN_FULL = 1000
STAGE = "Measuring headroom"
_GROUP = {
    "policy_id": pa.int32(),
    "policy": pa.string(),
    "segment": pa.string(),
    "all_rows": pa.int64(),
}
_RULE_GAINS = {"policy_id": pl.Int32(), "rule_id": pl.Int32()} | dict.fromkeys(
    ("policy_weight", "gain", "gain_low", "gain_high"), pl.Float64()
)


@step()
def gain_verdicts(
    settings: Settings,
    propensity_verdicts: dict[int, Verdict],
    held_out_from: int | None,
    turnover: float,
) -> Verdicts:
    return Verdicts(settings, propensity_verdicts, held_out_from is not None, turnover)


@step(
    reads=["headroom/groups", *HELD_OUT_TRIALS.reads, "kept_rules"],
    makes={"group_gains": "temp", "rule_gains": "temp"},
    stage=STAGE,
)
def measure_headroom(
    db: Database,
    settings: Settings,
    progress: Progress,
    held_out_from: int | None,
    gain_verdicts: Verdicts,
) -> dict[int, tuple[Gain, Scope]]:
    """Also gives the gain over each whole policy that could be measured, as it stands today."""
    groups = db.frame("headroom/groups")
    if not groups["rows_with_propensity"].sum():
        groups = groups.clear()
    fewest = MIN_EFFECTIVE_ROUNDS if len(groups) > MOST_GROUPS_MEASURED_IN_FULL else 0
    trials, aged = _trials(db, fewest) if len(groups) and held_out_from is not None else ({}, {})
    by_unit = db.value("units").of_rules() if settings.unit and trials else {}
    by_slate = db.value("slate_rule_effects") if settings.slate and trials else {}
    segments = Counter(groups.drop_nulls("segment_id")["policy_id"])
    rows, by_rule, overall = [], [pl.DataFrame(schema=_RULE_GAINS)], {}
    keys = pl.DataFrame([*trials], groups.select("policy_id", "segment_id").schema, orient="row")
    tried, others = (
        groups.join(keys, keys.columns, how, nulls_equal=True, maintain_order="left")
        for how in ("semi", "anti")
    )
    for done, group in enumerate(tried.iter_rows(named=True)):
        if done and not done % MOST_GROUPS_MEASURED_IN_FULL:
            progress(STAGE, done, len(tried))
        key = group["policy_id"], group["segment_id"]
        rounds = trials[key]
        effect = max(by_unit.get(key, 1.0), by_slate.get(key[0], 1.0))
        measure = partial(_gain_of, settings.reward_bounds, effect)
        gain = measure(rounds)
        counts = int(rounds["rounds"].sum()), group["held_out_rows"], group["rows_with_propensity"]
        scope = Scope(key[0], *counts, tests=1 if key[1] is None else segments[key[0]])
        rows.append(group | gain_verdicts.judge(gain, scope))
        if group["segment_id"] is None:
            overall[key[0]] = as_it_stands(gain, scope, aged[key[0]], measure)
            if rows[-1]["reliable"]:
                trial = trial_of(rounds)
                by_rule.append(_rule_gains(key[0], trial, settings.reward_bounds, effect))
    measured = pl.DataFrame(pa.Table.from_pylist(rows, pa.schema(_GROUP | COLUMNS)))
    unmeasured = _unmeasured(others, gain_verdicts).select(measured.columns).cast(measured.schema)
    db.store("group_gains", pl.concat([measured, unmeasured]))
    db.store("rule_gains", pl.concat(by_rule))
    return overall


def _unmeasured(groups: pl.DataFrame, verdicts: Verdicts) -> pl.DataFrame:
    """There can be 100,000 of them, with only a few different reasons."""
    counts = groups.select("rows_with_propensity", "held_out_rows", "usable_rows").unique()
    rows = [verdicts.unmeasured(one) for one in counts.iter_rows(named=True)]
    found = pl.DataFrame(pa.Table.from_pylist(rows, pa.schema(COLUMNS)))
    return groups.join(counts.hstack(found), counts.columns, maintain_order="left")


def _gain_of(bounds: tuple[float, float], design_effect: float, entries: pl.DataFrame) -> Gain:
    return measure_gain(trial_of(entries), bounds, design_effect)


def _trials(
    db: Database, fewest_in_segment: int
) -> tuple[dict[Group, pl.DataFrame], dict[int, pl.DataFrame]]:
    """Each group's entries, and each policy's by their age."""
    kept = db.frame("kept_rules")
    entries, aged = (
        one.join(kept, "rule_id", "left", maintain_order="left").with_columns(
            pl.col("advised", "followed") & pl.col("baseline").is_not_null(),
            pl.col("baseline").fill_null(pl.col("reward_sum").sum() / pl.col("weight").sum()),
        )
        for one in whole_and_aged(db, db.value("rounds"), HELD_OUT_TRIALS)
    )
    groups: dict[Group, pl.DataFrame] = {
        (key, None): one for key, one in by_policy(entries).items()
    }
    in_segment = pl.col("rounds").sum().over("policy_id", "segment_id")
    entries = entries.filter(in_segment >= fewest_in_segment)
    segments = entries.partition_by("policy_id", "segment_id", as_dict=True)
    groups |= {(key[0], key[1]): one for key, one in segments.items()}
    return groups, by_policy(aged)


def _rule_gains(
    policy_id: int, trial: Trial, bounds: tuple[float, float], design_effect: float
) -> pl.DataFrame:
    met = np.unique(trial.rule)
    gains = (part[met] for part in gains_by_rule(trial, bounds, design_effect, ALPHA / met.size))
    columns = [
        np.full(met.size, policy_id),
        met,
        np.full(met.size, trial.sums.weight.sum()),
        *gains,
    ]
    return pl.DataFrame(columns, _RULE_GAINS, orient="col")
