"""Whether a policy chose by something that affects reward and is not in the context."""

import polars as pl

from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.messages.wording import listed, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

NAME = "hidden_context"
SIGNS_SHOWN = 3
ASSUMPTION = "chose by nothing that affects reward but the context"


@check(145, needs="gaps", reads=[NAME, "row_counts"])
def hidden_context(db: Database, settings: Settings) -> Finding:
    """Warns if a policy chose by something that affects reward and is not in the context.

    It looks for three signs, within windows. Reward moves with the propensity, for one context and
    action (`propensity`). Two policies earn different means from the same contexts and actions
    (`shared_pairs`). Or μ clearly favours one policy, and logged reward the other
    (`opposite_order`). The 12 largest policies are compared. The tests share `--alpha`, and allow
    for these innocent causes:

    - A learner follows a lucky run, and the luck ends. A fall of reward with the propensity must
      exceed 2 standard deviations for each context and action, and a difference between policies
      0.15.
    - Reward follows the time of day while propensities trend. What a 50% swing could cause is
      deducted.
    - Rewards change within a window. A sign must survive the loss of any one window with up to 45%
      of the rounds, and a window in which a policy starts or stops is not compared.
    - Returning users stay with one policy. A difference must reach 5% of mean reward, or the whole
      regret.
    - The log is huge and the effect slight. The error must reach a tenth of the regret.

    A policy is `untested` if it has no propensities or never explores, and no other policy played
    the same actions. Offers that say something about the user, as when only good customers are
    offered a loan, rightly set the check off: name their cause as a context. So do policies that
    serve different kinds of user, and a wrong μ table. With `--scores` the check is skipped.
    """
    policies = db.frame(NAME)
    found, untested = (policies.filter(status=status) for status in ("found", "untested"))
    if settings.comparator == "logged_scores":
        return Finding(NAME, untested["reason"][0])
    message = (
        "Nothing shows that a policy chose by something that the context lacks. A log with few"
        " rewards could hide that."
    )
    if untested.height:
        assumed = (
            f"Regret assumes that {listed(untested['policy'])} {ASSUMPTION}, which could not be"
            f" tested. {untested['reason'][0]}"
        )
        if untested.height == policies.height:
            return Finding(NAME, assumed)
        message += f" {assumed}"
    expectation = Expectation(
        "status",
        policies,
        rules.each_in("status", ["not_found", "untested"]),
        blocks(NAME, settings),
        _problem(found, settings),
    )
    if found.is_empty():
        return Finding(NAME, message, [expectation])
    rows = db.frame("row_counts").filter(fault=0).join(found, on="policy_id", how="semi")
    return Finding(NAME, message, [expectation], int(rows["rounds"].sum()))


def _problem(found: pl.DataFrame, settings: Settings) -> str:
    signs = set(found["sign"])
    whose = "any policy's" if settings.estimate_oracle else "its" if found.height == 1 else "their"
    who = listed(found["policy"])
    if found.height == 2 and "propensity" not in signs:  # a difference cannot say whose it is
        who = " or ".join(map(quoted, found["policy"]))
    lines = [
        f"Something that affects reward, and is not in the context, guided the choices of"
        f" {who}. Gaps by context do not measure {whose} regret.",
        *found["reason"].head(SIGNS_SHOWN),
    ]
    if signs - {"propensity"}:
        lines.append("Policies that serve different kinds of user give the same sign.")
    if "opposite_order" in signs and settings.oracle:
        lines.append("So does a μ table that is wrong.")
    remedy = (
        "Name what the policy chooses by with --context or --feature, or pass its model's scores"
        " with --scores. Until then, go by logged reward and headroom."
    )
    if settings.feature:
        remedy = (
            "The contexts learned from --feature are coarser than what the policy sees. Go by"
            " logged reward and headroom, or pass its model's scores with --scores."
        )
    return "\n".join([*lines, remedy])
