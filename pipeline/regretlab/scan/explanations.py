"""Says what is wrong with one row of sql/2_scan/examples.sql."""

import math
from collections import Counter
from itertools import repeat

from regretlab.checks import Fault
from regretlab.messages.wording import counted, listed, quoted
from regretlab.rounds.slates import Flaw
from regretlab.warehouse.database import Row

FLAWS = {
    Flaw.rejected_row: "has another row that was rejected",
    Flaw.two_scores: "gives an item two scores",
    Flaw.item_twice: "shows an item twice",
    Flaw.position_twice: "has a position twice",
    Flaw.two_weights: "has rows of different weights, so it was not sampled whole",
    Flaw.position_zero: "has a position 0, though the log counts from 1",
}


def explain(row: Row, fault: Fault) -> str:
    match fault:
        case Fault.required_values:
            return row["problem"] or _what_is_missing(row)
        case Fault.reward_bounds:
            counted_up = f"reward {row['reward_text']} in {row['trials_text']} trials"
            return counted_up if "is_counted" in row else f"reward {row['reward']}"
        case Fault.weights:
            return _what_cannot_weigh(row)
        case Fault.availability:
            return _what_is_not_offered(row)
        case Fault.oracle_coverage:
            return _what_has_no_mu(row)
        case Fault.duplicates:
            return f"id {quoted(row['id'])}"
        case Fault.propensities:
            return _value("propensity", row["propensity_text"], "is not above 0 and at most 1")
        case Fault.slates:
            return f"slate {quoted(row['slate'])} {FLAWS[row['flaw']]}"
        case Fault.candidates:
            text = row["target_probability_text"]
            name = "the target's probability" if text else "the target's choice"
            return _value(name, text, "is not from 0 to 1")


def _what_cannot_weigh(row: Row) -> str:
    if "is_counted" not in row:
        return _value("weight", row["weight_text"], "is not a number from 1e-15 to 1e15")
    problem = "is not a plain whole number such as 1250, or is 0 beside a reward"
    return _value("the count of trials", row["trials_text"], problem)


def _what_is_missing(row: Row) -> str:
    if row["reward"] is None and "key_role" in row:
        return f"a reward row for {row['key_role']} {quoted(row['reward_key'])} cannot be read"
    if row["reward"] is None:
        return _value("reward", row["reward_text"], "is not a plain number such as 1250 or 0.5")
    if not math.isfinite(row["reward"]):
        return "reward is NaN" if math.isnan(row["reward"]) else "reward is infinite"
    if row["tick"] is None:
        problem = "is not a time such as 2026-03-01 12:00:00+01:00, or a whole round number"
        return _value("time", row["time_text"], problem)
    if "slate" in row and (row["position"] is None or row["position"] % 1):
        return _value("position", row["position_text"], "is not a whole number from 0 to 1000")
    names = ("context", "action", "policy", "segment", *["slate"] * ("slate" in row))
    return f"{next((name for name in names if row[name] is None), row.get('key_role'))} is missing"


def _what_is_not_offered(row: Row) -> str:
    action, offer = quoted(row["action"]), row.get("logged_offer") or []
    match row.get("offer_problem"):
        case "no_offer":
            return "the actions on offer are missing, or are not a list"
        case "lengths":
            scores = counted(len(row["logged_scores"]), "score")
            return f"{scores} for {counted(len(offer), 'action')} on offer"
        case "no_score":
            scored = zip(row["offer"], row["offer_scores"] or repeat(None), strict=False)
            lacking = (name for name, score in scored if score is None or not abs(score) <= 1e100)
            return f"action {listed(lacking)} has no score"
        case "two_scores":
            pairs = Counter(
                name for name, _ in {*zip(row["offer"], row["offer_scores"], strict=True)}
            )
            return f"action {quoted(pairs.most_common(1)[0][0])} is on offer with two scores"
        case "not_offered" if not row["in_list"]:
            return f"action {action} is not among those on offer: {listed(offer) or 'none'}"
    return f"the catalogue does not offer action {action} at that time and in that context"


def _what_has_no_mu(row: Row) -> str:
    unlisted = row.get("unlisted_offers")
    if unlisted and row["action"] not in unlisted:
        return f"context {quoted(row['context'])}, offered action {listed(sorted(unlisted))}"
    return f"context {quoted(row['context'])}, action {quoted(row['action'])}"


def _value(name: str, text: str | None, problem: str) -> str:
    return f"{name} {quoted(text)} {problem}" if text and text.strip() else f"{name} is missing"
