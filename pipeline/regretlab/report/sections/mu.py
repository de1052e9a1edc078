"""How far μ can be believed, and what regret would be by other measures."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from regretlab.messages.wording import counted, percent
from regretlab.report.charts import diagonal_chart
from regretlab.report.document import Cell, Charts, Section, Table, number, table_of
from regretlab.report.phrasing import label, sentences
from regretlab.report.results import Results

FIT_BANDS = 16
FULL_COVERAGE = 0.95
POOLED = (
    "Regret had each policy met the contexts of all policies pooled. Differences here are not those"
    " of the comparisons above, which use only the traffic of the two policies compared."
)


def mu_and_comparators(results: Results) -> Section:
    tables = [] if results.distorted else list(_other_comparators(results))
    return Section("mu", "μ and other comparators", [_fit(results), *tables])


def _fit(results: Results) -> Charts:
    bands = results.db.rows("report/fit", most=FIT_BANDS)
    heaviest = max(band["rounds"] for band in bands)
    points = [
        (
            band["mu"],
            band["reward"],
            (band["rounds"] / heaviest) ** 0.5,
            f"μ {band['mu']:.10g}, reward {band['reward']:.10g},"
            f" {counted(band['rounds'], 'round')}",
        )
        for band in bands
    ]
    status = results.statuses.get("oracle_fit", "skipped")
    test = f"The check oracle_fit, which tests that, {'was ' * (status == 'skipped')}{status}."
    note = sentences(
        "μ is the expected reward of an action in a context. Each dot pools rounds of similar μ."
        " Where μ is right, dots miss the diagonal only by chance.",
        "μ was fitted to these same rewards, so agreement proves nothing."
        if results.estimated
        else test,
    )
    return Charts([diagonal_chart("Logged reward (up) against μ (across)", points)], note=note)


def _other_comparators(results: Results) -> Iterator[Table]:
    for name, group in groupby(results.other_comparators, itemgetter("name")):
        rows = sorted(group, key=lambda row: results.drawn.index(row["policy"]))
        if all(row["regret"] is None for row in rows):  # there is no such comparator here
            continue
        is_mix = name.startswith("mix ")
        if is_mix and (not results.identified or (name == "mix pooled" and not rows[1:])):
            continue
        caveats = dict.fromkeys(row["caveat"] for row in rows)
        if is_mix:
            caveats = {POOLED if name == "mix pooled" else "Had each policy met this mix.": None}
        columns = {
            "Policy": [Cell(label(row["policy"]), note=_coverage(row["coverage"])) for row in rows],
            "Regret": [number(row["regret"]) for row in rows],
            "Regret a round": [number(row["avg_regret"]) for row in rows],
        }
        title = f"{'Under the' if is_mix else 'Against'} {label(name)}"
        yield table_of("comparator", columns, title=title, note=sentences(*caveats), folded=True)


def _coverage(share: float) -> str:
    return f"met {percent(share)} of it" if share < FULL_COVERAGE else ""
