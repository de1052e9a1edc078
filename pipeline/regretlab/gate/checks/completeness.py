"""Whether stretches of the period lack rows or repeat them, and which rows lie far outside it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from regretlab.analysis.reward_history import Windows
from regretlab.domain.log import by_layout
from regretlab.domain.timeline import DAY, HOUR, Timeline
from regretlab.errors import InputError
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.messages.wording import counted, printable, quoted
from regretlab.rounds.blocks import Block
from regretlab.scan.period import Dates
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats, sum_by
from regretlab.stats.completeness import (
    ALPHA,
    lost_hours,
    lost_stretches,
    repeated_stretches,
    thin_windows,
)
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.failures import reading_rows

MOST_SHOWN = 3
MOST_OF_A_KIND = 200  # segments
LARGE_CONTEXT = 0.01  # of the rounds
FEWEST_FILLED = 0.1  # of the hours; a sparser log has no busy ones, and may span centuries
REMEDY = "Look for missing or late files. Regret covers only the rounds that are there."


@dataclass(frozen=True)
class Shortfall:
    """Windows in which the log, or one policy, segment or context of it, has too few rounds."""

    part: str
    first_window: int
    last_window: int
    rounds: float
    usual: float
    rows: int


@check(120, needs="rounds", reads=["gate/traffic", "scan/stray_rows"])
def completeness(
    db: Database, settings: Settings, log_windows: Windows, log_dates: Dates, pair_windows: Block
) -> Finding:
    """Warns of missing or repeated rows, and of rows that are dated far outside the log.

    A window is reported if it holds under half its usual rounds, beyond chance and the log's
    ordinary ups and downs. The usual number allows for the hour and the weekday, and comes from the
    quieter of the windows before and after, so that launches pass. An hour or a weekday that occurs
    only once must hold under a tenth. The first and last windows, and those with an incident, are
    exempt. The test also runs on each policy, the 200 largest segments and each context with 1% of
    the rounds, unless the others took up the traffic. The check also warns if the log stops a
    window short of `--since`, `--until` or the `--settle` point.

    If windows are longer than an hour, single hours are reported too, when they hold under a tenth
    of their usual rounds. A gap that adjoins hours which are often idle passes, as when a shop
    closes early. The log's last hours are expected only if `--until` asks for them.

    Windows in which every context and action occurs an even number of times seem to hold each row
    twice, and likewise for three or four copies. That takes a time column, and about 20 such
    counts in a row. Only `--id` finds single repeats, or a copy of part of a window.

    Rows dated in 1970 or 2099 would stretch the period, so they are filtered out. That applies to
    at most 0.1% of the rows (or one of 100 or more) that lie over 35 days and a quarter of the
    log's length away, and to at most 10% that lie over five years and four times its length away. A
    `--since` or `--until` that takes them in keeps them.

    A loss that recurs at the same time each day or week passes as a rhythm, and a lasting partial
    loss as a change in traffic. A quiet holiday is reported, since it looks like lost rows.
    """
    windows, timeline = log_windows, log_windows.timeline
    if timeline.clock == "file_order":
        return Finding("completeness", "Without a time column, missing rows leave no trace.")
    strays, ends = list(_strays(db, timeline, log_dates)), list(_empty_ends(settings, windows))
    count, (thin, parts) = len(windows.starts) - 1, _shortfalls(db, windows)
    holes = list(_lost_hours(db, windows, thin, pair_windows))
    repeats = list(_repeats(settings, windows, pair_windows))
    if count < 3 and not (ends or strays or holes or repeats):
        return Finding(
            "completeness",
            f"With under three windows of {timeline.window_size}, none lies inside the period."
            " Pass a shorter --window.",
        )
    lines = [*repeats, *strays, *ends]
    if thin:
        lines.append(f"Most or all rows are missing from {len(thin):,} of {count:,} windows.")
    lines += [_describe(one, windows) for one in thin[:MOST_SHOWN]]
    gaps = [*holes[::-1], *(_describe(one, windows) for one in parts)]
    lines += gaps[:MOST_SHOWN]
    if len(gaps) > MOST_SHOWN:
        lines.append(f"There are {len(gaps) - MOST_SHOWN:,} more such gaps.")
    problem = "\n".join([*lines, REMEDY] if thin or gaps else lines)
    counts = {
        "empty_ends": len(ends),
        "thin_windows": len(thin) + len(holes),
        "thin_parts": len(parts),
        "stray_dates": sum(one.rows for one in log_dates.strays),
    } | ({"repeated_windows": 1} if repeats else {})
    found, severe = pl.DataFrame([counts]), blocks("completeness", settings)
    limits = [
        Expectation(name, found, rules.sum_between(name, high=0), severe, problem)
        for name in counts
    ]
    message = "No window is unusually thin, in all or for a policy, a segment or a large context."
    rows = counts["stray_dates"] + sum(one.rows for one in thin or parts[:1])
    return Finding("completeness", message, limits, rows)


def _shortfalls(db: Database, windows: Windows) -> tuple[list[Shortfall], list[Shortfall]]:
    """Those of the whole log, and then those of its parts in the other windows."""
    timeline, count = windows.timeline, len(windows.starts) - 1
    season = {HOUR: 24, DAY: 7}.get(timeline.width) if timeline.clock == "timestamp" else None
    everything, *parts = db.rows("gate/traffic", large_share=LARGE_CONTEXT, most=MOST_OF_A_KIND)

    def by_window(part: Row, column: str) -> Floats:
        return np.bincount(part["windows"], part[column], count + 1)[1:].astype(np.float64)

    def shortfall(part: Row, first: int, last: int, usual: float) -> Shortfall:
        held, rows = (by_window(part, one)[first : last + 1].sum() for one in ("weights", "rounds"))
        name = f"{part['kind'].capitalize()} {quoted(part['label'])}" * (part is not everything)
        return Shortfall(name, first + 1, last + 1, held, usual * part["unit"], int(rows))

    total = by_window(everything, "weights")
    bounds = zip(windows.starts[1:], windows.ends[1:], strict=True)
    excused = np.array([timeline.in_incidents(*ticks) > 0 for ticks in bounds])
    thin = thin_windows(total / everything["unit"], season, excused)
    excused[[window for window, _ in thin]] = True
    lost, seen = [], {total.tobytes()}
    for part in parts:
        own = by_window(part, "weights")
        if own.tobytes() not in seen:  # a segment may also be a context, or the whole log
            seen.add(own.tobytes())
            counts = (own / part["unit"], (total - own) / part["unit"])
            gaps = lost_stretches(*counts, season, excused, ALPHA / len(parts))
            lost += [shortfall(part, *gap) for gap in gaps]
    return [shortfall(everything, window, window, usual) for window, usual in thin], lost


def _lost_hours(
    db: Database, windows: Windows, thin: list[Shortfall], pair_windows: Block
) -> Iterator[str]:
    """Of the whole hours that should have rows, outside incidents and the windows that are thin."""
    timeline = windows.timeline
    if timeline.clock != "timestamp" or timeline.width <= HOUR:
        return
    counts = db.value("rounds").by_hour()
    origin, end = int(counts["hour"][0]) + 1, int(counts["hour"][-1])
    if (timeline.expected.last or 0) + 1 >= windows.ends[-1]:
        end = windows.ends[-1] // HOUR
    if len(counts) < FEWEST_FILLED * (end - origin):
        return
    counts = counts.where((counts["hour"] >= origin) & (counts["hour"] < end))
    weights = sum_by(counts["hour"] - origin, counts["weight"], max(end - origin, 0))
    ticks, excused = (origin + np.arange(weights.size + 1)) * HOUR, np.zeros(weights.size, bool)
    told = [(windows.starts[one.first_window], windows.ends[one.first_window]) for one in thin]
    for since, until in (*timeline.left_out, *told):
        excused |= (ticks[1:] > since) & (ticks[:-1] < until)
    unit = pair_windows["weight_w2"].sum() / pair_windows["weight"].sum()
    for first, last, usual in lost_hours(weights / unit, excused):
        start, stop = (timeline.describe(int(ticks[at])) for at in (first, last + 1))
        held = counted(weights[first : last + 1].sum(), "round")
        due = f"about {usual * unit:,.0f} are usual"
        yield f"From {start} until {stop} the log has {held}, where {due}."


def _describe(one: Shortfall, windows: Windows) -> str:
    held = counted(one.rounds, "round")
    usual, start = f"where about {one.usual:,.0f} are usual", windows.name(one.first_window)
    if not one.part:
        return f"The window from {start} has {held}, {usual}."
    count = one.last_window - one.first_window + 1
    if count == 1:
        return f"{one.part} has {held} in the window from {start}, {usual}."
    last = windows.name(one.last_window)
    return f"{one.part} has {held} in the {count:,} windows from {start} to {last}, {usual}."


def _repeats(settings: Settings, windows: Windows, pair_windows: Block) -> Iterator[str]:
    found = repeated_stretches(pair_windows["window_id"], pair_windows["rounds"])
    for first, last, copies in found[-MOST_SHOWN:]:
        until = windows.timeline.describe(windows.ends[last])
        times = "twice" if copies == 2 else f"{copies} times"
        yield f"From {windows.name(first)} until {until}, every row seems to be in the log {times}."
    if found:
        yield (
            f"Each context and action occurs there a multiple of {found[-1][2]} times. Copies"
            " inflate regret and narrow the intervals. Look for files that were delivered twice or"
            " lie beside their compacted form" + ("." if settings.id else ", or pass --id.")
        )


def _strays(db: Database, timeline: Timeline, dates: Dates) -> Iterator[str]:
    if not dates.strays:
        return
    rows = sum(one.rows for one in dates.strays)
    yield (
        f"{counted(rows, 'row is', 'rows are')} dated far from all the others, and left out as"
        " filtered."
    )
    files = dates.files_with_strays[:MOST_SHOWN]
    with reading_rows(files):
        examples = db.rows(
            "scan/stray_rows", layouts=by_layout(files), stretches=dates.strays, most=MOST_SHOWN
        )
    for row in examples:
        place = f"{printable(row['file'])}, row {row['file_row']:,}"
        yield f"{place}, is dated {_date(timeline, row['tick'])}."
    yield "Correct such times, or set the period with --since and --until."


def _date(timeline: Timeline, tick: int) -> str:
    try:
        return timeline.describe(tick)
    except InputError:
        return "outside the years 1 to 9999"


def _empty_ends(settings: Settings, windows: Windows) -> Iterator[str]:
    """Stretches of a window or more that were asked for, before or after the log's windows."""
    timeline, start, end = windows.timeline, windows.starts[0], windows.ends[-1]
    first, last = timeline.expected.first, timeline.expected.last
    if settings.since and first is not None and _is_long(timeline, first, start):
        yield f"There is no row from --since until {timeline.describe(start)}."
    if (
        (settings.until or settings.settle)
        and last is not None
        and _is_long(timeline, end, last + 1)
    ):
        yield f"There is no row from {timeline.describe(end)} to the end of the period." + (
            " --settle counts back from the newest row. If that is misdated, pending rewards were"
            " scored: leave it out with `where`."
            if settings.settle
            else ""
        )


def _is_long(timeline: Timeline, start: int, end: int) -> bool:
    return end - start - timeline.in_incidents(start, end) >= timeline.width
