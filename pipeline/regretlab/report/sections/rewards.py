"""Rewards that came from a table of their own: what became of each row, and how late it was."""

from regretlab.messages.wording import counted, percent
from regretlab.report.charts import Line, line_chart
from regretlab.report.document import (
    Block,
    Cell,
    Charts,
    Paragraph,
    Section,
    count,
    number,
    table_of,
)
from regretlab.report.phrasing import sentences
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

NEARLY_ALL = 0.99
OUTCOMES = {
    "joined": "Counted for its round",
    "late": "Came after the reward window",
    "early": "Came before its round",
    "pending": "For a round whose window is still open",
    "filtered": "For a round that was left out",
    "unmatched": "Matches no round",
    "repeated": "Repeats a row of an earlier file",
    "unreadable": "Has a missing or unreadable value",
    "excluded": "Fails the condition reward_where",
}


def rewards(results: Results) -> Section | None:
    if not results.reward_accounting:
        return None
    pending = results.facts["rows_pending"]
    summary = sentences(
        reward_summary(results),
        _contested(results.reward_accounting[0]),
        _window(results),
        f"{counted(pending, 'row')} of the log may still get a reward, and"
        f" {'is' if pending == 1 else 'are'} left out as pending." * bool(pending),
    )
    blocks: list[Block] = [Paragraph(summary)]
    if delays := results.reward_delays:
        line = Line(0, [row["share"] for row in delays])
        positions = [row["delay"] for row in delays]
        chart = line_chart("Reward that had arrived, by delay", positions, [line], shares=True)
        note = "Each step is a longer delay, and the steps are not equal."
        blocks.append(Charts([chart], note=note))
    rows = [row for row in results.reward_accounting if row["reward_rows"]]
    columns = {
        "Outcome": [Cell(row["outcome"], note=OUTCOMES[row["outcome"]]) for row in rows],
        "Rows": [count(row["reward_rows"]) for row in rows],
        "Reward": [_reward_cell(row["reward"]) for row in rows],
    }
    blocks.append(table_of("reward_rows", columns, title="Where every reward row went"))
    return Section("rewards", "Reward delays", blocks)


def reward_summary(results: Results) -> str:
    """Empty where rewards are a column of the log."""
    rows = {row["outcome"]: row["reward_rows"] for row in results.reward_accounting}
    if not rows:
        return ""
    others = [f"{number:,} {name}" for name, number in rows.items() if number and name != "joined"]
    return f"Of {counted(sum(rows.values()), 'reward row')}, {rows['joined']:,} counted" + (
        f"; the rest were {', '.join(others)}." if others else "."
    )


def _contested(joined: Row) -> str | None:
    if not joined["contested_rows"]:
        return None
    return (
        f"For {percent(joined['contested_rows'] / joined['reward_rows'])} of those that counted,"
        " the user had several rounds in the window. By convention, the latest got the credit."
    )


def _reward_cell(reward: float | None) -> Cell:
    return count(reward) if reward is not None and reward % 1 == 0 else number(reward)


def _window(results: Results) -> str | None:
    enough = next((row for row in results.reward_delays if row["share"] >= NEARLY_ALL), None)
    if enough is None:
        return None
    own = results.words.settings["reward_window"]
    return (
        f"A reward window of {enough['delay']} would have caught {percent(NEARLY_ALL)} of the"
        " reward that has arrived" + (f"; this run’s is {own}." if own else ".")
    )
