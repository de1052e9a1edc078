"""Decides which policies the data show to be better than which."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

from regretlab.stats.sequences import growth_to_settle, is_settled, standard_error
from regretlab.warehouse.database import Row

# Under this share of rounds in common, a difference says too little about the rest to rank by.
LEAST_OVERLAP = 0.5
ROUNDING = 1e-12  # relative to the rewards compared


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def __neg__(self) -> "Interval":
        return Interval(-self.value, -self.high, -self.low)

    def over(self, base: float) -> "Interval":
        return Interval(self.value / base, self.low / base, self.high / base)


@dataclass(frozen=True)
class Lead:
    """How much more one earns than another under one mix: a round, and as a share of theirs."""

    per_round: Interval
    share: Interval | None

    @property
    def sign(self) -> int:
        """1 or -1 where the whole interval is on that side of zero, and otherwise 0."""
        return (self.per_round.low > 0) - (self.per_round.high < 0)


def logged_lead(row: Row, first: str) -> Lead | None:
    """By logged rewards, for the one of a row of `comparisons` that is called `first`."""
    if row["reward_diff"] is None:
        return None
    per_round = Interval(row["reward_diff"], row["reward_low"], row["reward_high"])
    lifts = [row.get(name) for name in ("lift", "lift_low", "lift_high")]
    lift = None if None in lifts else Interval(*lifts)  # type: ignore[arg-type]
    if first == row["a"]:
        return Lead(per_round, lift)
    if lift is None or lift.low <= -1:
        return Lead(-per_round, None)
    inverse = Interval(*(1 / (1 + end) - 1 for end in (lift.value, lift.high, lift.low)))
    return Lead(-per_round, inverse)


def expected_lead(row: Row, first: str) -> Lead | None:
    """By μ. Under one mix the best actions' reward cancels, so less regret is more reward."""
    if row["adjusted_diff"] is None:
        return None
    regret = Interval(row["adjusted_diff"], row["adjusted_low"], row["adjusted_high"])
    per_round = -regret if first == row["a"] else regret
    if not row.get("lift") or row.get("lift_low") is None:
        return Lead(per_round, None)
    base = row["reward_diff"] / row["lift"]  # what b earns under that mix
    base += 0 if first == row["a"] else row["reward_diff"]
    return Lead(per_round, per_round.over(base) if base > 0 else None)


class Ranking:
    """Policies in order, from their comparisons. Raw regret and total reward play no part."""

    def __init__(
        self, policies: Mapping[str, Row], comparisons: Sequence[Row], *, by_mu: bool
    ) -> None:
        self.policies, self.comparisons, self.by_mu = policies, comparisons, by_mu
        self._by_names = {(row["a"], row["b"]): row for row in comparisons}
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

    def between(self, one: str, other: str) -> Row | None:
        return self._by_names.get((one, other)) or self._by_names.get((other, one))

    def uses_mu(self, row: Row) -> bool:
        return self.by_mu and not row["different_mu"]

    def lead(self, row: Row, first: str) -> Lead | None:
        return (expected_lead if self.uses_mu(row) else logged_lead)(row, first)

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
