"""Which policy is better, by how much, and how sure that is."""

from dataclasses import astuple
from datetime import timedelta

from regretlab.messages.bridges import NO_BRIDGE, bridge, is_holdout
from regretlab.messages.wording import figure, percent
from regretlab.report.document import Answer, Level
from regretlab.report.phrasing import named, names, sentences, signed_percents
from regretlab.report.ranking import LEAST_OVERLAP, Lead, Ranking, expected_lead, logged_lead
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "Which policy is better?"
FULL_OVERLAP = 0.9
SIMILAR_ROUNDS = 0.02
SHORT_LIFE, MANY_VERSIONS = timedelta(days=2), 5


def which_is_better(results: Results) -> Answer | None:
    ranking = results.ranking
    if len(ranking.policies) == 1:
        return None
    if ranking.by_mu and not results.whole_log["regret"]:
        return Answer(QUESTION, "No policy lost anything.", "Each always played a best action.")
    if results.control and len(ranking.comparisons) < len(ranking.policies):
        return None  # each was compared with the control alone, which has its own answer
    if ranking.against_rest:
        return _against_rest(results)
    lead, detail, level = _winner(results) if ranking.winner else _no_winner(results)
    advice = None if results.control else short_lived(results)
    return Answer(QUESTION, lead, sentences(detail, late_leader(results), advice), level)


def size(lead: Lead) -> str:
    """For example "12%", or "0.0310 a round" where there is no percentage."""
    return signed_size(lead).removeprefix("+")


def signed_size(lead: Lead) -> str:
    if lead.share:
        return signed_percents(*astuple(lead.share))[0]
    return f"{figure(lead.per_round.value, signed=True)} a round"


def interval(lead: Lead) -> str:
    """For example "+9.5% to +14%"."""
    if lead.share:
        return " to ".join(signed_percents(*astuple(lead.share))[1:])
    return " to ".join(
        figure(end, signed=True) for end in (lead.per_round.low, lead.per_round.high)
    )


def short_lived(results: Results) -> str | None:
    """A model that is retrained daily is one policy that learns."""
    if results.facts["clock"] != "timestamp":
        return None
    brief = [row for row in results.policies if row["ends_at"] - row["starts_at"] <= SHORT_LIFE]
    if len({row["starts_at"] for row in brief}) < MANY_VERSIONS:
        return None
    return (
        f"{len(brief):,} policies each ran for two days or less. If they are versions of one that"
        " learns, give them one name, as regretlab init proposes: together they tell far more."
    )


def measure(ranking: Ranking, row: Row) -> str:
    return "by μ" if ranking.uses_mu(row) else "in logged reward"


def bridging(ranking: Ranking, row: Row) -> str:
    if row["basis"] != "bridged" or ranking.uses_mu(row):
        return ""
    both = names([row["a"], row["b"]])
    return f"{both} seldom or never ran side by side. {bridge(row['via'], named)}"


def waiting(results: Results, row: Row) -> str:
    """Of a lead that only the plain interval supports: what it would take to settle it."""
    ranking, caution = results.ranking, "That is not settled for someone who looks every night"
    via = None if ranking.uses_mu(row) else row["via"]
    if via and via != results.control and not is_holdout(via):
        remedy = "" if results.control else " If it does not learn, name it with --control."
        return f"That is not settled, since {named(via)} may have changed meanwhile.{remedy}"
    both = [ranking.policies[row[side]] for side in "ab" if row[side] in ranking.policies]
    if any(one["ends_at"] < results.whole_log["ends_at"] for one in both):
        return f"{caution}, and one of them has stopped. Run them side by side to settle it."
    later = max(both, key=lambda one: one["starts_at"])
    longer = results.words.longer(ranking.growth(row), later)
    return f"{caution}. If the lead holds, that takes {longer}."


def _winner(results: Results) -> tuple[str, str, Level]:
    ranking = results.ranking
    best, second = ranking.order[:2]
    row = ranking.between(best, second)
    assert row is not None
    lead = ranking.lead(row, best)
    assert lead is not None
    runner_up = ranking.policies[second]
    amount = results.words.amount(lead.per_round.value * runner_up["weight"], runner_up)
    detail = sentences(
        f"{_earns(ranking, row, best, lead)}, which is settled.",
        f"On the rounds of {named(second)}, that is {amount}.",
        bridging(ranking, row),
    )
    if len(ranking.order) == 2:
        headline = f"{named(best)} earns {size(lead)} more than {named(second)}"
    else:
        headline = f"{named(best)} is best"
        headline += f", and {named(ranking.loser)} worst" if ranking.loser else ""
    if (overlap := _least_overlap(ranking)) < FULL_OVERLAP:
        headline += ", in shared contexts"
        detail += f" Shared contexts hold as little as {percent(overlap)} of a policy’s rounds."
    return _with_second_opinion(results, headline, detail)


def _earns(ranking: Ranking, row: Row, first: str, lead: Lead) -> str:
    other = row["b" if first == row["a"] else "a"]
    return (
        f"On the same traffic, {named(first)} earns {size(lead)} more than {named(other)}"
        f" {measure(ranking, row)} (95% interval {interval(lead)})"
    )


