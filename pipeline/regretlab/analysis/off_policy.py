"""What a target policy would have earned on each logging policy's rounds."""

from dataclasses import asdict
from itertools import pairwise

import numpy as np

from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted
from regretlab.settings import Settings
from regretlab.stats.off_policy import OffPolicyValue, WeightedPairs, estimate_value
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

ROUNDING_SLACK = 0.011  # lets three actions have 0.33 each
WHOLE_LOG = -1
ESTIMATORS = ("ips", "snips", "dm", "dr")


def _require_a_target(db: Database, settings: Settings) -> None:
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


@step(
    reads=[
        *("evaluate/target_problems", "evaluate/scored_policies", "evaluate/unlogged_targets"),
        *("evaluate/weighted_pairs", "segments"),
    ],
    stage="Estimating",
)
def target_values(db: Database, settings: Settings) -> list[Row]:
    """For each logging policy: the estimates overall, and under `segments` for each segment."""
    _require_a_target(db, settings)
    segments = {row["segment_id"]: row["segment"] for row in db.rows("segments")}
    policies = []
    for policy in db.rows("evaluate/scored_policies"):
        values = _values_by_scope(db, settings, policy["policy_id"])
        overall = _as_row(values.pop(WHOLE_LOG))
        unlogged = db.rows("evaluate/unlogged_targets", policy_id=policy["policy_id"])
        policies.append(
            {
                "policy": policy["policy"],
                **overall,
                "unlogged_actions": unlogged,
                "segments": [{"segment": segments[s]} | _as_row(v) for s, v in values.items()],
            }
        )
    return policies


def _values_by_scope(db: Database, settings: Settings, policy_id: int) -> dict[int, OffPolicyValue]:
    columns = db.arrays("evaluate/weighted_pairs", policy_id=policy_id)
    scope = columns.pop("scope")
    return {
        int(scope[start]): estimate_value(
            WeightedPairs(**{name: column[start:end] for name, column in columns.items()}),
            settings.reward_bounds,
        )
        for start, end in pairwise([0, *np.flatnonzero(np.diff(scope)) + 1, len(scope)])
    }


def _as_row(value: OffPolicyValue) -> Row:
    names = ("rounds", "logged_value", "effective_sample_size", "reliable", "reason")
    estimates = {name: asdict(getattr(value, name)) for name in ESTIMATORS}
    return {name: getattr(value, name) for name in names} | {"estimates": estimates}
