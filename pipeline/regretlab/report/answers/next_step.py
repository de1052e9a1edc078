"""What to change: the costliest context under a trusted μ, or else what has a proven gain."""

from regretlab.messages.wording import capital, percent
from regretlab.report.answers.best_policy import FULL_OVERLAP
from regretlab.report.document import Answer
from regretlab.report.late_regret import MENDED
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.proofs import candidate_name, gain_of
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "What should change?"
NO_PROOF = "This is an estimate and no proof, so test it."
ADVICE = {
    "rules": "deploy the learned rules",
    "top_score": "play the top score, and explore less",
    "no_exploration": "explore less",
    "uniform": "look for a fault, since random play earns more",
}


def what_to_change(results: Results) -> Answer | None:
    proofs = results.proofs
    if rollback := _roll_back(results):
        return rollback
    if proofs.best and results.advises_by_proof:
        return _by_proof(results, proofs.best)
    if results.switches:
        return _by_mu(results, results.switches[0])
    if failed := [one for one in results.advised if proofs.failed(one)]:
        whose = "the policy" if failed == ["all"] else names(failed)
        detail = "No advice can be drawn from them until then."
        return Answer(QUESTION, f"First correct the propensities that {whose} logged.", detail)
    if (order := results.order_share(results.advised[0])) is not None:
        return _for_slates(results, order)
    if results.trusts_mu and not results.whole_log["regret"]:
        return None
    detail = (
        "Changes can be tested on the log before they are shipped, if the policy chooses at random"
        " in a few percent of rounds and --propensity names the logged chance of each choice."
    )
    if proofs.tested:
        detail = "What to change, below, says what was tested and what it would take."
    if beaten := _beaten(results):
        lead = f"Move the traffic of {names(beaten)} to {named(results.ranking.order[0])}."
        return Answer(QUESTION, lead, f"No other change is proven to gain. {detail}")
    return Answer(QUESTION, "Nothing yet: no change is proven to gain.", detail, "quiet")


def _for_slates(results: Results, order: float) -> Answer:
    lead = f"Look first at {'the order of the items' if order > 0.5 else 'which items are shown'}."
    detail = (
        f"The wrong items cause {percent(1 - order)} of the regret of"
        f" {results.words.policy(results.advised[0])}, and their order {percent(order)}."
    )
    return Answer(QUESTION, lead, sentences(detail, NO_PROOF * (not results.trusts_mu)))


def _roll_back(results: Results) -> Answer | None:
    """Tuning comes second, if a policy that still runs loses to the control."""
    losses = {name: when for name in results.running if (when := _loses(results, name)) is not None}
    if not losses:
        return None
    faults = "their faults" if len(losses) > 1 else "its fault"
    lead = f"Roll {names([*losses])} back, or find {faults}."
    detail = f"The control earns more{max(losses.values())}, and that is settled."
    if results.proofs.best or results.switches:
        what = "might improve it" if len(results.running) == 1 else "else might gain"
        detail += f" What to change, below, has what {what}."
    return Answer(QUESTION, lead, detail, "flag")


def _loses(results: Results, policy: str) -> str | None:
    """Since when it loses to the control, as the end of a sentence, if it does."""
    ranking = results.ranking
    if not (row := ranking.between(policy, results.control)):
        return None
    verdict = results.lately.verdict(ranking, row)
    if ranking.standing(verdict, policy) != "worse" or results.lately.swings(ranking, row):
        return None
    today = results.forecasts.where_it_runs(ranking, row, policy, policy)
    return None if today and today.sign >= 0 else " of late" * (verdict is not row)


def _beaten(results: Results) -> list[str]:
    """The policies that still run, and lose to the winner on nearly all of their traffic."""
    ranking, winner = results.ranking, results.ranking.winner
    if not winner or any(row["harmed"] for row in results.proofs.effects):
        return []
    return [
        name
        for name in results.running
        if (row := ranking.between(winner, name)) and row["overlap"] >= FULL_OVERLAP
        if not (results.lately.has_ended(ranking, row) or results.lately.swings(ranking, row))
        for there in [results.forecasts.where_it_runs(ranking, row, winner, name)]
        if not there or there.sign > 0
    ]


