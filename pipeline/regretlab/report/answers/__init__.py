"""The reader's questions, answered in plain sentences. They open the page, the PDF and the log.

An answer has one subject and at most three figures. Its lead must be safe to read alone, as the
terminal prints no more of most.
"""

from regretlab.report.answers.alerts import what_went_wrong
from regretlab.report.answers.best_policy import which_is_better
from regretlab.report.answers.control import what_else_moved, what_is_it_worth
from regretlab.report.answers.fairness import is_it_fair
from regretlab.report.answers.hurt_segments import who_is_hurt
from regretlab.report.answers.last_night import how_did_last_night_go, was_a_run_blocked
from regretlab.report.answers.left_behind import (
    does_it_beat_random,
    how_much_is_left,
    how_much_is_proven,
)
from regretlab.report.answers.next_step import what_to_change
from regretlab.report.answers.trend import is_it_learning
from regretlab.report.document import Answer
from regretlab.report.results import Results

QUESTIONS = (
    what_is_it_worth,
    which_is_better,
    who_is_hurt,
    what_else_moved,
    is_it_fair,
    how_much_is_left,
    how_much_is_proven,
    what_to_change,
    what_went_wrong,
    how_did_last_night_go,
    was_a_run_blocked,
    does_it_beat_random,
    is_it_learning,
)
# By how each word starts, for those that the answers use.
TERMS = {
    "context": "A context is what the policy knew when it chose.",
    "explor": "To explore is to try other actions in order to learn.",
    "settled": "Settled means clear even to someone who looks every night.",
    "μ": "μ is the expected reward of an action in a context.",
    "propensit": "A propensity is the chance that the policy gave its choice, as logged.",
}


def answers_for(results: Results) -> list[Answer]:
    """A question that does not arise, such as fairness with one policy, is left out."""
    # An outage qualifies every other answer, so it comes first.
    questions = sorted(QUESTIONS, key=lambda one: not (results.outages and one is what_went_wrong))
    return [answer for question in questions if (answer := question(results))]


def terms_in(answers: list[Answer], results: Results) -> list[str]:
    said = " ".join(f"{answer.lead} {answer.detail}" for answer in answers).lower()
    tested = [] if results.proofs.failed(results.proofs.subject) else results.proofs.tested
    said += " ".join(row["reason"] or "" for row in tested)
    return [meaning for term, meaning in TERMS.items() if term in said]
