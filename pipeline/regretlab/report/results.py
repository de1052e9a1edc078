"""What a published run found, as every part of the report needs it. Each is read on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from regretlab.report.phrasing import policy_mark
from regretlab.report.ranking import Ranking
from regretlab.report.vocabulary import Vocabulary
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.published import PublishedRun

MOST_ROWS = 12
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
        return self.db.rows(query, **values) if table in self._tables else []

    def table(self, name: str, by: str | None = None) -> list[Row]:
        """All of a small table, in its own order or `by` a column."""
        rows = self.db.rows(name)
        return sorted(rows, key=itemgetter(by)) if by else rows

    @cached_property
    def _tables(self) -> set[str]:
        return {row["name"] for row in self.db.rows("read/tables")}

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
        return self.table("incidents", by="starts_at")

    @cached_property
    def versions(self) -> list[Row]:
        """Of a supplied μ table. Those of an estimated one would repeat the periods."""
        return [] if self.estimated or self.from_scores else self.db.rows("report/versions")

    @property
    def compares_periods(self) -> bool:
        """Whether the run has a verdict on its policies' mixes in each recent period."""
        return "recent_periods" in self._tables and len(self.policies) <= MOST_COMPARED_BY_PERIOD

    @cached_property
    def reward_accounting(self) -> list[Row]:
        return self.table("reward_accounting")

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
        return Ranking(self.ranking.policies, self._whole("policy_recent"), by_mu=self.trusts_mu)

    @cached_property
    def policies(self) -> list[Row]:
        """Best first, each with the `mark` on its context mix."""
        ranking = self.ranking
        return [
            ranking.policies[name] | {"mark": policy_mark(name, ranking.comparisons)}
            for name in ranking.order
        ]

    @cached_property
    def drawn(self) -> list[str]:
        """The policies that charts show: the first few, and the last."""
        order = self.ranking.order
        return order if len(order) <= MOST_DRAWN else [*order[: MOST_DRAWN - 1], order[-1]]

    @cached_property
    def whole_log(self) -> Row:
        """All policies together, with the columns that Vocabulary.amount reads."""
        totals = ("weight", "regret", "total_reward")
        return {name: sum(row[name] for row in self.policies) for name in totals} | {
            "windows": len(self.windows),
            "starts_at": self.windows[0]["window_start"],
            "ends_at": self.windows[-1]["window_end"],
        }

    @cached_property
    def costly_contexts(self) -> list[Row]:
        """With their gaps, which are not fixed where offers vary."""
        if not self.identified or self.has_offers:
            return []
        return self.db.rows("report/costly_contexts", policies=self.identified, most=MOST_ROWS)

    @cached_property
    def clear_contexts(self) -> list[Row]:
        """The costly contexts to advise by. An estimate charges only the actions that it sets
        clearly below the best, and favours any that has a fair chance of being the best."""
        contexts = []
        for row in self.costly_contexts:
            open_ones = [one for one in row["actions"] if one["may_be_best"] and not one["gone"]]
            actions = [one for one in row["actions"] if one not in open_ones]
            likely = [one["action"] for one in open_ones if one["chance_best"] >= FAIR_CHANCE]
            if not open_ones or any(one["regret"] for one in actions):
                best = list(dict.fromkeys(row["best"] + likely))
                contexts.append(row | {"actions": actions, "best": best})
        return contexts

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
    def changes(self) -> list[Row]:
        """The suggested rules that gain for a policy whose gain is proven, largest first."""
        return self.rows_if("headroom_by_rule", "report/changes", most=MOST_ROWS)

    def _whole(self, dimension: str) -> list[Row]:
        return [row for row in self.comparisons if row["dimension"] == dimension]


@contextmanager
def read_results(run: PublishedRun) -> Iterator[Results]:
    with run.connect() as db:
        yield Results(db, run.facts)
