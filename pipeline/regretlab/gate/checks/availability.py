"""Whether the action played was on offer; or, with no offers given, whether actions come and go."""

from dataclasses import replace

import polars as pl

from regretlab.checks import Fault
from regretlab.domain.timeline import Timeline
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding
from regretlab.gate.row_checks import BadRows
from regretlab.messages.wording import listed, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

ACTIONS_SHOWN = 3


@check(47, reads=["gate/changing_actions", "gate/unscored_catalogue"])
def availability(
    db: Database, settings: Settings, timeline: Timeline, bad_rows: BadRows
) -> Finding | None:
    """Rejects a row whose action was not on offer, or whose scores cannot be used.

    Scores cannot be used if the action played has none, one is unreadable, an action has two, or
    the lists differ in length. The check warns of an action in the catalogue that the μ table lacks
    everywhere.

    Where no offers are given, it only warns, of actions that appear or vanish. An action is new if
    it was played 20 times in its first two windows, and the time before them would have held 50
    plays at that rate. The same test on its last two windows shows that it has gone. Such an action
    is never advised, but still counts towards μ*.
    """
    if not settings.has_offers:
        if settings.evaluating:
            return None
        if not bad_rows.ledger.rounds:
            return Finding("availability", "No round is left to test.")
        return _steady_actions(db.frame("gate/changing_actions"), timeline)
    problem = "an action that was not on offer" + (", or has no score" if settings.scores else "")
    finding = bad_rows.finding(Fault.availability, problem, _remedies(settings))
    if settings.oracle and not settings.available and bad_rows.ledger.rounds:
        unscored = db.frame("gate/unscored_catalogue")
        message = (
            f"The catalogue offers {listed(unscored['action'])}, which the μ table lacks. μ* leaves"
            " them out, so regret may be higher.\nAdd them to the μ table, or remove them from"
            " the catalogue."
        )
        known = Expectation("unscored_actions", unscored, rules.row_count(high=0), False, message)
        return replace(finding, limits=[*finding.limits, known])
    return finding


def _remedies(settings: Settings) -> list[str]:
    remedies = {
        '--available must list every action on offer, the one played included, as in ["a", "b"].': (
            settings.available
        ),
        "The catalogue must list each action for all the time that it was played. valid_until is"
        " the first time that is left out.": settings.catalogue,
        "--scores must give a number for each action on offer: a map from action to score, or a"
        " list in the order of --available.": settings.scores,
    }
    return [remedy for remedy, applies in remedies.items() if applies]


def _steady_actions(actions: pl.DataFrame, timeline: Timeline) -> Finding:
    actions = actions.with_columns(changes=pl.sum_horizontal("appeared", "gone"))
    lines = [
        f"{quoted(row['action'])} was {verb} in the window from {timeline.describe(row[start])}."
        for sign, verb, start in (
            ("gone", "last played", "last_start"),
            ("appeared", "first played", "first_start"),
        )
        for row in actions.filter(sign).head(ACTIONS_SHOWN).iter_rows(named=True)
    ]
    message = "\n".join(
        [
            "Actions appear or vanish in the log, yet regret takes all to be always on offer.",
            *lines,
            "If the offer changed, pass --catalogue or --available. No action that has gone is"
            " advised.",
        ]
    )
    steady = Expectation("changes", actions, rules.sum_between("changes", high=0), False, message)
    return Finding("availability", "No action appears or vanishes in the log.", [steady])
