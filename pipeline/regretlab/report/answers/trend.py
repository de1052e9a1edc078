"""Whether each policy is still getting better."""

from collections.abc import Sequence

from regretlab.messages.bridges import UNIFORM
from regretlab.messages.wording import figure, percent
from regretlab.report.document import Answer
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

TRENDS = {"improving": "still improving", "worsening": "getting worse"}


def is_it_learning(results: Results) -> Answer | None:
    if not has_trends(results):
        return None
    policies = [row | {"trend": trend_of(results, row)} for row in results.policies]
    question = "Is it still learning?" if len(policies) == 1 else "Is each still learning?"
    tested = [row for row in policies if row["trend"] != "unknown"]
    moving = [row for row in tested if row["trend"] in TRENDS]
    if not tested:
        return Answer(question, "The log cannot tell.", _why_unknown(results, policies))
    moving.sort(key=lambda row: row["trend"] != "worsening")
    lead = sentences(*(_are(moving, trend, text) for trend, text in TRENDS.items()))
    subject = next(iter(moving or filter(_has_moved_so_far, tested)), None)
    detail = "The end of the log cannot be told from the stretch before it."
    if subject:
        detail = _size(subject) + ("." if moving else ", but that is not settled.")
    unknown = [row for row in policies if row not in tested and row["policy"] != results.control]
    via = _via(subject) if subject else None
    detail = sentences(
        detail,
        f"That takes {_witness(via)} to have stayed the same." if via else "",
        "The actions on offer changed meanwhile, which can itself move regret."
        * bool(subject and offers_changed(subject)),
        f"The log cannot tell for {names([row['policy'] for row in unknown])}." if unknown else "",
    )
    level = "flag" if moving and moving[0]["trend"] == "worsening" else "fine"
    return Answer(question, lead or "No clear change of late.", detail, level)


def has_trends(results: Results) -> bool:
    return bool(results.identified) or any(map(_via, results.policies))


def trend_of(results: Results, policy: Row) -> str:
    """Earlier releases stored trends by a μ that had failed its checks."""
    is_sound = policy["identified"] and results.statuses.get("oracle_fit") != "warned"
    return str(policy["trend"]) if is_sound or _via(policy) else "unknown"


def _via(policy: Row) -> str | None:
    return (policy["trend_test"] or {}).get("via")


def offers_changed(policy: Row) -> bool:
    """Between the two stretches of time that its trend compares."""
    return "offers" in ((policy["trend_test"] or {}).get("differing") or ())


def _size(row: Row) -> str:
    test = row["trend_test"]
    change = test.get("change", test["adjusted_diff"])  # earlier releases stored no `change`
    what = f"the regret a round of {named(row['policy'])} {'rose' if change > 0 else 'fell'}"
    size = figure(abs(change))
    if via := _via(row):
        what = f"the lift of {named(row['policy'])} over {_witness(via)}"
        what += f" {'fell' if change > 0 else 'rose'}"
        size = f"{size} a round" if test["lift"] is None else percent(abs(test["lift"]))
    return f"Late in the log, {what} by {size}"


def _witness(via: str) -> str:
    return "random play" if via == UNIFORM else named(via)


def _has_moved_so_far(row: Row) -> bool:
    test = row["trend_test"]
    return bool(test.get("settled") is False and test["change_low"] * test["change_high"] > 0)


def _why_unknown(results: Results, policies: Sequence[Row]) -> str:
    if not any(row["trend_test"] for row in policies):
        return "It is too short: a trend takes four windows of time, such as days."
    if results.control:
        return "That takes a control that meets the same contexts, early and late."
    return (
        "That takes a holdout, named with --control, or expected rewards that passed their checks"
        " and held still."
    )


def _are(policies: Sequence[Row], trend: str, state: str) -> str:
    labels = [row["policy"] for row in policies if row["trend"] == trend]
    return f"{names(labels)} {'are' if labels[1:] else 'is'} {state}." if labels else ""
