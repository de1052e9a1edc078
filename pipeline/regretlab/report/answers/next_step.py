"""What to change: the costliest context under a trusted μ, or else the rules with a proven gain."""

from regretlab.messages.wording import percent
from regretlab.report.document import Answer
from regretlab.report.phrasing import label, named, names
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "What should change?"
MOST_RULES = 3


def what_to_change(results: Results) -> Answer | None:
    if results.changes and not results.trusts_mu:
        return _by_rules(results)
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
    detail = (
        f"For {whose}, that would win {_worth(results, first)}. The table suggested_policy has"
        f" every rule{', and the next largest are:' if others else '.'}"
    )
    return Answer(QUESTION, f"{lead}.", detail, points=points)


def _rule(results: Results, row: Row) -> str:
    play = f"play {named(row['action'])}"
    if row["logged_action"] == row["action"]:
        play += " more often"
    else:
        play += f" in place of {named(row['logged_action'])}"
    if results.sizes["contexts"] == 1:
        return play[0].upper() + play[1:]
    return f"In ‘{results.words.rule(row['context'])}’, {play}"


def _worth(results: Results, row: Row) -> str:
    policy = results.ranking.policies[row["policy"]]
    return results.words.amount(row["gain"] * policy["weight"], policy)


def _by_gaps(results: Results) -> Answer:
    top, several = results.costly_contexts[0], len(results.policies) > 1
    everyone = len(results.identified) == len(results.policies)
    whose = "all regret" if everyone else "the regret that stands clear of noise"
    verb = "play" if results.trusts_mu else "μ favours"
    advice = f"{verb} {names(top['best'], 3, 'or')}"
    alone = results.sizes["contexts"] == 1
    culprit = next((one for one in top["actions"] if one["gap"] and one["regret"]), None)
    if culprit:
        share = percent(culprit["regret"] / top["regret"])
        detail = f"Playing {named(culprit['action'])} cost {share} of {whose if alone else 'that'}"
        under = culprit["mostly_under"] if several else None
        detail += f", mostly under ‘{label(under)}’." if under else "."
    else:
        detail = "The regret arose under an earlier μ version."
    if alone:
        return Answer(QUESTION, f"{advice.replace('play', 'Play', results.trusts_mu)}.", detail)
    return Answer(
        QUESTION,
        f"In context ‘{results.words.context(top['context'])}’, {advice}.",
        f"That context holds {percent(top['regret_share'])} of {whose}, in"
        f" {percent(top['round_share'])} of the rounds. {detail}",
    )
