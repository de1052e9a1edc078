"""Decides which policies the data show to be better than which."""

from collections import Counter
from collections.abc import Sequence

from regretlab.warehouse.database import Row

# Under this share of rounds in common, a difference says too little about the rest to rank by.
LEAST_OVERLAP = 0.5
ROUNDING = 1e-12  # as a share of the reward range


class Contest:
    """One dimension's comparisons between policies. Raw regret and total reward play no part."""

    def __init__(self, policies: Sequence[Row], pairs: Sequence[Row], reward_range: float) -> None:
        self.policies = {row["policy"]: row for row in policies}
        self.pairs = pairs
        self._rounding = ROUNDING * reward_range
        self._by_sides = {(pair["a"], pair["b"]): pair for pair in pairs}
        self._entrants = {pair[side] for pair in pairs for side in "ab"}
        decided = [order for pair in pairs if (order := self.decide(pair))]
        self.wins = Counter(better for better, _ in decided)
        self.losses = Counter(worse for _, worse in decided)
        self.order = sorted(self.policies, key=self._place)

    @property
    def winner(self) -> str | None:
        """The policy that is clearly better than each of the others."""
        return self._against_all(self.wins)

    @property
    def loser(self) -> str | None:
        return self._against_all(self.losses)

    def pair(self, one: str, other: str) -> Row:
        return self._by_sides.get((one, other)) or self._by_sides[other, one]

    def decide(self, pair: Row) -> tuple[str, str] | None:
        """The better side and the worse, if the adjusted interval sets them apart."""
        if pair["adjusted_diff"] is None or pair["different_mu"] or pair["overlap"] < LEAST_OVERLAP:
            return None
        a, b = self.policies[pair["a"]], self.policies[pair["b"]]
        # The interval takes μ as exact, so an estimated μ must also clear its own noise.
        noise = max((side["noise_floor"] or 0) / side["rounds"] for side in (a, b))
        margin = noise + self._rounding
        if pair["adjusted_high"] < -margin and b["identified"]:
            return pair["a"], pair["b"]
        if pair["adjusted_low"] > margin and a["identified"]:
            return pair["b"], pair["a"]
        return None

    def _against_all(self, counts: Counter[str]) -> str | None:
        return next((name for name, n in counts.items() if n == len(self._entrants) - 1), None)

    def _place(self, name: str) -> tuple[int, int, float, str]:
        return self.losses[name], -self.wins[name], self.policies[name]["pooled_avg_regret"], name


def advantage(pair: Row, side: str) -> tuple[float, float, float]:
    """How much less `side` loses per round than the other, adjusted, with the interval's ends."""
    value, low, high = (pair[f"adjusted_{name}"] for name in ("diff", "low", "high"))
    return (-value, -high, -low) if side == pair["a"] else (value, low, high)


def reward_verdict(pair: Row, side: str) -> int:
    """1 if logged rewards clearly favour `side`, -1 if the other side, and otherwise 0."""
    sign = int(pair["reward_low"] > 0) - int(pair["reward_high"] < 0)
    return sign if side == pair["a"] else -sign
