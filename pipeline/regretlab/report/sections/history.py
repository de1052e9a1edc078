"""Last night, beside the nights before it in the same output folder."""

from collections.abc import Sequence

from regretlab.report.charts import Line, line_chart
from regretlab.report.document import (
    Cell,
    Charts,
    Key,
    Level,
    Mark,
    Paragraph,
    Section,
    Table,
    TableRow,
    count,
    number,
    the_rest,
)
from regretlab.report.nights import Night, nights
from regretlab.report.phrasing import label, names
from regretlab.report.results import Results

MOST_NIGHTS = 7
LEVELS: dict[str, Level] = {"low": "flag", "high": "partial", "usual": "fine", "unknown": "quiet"}
FIRST_RUN = (
    "This is the first run in its folder. Run the job each night, and the rounds that are new will"
    " be judged here against the nights before."
)


def last_night(results: Results) -> Section:
    runs = nights(results)
    if len(runs) < 2:
        return Section("history", "Last night", [Paragraph(FIRST_RUN)])
    rows = [_run_row(results, night) for night in runs[-MOST_NIGHTS:]][::-1]
    sql = "SELECT DISTINCT run_id, created_at, status, failed_checks FROM history"
    table = Table(
        "runs",
        ["New data", "New rounds", "Reward a round", "Usual", "Verdict", "Checks"],
        rows,
        rest=the_rest(len(rows), runs[0].run["total"], "run", sql),
    )
    return Section("history", "Last night", [table, *_chart(results, runs)])


def _chart(results: Results, runs: Sequence[Night]) -> list[Charts]:
    """Runs of earlier releases know only the reward of their whole log."""
    positions = [one.last_day(year=False) if one.run["period_end"] else "–" for one in runs]
    statuses = enumerate(night.run["status"] for night in runs)
    blocked = {place: status for place, status in statuses if status == "blocked"}
    name, title = "latest_reward", "Raw reward a new round, by night"
    if not any(night.new for night in runs):
        name, title = "avg_reward", "Raw reward a round so far, by run"
    lines = [
        Line(style, [(one.run["policies"] or {}).get(policy, {}).get(name) for one in runs])
        for style, policy in enumerate(results.drawn)
    ]
    legend = [Key(style, label(policy)) for style, policy in enumerate(results.drawn)]
    return [Charts([line_chart(title, positions, lines, blocked)], legend)]


def _run_row(results: Results, night: Night) -> TableRow:
    run = night.run
    gate = Cell(mark=Mark("fine", "passed")) if run["published"] else Cell(run["status"])
    if run["failed_checks"]:
        mark = Mark("flag", f"blocked by {', '.join(run['failed_checks'])}")
        gate = Cell(mark=mark, note=run["blocked_because"] or "", blocked_run=run["run_id"])
    elif run["warned_checks"]:
        gate = Cell(mark=Mark("partial", f"{', '.join(run['warned_checks'])} warned"))
    figures = [Cell()] * 4
    if night.new:
        who = f"for {names(night.singled_out)}" if night.singled_out else ""
        usual = run["latest_usual_reward"]
        figures = [
            count(run["latest_weight"]),
            number(run["latest_reward"]),
            Cell() if usual is None else number(usual),
            Cell(mark=Mark(LEVELS[night.verdict], night.verdict), note=who),
        ]
    name = Cell(night.name, note="this run" * (run["run_id"] == results.facts["run_id"]))
    is_bad = bool(run["failed_checks"]) or night.verdict == "low"
    return TableRow([name, *figures, gate], flagged=is_bad)
