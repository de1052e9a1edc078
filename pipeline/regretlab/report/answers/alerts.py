"""What went wrong in the log, or limits what can be read from it."""

from collections.abc import Iterator
from statistics import fmean, median

from regretlab.messages.wording import counted, percent
from regretlab.report.document import Answer
from regretlab.report.phrasing import named, names, sentences
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

QUESTION = "Did anything go wrong?"
ANSWERED_ELSEWHERE = ("context_mix", "hidden_context")


def what_went_wrong(results: Results) -> Answer | None:
    """The gravest thing is told. The appendix has the rest."""
    problems = [*_outages(results), *_hidden_context(results), *_warnings(results)]
    alerts = [*problems, *_incidents(results), *_no_context(results)]
    if not alerts:
        return None
    answer = Answer(QUESTION, *alerts[0], "flag" if problems else "quiet")
    return answer.adding(
        "Other checks warned too: see the appendix." * bool(problems[1:]),
        *(lead for lead, _ in alerts[max(len(problems), 1) :]),
    )


def _outages(results: Results) -> Iterator[tuple[str, str]]:
    if not results.outages:
        return
    *earlier, latest = results.outages
    ordinary = [row["level"] for row in results.levels if row["status"] != "collapse"]
    share = fmean(row["level"] for row in latest) / (median(ordinary) if ordinary else 1)
    yield (
        f"Rewards collapsed for {results.words.span(latest)}.",
        sentences(
            f"They fell to {percent(max(share, 0))} of their usual level, as in an outage.",
            "That has happened before." * bool(earlier),
            "The figures here include those rounds. To leave them out, name the time as an"
            " incident in the config.",
        ),
    )


def _incidents(results: Results) -> Iterator[tuple[str, str]]:
    if incidents := [row for row in results.incidents if row["rows_left_out"]]:
        rows, latest = sum(row["rows_left_out"] for row in incidents), incidents[-1]
        reason = f": {named(latest['reason'])}" if latest["reason"] else ""
        yield (
            f"Acknowledged incidents left out {counted(rows, 'row')}.",
            f"{'The latest' if incidents[1:] else 'It'} ran from"
            f" {results.words.start(latest['starts_at'])} until"
            f" {results.words.start(latest['ends_at'])}{reason}.",
        )


def _hidden_context(results: Results) -> Iterator[tuple[str, str]]:
    if found := [row["policy"] for row in results.hidden_context if row["status"] == "found"]:
        who = "The policy" if found == ["all"] else names(found)
        remedy = "Name it with --context or --feature, or pass the policy’s scores with --scores."
        if results.words.settings.get("feature"):
            remedy = "It sees more than the features hold: pass its scores with --scores."
        yield (
            f"{who} chose by something that the context leaves out.",
            f"Regret would then be wrong, so nothing here is ranked or advised by it. {remedy}",
        )


def _warnings(results: Results) -> Iterator[tuple[str, str]]:
    said = ANSWERED_ELSEWHERE + ("stationarity",) * bool(results.outages)
    # Wrong propensities withdraw the advice, so they come first.
    for check in sorted(results.checks, key=lambda one: one["name"] != "propensity_fit"):
        if check["status"] != "warned" or check["name"] in said:
            continue
        lead, _, rest = check["message"].partition("\n")
        detail = f"The check {check['name']}, in the appendix, says where and what to do."
        if check["name"] == "propensity_fit":
            where = rest.partition("\n")[0].partition(". ")[0].rstrip(".")
            detail = f"{where}. The check propensity_fit, in the appendix, gives the likely cause."
        elif check["name"] == "stationarity" and (changes := results.periods[1:]):
            start = results.words.start(changes[-1]["starts_at"])
            lead = f"Rewards shifted{' again' * bool(changes[1:])} from {start}."
            detail = "The appendix says how, under Rewards over time. Amounts here"
            if results.amounts_follow_the_level:
                detail += " assume that gains moved in proportion."
            else:
                detail += " are not scaled for that, so trust the percentages."
        elif check["name"] == "stationarity" and (odd := _odd_levels(results)):
            is_low = odd[-1]["level"] < odd[-1]["rhythm"] * odd[-1]["trend"]
            when = results.words.span(odd[-1:])
            lead = f"Rewards were unusually {'low' if is_low else 'high'} for {when}."
        yield lead, detail


def _odd_levels(results: Results) -> list[Row]:
    return [row for row in results.levels if row["status"] != "ordinary"]


def _no_context(results: Results) -> Iterator[tuple[str, str]]:
    if not results.facts["context_columns"] and not results.words.settings.get("feature"):
        yield (
            "This run had no context, so its regret takes one action to be best everywhere.",
            "Name what the policy chooses by with --context or --feature. regretlab init proposes"
            " these from the log.",
        )
