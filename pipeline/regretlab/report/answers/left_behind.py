"""How much more the policies could have earned: by a trusted μ, or as proven from the log."""

from regretlab.messages.wording import capital, figure, percent
from regretlab.report.amounts import OVER_THE_LOG
from regretlab.report.document import Answer
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.proofs import candidate_name, faded_note, gain_of, total_of
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "How much is being left behind?"
OWN_SCORES = "A policy judged by its own model’s scores will look good."


def how_much_is_left(results: Results) -> Answer:
    proofs = results.proofs
    if results.estimated and not proofs.best and proofs.failed(results.advised[0]):
        lead = "That cannot be told until the logged propensities are right."
        detail = "They prove no gain, and whatever they miss may also distort the regret."
        return Answer(QUESTION, lead, detail, "flag")
    if results.trusts_mu or (results.identified and not proofs.best):
        return _by_regret(results)
    if proofs.best:
        return _by_proof(results, proofs.best)
    if results.distorted:
        return Answer(QUESTION, "Regret cannot be measured from these contexts.", level="flag")
    floor = sum(row["noise_floor"] for row in results.policies)
    detail = (
        f"It comes to {figure(results.whole_log['regret'])} in all, but luck alone would give"
        f" {figure(floor)} if no action were better than another. Log more rounds, use fewer"
        " context columns, or pass --oracle."
    )
    return Answer(QUESTION, "Regret is not distinguishable from noise.", detail, "quiet")


def _by_proof(results: Results, best: Row) -> Answer:
    policy, level = results.ranking.policies[best["policy"]], best["logged_value"]
    least = best["at_least"]
    size = percent(least / level) if level > 0 else f"{figure(least)} a round"
    amount = results.amounts.text(total_of(best, "at_least", policy), policy, best["measured_from"])
    lead = f"at least {size} more is within reach of {results.words.policy(best['policy'])}"
    lead += ", at a cost in another metric." if results.proofs.harm(best) else "."
    detail = sentences(
        f"That is {amount}: the low end of what"
        f" {candidate_name(best['candidate'])} would win"
        + ", allowing for the other changes tested" * (least < best["gain_low"])
        + ".",
        faded_note(best, results.words),
        _larger_elsewhere(results, best),
        _unmeasured(results),
    )
    return Answer(QUESTION, capital("so far, " * (best["settled"] is False) + lead), detail)


def _larger_elsewhere(results: Results, best: Row) -> str:
    """The advice is for the leading policy, which is seldom the one with most to gain."""
    shares = [
        (row["at_least"] / row["logged_value"], row["policy"])
        for row in results.proofs.candidates
        if row["proven"] and row["policy"] in results.running and row["logged_value"] > 0
    ]
    if not shares or (largest := max(shares))[1] == best["policy"]:
        return ""
    return f"For {named(largest[1])} it is at least {percent(largest[0])}."


def _unmeasured(results: Results) -> str:
    """Lest the one policy with a proven gain be taken for the one that loses most."""
    known = {row["policy"] for row in results.proofs.candidates if row["proven"]}
    known |= {row["policy"] for row in results.headroom if row["reliable"]}
    if unknown := [policy for policy in results.changeable if policy not in known]:
        return f"The log cannot measure this for {names(unknown)}, where it may be larger."
    return ""


