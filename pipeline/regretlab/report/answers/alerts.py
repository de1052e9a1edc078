"""What went wrong in the log, or limits what can be read from it."""

from collections.abc import Iterator

from regretlab.report.document import Answer
from regretlab.report.phrasing import names, sentences
from regretlab.report.results import Results

QUESTION = "Did anything go wrong?"
ANSWERED_ELSEWHERE = ("context_mix", "hidden_context")


def what_went_wrong(results: Results) -> Answer | None:
    """The gravest thing leads, and the rest follow as points."""
    problems = [*_hidden_context(results), *_warnings(results)]
    alerts = [*problems, *_no_context(results)]
    if not alerts:
        return None
    (lead, detail), *others = alerts
    points = [sentences(*other) for other in others]
    return Answer(QUESTION, lead, detail, "flag" if problems else "quiet", points)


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


def _no_context(results: Results) -> Iterator[tuple[str, str]]:
    if not results.facts["context_columns"] and not results.words.settings.get("feature"):
        yield (
            "This run had no context, so it treats all rounds as alike.",
            "Name what the policy chooses by with --context or --feature. regretlab init proposes"
            " these from the log.",
        )
