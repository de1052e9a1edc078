"""What the end of the log says, where an average over all of it would be a wrong forecast."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

from regretlab.messages.wording import capital, figure, percent
from regretlab.report.leads import Interval, Lead
from regretlab.report.ranking import LEAST_OVERLAP, Ranking
from regretlab.report.traffic import Traffic
from regretlab.report.vocabulary import Vocabulary
from regretlab.stats.fading import KEPT, Stretch, still_holding
from regretlab.warehouse.database import Database, Row

FEWEST_ROUNDS, LATE_ROUNDS = 100, 5_000
MENDED = 0.5  # the most that remains of a context's regret, once its policy has been put right
SAME_SEGMENTS = 0.9  # the overlap of two mixes
LAST_QUARTER = "in the last quarter of the log"


@dataclass(frozen=True)
class Faded:
    """A lead, or a loss, in a late stretch that contradicts the whole log's."""

    lead: Lead
    when: str
    remains: int  # 1 if it has only shrunk, 0 if it is unclear, and -1 if it has turned

    @property
    def sentence(self) -> str:
        return f"{capital(self.when)} it is {self.lead.more} (95% interval {self.lead.interval})."

    def worth(self, policy: Row) -> float:
        """At the late rate, over all of the policy's rounds. It is 0 if the lead is now unclear."""
        return float(self.lead.per_round.value * policy["weight"]) if self.remains else 0.0


