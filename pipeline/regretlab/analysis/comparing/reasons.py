"""Says in a sentence whether a comparison is fair, and if not, why."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretlab.analysis.comparing.grouping import Labels
from regretlab.messages.bridges import NO_BRIDGE, bridge
from regretlab.messages.wording import capital, figure, listed, percent, quoted
from regretlab.stats.adjustment import ROUNDING
from regretlab.stats.arrays import Flags, Floats
from regretlab.stats.comparison import DRIVERS, MATCHED, UNDETERMINED, Columns

Row = Mapping[str, Any]
Texts = NDArray[Any]

LITTLE_OVERLAP = 0.9
LITTLE_TOGETHER = 0.5
HIDDEN_CONTEXT = (
    " Their regret cannot be compared, since a policy chose by something that is not in the"
    " context. Go by the lift in reward, or add what it chose by with --context or --feature."
)
OTHER_HOURS = (
    " The traffic split moves with the hour of the day, so the interval is widened for what a daily"
    " rhythm could do. Pass --window 1h to compare them hour by hour, unless they take turns."
)
ALLOWANCES = {
    "rejects": " One policy lost more of its rows to the checks than another, so the interval is"
    " widened for what those rows could have earned. Repair them, as the table rejected_rounds"
    " shows.",
    "outage": " One policy's rewards fell away for a time while another's did not, so the interval"
    " is widened for that. If they were lost, leave out the worst window with --incident"
    " {incident}.",
    "random_play": " Even random play earns about {size} on the rounds of the first, so the"
    " interval is widened by as much. Look for users or rows that only one of them has, rewards"
    " that it loses or counts twice, and differences besides their choices.",
}


def stratum_name(labels: Labels, stratum: Row) -> str:
    name = f"context {_label(labels, stratum, 'context_id')}"
    if stratum.get("segment_id") is not None and len(labels.get("segment_id", "many")) > 1:
        name += f" in segment {_label(labels, stratum, 'segment_id')}"
    if stratum.get("best_action") is not None:
        name += f" with {quoted(stratum['best_action'])} the best on offer"
    if stratum.get("level") is not None:
        name += f" in reward band {stratum['level']}"
    return name


def bin_name(labels: Labels, kind: str, aspect: str, row: Row) -> str:
    if kind == "feature":
        return f"{quoted(aspect)} {quoted(row['bin'])}"
    if kind == "list_size":
        return f"a list of {row['bin']}"
    context = "" if row["context_id"] is None else _label(labels, row, "context_id")
    return f"action {quoted(row['bin'])}" + (context and f" in context {context}")


def reasons(found: Columns, tolerance: float) -> Texts:
    """Put together a column at a time, since a run can make 300,000 comparisons."""
    status, aspects, bases = found["status"], found["aspect_reason"], found["bases"]
    # Rounded first, so that 0.315 reads the same however its shares were added up.
    distance = _each("distance {:.2g}".format, found["tv_distance"].round(12))
    close = found["tv_distance"] <= tolerance + ROUNDING
    mixes = _each(_mixes, status, distance, close, found["overlap"] > 0, found["reversed"])
    rest = _drivers(found) + _each(_besides, status == MATCHED, aspects, bases)
    advice = found["allowance"] + _each(_advice, found["other_hours"], found["hidden_context"])
    names = _each(lambda name: f"{capital(name)} and ", found["name_a"]) + found["name_b"]
    return np.asarray(names + mixes + rest + (_time(found) + advice))


def notes(found: Columns) -> Texts:
    together, overlap = found["together"], found["overlap"]
    concurrent = found["basis"] == "concurrent"
    briefly, partly = concurrent & found["brief"], concurrent & (together < LITTLE_TOGETHER)
    remarks = _each(
        _remarks,
        found["disjoint_periods"],
        briefly,
        _percents(together, partly & ~briefly),
        _percents(overlap, (overlap > 0) & (overlap < LITTLE_OVERLAP)),
    )
    return joined(_each(_horizons, found["rounds_a"], found["rounds_b"]), remarks)


def joined(*notes: Any) -> Texts:
    """Each of `notes` has a text or None for every comparison, or one for all."""
    return _each(lambda *parts: " ".join(filter(None, parts)) or None, *np.broadcast_arrays(*notes))


def _each(write: Callable[..., str | None], *columns: NDArray[Any]) -> Texts:
    """Written once for each distinct combination of the columns' values."""
    return np.fromiter(map(cache(write), *(column.tolist() for column in columns)), object)


