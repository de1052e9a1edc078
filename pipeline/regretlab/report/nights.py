"""The runs of an output folder, each under the name of the data that it added."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from regretlab.domain.zones import time_zone
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

GRAVEST_FIRST = ("low", "high", "usual", "unknown")


@dataclass(frozen=True)
class Night:
    """`run` is a row of report/history.sql."""

    run: Row
    results: Results

    @property
    def new(self) -> dict[str, Row]:
        """The figures of each policy that had new rounds."""
        policies = (self.run["policies"] or {}).items()
        return {name: own for name, own in policies if own["latest_rounds"]}

    @property
    def singled_out(self) -> list[str]:
        """The policies that an unusual verdict is about, unless it is about all."""
        own = [name for name, one in self.new.items() if one["latest_verdict"] == self.verdict]
        return own if self.verdict in ("low", "high") and len(own) < len(self.new) else []

    @property
    def odd_windows(self) -> list[datetime]:
        """The starts of those that stood out, where the new rounds span several."""
        if not self.results.words.has_dates:
            return []
        first = datetime.fromisoformat(self.run["latest_from"])
        own = [row for row in self.results.levels if row["window_start"] >= first]
        return [row["window_start"] for row in own if row["status"] != "ordinary" and own[1:]]

    @property
    def verdict(self) -> str:
        verdicts = [own["latest_verdict"] for own in self.new.values()]
        return next((one for one in GRAVEST_FIRST if one in verdicts), "unknown")

    @property
    def name(self) -> str:
        """For example "9 Mar to 11 Mar 2026". A run with nothing new goes by where it ends."""
        if not self.run["published"] and not self.run["period_end"]:
            return f"Run of {self.results.words.moment(self.run['minute'])}"
        if not self.new:
            return f"Up to {self.last_day()}"
        first, last = self._day(self.run["latest_from"], 0, year=False), self.last_day()
        return last if first == self.last_day(year=False) else f"{first} to {last}"

    def last_day(self, *, year: bool = True) -> str:
        end = self.run["latest_until"] or self.run["period_end"]
        return (
            self._day(end, 1, year)
            if end
            else self.results.words.moment(self.run["minute"], year=year)
        )

    def _day(self, text: str, ticks_before: int, year: bool) -> str:
        if ":" not in text:
            return f"round {int(text) - ticks_before:,}"
        moment = datetime.fromisoformat(text) - timedelta(microseconds=ticks_before)
        local = moment.replace(tzinfo=UTC).astimezone(time_zone(self.results.facts["timezone"]))
        return f"{local.day} {local:%b}" + f" {local.year}" * year


def nights(results: Results) -> list[Night]:
    """Oldest first, and this run last."""
    return [Night(run, results) for run in results.runs]


def for_alerts(night: Night | None) -> Row:
    """What --json says of the new rounds, under the names that `history` has."""
    figures = ("latest_rounds", "latest_reward", "latest_usual_reward", "latest_verdict")
    policies = night.new.items() if night else ()
    return {
        "latest_from": night and night.run["latest_from"],
        "latest_until": night and night.run["latest_until"],
        "latest_reward": night and night.run["latest_reward"],
        "latest_verdict": night and night.verdict,
        "latest_policies": [
            {"policy": name} | {key: own[key] for key in figures} for name, own in policies
        ],
    }
