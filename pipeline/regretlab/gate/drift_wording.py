"""What the `stationarity` check says: what moved, when, and what to do about it."""

import calendar
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from regretlab.analysis.reward_history import RewardHistory, Windows, pair_names
from regretlab.domain.incidents import write_incident, write_moment
from regretlab.messages.wording import counted, percent
from regretlab.settings import Settings
from regretlab.stats.drift.collapses import MOST_OF_A_DAY
from regretlab.stats.drift.level import Level, Spell
from regretlab.stats.stationarity import Change, Stationarity
from regretlab.warehouse.database import Database

MOST_SHOWN = 4
PAIRS_SHOWN = 2
NOTABLE = 0.02  # a rhythm or a trend smaller than this goes unmentioned


def why_skipped(history: RewardHistory, windows: Windows, rejected: int) -> str:
    count = np.count_nonzero(np.bincount(history.window))
    size = f"of {windows.timeline.window_size}"
    if count == 1:
        return (
            f"The log lies in one window {size}, so there is nothing to compare. Pass a shorter"
            " --window."
        )
    if not history.sums.reward_sum.any():
        left = f" that is left after rejecting {counted(rejected, 'row')}" if rejected else ""
        return f"Every reward{left} is 0, so there is no level that could change."
    earned = np.bincount(history.window, history.sums.weight)
    if earned.max() > 0.99 * earned.sum():
        return (
            f"Nearly all rounds lie in one window {size}, so there is next to nothing to compare."
            " Pass a shorter --window."
        )
    if np.bincount(history.pair).max() == 1:
        return (
            "No context and action occur together in two windows, so there is nothing to compare."
        )
    return "There are too few rounds to see even a large change in rewards."


def passed(history: RewardHistory, windows: Windows, result: Stationarity) -> str:
    sentences = ["No change in mean rewards was found."]
    spans = [np.ptp(history.window[entries]) > 0 for entries in history.versions.values()]
    if not any(spans):
        sentences = [
            "Rewards did not collapse. Each μ version lies in one window, so other changes are"
            " left to oracle_fit."
        ]
    elif result.detectable_change:
        size = percent(result.detectable_change)
        sentences.append(f"A lasting change of about {size} would have been seen.")
    for change in result.changes:
        sentences.append(f"The change of level from {windows.name(change.window)} is accepted.")
    return " ".join([*sentences, *(_shape(result.level, windows) if result.level else [])])


def problem(db: Database, settings: Settings, windows: Windows, result: Stationarity) -> str:
    level = result.level
    assert level is not None
    # The others are accepted, or the two ends of a collapse.
    changes = [change for change in result.changes if change.kind in ("standing", "level")]
    lines = list(_collapses(level.collapses, windows))
    if changes:
        lines.append(
            f"Mean rewards changed {counted(len(changes), 'time')}"
            + (
                "."
                if level.collapses
                else f", in pairs that hold {percent(result.changed_share)} of the rounds."
            )
        )
        shown = changes[:MOST_SHOWN]
        names = pair_names(db, (pair for change in shown for pair in change.pairs[:PAIRS_SHOWN]))
        lines += [_change(change, windows, names) for change in shown]
    lines += _level_moves(level, windows)
    if result.truncated:
        lines.append("The search stopped at its limit, so there may be more changes.")
    return "\n".join([*lines, *_remedies(settings, windows, level, changes)])


def _when(spell: Spell, windows: Windows) -> str:
    if spell.first == spell.last:
        return f"In the one window from {windows.name(spell.first)} (window {spell.first})"
    until = windows.timeline.describe(windows.ends[spell.last])
    return f"From {windows.name(spell.first)} until {until} (windows {spell.first} to {spell.last})"


def _collapses(collapses: Sequence[Spell], windows: Windows) -> Iterator[str]:
    for spell in collapses[-MOST_SHOWN:]:
        what = (
            f"to {percent(spell.ratio)} of their usual level" if spell.ratio > 0 else "to nothing"
        )
        yield f"{_when(spell, windows)}, rewards collapsed {what}."
    if len(collapses) > MOST_SHOWN:
        yield f"They also collapsed {counted(len(collapses) - MOST_SHOWN, 'time')} before that."


def _change(change: Change, windows: Windows, names: Mapping[int, str]) -> str:
    moves = zip(change.pairs[:PAIRS_SHOWN], change.mean_before, change.mean_after, strict=False)
    examples = "; ".join(f"{names[pair]} from {old:.3g} to {new:.3g}" for pair, old, new in moves)
    return (
        f"{'In the one window from' if change.outage else 'From'} {windows.name(change.window)}"
        f" (window {change.window}), the mean of {counted(len(change.pairs), 'pair')} went from"
        f" {change.pooled_before:.3g} to {change.pooled_after:.3g}"
        f"{', all alike' if change.kind == 'level' and len(change.pairs) > 1 else ''}."
        f" Most clearly: {examples}."
    )


