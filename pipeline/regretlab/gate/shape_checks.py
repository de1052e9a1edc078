"""Checks on the shape of the log: its labels, its traffic, and the mixes that policies met."""

import numpy as np

from regretlab.domain.timeline import DAY, HOUR, Timeline
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.messages.wording import counted, percent, quoted
from regretlab.settings import Settings
from regretlab.stats.completeness import thin_windows
from regretlab.warehouse.database import Database, Row

MANY_LABELS = 100
MOST_SHOWN = 3


def finite_sets(db: Database, settings: Settings) -> Finding:
    spreads = db.rows("gate/label_spread")
    signs = [sign for spread in spreads if (sign := _looks_unbounded(spread))]
    problem = " ".join(signs) + (
        "\nRegret needs contexts and actions that recur. Bin a measurement under [derive] in a"
        " config file, and pass a user id as --unit."
    )
    limit = Limit("unbounded_sets", len(signs), 0, blocks("finite_sets", settings), problem)
    sizes = " and ".join(counted(spread["labels"], spread["label"]) for spread in spreads)
    rare = max(spread["rare_rounds"] for spread in spreads)
    return Finding("finite_sets", f"The log has {sizes}.", [limit], rare)


def _looks_unbounded(spread: Row) -> str | None:
    labels = counted(spread["labels"], spread["label"])
    if spread["labels"] < MANY_LABELS:
        return None
    if 2 * spread["measured"] > spread["labels"]:
        return f"The {labels} look continuous: most are numbers with many decimals."
    if 2 * spread["rare_rounds"] > spread["rounds"]:
        share = percent(spread["rare_rounds"] / spread["rounds"])
        return f"The {labels} look like ids: {share} of rounds are in one seen at most twice."
    return None


def completeness(db: Database, settings: Settings, timeline: Timeline) -> Finding:
    windows = db.rows("gate/window_rounds")
    if timeline.clock == "file_order":
        return Finding("completeness", "Without a time column, missing rows leave no trace.")
    severe = blocks("completeness", settings)
    ends = _empty_ends(settings, timeline, windows[0]["window_start"], windows[-1]["window_end"])
    if len(windows) < 3 and not ends:
        return Finding("completeness", "With under three windows, none lies inside the period.")
    season = {HOUR: 24, DAY: 7}.get(timeline.width) if timeline.clock == "timestamp" else None
    thin = thin_windows(np.array([window["rounds"] for window in windows]), season)
    lines = [
        f"The window from {timeline.describe(windows[index]['window_start'])} has"
        f" {counted(windows[index]['rounds'], 'round')}, where about {usual:,.0f} are usual."
        for index, usual in thin[:MOST_SHOWN]
    ]
    problem = "\n".join(
        [
            f"Most or all rows are missing from {len(thin):,} of {len(windows):,} windows.",
            *lines,
            "Look for missing or late files. Regret covers only the rounds that are there.",
        ]
    )
    limits = [
        Limit("empty_ends", len(ends), 0, severe, "\n".join([*ends, problem] if thin else ends)),
        Limit("thin_windows", len(thin), 0, severe, problem),
    ]
    held = sum(windows[index]["rounds"] for index, _ in thin)
    return Finding("completeness", "No window inside the period is unusually thin.", limits, held)


def _empty_ends(settings: Settings, timeline: Timeline, start: int, end: int) -> list[str]:
    """Stretches of a window or more that were asked for, before or after the log's windows."""
    first, last = timeline.expected.first, timeline.expected.last
    lines = []
    if settings.since and first is not None and start - first >= timeline.width:
        lines.append(f"There is no row from --since until {timeline.describe(start)}.")
    if (
        (settings.until or settings.settle)
        and last is not None
        and last + 1 - end >= timeline.width
    ):
        lines.append(f"There is no row from {timeline.describe(end)} to the end of the period.")
        if settings.settle:
            lines[-1] += (
                " --settle counts back from the newest row. If that is misdated, pending rewards"
                " were scored: leave it out with `where`."
            )
    return lines


def context_mix(db: Database, settings: Settings) -> Finding:
    pairs = db.rows("gate/mismatches")
    if not pairs:
        return Finding("context_mix", "With one policy there is nothing to compare.")
    mismatched = [pair for pair in pairs if pair["mix_status"] == "mismatched"]
    lines = [
        (f"In segment {quoted(pair['segment'])}: " if pair["segment"] else "") + pair["reason"]
        for pair in mismatched[:1]
    ]
    problem = "\n".join(
        [
            f"Context mixes differ in {len(mismatched):,} of"
            f" {counted(len(pairs), 'pair')} of policies.",
            *lines,
            "Compare such policies by the adjusted difference, not by raw regret or reward."
            + ("" if settings.unit else " If users come back, pass --unit."),
        ]
    )
    limit = Limit("mismatched_pairs", len(mismatched), 0, blocks("context_mix", settings), problem)
    message = "No two policies are known to have met different context mixes."
    if unsure := sum(pair["mix_status"] == "undetermined" for pair in pairs):
        message += f" For {counted(unsure, 'pair')} there are too few rounds to tell."
    rounds = {pair[side]: pair[f"rounds_{side}"] for pair in reversed(mismatched) for side in "ab"}
    return Finding("context_mix", message, [limit], sum(rounds.values()))
