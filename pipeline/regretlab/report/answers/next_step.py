"""What to change: the costliest context under a trusted μ, or else the rules with a proven gain."""

from regretlab.messages.wording import counted, percent
from regretlab.report.document import Answer
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "What should change?"
MOST_RULES = 3


def what_to_change(results: Results) -> Answer | None:
    if results.changes and not results.trusts_mu:
        return _by_rules(results)
    if results.from_scores:  # a model's own opinion proves no gain
        return None
    if results.identified and results.has_offers:
        return _by_offers(results)
    if results.costly_contexts and results.costly_contexts[0]["regret"]:
        return _by_gaps(results)
    return None


def _by_rules(results: Results) -> Answer:
    headroom = next(row for row in results.headroom if row["proven"])
    own = [row for row in results.changes if row["policy"] == headroom["policy"]]
    first, *others = own[:MOST_RULES]
    lead = _rule(results, first)
    points = [f"{_rule(results, row)}: {_worth(results, row)}." for row in others]
    whose = results.words.policy(headroom["policy"])
    detail = sentences(
        f"For {whose}, that would win {_worth(results, first)}, by the best estimate.",
        "It is already the usual choice there, so the gain may come from exploring less. Keep a"
        " few percent of random choices." * (first["logged_action"] == first["action"]),
        "The table suggested_policy has every rule.",
        "These win most after that one:" * bool(others),
    )
    return Answer(QUESTION, f"{lead}.", detail, points=points)


def _rule(results: Results, row: Row) -> str:
    play = f"play {named(row['action'])}"
    if row["logged_action"] == row["action"]:
        play += " more often"
    else:
        play += f" in place of {named(row['logged_action'])}"
    play += " when it is on offer" * results.has_offers
    if results.sizes["contexts"] == 1 and not results.words.settings.get("feature"):
        return play[0].upper() + play[1:]
    return f"In ‘{results.words.rule(row['context'])}’, {play}"


def _worth(results: Results, row: Row) -> str:
    policy = results.ranking.policies[row["policy"]]
    return results.words.amount(row["gain"] * policy["weight"], policy)


def _by_offers(results: Results) -> Answer | None:
    switches = results.db.rows("report/best_switch", policies=results.identified)
    if not switches:
        return None
    (top,) = switches
    better, played = named(top["best_action"]), named(top["action"])
    if results.trusts_mu:
        advice = f"play {better} in place of {played} when it is on offer"
    else:
        advice = f"μ favours {better} over {played} when it is on offer"
    detail = (
        f"That choice cost {percent(top['regret_share'])} of {_whose(results)}, in"
        f" {counted(top['weight'], 'round')}{_mostly_under(results, top)}."
    )
    return Answer(QUESTION, _in_context(results, top["context"], advice) + ".", detail)


def _by_gaps(results: Results) -> Answer:
    top = results.costly_contexts[0]
    alone = results.sizes["contexts"] == 1
    culprit = next(
        (a for a in top["actions"] if a["gap_now"] and a["regret"] and not a["gone"]), None
    )
    gone = [one["action"] for one in top["actions"] if one["gone"]]
    if gone and not culprit:
        return Answer(
            QUESTION,
            "First say which actions were on offer, with --catalogue or --available.",
            f"{names(gone)} stopped being played. If that was a withdrawal, regret here counts a"
            " choice that the policy did not have.",
            "quiet",
        )
    detail = "The regret arose under an earlier μ version."
    if culprit:
        detail = (
            f"Playing {named(culprit['action'])} cost {percent(culprit['regret'] / top['regret'])}"
            f" of {_whose(results) if alone else 'that'}{_mostly_under(results, culprit)}."
        )
    if not alone:
        detail = (
            f"That context holds {percent(top['regret_share'])} of {_whose(results)}, in"
            f" {percent(top['round_share'])} of the rounds. {detail}"
        )
    advice = f"{'play' if results.trusts_mu else 'μ favours'} {names(top['best'], 3, 'or')}"
    return Answer(QUESTION, _in_context(results, top["context"], advice) + ".", detail)


def _in_context(results: Results, context: str, advice: str) -> str:
    if results.sizes["contexts"] > 1:
        return f"In context ‘{results.words.context(context)}’, {advice}"
    return advice if advice.startswith("μ") else advice[0].upper() + advice[1:]


def _whose(results: Results) -> str:
    everyone = len(results.identified) == len(results.policies)
    return "all regret" if everyone else "the regret that stands clear of noise"


def _mostly_under(results: Results, row: Row) -> str:
    under = row["mostly_under"] if results.policies[1:] else None
    return f", mostly under {named(under)}" if under else ""
