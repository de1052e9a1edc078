"""How rewards moved within the log."""

from collections.abc import Iterator

from regretlab.messages.wording import counted, figure, printable
from regretlab.report.charts import Line, line_chart
from regretlab.report.document import (
    Block,
    Cell,
    Charts,
    Key,
    Paragraph,
    Query,
    Section,
    count,
    table_of,
    the_rest,
)
from regretlab.report.phrasing import named, sentences, signed_percent
from regretlab.report.results import MOST_ROWS, Results
from regretlab.warehouse.database import Row

MOST_LEVELS_DRAWN = 200
CHANGES = {
    "level": "All rewards moved alike.",
    "accepted": "All rewards moved alike, as you said they would.",
    "collapse": "Rewards collapsed.",
    "recovery": "Rewards recovered.",
}


def changes_over_time(results: Results) -> Section | None:
    blocks = [*_level(results), *_periods(results), *_versions(results), *_incidents(results)]
    return Section("time", "Rewards over time", blocks) if blocks else None


def _level(results: Results) -> Iterator[Block]:
    if len(results.levels) < 2:
        return
    windows = results.windows[-MOST_LEVELS_DRAWN:]
    by_window = {row["window_id"]: row for row in results.levels}
    rows = [by_window.get(window["window_id"]) for window in windows]
    usual = [row["rhythm"] * row["trend"] for row in results.levels]
    lines, legend = [Line(0, [row["level"] if row else None for row in rows])], [Key(0, "level")]
    if min(usual) < max(usual):
        lines.append(Line(1, [row["rhythm"] * row["trend"] if row else None for row in rows]))
        legend.append(Key(1, "its rhythm and trend"))
    yield Paragraph(
        sentences(
            "The level is a factor that the rewards of all contexts and actions share. It scales"
            " every gap alike, and changes no best action.",
            _rhythm_and_trend(results.levels),
        )
    )
    events = {n: "collapse" for n, row in enumerate(rows) if row and row["status"] == "collapse"}
    positions = [results.words.moment(window["window_start"], year=False) for window in windows]
    chart = line_chart("The level, where 1 is the log’s mean", positions, lines, events)
    yield Charts([chart], legend, results.words.time_axis)
    if rest := the_rest(len(windows), len(results.windows), "window", "FROM reward_levels"):
        yield rest


def _rhythm_and_trend(levels: list[Row]) -> str:
    rhythm = [row["rhythm"] - 1 for row in levels]
    change = levels[-1]["trend"] / levels[0]["trend"] - 1
    found = sentences(
        f"Its rhythm runs from {signed_percent(min(rhythm))} to {signed_percent(max(rhythm))}."
        * (min(rhythm) < max(rhythm)),
        f"Its trend is {signed_percent(change)} from the first window to the last." * bool(change),
    )
    return found or "It shows no clear rhythm or trend."


def _incidents(results: Results) -> Iterator[Block]:
    if not (rows := results.incidents[-MOST_ROWS:]):
        return
    columns = {
        "From": [Cell(results.words.start(row["starts_at"])) for row in rows],
        "Until": [Cell(results.words.start(row["ends_at"])) for row in rows],
        "Rows left out": [count(row["rows_left_out"]) for row in rows],
        "Reason": [Cell(printable(row["reason"] or "")) for row in rows],
    }
    rest = the_rest(len(rows), len(results.incidents), "incident", "FROM incidents")
    yield table_of("incidents", columns, title="Acknowledged incidents", rest=rest)


def _periods(results: Results) -> Iterator[Block]:
    changes, words = results.periods[1:], results.words
    if not changes:
        return
    points = []
    for period in changes[:MOST_ROWS]:
        text = f"P{period['period']}, from {words.start(period['starts_at'])}."
        if period["kind"] in CHANGES:
            text += f" {CHANGES[period['kind']]}"
        elif largest := period["largest"]:
            text += (
                f" {counted(period['moved'], 'pair')} of context and action moved. The mean reward"
                f" of {named(largest['action'])} in ‘{words.context(largest['context'])}’ went from"
                f" {figure(largest['before'])} to {figure(largest['after'])}."
            )
        points.append(text)
    yield Paragraph(f"Mean rewards had {counted(len(changes), 'change')}.", points)
    yield Query("For every change", "FROM drift")


def _versions(results: Results) -> Iterator[Block]:
    if later := results.versions[1:]:
        starts = [
            f"μ{row['version']} from {results.words.start(row['valid_from'])}" for row in later
        ]
        yield Paragraph(
            f"{len(results.versions):,} μ versions scored these rounds, and a new μ can look like"
            f" learning: {', '.join(starts[:6])}{' and later ones' * bool(starts[6:])}."
        )
