"""Every gain that was measured, for each policy and segment, and what else it would move."""

from collections.abc import Sequence

from regretlab.report.document import (
    Block,
    Cell,
    Mark,
    Paragraph,
    Query,
    Section,
    Table,
    TableRow,
    count,
    number,
    table_of,
    the_rest,
)
from regretlab.report.lately import LAST_QUARTER
from regretlab.report.leads import lead_cell
from regretlab.report.phrasing import label
from regretlab.report.proofs import candidate_name, faded_note, gain_of
from regretlab.report.results import MOST_GAINS, Results
from regretlab.report.side_effects import change_in
from regretlab.warehouse.database import Row


def headroom(results: Results) -> Section | None:
    proofs = results.proofs
    metrics = [_metrics(proofs.effects)] if proofs.effects else []
    if not results.headroom:
        return Section("headroom", "Other metrics", metrics) if metrics else None
    blocks: list[Block] = [
        Paragraph(
            "The rules were learned from the earlier rounds and measured on the later ones. The"
            " other changes were measured on all. A gain is over one policy on its own traffic, so"
            " it ranks no policies. A policy’s changes share the chance of error, so each needs a"
            " clearer gain to be proven than it would alone."
        ),
        _candidates(results, proofs.candidates),
    ]
    if results.sizes["segments"] > 1:
        blocks.append(_by_segment(results))
    blocks += metrics
    if proofs.audits:
        blocks.append(Query("For the audit of the propensities", "FROM propensity_audit"))
    return Section("headroom", "Every gain that was measured", blocks)


def _gains(results: Results, rows: Sequence[Row]) -> dict[str, list[Cell]]:
    def verdict(row: Row) -> Cell:
        if row["proven"]:
            return Cell(mark=Mark("fine", "proven" + " so far" * (row["settled"] is False)))
        return Cell(mark=Mark("quiet", "not proven"), note=results.words.in_rows(row["reason"]))

    return {
        "Rows measured": [count(row["rounds"]) for row in rows],
        "Reward a round in them": [number(row["logged_value"]) for row in rows],
        "Gain": [lead_cell(gain_of(row)) for row in rows],
        "Verdict": [verdict(row) for row in rows],
    }


def _candidates(results: Results, candidates: Sequence[Row]) -> Table:
    rows = candidates[:MOST_GAINS]
    columns = {
        "Policy": [Cell(label(row["policy"])) for row in rows],
        "Change": [
            Cell(candidate_name(row["candidate"]), note=faded_note(row, results.words))
            for row in rows
        ],
    }
    rest = the_rest(len(rows), len(candidates), "row", "FROM policy_candidates")
    return table_of("candidates", columns | _gains(results, rows), rest=rest)


def _by_segment(results: Results) -> Table:
    words, rows = results.words, results.segment_headroom[:MOST_GAINS]
    columns = {
        "Policy": [Cell(label(row["policy"])) for row in rows],
        words.heading("segment"): [Cell(words.segment(row["segment"])) for row in rows],
    }
    proven, total = rows[0]["total_proven"], rows[0]["total"]
    return table_of(
        "segment_headroom",
        columns | _gains(results, rows),
        title=f"The rules by segment: proven in {proven:,} of {total:,}",
        rest=the_rest(len(rows), total, "row", "FROM headroom_by_segment"),
        folded=True,
    )


def _metrics(effects: Sequence[Row]) -> Table:
    def harms_first(row: Row) -> tuple[bool, bool]:
        return not row["harmed"], row["diff"] is None

    late = [row for row in effects if "is_late" in row][:MOST_GAINS]
    whole = [row for row in effects if "is_late" not in row]
    shown = sorted(whole, key=harms_first)[:MOST_GAINS]
    return Table(
        "metrics",
        ["Metric", "Change", "Difference", "Verdict"],
        [TableRow(_metric_cells(row), flagged=row["harmed"]) for row in late + shown],
        title="What else would move",
        rest=the_rest(len(shown), len(whole), "row", "FROM metric_effects"),
    )


def _metric_cells(row: Row) -> list[Cell]:
    policy, against = label(row["policy"]), row["against"] or ""
    change = {
        "policy": f"{policy} in place of {label(against)}",
        "candidate": f"{candidate_name(against)} in place of {policy}",
    }.get(row["kind"], policy)
    when = LAST_QUARTER * ("is_late" in row)
    about = [Cell(label(row["metric"]), note=f"{row['good']} is good"), Cell(change, note=when)]
    if row["diff"] is None:
        return [*about, Cell("n/a"), Cell(mark=Mark("quiet", "not measured"), note=row["reason"])]
    mark = Mark("quiet", "no clear change")
    if (lead := change_in(row)).sign:
        mark = Mark("flag", "harmed") if row["harmed"] else Mark("fine", "helped")
    return [*about, lead_cell(lead), Cell(mark=mark)]
