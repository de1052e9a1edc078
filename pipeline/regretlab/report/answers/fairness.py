"""Whether the policies' raw figures compare like with like."""

from collections.abc import Sequence

from regretlab.messages.wording import figure
from regretlab.report.document import Answer
from regretlab.report.phrasing import among, named, names, sentences, signed_percent
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "Is the comparison fair?"
GO_BY_LIFTS = "Go by the lifts, which allow for that."
# By what an interval is widened for. Any of the others can be the cause of the last.
ALLOWANCES = {
    "rejects": (
        "one policy lost more of its rows to the checks, so repair them.",
        "Until then, the intervals are widened for what those rows could have earned.",
    ),
    "outage": (
        "one policy seems to have lost rewards, so pass --incident {incident}.",
        "They fell away then, and another's did not. The intervals are widened for that.",
    ),
    "hours": (
        "the traffic split moves with the hour, so pass --window 1h, unless this is a switchback.",
        "The intervals are widened for what a daily rhythm could do.",
    ),
    "random_play": (
        "even random play earns more on one policy's rounds.",
        "Check how users are split, and how each policy's rewards are logged. The intervals are"
        " widened by that difference.",
    ),
}


def is_it_fair(results: Results) -> Answer | None:
    """The gravest difference is told, and any that the lifts cannot allow for."""
    ranking = results.ranking
    if not (rows := ranking.comparisons):
        return None
    misled, (cause, need) = [row for row in rows if row["misled_by_time"]], _allowance(rows)
    besides = f"Also, {need}" * bool(cause)
    if mismatched := [row for row in rows if row["mix_status"] == "mismatched"]:
        lead = f"Not on raw figures: {_who_is_mismatched(mismatched)}."
        differing = sorted({name for row in mismatched for name in row.get("differing") or ()})
        detail = sentences(
            _worst_trap(results, mismatched),
            f"Their rounds also differ in {names(differing)}." if differing else "",
            "The traffic split also changed while rewards were moving." * bool(misled),
            besides,
        )
        return Answer(QUESTION, lead, detail, "flag")
    if any(row["different_mu"] for row in rows) and not results.estimated:
        lead = "No: the expected rewards changed between the policies."
        detail = "A new table can look like a better policy, so only logged rewards compare them."
        return Answer(QUESTION, lead, sentences(detail, besides), "flag")
    if misled:
        lead = "Not on raw figures: the traffic split changed while rewards were moving."
        return Answer(QUESTION, lead, sentences(_misleading(results, misled), besides), "flag")
    if cause:
        verdict = "No" if cause == "random_play" else "Not quite"
        return Answer(QUESTION, f"{verdict}: {need}", ALLOWANCES[cause][1], "flag")
    if apart := [row for row in rows if row["basis"] == "none" and not ranking.uses_mu(row)]:
        lead = f"No: {names([apart[0]['a'], apart[0]['b']])} never ran side by side."
        detail = f"Time cannot be told from policy {among(len(apart), len(rows))}."
        return Answer(QUESTION, lead, detail, "flag")
    if count := sum(row["mix_status"] == "undetermined" for row in rows):
        detail = f"The traffic differs {among(count, len(rows))}, perhaps by chance."
        return Answer(QUESTION, "There are too few rounds to tell.", detail, "quiet")
    if any(row["disjoint_periods"] or row["basis"] in ("bridged", "none") for row in rows):
        lead = "The traffic matches, but the policies ran at other times."
        return Answer(QUESTION, lead, "Go by the lifts, and not by raw rewards.", "quiet")
    detail = "They met the same contexts in the same shares, and ran side by side."
    if results.facts["clock"] == "file_order":
        detail = "The log has no times, so they are taken to have run side by side."
    return Answer(QUESTION, "Yes: the policies met similar traffic.", detail)


def _allowance(rows: Sequence[Row]) -> tuple[str, str]:
    """The first cause for which an interval is widened, if any, and what to do about it."""
    reasons = {row["widened_for"]: row["reason"] for row in rows}
    if any(row["other_hours"] for row in rows):
        reasons["hours"] = ""
    for cause, (need, _) in ALLOWANCES.items():
        if cause in reasons:
            incident = reasons[cause].rpartition("--incident ")[2].partition(".")[0]
            return cause, need.format(incident=incident)
    return "", ""


def _misleading(results: Results, rows: Sequence[Row]) -> str:
    """The lift goes the way that the table of policies has it, so that the two agree."""
    sized = [row for row in rows if min(row["lift"] or -1, row["lift_ignoring_time"] or -1) > -1]
    if not sized:
        return GO_BY_LIFTS
    row = max(sized, key=lambda row: abs(row["lift"] - row["lift_ignoring_time"]))
    first, second, naive = row["a"], row["b"], row["lift_ignoring_time"]
    if second in results.ranking.policies:
        order = results.ranking.order
        first, second = sorted(
            (first, second), key=lambda one: (one == results.baseline, order.index(one))
        )
    naive = naive if first == row["a"] else 1 / (1 + naive) - 1
    return (
        f"Ignoring time, the lift of {named(first)} over {named(second)} would look like"
        f" {signed_percent(naive)}. {GO_BY_LIFTS}"
    )


def _who_is_mismatched(mismatched: Sequence[Row]) -> str:
    if len(mismatched) == 1:
        return f"{names([mismatched[0]['a'], mismatched[0]['b']])} met different traffic"
    odd = set.intersection(*({row["a"], row["b"]} for row in mismatched))
    if odd and not mismatched[0].get("against_rest"):
        return f"{named(odd.pop())} met different traffic"
    return "several policies met different traffic"


def _worst_trap(results: Results, mismatched: Sequence[Row]) -> str:
    """A policy that looks better than it is, beside the best policy that it seems to beat."""
    ranking = results.ranking
    traps = []
    for row in [] if ranking.against_rest else mismatched:
        if (order := ranking.decide(row)) and (lead := ranking.lead(row, order[0])):
            better, worse = (ranking.policies[name] for name in order)
            if looks := _looks_better(worse, better, ranking.by_mu):
                place = ranking.order.index(better["policy"]), -lead.per_round.value
                text = (
                    f"{named(worse['policy'])} looks better than {named(better['policy'])},"
                    f" {looks}, only because it met easier contexts"
                    f"{' and times' * bool(row['misled_by_time'])}. {GO_BY_LIFTS}"
                )
                traps.append((place, text))
    if traps:
        return min(traps)[1]
    if not any(row["overlap"] for row in mismatched):
        return "No adjustment can make up for that, as they have no context in common."
    return "Go by the lifts, which give both sides the same contexts."


def _looks_better(one: Row, other: Row, by_mu: bool) -> str | None:
    if one["avg_reward"] > other["avg_reward"]:
        return f"earning {figure(one['avg_reward'])} a round to its {figure(other['avg_reward'])}"
    return "on raw regret" if by_mu and one["avg_regret"] < other["avg_regret"] else None
