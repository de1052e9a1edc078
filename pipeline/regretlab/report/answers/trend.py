"""Whether each policy is still getting better."""

from collections.abc import Sequence

from regretlab.messages.bridges import UNIFORM, bridge
from regretlab.messages.wording import figure, percent
from regretlab.report.document import Answer
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

TRENDS = {"improving": "still improving", "worsening": "getting worse"}
MOST_SIZES = 2


def is_it_learning(results: Results) -> Answer | None:
    if not has_trends(results):
        return None
    policies = [row | {"trend": trend_of(results, row)} for row in results.policies]
    question = "Is it still learning?" if len(policies) == 1 else "Is each still learning?"
    tested = [row for row in policies if row["trend"] != "unknown"]
    moving = [row for row in tested if row["trend"] in TRENDS]
    hints = [_so_far(row) for row in tested if row["trend"] == "flat"]
    notes = [*filter(None, hints)][:MOST_SIZES] + _caveats(results, policies)
    if not tested:
        return Answer(question, "The log cannot tell.", sentences(*notes))
    if not moving:
        flat = "The last 25% of the log’s time cannot be told from the 25% before."
        return Answer(
            question, "No clear change of late.", sentences(flat * (not any(hints)), *notes)
        )
    lead = sentences(*(_are(moving, trend, text) for trend, text in TRENDS.items()))
    sizes = [f"{_size(row)}." for row in moving[:MOST_SIZES]]
    detail = sentences(*sizes, _are(tested, "flat", "flat: no clear change"), *notes)
    worsening = any(row["trend"] == "worsening" for row in moving)
    return Answer(question, lead, detail, "flag" if worsening else "fine")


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
    what = f"Regret a round under {named(row['policy'])} {'rose' if change > 0 else 'fell'}"
    size = figure(abs(change))
    if via := _via(row):
        what = f"Against {'uniform play' if via == UNIFORM else named(via)}, the reward of"
        what += f" {named(row['policy'])} {'fell' if change > 0 else 'rose'}"
        size = f"{size} a round" if test["lift"] is None else percent(abs(test["lift"]))
    return f"{what} by {size} in the last 25% of its time"


def _so_far(row: Row) -> str | None:
    test = row["trend_test"]
    if test.get("settled") is False and test["change_low"] * test["change_high"] > 0:
        return f"{_size(row)}, but that is not settled for someone who looks every night."
    return None


def _caveats(results: Results, policies: Sequence[Row]) -> list[str]:
    witnesses = dict.fromkeys(filter(None, map(_via, policies)))
    caveats = ["Regret cannot show every trend here, so rewards do."] * bool(witnesses)
    caveats += [bridge(via, named) for via in witnesses]
    unknown = [r for r in policies if r["trend"] == "unknown" and r["policy"] not in witnesses]
    if short := [row["policy"] for row in unknown if not row["trend_test"]]:
        caveats.append(f"There is no trend for {names(short)}: it takes four windows.")
    noisy = [row["policy"] for row in unknown if not (row["identified"] or results.distorted)]
    if unseen := [row["policy"] for row in unknown if row["policy"] not in (*short, *noisy)]:
        caveats.append(
            f"There is no trend for {names(unseen)}: it takes contexts in common, and either"
            " expected rewards (μ) that passed their checks and held still, or a holdout beside it"
            f"{'' if results.control else ', named with --control'}."
        )
    if noisy:
        caveats.append(f"The regret of {names(noisy)} is not distinguishable from noise.")
    mismatched = [row for row in policies if row["trend_mix"] == "mismatched"]
    if moved := [row["policy"] for row in mismatched if not offers_changed(row)]:
        caveats.append(f"The context mix of {names(moved)} moved; trends are adjusted for that.")
    if changed := [row["policy"] for row in mismatched if offers_changed(row)]:
        caveats.append(
            f"The actions on offer to {names(changed)} changed meanwhile, which can itself move"
            " regret."
        )
    return caveats


def _are(policies: Sequence[Row], trend: str, state: str) -> str:
    labels = [row["policy"] for row in policies if row["trend"] == trend]
    return f"{names(labels)} {'are' if labels[1:] else 'is'} {state}." if labels else ""
