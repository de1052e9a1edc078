"""Segments, the comparisons of every kind, and the context mixes behind their verdicts."""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter

from regretlab.messages.wording import counted, figure, percent
from regretlab.report.document import (
    Cell,
    Mark,
    Paragraph,
    Section,
    Table,
    TableRow,
    count,
    number,
    table_of,
    the_rest,
)
from regretlab.report.leads import lead_cell, logged_lead
from regretlab.report.phrasing import comparison_mark, label
from regretlab.report.results import MOST_ROWS, Results
from regretlab.report.sections.overview import regret_cell
from regretlab.warehouse.database import Row

MOST_SEGMENTS = 20
# Each kind's title, and the condition that picks its rows of `comparisons`.
KINDS = {
    "policy": ("Policies", "dimension = 'policy' AND segment IS NULL"),
    "policy_recent": ("Policies in the last 25% of the log’s time", "dimension = 'policy_recent'"),
    "policy_in_segment": (
        "Policies within a segment",
        "dimension = 'policy' AND segment IS NOT NULL",
    ),
    "segment": ("Segments under one policy", "dimension = 'segment'"),
    "window": ("Windows under one policy", "dimension = 'window'"),
}


def segments(results: Results) -> Section | None:
    if results.sizes["segments"] == 1:
        return None
    found = results.db.rows("report/segments", policies=results.drawn, most=MOST_SEGMENTS)
    columns: dict[str, Callable[[Row], Cell]] = {
        results.words.heading("segment"): lambda row: Cell(results.words.segment(row["segment"])),
        "Policy": lambda row: Cell(label(row["policy"])),
        "Rounds": lambda row: count(row["weight"]),
        "Raw reward a round": lambda row: number(row["avg_reward"]),
    }
    if results.identified:
        columns["Regret"] = lambda row: regret_cell(row, "regret")
        columns["Raw regret a round"] = lambda row: regret_cell(row, "avg_regret")
    if results.policies[1:]:
        columns["Mix against other policies here"] = lambda row: Cell(mark=_standing(row))
    columns["Mix against its other segments"] = lambda row: Cell(mark=_against_segments(row))
    table = Table(
        "segments",
        list(columns),
        [TableRow([cell(row) for cell in columns.values()]) for row in found],
        rest=the_rest(
            len(found), results.sizes["policy_segments"], "row", "FROM regret_by_segment"
        ),
    )
    return Section("segments", "Segments", [table])


def _standing(row: Row) -> Mark | None:
    if not row["rivals"]:
        return None
    if row["mismatched"]:
        most = 2 * row["mismatched"] > row["rivals"]
        text = f"mismatched with {row['mismatched']:,} of {row['rivals']:,}"
        return Mark("flag" if most else "partial", text)
    if row["different_mu"]:
        return Mark("flag", "other μ versions")
    return Mark("quiet", "undetermined") if row["undetermined"] else Mark("fine", "matched")


def _against_segments(row: Row) -> Mark | None:
    if row["mismatched_segments"]:
        return Mark("partial", f"mismatched with {row['mismatched_segments']:,}")
    if row["undetermined_segments"] is None:
        return None
    return (
        Mark("quiet", "undetermined") if row["undetermined_segments"] else Mark("fine", "matched")
    )


def comparisons(results: Results) -> Section | None:
    is_repeated = {
        "policy_in_segment": results.sizes["segments"] == 1,
        # The explorer already has every comparison of the policies that it draws.
        "policy": len(results.drawn) == len(results.policies),
    }
    wanted = [kind for kind in KINDS if not is_repeated.get(kind)]
    found = results.db.rows("report/differences", kinds=wanted, most=MOST_ROWS)
    kinds = {kind: list(rows) for kind, rows in groupby(found, itemgetter("kind"))}
    if not kinds:
        return None
    introduction = Paragraph(
        "Each row sets the first against the second, the most misleading first. “Order"
        " reversed” means that raw regret ranks the two the wrong way round. The column reason of"
        " the table comparisons explains each verdict."
        + " The columns on regret give the first’s regret a round minus the second’s."
        * bool(results.identified)
    )
    tables = [_kind_table(results, kind, kinds[kind]) for kind in KINDS if kind in kinds]
    return Section("comparisons", "More comparisons", [introduction, *tables])


def _kind_table(results: Results, kind: str, rows: Sequence[Row]) -> Table:
    title, condition = KINDS[kind]
    totals = rows[0]
    verdicts = {"mismatched": "mismatched", "different_mu": "across μ versions"}
    verdicts["undetermined"] = "undetermined"
    tally = [f"{n:,} {text}" for name, text in verdicts.items() if (n := totals[f"total_{name}"])]
    columns = {
        "First": [Cell(_name(results, row, "a"), note=_within(results, row)) for row in rows],
        "Second": [Cell(_name(results, row, "b")) for row in rows],
        "Lift in logged reward": [lead_cell(logged_lead(row, row["a"])) for row in rows],
    }
    if results.identified:
        columns["Regret, raw"] = [number(row["raw_diff"], signed=True) for row in rows]
        columns["Regret, same mix"] = [_adjusted(row) for row in rows]
    columns["Context mix"] = [Cell(mark=comparison_mark(row)) for row in rows]
    return table_of(
        kind,
        columns,
        title=f"{title}: {counted(totals['total'], 'comparison')}, "
        + (", ".join(tally) or "all matched"),
        rest=the_rest(
            len(rows), totals["total"], "comparison", f"FROM comparisons WHERE {condition}"
        ),
        folded=True,
    )


def _within(results: Results, row: Row) -> str:
    if row["segment"] is not None:
        return f"in {results.words.segment(row['segment'])}"
    return f"under {label(row['policy'])}" if row["policy"] is not None else ""


def _adjusted(row: Row) -> Cell:
    ends = [figure(row[f"adjusted_{end}"], signed=True) for end in ("low", "high")]
    note = "" if row["adjusted_diff"] is None else " to ".join(ends)
    return number(row["adjusted_diff"], note, signed=True)


def _name(results: Results, row: Row, which: str) -> str:
    if row["dimension"] == "window":
        window = results.windows[int(row[which]) - 1]
        return f"window from {results.words.start(window['window_start'])}"
    return (results.words.segment if row["dimension"] == "segment" else label)(row[which])


def mixes(results: Results) -> Section | None:
    tables = [_shares(results, part) for part in ("context", "segment")]
    if not any(tables):
        return None
    introduction = "A context mix is the share of a policy’s rounds in each context." + (
        " These are where the policies differ most." * bool(results.policies[1:])
    )
    return Section("mixes", "Context mixes", [Paragraph(introduction), *filter(None, tables)])


def _shares(results: Results, part: str) -> Table | None:
    total = results.sizes[f"{part}s"]
    if total == 1:
        return None
    found = results.db.rows("report/shares", part=part, policies=results.drawn, most=MOST_ROWS)
    spell = results.words.context if part == "context" else results.words.segment
    deepest = max(share for row in found for share in row["shares"].values())
    rows = []
    for row in found:
        shares = [row["shares"].get(policy, 0) for policy in results.drawn]
        cells = [Cell(percent(share), share, shade=share / deepest) for share in shares]
        rows.append(TableRow([Cell(spell(row["label"])), *cells]))
    sql = f"PIVOT regret_by_{part} ON policy USING sum(weight) GROUP BY {part}"
    return Table(
        f"{part}_shares",
        [results.words.heading(part), *map(label, results.drawn)],
        rows,
        rest=the_rest(len(rows), total, part, sql),
        grid=True,
    )
