"""The policies in each segment and period that a reader can choose.

Every view is worked out here, so the page's script only shows one, and computes nothing.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from regretlab.messages.wording import percent
from regretlab.report.charts import Line, line_chart
from regretlab.report.document import (
    Block,
    Cell,
    Charts,
    Key,
    Paragraph,
    Query,
    Table,
    TableRow,
    count,
    number,
)
from regretlab.report.phrasing import comparison_mark, label, mix_note, policy_mark, sentences
from regretlab.report.ranking import expected_lead, logged_lead
from regretlab.report.results import Results
from regretlab.report.sections.comparisons import verdict_cell
from regretlab.report.sections.overview import lead_cell
from regretlab.warehouse.database import Row

MOST_SEGMENTS = 8
MOST_POINTS = 100
MOST_CONTEXTS = 3


@dataclass(frozen=True)
class Span:
    """Windows, numbered from 1, with both ends included."""

    first: int
    last: int

    @property
    def step(self) -> int:
        """The number of windows that one point of a chart covers."""
        return math.ceil((self.last - self.first + 1) / MOST_POINTS)


class Explorer:
    """`segments` starts with None, for all of them, and `spans` with the whole log."""

    def __init__(self, results: Results, *, choices: bool = True) -> None:
        self._results = results
        self._styles = {policy: style for style, policy in enumerate(results.drawn)}
        self.segments: list[str | None] = [None]
        self.spans = [Span(1, len(results.windows))]
        if choices and results.sizes["segments"] > 1:
            largest = results.db.rows("report/largest_segments", most=MOST_SEGMENTS)
            self.segments += [row["segment"] for row in largest]
        if choices and results.compares_periods:
            periods = results.table("recent_periods", by="first_window")[::-1]
            self.spans += [Span(row["first_window"], row["last_window"]) for row in periods]
        self._totals = self._by_view("report/view_windows")
        self._comparisons = self._by_view(
            "report/view_comparisons", windows=len(results.windows), by_period=bool(self.spans[1:])
        )
        self._contexts = (
            self._by_view("report/view_contexts", most=MOST_CONTEXTS) if results.identified else {}
        )
        self._events = self._find_events()

    def name(self, span: Span) -> str:
        return self._results.words.span(self._results.windows[span.first - 1 : span.last])

    def view(self, segment: str | None, span: Span) -> list[Block]:
        played = sorted(self._totals[segment, span], key=lambda row: self._styles[row["policy"]])
        if not played:
            return [Paragraph("None of these policies played in this segment and period.")]
        comparisons = self._comparisons[segment, span]
        for row in played:
            row["identified"] &= row["policy"] in self._results.identified
            row["mark"] = policy_mark(row["policy"], comparisons)
        # The whole log's totals are already on the first screen.
        totals = None if (segment, span) == (None, self.spans[0]) else self._standings(played)
        blocks = (
            self._charts(played, comparisons, span),
            totals,
            self._differences(comparisons),
            self._costly_contexts(played, self._contexts.get((segment, span), [])),
        )
        return [block for block in blocks if block]

    def _by_view(self, query: str, **values: object) -> dict[tuple[str | None, Span], list[Row]]:
        spans = [(span.first, span.last, span.step) for span in self.spans]
        chosen = {"policies": self._results.drawn, "segments": self.segments[1:], "spans": spans}
        views = defaultdict(list)
        for row in self._results.db.rows(query, **chosen, **values):
            views[row["segment"], Span(row["first_window"], row["last_window"])].append(row)
        return views

    def _find_events(self) -> dict[int, str]:
        """A short label for each window in which something changed."""
        results = self._results
        starts = [window["window_start"] for window in results.windows]
        moved = results.db.rows("report/moved_mixes", policies=results.drawn)
        events = {row["window_id"]: "▲" for row in moved}
        for row in results.versions[1:]:
            events[max(bisect_right(starts, row["valid_from"]), 1)] = f"μ{row['version']}"
        return events | {row["first_window"]: f"P{row['period']}" for row in results.periods[1:]}

    def _charts(self, played: Sequence[Row], comparisons: Sequence[Row], span: Span) -> Charts:
        results, words = self._results, self._results.words
        windows = results.windows[span.first - 1 : span.last : span.step]
        positions = [words.moment(window["window_start"], year=False) for window in windows]
        events = {
            (window - span.first) // span.step: text
            for window, text in self._events.items()
            if span.first <= window <= span.last
        }
        lines: dict[str, list[Line]] = defaultdict(list)
        for row in played:
            for title, values in _curves(row, len(positions)):
                lines[title].append(Line(self._styles[row["policy"]], values))
        legend = [
            Key(self._styles[row["policy"]], label(row["policy"]), row["mark"])
            if row["mark"] and row["mark"].level == "flag"
            else Key(self._styles[row["policy"]], label(row["policy"]))
            for row in played
        ]
        signs = {text[0] for text in events.values()}
        note = sentences(
            words.time_axis,
            f"Each point covers {span.step} windows." * (span.step > 1),
            "The lines are raw: each policy met its own contexts." * (len(played) > 1),
            mix_note(comparisons),
            "P marks a change in rewards." * ("P" in signs),
            "μ marks a new μ version." * ("μ" in signs),
            "▲ marks a window whose contexts, offers or features differ from the one before."
            * ("▲" in signs),
        )
        charts = [line_chart(title, positions, own, events) for title, own in lines.items()]
        return Charts(charts, legend, note)

    def _standings(self, played: Sequence[Row]) -> Table:
        with_regret = any(row["identified"] for row in played)
        rows = []
        for row in played:
            cells = [Cell(label(row["policy"])), count(row["weight"])]
            cells.append(number(row["reward"] / row["weight"]))
            if row["identified"]:
                cells += [number(row["regret"]), number(row["regret"] / row["weight"])]
            elif with_regret:
                cells += [Cell("noise"), Cell("noise")]
            cells += [Cell(mark=row["mark"])] * (len(played) > 1)
            flagged = bool(row["mark"] and row["mark"].level == "flag")
            rows.append(TableRow(cells, flagged, [self._styles[row["policy"]]]))
        headings = ["Policy", "Rounds", "Reward a round, raw"]
        headings += ["Regret", "Regret a round, raw"] * with_regret
        headings += ["Context mix"] * (len(played) > 1)
        return Table("totals", headings, rows, title="Totals")

    def _differences(self, comparisons: Sequence[Row]) -> Table | None:
        by_mu, rows = self._results.trusts_mu, []
        for row in comparisons:
            known = sorted((n for n in (row["a"], row["b"]) if n in self._styles), key=self._place)
            if len(known) == 1 and not row.get("against_rest"):
                continue
            first, second = known[0], row["b" if known[0] == row["a"] else "a"]
            cells = [Cell(label(first)), Cell(label(second)), lead_cell(logged_lead(row, first))]
            cells += [lead_cell(expected_lead(row, first))] * by_mu
            flagged = comparison_mark(row).level == "flag"
            rows.append(TableRow([*cells, verdict_cell(row)], flagged, [*map(self._place, known)]))
        if not rows:
            return None
        return Table(
            "differences",
            ["First", "Second", "Lead in logged reward", *["Lead by μ"] * by_mu, "Context mix"],
            sorted(rows, key=lambda row: list(row.policies)),
            title="Every two policies, on the same traffic",
            note=sentences(
                "The lead is how much more the first earns than the second when both are given"
                " the same context mix at the same time, with its 95% interval.",
                "“Order reversed” means that raw regret ranks the two the wrong way round."
                * any(row["reversed"] for row in comparisons),
            ),
        )

    def _costly_contexts(self, played: Sequence[Row], found: Sequence[Row]) -> Table | None:
        by_policy = {row["policy"]: row for row in found}
        own = [
            by_policy[r["policy"]] for r in played if r["identified"] and r["policy"] in by_policy
        ]
        if not own:
            return None
        rows = [
            TableRow(
                [
                    Cell(label(row["policy"])),
                    Cell(self._results.words.context(one["context"])),
                    number(one["regret"]),
                    Cell(percent(share := one["regret"] / row["regret"]), share, bar=share),
                ],
                policies=[self._styles[row["policy"]]],
            )
            for row in own
            for one in row["contexts"]
        ]
        rest = None
        if any(row["total"] > MOST_CONTEXTS for row in own):
            lead = f"This shows {MOST_CONTEXTS} contexts a policy. For all, over the whole log"
            rest = Query(lead, "FROM regret_by_context ORDER BY policy, regret DESC")
        headings = [
            "Policy",
            self._results.words.heading("context"),
            "Regret",
            "Share of its regret",
        ]
        title = "The costliest contexts of each policy"
        return Table("contexts", headings, rows, title=title, rest=rest)

    def _place(self, policy: str) -> int:
        return self._styles[policy]


def _curves(row: Row, length: int) -> Iterator[tuple[str, Sequence[float | None]]]:
    """A window without rounds is a gap in a mean, and flat in a running total."""
    by_place = {point["place"]: point for point in row["points"]}
    points = [by_place.get(place) for place in range(length)]
    yield "Reward a round", [one["reward"] / one["weight"] if one else None for one in points]
    if row["identified"]:
        yield "Regret a round", [one["regret"] / one["weight"] if one else None for one in points]
        yield "Cumulative regret", list(accumulate(one["regret"] if one else 0 for one in points))
