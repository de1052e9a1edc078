"""What other policies would gain over each logged one, what else they move, and the rules."""

from collections.abc import Sequence

from regretlab.messages.wording import percent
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
from regretlab.report.phrasing import label
from regretlab.report.proofs import CANDIDATES, Proofs, gain_of, interval_of, share_of
from regretlab.report.results import MOST_ROWS, Results
from regretlab.warehouse.database import Row

MOST_SEGMENT_ROWS = 40
HEADINGS = ("Later rows", "Reward a round", "Gain", "Verdict")


def headroom(results: Results) -> Section | None:
    proofs = Proofs(results)
    metrics = [_metrics(proofs.effects)] if proofs.effects else []
    if not results.headroom:
        return Section("headroom", "Other metrics", metrics) if metrics else None
    shown = results.headroom[:MOST_SEGMENT_ROWS]
    blocks: list[Block] = [
        Paragraph(
            "Rules for what to play were learned from the earlier rounds. The logged propensities"
            " then show what those rules would have earned on the later rounds. Their gain over a"
            " policy is its headroom, and its regret is at least that large, whatever μ is. Each"
            " gain has a 95% interval. It is measured on that policy’s own traffic, so it does not"
            " rank the policies."
        ),
        Table(
            "headroom",
            ["Policy", *HEADINGS],
            [TableRow([Cell(label(row["policy"])), *_cells(row)]) for row in shown],
            rest=the_rest(len(shown), len(results.headroom), "row", "FROM headroom_by_policy"),
        ),
    ]
    if results.sizes["segments"] > 1:
        blocks.append(_by_segment(results, results.table("headroom_by_segment")))
    if results.changes:
        blocks.append(_changes(results))
        blocks.append(Query("For the rules to deploy", "FROM suggested_policy"))
    if len(proofs.candidates) > len(results.headroom):
        blocks.append(_candidates(proofs.candidates))
    blocks += metrics
    if proofs.audits:
        blocks.append(Query("For the audit of the propensities", "FROM propensity_audit"))
    return Section("headroom", "Headroom and suggested rules", blocks)


def _cells(row: Row) -> list[Cell]:
    gain = Cell("n/a")
    if row["gain"] is not None and row["reliable"]:
        exact = row["gain"] / row["logged_value"] if row["logged_value"] > 0 else row["gain"]
        gain = Cell(gain_of(row, "gain", signed=True), exact, interval_of(row))
    verdict = Cell(
        mark=Mark("fine", "proven, not yet settled" if row["settled"] is False else "proven")
    )
    if not row["proven"]:
        verdict = Cell(mark=Mark("quiet", "not proven"), note=row["reason"])
    return [count(row["rounds"]), number(row["logged_value"]), gain, verdict]


def _candidates(candidates: Sequence[Row]) -> Table:
    shown = candidates[:MOST_SEGMENT_ROWS]
    rows = [
        TableRow(
            [
                Cell(label(row["policy"])),
                Cell(label(row["candidate"]), note=CANDIDATES.get(row["candidate"], "")),
                *_cells(row),
            ]
        )
        for row in shown
    ]
    return Table(
        "candidates",
        ["Policy", "Candidate", "Rows", *HEADINGS[1:]],
        rows,
        title="Every candidate",
        note="Only the rules need rounds held out. A policy’s candidates share the chance of error,"
        " so each needs a clearer gain to be proven here than it would alone.",
        rest=the_rest(len(shown), len(candidates), "row", "FROM policy_candidates"),
    )


def _metrics(effects: Sequence[Row]) -> Table:
    def harms_first(row: Row) -> tuple[bool, bool]:
        return not row["harmed"], row["diff"] is None

    shown = sorted(effects, key=harms_first)[:MOST_SEGMENT_ROWS]
    return Table(
        "metrics",
        ["Metric", "Change", "The policy’s own", "Difference", "Verdict"],
        [TableRow(_metric_cells(row), flagged=row["harmed"]) for row in shown],
        title="What else would move",
        note="Policies are compared on the same traffic at the same time. Each difference has a 95%"
        " interval, and is shown as a share of the policy’s own mean where that is above 0.",
        rest=the_rest(len(shown), len(effects), "row", "FROM metric_effects"),
    )


def _metric_cells(row: Row) -> list[Cell]:
    policy, against = label(row["policy"]), label(row["against"] or "")
    change = {
        "policy": f"{policy} in place of {against}",
        "candidate": f"{against} in place of {policy}",
    }.get(row["kind"], policy)
    about = [Cell(label(row["metric"]), note=f"{row['good']} is good"), Cell(change)]
    about.append(number(row["level"]))
    if row["diff"] is None:
        return [*about, Cell("n/a"), Cell(mark=Mark("quiet", "not measured"), note=row["reason"])]
    diff, low, high = (
        share_of(row[name], row["level"], signed=True) for name in ("diff", "diff_low", "diff_high")
    )
    mark = Mark("quiet", "no clear change")
    if row["diff_low"] > 0 or row["diff_high"] < 0:
        mark = Mark("flag", "harmed") if row["harmed"] else Mark("fine", "helped")
    exact = row["diff"] / row["level"] if row["level"] > 0 else row["diff"]
    return [*about, Cell(diff, exact, f"{low} to {high}"), Cell(mark=mark)]


def _by_segment(results: Results, rows: Sequence[Row]) -> Table:
    def largest_proven_first(row: Row) -> tuple[bool, float]:
        return not row["proven"], -(row["gain"] or 0) * row["rounds"]

    shown = sorted(rows, key=largest_proven_first)[:MOST_SEGMENT_ROWS]
    names = [(label(row["policy"]), results.words.segment(row["segment"])) for row in shown]
    return Table(
        "segment_headroom",
        ["Policy", results.words.heading("segment"), *HEADINGS],
        [
            TableRow([*map(Cell, name), *_cells(row)])
            for name, row in zip(names, shown, strict=True)
        ],
        title=f"By segment: proven in {sum(row['proven'] for row in rows):,} of {len(rows):,}",
        rest=the_rest(len(shown), len(rows), "row", "FROM headroom_by_segment"),
        folded=len(shown) > MOST_ROWS // 2,
    )


def _changes(results: Results) -> Table:
    shown = results.changes[:MOST_ROWS]
    rows = [
        TableRow(
            [
                Cell(label(row["policy"])),
                Cell(results.words.rule(row["context"])),
                Cell(percent(row["share"]), row["share"]),
                Cell(label(row["logged_action"])),
                Cell(
                    label(row["action"]),
                    note="more often" * (row["action"] == row["logged_action"]),
                ),
                number(row["gain"], signed=True),
            ]
        )
        for row in shown
    ]
    sql = (
        "FROM headroom_by_rule SEMI JOIN (FROM headroom_by_policy WHERE proven) USING (policy)"
        " WHERE gain > 0"
    )
    return Table(
        "changes",
        ["Policy", "Where", "Share of rounds", "Mostly played", "Play", "Gain a round"],
        rows,
        title="The changes that would win most",
        note="Gains are spread over all of the policy’s rounds. They are estimates: only the gain"
        " of all rules together is proven. A rule also ranks other actions, for when this one is"
        " not on offer. Where the action is already the usual one, the gain may come from"
        " exploring less.",
        rest=the_rest(len(rows), shown[0]["total"], "change", sql),
    )
