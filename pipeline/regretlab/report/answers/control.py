"""What each policy is worth against the control, and the segments and metrics in which it loses."""

from collections import Counter, defaultdict

from regretlab.messages.bridges import is_holdout
from regretlab.messages.wording import capital
from regretlab.report.answers.best_policy import (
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
from regretlab.report.leads import Lead
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.ranking import Ranking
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
    is_over = any(is_past(results, one, control) for one in decided.values())
    lead = sentences(
        *verdicts,
        f"Of late {f'the verdict on {names(ended)}' if others else 'that'} no longer holds."
        * bool(ended),
        *[*turned][:MOST_NAMED],
        f"Logged rewards disagree about {names(doubted)}." * bool(doubted),
        "That was before the control stopped." * (is_over and not ended),
    )
    question = f"What is {'each policy' if others else 'it'} worth against {named(control)}?"
    is_worse = "worse" in (*standings, *turned.values())
    level: Level = "flag" if doubted or ended or is_worse else "fine"
    note = short_lived(results) if others else late_leader(results)
    return Answer(question, lead, sentences(_worth(results, row, name, not others), note), level)


def _worth(results: Results, row: Row, name: str, is_alone: bool) -> str:
    ranking = results.ranking
    lead, standing = ranking.lead(row, name), ranking.standing(row, name)
    if lead is None or standing == "not comparable":
        return f"{names([row['a'], row['b']])} {why_unranked(ranking, row, name)}."
    text, turn = earns(ranking, row, name, lead), results.lately.since_turn(ranking, row, name)
    if ranking.decide(row):
        text = f"{same(lead) if is_alone else text}, and it is settled."
        if late := results.lately.changed(ranking, row, name):
            text, turn = f"{text} {late.sentence}", ""
        today = results.lately.forecast(ranking, row, name, name)
        where = WHERE[today.basis]
        if results.control and is_past(results, row, results.control) and results.live([name]):
            where = f"if that still holds, {where}"
        if total := today.worth(ranking, name):
            amount = results.amounts.text(abs(total), ranking.policies[name], today.since)
            verbs = ("wins", "loses") if results.live([name]) else ("won", "lost")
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
    if not (policy and baseline and (measured := [r for r in effects if r["diff"] is not None])):
        return None
    others = [name for name in results.running if name not in (policy, baseline)]
    found = {policy: harms(measured)} | {
        name: harms(results.proofs.effects_of("policy", name, baseline), tests=len(others) + 1)
        for name in others
    }
    if harmful := [f"{named(name)} clearly {harm}." for name, harm in found.items() if harm]:
        detail = sentences("Weigh that against its reward.", *harmful[1:MOST_NAMED])
        return Answer(question, f"Against {named(baseline)}, {harmful[0]}", detail, "flag")
    metrics = names([row["metric"] for row in measured], joint="or")
    detail = f"Against {named(baseline)}, {named(policy)} is not clearly worse in {metrics}."
    if risk := risks(measured):
        detail += f" It {risk}, though."
    return Answer(question, "None clearly is.", detail)


def who_is_hurt(results: Results) -> Answer | None:
    """Settled losses to the control or a holdout, and between the leader and its rivals."""
    if results.sizes["segments"] == 1 or len(results.policies) == 1:
        return None
    losses = _losses(results)
    if not losses:
        return None
    lead, *others = (
        f"{named(loser)} loses to {named(winner)} in"
        f" {names([results.words.segment(segment) for segment, _ in own], MOST_NAMED)}."
        for (loser, winner), own in losses.items()
    )
    (_, winner), ((segment, loss), *_) = next(iter(losses.items()))
    detail = sentences(
        f"In ‘{results.words.segment(segment)}’ it earns {loss.more} (95% interval"
        f" {loss.interval}). That is settled, allowing for the number of segments.",
        f"Consider serving {named(winner)} there.",
        *others[:MOST_NAMED],
        "The table comparisons has further losses." * bool(others[MOST_NAMED:]),
    )
    return Answer("Is any segment hurt?", lead, detail, "flag")


def _falls_with_the_whole(
    results: Results, judge: Ranking, row: Row, loser: str, loss: Lead
) -> bool:
    """Whether the loss is no worse than that in all segments, which has faded or is in doubt.

    A small segment may have too few rounds to show either.
    """
    overall, lately = results.ranking, results.lately
    whole = overall.between(row["a"], row["b"])
    if not (whole and (usual := overall.lead(whole, loser))):
        return False
    own, rest = (
        one.shown if loss.share and usual.share else one.per_round for one in (loss, usual)
    )
    if rest.value >= 0 or own.high < rest.value:
        return False
    if not overall.decide(whole):
        return bool(whole.get("widened_for") and not row.get("widened_for"))
    return bool(lately.faded(overall, whole, loser)) and not lately.still_loses(judge, row, loser)


def _losses(results: Results) -> dict[tuple[str, str], list[tuple[str, Lead]]]:
    """By loser and winner, better policies first: each segment with its lead, worst first."""
    overall, changeable = results.ranking, results.changeable
    steady = [one for one in overall.order if one == results.control or is_holdout(one)]
    rivals = changeable[:2]
    rows = results.db.rows(
        "report/segment_comparisons", policies=[*steady, *rivals[:1]], rival=None
    )
    # A μ by context cannot see a harm that only the segment explains, so rewards speak first.
    judges = [
        Ranking(overall.policies, rows, by_mu=by_mu)
        for by_mu in dict.fromkeys([False, overall.by_mu])
    ]
    losses: dict[tuple[str, str], list[tuple[str, Lead]]] = defaultdict(list)
    compared = Counter(frozenset((row["a"], row["b"])) for row in rows)
    for row in rows:
        judge = next((one for one in judges if one.decide(row)), None)
        if not judge or results.lately.has_ended(judge, row):
            continue
        order = judge.decide(row)
        if (
            order
            and results.lately.serves(order[1], row["segment"])
            and (loss := judge.lead(row, order[1]))
            and not _falls_with_the_whole(results, judge, row, order[1], loss)
        ):
            losses[order[1], order[0]].append((row["segment"], loss))

    def is_news(loser: str, winner: str) -> bool:
        if loser in steady:
            return False
        if winner == results.control or overall.order.index(loser) < overall.order.index(winner):
            return True
        # That the runner-up loses nearly everywhere is the first answer over again.
        is_local = 2 * len(losses[loser, winner]) <= compared[frozenset((loser, winner))]
        return is_local and (winner in steady or loser in rivals)

    def place(pair: tuple[str, str]) -> tuple[int, bool]:
        return changeable.index(pair[0]), pair[1] not in steady

    return {
        pair: sorted(losses[pair], key=lambda one: one[1].shown.value)
        for pair in sorted((pair for pair in losses if is_news(*pair)), key=place)
    }