def _percents(shares: Floats, wanted: Flags) -> Texts:
    texts = np.full(shares.size, "", object)
    texts[wanted] = _each(percent, shares[wanted])
    return texts


def _besides(matched: bool, aspect: str | None, bases: str | None) -> str:
    others = filter(None, [aspect, bases and f"they were scored with different {bases}"])
    text = "; also, ".join(others)
    return f"{', but' if matched else '; also,'} {text}." if text else "."


def _advice(other_hours: bool, hidden_context: bool) -> str:
    return OTHER_HOURS * other_hours + HIDDEN_CONTEXT * hidden_context


def allowances(found: Columns, incident: Callable[[int], str]) -> Texts:
    """`incident` writes a window as --incident takes it."""

    def write(cause: str | None, window: float, gap: float) -> str:
        named = incident(int(window)) if cause == "outage" else ""
        size = f"{percent(abs(gap))} {'more' if gap > 0 else 'less'}" if gap else ""
        return ALLOWANCES[cause].format(incident=named, size=size) if cause else ""

    return _each(write, found["widened_for"], found["outage_window"], found["random_play_gap"])


def _time(found: Columns) -> Texts:
    texts = np.full(found["basis"].size, "", object)
    used = ["basis", "via", "overlap", "misled_by_time", "lift_ignoring_time", "is_holdout"]
    used += ["bridge_change", "diff_if_added"]
    is_needed = (found["basis"] == "none") | (found["basis"] == "bridged") | found["misled_by_time"]
    rows = zip(*(found[name][is_needed].tolist() for name in used), strict=True)
    texts[is_needed] = [_in_time(dict(zip(used, row, strict=True))) for row in rows]
    return texts


def _in_time(row: Row) -> str:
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
    return text


def _mixes(status: int, distance: str, close: bool, overlap: bool, reverses: bool) -> str:
    """Unless they match, the drivers follow."""
    if status == MATCHED:
        if close:
            return " met matching context mixes"
        return f" met context mixes that match within chance ({distance})"
    if not overlap:
        return " have nothing in common, so no adjustment can compare them: "
    if status == UNDETERMINED:
        return (
            f" met mixes that differ ({distance}), with too few rounds to say whether by chance: "
        )
    effect = ", and adjusting for that reverses their order" if reverses else ""
    return f" met different context mixes ({distance}){effect}: "


def aspect(found: Columns, at: int, features: Sequence[str]) -> str:
    row = {name: column[at : at + 1] for name, column in found.items()}
    subject = f"the features {listed(features)}"
    if len(features) == 1:
        subject = f"the values of {quoted(features[0])}"
    if row["kind"][0] != "feature":
        subject = "the actions on offer" + (f" and {subject}" if features else "")
    doubt = ", with too few rounds to say whether by chance"
    return f"{subject} differ{doubt * int(row['status'][0] == UNDETERMINED)}: {_drivers(row)[0]}"


def _drivers(found: Columns) -> Texts:
    """Empty for mixes that match, which have none named."""
    texts = np.full(found["status"].size, "", object)
    for place in range(DRIVERS):
        named = found[f"driver_{place}"].astype(bool)
        shares = (_each(percent, found[f"driver_{place}_{side}"][named]) for side in "ab")
        names = found[f"driver_{place}"][named]
        write = (", and " * (place > 0) + "{} is {} against {}").format
        texts[named] += np.fromiter(map(write, names, *shares), object)
    return texts


def _horizons(a: int, b: int) -> str | None:
    return None if a == b else f"The horizons differ: {a:,} and {b:,} rounds."


def _remarks(disjoint: bool, briefly: bool, together: str, overlap: str) -> str:
    remarks = [
        disjoint and "The periods do not overlap.",
        briefly and "They met in one window, where one may have followed the other.",
        together and f"They ran side by side for {together} of one's rounds.",
        overlap and f"The adjustment covers only {overlap} of one group's rounds.",
    ]
    return " ".join(remark for remark in remarks if remark)


def _label(labels: Labels, row: Row, column: str) -> str:
    return quoted(labels[column][row[column]] if column in labels else row[column])
