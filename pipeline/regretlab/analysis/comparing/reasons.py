"""Says in a sentence whether a comparison is fair, and if not, why."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretlab.analysis.comparing.grouping import Labels
from regretlab.messages.bridges import NO_BRIDGE, bridge
from regretlab.messages.wording import capital, figure, listed, percent, quoted
from regretlab.stats.adjustment import ROUNDING
from regretlab.stats.comparison import DRIVERS, MATCHED, UNDETERMINED, Columns

Row = Mapping[str, Any]

LITTLE_OVERLAP = 0.9
LITTLE_TOGETHER = 0.5
HIDDEN_CONTEXT = (
    " Their regret cannot be compared, since a policy chose by something that is not in the"
    " context. Go by the lift in reward, or add what it chose by with --context or --feature."
)
OTHER_HOURS = (
    " The traffic split moves with the hour of the day, so the interval is widened for what a daily"
    " rhythm could do. Pass --window 1h to compare them hour by hour."
)
_DRIVER_COLUMNS = [f"driver_{place}{end}" for place in range(DRIVERS) for end in ("", "_a", "_b")]


def stratum_name(labels: Labels, stratum: Row) -> str:
    name = f"context {_label(labels, stratum, 'context_id')}"
    if stratum.get("segment_id") is not None and len(labels.get("segment_id", "many")) > 1:
        name += f" in segment {_label(labels, stratum, 'segment_id')}"
    if stratum.get("best_action") is not None:
        name += f" with {quoted(stratum['best_action'])} the best on offer"
    if stratum.get("level") is not None:
        name += f" in reward band {stratum['level']}"
    return name


def bin_name(labels: Labels, row: Row) -> str:
    if row["kind"] == "feature":
        return f"{quoted(row['aspect'])} {quoted(row['bin'])}"
    if row["kind"] == "list_size":
        return f"a list of {row['bin']}"
    context = "" if row["context_id"] is None else _label(labels, row, "context_id")
    return f"action {quoted(row['bin'])}" + (context and f" in context {context}")


def reasons(found: Columns, tolerance: float) -> NDArray[Any]:
    used = ["name_a", "name_b", "status", "overlap", "tv_distance", "reversed", "aspect_reason"]
    used += ["bases", "hidden_context", *_DRIVER_COLUMNS]
    used += ["basis", "via", "misled_by_time", "lift_ignoring_time", "is_holdout"]
    used += ["bridge_change", "diff_if_added", "other_hours"]
    return _sentences(found, used, lambda row: _reason(row, tolerance))


def notes(found: Columns) -> NDArray[Any]:
    used = ["rounds_a", "rounds_b", "disjoint_periods", "overlap", "basis", "together", "brief"]
    return _sentences(found, used, _note)


def joined(*notes: Any) -> NDArray[Any]:
    """Each of `notes` has a text or None for every comparison, or one for all."""
    texts = (" ".join(filter(None, parts)) or None for parts in np.broadcast(*notes))
    return np.fromiter(texts, object)


def _sentences(found: Columns, used: list[str], write: Callable[[Row], str | None]) -> NDArray[Any]:
    rows = zip(*(found[name].tolist() for name in used), strict=True)
    return np.fromiter((write(dict(zip(used, row, strict=True))) for row in rows), object)


def _reason(row: Row, tolerance: float) -> str:
    reason = f"{row['name_a']} and {row['name_b']} {_mixes(row, tolerance)}"
    joint = ", but" if row["status"] == MATCHED else "; also,"
    if row["aspect_reason"]:
        reason += f"{joint} {row['aspect_reason']}"
        joint = "; also,"
    if row["bases"]:
        reason += f"{joint} they were scored with different {row['bases']}"
    hidden = HIDDEN_CONTEXT if row["hidden_context"] else ""
    return f"{capital(reason)}.{_time(row)}{hidden}"


def _time(row: Row) -> str:
    if row["basis"] == "none" and row["is_holdout"]:
        return " A holdout does not change, so what moved its rewards is their level."
    if row["basis"] == "none" and row["overlap"]:
        return f" They did not run side by side, and nothing bridges them. {NO_BRIDGE}"
    text = ""
    if row["basis"] == "bridged":
        text = f" They seldom or never ran side by side. {bridge(row['via'], quoted)}"
        if change := row["bridge_change"]:
            text += (
                f" Yet its choices changed, by {figure(abs(change))} a round according to μ, so the"
                " interval is widened to allow for that."
            )
        if not math.isnan(added := row["diff_if_added"]):
            text += (
                " If the level moved them all by the same amount instead, the difference is"
                f" {figure(added, signed=True)} a round."
            )
    if row["misled_by_time"]:
        naive = row["lift_ignoring_time"]
        text += " Raw figures mislead, since the two ran at other times while rewards moved"
        text += "." if math.isnan(naive) else f": ignoring time, the lift would be {naive:+.1%}."
    return text + (OTHER_HOURS if row["other_hours"] else "")


def _mixes(row: Row, tolerance: float) -> str:
    # Rounded first, so that 0.315 reads the same however its shares were added up.
    distance = f"distance {round(row['tv_distance'], 12):.2g}"
    if row["status"] == MATCHED:
        if row["tv_distance"] <= tolerance + ROUNDING:
            return "met matching context mixes"
        return f"met context mixes that match within chance ({distance})"
    if not row["overlap"]:
        return f"have nothing in common, so no adjustment can compare them: {_drivers(row)}"
    if row["status"] == UNDETERMINED:
        return (
            f"met mixes that differ ({distance}), with too few rounds to say whether by chance:"
            f" {_drivers(row)}"
        )
    effect = ", and adjusting for that reverses their order" if row["reversed"] else ""
    return f"met different context mixes ({distance}){effect}: {_drivers(row)}"


def aspect(row: Row, features: Sequence[str]) -> str:
    subject = f"the features {listed(features)}"
    if len(features) == 1:
        subject = f"the values of {quoted(features[0])}"
    if row["kind"] != "feature":
        subject = "the actions on offer" + (f" and {subject}" if features else "")
    doubt = ", with too few rounds to say whether by chance" * (row["status"] == UNDETERMINED)
    return f"{subject} differ{doubt}: {_drivers(row)}"


def _drivers(row: Row) -> str:
    return ", and ".join(
        f"{name} is {percent(row[f'driver_{place}_a'])} against {percent(row[f'driver_{place}_b'])}"
        for place in range(DRIVERS)
        if (name := row[f"driver_{place}"])
    )


def _note(row: Row) -> str | None:
    notes = []
    if row["rounds_a"] != row["rounds_b"]:
        notes.append(f"The horizons differ: {row['rounds_a']:,} and {row['rounds_b']:,} rounds.")
    if row["disjoint_periods"]:
        notes.append("The periods do not overlap.")
    if row["basis"] == "concurrent" and row["brief"]:
        notes.append("They met in one window, where one may have followed the other.")
    elif row["basis"] == "concurrent" and row["together"] < LITTLE_TOGETHER:
        notes.append(f"They ran side by side for {percent(row['together'])} of one's rounds.")
    if 0 < row["overlap"] < LITTLE_OVERLAP:
        notes.append(f"The adjustment covers only {percent(row['overlap'])} of one group's rounds.")
    return " ".join(notes) or None


def _label(labels: Labels, row: Row, column: str) -> str:
    return quoted(labels[column][row[column]] if column in labels else row[column])
