"""Decides which policies the data show to be better than which."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from regretlab.warehouse.database import Row

# Under this share of rounds in common, a difference says too little about the rest to rank by.
LEAST_OVERLAP = 0.5
# The near end of a 95% interval, as a share of the estimate, below which a 99% one would reach 0.
ONLY_JUST = 1 - 1.96 / 2.576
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

    @property
    def is_thin(self) -> bool:
        """Of a lead above zero: whether a 99% interval would reach zero."""
        return self.per_round.low < ONLY_JUST * self.per_round.value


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
        """The policy that is clearly better than each of the others."""
        return self._against_all(self._wins)

    @property
    def loser(self) -> str | None:
        return self._against_all(self._losses)

    def between(self, one: str, other: str) -> Row | None:
        return self._by_names.get((one, other)) or self._by_names.get((other, one))

    def lead(self, row: Row, first: str) -> Lead | None:
        return (expected_lead if self.by_mu else logged_lead)(row, first)

    def decide(self, row: Row) -> tuple[str, str] | None:
        """The better policy and the worse, if the interval sets them apart."""
        lead = self.lead(row, row["a"])
        if lead is None or row["different_mu"] or row["overlap"] < LEAST_OVERLAP:
            return None
        if abs(lead.per_round.value) <= ROUNDING * abs(self.policies[row["a"]]["avg_reward"]):
            return None
        return {1: (row["a"], row["b"]), -1: (row["b"], row["a"])}.get(lead.sign)

    def _against_all(self, counts: Counter[str]) -> str | None:
        if self.against_rest:
            return None
        return next((name for name, n in counts.items() if n == len(self._compared) - 1), None)

    def _record(self, name: str) -> tuple[int, int]:
        return self._losses[name], -self._wins[name]

    def _place(self, name: str) -> tuple[int, int, float, str]:
        return *self._record(name), -self._margins[name], name
