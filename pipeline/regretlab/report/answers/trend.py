"""Whether each policy is still getting better."""

from collections.abc import Sequence
from typing import NamedTuple

from regretlab.messages.bridges import UNIFORM
from regretlab.messages.wording import capital, figure, percent
from regretlab.report.daily import Sides
from regretlab.report.document import Answer, Level
from regretlab.report.leads import interval_in
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

TRENDS = {"worsening": "getting worse", "improving": "still improving"}
# Of a change that only the 95% interval supports.
SO_FAR = ("worsening so far", "improving so far")
NO_CHANGE = "The end of the log is much like the stretch before it."
TOO_FRESH = "That is too recent to show in the last quarter of the log as a whole."


class _Turn(NamedTuple):
    is_worse: bool
    sentence: str


def is_it_learning(results: Results) -> Answer | None:
    if not has_trends(results):
        return None
    policies = [row | {"trend": trend_of(results, row)} for row in results.policies]
    question = "Is each still learning?" if results.changeable[1:] else "Is it still learning?"
    tested = [row for row in policies if row["trend"] != "unknown"]
    if not tested:
        return Answer(question, "The log cannot tell.", _why_unknown(results, policies))
    moving = [row for trend in (*TRENDS, *SO_FAR) for row in tested if row["trend"] == trend]
    turned = {row["policy"]: text for row in moving if (text := _turned(results, row))}
    settled = [row for row in moving if row["trend"] in TRENDS]
    unsaid = (row for row in tested if row not in settled and row["policy"] not in turned)
    fresh = [turn for row in unsaid if (turn := _fresh_turn(results, row))]
    lead, detail = "", TOO_FRESH if fresh else NO_CHANGE
    if moving:
        lasting = [row for row in settled if row["policy"] not in turned]
        states = (_are(lasting, trend, text) for trend, text in TRENDS.items())
        lead = sentences(*turned.values(), *states)
        via = _via(moving[0])
        detail = sentences(
            _size(results, moving[0]) + ("." if settled else ", but that is not settled."),
            f"That assumes that {_witness(via)} stayed the same." if via else "",
            "The actions on offer changed meanwhile, which can itself move regret."
            * offers_changed(moving[0]),
        )
    unknown = [row for row in policies if row not in tested and row["policy"] != results.control]
    if unknown:
        detail += f" The log cannot tell for {names([row['policy'] for row in unknown])}."
    is_worse = ((row["trend"] == "worsening") != (row["policy"] in turned) for row in settled)
    level: Level = "flag" if any(is_worse) or any(turn.is_worse for turn in fresh) else "fine"
    lead = sentences(lead, *(turn.sentence for turn in fresh))
    lead = lead or f"No {'settled' if moving else 'clear'} change of late."
    return Answer(question, lead, detail, level)


def has_trends(results: Results) -> bool:
    return bool(results.identified) or any(map(_via, results.policies))


def trend_of(results: Results, policy: Row) -> str:
    """Earlier releases stored trends by a μ that had failed its checks."""
    is_sound = policy["identified"] and results.statuses.get("oracle_fit") != "warned"
    is_sound &= not results.misled
    if not (is_sound or _via(policy)):
        return "unknown"
    test = policy["trend_test"] or {}
    is_clear = (test.get("change_low") or 0) * (test.get("change_high") or 0) > 0
    if is_clear and (test["settled"] is False or _swings(results, policy)):
        return SO_FAR[test["change"] < 0]
    return str(policy["trend"])


def _swings(results: Results, policy: Row) -> bool:
    """Whether good and bad days could make its trend. No series exists for random play."""
    name, via = policy["policy"], _via(policy)
    windows = sorted(results.traffic.policies[name])
    earlier, late = (windows[-back * (len(windows) // 4)] for back in (2, 1))
    quarters = slice(earlier, late), slice(late, None)
    change = interval_in(policy["trend_test"], "change")
    return results.lately.daily.could_make(change, Sides(name, via, by_mu=not via), *quarters)


def _turned(results: Results, row: Row) -> str | None:
    """A trend over two quarters is over, if the last few windows have turned against it."""
    if not (window := row["trend_test"]["turned_in_window"]) or row["policy"] not in results.drawn:
        return None
    was, now = (
        ("improving", "worse") if row["trend"] == "improving" else ("getting worse", "better")
    )
    when = results.lately.since(window)
    return f"{capital(results.words.policy(row['policy']))} was {was}, but has done {now} {when}."


def _fresh_turn(results: Results, policy: Row) -> _Turn | None:
    """A few days can show a turn against the control, and yet be lost in a whole quarter."""
    name, ranking = policy["policy"], results.ranking
    if name not in results.drawn or not (row := ranking.between(name, results.control)):
        return None
    if not (found := results.lately.turn_in_last_quarter(ranking, row, name)):
        return None
    when, is_worse = found
    done = "worse" if is_worse else "better"
    return _Turn(is_worse, f"Against the control, {named(name)} has done {done} {when}.")


def _via(policy: Row) -> str | None:
    return (policy["trend_test"] or {}).get("via")


def offers_changed(policy: Row) -> bool:
    """Between the two stretches of time that its trend compares."""
    return "offers" in ((policy["trend_test"] or {}).get("differing") or ())


def _size(results: Results, row: Row) -> str:
    test = row["trend_test"]
    change = test.get("change", test["adjusted_diff"])  # earlier releases stored no `change`
    policy, size = results.words.policy(row["policy"]), f"{figure(abs(change))} a round"
    if row["avg_reward"] > 0:
        size = f"{percent(abs(change) / row['avg_reward'])} of its reward"
    what = f"the regret of {policy} {'rose' if change > 0 else 'fell'}"
    if via := _via(row):
        what = f"the lead of {policy} over {_witness(via)} {'shrank' if change > 0 else 'grew'}"
    return f"Late in the log, {what} by {size}"


def _witness(via: str) -> str:
    return "random play" if via == UNIFORM else named(via)


def _why_unknown(results: Results, policies: Sequence[Row]) -> str:
    if not any(row["trend_test"] for row in policies):
        return "It is too short: a trend takes four windows of time, such as days."
    if results.control:
        return "That takes a control that meets the same contexts, early and late."
    return (
        "That takes a holdout, named with --control, or expected rewards that passed their checks"
        " and held still."
    )


def _are(policies: Sequence[Row], trend: str, state: str) -> str:
    labels = [row["policy"] for row in policies if row["trend"] == trend]
    if labels == ["all"]:
        return f"The policy is {state}."
    return f"{names(labels)} {'are' if labels[1:] else 'is'} {state}." if labels else ""
