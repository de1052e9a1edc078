"""Whether each policy's regret is still falling."""

from collections.abc import Sequence

from regretlab.messages.wording import figure
from regretlab.report.document import Answer
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

TRENDS = {"improving": "still improving", "worsening": "getting worse"}
CHANCE_TRENDS = 0.1  # twice the share of steady policies that a 95% interval calls moving


def is_it_learning(results: Results) -> Answer | None:
    if not results.identified:
        return None
    policies = results.policies
    question = "Is it still learning?" if len(policies) == 1 else "Is each still learning?"
    tested = [row for row in policies if row["identified"] and row["trend"] != "unknown"]
    moving = [row for row in tested if row["trend"] in TRENDS]
    caveats = _caveats(policies)
    if not tested:
        return Answer(question, "The log cannot tell.", sentences(*caveats))
    if len(moving) <= len(tested) * CHANCE_TRENDS:
        by_chance = (
            f"A trend shows in {len(moving)} of {len(tested)} policies, as it may by chance."
        )
        flat = "Regret in the last 25% of the log’s time cannot be told from the 25% before."
        detail = sentences(by_chance if moving else flat, *caveats)
        return Answer(question, "No clear change of late.", detail)
    lead = sentences(*(_are(moving, trend, text) for trend, text in TRENDS.items()))
    sizes = [_size(row) for row in moving[:2]]
    detail = sentences(*sizes, _are(tested, "flat", "flat: no clear change"), *caveats)
    worsening = any(row["trend"] == "worsening" for row in moving)
    return Answer(question, lead, detail, "flag" if worsening else "fine")


def offers_changed(policy: Row) -> bool:
    """Between the two stretches of time that its trend compares."""
    return "offers" in ((policy["trend_test"] or {}).get("differing") or ())


def _size(row: Row) -> str:
    test = row["trend_test"]
    change = test.get("change", test["adjusted_diff"])  # earlier releases stored no `change`
    return (
        f"Regret a round under {named(row['policy'])} {'rose' if change > 0 else 'fell'} by"
        f" {figure(abs(change))} in the last 25% of its time."
    )


def _caveats(policies: Sequence[Row]) -> list[str]:
    caveats = []
    if unknown := [r["policy"] for r in policies if r["identified"] and r["trend"] == "unknown"]:
        caveats.append(
            f"There is no trend for {names(unknown)}: it takes four windows, with contexts in"
            " common and a μ that can be compared between them."
        )
    if noisy := [row["policy"] for row in policies if not row["identified"]]:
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
