"""What a run proved without μ: the gains of its candidates, and the audit."""

from collections.abc import Sequence
from functools import cached_property

from regretlab.report.leads import Lead, interval_in
from regretlab.report.phrasing import joined, named, names
from regretlab.report.side_effects import harms, risks
from regretlab.report.vocabulary import Vocabulary
from regretlab.warehouse.database import Row

CANDIDATES = {
    "rules": "the learned rules",
    "top_score": "playing the top score",
    "no_exploration": "not exploring",
    "uniform": "random play",
}


class Proofs:
    def __init__(
        self,
        policies: Sequence[str],
        candidates: Sequence[Row],
        audits: Sequence[Row],
        effects: Sequence[Row],
    ) -> None:
        """`policies` are those that the reader might change, the likeliest first."""
        place = {name: place for place, name in enumerate(policies)}
        self.candidates = sorted(candidates, key=lambda row: place.get(row["policy"], len(place)))
        self.audits, self.effects = {row["policy"]: row for row in audits}, effects
        self._policies = policies

    @cached_property
    def subject(self) -> str | None:
        """The policy that advice is for: the first with a proven gain, or else a measured one."""
        rows = [row for row in self.candidates if row["policy"] in self._policies]
        rows.sort(key=lambda row: (not row["proven"], not row["reliable"]))
        return rows[0]["policy"] if rows else None

    @cached_property
    def tested(self) -> list[Row]:
        """The subject's candidates: the largest proven gain first, and the unmeasured last."""

        def place(row: Row) -> tuple[bool, bool, float]:
            gain = row["at_least"] if row["proven"] else row["gain"] or 0
            return not row["proven"], not row["reliable"], -gain / (abs(row["logged_value"] or 1))

        return sorted((row for row in self.candidates if row["policy"] == self.subject), key=place)

    @property
    def best(self) -> Row | None:
        return next((row for row in self.tested if row["proven"]), None)

    def failed(self, policy: str | None) -> bool:
        return policy in self.audits and bool(self.audits[policy]["failed"])

    def effects_of(self, kind: str, policy: str, against: str) -> list[Row]:
        """One for each metric: the late one, if there is one."""
        key = kind, policy, against
        own = [row for row in self.effects if (row["kind"], row["policy"], row["against"]) == key]
        late = {row["metric"] for row in own if "is_late" in row}
        return [row for row in own if "is_late" in row or row["metric"] not in late]

    def harm(self, candidate: Row) -> str:
        return harms(self.effects_of("candidate", candidate["policy"], candidate["candidate"]))

    def risk(self, candidate: Row) -> str:
        return risks(self.effects_of("candidate", candidate["policy"], candidate["candidate"]))

    def audited(self, policy: str) -> str:
        if not (audit := self.audits.get(policy)):
            return ""
        slices = [*audit["dimensions"], *([names(audit["features"])] if audit["features"] else [])]
        return (
            f"The logged chance of each choice passed an audit by {joined(slices)}; no other column"
            " was audited."
        )


def candidate_name(name: str) -> str:
    return CANDIDATES.get(name) or f"the candidate {named(name)}"


def faded_note(row: Row, words: Vocabulary) -> str:
    """For a candidate that was measured on the latest rounds alone."""
    if (start := row["measured_from"]) is None:
        return ""
    return f"That goes by the rounds from {words.start(start)} on, as earlier ones no longer hold."


def gain_of(row: Row) -> Lead | None:
    """Of a row of a headroom table, if the rounds can carry it."""
    if row["gain"] is None or not row["reliable"]:
        return None
    return Lead.over(interval_in(row, "gain"), row["logged_value"])


def total_of(row: Row, name: str, policy: Row) -> float:
    """A gain over all of a policy's rounds. It goes by the share, since candidates are measured on
    different rounds, and a larger share must not come to a smaller amount. But a policy that has
    changed no longer earns its old total."""
    if row["measured_from"] is None and min(row["logged_value"], policy["total_reward"]) > 0:
        return float(row[name] / row["logged_value"] * policy["total_reward"])
    return float(row[name] * policy["weight"])
