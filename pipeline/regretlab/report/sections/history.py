"""The runs in the same output folder, night by night."""

from collections.abc import Iterator

from regretlab.report.charts import Line, line_chart
from regretlab.report.document import (
    Cell,
    Charts,
    Key,
    Mark,
    Section,
    Table,
    TableRow,
    count,
    number,
    the_rest,
)
from regretlab.report.phrasing import label
from regretlab.report.results import MOST_ROWS, Results
from regretlab.warehouse.database import Row

MOST_RUNS_DRAWN = 60


def history(results: Results) -> Section | None:
    runs = results.rows_if("history", "report/history", most=MOST_RUNS_DRAWN)
    if len(runs) < 2:
        return None
    rows = [_run_row(results, run) for run in reversed(runs[-MOST_ROWS:])]
    sql = "SELECT DISTINCT run_id, created_at, status, failed_checks FROM history"
    table = Table(
        "runs",
        ["Run", "Rounds", "Reward a round", "Gate"],
        rows,
        rest=the_rest(len(rows), runs[0]["total"], "run", sql),
    )
    return Section("history", "Earlier runs", [*_history_charts(results, runs), table])


def _history_charts(results: Results, runs: list[Row]) -> Iterator[Charts]:
    positions = [results.words.moment(run["minute"], year=False) for run in runs]
    blocked = {place: "blocked" for place, run in enumerate(runs) if run["status"] == "blocked"}
    titles = {"avg_reward": "Reward a round", "headroom": "Headroom a round"}
    if results.identified:
        titles["avg_regret"] = "Regret a round"
    charts = []
    for name, title in titles.items():
        lines = [
            Line(style, [(run["policies"] or {}).get(policy, {}).get(name) for run in runs])
            for style, policy in enumerate(results.drawn)
        ]
        if any(value is not None for line in lines for value in line.values):
            charts.append(line_chart(f"{title}, by run", positions, lines, blocked))
    legend = [Key(style, label(policy)) for style, policy in enumerate(results.drawn)]
    note = (
        "These figures are raw: each run had its own rounds and context mixes, which are not"
        " compared here. regretlab compare sets two runs side by side, with a verdict."
        " Headroom is drawn at its best estimate, even where that gain is not proven."
    )
    yield Charts(charts, legend, note)


def _run_row(results: Results, run: Row) -> TableRow:
    mark = Mark("fine", run["status"])
    if run["failed_checks"]:
        mark = Mark("flag", f"blocked by {', '.join(run['failed_checks'])}")
    elif run["warned_checks"]:
        mark = Mark("partial", f"{run['status']}; warned by {', '.join(run['warned_checks'])}")
    this = "this run" * (run["run_id"] == results.facts["run_id"])
    cells = [
        Cell(results.words.moment(run["minute"]), note=this),
        count(run["rounds"]) if run["published"] else Cell(),
        number(run["avg_reward"]) if run["published"] else Cell(),
        Cell(mark=mark),
    ]
    return TableRow(cells, flagged=mark.level == "flag")
