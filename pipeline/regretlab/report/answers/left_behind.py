"""How much more the policies could have earned: by a trusted μ, or as proven on later rounds."""

from regretlab.messages.wording import figure, percent
from regretlab.report.document import Answer, Level
from regretlab.report.phrasing import names, sentences
from regretlab.report.proofs import Proofs, candidate_name, gain_of, interval_of, share_of
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "How much is being left behind?"


def how_much_is_left(results: Results) -> Answer:
    proofs = Proofs(results)
    proven, points = proofs.best, _yardsticks(results, proofs)
    if results.estimated and not proven and proofs.failed(first := results.ranking.order[0]):
        lead = "That cannot be told until the logged propensities are right."
        detail = sentences(
            f"No gain over {results.words.policy(first)} can be proven from them.",
            "Whatever they miss may also mislead the estimated μ, and so the regret.",
        )
        return Answer(QUESTION, lead, detail, "flag")
    if results.trusts_mu or (results.identified and not proven):
        lead, detail, level = _by_regret(results)
        headroom = _why_unproven(results)
        if proven:
            headroom = f"Some of it is proven without μ. {_proof(results, proofs)}"
        return Answer(QUESTION, lead, sentences(detail, _caveat(results), headroom), level, points)
    if proven:
        row = proven[0]
        lead = (
            f"At least {gain_of(row, 'at_least')} more is within reach of"
            f" {results.words.policy(row['policy'])}: {amount(results, row, 'at_least')}."
        )
        likeliest = f"That is the low end; the best estimate is {amount(results, row, 'gain')}."
        detail = sentences(likeliest, _proof(results, proofs), _unmeasured(results, proofs))
        points += [_own_scores(results)] * results.from_scores
        return Answer(QUESTION, lead, detail, points=points)
    if results.distorted:
        lead = "Regret cannot be measured from these contexts."
        return Answer(QUESTION, lead, _why_unproven(results), "flag", points)
    return Answer(
        QUESTION,
        "Regret is not distinguishable from noise.",
        sentences(_noise(results), _why_unproven(results)),
        "quiet",
        points,
    )


def amount(results: Results, row: Row, name: str) -> str:
    """A gain per round, over all the rounds of its policy."""
    policy = results.ranking.policies[row["policy"]]
    return results.words.amount(row[name] * policy["weight"], policy)


def _proof(results: Results, proofs: Proofs) -> str:
    row, *others = proofs.best
    who, rounds = candidate_name(row["candidate"]), ""
    if row["candidate"] == "rules":
        start = results.words.start(results.headroom[0]["held_out_from"])
        who, rounds = f"rules learned from the rounds before {start}", " on the later ones"
    return sentences(
        f"{who[0].upper()}{who[1:]} would have earned {gain_of(row, 'gain')} more than"
        f" {results.words.policy(row['policy'])}{rounds} (95% interval {interval_of(row)})"
        f"{proofs.harm(row)}.",
        "The low end allows for the other candidates tested." * (row["at_least"] < row["gain_low"]),
        "It is not yet settled: someone who looks every night can see this much by chance."
        * (row["settled"] is False),
        f"A gain is also proven for {names([one['policy'] for one in others])}." if others else "",
        proofs.audited(row["policy"]),
    )


def _yardsticks(results: Results, proofs: Proofs) -> list[str]:
    """What exploring costs the leading policy, and what it is worth against random play."""
    policy = (proofs.best or proofs.candidates or [{"policy": ""}])[0]["policy"]
    measured = {
        name: row
        for name, row in proofs.of(policy).items()
        if row["reliable"] and row["gain_low"] < row["gain_high"]
    }
    whose, points = results.words.policy(policy), []
    if row := measured.get("no_exploration"):
        cost = f"Exploring costs {whose} {gain_of(row, 'gain')} of its reward"
        if row["gain_low"] <= 0:
            cost = f"Exploring has no clear cost to {whose}"
        points.append(f"{cost} (without it, {interval_of(row)}).")
    if row := measured.get("uniform"):
        worth = f"Random play would earn no clearly different reward from {whose}"
        if row["gain_high"] < 0 or row["gain_low"] > 0:
            side = "less" if row["gain"] < 0 else "more"
            size = share_of(abs(row["gain"]), row["logged_value"])
            worth = f"Random play would earn {size} {side} than {whose}"
        points.append(f"{worth} ({interval_of(row)}).")
    return points


def _unmeasured(results: Results, proofs: Proofs) -> str:
    """Lest the one policy with a proven gain be taken for the one that loses most."""
    proven = {row["policy"] for row in proofs.best}
    unknown = [row["policy"] for row in results.headroom if not row["reliable"]]
    if unknown := [policy for policy in unknown if policy not in proven]:
        return f"The log cannot measure this for {names(unknown)}, where it may be larger."
    return ""


def _why_unproven(results: Results) -> str:
    if results.trusts_mu:
        return ""
    if results.headroom:
        row = results.headroom[0]
        whose = results.words.policy(row["policy"])
        return f"Rules to beat {whose} were also sought. {row['reason']}"
    return "With each action’s propensity in the log, a gain could be proven without trusting μ."


def _by_regret(results: Results) -> tuple[str, str, Level]:
    words, policies = results.words, results.ranking.policies
    if not results.whole_log["regret"]:
        basis = "Every round played a best action by μ."
        return "Nothing: there is no regret.", basis, "flag" if results.from_scores else "fine"
    best = policies[results.identified[0]]
    several = len(policies) > 1
    together = several and len(results.identified) == len(policies)
    played = results.whole_log if together else best
    amount = words.amount(played["regret"], played)
    whose = "the policies together" if together else words.policy(best["policy"])
    lead = f"{amount[0].upper()}{amount[1:]}{'' if results.trusts_mu else ', if μ is right'}."
    detail = (
        f"That is the regret of {whose}: {figure(played['regret'] / played['weight'])} a round"
        f"{_on_top(played)}."
    )
    if together:
        detail += (
            f" {words.policy(best['policy'])} alone gives up {figure(best['avg_regret'])} a round."
        )
    else:
        detail += f" It played a best action in {percent(best['optimal_share'])} of its rounds."
    return lead, detail, "fine" if results.trusts_mu else "quiet"


def _on_top(played: Row) -> str:
    if played["total_reward"] <= 0:
        return ""
    return f", or {percent(played['regret'] / played['total_reward'])} on top of what was earned"


def _caveat(results: Results) -> str:
    if results.from_scores:
        return _own_scores(results)
    doubts = []
    if results.statuses.get("oracle_fit") == "warned":
        doubts.append("Take care: logged rewards contradict the μ table that this rests on.")
    if any(row["status"] == "untested" for row in results.hidden_context):
        doubts.append(
            "This assumes that nothing outside the context affects both the choice of action and"
            " its reward, which this run could not test."
        )
    return sentences(*doubts)


def _own_scores(results: Results) -> str:
    if not results.from_scores:
        return ""
    earned = ", ".join(
        f"{figure(row['avg_reward'])} for {results.words.policy(row['policy'])}"
        for row in results.policies[:4]
    )
    return (
        "The figures for regret rest on the logged scores, and a policy judged by its own model’s"
        f" scores will look good. Logged reward a round was {earned}."
    )


def _noise(results: Results) -> str:
    floor = sum(row["noise_floor"] for row in results.policies)
    return (
        f"The estimated μ gives a regret of {figure(results.whole_log['regret'])} in all, but luck"
        f" alone would give {figure(floor)} if no action were better than another. Log more"
        " rounds, use fewer context columns, or pass --oracle."
    )
