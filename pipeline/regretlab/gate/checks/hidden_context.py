"""Whether a policy chose by something that affects reward and is not in the context."""

import polars as pl

from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.messages.wording import listed
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

NAME = "hidden_context"
SIGNS_SHOWN = 3
ASSUMPTION = "chose by nothing that affects reward but the context"


@check(145, needs="gaps", reads=[NAME, "row_counts"])
def hidden_context(db: Database, settings: Settings) -> Finding:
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
    rows = db.frame("row_counts").filter(fault=0).join(found, on="policy_id", how="semi")
    return Finding(NAME, message, [expectation], int(rows["rounds"].sum()))


def _problem(found: pl.DataFrame, settings: Settings) -> str:
    signs = set(found["sign"])
    whose = "any policy's" if settings.estimate_oracle else "its" if found.height == 1 else "their"
    lines = [
        f"Something that affects reward, and is not in the context, guided the choices of"
        f" {listed(found['policy'])}. Gaps by context do not measure {whose} regret.",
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
