"""How much more the policies could have earned: by a trusted μ, or as proven on later rounds."""

from regretlab.messages.wording import figure, percent
from regretlab.report.document import Answer, Level
from regretlab.report.phrasing import names, sentences, signed_percent
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "How much is being left behind?"


def how_much_is_left(results: Results) -> Answer:
    proven = [row for row in results.headroom if row["proven"]]
    if results.trusts_mu or (results.identified and not proven):
        lead, detail, level = _by_regret(results)
        headroom = _why_unproven(results)
        if proven:
            headroom = f"Some of it is proven without μ. {_proof(results, proven)}"
        return Answer(QUESTION, lead, sentences(detail, _caveat(results), headroom), level)
    if proven:
        row = proven[0]
        lead = (
            f"At least {gain_of(row, 'gain_low')} more is within reach of"
            f" {results.words.policy(row['policy'])}: {_amount(results, row, 'gain_low')}."
        )
        likeliest = f"That is the low end; the best estimate is {_amount(results, row, 'gain')}."
        detail = sentences(likeliest, _proof(results, proven), _unmeasured(results))
        return Answer(QUESTION, lead, detail, points=[_own_scores(results)] * results.from_scores)
    if results.distorted:
        lead = "Regret cannot be measured from these contexts."
        return Answer(QUESTION, lead, _why_unproven(results), "flag")
    return Answer(
        QUESTION,
        "Regret is not distinguishable from noise.",
        sentences(_noise(results), _why_unproven(results)),
        "quiet",
    )


def gain_of(row: Row, name: str, *, signed: bool = False) -> str:
    """A column of a headroom table, as a share of the logged reward where that is above 0."""
    if row["logged_value"] <= 0:
        return f"{figure(row[name], signed=signed)} a round"
    return (signed_percent if signed else percent)(row[name] / row["logged_value"])


def _amount(results: Results, row: Row, name: str) -> str:
    policy = results.ranking.policies[row["policy"]]
    return results.words.amount(row[name] * policy["weight"], policy)


def _proof(results: Results, proven: list[Row]) -> str:
    row, *others = proven
    text = (
        f"Rules learned from the rounds before {results.words.start(row['held_out_from'])} would"
        f" have earned {gain_of(row, 'gain')} more than {results.words.policy(row['policy'])} on"
        f" the later ones (95% interval {gain_of(row, 'gain_low', signed=True)} to"
        f" {gain_of(row, 'gain_high', signed=True)})."
    )
    if others:
        text += f" A gain is also proven for {names([one['policy'] for one in others])}."
    return text


def _unmeasured(results: Results) -> str:
    """Lest the one policy with a proven gain be taken for the one that loses most."""
    if unknown := [row["policy"] for row in results.headroom if not row["reliable"]]:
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
