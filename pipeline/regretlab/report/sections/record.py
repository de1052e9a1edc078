"""The record of a run, published or not: its checks, its rows, its assumptions and its settings."""

import json
from collections.abc import Sequence

from regretlab.report.document import (
    Block,
    Cell,
    Facts,
    Level,
    Mark,
    Paragraph,
    Section,
    Table,
    TableRow,
    count,
    table_of,
)
from regretlab.report.phrasing import named, tally
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

LEVELS: dict[str, Level] = {
    "failed": "flag",
    "warned": "warning",
    "passed": "fine",
    "skipped": "quiet",
}
LONGEST_VALUE = 300
MU_ASSUMPTIONS = {
    "oracle": "The μ table is exact. Regret and its intervals are only as right as it is.",
    "estimated_oracle": "μ is estimated from these same logs, which can make regret too small or"
    " too large. Policies are therefore ranked by logged reward.",
    "logged_scores": "The logged scores are right. They are a model’s opinion, so policies are"
    " ranked by logged reward.",
}


def of_run(results: Results) -> list[Section]:
    examples = results.table("rejected_rounds") if results.facts["rows_rejected"] else []
    found = [
        one | {"message": results.words.in_rows(one["message"])}
        if one["name"] == "has_rounds"
        else one
        for one in results.checks
    ]
    return [
        checks(found),
        rows(results.facts, examples, "scored"),
        settings(results.words.settings),
    ]


def checks(found: Sequence[Row]) -> Section:
    lines = [
        TableRow(
            [
                Cell(check["name"], code=True),
                Cell(mark=Mark(level, status)),
                Cell(check["message"]),
            ],
            flagged=status in ("failed", "warned"),
        )
        for status, level in LEVELS.items()
        for check in found
        if check["status"] == status
    ]
    note = "Every row is checked. A failed check blocks the run; a warning does not."
    table = Table("checks", ["Check", "Status", "What it found"], lines, note=note)
    return Section("checks", f"Checks: {tally(check['status'] for check in found)}", [table])


def rows(totals: Row, examples: Sequence[Row], kept: str) -> Section:
    """`kept` is the word for the rows that passed every check."""
    pending = totals.get("rows_pending")
    waiting = f"{pending:,} of them wait for their rewards" if pending else ""
    files = f"{totals['files_scanned']:,} scanned, {totals['files_cached']:,} cached"
    counts = [
        ("Rows read", count(totals["rows_read"])),
        (f"= {kept}", count(totals["rounds"])),
        ("+ filtered out", count(totals["rows_filtered"], waiting)),
        ("+ rejected", count(totals["rows_rejected"])),
        ("Files", Cell(files)),
    ]
    blocks: list[Block] = [Facts(counts)]
    if examples:
        blocks.append(_examples(examples))
    return Section("rows", "Where every row went", blocks)


def _examples(examples: Sequence[Row]) -> Table:
    columns = {
        "File": [Cell(row["file"], code=True) for row in examples],
        "Row": [count(row["file_row"]) for row in examples],
        "Check": [Cell(row["reason"], code=True) for row in examples],
        "What is wrong": [Cell(_cut(row["detail"])) for row in examples],
    }
    note = "Rows are counted without a header or blank lines: in a CSV, row 10 is line 11."
    return table_of("rejected", columns, title="Examples of rejected rows", note=note)


def settings(given: Row) -> Section:
    lines = [
        TableRow([Cell(name, code=True), Cell(_cut(_as_text(value)), code=True)])
        for name, value in given.items()
        if value not in (None, [], {}) and value is not False
    ]
    note = "gate.json, in the run’s folder, has every setting and each expectation that was tested."
    table = Table("settings", ["Setting", "Value"], lines, note=note)
    return Section("settings", "Settings", [table])


def assumptions(results: Results) -> Section:
    facts, unit = results.facts, results.words.settings["unit"]
    points = [
        MU_ASSUMPTIONS[facts["comparator"]],
        "Within a period or μ version, expected rewards hold still, or all rise and fall together."
        " The stationarity check tests that, and says how small a change it could see.",
        f"Rounds are independent, except for those that share a value of {named(unit)}."
        if unit
        else "Rounds are independent. If users come back, pass --unit, or intervals will be too"
        " narrow and mixes called mismatched too often.",
        "The offers are as the log or the catalogue has them."
        if results.has_offers
        else "Every action that μ lists for a context was on offer. If not, pass --available or"
        " --catalogue.",
        "An action does not change what comes next.",
        f"Two context mixes match up to a total variation distance of {facts['mix_tolerance']:g}.",
        "A trend sets the last 25% of a policy’s windows against the 25% before. It describes this"
        " log and promises nothing.",
    ]
    return Section("assumptions", "Assumptions", [Paragraph("", points)])


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "…"
