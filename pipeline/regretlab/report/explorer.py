"""The policies in each segment and period that a reader can choose.

Every view is worked out here, so the page's script only shows one, and computes nothing.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from regretlab.messages.wording import percent
from regretlab.report.charts import Line, line_chart
from regretlab.report.document import (
    Block,
    Cell,
    Charts,
    Key,
    Mark,
    Paragraph,
    Query,
    Table,
    TableRow,
    count,
    is_flag,
    number,
)
from regretlab.report.leads import expected_lead, lead_cell, logged_lead, rival_in
from regretlab.report.phrasing import comparison_mark, label, named, sentences, traffic_marks
from regretlab.report.results import Results
from regretlab.report.sections.changes import play_cell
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
            periods = results.recent_periods
            self.spans += [Span(row["first_window"], row["last_window"]) for row in periods]
        self._totals = self._by_view("report/view_windows")
        self._comparisons = self._by_view(
            "report/view_comparisons", windows=len(results.windows), by_period=bool(self.spans[1:])
        )
        self._contexts = (
            self._by_view("report/view_contexts", most=MOST_CONTEXTS) if results.identified else {}
        )
        self._events = self._find_events()
        self._advice = {row["context"]: play_cell(row) for row in results.switches[::-1]}

    def name(self, span: Span) -> str:
        return self._results.words.span(self._results.windows[span.first - 1 : span.last])

    def view(self, segment: str | None, span: Span) -> list[Block]:
        played = sorted(self._totals[segment, span], key=lambda row: self._styles[row["policy"]])
        if not played:
            return [Paragraph("None of these policies played in this segment and period.")]
        comparisons = self._comparisons[segment, span]
        marks = traffic_marks(comparisons)
        for row in played:
            row["identified"] &= row["policy"] in self._results.identified
            row["identified"] &= not self._results.misled
            row["mark"] = marks.get(row["policy"])
        blocks = (
            self._charts(played, span),
            self._standings(played, comparisons),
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

    def _charts(self, played: Sequence[Row], span: Span) -> Charts:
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
        flags = {row["policy"]: row["mark"] if is_flag(row["mark"]) else None for row in played}
        legend = [Key(self._styles[name], label(name), mark) for name, mark in flags.items()]
        signs = {text[0] for text in events.values()}
        note = sentences(
            words.time_axis,
            f"Each point covers {span.step} windows." * (span.step > 1),
            "Each line is on its own policy’s traffic." * (len(played) > 1),
            "P marks a change in rewards." * ("P" in signs),
            "μ marks a new table of expected rewards." * ("μ" in signs),
            "▲ marks a change in the traffic or in what was on offer." * ("▲" in signs),
        )
        charts = [line_chart(title, positions, own, events) for title, own in lines.items()]
        return Charts(charts, legend, note)

    def _standings(self, played: Sequence[Row], comparisons: Sequence[Row]) -> Table:
        baseline, with_regret = self._results.baseline, any(row["identified"] for row in played)
        against = {
            row["a" if row["a"] != baseline else "b"]: row
            for row in comparisons
            if baseline in (row["a"], row["b"]) or row.get("against_rest")
        }
        headings = ["Policy", "Rounds", "Raw reward a round"]
        headings += ["Regret", "Raw regret a round"] * with_regret
        if against:
            headings += self._lift_headings(f" over {named(baseline) if baseline else 'the rest'}")
        rows = []
        for row in played:
            reward = replace(number(row["reward"] / row["weight"]), mark=row["mark"])
            cells = [Cell(label(row["policy"])), count(row["weight"]), reward]
            if row["identified"]:
                cells += [number(row["regret"]), number(row["regret"] / row["weight"])]
            elif with_regret:
                cells += [Cell("noise"), Cell("noise")]
            if row["policy"] in against:
                cells += self._lifts(against[row["policy"]], row["policy"])
            cells += [Cell()] * (len(headings) - len(cells))
            rows.append(TableRow(cells, is_flag(row["mark"]), [self._styles[row["policy"]]]))
        return Table("totals", headings, rows)

    def _lift_headings(self, over: str = "") -> list[str]:
        if self._results.trusts_mu:
            return [f"Expected lift{over}", f"Logged lift{over}"]
        return [f"Lift{over}"]

    def _lifts(self, row: Row, first: str) -> list[Cell]:
        """Where μ and logged rewards point opposite ways, the row says which to believe."""
        logged = logged_lead(row, first)
        if not self._results.trusts_mu:
            return [lead_cell(logged)]
        expected = None if row["different_mu"] else expected_lead(row, first)
        mark = None
        if logged and expected and logged.per_round.value * expected.per_round.value < 0:
            mark = Mark("warning", "disagrees") if logged.sign else Mark("quiet", "just noise")
        return [lead_cell(expected), replace(lead_cell(logged), mark=mark)]

    def _differences(self, comparisons: Sequence[Row]) -> Table | None:
        rows = []
        for row in comparisons:
            known = [name for name in self._styles if name in (row["a"], row["b"])]
            if len(known) == 1 and not row.get("against_rest"):
                continue
            first, second = known[0], rival_in(row, known[0])
            mark = comparison_mark(row)
            cells = [Cell(label(first)), Cell(label(second)), *self._lifts(row, first)]
            policies = [self._styles[name] for name in known]
            rows.append(TableRow([*cells, Cell(mark=mark)], is_flag(mark), policies))
        if not rows[1:]:
            return None
        headings = ["Policy", "Over", *self._lift_headings(), "Context mix"]
        rows.sort(key=lambda row: list(row.policies))
        note = "“Order reversed” means that raw regret ranks the two the wrong way round."
        note *= any(row["reversed"] for row in comparisons)
        return Table("differences", headings, rows, "Every two policies", note, folded=True)

    def _costly_contexts(self, played: Sequence[Row], found: Sequence[Row]) -> Table | None:
        by_policy = {row["policy"]: row for row in found}
        own = [
            by_policy[r["policy"]] for r in played if r["identified"] and r["policy"] in by_policy
        ]
        if not own:
            return None
        words, rows = self._results.words, []
        for row in own:
            for one in row["contexts"]:
                share = one["regret"] / row["regret"]
                cells = [
                    Cell(label(row["policy"])),
                    Cell(words.context(one["context"])),
                    number(one["regret"]),
                    Cell(percent(share), share),
                    self._what_to_play(one["context"]),
                ]
                rows.append(TableRow(cells, policies=[self._styles[row["policy"]]]))
        rest = None
        if any(row["total"] > MOST_CONTEXTS for row in own):
            lead = f"This shows {MOST_CONTEXTS} contexts a policy. For all, over the whole log"
            rest = Query(lead, "FROM regret_by_context ORDER BY policy, regret DESC")
        context = words.heading("context")
        headings = ["Policy", context, "Regret", "Share of its regret", "What to play there"]
        title = "The costliest contexts, and what to play there"
        return Table("contexts", headings, rows, title=title, rest=rest, folded=True)

    def _what_to_play(self, context: str) -> Cell:
        results = self._results
        if results.from_scores:
            return Cell("the top score")
        rule = next((rule for rule in results.rules if rule["context"] == context), None)
        if rule and (results.advises_by_proof or context not in self._advice):
            return Cell(label(rule["ranking"][0]), note="first in its rule")
        return self._advice.get(context, Cell(note="no clear choice"))


def _curves(row: Row, length: int) -> Iterator[tuple[str, Sequence[float | None]]]:
    """A window without rounds is a gap in a mean, and flat in a running total."""
    by_place = {point["place"]: point for point in row["points"]}
    points = [by_place.get(place) for place in range(length)]
    yield "Reward a round", [one["reward"] / one["weight"] if one else None for one in points]
    if row["identified"]:
        yield "Regret a round", [one["regret"] / one["weight"] if one else None for one in points]
        yield "Cumulative regret", list(accumulate(one["regret"] if one else 0 for one in points))