def _by_regret(results: Results) -> Answer:
    words, policies = results.words, results.ranking.policies
    if not results.whole_log["regret"]:
        detail = sentences("Every round played a best action.", OWN_SCORES * results.from_scores)
        lead = "Nothing: there is no regret" + " by the logged scores" * results.from_scores
        return Answer(QUESTION, f"{lead}.", detail, "flag" if results.from_scores else "fine")
    together = len(results.identified) == len(policies) > 1
    alone = min(results.identified, key=results.has_stopped)
    played = results.whole_log if together else policies[alone]
    whose = "all policies together" if together else words.policy(alone)
    source = "logged scores" if results.from_scores else "expected rewards"
    source = "estimated rewards" if results.estimated else source
    doubt = f", if the {source} are right" * (not results.trusts_mu)
    size = f"{figure(played['regret'] / played['weight'])} a round"
    if played["total_reward"] > 0:
        size = f"{percent(played['regret'] / played['total_reward'])} on top of what was earned"
    lead = capital(results.amounts.text(played["regret"], played))
    own = results.identified if together else [alone]
    change, of_late = results.late_regret.change(own, results.live(own))
    if not results.live(own):
        lead = lead.replace(OVER_THE_LOG, f"while {whose} ran")
    lead += f"{doubt}{f', but {change} of late' * bool(change)}."
    detail = sentences(f"That is the regret of {whose}: {size}.", of_late, _caveat(results))
    return Answer(QUESTION, lead, detail, "fine" if results.trusts_mu else "quiet")


def how_much_is_proven(results: Results) -> Answer | None:
    """Beside a trusted regret, as an amount, since a share would be of another policy's reward."""
    if not (results.trusts_mu and (best := results.proofs.best)):
        return None
    policy = results.ranking.policies[best["policy"]]
    total = total_of(best, "at_least", policy)
    amount = results.amounts.text(total, policy, best["measured_from"])
    detail = sentences(
        f"That is from {candidate_name(best['candidate'])} in place of"
        f" {results.words.policy(best['policy'])}.",
        faded_note(best, results.words),
        f"It clearly {harm}." if (harm := results.proofs.harm(best)) else "",
        "It is more than your expected rewards allow, so check them." * _exceeds_mu(results, total),
        results.proofs.audited(best["policy"]) * (not results.advises_by_proof),
    )
    lead = capital(
        "so far, " * (best["settled"] is False) + f"{amount.replace('about', 'at least', 1)}."
    )
    return Answer("How much does the log alone prove?", lead, detail)


def _exceeds_mu(results: Results, gain: float) -> bool:
    """A gain on the later rounds may well exceed the whole log's regret, if regret has risen."""
    if gain <= results.whole_log["regret"]:
        return False
    own = results.identified
    return results.late_regret.change(own, results.live(own))[0] != "more"


def _caveat(results: Results) -> str:
    if results.from_scores:
        return OWN_SCORES
    if results.statuses.get("oracle_fit") == "warned":
        return "Take care: logged rewards contradict the table that this rests on."
    return (
        "This assumes that nothing outside the context affects both the choice of action and its"
        " reward, which this run could not test."
    ) * any(row["status"] == "untested" for row in results.hidden_context)


def does_it_beat_random(results: Results) -> Answer | None:
    """What the policy's choices are worth, and what it pays to go on learning."""
    proofs = results.proofs
    gains = {
        row["candidate"]: gain
        for row in proofs.tested
        if (gain := gain_of(row)) and row["gain_low"] < row["gain_high"]
    }
    whose, cost = results.words.policy(proofs.subject or ""), ""
    is_advised = results.advises_by_proof and proofs.tested[0]["candidate"] == "no_exploration"
    if (gain := gains.get("no_exploration")) and not is_advised:
        cost = f"Without exploring, {whose} would earn {gain.more} for now."
        cost = cost if gain.sign else f"Exploring has no clear cost to {whose}."
    if not (gain := gains.get("uniform")):
        return Answer("What does exploring cost?", cost) if cost else None
    is_proven = any(row["proven"] for row in proofs.tested if row["candidate"] == "uniform")
    sign = gain.sign if is_proven or gain.sign < 0 else 0
    verdict = {-1: "Yes", 0: "Not clearly", 1: "No"}[sign]
    lead = f"{verdict}: random play {'would' if sign else 'might'} earn {gain.more}."
    detail = sentences(f"The 95% interval is {gain.interval}.", cost)
    return Answer(f"Does {whose} beat random play?", lead, detail, "flag" if sign > 0 else "fine")
