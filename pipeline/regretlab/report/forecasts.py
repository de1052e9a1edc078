"""What a lead is worth on the traffic that a policy has today."""

from functools import cache, cached_property
from typing import NamedTuple

from regretlab.report.lately import BY_SEGMENT, Lately
from regretlab.report.leads import Interval, Lead
from regretlab.report.ranking import Ranking
from regretlab.report.reward_level import Start
from regretlab.report.traffic import Traffic, recent_weights
from regretlab.warehouse.database import Database, Row

FEWEST_ROUNDS_A_SEGMENT = 200  # with fewer, chance alone would move a mix too far
MOST_UNKNOWN = 0.1  # of the traffic, in segments that are too small to have late figures


class Forecast(NamedTuple):
    """A lead, going by the `whole` log, its `late` part, or the `segments` served today.

    It has no worth if it `swings` too far from day to day.
    """

    lead: Lead
    basis: str
    since: Start = None
    swings: bool = False

    def over(self, policy: Row) -> float:
        """All its rounds."""
        return float(self.lead.per_round.value * policy["weight"])

    def worth(self, judge: Ranking, name: str) -> float:
        """Over all the rounds of the policy whose lead it is. It is 0 if no longer clear."""
        if self.swings:
            return 0.0
        if self.basis == "whole":
            return judge.worth(self.lead, name)
        return self.over(judge.policies[name]) * abs(self.lead.sign)


class Forecasts:
    def __init__(self, db: Database, traffic: Traffic, lately: Lately) -> None:
        self._db, self._traffic, self._lately = db, traffic, lately
        self._by_segment, self._weights = cache(self._segments_today), cache(self._weights_of)

    def of(self, judge: Ranking, row: Row, first: str, policy: str) -> Forecast:
        """The lead of `first` on the traffic of `policy`, from a row that has one."""
        is_live = policy not in self._traffic.stopped
        swings = is_live and self._lately.swings(judge, row)
        if today := self.where_it_runs(judge, row, first, policy):
            return Forecast(today, "segments", swings=swings)
        if is_live and judge.decide(row) and (late := self._lately.changed(judge, row, first)):
            return Forecast(late.lead, "late", late.since, swings)
        lead = judge.lead(row, first)
        assert lead
        return Forecast(lead, "whole", swings=swings)

    def serves(self, policy: str, segment: str) -> bool:
        return self._by_segment(policy).get(segment) != 0

    def still_meet(self, row: Row) -> bool:
        """Whether both policies of a comparison still have traffic in its segment."""
        both = (self._weights(row[side]).get(row["segment"]) for side in "ab")
        return not any(self._traffic.has_ended(own["weights"]) for own in both if own)

    def where_it_runs(self, judge: Ranking, row: Row, first: str, policy: str) -> Lead | None:
        """The lead of `first` a round, in the segments that `policy` serves today. It is None if
        those are much as in the row's comparison. A segment without a lead adds nothing."""
        lately = self._lately
        if judge.policies[policy]["rounds"] < FEWEST_ROUNDS_A_SEGMENT * len(lately.segments):
            return None
        today = self._by_segment(policy)
        if len(today) < 2 or not (whole := sum(today.values())):
            return None
        rows = lately.in_segments(row["a"], row["b"])
        if not rows or lately.is_usual_mix(today, rows):
            return None
        is_late = bool(lately.changed(judge, row, first)) or lately.verdict(judge, row) is not row
        unknown = sum(today.get(name, 0) for name, one in rows.items() if not lately.follows(one))
        if is_late and unknown > MOST_UNKNOWN * whole:
            return None
        value = variance = 0.0
        for segment, one in rows.items():
            share = today.get(segment, 0) / whole
            if share and (lead := lately.lead_today(judge, one, first, is_late=is_late)):
                value += share * lead.per_round.value
                variance += (share * (lead.per_round.high - lead.per_round.low) / 2) ** 2
        return Lead(Interval(value, value - variance**0.5, value + variance**0.5), None)

    def _segments_today(self, policy: str) -> dict[str, float]:
        """Its share of each, times the segment's traffic. So a quiet day is no withdrawal."""
        found = {}
        for name, own in self._weights(policy).items():
            whole = self._lately.segments[name]
            found[name] = self._traffic.share(own["weights"], whole["weights"]) * self._sizes[name]
        return found

    def _weights_of(self, policy: str) -> dict[str, Row]:
        if len(self._lately.segments) < 2:
            return {}
        return recent_weights(self._db, self._traffic, BY_SEGMENT, "segment", policy=[policy])

    @cached_property
    def _sizes(self) -> dict[str, float]:
        return self._traffic.sizes(self._lately.segments)
