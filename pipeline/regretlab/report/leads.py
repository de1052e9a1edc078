"""How much more one thing earns than another, and how that reads in a sentence or a table."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from regretlab.messages.wording import figure
from regretlab.report.document import Cell, Plot
from regretlab.report.phrasing import signed_percents
from regretlab.warehouse.database import Row

# Outside these a percentage says more about its base than about the lead.
LEAST_SHARE, MOST_SHARE = -1 - 1e-9, 10


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def __neg__(self) -> "Interval":
        return Interval(-self.value, -self.high, -self.low)


@dataclass(frozen=True)
class Lead:
    """A round, and as a share of what the other earns where that can be said."""

    per_round: Interval
    share: Interval | None

    def __post_init__(self) -> None:
        if self.share and not LEAST_SHARE <= self.share.low <= self.share.high <= MOST_SHARE:
            object.__setattr__(self, "share", None)

    @classmethod
    def over(cls, per_round: Interval, base: float) -> "Lead":
        shares = (one / base for one in astuple(per_round))
        return cls(per_round, Interval(*shares) if base > 0 else None)

    @property
    def sign(self) -> int:
        """1 or -1 where the whole interval is on that side of zero, and otherwise 0."""
        return (self.per_round.low > 0) - (self.per_round.high < 0)

    @property
    def shown(self) -> Interval:
        return self.share or self.per_round

    @property
    def signed(self) -> str:
        """For example "+12%", or "-0.0310 a round" where there is no percentage."""
        return self._texts[0] + " a round" * (not self.share)

    @property
    def size(self) -> str:
        return self.signed.lstrip("+-")

    @property
    def more(self) -> str:
        """For example "12% less"."""
        return f"{self.size} {'less' if self.per_round.value < 0 else 'more'}"

    @property
    def interval(self) -> str:
        """For example "+9.5% to +14%"."""
        return " to ".join(self._texts[1:])

    @property
    def _texts(self) -> list[str]:
        if self.share:
            return signed_percents(*astuple(self.share))
        return [figure(one, signed=True) for one in astuple(self.per_round)]


def interval_in(row: Row, value: str, ends: str | None = None) -> Interval:
    """From a column and those of its ends, such as `gain`, `gain_low` and `gain_high`."""
    return Interval(row[value], row[f"{ends or value}_low"], row[f"{ends or value}_high"])


def rival_in(row: Row, name: str) -> str:
    """The other of the two that a row of `comparisons` compares."""
    return str(row["b" if name == row["a"] else "a"])


def on_one_scale(*leads: Lead) -> list[Interval]:
    """As shares if all have one, and otherwise a round."""
    in_shares = all(lead.share for lead in leads)
    return [lead.shown if in_shares else lead.per_round for lead in leads]


def logged_lead(row: Row, first: str) -> Lead | None:
    """By logged rewards, for the one of a row of `comparisons` that is called `first`."""
    if row["reward_diff"] is None:
        return None
    per_round = interval_in(row, "reward_diff", "reward")
    has_lift = all(row.get(name) is not None for name in ("lift", "lift_low", "lift_high"))
    lift = interval_in(row, "lift") if has_lift else None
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
    regret = interval_in(row, "adjusted_diff", "adjusted")
    per_round = -regret if first == row["a"] else regret
    if not row.get("lift") or row.get("lift_low") is None:
        return Lead(per_round, None)
    base = row["reward_diff"] / row["lift"]  # what b earns under that mix
    return Lead.over(per_round, base if first == row["a"] else base + row["reward_diff"])


def lead_cell(lead: Lead | None, plot: Plot | None = None) -> Cell:
    return Cell(lead.signed, lead.shown.value, lead.interval, plot=plot) if lead else Cell("n/a")


def plotted(leads: Sequence[Lead | None]) -> list[Cell]:
    """A column of leads, each with its interval drawn on one scale."""
    in_shares = any(lead and lead.share for lead in leads)
    drawn = [lead for lead in leads if lead and bool(lead.share) == in_shares]
    ends = [0, *(end for lead in drawn for end in astuple(lead.shown))]
    low, width = min(ends), max(ends) - min(ends) or 1

    def plot(lead: Lead) -> Plot:
        places = ((one - low) / width for one in (0, lead.shown.low, lead.shown.high))
        return Plot(lead.sign, *places)

    return [lead_cell(lead, plot(lead) if lead and lead in drawn else None) for lead in leads]