def _by_proof(results: Results, best: Row) -> Answer:
    proofs, gain, kind = results.proofs, gain_of(best), best["candidate"]
    assert gain
    advice = ADVICE.get(kind) or f"switch to {candidate_name(kind)}"
    if results.policies[1:]:
        advice = f"for {named(best['policy'])}, {advice}"
    if is_open := best["settled"] is False:
        advice = f"on the evidence so far: {advice}"
    if kind == "rules" and results.rules_lose_in:
        advice += f" except in {names(results.rules_lose_in)}, where they lose"
    harm = proofs.harm(best)
    harmless = [row for row in proofs.tested if row["proven"] and not proofs.harm(row)]
    harmless = [row for row in harmless if not proofs.risk(row)]
    detail = sentences(
        f"The best estimate is {gain.more}{', which is not settled yet' * is_open}.",
        f"It {risk}, so watch that." if (risk := proofs.risk(best)) else "",
        _first_rule(results, best["policy"])
        if kind == "rules" and not best["measured_from"]
        else "",
        "Keep a few percent of random choices, or the next log can prove nothing."
        * (kind in ("top_score", "no_exploration")),
        f"{capital(candidate_name(harmless[0]['candidate']))} gains too, with no clear harm."
        if harm and harmless
        else "",
        proofs.audited(best["policy"]),
    )
    lead = capital(advice) + f", but that clearly {harm}" * bool(harm)
    return Answer(QUESTION, f"{lead}.", detail, "flag" if harm else "fine")


def _first_rule(results: Results, policy: str) -> str:
    if not results.rules or not (part := results.rules[0]["parts"].get(policy)):
        return ""
    where = f" in {_place(results.words.rule(part['context']))}" * (part["context"] != "all")
    rule = "The rule that wins most" if results.rules[1:] else "The one rule"
    return f"{rule} puts {named(part['action'])} first{where}."


def _place(context: str) -> str:
    """A bare number would not read as a context."""
    return "context " * (not any(map(str.isalpha, context))) + f"‘{context}’"


def _by_mu(results: Results, top: Row) -> Answer:
    if not top["action"] and top["gone"]:
        return Answer(
            QUESTION,
            "First say which actions were on offer, with --catalogue or --available.",
            f"{names(top['gone'])} stopped being played. If that was a withdrawal, regret here"
            " counts a choice that the policy did not have.",
            "quiet",
        )
    advice = f"{'play' if results.trusts_mu else 'try'} {names(top['best'], 3, 'or')}"
    everyone = len(results.identified) == len(results.policies)
    share = f"{percent(top['regret_share'])} of {'all' if everyone else 'the measurable'} regret"
    under = top["mostly_under"] if results.policies[1:] else None
    mostly = f", mostly under {named(under)}" if under else ""
    detail = "The regret arose under earlier expected rewards."
    if results.has_offers:
        advice += f" in place of {named(top['action'])} when it is on offer"
        detail = f"That choice cost {share}{mostly}."
    elif top["action"]:
        detail = f"The costliest choice is {named(top['action'])}{mostly}."
    if results.sizes["contexts"] > 1:
        advice = f"in {_place(results.words.context(top['context']))}, {advice}"
        if not results.has_offers:
            rounds = percent(top["round_share"])
            detail = f"That context holds {share}, in {rounds} of the rounds. {detail}"
    # The rules seek the same best actions as μ does, and their side effects were measured.
    rules = (row for row in results.proofs.candidates if row["candidate"] == "rules")
    harm = next(filter(None, map(results.proofs.harm, rules)), "")
    lead = capital(advice) + f", but playing for reward alone clearly {harm}" * bool(harm)
    if top["remains"] < MENDED:
        lead += ", if that has not been done"
        detail += f" Of late its regret has fallen by {percent(1 - top['remains'])}."
    unproven = NO_PROOF * (not results.trusts_mu)
    return Answer(QUESTION, f"{lead}.", sentences(detail, unproven), "flag" if harm else "fine")
