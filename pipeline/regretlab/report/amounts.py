"""Words for amounts a week, and for the days that a test still needs, at today's traffic."""

import math
from dataclasses import dataclass

from regretlab.report.document import Cell
from regretlab.report.phrasing import roughly
from regretlab.report.reward_level import RewardLevel, Start
from regretlab.report.traffic import DAY, WEEK, Traffic
from regretlab.report.vocabulary import Vocabulary
from regretlab.warehouse.database import Row

OVER_THE_LOG = "over this log"


@dataclass(frozen=True)
class Amounts:
    """`played` is a policy's row, or that of the whole log, whose `policy` is None.

    `since` is for a total at the rate of its late rounds.
    """

    words: Vocabulary
    traffic: Traffic
    level: RewardLevel

    def text(self, total: float, played: Row, since: Start = None) -> str:
        """For example "about 1,200 clicks a week", for a total over the rounds of `played`."""
        value, per = self._rate(total, played, since)
        return f"about {roughly(value)} {self.words.unit} {per}"

    def cell(self, total: float, played: Row, since: Start) -> Cell:
        value, per = self._rate(total, played, since)
        return Cell(f"{'+' * (value > 0)}{roughly(value)} {self.words.unit} {per}", value)

    def longer(self, growth: float, *played: Row) -> str:
        """For example "about 9 more days", to know `growth` times as much of those policies."""
        if math.isnan(growth):
            return "far more traffic"
        more = max(growth - 1, 0.1)
        if not (so_far := self.traffic.days_like_so_far([one["policy"] for one in played])):
            later = max(played, key=lambda one: one["starts_at"])
            return f"about {roughly(more * later['weight'])} more rounds"
        days = math.ceil(more * so_far)
        return f"about {roughly(days)} more {'day' if days == 1 else 'days'}"

    def _rate(self, total: float, played: Row, since: Start) -> tuple[float, str]:
        if self.traffic.knows_a_week and (a_day := self.traffic.a_day(played["policy"])):
            a_day *= self.level.factor(played["policy"], since)
            return total / played["weight"] * a_day * (WEEK / DAY), "a week"
        return total, OVER_THE_LOG if since is None else "in a log this long"
