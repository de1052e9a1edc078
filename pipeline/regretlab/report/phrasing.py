"""How labels, times and verdicts read on a page."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Literal
from zoneinfo import ZoneInfo

from regretlab.messages.wording import counted, printable, shortened
from regretlab.warehouse.database import Row

Level = Literal["flag", "warning", "partial", "quiet", "fine"]


@dataclass(frozen=True)
class Mark:
    """A verdict beside a figure. Partial warns of a few pairs only, and quiet is a doubt."""

    level: Level
    text: str


def label(text: str) -> str:
    return printable(shortened(text))


def brief(value: float) -> str:
    """Two significant digits, for a narrow cell."""
    return f"{value:.2g}" if value < 10 else f"{value:,.0f}"


def named(text: str) -> str:
    return f"‘{label(text)}’"


def names(labels: Sequence[str], most: int = 4, joint: str = "and") -> str:
    """For example "‘a’, ‘b’ and 7 more"."""
    parts = [named(one) for one in labels[:most]]
    if len(labels) > most:
        parts.append(f"{len(labels) - most:,} more")
    return f" {joint} ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def among(count: int, pairs: int) -> str:
    if pairs == 1:
        return "between the two policies"
    return f"in {count:,} of {pairs:,} pairs of policies"


def standing_mark(row: Row) -> Mark | None:
    """One side against all of its rivals. Only the odd ones out are flagged."""
    rivals, mismatched = row["rivals"], row["mismatched"]
    if not rivals:
        return None
    also = "; other μ versions" if row["different_mu"] else ""
    if mismatched == rivals:
        return Mark("flag", ("mismatched" if rivals == 1 else "mismatched with all others") + also)
    if mismatched:
        level: Level = "flag" if 2 * mismatched > rivals or also else "partial"
        if mismatched == 1 and row.get("mismatched_with"):
            rest = "undetermined; mismatched" if row["undetermined"] else "matched, except"
            return Mark(level, f"{rest} with {label(row['mismatched_with'])}{also}")
        return Mark(level, f"mismatched in {mismatched:,} of {rivals:,} pairs{also}")
    if row["undetermined"]:
        return Mark("flag" if also else "quiet", f"undetermined{also}")
    return Mark("flag" if also else "fine", f"matched{also}")


def pair_mark(pair: Row) -> Mark:
    text = pair["mix_status"] + ", order reversed" * pair["reversed"]
    text += "; other μ versions" * pair["different_mu"]
    if pair["mix_status"] == "mismatched" or pair["different_mu"]:
        return Mark("flag", text)
    return Mark("quiet" if pair["flagged"] else "fine", text)


def gate_mark(statuses: dict[str, str]) -> Mark:
    """The gate's verdict, from each check's status."""
    failed, warned = (
        ", ".join(name for name, status in statuses.items() if status == wanted)
        for wanted in ("failed", "warned")
    )
    if failed:
        return Mark("flag", f"blocked by {failed}")
    untested = "; stationarity untested" if statuses.get("stationarity") == "skipped" else ""
    if warned:
        return Mark("warning", f"passed, with a warning from {warned}{untested}")
    return Mark("quiet" if untested else "fine", f"passed{untested}")


@dataclass(frozen=True)
class Vocabulary:
    """The phrases that depend on a run's columns and clock. `facts` is the row of `run`."""

    facts: Row

    @property
    def settings(self) -> Row:
        return dict(json.loads(self.facts["settings"]))

    @property
    def estimated(self) -> bool:
        return bool(self.facts["comparator"] == "estimated_oracle")

    def heading(self, part: str) -> str:
        """For example "Context" or "Context (page · device)"."""
        columns = [self.settings["action"]] if part == "action" else self.facts[f"{part}_columns"]
        own = label(" · ".join(columns))
        return part.capitalize() + ("" if own.lower() in ("", part) else f" ({own})")

    def context(self, text: str) -> str:
        return _spelled(text, self.facts["context_columns"])

    def segment(self, text: str) -> str:
        return _spelled(text, self.facts["segment_columns"])

    def local(self, stored: datetime) -> datetime:
        return stored.replace(tzinfo=UTC).astimezone(ZoneInfo(self.facts["timezone"]))

    def moment(self, value: datetime | int, *, year: bool = True) -> str:
        """A stored time, in the run's zone."""
        if not isinstance(value, datetime):
            return f"{value:,}"
        local = self.local(value)
        day = f"{local.day} {local:%b}" + (f" {local.year}" if year else "")
        if local.time() == time():
            return day
        return f"{day} {local:%H:%M}" + (f":{local:%S}" if local.second else "")

    def start(self, value: datetime | int) -> str:
        """To follow "from"."""
        return self.moment(value) if isinstance(value, datetime) else f"round {value:,}"

    @property
    def time_axis(self) -> str:
        return {
            "timestamp": f"Time, {self.facts['timezone']}",
            "round_number": "Round number",
            "file_order": "Each policy’s rounds, in file order",
        }[self.facts["clock"]]

    @property
    def window(self) -> str:
        size: str = self.facts["window_size"]
        return size if self.facts["clock"] == "timestamp" else counted(int(size), "round")


def _spelled(text: str, columns: Sequence[str]) -> str:
    return label(" · ".join(json.loads(text)) if len(columns) > 1 else text)
