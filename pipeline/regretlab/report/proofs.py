"""What a run proved without μ: the gains of its candidates, their side effects, and the audit."""

from functools import cached_property

from regretlab.messages.wording import figure, percent
from regretlab.report.phrasing import named, names, signed_percent
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

CANDIDATES = {
    "rules": "the learned rules",
    "top_score": "always playing the top score",
    "no_exploration": "not exploring",
    "uniform": "random play",
}


class Proofs:
    def __init__(self, results: Results) -> None:
        self._results = results

    @cached_property
    def candidates(self) -> list[Row]:
        """Best policy first. A run from before there were others has only the rules."""
        results = self._results
        rows = results.table("policy_candidates") or [
            row | {"candidate": "rules", "at_least": row["gain_low"]} for row in results.headroom
        ]
        place = {name: place for place, name in enumerate(results.ranking.order)}
        return sorted(rows, key=lambda row: place[row["policy"]])

    @cached_property
    def best(self) -> list[Row]:
        """For each policy that has any, the candidate with the largest proven gain."""
        proven: dict[str, list[Row]] = {}
        for row in self.candidates:
            if row["proven"]:
                proven.setdefault(row["policy"], []).append(row)
        return [max(own, key=_proven_share) for own in proven.values()]

    @cached_property
    def effects(self) -> list[Row]:
        return self._results.table("metric_effects")

    @cached_property
    def audits(self) -> dict[str, Row]:
        return {row["policy"]: row for row in self._results.db.rows("report/audited")}

    def of(self, policy: str) -> dict[str, Row]:
        return {row["candidate"]: row for row in self.candidates if row["policy"] == policy}

    def failed(self, policy: str) -> bool:
        return policy in self.audits and bool(self.audits[policy]["failed"])

    def harm(self, candidate: Row, subject: str = "that") -> str:
        """To end the advice, as in ", but that clearly lowers ‘margin’ by 12%"."""
        key = "candidate", candidate["policy"], candidate["candidate"]
        own = (row for row in self.effects if (row["kind"], row["policy"], row["against"]) == key)
        harms = [_movement(row) for row in own if row["harmed"]]
        return f", but {subject} clearly {' and '.join(harms)}" if harms else ""

    def audited(self, policy: str) -> str:
        if not (audit := self.audits.get(policy)):
            return ""
        slices = [*audit["dimensions"], *([names(audit["features"])] if audit["features"] else [])]
        by = " and ".join(filter(None, [", ".join(slices[:-1]), slices[-1]]))
        return (
            f"The proof rests on the propensities, which passed an audit by {by}. They could still"
            " be wrong by a column that the job does not name."
        )


def candidate_name(name: str) -> str:
    return CANDIDATES.get(name) or f"the candidate {named(name)}"


def gain_of(row: Row, name: str, *, signed: bool = False) -> str:
    """A column of a headroom table, as a share of the logged reward where that is above 0."""
    return share_of(row[name], row["logged_value"], signed=signed)


def share_of(value: float, level: float, *, signed: bool = False) -> str:
    if level <= 0:
        return f"{figure(value, signed=signed)} a round"
    return (signed_percent if signed else percent)(value / level)


def interval_of(row: Row) -> str:
    return " to ".join(gain_of(row, name, signed=True) for name in ("gain_low", "gain_high"))


def _proven_share(row: Row) -> float:
    return float(row["at_least"] / (abs(row["logged_value"]) or 1))


def _movement(effect: Row) -> str:
    verb = "raises" if effect["diff"] > 0 else "lowers"
    return f"{verb} {named(effect['metric'])} by {share_of(abs(effect['diff']), effect['level'])}"
