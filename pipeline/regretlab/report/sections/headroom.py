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
    the_rest,
)
from regretlab.report.lately import LAST_QUARTER
from regretlab.report.leads import lead_cell
from regretlab.report.phrasing import label
from regretlab.report.proofs import candidate_name, faded_note, gain_of
from regretlab.report.results import MOST_GAINS, Results
from regretlab.report.side_effects import change_in
from regretlab.warehouse.database import Row

HEADINGS = ("Rows measured", "Reward a round in them", "Gain", "Verdict")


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
        blocks.append(_by_segment(results, results.segment_headroom))
    blocks += metrics
    if proofs.audits:
        blocks.append(Query("For the audit of the propensities", "FROM propensity_audit"))
    return Section("headroom", "Every gain that was measured", blocks)


def _cells(results: Results, row: Row) -> list[Cell]:
    verdict = Cell(mark=Mark("fine", "proven" + " so far" * (row["settled"] is False)))
    if not row["proven"]:
        verdict = Cell(mark=Mark("quiet", "not proven"), note=results.words.in_rows(row["reason"]))
    return [count(row["rounds"]), number(row["logged_value"]), lead_cell(gain_of(row)), verdict]


def _candidates(results: Results, candidates: Sequence[Row]) -> Table:
    rows = [
        TableRow(
            [
                Cell(label(row["policy"])),
                Cell(candidate_name(row["candidate"]), note=faded_note(row, results.words)),
                *_cells(results, row),
            ]
        )
        for row in candidates[:MOST_GAINS]
    ]
    rest = the_rest(len(rows), len(candidates), "row", "FROM policy_candidates")
    return Table("candidates", ["Policy", "Change", *HEADINGS], rows, rest=rest)


def _by_segment(results: Results, rows: Sequence[Row]) -> Table:
    shown = [
        TableRow(
            [
                Cell(label(row["policy"])),
                Cell(results.words.segment(row["segment"])),
                *_cells(results, row),
            ]
        )
        for row in rows[:MOST_GAINS]
    ]
    return Table(
        "segment_headroom",
        ["Policy", results.words.heading("segment"), *HEADINGS],
        shown,
        f"The rules by segment: proven in {rows[0]['total_proven']:,} of {rows[0]['total']:,}",
        rest=the_rest(len(shown), rows[0]["total"], "row", "FROM headroom_by_segment"),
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
