"""The segments in which a policy loses, over the whole log or of late."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from regretlab.messages.bridges import is_holdout
from regretlab.report.document import Answer
from regretlab.report.lately import UNLIKE, LateLead
from regretlab.report.leads import Lead, on_one_scale
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.ranking import Ranking
from regretlab.report.results import Results
from regretlab.stats.footing import NEXT_TO_NOTHING
from regretlab.warehouse.database import Row

MOST_NAMED = 3


class _Loss(NamedTuple):
    segment: str
    lead: Lead
    when: str | None  # None if it is the whole log's
    change: LateLead | None  # of that
    is_total: bool  # of late, which lost rewards would also explain


def who_is_hurt(results: Results) -> Answer | None:
    """Settled losses to the control or a holdout, and between the leader and its rivals."""
    if results.sizes["segments"] == 1 or len(results.policies) == 1:
        return None
    losses = _losses(results)
    if not losses:
        return None
    lead, *others = (
        f"{named(loser)} loses to {named(winner)} in"
        f" {names([results.words.segment(one.segment) for one in own], MOST_NAMED)}"
        f"{' of late' * all(one.when for one in own)}."
        for (loser, winner), own in losses.items()
    )
    (_, winner), ((segment, loss, when, change, is_total), *_) = next(iter(losses.items()))
    detail = sentences(
        f"In ‘{results.words.segment(segment)}’{f', {when},' if when else ''} it earns {loss.more}"
        f" (95% interval {loss.interval}). That is settled, allowing for the number of segments.",
        change.sentence if change else "",
        "It earned next to nothing there, so first check that its rewards arrive."
        if is_total
        else f"Consider serving {named(winner)} there.",
        *others[:MOST_NAMED],
        "The table comparisons has further losses." * bool(others[MOST_NAMED:]),
    )
    return Answer("Is any segment hurt?", lead, detail, "flag")


def _loss(
    results: Results, judges: Sequence[Ranking], row: Row
) -> tuple[tuple[str, str], _Loss] | None:
    """The loser and the winner in a segment today, by the first judge who has settled that."""
    for judge in judges:
        verdict = results.lately.verdict(judge, row)
        if not (order := judge.decide(verdict)):
            if judge.decide(row):
                return None
            continue
        winner, loser = order
        lead = judge.lead(verdict, loser)
        assert lead
        if verdict is row:
            change = results.lately.changed(judge, row, loser)
            loss = _Loss(row["segment"], lead, None, change, is_total=False)
        elif results.forecasts.still_meet(row):
            loss = _Loss(row["segment"], lead, verdict["when"], None, _is_total(results, verdict))
        else:
            return None
        is_own = not _falls_with_the_whole(results, judge, row, loser, loss)
        is_served = results.forecasts.serves(loser, loss.segment)
        is_steady = not results.lately.swings(judge, row)
        return ((loser, winner), loss) if is_own and is_served and is_steady else None
    return None


def _is_total(results: Results, row: Row) -> bool:
    """A side that earned nothing gives no lift."""
    is_some = row["lift"] is not None and NEXT_TO_NOTHING < 1 + row["lift"] < 1 / NEXT_TO_NOTHING
    return results.facts["reward_low"] >= 0 and not is_some


def _falls_with_the_whole(
    results: Results, judge: Ranking, row: Row, loser: str, loss: _Loss
) -> bool:
    """Whether the loss is no worse than that in all segments, which is late too, has faded or is
    in doubt. A small segment may have too few rounds to show either of the last two."""
    overall, lately = results.ranking, results.lately
    if (whole := overall.between(row["a"], row["b"])) and loss.when:
        whole = lately.verdict(overall, whole)
    if not (whole and (usual := overall.lead(whole, loser))):
        return False
    own, rest = on_one_scale(loss.lead, usual)
    mildest = own.value + UNLIKE * (own.high - own.low) if loss.when else own.high
    if rest.value >= 0 or mildest < rest.value:
        return False
    if not overall.decide(whole):
        return bool(whole.get("widened_for") and not row.get("widened_for"))
    if loss.when or lately.swings(overall, whole):
        return True
    return bool(lately.faded(overall, whole, loser)) and not lately.still_loses(judge, row, loser)


def _losses(results: Results) -> dict[tuple[str, str], list[_Loss]]:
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
    losses: dict[tuple[str, str], list[_Loss]] = defaultdict(list)
    compared = Counter(frozenset((row["a"], row["b"])) for row in rows)
    for row in rows:
        if found := _loss(results, judges, row):
            losses[found[0]].append(found[1])

    def is_news(loser: str, winner: str) -> bool:
        if loser in steady:
            return False
        if winner == results.control or overall.order.index(loser) < overall.order.index(winner):
            return True
        # That the runner-up loses nearly everywhere is the first answer over again.
        is_local = 2 * len(losses[loser, winner]) <= compared[frozenset((loser, winner))]
        return is_local and (winner in steady or loser in rivals)

    def place(pair: tuple[str, str]) -> tuple[int, bool, int]:
        return changeable.index(pair[0]), pair[1] not in steady, overall.order.index(pair[1])

    return {
        pair: sorted(losses[pair], key=lambda one: (one.change or one).lead.shown.value)
        for pair in sorted((pair for pair in losses if is_news(*pair)), key=place)
    }
