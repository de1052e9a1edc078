"""Which policy is better, by how much, and how sure that is."""

from dataclasses import astuple

from regretlab.messages.wording import figure, percent
from regretlab.report.document import Answer, Level
from regretlab.report.phrasing import named, names, sentences, signed_percents
from regretlab.report.ranking import LEAST_OVERLAP, Lead, Ranking, expected_lead, logged_lead
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "Which policy is better?"
FULL_OVERLAP = 0.9
SIMILAR_ROUNDS = 0.02


def which_is_better(results: Results) -> Answer | None:
    ranking = results.ranking
    if len(ranking.policies) == 1:
        return None
    if ranking.by_mu and not results.whole_log["regret"]:
        return Answer(QUESTION, "No policy lost anything.", "Each always played a best action.")
    if ranking.against_rest:
        return _against_rest(results)
    lead, detail, level = _winner(results) if ranking.winner else _no_winner(results)
    return Answer(QUESTION, lead, sentences(detail, _late_leader(results)), level)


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


def _winner(results: Results) -> tuple[str, str, Level]:
    ranking = results.ranking
    best, second = ranking.order[:2]
    row = ranking.between(best, second)
    assert row is not None
    lead = ranking.lead(row, best)
    assert lead is not None
    barely = lead.is_thin
    runner_up = ranking.policies[second]
    amount = results.words.amount(lead.per_round.value * runner_up["weight"], runner_up)
    basis = "by μ" if ranking.by_mu else "in logged reward"
    detail = (
        f"On the same traffic, {named(best)} earns {size(lead)} more than {named(second)} {basis}"
        f" (95% interval {interval(lead)}){'' if barely else ', which is well clear of chance'}."
        f" On the rounds of {named(second)}, that is {amount}."
    )
    if barely and (counts := _counts(results, best, second, row)):
        headline = f"{counts}, which is only just evidence that it is better"
    elif len(ranking.order) == 2:
        headline = f"{named(best)} earns {size(lead)} more than {named(second)}"
        headline += ", on thin evidence" * barely
    else:
        headline = f"{named(best)} is best" + ", on thin evidence" * barely
        headline += f", and {named(ranking.loser)} worst" if ranking.loser else ""
    if (overlap := _least_overlap(ranking)) < FULL_OVERLAP:
        headline += ", in shared contexts"
        detail += f" Shared contexts hold as little as {percent(overlap)} of a policy’s rounds."
    if row["disjoint_periods"]:
        detail += " The two ran at different times, which may itself explain the difference."
    return _with_second_opinion(results, headline, detail)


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
    if ranking.by_mu:
        logged = leads[others[0]]
        verdict = "agree" if logged.sign else "are too noisy to tell those two apart"
        return f"{headline}.", f"{detail} Logged rewards {verdict} ({interval(logged)}).", "fine"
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
    if results.trusts_mu or not (alike and results.words.events) or row["mix_status"] != "matched":
        return None
    return (
        f"{named(one)} got {first['total_reward']:,.0f} {results.words.events} to"
        f" {second['total_reward']:,.0f} for {named(other)}"
    )


def _no_winner(results: Results) -> tuple[str, str, Level]:
    ranking = results.ranking
    first, *others = ranking.order
    rows = ((name, row) for name in others if (row := ranking.between(first, name)))
    rival, row = next((name, row) for name, row in rows if ranking.decide(row) != (first, name))
    detail = f"{names([first, rival])} {_why_unranked(ranking, row, first)}."
    if counts := _counts(results, first, rival, row):
        detail += f" {counts}."
    if ranking.loser:
        return f"No policy is clearly best, but {named(ranking.loser)} is worst.", detail, "fine"
    return "No policy is clearly best.", detail, "fine"


def _why_unranked(ranking: Ranking, row: Row, first: str) -> str:
    lead = ranking.lead(row, first)
    if ranking.decide(row):
        return "each lose to another policy, as every two are compared on their own contexts"
    if lead is None:
        return "never met the same context in the same segment, so they cannot be compared"
    if row["different_mu"]:
        return "were scored with different μ versions, so they cannot be ranked"
    if row["overlap"] < LEAST_OVERLAP:
        return f"share contexts in only {percent(row['overlap'])} of the rounds of one of them"
    unit = "" if lead.share else " a round"
    return (
        f"cannot be told apart: on the same traffic, the lead of {named(first)} is somewhere from"
        f" {interval(lead)}{unit} (95% interval)"
    )


def _against_rest(results: Results) -> Answer:
    ranking = results.ranking
    detail = (
        f"With {len(ranking.order):,} policies, each is compared with all the others together."
        " Among so many, some lead by chance."
    )
    best = ranking.order[0]
    row = next((row for row in ranking.comparisons if row["a"] == best), None)
    lead = row and ranking.lead(row, best)
    if not row or not lead or ranking.decide(row) != (best, row["b"]):
        return Answer(QUESTION, "No policy is clearly best.", detail)
    figures = f"It earns {size(lead)} more than the rest (95% interval {interval(lead)})."
    return Answer(QUESTION, f"{named(best)} is furthest ahead of the rest.", f"{figures} {detail}")


def _late_leader(results: Results) -> str | None:
    recent = results.recent_ranking
    if not recent.winner or recent.winner == results.ranking.winner:
        return None
    own = [row for row in recent.comparisons if recent.winner in (row["a"], row["b"])]
    # This is a second look at the same log, so a bare lead is too likely to be chance.
    if any(lead.is_thin for row in own if (lead := recent.lead(row, recent.winner))):
        return None
    mismatched = any(row["mix_status"] == "mismatched" for row in own)
    adjusted = ", once mismatched mixes are adjusted" if mismatched else ""
    return f"In the last 25% of the log’s time, {named(recent.winner)} is best{adjusted}."
