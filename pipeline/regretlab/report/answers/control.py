"""What each policy is worth against the control, and the metrics in which it loses."""

from collections import defaultdict

from regretlab.messages.wording import capital
from regretlab.report.answers.best_policy import (
    IN_THE_LOG,
    SWINGS,
    bridging,
    earns,
    is_past,
    late_leader,
    same,
    short_lived,
    waiting,
    why_unranked,
)
from regretlab.report.document import Answer, Level
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results
from regretlab.report.side_effects import harms, risks
from regretlab.warehouse.database import Row

MOST_NAMED = 3
STANDINGS = {
    "better": "better than the control",
    "ahead so far": "ahead of the control so far",
    "no clear difference": "not clearly different from the control",
    "behind so far": "behind the control so far",
    "worse": "worse than the control",
    "not comparable": "not comparable with the control",
}
WHERE = {
    "whole": "on its own traffic",
    "late": "at that rate, on its own traffic",
    "segments": "in the segments that it serves today",
}


def what_is_it_worth(results: Results) -> Answer | None:
    """The figures are those of one policy. The table under the answers has every policy's."""
    ranking, control = results.ranking, results.control
    rows = {name: row for name in results.changeable if (row := ranking.between(name, control))}
    if not (control and rows):
        return None
    standings = defaultdict(list)
    for name, row in rows.items():
        standings[ranking.standing(row, name)].append(name)
    doubted = [name for name, row in rows.items() if results.lately.is_doubted(ranking, row)]
    verdicts = [
        f"{names(own)} {'are' if own[1:] else 'is'} {text}."
        for standing, text in STANDINGS.items()
        if (own := standings.get(standing))
    ]
    (name, row), *others = rows.items()
    if not others and ranking.decide(row) and (lift := ranking.lead(row, name)):
        verdicts = [f"{named(name)} earns {lift.more} than the control."]
    decided = {name: row for name, row in rows.items() if ranking.decide(row)}
    ended = [name for name, row in decided.items() if results.lately.has_ended(ranking, row)]
    turned = {
        f"{capital(turn['when'])}, {named(name)} is {STANDINGS[standing]}.": standing
        for name, row in rows.items()
        if name not in decided and (turn := results.lately.settled_turn(ranking, row))
        for standing in [ranking.standing(turn, name)]
    }
    swinging = [name for name in results.live(decided) if _swings(results, decided[name])]
    is_over = any(is_past(results, one, control) for one in decided.values())
    lead = sentences(
        *verdicts,
        f"Of late {f'the verdict on {names(ended)}' if others else 'that'} no longer holds."
        * bool(ended),
        f"But {f'for {names(swinging)} ' * bool(others)}that {SWINGS}." * bool(swinging),
        *[*turned][:MOST_NAMED],
        f"Logged rewards disagree about {names(doubted)}." * bool(doubted),
        "That was before the control stopped." * (is_over and not ended),
    )
    question = f"What is {'each policy' if others else 'it'} worth against {named(control)}?"
    is_worse = "worse" in (*standings, *turned.values())
    level: Level = "flag" if doubted or ended or is_worse else "fine"
    note = short_lived(results) if others else late_leader(results)
    return Answer(question, lead, sentences(_worth(results, row, name, not others), note), level)


def _swings(results: Results, row: Row) -> bool:
    lately, ranking = results.lately, results.ranking
    return not lately.has_ended(ranking, row) and lately.swings(ranking, row)


def _worth(results: Results, row: Row, name: str, is_alone: bool) -> str:
    ranking = results.ranking
    lead, standing = ranking.lead(row, name), ranking.standing(row, name)
    if lead is None or standing == "not comparable":
        return f"{names([row['a'], row['b']])} {why_unranked(ranking, row, name)}."
    text, turn = earns(ranking, row, name, lead), results.lately.since_turn(ranking, row, name)
    if ranking.decide(row):
        today = results.forecasts.of(ranking, row, name, name)
        text = f"{same(lead) if is_alone else text}, and it is settled{IN_THE_LOG * today.swings}."
        if late := results.lately.changed(ranking, row, name):
            text, turn = f"{text} {late.sentence}", ""
        where = WHERE[today.basis]
        if results.control and is_past(results, row, results.control) and results.live([name]):
            where = f"if that still holds, {where}"
        if total := today.worth(ranking, name):
            amount = results.amounts.text(abs(total), ranking.policies[name], today.since)
            verbs = ("won", "lost") if results.has_stopped(name) else ("wins", "loses")
            text += f" {capital(where)}, it {verbs[total < 0]} {amount}."
    elif not lead.sign:
        text += ", which could be chance."
    else:
        text += "." if turn or short_lived(results) else f". {waiting(results, row)}"
    return sentences(text, turn, bridging(ranking, row))


def what_else_moved(results: Results) -> Answer | None:
    """Against the policy that lifts are stated over: the leader's metrics, and any other's harm."""
    question, baseline = "Is any other metric hurt?", results.baseline
    policy = next((one for one in results.changeable if one != baseline), None)
    effects = results.proofs.effects_of("policy", policy, baseline) if policy and baseline else []
    if not (policy and baseline and effects):
        return None
    measured = [row for row in effects if row["diff"] is not None]
    others = [name for name in results.running if name not in (policy, baseline)]
    found = {policy: harms(measured)} | {
        name: harms(results.proofs.effects_of("policy", name, baseline), tests=len(others) + 1)
        for name in others
    }
    if harmful := [f"{named(name)} clearly {harm}." for name, harm in found.items() if harm]:
        detail = sentences("Weigh that against its reward.", *harmful[1:MOST_NAMED])
        return Answer(question, f"Against {named(baseline)}, {harmful[0]}", detail, "flag")
    if not measured:
        return Answer(question, f"The log cannot tell for {named(policy)}.", effects[0]["reason"])
    metrics = names([row["metric"] for row in measured], joint="or")
    detail = f"Against {named(baseline)}, {named(policy)} is not clearly worse in {metrics}."
    if risk := risks(measured):
        detail += f" It {risk}, though."
    return Answer(question, "None clearly is.", detail)
