"""Which policy is better, by how much, and how sure that is."""

from dataclasses import replace
from datetime import timedelta

from regretlab.messages.bridges import NO_BRIDGE, bridge, is_holdout
from regretlab.messages.wording import percent
from regretlab.report.document import Answer
from regretlab.report.lately import LateLead
from regretlab.report.leads import Lead, expected_lead, logged_lead, rival_in
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.ranking import LEAST_OVERLAP, Ranking
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "Which policy is better?"
FULL_OVERLAP = 0.9
SHORT_LIFE, MANY_VERSIONS = timedelta(days=2), 5
SWINGS = "has swung so much over the log that it may not last"
IN_THE_LOG = " for the days in the log"
FADED = {1: "shrunk", 0: "faded", -1: "turned into a loss"}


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
    answer = _winner(results) if ranking.winner else _no_winner(results)
    if results.control:
        return answer.adding(late_leader(results))
    holdout = next(filter(is_holdout, ranking.order), None) if ranking.order[2:] else None
    hint = holdout and f"For what each is worth against {named(holdout)}, name it with --control."
    return answer.adding(late_leader(results), short_lived(results), hint)


def short_lived(results: Results) -> str | None:
    """A model that is retrained daily is one policy that learns."""
    if not results.words.has_dates:
        return None
    brief = [row for row in results.policies if row["ends_at"] - row["starts_at"] <= SHORT_LIFE]
    if len({row["starts_at"] for row in brief}) < MANY_VERSIONS:
        return None
    return (
        "Many policies each ran for two days or less. If they are versions of one that learns,"
        " give them one name, as regretlab init proposes: together they tell far more."
    )


def earns(ranking: Ranking, row: Row, first: str, lead: Lead) -> str:
    other = rival_in(row, first)
    return (
        f"On the same traffic, {named(first)} {'should earn' if ranking.uses_mu(row) else 'earns'}"
        f" {lead.more} than {named(other)} (95% interval {lead.interval})"
    )


def same(lead: Lead) -> str:
    """To follow a headline that gave the lift."""
    return f"That is on the same traffic (95% interval {lead.interval})"


def is_past(results: Results, row: Row, rival: str) -> bool:
    """Whether the other policy may have changed since its rival last ran beside it."""
    met = row["basis"] == "concurrent" and not results.ranking.uses_mu(row)
    return met and results.has_stopped(rival)


def bridging(ranking: Ranking, row: Row) -> str:
    if row["basis"] != "bridged" or ranking.uses_mu(row):
        return ""
    both = names([row["a"], row["b"]])
    return f"{both} seldom or never ran side by side. {bridge(row['via'], named)}"


def waiting(results: Results, row: Row) -> str:
    """Of a lead that only the plain interval supports: what it would take to settle it."""
    ranking = results.ranking
    via = None if ranking.uses_mu(row) else row["via"]
    if via and via != results.control and not is_holdout(via):
        remedy = "" if results.control else " If it does not learn, name it with --control."
        return f"That is not settled, since {named(via)} may have changed meanwhile.{remedy}"
    if results.has_stopped(row["a"]) or results.has_stopped(row["b"]):
        return "That is not settled, and one of them has stopped: run both to find out."
    both = [ranking.policies[row[side]] for side in "ab" if row[side] in ranking.policies]
    longer = results.amounts.longer(ranking.growth(row), *both)
    return f"That is not settled yet. If the lead holds, it takes {longer}."


def _winner(results: Results) -> Answer:
    ranking, lately = results.ranking, results.lately
    best, second = ranking.order[:2]
    row = ranking.between(best, second)
    assert row
    lead = ranking.lead(row, best)
    assert lead
    runner_up = ranking.policies[second]
    faded, late = (one(ranking, row, best) for one in (lately.faded, lately.changed))
    forecast = results.forecasts.of(ranking, row, best, second)
    today = forecast.lead
    amount = results.amounts.text(forecast.over(runner_up), runner_up, forecast.since)
    is_open = second != results.control and not is_holdout(second)
    is_open &= not (results.has_stopped(second) or forecast.swings)
    moving = f"Giving it the traffic of {named(second)} would win {amount}." * (today.sign > 0)
    if forecast.basis == "segments" and not moving:
        verdict = "earns less" if today.sign else "is not shown to be better"
        moving = f"Yet it {verdict} in the segments that {named(second)} serves today."
    headline, figures = f"{named(best)} earns {lead.size} more than {named(second)}", same(lead)
    if ranking.order[2:]:
        headline, figures = f"{named(best)} is best", earns(ranking, row, best, lead)
        headline += f", and {named(loser)} worst" if (loser := _loser(results)) else ""
    detail = sentences(
        f"{figures}, and the lead is settled{IN_THE_LOG * forecast.swings}.",
        late.sentence if late else lately.since_turn(ranking, row, best),
        moving * is_open,
        f"That was before {named(second)} stopped." * is_past(results, row, second),
        bridging(ranking, row),
    )
    named_rows = [r for r in ranking.comparisons if {best, ranking.loser} & {r["a"], r["b"]}]
    if min(one["overlap"] for one in named_rows) < FULL_OVERLAP:
        headline += ", in shared contexts"
        detail += " That leaves out the contexts that only one of them met."
    answer = _with_second_opinion(results, headline, detail)
    answer = _after_catching_up(results, answer) if ranking.order[2:] else _qualified(answer, faded)
    if forecast.swings and not (faded and faded.remains < 1):
        return replace(answer, lead=f"{answer.lead} But the lead {SWINGS}.")
    return answer


