"""How much of the whole log's regret remains in its last rounds, in all and by context."""

from collections.abc import Sequence

from regretlab.messages.wording import capital, figure, percent
from regretlab.report.daily import Sides
from regretlab.report.lately import Lately
from regretlab.report.traffic import Traffic, recent_weights
from regretlab.stats.fading import GROWN, KEPT
from regretlab.warehouse.database import Database, Row

FEWEST_ROUNDS, LATE_ROUNDS = 100, 5_000
MENDED = 0.5  # the most that remains of a context's regret, once its policy has been put right


class LateRegret:
    def __init__(self, db: Database, traffic: Traffic, lately: Lately) -> None:
        self._db, self._traffic, self._lately = db, traffic, lately

    def change(self, policies: Sequence[str], live: Sequence[str]) -> tuple[str, str]:
        """Whether it is less or more than over the whole log, and a sentence; or else nothing."""
        late = next(iter(self._regrets(policies, live)), None)
        if not late or KEPT <= (remains := _remains(late)) <= GROWN:
            return "", ""
        per_round = late["late_regret"] / late["late_weight"]
        fall = late["regret"] / late["weight"] - per_round
        earnings = (Sides(name, None, by_mu=True) for name in policies)
        if self._lately.daily.ends_by_rhythm(fall, late["late_from"], *earnings):
            return "", ""
        size = f"{figure(per_round)} a round"
        if late["late_reward"] > 0:
            size = percent(late["late_regret"] / late["late_reward"])
        when = capital(self._lately.since(late["late_from"]))
        return "less" if remains < 1 else "more", f"{when} it was {size}."

    def by_remaining_cost(
        self, switches: Sequence[Row], policies: Sequence[str], live: Sequence[str]
    ) -> list[Row]:
        """Each with the share of its context's regret that `remains`."""
        contexts = [row["context"] for row in switches]
        late = self._regrets(policies, live, contexts) if contexts else []
        remains = {row["context"]: _remains(row) for row in late}
        rows: list[Row] = [row | {"remains": remains.get(row["context"], 1.0)} for row in switches]
        parts = {}
        if late and self._traffic.knows_a_week:
            only = {"policy": policies, "context": contexts}
            parts = recent_weights(self._db, self._traffic, "labelled_strata", "context", **only)

        def cost(row: Row) -> float:
            growth = self._traffic.growth(parts[row["context"]]) if parts else 1
            growth = 1 if KEPT <= growth <= GROWN else growth
            return float(row["regret_share"] * min(row["remains"], KEPT) * growth)

        return sorted(rows, key=cost, reverse=True)

    def _regrets(
        self, policies: Sequence[str], live: Sequence[str], contexts: Sequence[str] = ()
    ) -> list[Row]:
        """The late rounds are those of the `live` policies alone."""
        if not (live and len(self._traffic.totals) > 1):
            return []
        values = {"policies": policies, "live": live, "contexts": contexts, "rounds": LATE_ROUNDS}
        since = self._traffic.last_whole
        if self._traffic.may_move:  # they may take turns
            since = min(since, *(max(self._traffic.policies[name]) for name in live))
        return self._db.rows("report/late_regret", since=since, **values)


def _remains(row: Row) -> float:
    """The late regret over the whole log's, or 1 where too few rounds are late to tell.

    Each is a share of the best actions' reward if that is positive, since a slow day lowers both.
    """
    if (row["late_rounds"] or 0) < FEWEST_ROUNDS or row["regret"] <= 0:
        return 1.0
    base = "best" if min(row["best"], row["late_best"]) > 0 else "weight"
    return float(row["late_regret"] / row[f"late_{base}"] / (row["regret"] / row[base]))
