"""Which policies chose by something that affects reward and is missing from the context."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from regretlab.messages.wording import quoted
from regretlab.rounds.blocks import Block, gathered
from regretlab.rounds.sums import PROPENSITY_SUMS, with_w2
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.settings import Settings
from regretlab.stats.hidden_context import Evidence, Verdict, find_hidden_context
from regretlab.stats.played_cells import PlayedCells, PropensityCells
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

COLUMNS = {
    "policy": pa.string(),
    "status": pa.string(),
    "distorts": pa.bool_(),
    "sign": pa.string(),
    "reason": pa.string(),
    "policy_id": pa.int32(),
}
KEYS = {
    "window": "window_id",
    "context": "context_id",
    "action": "action_id",
    "policy": "policy_id",
}
SHARED = ("rounds", *with_w2("weight", "reward_sum"), "reward_squares_w2")
SMALL_PART = 20_000  # cells; joining larger parts would cost more than it saves
OF_MU = ("mu_sum", "regret")
PLAYED = Aggregate((*KEYS.values(),), (*SHARED, *OF_MU))
LOGGED = Aggregate(PLAYED.keys, (*SHARED, *PROPENSITY_SUMS, "inverse"), ("has_propensity",))


@step(
    reads=["group_windows", *PLAYED.reads],
    stage="Looking for hidden context",
)
def hidden_signs(db: Database, settings: Settings, rounds: Rounds) -> dict[int, Verdict]:
    if settings.comparator == "logged_scores":
        return {}
    played, logged = _cells(db, rounds)
    returning = db.value("units").rounds_per_unit() if settings.unit else 1.0
    return find_hidden_context(played, logged, settings.reward_bounds, settings.alpha, returning)


@step(reads=["evaluate/scored_policies", "hidden_context/labels"], makes={"hidden_context": "main"})
def distorting_policies(
    db: Database,
    settings: Settings,
    has_propensities: bool,
    hidden_signs: dict[int, Verdict],
) -> list[int]:
    """The ids of those whose regret the hidden context distorts."""
    names = {row["policy_id"]: row["policy"] for row in db.rows("evaluate/scored_policies")}
    verdicts = dict.fromkeys(names, Verdict(None, tested=False)) | hidden_signs
    # An estimated μ is fitted to every policy's rounds, so one policy's choices distort it for all.
    pooled = settings.estimate_oracle and any(one.evidence for one in verdicts.values())
    rows: list[Row] = []
    for policy, verdict in sorted(verdicts.items()):
        row = {"policy": names[policy], "policy_id": policy, "distorts": pooled}
        if evidence := verdict.evidence:
            reason = _describe(db, evidence, policy, names)
            row |= {"status": "found", "distorts": True, "sign": evidence.sign, "reason": reason}
        elif verdict.tested:
            row |= {"status": "not_found"}
        else:
            row |= {"status": "untested", "reason": _why_untested(settings, has_propensities)}
        rows.append(row)
    db.store_rows("hidden_context", rows, COLUMNS)
    return [row["policy_id"] for row in rows if row["distorts"]]


def _cells(db: Database, rounds: Rounds) -> tuple[list[PlayedCells], list[PropensityCells]]:
    """Where every round has a propensity, one pass serves both."""

    def parts(aggregate: Aggregate) -> list[Block]:
        return list(gathered(found := rounds.parts(db, aggregate), SMALL_PART)) or found

    if db.frame("group_windows")["has_propensity"].all():
        played = logged = parts(Aggregate(PLAYED.keys, (*LOGGED.sums, *OF_MU)))
    else:
        played, logged = parts(PLAYED), parts(LOGGED)

    def columns(total: Block, sums: Sequence[str]) -> dict[str, Any]:
        return {name: total[KEYS.get(name, name)] for name in (*KEYS, *sums)}

    return (
        [PlayedCells(**columns(part, PLAYED.sums)) for part in played],
        [PropensityCells(**columns(part, LOGGED.sums)) for part in logged],
    )


def _why_untested(settings: Settings, has_propensities: bool) -> str:
    if settings.comparator == "logged_scores":
        return "Each round has its own scores, so regret does not rest on the context."
    no_other = "no other policy played the same actions in the same contexts and windows"
    if not has_propensities:
        return f"The log has no propensities (see --propensity), and {no_other}."
    return (
        "Most propensities are missing or impossible, or they say too little, as when a policy"
        f" never explores or contexts seldom repeat; and {no_other}."
    )


def _describe(db: Database, evidence: Evidence, policy: int, names: Mapping[int, str]) -> str:
    name, size = quoted(names[policy]), f"{abs(evidence.size):.2g}"
    more = "more" if evidence.size > 0 else "less"
    if evidence.other_policy is not None:
        return (
            f"In the same contexts, {name} earns {size} a round {more} than"
            f" {quoted(names[evidence.other_policy])}, yet μ puts them in the opposite order."
        )
    labels = db.row("hidden_context/labels", context=evidence.context, action=evidence.action)
    action = f"action {quoted(labels['action'])}" if labels["action"] else "the same action"
    context = f"context {quoted(labels['context'])}" if labels["context"] else "the same context"
    if evidence.sign == "propensity":
        return (
            f"In {context}, {action} earns {more} when {name} was likelier to play it, so its"
            f" logged mean is too {'high' if evidence.size > 0 else 'low'} by about {size}."
        )
    return (
        f"In {context}, {action} earns {size} a round {more} under {name} than under other"
        " policies at the same time."
    )