def _after_catching_up(results: Results, answer: Answer) -> Answer:
    """Any rival may have. A headline without a figure still holds if a lead has only shrunk."""
    ranking = results.ranking
    best, *rivals = ranking.order
    ended = {
        name: late
        for name in rivals
        if (row := ranking.between(best, name))
        if (late := results.lately.ended(ranking, row, best))
    }
    if not ended:
        return answer
    rival = min(ended, key=lambda name: ended[name].lead.per_round.value)
    return _qualified(answer, ended[rival], f"the lead of {named(best)} over {named(rival)}")


def _qualified(answer: Answer, faded: LateLead | None, lead: str = "the lead") -> Answer:
    if not faded:
        return answer
    text = f"{answer.lead[:-1]} over the whole log. Of late {lead} has {FADED[faded.remains]}."
    return replace(answer, lead=text, level=answer.level if faded.remains > 0 else "flag")


def _loser(results: Results) -> str | None:
    """Unless it has caught up. That the control is last has been said already."""
    ranking, loser = results.ranking, results.ranking.loser
    losses = (row for row in ranking.comparisons if loser in (row["a"], row["b"]))
    if loser == results.control or any(results.lately.has_ended(ranking, row) for row in losses):
        return None
    return loser


def _with_second_opinion(results: Results, headline: str, detail: str) -> Answer:
    """Sets logged rewards beside μ, or a supplied μ beside logged rewards."""
    ranking = results.ranking
    best, *others = ranking.order
    other_way = logged_lead if ranking.by_mu else expected_lead
    rows = {name: row for name in others if (row := ranking.between(best, name))}
    leads = {name: lead for name, row in rows.items() if (lead := other_way(row, best))}
    against = [name for name, lead in leads.items() if lead.sign < 0]
    if ranking.by_mu and not against:
        against = [name for name, row in rows.items() if results.lately.is_doubted(ranking, row)]
    if ranking.by_mu and against:
        headline = f"By your expected rewards, {headline}, but logged rewards disagree."
        doubt = f"Yet {names(against)} earned clearly more on the same traffic: check that table."
        return Answer(QUESTION, headline, sentences(detail, doubt), "flag")
    answer = Answer(QUESTION, f"{headline}.", detail)
    if ranking.uses_mu(rows[others[0]]):
        verdict = "cannot check that, since the two never ran side by side"
        if logged := leads.get(others[0]):
            verdict = "agree" if logged.sign else "are too noisy to tell those two apart"
        return answer.adding(f"This goes by your expected rewards. Logged rewards {verdict}.")
    if against and not results.estimated:
        doubt = f"Expected rewards favour {names(against)}, but go by these logged ones."
        return Answer(QUESTION, answer.lead, sentences(detail, doubt), "flag")
    return answer


def _no_winner(results: Results) -> Answer:
    ranking = results.ranking
    first, *others = ranking.order
    rows = [(name, row) for name in others if (row := ranking.between(first, name))]
    still_open = [(name, row) for name, row in rows if ranking.decide(row) != (first, name)]
    level = [(name, row) for name, row in still_open if ranking.ahead(row) != (first, name)]
    rival, row = (level or still_open)[0]
    turn = results.lately.since_turn(ranking, row, first)
    if level or not (lead := ranking.lead(row, first)):
        headline, joint = "No policy is clearly best", "but"
        detail = f"{names([first, rival])} {why_unranked(ranking, row, first)}."
    else:
        headline, joint = f"{named(first)} is ahead so far", "and"
        detail = f"{earns(ranking, row, first, lead)}. {waiting(results, row) * (not turn)}".strip()
    headline += f", {joint} {named(loser)} is worst." if (loser := _loser(results)) else "."
    return Answer(QUESTION, headline, sentences(detail, turn, bridging(ranking, row)))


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
    return (
        f"cannot {'yet ' * bool(ranking.ahead(row))}be told apart: on the same traffic, the lift"
        f" of {named(first)} is somewhere from {lead.interval}{' a round' * (not lead.share)}"
        " (95% interval)"
    )


def _against_rest(results: Results) -> Answer:
    ranking = results.ranking
    detail = f"With {len(ranking.order):,} policies, each is compared with all the others together."
    best = ranking.order[0]
    row = next((row for row in ranking.comparisons if row["a"] == best), None)
    lead = row and ranking.lead(row, best)
    if not row or not lead or ranking.decide(row) != (best, row["b"]):
        return Answer(QUESTION, "No policy is clearly best.", detail)
    figures = f"It earns {lead.size} more than the rest (95% interval {lead.interval})."
    faded = results.lately.faded(ranking, row, best)
    detail = sentences(figures, faded.sentence if faded else "", detail)
    answer = Answer(QUESTION, f"{named(best)} is furthest ahead of the rest.", detail)
    return _qualified(answer, faded)


def late_leader(results: Results) -> str | None:
    recent = results.recent_ranking
    if not (recent.winner and (late := recent.between(recent.winner, results.ranking.order[0]))):
        return None  # it is the leader, or the leader had stopped by then
    ranking, lately = results.ranking, results.lately
    row, *others = ranking.comparisons
    was_said = lately.has_ended if ranking.decide(row) else lately.settled_turn
    if (not others and was_said(ranking, row)) or lately.swings_in(recent, late):
        return None
    whole = ranking.between(late["a"], late["b"])
    if whole and lately.is_by_rhythm(ranking, whole, late):
        return None
    return f"Late in the log, though, {named(recent.winner)} is best."