def _level_moves(level: Level, windows: Windows) -> Iterator[str]:
    for spell in level.spells[-MOST_SHOWN:]:
        yield (
            f"{_when(spell, windows)}, all rewards were {percent(abs(spell.ratio - 1))}"
            f" {'above' if spell.ratio > 1 else 'below'} their usual level. That is too brief to"
            " count as a change."
        )
    if level.is_unproven:
        rhythm = level.weekday * level.hour
        yield (
            f"The level of all rewards is lowest in the window from"
            f" {windows.name(level.windows[rhythm.argmin()])}, at"
            f" {percent(rhythm.min() / rhythm.max())} of its highest. The log is too short to tell"
            " a rhythm from a change."
        )
    if level.is_steep:
        yield from _trend(level)
    if level.spells or level.is_unproven or level.is_steep:
        yield "A moving level scales every gap alike, and changes no best action."


def _shape(level: Level, windows: Windows) -> Iterator[str]:
    starts = windows.calendar.starts[level.windows]
    if np.ptp(level.weekday) > NOTABLE and windows.calendar.width <= 1:
        factors = dict(sorted(zip(starts.astype(int) % 7, level.weekday, strict=True)))
        days = (f"{calendar.day_abbr[day]} {factor:.2f}" for day, factor in factors.items())
        yield f"Weekday factors were allowed for: {', '.join(days)}."
    if np.ptp(level.hour) > NOTABLE:
        low, high = (
            int(starts[at] % 1 * 24 + 1e-6) for at in (level.hour.argmin(), level.hour.argmax())
        )
        yield (
            f"A daily rhythm was allowed for, from {level.hour.min():.2f} at {low:02}:00 to"
            f" {level.hour.max():.2f} at {high:02}:00."
        )
    yield from _trend(level)
    smooth = level.weekday * level.hour * level.trend
    if np.ptp(smooth) > NOTABLE:
        yield (
            f"That scales a window's true regret by {smooth.min():.2f} to {smooth.max():.2f}, and"
            " changes no best action."
        )


def _trend(level: Level) -> Iterator[str]:
    rise = level.trend[-1] / level.trend[0] - 1
    if abs(rise) > NOTABLE:
        way = "rose" if rise > 0 else "fell"
        yield f"The level of all rewards {way} gradually by {percent(abs(rise))} over the log."


def _remedies(
    settings: Settings, windows: Windows, level: Level, changes: Sequence[Change]
) -> Iterator[str]:
    timeline, last = windows.timeline, int(level.windows[-1])
    passing = [(spell.first, spell.last) for spell in level.collapses] + _passing(changes)
    if passing:
        texts = (
            write_incident(
                windows.starts[first], windows.ends[final], timeline.clock, timeline.zone
            )
            for first, final in sorted(passing)
        )
        yield "If that was an incident, leave it out with this line at the top of the config file:"
        yield _config_line("incident", [*settings.incident, *texts])
    if (
        level.collapses
        and windows.calendar.has_weekdays
        and windows.calendar.days(level.windows) < 14
    ):
        yield "If that weekday is always so low, it passes once the log has shown it twice."
    dips = [spell.last for spell in level.spells if spell.ratio < 1]
    if last in [*dips, *(final for _, final in passing)]:
        yield "If the newest rewards have yet to arrive, leave them out with --settle."
        has_times = windows.calendar.is_dated and timeline.end > windows.starts[last] + 1
        if has_times and windows.calendar.covered[last] < MOST_OF_A_DAY:
            start = write_moment(windows.starts[last], timeline.clock, timeline.zone)
            yield (
                "The log ends amid that window, perhaps at times that always earn less. To leave"
                f" it out, pass --until {start}."
            )
    lasting = [
        one.first for one in level.collapses if one.first < one.last == last and one.ratio > 0
    ]
    lasting += [
        one.window
        for one in changes
        if one.kind == "level"
        and not any(first <= one.window <= final + 1 for first, final in passing)
    ]
    if lasting:
        moments = (
            write_moment(windows.starts[one], timeline.clock, timeline.zone)
            for one in sorted(lasting)
        )
        yield "If the new level is real and here to stay, accept it with this line:"
        yield _config_line("level_change", [*settings.level_change, *moments])
    if changes and settings.oracle:
        yield (
            "One μ cannot hold on both sides of a change. Add a μ version with valid_from at that"
            " time, or keep to one period with --since and --until."
        )
    elif changes and settings.estimate_oracle:
        yield "μ is estimated separately for each period between changes."
    elif changes and settings.scores:
        yield "These means allow for the scores, so either the rewards or the model changed."


def _passing(changes: Sequence[Change]) -> list[tuple[int, int]]:
    """The first and last windows of each change that stands alone, or that the next one undoes."""
    found = [(change.window, change.window) for change in changes if change.outage]
    for change, following in pairwise(changes):
        is_free = not any(first <= change.window <= final + 1 for first, final in found)
        if is_free and change.is_undone_by(following):
            found.append((change.window, following.window - 1))
    return found


def _config_line(key: str, values: Sequence[str]) -> str:
    return f"{key} = {json.dumps(list(values), ensure_ascii=False)}"
