"""What a published run found, as every part of the report needs it. Each is read on first use."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from regretlab.messages.bridges import is_holdout
from regretlab.report.amounts import Amounts
from regretlab.report.forecasts import Forecasts
from regretlab.report.late_regret import MENDED, LateRegret
from regretlab.report.lately import Lately
from regretlab.report.phrasing import traffic_marks
from regretlab.report.proofs import Proofs, gain_of
from regretlab.report.ranking import Ranking
from regretlab.report.reward_level import RewardLevel
from regretlab.report.side_effects import with_late_harms
from regretlab.report.traffic import Traffic, weights_of
from regretlab.report.vocabulary import Vocabulary
from regretlab.stats.sequences import is_settled, standard_error
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.published import PublishedRun

MOST_ROWS = 12
MOST_GAINS = 40
MOST_RULES = 200
MOST_RUNS = 60
MOST_ADVISED = 50  # contexts
MOST_COMPARED_BY_PERIOD = 12
FAIR_CHANCE = 0.1
MOST_DRAWN = 8  # as many lines as can be told apart


class Results:
    def __init__(self, db: Database, facts: Row) -> None:
        self.db, self.facts = db, facts
        self.words = Vocabulary(facts)
        self.estimated = facts["comparator"] == "estimated_oracle"
        self.from_scores = facts["comparator"] == "logged_scores"
        self.control: str | None = self.words.settings.get("control")
        sources = "available", "catalogue", "scores", "slate"
        self.has_offers = any(map(self.words.settings.get, sources))

    def rows_if(self, table: str, query: str, /, **values: object) -> list[Row]:
        """The rows of a query, or none where the run has no such table, as older runs may not."""
        return self.db.rows(query, **values) if self.db.scope.has(table) else []

    def table(self, name: str, by: str | None = None) -> list[Row]:
        """All of a small table, in its own order or `by` a column."""
        rows = self.db.rows(name)
        return sorted(rows, key=itemgetter(by)) if by else rows

    @cached_property
    def checks(self) -> list[Row]:
        return self.table("checks")

    @cached_property
    def statuses(self) -> dict[str, str]:
        return {check["name"]: check["status"] for check in self.checks}

    @cached_property
    def windows(self) -> list[Row]:
        return self.table("windows", by="window_id")

    @cached_property
    def runs(self) -> list[Row]:
        """The latest of this output folder, oldest first."""
        return self.rows_if("history", "report/history", most=MOST_RUNS)

    @cached_property
    def periods(self) -> list[Row]:
        return self.db.rows("report/periods")

    @cached_property
    def levels(self) -> list[Row]:
        """The level that all rewards share, in each window that has one."""
        rows = self.table("reward_levels", by="window_id")
        return [row for row in rows if row["level"] is not None]

    @cached_property
    def outages(self) -> list[list[Row]]:
        """Each is the levels of consecutive windows in which rewards collapsed."""
        stretches = groupby(self.levels, lambda row: row["status"] == "collapse")
        return [list(rows) for collapsed, rows in stretches if collapsed]

    @cached_property
    def incidents(self) -> list[Row]:
        is_stated = self.words.settings.get("incident")
        return self.table("incidents", by="starts_at") if is_stated else []

    @cached_property
    def versions(self) -> list[Row]:
        """Of a supplied μ table. Those of an estimated one would repeat the periods."""
        return [] if self.estimated or self.from_scores else self.db.rows("report/versions")

    @property
    def compares_periods(self) -> bool:
        """Whether the run has a verdict on its policies' mixes in each recent period."""
        return self.db.scope.has("recent_periods") and len(self.policies) <= MOST_COMPARED_BY_PERIOD

    @cached_property
    def reward_accounting(self) -> list[Row]:
        return self.table("reward_accounting") if self.words.settings.get("rewards") else []

    @cached_property
    def reward_delays(self) -> list[Row]:
        rows = self.table("reward_delays", by="delay_seconds")
        return [row for row in rows if row["share"] is not None]

    @cached_property
    def sizes(self) -> Row:
        return self.db.row("report/sizes")

    @cached_property
    def hidden_context(self) -> list[Row]:
        return self.table("hidden_context", by="policy")

    @property
    def distorted(self) -> bool:
        """Whether a policy chose by something that the context leaves out."""
        return any(row["distorts"] for row in self.hidden_context)

    @property
    def trusts_mu(self) -> bool:
        """Whether μ may rank policies: it was supplied as a table, and nothing contradicts it."""
        supplied = not (self.estimated or self.from_scores)
        return supplied and not self.distorted and self.statuses.get("oracle_fit") != "warned"

    @cached_property
    def identified(self) -> list[str]:
        """The policies whose gaps may be shown and advised by."""
        if self.distorted:
            return []
        return [row["policy"] for row in self.policies if row["identified"]]

    @property
    def misled(self) -> bool:
        """Whether wrong propensities suggest that an estimated μ misses something."""
        return self.estimated and any(map(self.proofs.failed, self.identified))

    @cached_property
    def comparisons(self) -> list[Row]:
        """Of policies: over the whole log, and in the latest windows."""
        return self.db.rows("report/policy_comparisons")

    @cached_property
    def ranking(self) -> Ranking:
        policies = {row["policy"]: row for row in self.db.rows("report/policies")}
        return Ranking(policies, self._whole("policy"), by_mu=self.trusts_mu)

    @cached_property
    def recent_ranking(self) -> Ranking:
        return Ranking(
            self.ranking.policies, self.lately.latest(self.ranking), by_mu=self.trusts_mu
        )

    @cached_property
    def lately(self) -> Lately:
        period = next((row["first_window"] for row in self.recent_periods), None)
        late = self._whole("policy_recent")
        return Lately(self.db, self.words, self.windows, self.traffic, late, period)

    @cached_property
    def forecasts(self) -> Forecasts:
        return Forecasts(self.db, self.traffic, self.lately)

    @cached_property
    def late_regret(self) -> LateRegret:
        return LateRegret(self.db, self.traffic, self.lately)

    @cached_property
    def traffic(self) -> Traffic:
        weights = {name: weights_of(row) for name, row in self.ranking.policies.items()}
        return Traffic(weights, self.windows, self.incidents, self.facts["clock"] != "file_order")

    @cached_property
    def recent_periods(self) -> list[Row]:
        """The last first."""
        rows = self.rows_if("recent_periods", "recent_periods")
        return sorted(rows, key=itemgetter("first_window"), reverse=True)

    @cached_property
    def policies(self) -> list[Row]:
        """Best first, each with the `mark` on its traffic, if any."""
        ranking, marks = self.ranking, traffic_marks(self.ranking.comparisons)
        return [ranking.policies[name] | {"mark": marks.get(name)} for name in ranking.order]

    @cached_property
    def baseline(self) -> str | None:
        """What lifts are stated over: the control, or else the runner-up."""
        order = self.ranking.order
        return None if self.ranking.against_rest or not order[1:] else self.control or order[1]

    @cached_property
    def changeable(self) -> list[str]:
        """All but the control, the best first. Holdouts and those that have stopped come last."""
        order = self.ranking.order
        others = [name for name in order if name != self.control] or order
        return sorted(others, key=lambda name: (is_holdout(name), self.has_stopped(name)))

    @cached_property
    def running(self) -> list[str]:
        """Those of them that still have traffic to change, which a holdout's is not."""
        return [name for name in self.live(self.changeable) if not is_holdout(name)]

    @cached_property
    def advised(self) -> list[str]:
        """Those that run, or else the control or holdout that has taken their traffic."""
        return self.running or self.live(self.ranking.order)

    @property
    def is_weighted(self) -> bool:
        return any(row["weight"] != row["rounds"] for row in self.policies)

    def has_stopped(self, policy: str) -> bool:
        return policy in self.traffic.stopped

    def live(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.has_stopped(name)]

    @cached_property
    def drawn(self) -> list[str]:
        """The policies that charts show: the first few, and the last."""
        order = self.ranking.order
        return order if len(order) <= MOST_DRAWN else [*order[: MOST_DRAWN - 1], order[-1]]

    @cached_property
    def whole_log(self) -> Row:
        """All policies together."""
        totals = ("weight", "regret", "total_reward")
        return {name: sum(row[name] for row in self.policies) for name in totals} | {"policy": None}

    @cached_property
    def amounts(self) -> Amounts:
        levels = self.levels if self.amounts_follow_the_level else []
        return Amounts(self.words, self.traffic, RewardLevel(levels, self.periods, self.traffic))

    @property
    def amounts_follow_the_level(self) -> bool:
        """Not if actions moved against each other, or if rewards do not start at 0."""
        kinds = {period["kind"] for period in self.periods}
        return self.facts["reward_low"] == 0 and "standing" not in kinds

    @cached_property
    def costly_contexts(self) -> list[Row]:
        """With their gaps, which are not fixed where offers vary."""
        if not self.identified or self.has_offers:
            return []
        return self.db.rows("report/costly_contexts", policies=self.identified, most=MOST_ADVISED)

    @cached_property
    def switches(self) -> list[Row]:
        """What μ advises, the costliest first: in a `context`, play one of `best` and not `action`.

        A model's own scores prove no gain, and a best item cannot fill every position of a slate.
        """
        if not self.identified or self.from_scores or self.words.choice == "slate" or self.misled:
            return []
        if not (live := self.live(self.identified)):
            return []
        if self.has_offers:
            rows = self.db.rows("report/best_switches", policies=self.identified, most=MOST_ADVISED)
        else:
            rows = [switch for row in self.costly_contexts if (switch := _switch(row))]
        return self.late_regret.by_remaining_cost(rows, self.identified, live)

    @property
    def advises_by_proof(self) -> bool:
        """μ says nothing of other metrics, so where there are some, a measured change leads."""
        by_mu = self.trusts_mu and self.switches and not self.proofs.effects
        by_mu = by_mu and self.switches[0]["remains"] >= MENDED
        return bool(self.proofs.best and not by_mu)

    @cached_property
    def positions(self) -> list[Row]:
        """Of slates, for the policies whose regret may be shown."""
        rows = self.table("regret_by_position") if self.words.choice == "slate" else []
        return [row for row in rows if row["policy"] in self.identified]

    def order_share(self, policy: str) -> float | None:
        """Of a policy's regret, the share that comes from the order of its slates."""
        own = [row for row in self.positions if row["policy"] == policy]
        if (regret := sum(row["regret"] for row in own)) <= 0:
            return None
        return float(min(max(sum(row["order_regret"] for row in own) / regret, 0), 1))

    @cached_property
    def other_comparators(self) -> list[Row]:
        return self.db.rows("report/other_comparators", policies=self.drawn)

    @cached_property
    def headroom(self) -> list[Row]:
        """Best policy first."""
        found = self.rows_if("headroom_by_policy", "headroom_by_policy")
        rows = {row["policy"]: row for row in found}
        return [rows[name] for name in self.ranking.order if name in rows]

    @cached_property
    def segment_headroom(self) -> list[Row]:
        """The largest proven gains, and every segment of the proofs' subject."""
        if not (self.headroom and self.sizes["segments"] > 1):
            return []
        return self.db.rows("report/segment_headroom", most=MOST_GAINS, subject=self.proofs.subject)

    @cached_property
    def rules_lose_in(self) -> list[str]:
        """The segments in which the rules' loss to the proofs' subject is settled."""
        rows = [row for row in self.segment_headroom if row["policy"] == self.proofs.subject]

        def loses(row: Row) -> bool:
            error = standard_error(row["gain_low"], row["gain_high"])
            level = abs(row["logged_value"])
            return row["gain_high"] < 0 and bool(is_settled(row["gain"], error, level, len(rows)))

        losing = sorted(row["segment"] for row in rows if gain_of(row) and loses(row))
        return [self.words.segment(segment) for segment in losing]

    @cached_property
    def proofs(self) -> Proofs:
        is_audited = self.statuses.get("propensity_fit", "skipped") != "skipped"
        audits = self.db.rows("report/audited") if is_audited else []
        effects = []
        if self.words.settings.get("metric"):
            late = self.rows_if("late_metric_effects", "late_metric_effects")
            effects = with_late_harms(self.table("metric_effects"), late)
        return Proofs(self.advised, self._candidates(), audits, effects)

    def _candidates(self) -> list[Row]:
        """A run from before there were others has only the rules."""
        return (self.headroom and self.table("policy_candidates")) or [
            row | {"candidate": "rules", "at_least": row["gain_low"], "measured_from": None}
            for row in self.headroom
        ]

    @cached_property
    def rules(self) -> list[Row]:
        """The first of the suggested rules, those that win most for the proofs' subject first."""
        values = {"policy": self.proofs.subject, "most": MOST_RULES}
        return self.rows_if("suggested_policy", "report/rules", **values) if self.headroom else []

    def _whole(self, dimension: str) -> list[Row]:
        return [row for row in self.comparisons if row["dimension"] == dimension]


def _switch(context: Row) -> Row | None:
    """An estimate charges only the actions that it sets clearly below the best, and favours any
    that has a fair chance of being the best."""
    live = [one for one in context["actions"] if not one["gone"]]
    open_ones = [one for one in live if one["may_be_best"]]
    charged = [one for one in context["actions"] if one["regret"] and one not in open_ones]
    if not context["regret"] or (open_ones and not charged):
        return None
    likely = [one["action"] for one in open_ones if one["chance_best"] >= FAIR_CHANCE]
    culprit: Row = next((one for one in charged if one["gap_now"] and not one["gone"]), {})
    return context | {
        "best": list(dict.fromkeys(context["best"] + likely)),
        "action": culprit.get("action"),
        "mostly_under": culprit.get("mostly_under"),
        "gone": [one["action"] for one in context["actions"] if one["gone"]],
    }


@contextmanager
def read_results(run: PublishedRun) -> Iterator[Results]:
    with run.connect() as db:
        yield Results(db, run.facts)