def _with_second_opinion(results: Results, headline: str, detail: str) -> tuple[str, str, Level]:
    """Sets logged rewards beside μ, or a supplied μ beside logged rewards."""
    ranking = results.ranking
    best, *others = ranking.order
    other_way = logged_lead if ranking.by_mu else expected_lead
    rows = {name: row for name in others if (row := ranking.between(best, name))}
    leads = {name: lead for name, row in rows.items() if (lead := other_way(row, best))}
    against = [name for name, lead in leads.items() if lead.sign < 0]
    if ranking.by_mu and against:
        detail += f" Yet {names(against)} earned clearly more on the same traffic: check μ."
        return f"By μ, {headline}, but logged rewards disagree.", detail, "flag"
    if ranking.uses_mu(rows[others[0]]):
        verdict = "cannot check that, since the two never ran side by side"
        if logged := leads.get(others[0]):
            verdict = "agree" if logged.sign else "are too noisy to tell those two apart"
            verdict += f" ({interval(logged)})"
        return f"{headline}.", f"{detail} Logged rewards {verdict}.", "fine"
    if against and not results.estimated:
        detail += f" μ favours {names(against)}, but logged rewards disagree. Go by the rewards."
        return f"{headline}.", detail, "flag"
    return f"{headline}.", detail, "fine"


def _least_overlap(ranking: Ranking) -> float:
    named_in_headline = {ranking.winner, ranking.loser}
    rows = [row for row in ranking.comparisons if named_in_headline & {row["a"], row["b"]}]
    return float(min(row["overlap"] for row in rows))


def _counts(results: Results, one: str, other: str, row: Row) -> str | None:
    """The plain totals, where they count events and the two policies had like traffic."""
    first, second = (results.ranking.policies[name] for name in (one, other))
    alike = abs(first["weight"] / second["weight"] - 1) <= SIMILAR_ROUNDS
    alike &= not (row["misled_by_time"] or row["disjoint_periods"] or row["via"])
    alike &= row["mix_status"] == "matched" and row["basis"] != "none"
    if results.trusts_mu or not (alike and results.words.events):
        return None
    return (
        f"{named(one)} got {first['total_reward']:,.0f} {results.words.events} to"
        f" {second['total_reward']:,.0f} for {named(other)}"
    )


def _no_winner(results: Results) -> tuple[str, str, Level]:
    ranking = results.ranking
    first, *others = ranking.order
    rows = [(name, row) for name in others if (row := ranking.between(first, name))]
    still_open = [(name, row) for name, row in rows if ranking.decide(row) != (first, name)]
    level = [(name, row) for name, row in still_open if ranking.ahead(row) != (first, name)]
    rival, row = (level or still_open)[0]
    counts, lead = _counts(results, first, rival, row), ranking.lead(row, first)
    if level or not lead:
        headline, joint = "No policy is clearly best", "but"
        detail = f"{names([first, rival])} {why_unranked(ranking, row, first)}."
        ending = None
    else:
        headline, joint = f"{named(first)} is ahead so far", "and"
        detail, ending = f"{_earns(ranking, row, first, lead)}.", waiting(results, row)
    headline += f", {joint} {named(ranking.loser)} is worst." if ranking.loser else "."
    detail = sentences(detail, counts and f"{counts}.", ending, bridging(ranking, row))
    return headline, detail, "fine"


def why_unranked(ranking: Ranking, row: Row, first: str) -> str:
    lead = ranking.lead(row, first)
    if ranking.decide(row):
        return "each lose to another policy, as every two are compared on their own contexts"
    if not row["overlap"]:
        return "never met the same context in the same segment, so they cannot be compared"
    if lead is None or (row["disjoint_periods"] and not (row["basis"] or ranking.uses_mu(row))):
        return f"never ran side by side, and nothing bridges them. {NO_BRIDGE.rstrip('.')}"
    if row["overlap"] < LEAST_OVERLAP:
        return f"share contexts in only {percent(row['overlap'])} of the rounds of one of them"
    if ranking.ahead(row):
        return (
            f"are not yet set apart: the lead of {named(first)} is {interval(lead)} (95% interval)"
        )
    unit = "" if lead.share else " a round"
    return (
        f"cannot be told apart: on the same traffic, the lead of {named(first)} is somewhere from"
        f" {interval(lead)}{unit} (95% interval)"
    )


def _against_rest(results: Results) -> Answer:
    ranking = results.ranking
    detail = f"With {len(ranking.order):,} policies, each is compared with all the others together."
    best = ranking.order[0]
    row = next((row for row in ranking.comparisons if row["a"] == best), None)
    lead = row and ranking.lead(row, best)
    if not row or not lead or ranking.decide(row) != (best, row["b"]):
        return Answer(QUESTION, "No policy is clearly best.", detail)
    figures = f"It earns {size(lead)} more than the rest (95% interval {interval(lead)})."
    return Answer(QUESTION, f"{named(best)} is furthest ahead of the rest.", f"{figures} {detail}")


def late_leader(results: Results) -> str | None:
    recent = results.recent_ranking
    if not recent.winner or recent.winner == results.ranking.winner:
        return None
    own = [row for row in recent.comparisons if recent.winner in (row["a"], row["b"])]
    mismatched = any(row["mix_status"] == "mismatched" for row in own)
    adjusted = ", once mismatched mixes are adjusted" if mismatched else ""
    among = " of those that ran then" * (len(own) + 1 < len(recent.policies))
    return f"In the last 25% of the log’s time, {named(recent.winner)} is best{among}{adjusted}."
