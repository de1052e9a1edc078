"""The runs in the same output folder, night by night."""

from collections.abc import Iterator

from regretlab.report.charts import Line, line_chart
from regretlab.report.document import (
    Cell,
    Charts,
    Key,
    Level,
    Mark,
    Section,
    Table,
    TableRow,
    count,
    number,
    the_rest,
)
from regretlab.report.nights import Night, nights
from regretlab.report.phrasing import label
from regretlab.report.results import MOST_ROWS, Results

LEVELS: dict[str, Level] = {"low": "flag", "high": "partial", "usual": "fine", "unknown": "quiet"}


def history(results: Results) -> Section | None:
    runs = nights(results)
    if len(runs) < 2:
        return None
    rows = [_run_row(results, night) for night in reversed(runs[-MOST_ROWS:])]
    sql = "SELECT DISTINCT run_id, created_at, status, failed_checks FROM history"
    table = Table(
        "runs",
        ["New data", "Rounds so far", "Reward a new round", "Against the days before", "Gate"],
        rows,
        rest=the_rest(len(rows), runs[0].run["total"], "run", sql),
    )
    return Section("history", "Earlier runs", [*_history_charts(results, runs), table])


def _history_charts(results: Results, runs: list[Night]) -> Iterator[Charts]:
    positions = [one.last_day(year=False) if one.run["published"] else "–" for one in runs]
    statuses = enumerate(night.run["status"] for night in runs)
    blocked = {place: status for place, status in statuses if status == "blocked"}
    titles = {"latest_reward": "Reward a new round", "headroom": "Headroom a round so far"}
    if not any(night.new for night in runs):
        titles = {"avg_reward": "Reward a round so far"} | titles
    if results.identified:
        titles["avg_regret"] = "Regret a round so far"
    charts = []
    for name, title in titles.items():
        lines = [
            Line(style, [(one.run["policies"] or {}).get(policy, {}).get(name) for one in runs])
            for style, policy in enumerate(results.drawn)
        ]
        if any(value is not None for line in lines for value in line.values):
            charts.append(line_chart(f"{title}, by run", positions, lines, blocked))
    legend = [Key(style, label(policy)) for style, policy in enumerate(results.drawn)]
    note = (
        "A run’s new rounds are those since the last published one. The lines are raw, so the"
        " weekday and the context mix move them; the verdicts below allow for both."
        " Headroom is drawn at its best estimate, even where that gain is not proven."
    )
    yield Charts(charts, legend, note)


def _run_row(results: Results, night: Night) -> TableRow:
    run = night.run
    gate = Cell(mark=Mark("fine", run["status"]))
    if run["failed_checks"]:
        mark = Mark("flag", f"blocked by {', '.join(run['failed_checks'])}")
        gate = Cell(mark=mark, note=run["blocked_because"] or "", blocked_run=run["run_id"])
    elif run["warned_checks"]:
        warned = f"{run['status']}; warned by {', '.join(run['warned_checks'])}"
        gate = Cell(mark=Mark("partial", warned))
    cells = [
        Cell(night.name, note="this run" * (run["run_id"] == results.facts["run_id"])),
        count(run["rounds"]) if run["published"] else Cell(),
        number(night.reward) if night.new else Cell(),
        Cell(mark=Mark(LEVELS[night.verdict], night.verdict)) if night.new else Cell(),
        gate,
    ]
    return TableRow(cells, flagged=bool(run["failed_checks"]) or night.verdict == "low")