class Lately:
    def __init__(
        self,
        db: Database,
        words: Vocabulary,
        windows: Sequence[Row],
        traffic: Traffic,
        last_quarter: Sequence[Row],
        last_period: int | None,
    ) -> None:
        """`last_quarter` compares the policies. `last_period` is the window that it starts with."""
        self._db, self._words, self._windows, self._traffic = db, words, windows, traffic
        self._segment_shares: dict[str, dict[str, float | None]] = {}
        self._last_quarter, self._last_period = last_quarter, last_period

    def faded(self, judge: Ranking, row: Row, first: str) -> Faded | None:
        """For the policy `first` of a row of `comparisons`."""
        if not (whole := judge.lead(row, first)):
            return None
        late_rows = self._stretches.get((row["a"], row["b"], row["segment"]), ())
        found = [(row, whole)] + [
            (late, lead)
            for late in late_rows
            if late["overlap"] >= LEAST_OVERLAP and (lead := judge.lead(late, first))
        ]
        in_shares = all(lead.share for _, lead in found)
        stretches = [
            Stretch(_rounds(one), *astuple(lead.shown if in_shares else lead.per_round))
            for one, lead in found
        ]
        late, lead = found[still_holding(stretches)]
        return None if late is row else Faded(lead, late["when"], lead.sign * whole.sign)

    def has_ended(self, judge: Ranking, row: Row) -> bool:
        """Whether the difference between a row's two policies has faded until it is unclear."""
        return bool((faded := self.faded(judge, row, row["a"])) and faded.remains < 1)

    def serves(self, policy: str, segment: str) -> bool:
        return self._shares_of(policy).get(segment) != 0

    def where_it_runs(self, judge: Ranking, row: Row, first: str, policy: str) -> Lead | None:
        """The lead of `first` a round, in the segments that `policy` serves today. It is None if
        those are much as in the row's comparison. A segment without a lead adds nothing."""
        shares = self._shares_of(policy)
        if len(shares) < 2 or None in shares.values() or not any(shares.values()):
            return None
        rows = self._db.rows("report/segment_comparisons", policies=[row["a"]], rival=row["b"])
        rounds, whole = sum(map(_rounds, rows)), sum(filter(None, shares.values()))
        today = [(one, (shares.get(one["segment"]) or 0) / whole) for one in rows]
        if not rows or sum(min(now, _rounds(one) / rounds) for one, now in today) > SAME_SEGMENTS:
            return None
        value = variance = 0.0
        for one, share in today:
            faded = self.faded(judge, one, first) if share else None
            if lead := faded.lead if faded else judge.lead(one, first):
                value += share * lead.per_round.value
                variance += (share * (lead.per_round.high - lead.per_round.low) / 2) ** 2
        return Lead(Interval(value, value - variance**0.5, value + variance**0.5), None)

    def _shares_of(self, policy: str) -> dict[str, float | None]:
        """By segment, the policy's share of all traffic."""
        if policy not in self._segment_shares:
            rows = self._weights("regret_by_segment_window", "segment", policy=[policy])
            shares = {row["segment"]: self._traffic.share(row["weights"]) for row in rows}
            self._segment_shares[policy] = shares
        return self._segment_shares[policy]

    def regret(self, policies: Sequence[str], live: Sequence[str]) -> tuple[str, str]:
        """Whether it is less or more than over the whole log, and a sentence; or else nothing."""
        late = next(iter(self._regrets(policies, live)), None)
        if not late or KEPT <= (remains := _remains(late)) <= 1 / KEPT:
            return "", ""
        size = f"{figure(late['late_regret'] / late['late_weight'])} a round"
        if late["late_reward"] > 0:
            size = percent(late["late_regret"] / late["late_reward"])
        when = capital(self._since(late["late_from"]))
        return "less" if remains < 1 else "more", f"{when} it was {size}."

    def by_remaining_cost(
        self, switches: Sequence[Row], policies: Sequence[str], live: Sequence[str]
    ) -> list[Row]:
        """Each with the share of its context's regret that `remains`."""
        contexts = [row["context"] for row in switches]
        late = self._regrets(policies, live, contexts) if contexts else []
        remains = {row["context"]: _remains(row) for row in late}
        rows: list[Row] = [row | {"remains": remains.get(row["context"], 1.0)} for row in switches]
        growth = self._growth(contexts, policies) if late else {}

        def cost(row: Row) -> float:
            grown = growth.get(row["context"], 1.0)
            return float(row["regret_share"] * min(row["remains"], KEPT) * grown)

        return sorted(rows, key=cost, reverse=True)

    def _growth(self, contexts: Sequence[str], policies: Sequence[str]) -> dict[str, float]:
        """Today's share of the traffic over the whole log's, where it has clearly moved."""
        rows = self._weights("labelled_strata", "context", policy=policies, context=contexts)
        shares = ((row, self._traffic.share(row["weights"])) for row in rows)
        found = {
            row["context"]: share / row["weight"] * self._traffic.total
            for row, share in shares
            if share is not None
        }
        return {context: one for context, one in found.items() if not KEPT <= one <= 1 / KEPT}

    def _weights(self, table: str, by: str, **only: Sequence[str]) -> list[Row]:
        if not self._traffic.may_move:
            return []
        first = self._traffic.first_needed
        return self._db.rows("report/traffic", table=table, by=by, only=only, first=first)

    def _regrets(
        self, policies: Sequence[str], live: Sequence[str], contexts: Sequence[str] = ()
    ) -> list[Row]:
        """The late rounds are those of the `live` policies alone."""
        if not (live and self._windows[1:]):
            return []
        values = {"policies": policies, "live": live, "contexts": contexts, "rounds": LATE_ROUNDS}
        since = min(max(self._traffic.policies[name]) for name in live)  # they may take turns
        return self._db.rows("report/late_regret", since=since, **values)

    def _since(self, window_id: int) -> str:
        return f"from {self._words.start(self._windows[window_id - 1]['window_start'])} on"

    @cached_property
    def _stretches(self) -> dict[tuple[str, str, str | None], list[Row]]:
        """By policies and segment, their late comparisons, the longest first."""
        rows = [row | {"when": LAST_QUARTER} for row in self._last_quarter]
        if first := self._last_period:
            late = self._db.rows("report/late_comparisons", first=first)
            rows = [row | {"when": self._since(first)} for row in late] + rows
        found: dict[tuple[str, str, str | None], list[Row]] = {}
        for row in sorted(rows, key=_rounds, reverse=True):
            found.setdefault((row["a"], row["b"], row["segment"]), []).append(row)
        return found


def _rounds(comparison: Row) -> float:
    return float(comparison["rounds_a"] + comparison["rounds_b"])


def _remains(row: Row) -> float:
    """The late regret over the whole log's, or 1 where too few rounds are late to tell.

    Each is a share of the best actions' reward if that is positive, since a slow day lowers both.
    """
    if (row["late_rounds"] or 0) < FEWEST_ROUNDS or row["regret"] <= 0:
        return 1.0
    base = "best" if min(row["best"], row["late_best"]) > 0 else "weight"
    return float(row["late_regret"] / row[f"late_{base}"] / (row["regret"] / row[base]))
