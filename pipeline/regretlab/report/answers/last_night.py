"""How the rounds went that are new since the last published run."""

from itertools import takewhile

from regretlab.messages.wording import figure
from regretlab.report.document import Answer
from regretlab.report.nights import nights
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results

QUESTION = "How did last night go?"


def how_did_last_night_go(results: Results) -> Answer | None:
    """It takes an earlier published run to compare with."""
    runs = nights(results)
    if not any(one.run["published"] for one in runs[:-1]):
        return None
    night = runs[-1]
    if not night.new:
        is_known = results.facts["clock"] != "file_order" and night.run["knows_latest"]
        detail = "This run ends where the last one did. Check that the logs still arrive."
        return Answer(QUESTION, "No rounds are new.", detail, "quiet") if is_known else None
    reward, usual = night.run["latest_reward"], night.run["latest_usual_reward"]
    if night.verdict == "unknown":
        detail = (
            f"A round earned {figure(reward)}. There is too little like it in the days before"
            " to say whether that is usual."
        )
        return Answer(QUESTION, f"{night.name} cannot be judged.", detail, "quiet")
    lead, who = f"{night.name} was within the usual range", ""
    odd = night.odd_windows if night.verdict == "usual" else []
    if night.verdict != "usual":
        lead = f"{night.name} earned {'less' if night.verdict == 'low' else 'more'} than usual"
    elif odd:
        lead = f"{night.name} was usual as a whole, but not {results.words.start(odd[-1])}"
    if unusual := night.singled_out:
        lead += f" for {names(unusual)}"
        who, own = f" of {named(unusual[0])}", night.new[unusual[0]]
        reward, usual = own["latest_reward"], own["latest_usual_reward"]
    detail = f"A round{who} earned {figure(reward)}"
    detail += "." if usual is None else f", against {figure(usual)} for such a day and traffic."
    if night.verdict == "low" and not unusual and len(night.new) > 1:
        detail += " Every policy fell, so look at the product or its tracking first."
    return Answer(QUESTION, f"{lead}.", detail, "flag" if night.verdict == "low" or odd else "fine")


def was_a_run_blocked(results: Results) -> Answer | None:
    since = takewhile(lambda one: not one.run["published"], nights(results)[-2::-1])
    blocked = [one.run for one in since if one.run["status"] == "blocked"]
    if not blocked:
        return None
    run = blocked[0]
    lead = f"The {len(blocked)} runs before this one were" if blocked[1:] else ""
    lead = f"{lead or 'The run before this one was'} blocked by {', '.join(run['failed_checks'])}."
    detail = sentences(run["blocked_because"], "This run passed.")
    return Answer("Was a run blocked?", lead, detail, "quiet", run["run_id"])
