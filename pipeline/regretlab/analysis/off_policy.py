"""What a target policy would have earned on each logging policy's rounds.

A target that is one distribution in each context needs only an aggregate. Anything finer, and
--unit, reads the log again.
"""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from regretlab.domain.log import by_layout
from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted
from regretlab.scan.batches import Batch, files_of
from regretlab.settings import Settings
from regretlab.stats.importance import TERMS, Choices, Moments, WeightedPairs
from regretlab.stats.off_policy import (
    OffPolicyValue,
    direct_only,
    estimate_from_moments,
    estimate_value,
)
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

ROUNDING_SLACK = 0.011  # lets three actions have 0.33 each
WHOLE_LOG = -1
ESTIMATORS = ("ips", "snips", "dm", "dr")
SHARES = ("not_on_offer_share", "unchanged_share")
QUERIES = (
    *("target_problems", "scored_policies", "unlogged_targets"),
    *("weighted_pairs", "moments", "choices", "repeated_items"),
)


@step(reads=["evaluate/target_rounds"], makes={"target_rounds": "temp"}, stage="Reading rounds")
def read_target_rounds(db: Database, batches: list[Batch]) -> None:
    files = files_of(batches)
    with reading_rows(files):
        db.build("target_rounds", "evaluate/target_rounds", layouts=by_layout(files))


@step(makes={"raw_target_rules": "temp"})
def store_target_rules(db: Database, ranked_actions: list[Row]) -> None:
    columns = {"rule_id": pa.int32(), "rank": pa.float64(), "action": pa.string()}
    db.store_rows("raw_target_rules", ranked_actions, columns)


@step(reads=["segments", *(f"evaluate/{name}" for name in QUERIES)], stage="Estimating")
def target_values(db: Database, settings: Settings, has_propensities: bool) -> list[Row]:
    """For each logging policy: the estimates overall, and under `segments` for each segment."""
    _require_a_target(db, settings, has_propensities)
    segments = {row["segment_id"]: row["segment"] for row in db.rows("segments")}
    per_row = settings.target_action or settings.target_probability or settings.has_offers
    by_round = bool(per_row or settings.unit or settings.slate or not has_propensities)
    moments = _moments(db, segmented=len(segments) > 1) if by_round else {}
    policies = []
    for policy in db.rows("evaluate/scored_policies"):
        policy_id = policy["policy_id"]
        if by_round:
            values = dict(_from_rounds(db, settings, policy_id, moments, has_propensities))
        else:
            values = dict(_from_pairs(db, settings, policy_id))
        unlogged = db.rows("evaluate/unlogged_targets", policy_id=policy_id, by_round=by_round)
        policies.append(
            {
                "policy": policy["policy"],
                **values.pop(WHOLE_LOG),
                "unlogged_actions": unlogged,
                "segments": [{"segment": segments[scope]} | row for scope, row in values.items()],
            }
        )
    return policies


def _require_a_target(db: Database, settings: Settings, has_propensities: bool) -> None:
    if settings.target_probability and not has_propensities:
        raise InputError(
            "--target-probability needs the logged propensities: name their column with"
            " --propensity. Without them, give the target's choices with --target-action."
        )
    if settings.slate and db.value("rounds").kind != "conditional":
        for row in db.rows("evaluate/repeated_items", slack=ROUNDING_SLACK):
            raise InputError(
                f"The target would show {quoted(row['action'])} more than once in a slate. Over a"
                " slate's positions, an item's probabilities must add up to at most 1."
            )
    if not settings.target_table:
        return
    problems = db.row("evaluate/target_problems", slack=ROUNDING_SLACK)
    if problems["missing"]:
        raise InputError(
            f"{settings.target} does not say what the target plays in the logged contexts"
            f" {listed(problems['missing'])}. It has {listed(problems['listed'])}."
            " Add them, or leave them out with `where`."
        )
    for context, total in problems["uneven"] or []:
        raise InputError(
            f"In {settings.target}, the probabilities of context {quoted(context)} add up to"
            f" {total:.6g}. They must add up to 1 in each context."
        )


def _from_pairs(db: Database, settings: Settings, policy_id: int) -> Iterator[tuple[int, Row]]:
    for scope, columns in _by_scope(db.arrays("evaluate/weighted_pairs", policy_id=policy_id)):
        value = estimate_value(WeightedPairs(**columns), settings.reward_bounds)
        yield scope, _as_row(value) | dict.fromkeys(SHARES, 0.0)


def _moments(db: Database, *, segmented: bool) -> dict[tuple[int, int], Row]:
    """By policy and scope. A lone segment is the whole log, and is not added up again."""
    terms = [f"{term}_term" for term in TERMS]
    return {
        (row["policy_id"], row["scope"]): row
        for by_segment in {False, segmented}
        for row in db.rows("evaluate/moments", terms=terms, by_segment=by_segment)
    }


def _from_rounds(
    db: Database,
    settings: Settings,
    policy_id: int,
    sums: dict[tuple[int, int], Row],
    has_propensities: bool,
) -> Iterator[tuple[int, Row]]:
    square = (len(TERMS), len(TERMS))
    for scope, columns in _by_scope(db.arrays("evaluate/choices", policy_id=policy_id)):
        row = sums.get((policy_id, scope)) or sums[policy_id, WHOLE_LOG]
        moments = Moments(
            row["rounds"],
            np.array(row["totals"]),
            np.reshape(row["products"], square),
            row["largest_importance"],
            None if settings.target_probability else (row["lowest_mu"], row["highest_mu"]),
            np.reshape(row["unit_products"], square) if "unit_products" in row else None,
        )
        value = estimate_from_moments(moments, Choices(**columns), settings.reward_bounds)
        value = value if has_propensities else direct_only(value)
        yield scope, _as_row(value) | {name: row[name] for name in SHARES}


def _by_scope(columns: dict[str, Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    scope = columns.pop("scope")
    for start, end in pairwise([0, *np.flatnonzero(np.diff(scope)) + 1, len(scope)]):
        yield int(scope[start]), {name: column[start:end] for name, column in columns.items()}


def _as_row(value: OffPolicyValue) -> Row:
    fields = asdict(value)
    names = ("rounds", "logged_value", "effective_sample_size", "reliable", "reason")
    return {name: fields[name] for name in (*names, "too_wide", "gain")} | {
        "estimates": {name: fields[name] for name in ESTIMATORS}
    }
