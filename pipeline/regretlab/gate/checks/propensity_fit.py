"""Whether each policy played its actions as often as its propensities say."""

import polars as pl

from regretlab.analysis.propensity_audit import Audit, Verdict
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.messages.wording import counted, listed, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

NAME = "propensity_fit"
POLICIES_SHOWN = 3


@check(143, needs="rounds", reads=["policies", "audit_labels"], in_evaluate=True)
def propensity_fit(
    db: Database, settings: Settings, audit: Audit | None, propensity_verdicts: dict[int, Verdict]
) -> Finding | None:
    """Warns if actions were not played as often as their propensities say.

    Each action is tested over the whole log, and within each window, segment, context and bin of a
    `--feature`, since errors often cancel in the total. The message names the likely cause:

    - One action is played too often: a fallback or a cache skips the logger.
    - Some actions are played too seldom, and the rest too often: a filter runs after the draw.
    - The favourite's weights add up to twice the rounds, or those of exploring plays to one
      action's worth: the logger writes 1 − ε or ε, and not the action's probability.
    - No small propensity is ever logged: the logger writes the top action's probability.
    - One bin, context or segment explores more: a cold-start rule or an override.
    - Plays fit far better than draws would: the column holds each action's share of the plays,
      counted afterwards. Rounding can hide that on a long log. Quotas look the same, so they need
      `--exact-shares` unless they are equal, whole percentages or of up to ten turns. Slates are
      not tested for this.

    All tests of a log share a false alarm rate of 0.5%. A surplus of plays must also exceed 3%, and
    what rounding to three decimals could cause. Where small propensities vary, as simulated ones
    do, it must exceed the error of 100 draws a round or 1,000 a window, which allows at most 53%.

    An action that is only played too seldom gets the verdict `no_chance`, which fails nothing,
    since a greedy policy or an undeclared offer looks the same. Two faults can hide there: a filter
    on a rare action, and logging ε when no named column shows the favourite. With offers, a
    feature's bins are tested for all actions together, and singly only against all their rounds.
    Users who keep one draw, as when the action is a hash of their id, look like a fault without
    `--unit`.
    """
    if audit is None:
        return None
    if audit.tests.is_empty():
        return Finding(NAME, "Too few rounds have a propensity to test them.")
    names = dict(db.frame("policies").select("policy_id", "policy").iter_rows())
    wrong = {key: one for key, one in propensity_verdicts.items() if one.problem}
    owners = f" of {listed(names[key] for key in wrong)}" * (len(names) > 1)
    lines = [f"The propensities{owners} are wrong, so no gain that rests on them can be trusted."]
    for key, verdict in list(wrong.items())[:POLICIES_SHOWN]:
        whose = f"Under {quoted(names[key])}: " * (len(wrong) > 1)
        lines.append(f"{whose}{verdict.problem} {verdict.remedy}")
    limit = Limit("policies", len(wrong), 0, blocks(NAME, settings), "\n".join(lines))
    dimensions = ", ".join(audit.tests["dimension"].unique().sort())
    message = (
        f"Plays agree with their propensities in {counted(len(audit.tests), 'test')}, by"
        f" {dimensions}. A column that the job does not name was not audited."
        f"{_without_chance(db, settings, audit, names)}"
    )
    touched = audit.plays.timed.filter(pl.col("policy_id").is_in(list(wrong)))
    return Finding(NAME, message, [limit], int(touched["rounds"].sum()))


def _without_chance(db: Database, settings: Settings, audit: Audit, names: dict[int, str]) -> str:
    lacking = audit.tests.filter(pl.col("action_id") >= 0, dimension="action", verdict="no_chance")
    if lacking.is_empty():
        return ""
    policy_id = lacking["policy_id"][0]
    actions = db.frame("audit_labels").filter(dimension="action")
    ids = lacking.filter(policy_id=policy_id)["action_id"].implode()
    labels = actions.filter(pl.col("slice").is_in(ids))["label"].sort()
    remedy = "" if settings.has_offers else " If offers vary, pass --available or --catalogue."
    opening = f"Under {quoted(names[policy_id])}," if len(names) > 1 else "But"
    return (
        f" {opening} {listed(labels)} had no chance in some rounds. That is"
        f" no wrong number, but the log cannot say what would have been earned there.{remedy}"
    )
