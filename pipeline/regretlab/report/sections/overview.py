"""One row for each policy: what compares fairly under the answers, and its regret at the back."""

from collections.abc import Sequence
from dataclasses import replace

from regretlab.messages.wording import bounds_text, figure
from regretlab.report.answers.trend import has_trends, offers_changed, trend_of
from regretlab.report.document import (
    Cell,
    Level,
    Mark,
    Plot,
    Query,
    Section,
    Table,
    count,
    is_flag,
    number,
    table_of,
    the_rest,
)
from regretlab.report.leads import plotted
from regretlab.report.phrasing import label, named, sentences
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

MOST_POLICIES = 50
COMPARATORS = {
    "oracle": "your table of expected rewards",
    "estimated_oracle": "expected rewards estimated from the log",
    "logged_scores": "the logged scores",
}
LEVELS: dict[str, Level] = {"better": "fine", "worse": "warning"}


def basis(results: Results) -> str:
    """The comparator and the bounds, without which a regret means nothing."""
    facts = results.facts
    return (
        f"Regret is the reward given up against the best {results.words.choice}, by"
        f" {COMPARATORS[facts['comparator']]}. Rewards lie in"
        f" {bounds_text((facts['reward_low'], facts['reward_high']))}."
    )


def policies(results: Results, most: int) -> Table:
    """Regret stands here only where it cannot contradict the order of the policies."""
    shown, rest = _shown(results, most)
    columns = _played(results, shown)
    if several := bool(shown[1:]):
        columns |= _lifts(results, shown)
    fair = [row for row in shown if not is_flag(row["mark"])]
    if results.trusts_mu and fair:
        columns["Regret a round"] = [
            number(row["avg_regret"]) if row in fair else Cell("not comparable") for row in shown
        ]
    note = sentences(
        "A lift compares two policies on the same traffic at the same time, as an A/B test does,"
        " and has a 95% interval. Raw reward is on each policy’s own traffic." * several,
        "Each row of the log counts as the rounds that its weight stands for."
        * results.is_weighted,
    )
    return table_of("policies", columns, note=note, rest=rest)


def _shown(results: Results, most: int) -> tuple[list[Row], Query | None]:
    """Best first. Past `most`, the last row is the baseline if that is left out, or the worst."""
    everyone = results.policies
    shown, others = everyone[: most - 1], everyone[most - 1 :]
    shown += [row for row in others if row["policy"] == results.baseline] or others[-1:]
    return shown, the_rest(len(shown), len(everyone), "row", "FROM regret_by_policy")


def _played(results: Results, shown: Sequence[Row]) -> dict[str, list[Cell]]:
    def reward(row: Row) -> Cell:
        events = results.words.events
        total = f"{row['total_reward']:,.0f} {events}" if events and not row["mark"] else ""
        return Cell(figure(row["avg_reward"]), row["avg_reward"], total, row["mark"])

    return {
        "Policy": [Cell(label(row["policy"])) for row in shown],
        "Rounds": [count(row["weight"]) for row in shown],
        "Raw reward a round": [reward(row) for row in shown],
    }


def _lifts(results: Results, shown: Sequence[Row]) -> dict[str, list[Cell]]:
    """The same figures as the answers quote, so that one question has one number."""
    ranking, baseline = results.ranking, results.baseline
    with_rest = {row["a"]: row for row in ranking.comparisons}
    own = [row["policy"] for row in shown]
    rows = [ranking.between(name, baseline) if baseline else with_rest.get(name) for name in own]
    leads = [ranking.lead(row, name) if row else None for name, row in zip(own, rows, strict=True)]
    lifts, verdicts, amounts = plotted(leads), [], []
    for place, (name, row) in enumerate(zip(own, rows, strict=True)):
        verdict = amount = Cell()
        if name == baseline:
            zero = next((cell.plot.zero for cell in lifts if cell.plot), None)
            lifts[place] = Cell(
                note="the control" if results.control else "the baseline",
                plot=None if zero is None else Plot(0, zero, zero, zero),
            )
        elif row:
            standing = ranking.standing(row, name)
            via = row["via"] if row["basis"] == "bridged" and not ranking.uses_mu(row) else ""
            if ranking.decide(row) and results.lately.ended(ranking, row, name):
                standing += ", but not of late"
            elif not results.has_stopped(name) and results.lately.swings(ranking, row):
                standing += ", but it may not last"
            mark = Mark(LEVELS.get(standing, "quiet"), standing)
            verdict = Cell(mark=mark, note=via and f"bridged by {label(via)}")
            if results.control and ranking.ahead(row):
                amount = _worth(results, row, name)
        verdicts.append(verdict)
        amounts.append(amount)
    columns = {f"Lift over {named(baseline) if baseline else 'the rest'}": lifts}
    if any(cell.text for cell in amounts):
        columns["Worth on its own traffic"] = amounts
    return columns | {"Verdict": verdicts}


def _worth(results: Results, row: Row, name: str) -> Cell:
    ranking = results.ranking
    today = results.forecasts.of(ranking, row, name, name)
    if not (total := today.worth(ranking, name)):
        return Cell()
    cell = results.amounts.cell(total, ranking.policies[name], today.since)
    return replace(cell, text=cell.text + " (late rate)" * (today.basis == "late"))


def regrets(results: Results) -> Section:
    shown, rest = _shown(results, MOST_POLICIES)
    columns = _played(results, shown)
    if results.is_weighted:
        columns["Rows of the log"] = [count(row["rounds"]) for row in shown]
    if not results.distorted:
        columns["Regret"] = [regret_cell(row, "regret") for row in shown]
        columns["Raw regret a round"] = [regret_cell(row, "avg_regret") for row in shown]
    if with_floor := results.estimated and not results.distorted:
        columns["Noise floor"] = [number(row["noise_floor"]) for row in shown]
    if has_trends(results):
        columns["Trend"] = [_trend(results, row) for row in shown]
    note = _estimate_note(results) if with_floor else ""
    table = table_of("regrets", columns, note=note, rest=rest)
    return Section("regrets", "Each policy’s regret and trend", [table])


def regret_cell(row: Row, name: str) -> Cell:
    return number(row[name]) if row["identified"] else Cell("noise")


def _trend(results: Results, row: Row) -> Cell:
    moved = "offers changed" if offers_changed(row) else "mix moved"
    return Cell(trend_of(results, row), note=moved if row["trend_mix"] == "mismatched" else "")


def _estimate_note(results: Results) -> str:
    figures = ", ".join(
        f"{figure(row['regret'])} for {named(row['policy'])}"
        for row in results.other_comparators
        if row["name"] == "max_empirical_mean"
    )
    return sentences(
        "The noise floor is the regret that the estimate shows when no action is better than"
        " another.",
        figures
        and "The usual shortcut, max_empirical_mean, takes each context’s best observed mean as"
        f" true and is biased upward: it gives {figures}.",
        "Wrong propensities suggest that the context misses something, which would distort regret."
        * results.misled,
    )
