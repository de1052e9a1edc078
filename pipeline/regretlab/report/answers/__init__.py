"""The reader's questions, answered in plain sentences. They open the page, the PDF and the log."""

from dataclasses import replace

from regretlab.report.answers.alerts import what_went_wrong
from regretlab.report.answers.best_policy import which_is_better
from regretlab.report.answers.control import what_is_it_worth, who_is_hurt
from regretlab.report.answers.fairness import is_it_fair
from regretlab.report.answers.last_night import how_did_last_night_go
from regretlab.report.answers.left_behind import how_much_is_left
from regretlab.report.answers.next_step import what_to_change
from regretlab.report.answers.trend import is_it_learning
from regretlab.report.document import Answer
from regretlab.report.results import Results

QUESTIONS = (
    what_is_it_worth,
    which_is_better,
    who_is_hurt,
    how_much_is_left,
    what_went_wrong,
    how_did_last_night_go,
    what_to_change,
    is_it_fair,
    is_it_learning,
)
MU_SOURCES = {
    "oracle": "from the table that you supplied",
    "estimated_oracle": "estimated from these logs",
    "logged_scores": "taken from the model scores in the log",
}


def answers_for(results: Results) -> list[Answer]:
    """A question that does not arise, such as fairness with one policy, is left out."""
    undefined = definitions(results)
    answers = []
    # An outage qualifies every other answer, so it comes first.
    questions = sorted(QUESTIONS, key=lambda one: not (results.outages and one is what_went_wrong))
    for answer in filter(None, (question(results) for question in questions)):
        text = " ".join([answer.lead, answer.detail, *answer.points]).lower()
        terms = [undefined.pop(term) for term in list(undefined) if term in text]
        answers.append(replace(answer, terms=" ".join(terms)))
    return answers


def definitions(results: Results) -> dict[str, str]:
    source = MU_SOURCES[results.facts["comparator"]]
    return {
        "μ": f"μ is the expected reward of each action in each context, {source}.",
        "regret": "Regret is the expected reward given up by not playing the best"
        f" {results.words.choice}.",
        "context mix": "A context mix is the share of a policy’s rounds in each context.",
    }
