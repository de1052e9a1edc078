"""Decides which policies the data show to be better than which."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from functools import cached_property

from regretlab.report.leads import Lead, expected_lead, logged_lead
from regretlab.stats.sequences import growth_to_settle, is_settled, standard_error
from regretlab.warehouse.database import Row

# Under this share of rounds in common, a difference says too little about the rest to rank by.
LEAST_OVERLAP = 0.5
ROUNDING = 1e-12  # relative to the rewards compared


class Ranking:
    """Policies in order, from their comparisons. Raw regret and total reward play no part."""

    def __init__(
        self, policies: Mapping[str, Row], comparisons: Sequence[Row], *, by_mu: bool
    ) -> None:
        self.policies, self.comparisons, self.by_mu = policies, comparisons, by_mu
        self._by_names: dict[tuple[str | None, str | None], Row] = {
            (row["a"], row["b"]): row for row in comparisons
        }
        self._compared = {row[name] for row in comparisons for name in "ab"}
        decided = [order for row in comparisons if (order := self.decide(row))]
        self._wins = Counter(better for better, _ in decided)
        self._losses = Counter(worse for _, worse in decided)
        self._margins: dict[str, float] = defaultdict(float)
        for row in comparisons:
            # Margins only break ties, so the order agrees with the lead between tied policies.
            tied = self.against_rest or self._record(row["a"]) == self._record(row["b"])
            if tied and (lead := self.lead(row, row["a"])):
                self._margins[row["a"]] += lead.per_round.value
                self._margins[row["b"]] -= lead.per_round.value
        self.order = sorted(policies, key=self._place)

    @cached_property
    def against_rest(self) -> bool:
        """Whether there were so many policies that each was compared with all others together."""
        return not self._compared <= self.policies.keys()

    @property
    def winner(self) -> str | None:
        """The policy whose lead over each of the others is settled."""
        return self._against_all(self._wins)

    @property
    def loser(self) -> str | None:
        return self._against_all(self._losses)

    def between(self, one: str, other: str | None) -> Row | None:
        return self._by_names.get((one, other)) or self._by_names.get((other, one))

    def uses_mu(self, row: Row) -> bool:
        return self.by_mu and not row["different_mu"]

    def lead(self, row: Row, first: str) -> Lead | None:
        return (expected_lead if self.uses_mu(row) else logged_lead)(row, first)

    def is_doubted(self, row: Row) -> bool:
        """Whether logged rewards clearly favour the other policy."""
        lead, logged = self.lead(row, row["a"]), logged_lead(row, row["a"])
        return bool(lead and logged and lead.sign * logged.sign < 0)

    def ahead(self, row: Row) -> tuple[str, str] | None:
        """The policy in front and the one behind, if the 95% interval sets them apart."""
        lead = self.lead(row, row["a"])
        if lead is None or row["overlap"] < LEAST_OVERLAP:
            return None
        if not (row.get("basis") or self.uses_mu(row)) and row.get("disjoint_periods"):
            return None  # an earlier release left time out of this lead
        if abs(lead.per_round.value) <= ROUNDING * abs(self.policies[row["a"]]["avg_reward"]):
            return None
        return {1: (row["a"], row["b"]), -1: (row["b"], row["a"])}.get(lead.sign)

    def decide(self, row: Row) -> tuple[str, str] | None:
        """The better policy and the worse, if that is settled."""
        if not (order := self.ahead(row)):
            return None
        stored = None if self.uses_mu(row) else row.get("settled")
        return order if (is_settled(*self._evidence(row)) if stored is None else stored) else None

    def standing(self, row: Row, name: str) -> str:
        """The verdict on one of a row's two policies. Only a settled lead is better or worse."""
        if order := self.ahead(row):
            words = ("better", "worse") if self.decide(row) else ("ahead so far", "behind so far")
            return words[order.index(name)]
        lead = self.lead(row, name)
        is_level = lead and not lead.sign and row["overlap"] >= LEAST_OVERLAP
        return "no clear difference" if is_level else "not comparable"

    def worth(self, lead: Lead, name: str) -> float:
        """Over a policy's own rounds, which may be richer or poorer than those that were shared."""
        policy = self.policies[name]
        if lead.share and lead.share.value > -1 and policy["total_reward"] > 0:
            return float(policy["total_reward"] * lead.share.value / (1 + lead.share.value))
        return float(lead.per_round.value * policy["weight"])

    def growth(self, row: Row) -> float:
        """How many times today's rounds would settle a lead, if it held."""
        return float(growth_to_settle(*self._evidence(row)))

    def _evidence(self, row: Row) -> tuple[float, float, float, int]:
        lead = self.lead(row, row["a"])
        assert lead is not None
        value, low, high = astuple(lead.per_round)
        level = abs(self.policies[row["a"]]["avg_reward"]) + max(-value, 0)
        return value, float(standard_error(low, high)), level, len(self.comparisons)

    def _against_all(self, counts: Counter[str]) -> str | None:
        if self.against_rest:
            return None
        return next((name for name, n in counts.items() if n == len(self._compared) - 1), None)

    def _record(self, name: str) -> tuple[int, int]:
        return self._losses[name], -self._wins[name]

    def _place(self, name: str) -> tuple[int, int, float, str]:
        return *self._record(name), -self._margins[name], name
