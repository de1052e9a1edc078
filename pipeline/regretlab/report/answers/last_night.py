"""How the rounds went that are new since the last published run."""

from itertools import takewhile

from regretlab.messages.wording import figure
from regretlab.report.document import Answer
from regretlab.report.nights import Night, nights
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results

QUESTION = "How did the newest rounds go?"
MOST_NAMED = 2


def how_did_last_night_go(results: Results) -> Answer | None:
    """It takes an earlier run to compare with, or one that was blocked."""
    runs = nights(results)
    if len(runs) < 2:
        return None
    night, since = runs[-1], takewhile(lambda one: not one.run["published"], runs[-2::-1])
    blocked = [one for one in since if one.run["status"] == "blocked"]
    points = [_blocked(blocked)] if blocked else []
    is_first = not any(one.run["published"] for one in runs[:-1])
    if is_first or not night.new:
        lead = "This is the first run to be published." if is_first else "No rounds are new."
        return Answer(QUESTION, lead, level="quiet", points=points) if blocked else None
    earned = f"A round earned {figure(night.reward)}"
    if night.verdict == "unknown":
        detail = "There is too little like it in the days before to say whether that is usual."
        return Answer(QUESTION, f"{night.name}: {earned.lower()}.", detail, "quiet", points)
    basis = "the days before, allowing for the weekday and for who came"
    if night.verdict == "usual":
        detail = f"{earned}, in line with {basis}."
        return Answer(QUESTION, f"{night.name} was as usual.", detail, points=points)
    unusual = [name for name, own in night.new.items() if own["latest_verdict"] == night.verdict]
    who = f" for {names(unusual)}" * (len(unusual) < len(night.new))
    return Answer(
        QUESTION,
        f"{night.name} earned {'less' if night.verdict == 'low' else 'more'} than usual{who}.",
        sentences(
            *(_against_usual(night, name) for name in unusual[:MOST_NAMED]),
            f"The usual figure comes from {basis}.",
        ),
        "flag" if night.verdict == "low" else "fine",
        points,
    )


def _against_usual(night: Night, policy: str) -> str:
    own, who = night.new[policy], "A round" if policy == "all" else f"A round of {named(policy)}"
    usual = figure(own["latest_usual_reward"])
    return f"{who} earned {figure(own['latest_reward'])}, against a usual {usual}."


def _blocked(runs: list[Night]) -> str:
    """The latest comes first."""
    run = runs[0].run
    count = f"{len(runs)} runs before this one were" if runs[1:] else "The run before this one was"
    return sentences(
        f"{count} blocked by {', '.join(run['failed_checks'])}.", run["blocked_because"]
    )
