"""What each policy is worth against the control, and the segments in which one loses."""

from collections import Counter, defaultdict
from dataclasses import astuple, replace

from regretlab.messages.wording import counted
from regretlab.report.answers.best_policy import (
    bridging,
    interval,
    late_leader,
    measure,
    short_lived,
    size,
    waiting,
    why_unranked,
)
from regretlab.report.document import Answer
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.ranking import Lead, Ranking, logged_lead
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

MOST_POINTS = 6
MOST_SEGMENTS = 3
# By the sign of the lead, and by whether it is settled.
STANDINGS = {
    (1, True): "better than the control",
    (1, False): "ahead of the control so far",
    (0, False): "not clearly different from the control",
    (-1, False): "behind the control so far",
    (-1, True): "worse than the control",
    (None, False): "not comparable with the control",
}


def what_is_it_worth(results: Results) -> Answer | None:
    ranking, control = results.ranking, results.control
    if not control:
        return None
    rows = {name: row for name in ranking.order if (row := ranking.between(name, control))}
    if not rows:
        return None
    standings = defaultdict(list)
    for name, row in rows.items():
        standings[_standing(ranking, row, name)].append(name)
    points = [_worth(results, row, name) for name, row in rows.items()]
    doubted = any(_rewards_disagree(ranking, row, name) for name, row in rows.items())
    lead = sentences(
        *(
            f"{names(own)} {'are' if own[1:] else 'is'} {text}."
            for standing, text in STANDINGS.items()
            if (own := standings.get(standing))
        )
    )
    question = f"What is {'each policy' if points[1:] else 'it'} worth against {named(control)}?"
    answer = Answer(question, lead, level="flag" if doubted or (-1, True) in standings else "fine")
    if not points[1:]:
        return replace(answer, detail=sentences(*points, late_leader(results)))
    if points[MOST_POINTS:]:
        points[MOST_POINTS - 1 : -1] = [f"The table comparisons has all {len(points):,}."]
    return replace(answer, detail=short_lived(results) or "", points=points)


def _standing(ranking: Ranking, row: Row, name: str) -> tuple[int | None, bool]:
    if order := ranking.ahead(row):
        return 1 if order[0] == name else -1, bool(ranking.decide(row))
    lead = ranking.lead(row, name)
    return 0 if lead and not lead.sign else None, False


def _worth(results: Results, row: Row, name: str) -> str:
    ranking, policy = results.ranking, results.ranking.policies[name]
    lead, (sign, settled) = ranking.lead(row, name), _standing(ranking, row, name)
    if lead is None or sign is None:
        return f"{names([row['a'], row['b']])} {why_unranked(ranking, row, name)}."
    total = lead.per_round.value * policy["weight"]
    if lead.share and lead.share.value > -1 and policy["total_reward"] > 0:
        # Its own traffic may be richer or poorer than that which the two shared.
        total = policy["total_reward"] * lead.share.value / (1 + lead.share.value)
    return sentences(
        f"{named(name)} earns {_more(lead)} {measure(ranking, row)} (95% interval"
        f" {interval(lead)}){', which is settled' * settled}.",
        f"On its own traffic, that is a {'gain' if total >= 0 else 'loss'} of"
        f" {results.words.amount(abs(total), policy)}.",
        waiting(results, row) if sign and not (settled or short_lived(results)) else None,
        bridging(ranking, row),
        "Logged rewards disagree: check μ." * _rewards_disagree(ranking, row, name),
    )


def _rewards_disagree(ranking: Ranking, row: Row, name: str) -> bool:
    lead, logged = ranking.lead(row, name), logged_lead(row, name)
    return bool(lead and logged and lead.sign * logged.sign < 0)


def _more(lead: Lead) -> str:
    return f"{size(lead).removeprefix('-')} {'less' if lead.per_round.value < 0 else 'more'}"


def who_is_hurt(results: Results) -> Answer | None:
    """Settled losses to the control. Without one, the leader's losses and its rival's."""
    if results.sizes["segments"] == 1 or len(results.policies) == 1:
        return None
    losses = _losses(results)
    if not losses:
        return None
    (loser, winner), own = next(iter(losses.items()))
    segments = [results.words.segment(segment) for segment, _ in own]
    lead = f"{named(loser)} loses to {named(winner)} in {names(segments, MOST_SEGMENTS)}."
    points = [
        f"In ‘{results.words.segment(segment)}’, {named(loser)} earns {_more(loss)} than"
        f" {named(winner)} (95% interval {interval(loss)})."
        for (loser, winner), own in losses.items()
        for segment, loss in own
    ]
    detail = f"That is settled, allowing for {counted(results.sizes['segments'], 'segment')}."
    if not points[1:]:
        return Answer("Is any segment hurt?", lead, sentences(*points, detail), "flag")
    if points[MOST_POINTS:]:
        points[MOST_POINTS - 1 :] = [f"The table comparisons has all {len(points):,}."]
    return Answer("Is any segment hurt?", lead, detail, "flag", points)


def _losses(results: Results) -> dict[tuple[str, str], list[tuple[str, Lead]]]:
    """By loser and winner, better policies first: each segment with its lead, worst first."""
    overall, control = results.ranking, results.control
    best, second = overall.order[:2]
    rows = results.db.rows("report/segment_comparisons", policy=control or best)
    # A μ by context cannot see a harm that only the segment explains, so rewards speak first.
    judges = [
        Ranking(overall.policies, rows, by_mu=by_mu)
        for by_mu in dict.fromkeys([False, overall.by_mu])
    ]
    losses: dict[tuple[str, str], list[tuple[str, Lead]]] = defaultdict(list)
    compared = Counter(frozenset((row["a"], row["b"])) for row in rows)
    for row in rows:
        judge = next((one for one in judges if one.decide(row)), None)
        if judge and (order := judge.decide(row)) and (loss := judge.lead(row, order[1])):
            losses[order[1], order[0]].append((row["segment"], loss))

    def is_news(loser: str, winner: str) -> bool:
        if control:
            return loser != control
        # That the runner-up loses nearly everywhere is the first answer over again.
        is_local = 2 * len(losses[loser, winner]) <= compared[frozenset((loser, winner))]
        return loser == best or (loser == second and is_local)

    return {
        pair: sorted(losses[pair], key=lambda one: astuple(one[1].share or one[1].per_round))
        for pair in sorted(losses, key=lambda pair: overall.order.index(pair[0]))
        if is_news(*pair)
    }
