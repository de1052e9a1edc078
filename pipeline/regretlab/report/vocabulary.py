"""The phrases that depend on a run: its columns, its clock and what its reward counts."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, time

from regretlab.domain.zones import time_zone
from regretlab.messages.wording import counted, printable
from regretlab.report.phrasing import label, named
from regretlab.warehouse.database import Row

LEARNED = "learned_context"  # the column that --feature adds
# Reward columns that count events, by the start of their name.
EVENTS = {
    "click": "clicks",
    "conver": "conversions",
    "purchas": "purchases",
    "order": "orders",
    "install": "installs",
    "signup": "sign-ups",
}
COUNTED_ROUNDS = re.compile(r"(\d (?:more |held-out |rewarded )?)round")
EVENT_COLUMN = re.compile(rf"(?:is_|has_|n_|num_)?({'|'.join(EVENTS)})(?:e|sion|t)?(?:s|ed)?")


class Vocabulary:
    def __init__(self, facts: Row) -> None:
        """`facts` is the row of the table `run`."""
        self._facts = facts
        self.settings: Row = json.loads(facts["settings"])
        self._reward = (self.settings["reward"] or "reward").rpartition(".")[2]
        match = EVENT_COLUMN.fullmatch(self._reward.lower())
        self.choice = "slate" if self.settings.get("slate") else "action"
        self.round = "one position of a slate" if self.choice == "slate" else "one decision"
        self.events = EVENTS[match[1]] if match else None
        self.has_dates: bool = facts["clock"] == "timestamp"

    @property
    def unit(self) -> str:
        """To follow a number: "clicks", or "in revenue"."""
        return self.events or f"in {label(self._reward)}"

    def in_rows(self, message: str) -> str:
        """For a message that counts rows, which under weights are not the page's rounds."""
        return COUNTED_ROUNDS.sub(r"\1row", message) if self.settings.get("weight") else message

    def policy(self, name: str) -> str:
        """A log with no policy column has the one policy "all"."""
        return "the policy" if name == "all" else named(name)

    def heading(self, part: str) -> str:
        """For example "Context" or "Context (page · device)"."""
        columns = self._facts[f"{part}_columns"]
        own = label(" · ".join("learned rule" if name == LEARNED else name for name in columns))
        return part.capitalize() + ("" if own.lower() in ("", part) else f" ({own})")

    def context(self, text: str) -> str:
        if LEARNED in self._facts["context_columns"]:
            return self.rule(text).removesuffix(" · all")  # the name of a rule that always holds
        return label(_spelled(text))

    def rule(self, text: str) -> str:
        """In full, since a rule that is cut short would mean something else."""
        return printable(_spelled(text))

    def segment(self, text: str) -> str:
        return label(_spelled(text))

    def moment(self, value: datetime | int, *, year: bool = True) -> str:
        """A stored time, in the run's zone."""
        if not isinstance(value, datetime):
            return f"{value:,}"
        local = value.replace(tzinfo=UTC).astimezone(time_zone(self._facts["timezone"]))
        day = f"{local.day} {local:%b}" + (f" {local.year}" if year else "")
        if local.time() == time():
            return day
        return f"{day} {local:%H:%M}" + (f":{local:%S}" if local.second else "")

    def covered(self, windows: Sequence[Row]) -> str:
        """The name of a run, such as "2 Mar to 29 Mar 2026"."""
        if not self.has_dates or self._facts["window_size"] != "1d":
            return self.span(windows)
        first: datetime = windows[0]["window_start"]
        last: datetime = windows[-1]["window_start"]
        start = f"{self.moment(first, year=first.year != last.year)} to " * (first != last)
        return start + self.moment(last)

    def start(self, value: datetime | int) -> str:
        """To follow "from" or "before"."""
        return self.moment(value) if isinstance(value, datetime) else f"round {value:,}"

    def span(self, windows: Sequence[Row]) -> str:
        """For example "7 days from 2 Mar 2026"."""
        size = self._facts["window_size"]
        if not self.has_dates:
            size = counted(int(size), "round")
        noun = {"1h": "hour", "1d": "day", "1w": "week"}.get(size)
        length = counted(len(windows), noun or "window") + ("" if noun else f" of {size}")
        return f"{length} from {self.start(windows[0]['window_start'])}"

    @property
    def time_axis(self) -> str:
        return {
            "timestamp": f"Times are in {self._facts['timezone']}.",
            "round_number": "Time is the round number.",
            "file_order": "Time is each policy’s rounds, in file order.",
        }[self._facts["clock"]]


def _spelled(text: str) -> str:
    """The label of several columns is a JSON array. Any other label stands as it is."""
    try:
        return " · ".join(json.loads(text)) if text.startswith('["') else text
    except (ValueError, TypeError):
        return text
