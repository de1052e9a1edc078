"""Where regret comes from: each policy's costliest plays, and the gaps behind them."""

from collections import Counter

from regretlab.messages.wording import percent
from regretlab.report.document import (
    Cell,
    Query,
    Section,
    Table,
    TableRow,
    count,
    number,
    table_of,
    the_rest,
)
from regretlab.report.phrasing import label, roughly
from regretlab.report.results import MOST_ROWS, Results
from regretlab.warehouse.database import Row

MOST_CHOICES = 3
MOST_POLICIES = 20
MOST_ACTIONS = 7


def costs(results: Results) -> Section | None:
    if not results.identified:
        return None
    tables = [table for table in (_choices(results), _gaps(results)) if table]
    return Section("costs", "Where regret comes from", tables) if tables else None


def _choices(results: Results) -> Table | None:
    policies = results.identified[:MOST_POLICIES]
    most = MOST_CHOICES * (3 if len(policies) == 1 else 1)
    found = results.db.rows(
        "report/costly_choices", policies=policies, most=most, has_offers=results.has_offers
    )
    if not found:
        return None
    best = "Best" + " on offer" * results.has_offers + " by μ" * (not results.trusts_mu)
    columns = {
        "Policy": [Cell(label(row["policy"])) for row in found],
        "Context": [Cell(results.words.context(row["context"])) for row in found],
        "Played": [Cell(label(row["action"])) for row in found],
        best: [_best(row) for row in found],
        "Rounds": [count(row["weight"]) for row in found],
        "Gap": [number(row["gap"]) for row in found],
        "Regret": [number(row["regret"]) for row in found],
    }
    table = "work.better_offers" if results.has_offers else "regret_by_action WHERE regret > 0"
    sql = f"FROM {table} ORDER BY regret DESC"
    return table_of(
        "choices",
        columns,
        title="The costliest actions of each policy",
        note="The gap is what one play gives up against the best action.",
        rest=the_rest(len(found), found[0]["total"], "row", sql),
    )


def _best(row: Row) -> Cell:
    note = "the best now, though not then" if row["best_action"] == row["action"] else ""
    return Cell(label(row["best_action"]), note="has since gone" if row["best_has_gone"] else note)


def _gaps(results: Results) -> Table | None:
    contexts = results.costly_contexts[:MOST_ROWS]
    if not contexts:
        return None
    totals: Counter[str] = Counter()
    for one in (one for row in contexts for one in row["actions"]):
        totals[one["action"]] += one["regret"]
    actions = sorted(totals, key=lambda action: (-totals[action], action))[:MOST_ACTIONS]
    gaps = [{one["action"]: one["gap"] for one in row["actions"]} for row in contexts]
    deepest = max(own.get(action, 0) for own in gaps for action in actions) or 1
    rows = []
    for row, own in zip(contexts, gaps, strict=True):
        share = f"{percent(row['regret_share'])} of regret" if row["regret_share"] else ""
        best = "".join(f"best: {label(one)}" for one in row["best"][:1] if one not in actions)
        name = Cell(
            results.words.context(row["context"]), note="; ".join(filter(None, [share, best]))
        )
        rows.append(TableRow([name, *(_gap(own.get(action), deepest) for action in actions)]))
    gone = {one["action"] for row in contexts for one in row["actions"] if one["gone"]}
    whole = len(actions) == results.sizes["actions"] and len(rows) == results.sizes["contexts"]
    lead = "This shows the costliest contexts and actions. For all of them"
    return Table(
        "gaps",
        [
            results.words.heading("context"),
            *(label(one) + " (gone)" * (one in gone) for one in actions),
        ],
        rows,
        title="The gap of each action in each context",
        note="μ changed over time, and this is its latest version that tells the actions apart."
        * (len(results.periods if results.estimated else results.versions) > 1),
        rest=None if whole else Query(lead, "SELECT version, context, action, mu, gap FROM oracle"),
        grid=True,
    )


def _gap(gap: float | None, deepest: float) -> Cell:
    if gap is None:
        return Cell("–")
    return Cell(roughly(gap) if gap else "best", gap, shade=gap / deepest)
