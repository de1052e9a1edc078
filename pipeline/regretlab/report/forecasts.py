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


class Forecast(NamedTuple):
    """A lead, going by the `whole` log, its `late` part, or the `segments` served today."""

    lead: Lead
    basis: str
    since: Start = None
    rise: float = 1.0  # of the traffic, with a new segment

    def over(self, policy: Row) -> float:
        """All its rounds."""
        return float(self.lead.per_round.value * policy["weight"] * self.rise)

    def worth(self, judge: Ranking, name: str) -> float:
        """Over all the rounds of the policy whose lead it is. It is 0 if no longer clear."""
        if self.basis == "whole":
            return judge.worth(self.lead, name)
        return self.over(judge.policies[name]) * abs(self.lead.sign)


class Forecasts:
    def __init__(self, db: Database, traffic: Traffic, lately: Lately) -> None:
        self._db, self._traffic, self._lately = db, traffic, lately
        self._by_segment = cache(self._segments_today)

    def of(self, judge: Ranking, row: Row, first: str, policy: str) -> Forecast:
        """The lead of `first` on the traffic of `policy`, from a row that has one."""
        if today := self.where_it_runs(judge, row, first, policy):
            return Forecast(today, "segments", rise=self._traffic.rise(self._since_launch))
        is_live = not self._traffic.has_ended(self._traffic.policies[policy])
        if is_live and judge.decide(row) and (late := self._lately.changed(judge, row, first)):
            return Forecast(late.lead, "late", late.since)
        lead = judge.lead(row, first)
        assert lead
        return Forecast(lead, "whole")

    def serves(self, policy: str, segment: str) -> bool:
        return self._by_segment(policy).get(segment) != 0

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
        value = variance = 0.0
        for segment, one in rows.items():
            share = today.get(segment, 0) / whole
            if share and (lead := lately.lead_today(judge, one, first, is_late=is_late)):
                value += share * lead.per_round.value
                variance += (share * (lead.per_round.high - lead.per_round.low) / 2) ** 2
        return Lead(Interval(value, value - variance**0.5, value + variance**0.5), None)

    def _segments_today(self, policy: str) -> dict[str, float]:
        """Its share of each, times the segment's traffic. So a quiet day is no withdrawal."""
        if len(self._lately.segments) < 2:
            return {}
        found = {}
        rows = recent_weights(self._db, self._traffic, BY_SEGMENT, "segment", policy=[policy])
        for name, own in rows.items():
            whole = self._lately.segments[name]
            share = self._traffic.share(own["weights"], whole["weights"])
            found[name] = share * self._size(whole)
        return found

    def _size(self, segment: Row) -> float:
        if since := self._since_launch:
            return float(sum(segment["weights"].get(window, 0) for window in since))
        return float(segment["weight"] * self._traffic.growth(segment))

    @cached_property
    def _since_launch(self) -> list[int]:
        return self._traffic.since_launch(one["weights"] for one in self._lately.segments.values())
