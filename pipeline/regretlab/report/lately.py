"""What the end of the log says, where an average over all of it would be a wrong forecast."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from functools import cache, cached_property

from regretlab.messages.wording import capital
from regretlab.report.daily import Daily, Sides
from regretlab.report.leads import Lead, logged_lead, on_one_scale, rival_in
from regretlab.report.phrasing import named, sentences
from regretlab.report.ranking import LEAST_OVERLAP, Ranking
from regretlab.report.reward_level import Start
from regretlab.report.traffic import Traffic, recent_weights
from regretlab.report.vocabulary import Vocabulary
from regretlab.stats.fading import GROWN, KEPT, Stretch, lasts, steady_sign, still_holding
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.once import Once

SAME_SEGMENTS = 0.9  # the overlap of two mixes
BY_SEGMENT = "regret_by_segment_window"
UNLIKE = 0.75  # of a 95% interval's width, which is three standard errors
SINCE_TURN = "policy_since_turn"
LAST_QUARTER = "in the last quarter of the log"
RHYTHM = "It was so at the same times before, so that is taken for a rhythm and not for a change."
CUT_SHORT = "That comes of the last day, which has far fewer rounds and may be unlike a whole one."


@dataclass(frozen=True)
class LateLead:
    """A lead, or a loss, in a late stretch that contradicts the whole log's."""

    lead: Lead
    row: Row
    since: Start
    remains: int  # 1 if it has only shrunk or grown, 0 if it is unclear, and -1 if it has turned
    needs_last_day: bool  # which is cut short, and a morning may be unlike a day

    @property
    def sentence(self) -> str:
        when = capital(self.row["when"])
        size = f"{self.lead.more} (95% interval {self.lead.interval})"
        return sentences(f"{when} it is {size}.", CUT_SHORT * self.needs_last_day)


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
        self.in_segments = cache(self._compared)
        self.daily = Daily(db, traffic)
        self._swinging = Once()  # each segment asks it of the whole
        self._last_quarter, self._last_period = last_quarter, last_period

    def faded(self, judge: Ranking, row: Row, first: str) -> LateLead | None:
        """For the policy `first` of a row of `comparisons`."""
        return self._beyond(KEPT, judge, row, first, self._late_rows(judge, row))

    def changed(self, judge: Ranking, row: Row, first: str) -> LateLead | None:
        """Faded, or else grown."""
        if faded := self.faded(judge, row, first):
            return faded
        telling = self._whole_weeks(self._late_rows(judge, row))
        return self._beyond(GROWN, judge, row, first, telling)

    def _whole_weeks(self, late_rows: Sequence[Row]) -> list[Row]:
        """Those of a week or more, and any since a turn. A good weekend must not pass for growth,
        and is known to be no turn only once another has gone before."""
        is_part = self._traffic.part_of_a_week
        rows = late_rows if self._traffic.weeks[1:] else []
        return [r for r in rows if r["dimension"] == SINCE_TURN or not is_part(r["first_window"])]

    def _late_rows(self, judge: Ranking, row: Row) -> list[Row]:
        rows, turn = self._stretches.get(_key(row), []), self.after_turn(row)
        return [one for one in rows if not (turn and _blurs(judge, one, turn))]

    def _beyond(
        self, limit: float, judge: Ranking, row: Row, first: str, late_rows: Sequence[Row]
    ) -> LateLead | None:
        if not (late_rows and (whole := judge.lead(row, first))):
            return None
        found = [(row, whole)] + [
            (late, lead)
            for late in late_rows
            if late["overlap"] >= LEAST_OVERLAP and (lead := judge.lead(late, first))
        ]
        rows, leads = zip(*found, strict=True)
        sizes = zip(map(_rounds, rows), on_one_scale(*leads), strict=True)
        stretches = [Stretch(rounds, *astuple(interval)) for rounds, interval in sizes]
        late, lead = found[at := still_holding(stretches, limit)]
        if late is row or (row["segment"] is None and self._is_by_weekday(judge, row, late)):
            return None
        if self.is_by_rhythm(judge, row, late):
            others = [one for one in late_rows if one is not late]
            return self._beyond(limit, judge, row, first, others)
        is_turn = late["dimension"] == SINCE_TURN
        if limit > 1 and not is_turn:
            growth = lead.per_round.value * (1 - stretches[0].value / stretches[at].value)
            by_window = self.daily.leads(_sides(judge, late, first))
            week = len(self._traffic.weeks[0])
            if not lasts(*by_window, late["first_window"], week, growth):
                return None
        since = self._start(late["first_window"])
        is_cut = not is_turn and self.daily.needs_last_day(*_end(judge, row, late))
        return LateLead(lead, late, since, lead.sign * whole.sign, is_cut)

    def swings(self, judge: Ranking, row: Row) -> bool:
        """Whether today's verdict may be only that of the days that it met. It is not, if the lead
        has changed and either figure is beyond that."""
        return self._swinging((judge, _key(row)), lambda: self._swings(judge, row))

    def _swings(self, judge: Ranking, row: Row) -> bool:
        if (ended := self.ended(judge, row, row["a"])) and ended.needs_last_day:
            return True
        if not (self.follows(row) and self.swings_in(judge, self.verdict(judge, row))):
            return False
        late = self.changed(judge, row, row["a"])
        return not (late and late.remains > 0) or self.swings_in(judge, late.row)

    def swings_in(self, judge: Ranking, row: Row) -> bool:
        """The same, for one settled comparison, late or not."""
        order, turn = judge.decide(row), self.after_turn(row)
        if not (order and self.follows(row)) or (turn and judge.decide(turn) == order):
            return False
        lead, stretch = judge.lead(row, row["a"]), slice(row.get("first_window"), None)
        assert lead
        sides = _sides(judge, row, row["a"])
        return self.daily.could_make(lead.per_round, sides, stretch) or (
            stretch.start is None and self.daily.is_by_surplus(lead.per_round.value, sides)
        )

    def is_by_rhythm(self, judge: Ranking, row: Row, late: Row) -> bool:
        """Whether the late comparison differs from the whole log's by its hours or weekdays."""
        if late["dimension"] == SINCE_TURN:  # finding a turn has ruled that out
            return False
        return self.daily.ends_by_rhythm(*_end(judge, row, late))

    def _is_by_weekday(self, judge: Ranking, row: Row, late: Row) -> bool:
        """Part of a week met other segments, as a weekend does, and within each the lead held."""
        if not (days := self._traffic.part_of_a_week(late["first_window"])):
            return False
        parts = self.segments.items()
        then = {name: sum(one["weights"].get(day, 0) for day in days) for name, one in parts}
        if not parts or self.is_usual_mix(then, self.segments):
            return False
        rows = self.in_segments(row["a"], row["b"])
        is_known = any(map(self.follows, rows.values()))
        return is_known and not any(self.changed(judge, one, row["a"]) for one in rows.values())

    def is_usual_mix(self, weights: Mapping[str, float], segments: Iterable[str]) -> bool:
        """Whether the weights are much like those segments' traffic over the whole log."""
        usual = {name: self.segments[name]["weight"] for name in segments}
        own, whole = sum(weights.values()) or 1, sum(usual.values())
        shared = sum(min(weights.get(name, 0) / own, one / whole) for name, one in usual.items())
        return bool(shared > SAME_SEGMENTS)

    def _compared(self, a: str, b: str) -> dict[str, Row]:
        rows = self._db.rows("report/segment_comparisons", policies=[a], rival=b)
        return {row["segment"]: row for row in rows}

    def ended(self, judge: Ranking, row: Row, first: str) -> LateLead | None:
        """Faded until it is unclear, or has turned."""
        faded = self.faded(judge, row, first)
        return faded if faded and faded.remains < 1 else None

    def has_ended(self, judge: Ranking, row: Row) -> bool:
        return bool(self.ended(judge, row, row["a"]))

    def latest(self, judge: Ranking) -> list[Row]:
        """The policies against each other in the last quarter, or since a turn that it blurs."""
        late = (self._late_rows(judge, row) for row in self._last_quarter)
        return [next((one for one in own if one["when"] == LAST_QUARTER), own[-1]) for own in late]

    def after_turn(self, row: Row) -> Row | None:
        """The same comparison since the lead took a turn, if the two still met like traffic."""
        own = (one for one in self._stretches.get(_key(row), ()) if one["dimension"] == SINCE_TURN)
        return next((one for one in own if one["overlap"] >= LEAST_OVERLAP), None)

    def settled_turn(self, judge: Ranking, row: Row) -> Row | None:
        """The late comparison, if it is settled and a longer one would hide it."""
        turn = self.after_turn(row) or self._after_a_draw(judge, row)
        if not (turn and judge.decide(turn)):
            return None
        longer = row, *self._stretches[_key(row)]
        return turn if any(_blurs(judge, one, turn) for one in longer) else None

    def turn_in_last_quarter(self, judge: Ranking, row: Row, first: str) -> tuple[str, bool] | None:
        """Since when the lead of `first` is unlike that quarter's, and whether it fell then."""
        turn, stretches = self.after_turn(row), self._stretches.get(_key(row), [])
        quarter = next((one for one in stretches if one["when"] == LAST_QUARTER), None)
        if not (turn and quarter and self._whole_weeks([turn]) and _blurs(judge, quarter, turn)):
            return None
        usual, since = filter(None, (judge.lead(one, first) for one in (quarter, turn)))
        leads, weights = self.daily.leads(_sides(judge, turn, first))
        before = leads[weights[: turn["first_window"]].nonzero()[0][-1]]
        late = since.per_round
        change = late.value - usual.per_round.value
        # A lift also falls when all rewards rise, and a partial mend is still below the quarter.
        if abs(change) <= UNLIKE * (late.high - late.low) or change * (late.value - before) <= 0:
            return None
        return None if self.swings(judge, row) else (turn["when"], change < 0)

    def _after_a_draw(self, judge: Ranking, row: Row) -> Row | None:
        """The latest stretch, if the whole log settles nothing and that is steady from day to day.
        So it is with a learner that has only just made up for its start."""
        late = self._whole_weeks(self._stretches.get(_key(row), []))
        if judge.decide(row) or not (late and (order := judge.decide(late[-1]))):
            return None
        by_window = self.daily.leads(_sides(judge, late[-1], order[0]))
        return late[-1] if steady_sign(*by_window, late[-1]["first_window"]) > 0 else None

    def verdict(self, judge: Ranking, row: Row) -> Row:
        """The comparison that says who is better today: the row itself, or a late one."""
        if ended := self.ended(judge, row, row["a"]):
            return ended.row
        turn = self.settled_turn(judge, row)
        return turn if turn and judge.decide(turn) != judge.decide(row) else row

    def follows(self, row: Row) -> bool:
        """Whether the same comparison was made in any late stretch."""
        return _key(row) in self._stretches

    def lead_today(self, judge: Ranking, row: Row, first: str, *, is_late: bool) -> Lead | None:
        """In a segment. It `is_late` if the lead over all has changed, which a small one may not
        show by itself."""
        if changed := self.changed(judge, row, first):
            return changed.lead
        late = self._late_rows(judge, row) if is_late else []
        verdict = self.verdict(judge, row)
        return judge.lead(late[-1] if late and verdict is row else verdict, first)

    def since_turn(self, judge: Ranking, row: Row, first: str) -> str:
        """A sentence on the lead of `first`, if it took a turn or seems to. μ may not see that."""
        doubt = ""
        if turn := self._doubted_turn(judge, row):
            lead, earns = logged_lead(turn, first), f"logged rewards have {named(first)} earning"
        elif turn := self.settled_turn(judge, row):
            lead, earns = judge.lead(turn, first), f"{named(first)} earns"
        elif turn := self._passed_over(judge, row):
            lead, earns, doubt = judge.lead(turn, first), f"{named(first)} earns", RHYTHM
        else:
            return ""
        assert lead
        size = f"{lead.more} (95% interval {lead.interval})"
        return sentences(f"{capital(turn['when'])}, {earns} {size}.", doubt)

    def _passed_over(self, judge: Ranking, row: Row) -> Row | None:
        """The latest stretch, if its hours or weekdays give it clearly another verdict."""
        late = next(reversed(self._late_rows(judge, row)), None)
        if not late or judge.decide(late) == judge.decide(row) or not _blurs(judge, row, late):
            return None
        return late if self.is_by_rhythm(judge, row, late) else None

    def is_doubted(self, judge: Ranking, row: Row) -> bool:
        """Whether logged rewards contradict μ, over the whole log or since a turn."""
        return judge.is_doubted(row) or bool(self._doubted_turn(judge, row))

    def _doubted_turn(self, judge: Ranking, row: Row) -> Row | None:
        """Once one policy has stopped, μ speaks of other days than the logged lead does."""
        if not ((turn := self.after_turn(row)) and judge.is_doubted(turn)):
            return None
        return None if self._traffic.stopped & {row["a"], row["b"]} else turn

    def still_loses(self, judge: Ranking, row: Row, loser: str) -> bool:
        """Whether the latest stretch shows that by itself."""
        late = self._late_rows(judge, row)
        return bool(late and (lead := judge.lead(late[-1], loser)) and lead.sign < 0)

    @cached_property
    def segments(self) -> dict[str, Row]:
        return recent_weights(self._db, self._traffic, BY_SEGMENT, "segment")

    def since(self, window_id: int) -> str:
        return f"from {self._words.start(self._start(window_id))} on"

    def _start(self, window_id: int) -> datetime | int:
        start: datetime | int = self._windows[window_id - 1]["window_start"]
        return start

    @cached_property
    def _stretches(self) -> dict[tuple[str, str, str | None], list[Row]]:
        """By policies and segment, their late comparisons, the longest first."""
        filled = [window for window, weight in self._traffic.totals.items() if weight]
        quarter = filled[-math.ceil(len(filled) / 4)]
        rows: list[Row] = [
            row | {"when": LAST_QUARTER, "first_window": quarter} for row in self._last_quarter
        ]
        if first := self._last_period:
            late = self._db.rows("report/late_comparisons", first=first)
            rows = [row | {"when": self.since(row["first_window"])} for row in late] + rows
        found: dict[tuple[str, str, str | None], list[Row]] = {}
        for row in sorted(rows, key=_rounds, reverse=True):
            found.setdefault(_key(row), []).append(row)
        return found


def _sides(judge: Ranking, row: Row, first: str) -> Sides:
    return Sides(first, rival_in(row, first), judge.uses_mu(row), row["segment"])


def _end(judge: Ranking, row: Row, late: Row) -> tuple[float, int, Sides]:
    """The rise of the lead a round from the whole log to the late stretch, its start, and whose."""
    whole, lead = (judge.lead(one, row["a"]) for one in (row, late))
    rise = lead.per_round.value - whole.per_round.value if whole and lead else 0
    return rise, late["first_window"], _sides(judge, late, row["a"])


def _key(comparison: Row) -> tuple[str, str, str | None]:
    return comparison["a"], comparison["b"], comparison["segment"]


def _blurs(judge: Ranking, row: Row, turn: Row) -> bool:
    """Whether it spans the turn, and is clearly unlike the rounds since. A small segment may have
    too few of those to replace it."""
    whole, late = (judge.lead(one, row["a"]) for one in (row, turn))
    if not (whole and late and _rounds(row) > _rounds(turn)):
        return False
    longer, since = on_one_scale(whole, late)
    return abs(longer.value - since.value) > UNLIKE * (since.high - since.low)


def _rounds(comparison: Row) -> float:
    return float(comparison["rounds_a"] + comparison["rounds_b"])
