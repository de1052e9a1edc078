"""The report in brief, as the text and geometry that templates/report.typ lays out."""

from collections.abc import Sequence
from dataclasses import asdict

from regretlab.messages.wording import bounds_text, counted, figure, percent, with_margin
from regretlab.report.charts import scale_for
from regretlab.report.content import Content, read_content
from regretlab.report.phrasing import Mark, label, pair_mark, standing_mark
from regretlab.report.typesetting import typeset
from regretlab.warehouse.database import Row
from regretlab.warehouse.published import PublishedRun


def report_pdf(run: PublishedRun) -> bytes:
    report = read_content(run)
    facts = report.facts
    document = {
        "run": facts["run_id"],
        "period": report.period,
        "answers": [asdict(answer) for answer in report.answers],
        "comparator": facts["comparator"],
        "horizon": counted(facts["rounds"], "round"),
        "bounds": bounds_text((facts["reward_low"], facts["reward_high"])),
        "gate": _mark(report.gate),
        "policies": _standings(report, report.policies),
        "estimate": report.estimate_note,
        "mixes": report.mix_note,
        "legend": [[label(row["policy"]), _mark(standing_mark(row))] for row in report.drawn],
        "time_axis": report.words.time_axis,
        "cumulative": asdict(report.cumulative),
        "per_round": asdict(report.per_round),
        "differences": _differences(report.differences.get("policy", [])),
        "segments": [_segment(report, segment) for segment in report.segments],
        "segment_count": report.sizes["segments"],
        "choices": [_choice(report, row) for row in report.choices if report.identified],
        "checks": report.checks,
        "rows": f"{counted(facts['rows_read'], 'row')} read: {facts['rounds']:,} scored,"
        f" {facts['rows_filtered']:,} filtered out and {facts['rows_rejected']:,} rejected.",
        "assumptions": report.assumptions,
    }
    return typeset("report", document)


def _mark(mark: Mark | None) -> Row | None:
    return asdict(mark) if mark else None


def _standings(report: Content, rows: Sequence[Row]) -> list[Row]:
    return [
        {
            "policy": label(row["policy"]),
            "rounds": f"{row['rounds']:,}",
            "regret": figure(row["regret"])
            + (f"\nfloor {figure(row['noise_floor'])}" if report.estimated else ""),
            "raw": figure(row["avg_regret"]),
            "common": figure(row["pooled_avg_regret"])
            + (f"\nmet {percent(row['coverage'])}" if row["coverage"] < 0.95 else ""),
            "trend": (row["trend"] if row["identified"] else "only noise")
            + (", mix moved" if row["trend_mix"] == "mismatched" else ""),
            "mark": _mark(standing_mark(row)),
        }
        for row in rows
    ]


def _differences(pairs: Sequence[Row]) -> list[Row]:
    places = ("raw_diff", "adjusted_diff", "adjusted_low", "adjusted_high")
    scale = scale_for((pair[name] for pair in pairs for name in places), 20)
    return [
        {
            "a": label(pair["a"]),
            "b": label(pair["b"]),
            "mark": _mark(pair_mark(pair)),
            "raw": figure(pair["raw_diff"], signed=True),
            "adjusted": with_margin(pair, "adjusted"),
            "reward": with_margin(pair, "reward"),
            "reason": " ".join(filter(None, [pair["flagged"] and pair["reason"], pair["note"]])),
            "at": {name: scale.at(pair[name]) for name in places if pair[name] is not None},
            "zero": scale.at(0),
            "total": pair["total"],
        }
        for pair in pairs
    ]


def _segment(report: Content, segment: Row) -> Row:
    return {
        "name": report.words.segment(segment["segment"]),
        "share": f"{percent(segment['regret_share'] or 0)} of regret in"
        f" {percent(segment['round_share'])} of the rounds",
        "mark": _mark(standing_mark(segment)),
        "policies": _standings(report, segment["policies"]),
    }


def _choice(report: Content, row: Row) -> list[str]:
    return [
        label(row["policy"]),
        report.words.context(row["context"]),
        label(row["action"]),
        label(row["best_action"]),
        f"{row['rounds']:,}",
        figure(row["gap"]),
        figure(row["regret"]),
    ]
