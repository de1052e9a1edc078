"""What went wrong in the log, or limits what can be read from it."""

from collections.abc import Iterator

from regretlab.report.document import Answer
from regretlab.report.phrasing import names
from regretlab.report.results import Results

QUESTION = "Did anything go wrong?"
ANSWERED_ELSEWHERE = ("context_mix", "hidden_context")


def what_went_wrong(results: Results) -> Answer | None:
    """The gravest thing leads, and the rest follow as points."""
    alerts = [*_hidden_context(results), *_warnings(results)]
    if not alerts:
        return None
    (lead, detail), *others = alerts
    return Answer(QUESTION, lead, detail, "flag", [" ".join(other).strip() for other in others])


def _hidden_context(results: Results) -> Iterator[tuple[str, str]]:
    if found := [row["policy"] for row in results.hidden_context if row["status"] == "found"]:
        who = "The policy" if found == ["all"] else names(found)
        yield (
            f"{who} chose by something that the context leaves out.",
            "Regret would then be wrong, so nothing here is ranked or advised by it. Add what the"
            " policy chooses by with --context or --feature, or pass its scores with --scores."
            " Until then, go by logged reward and the proven gain.",
        )


def _warnings(results: Results) -> Iterator[tuple[str, str]]:
    for check in results.checks:
        if check["status"] == "warned" and check["name"] not in ANSWERED_ELSEWHERE:
            yield check["message"].partition("\n")[0], f"The check {check['name']} says more."
