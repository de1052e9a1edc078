"""What to change: the costliest context under a trusted μ, or else what has a proven gain."""

from dataclasses import replace

from regretlab.messages.wording import counted, percent
from regretlab.report.answers.left_behind import amount
from regretlab.report.document import Answer, Level
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.proofs import Proofs, candidate_name
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "What should change?"
MOST_RULES = 3
KEEP_EXPLORING = "Keep a few percent of random choices, or the next log can prove nothing."
ADVICE = {
    "top_score": "Play the top score more often",
    "no_exploration": "Explore less",
    "uniform": "Look for a fault in the policy, since random play earns more",
}


def what_to_change(results: Results) -> Answer | None:
    proofs = Proofs(results)
    # μ says nothing of other metrics, so where there are some, a change that was measured leads.
    if proofs.best and (not results.trusts_mu or proofs.effects):
        return _by_proof(results, proofs)
    if results.from_scores:  # a model's own opinion proves no gain
        return None
    if failed := [one for one in results.identified if proofs.failed(one) and results.estimated]:
        whose = "the policy" if failed == ["all"] else names(failed)
        detail = "The check propensity_fit says where they are wrong."
        return Answer(QUESTION, f"First correct the propensities that {whose} logged.", detail)
    if results.words.settings.get("slate"):  # μ's best item cannot fill every position
        return None
    answer = None
    if results.identified and results.has_offers:
        answer = _by_offers(results)
    elif results.clear_contexts and results.clear_contexts[0]["regret"]:
        answer = _by_gaps(results)
    if answer and proofs.effects:
        return replace(answer, lead=f"{answer.lead[:-1]}{_harm_by_mu(proofs)}.")
    return answer


def _harm_by_mu(proofs: Proofs) -> str:
    """The rules seek the same best actions as μ does, and their side effects were measured."""
    rules = (row for row in proofs.candidates if row["candidate"] == "rules")
    return next(filter(None, (proofs.harm(row, "playing for reward alone") for row in rules)), "")


def _by_proof(results: Results, proofs: Proofs) -> Answer:
    best = proofs.best[0]
    rules = proofs.of(best["policy"])["rules"]
    own = [row for row in results.changes if row["policy"] == best["policy"] and rules["proven"]]
    whose = results.words.policy(best["policy"])
    if best is rules and own:
        first, *others = own[:MOST_RULES]
        detail = sentences(
            f"For {whose}, that would win {amount(results, first, 'gain')}, by the best estimate.",
            _already_usual(first),
            KEEP_EXPLORING * bool(_already_usual(first)),
            "The table suggested_policy has every rule.",
            "These win most after that one:" * bool(others),
        )
        points = [f"{_rule(results, row)}: {amount(results, row, 'gain')}." for row in others]
        lead = _rule(results, first) + proofs.harm(best, "following the rules")
        return Answer(QUESTION, f"{lead}.", detail, _level(proofs, best), points)
    advice = ADVICE.get(best["candidate"]) or f"Switch to {candidate_name(best['candidate'])}"
    detail = (
        f"For {whose}, {candidate_name(best['candidate'])} would win"
        f" {amount(results, best, 'gain')}, by the best estimate."
    )
    points = [
        sentences(
            f"{_rule(results, row)}: {amount(results, row, 'gain')}"
            f"{proofs.harm(rules, 'following the rules')}.",
            _already_usual(row),
        )
        for row in own[:1]
    ]
    detail = sentences(
        detail,
        KEEP_EXPLORING * (best["candidate"] != "uniform"),
        "The rules in the table suggested_policy are proven too. This one wins most:" * bool(own),
    )
    return Answer(QUESTION, f"{advice}{proofs.harm(best)}.", detail, _level(proofs, best), points)


def _level(proofs: Proofs, advised: Row) -> Level:
    return "warning" if proofs.harm(advised) else "fine"


def _already_usual(rule: Row) -> str:
    if rule["logged_action"] != rule["action"]:
        return ""
    return "It is already the usual choice there, so the gain may come from exploring less."


def _rule(results: Results, row: Row) -> str:
    play = f"play {named(row['action'])}"
    if row["logged_action"] == row["action"]:
        play += " more often"
    else:
        play += f" in place of {named(row['logged_action'])}"
    play += " when it is on offer" * results.has_offers
    if results.words.settings.get("slate"):
        play = f"fill the positions in the suggested order, starting with {named(row['action'])}"
    if results.sizes["contexts"] == 1 and not results.words.settings.get("feature"):
        return play[0].upper() + play[1:]
    return f"In ‘{results.words.rule(row['context'])}’, {play}"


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
    top = results.clear_contexts[0]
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
