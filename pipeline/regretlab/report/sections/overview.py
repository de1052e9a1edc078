"""What stands under the answers: the basis of the figures, and one row for each policy."""

from regretlab.messages.wording import bounds_text, counted, figure
from regretlab.report.answers.best_policy import interval, signed_size
from regretlab.report.answers.trend import has_trends, offers_changed, trend_of
from regretlab.report.document import Cell, Facts, Table, TableRow, count, number, the_rest
from regretlab.report.phrasing import gate_mark, label, named, sentences
from regretlab.report.ranking import Lead
from regretlab.report.results import Results
from regretlab.report.vocabulary import Vocabulary
from regretlab.warehouse.database import Row

MOST_POLICIES = 50
# Each defines μ, since the answers above it may not have needed to.
COMPARATORS = {
    "oracle": "the best {} by your table of expected rewards (μ)",
    "estimated_oracle": "the best {} by expected rewards (μ) estimated from the logs",
    "logged_scores": "the best {} by the logged scores, taken as expected rewards (μ)",
}


def comparator(facts: Row) -> str:
    return COMPARATORS[facts["comparator"]].format(Vocabulary(facts).choice)


def basis(results: Results) -> Facts:
    facts = results.facts
    note = f"What regret is measured against: {comparator(facts)}."
    return Facts(
        [
            ("Comparator", Cell(facts["comparator"], note=note)),
            ("Horizon", Cell(counted(results.whole_log["weight"], "round"))),
            ("Reward bounds", Cell(bounds_text((facts["reward_low"], facts["reward_high"])))),
            ("Gate", Cell(mark=gate_mark(results.statuses))),
        ]
    )


def policies(results: Results, most: int = MOST_POLICIES) -> Table:
    """Best first. Past `most`, the last row is the worst policy."""
    everyone = results.policies
    shown = everyone if len(everyone) <= most else [*everyone[: most - 1], everyone[-1]]
    columns: dict[str, list[Cell]] = {
        "Policy": [Cell(label(row["policy"])) for row in shown],
        "Rounds": [_rounds(row) for row in shown],
        "Reward a round, raw": [number(row["avg_reward"]) for row in shown],
    }
    if everyone[1:]:
        heading, cells = _leads(results, shown)
        columns[heading] = cells
    if not results.distorted:
        columns["Regret"] = [regret_cell(row, "regret") for row in shown]
        columns["Regret a round, raw"] = [regret_cell(row, "avg_regret") for row in shown]
    if results.estimated and not results.distorted:
        columns["Noise floor"] = [number(row["noise_floor"]) for row in shown]
    if has_trends(results):
        columns["Trend"] = [_trend(results, row) for row in shown]
    if everyone[1:]:
        columns["Context mix"] = [Cell(mark=row["mark"]) for row in shown]
    rows = [
        TableRow(cells, flagged=bool(row["mark"] and row["mark"].level == "flag"))
        for row, *cells in zip(shown, *columns.values(), strict=True)
    ]
    rest = the_rest(len(shown), len(everyone), "row", "FROM regret_by_policy")
    return Table("policies", list(columns), rows, note=_note(results), rest=rest)


def lead_cell(lead: Lead | None, bar: float | None = None) -> Cell:
    if lead is None:
        return Cell("n/a")
    return Cell(signed_size(lead), (lead.share or lead.per_round).value, interval(lead), bar=bar)


def regret_cell(row: Row, name: str) -> Cell:
    return number(row[name]) if row["identified"] else Cell("noise")


def _rounds(row: Row) -> Cell:
    weighted = row["weight"] != row["rounds"]
    return count(row["weight"], f"from {counted(row['rounds'], 'row')}" if weighted else "")


def _leads(results: Results, shown: list[Row]) -> tuple[str, list[Cell]]:
    """The same figures as the answers quote, so that one question has one number."""
    ranking, best = results.ranking, results.ranking.order[0]
    if ranking.against_rest:
        own = {row["a"]: ranking.lead(row, row["a"]) for row in ranking.comparisons}
        cells = [lead_cell(own.get(row["policy"])) for row in shown]
        return "Lead over the rest on the same traffic", cells
    if control := results.control:
        pairs = [(ranking.between(row["policy"], control), row["policy"]) for row in shown]
        cells = [lead_cell(ranking.lead(row, name)) if row else Cell() for row, name in pairs]
        return f"Lead over {named(control)} on the same traffic", cells
    rows = [ranking.between(best, row["policy"]) for row in shown[1:]]
    leads = [ranking.lead(row, best) if row else None for row in rows]
    sizes = [max((lead.share or lead.per_round).value, 0) if lead else 0 for lead in leads]
    largest = max(sizes) or 1
    cells = [lead_cell(lead, size / largest) for lead, size in zip(leads, sizes, strict=True)]
    return f"Lead of {named(best)} on the same traffic", [Cell(), *cells]


def _trend(results: Results, row: Row) -> Cell:
    moved = "offers changed" if offers_changed(row) else "mix moved"
    return Cell(trend_of(results, row), note=moved if row["trend_mix"] == "mismatched" else "")


def _note(results: Results) -> str:
    several = len(results.policies) > 1
    basis = "by μ" if results.ranking.by_mu else "in logged reward"
    return sentences(
        "Raw figures depend on the contexts that each policy met, and when. The lead does not."
        f" It is measured {basis}, and has a 95% interval." * several,
        _estimate_note(results),
        "With --weight, rounds and rewards count each row as the rounds that it stands for."
        * any(row["weight"] != row["rounds"] for row in results.policies),
    )


def _estimate_note(results: Results) -> str:
    if not results.estimated or results.distorted:
        return ""
    shortcut = {
        row["policy"]: row["regret"]
        for row in results.other_comparators
        if row["name"] == "max_empirical_mean"
    }
    floor = (
        "The noise floor is the regret that the estimate shows when no action is better than"
        " another."
    )
    if not shortcut:
        return floor
    figures = ", ".join(f"{figure(shortcut[name])} for {named(name)}" for name in results.drawn)
    return (
        f"{floor} The usual shortcut, max_empirical_mean, takes each context’s best observed"
        f" mean as true and is biased upward: it gives {figures}."
    )
