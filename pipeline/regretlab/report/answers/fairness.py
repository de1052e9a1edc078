"""Whether the policies' raw figures compare like with like."""

from collections.abc import Sequence

from regretlab.messages.wording import figure
from regretlab.report.answers.best_policy import size
from regretlab.report.document import Answer
from regretlab.report.phrasing import among, named, names, sentences, signed_percent
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "Is the comparison fair?"
SIMILAR_HORIZONS = 1.05


def is_it_fair(results: Results) -> Answer | None:
    rows = results.ranking.comparisons
    if not rows:
        return None
    verdict, *in_time = _time(results) or [""]
    notes = [*in_time, *_other_differences(results)]
    if mismatched := [row for row in rows if row["mix_status"] == "mismatched"]:
        lead = f"Not on raw figures: {_who_is_mismatched(mismatched, rows)}."
        return Answer(QUESTION, lead, sentences(_worst_trap(results, mismatched), *notes), "flag")
    if any(row["different_mu"] for row in rows) and not results.estimated:
        return Answer(QUESTION, "No: μ changed between the policies.", sentences(*notes), "flag")
    if verdict:
        return Answer(QUESTION, verdict, sentences(*notes), "flag")
    if count := sum(row["mix_status"] == "undetermined" for row in rows):
        detail = f"Context mixes differ {among(count, len(rows))}, perhaps by chance."
        lead = "There are too few rounds to tell."
        return Answer(QUESTION, lead, sentences(detail, *notes), "quiet")
    if any(row["disjoint_periods"] or row["basis"] in ("bridged", "none") for row in rows):
        lead = "The context mixes match, but the periods do not."
        return Answer(QUESTION, lead, sentences(*notes), "quiet")
    if results.facts["clock"] == "file_order":
        notes.append("The log has no times, so they are taken to have run side by side.")
    detail = sentences(*notes) or "Their rewards compare like with like."
    return Answer(QUESTION, "Yes: the policies met matching context mixes.", detail)


def _time(results: Results) -> list[str]:
    """A verdict and its reasons, where time makes raw figures mislead or leaves no ranking."""
    ranking, found = results.ranking, []
    if misled := [row for row in ranking.comparisons if row["misled_by_time"]]:
        row = max(
            misled, key=lambda row: abs((row["lift"] or 0) - (row["lift_ignoring_time"] or 0))
        )
        cause = "the policies’ shares moved while the level of reward did"
        found = [f"Not on raw figures: {cause}.", _misleading(row)]
    apart = [r for r in ranking.comparisons if r["basis"] == "none" and not ranking.uses_mu(r)]
    if apart:
        who = f"{names([apart[0]['a'], apart[0]['b']])} never ran side by side"
        found = found or [f"No: {who}."]
        found.append(
            f"Time cannot be told from policy {among(len(apart), len(ranking.comparisons))}."
        )
    return found


def _misleading(row: Row) -> str:
    if row["lift"] is None or row["lift_ignoring_time"] is None:
        return "Go by the leads, which compare the policies at the same time."
    fair = "Through their bridge" if row["basis"] == "bridged" else "Compared at the same time"
    return (
        f"Ignoring time, the lift of {named(row['a'])} over {named(row['b'])} looks like"
        f" {signed_percent(row['lift_ignoring_time'])}. {fair}, it is"
        f" {signed_percent(row['lift'])}."
    )


def _who_is_mismatched(mismatched: Sequence[Row], rows: Sequence[Row]) -> str:
    if len(mismatched) == 1:
        return f"{names([mismatched[0]['a'], mismatched[0]['b']])} met mismatched context mixes"
    odd = set.intersection(*({row["a"], row["b"]} for row in mismatched))
    if odd and not mismatched[0].get("against_rest"):
        return f"{named(odd.pop())} met a mismatched context mix"
    return f"context mixes are mismatched {among(len(mismatched), len(rows))}"


def _other_differences(results: Results) -> list[str]:
    notes, rows = [], results.ranking.comparisons
    if differing := sorted({name for row in rows for name in row.get("differing") or ()}):
        notes.append(f"Beyond their contexts, the policies’ rounds differ in {names(differing)}.")
    if not results.estimated and (count := sum(row["different_mu"] for row in rows)):
        notes.append(
            f"μ versions differ {among(count, len(rows))}, and a new μ can look like learning."
        )
    if count := sum(row["disjoint_periods"] for row in rows):
        notes.append(f"The periods do not overlap {among(count, len(rows))}.")
    shortest, *_, longest = sorted(row["weight"] for row in results.policies)
    if longest > SIMILAR_HORIZONS * shortest:
        notes.append(
            f"Policies played from {shortest:,.0f} to {longest:,.0f} rounds, so totals do not"
            " compare."
        )
    return notes


def _worst_trap(results: Results, mismatched: Sequence[Row]) -> str:
    """A policy that looks better than it is, beside the best policy that it seems to beat."""
    ranking = results.ranking
    traps = []
    for row in [] if ranking.against_rest else mismatched:
        if (order := ranking.decide(row)) and (lead := ranking.lead(row, order[0])):
            better, worse = (ranking.policies[name] for name in order)
            if looks := _looks_better(worse, better, ranking.by_mu):
                place = ranking.order.index(better["policy"]), -lead.per_round.value
                when = " and times" if row["misled_by_time"] else ""
                text = (
                    f"{named(worse['policy'])} looks better than {named(better['policy'])},"
                    f" {looks}, only because it met easier contexts{when}. On the same traffic,"
                    f" {named(better['policy'])} earns {size(lead)} more."
                )
                traps.append((place, text))
    if traps:
        return min(traps)[1]
    if not any(row["overlap"] for row in mismatched):
        return "No adjustment can make up for that, as they have no context in common."
    return "Go by the differences on the same traffic, not by raw regret or total reward."


def _looks_better(one: Row, other: Row, by_mu: bool) -> str | None:
    if one["avg_reward"] > other["avg_reward"]:
        return f"earning {figure(one['avg_reward'])} a round to its {figure(other['avg_reward'])}"
    return "on raw regret" if by_mu and one["avg_regret"] < other["avg_regret"] else None
