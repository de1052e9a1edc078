"""Whether rows are missing from stretches of the period."""

import numpy as np

from regretlab.domain.timeline import DAY, HOUR, Timeline
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.messages.wording import counted
from regretlab.settings import Settings
from regretlab.stats.completeness import thin_windows
from regretlab.warehouse.database import Database

MOST_SHOWN = 3


@check(120, needs="rounds", reads=["gate/window_rounds"])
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
