"""For slates: whether regret comes from the items or from their order, and in which position."""

from regretlab.messages.wording import percent
from regretlab.report.document import Cell, Paragraph, Section, number, table_of, the_rest
from regretlab.report.phrasing import label
from regretlab.report.results import Results
from regretlab.warehouse.database import Row

MOST_ROWS = 30
MOST_POLICIES = 5


def slates(results: Results) -> Section | None:
    if not (found := results.positions):
        return None
    shares = [_split(results, policy) for policy in results.identified[:MOST_POLICIES]]
    lead = (
        "Regret is measured against the best slate: distinct items on offer, in their best order."
    )
    rows = found[:MOST_ROWS]
    effects = {row["position"]: row for row in results.table("position_effects")}
    columns = {
        "Policy": [Cell(label(row["policy"])) for row in rows],
        "Position": [Cell(str(row["position"]), row["position"]) for row in rows],
        "Regret": [number(row["regret"]) for row in rows],
        "Wrong items": [number(row["item_regret"]) for row in rows],
        "Wrong order": [number(row["order_regret"]) for row in rows],
        "Effect of the position": [_effect(effects[row["position"]]) for row in rows],
    }
    table = table_of(
        "positions",
        columns,
        note="A position’s regret is negative if it often holds an item that belongs higher up. Its"
        " effect is what an item earns there, against the same item in the first position.",
        rest=the_rest(len(rows), len(found), "row", "FROM regret_by_position"),
    )
    return Section(
        "slates", "Items and their order", [Paragraph(lead, [*filter(None, shares)]), table]
    )


def _split(results: Results, policy: str) -> str | None:
    if (order := results.order_share(policy)) is None:
        return None
    return (
        f"Of the regret of {results.words.policy(policy)}, {percent(1 - order)} comes from showing"
        f" the wrong items, and {percent(order)} from their order."
    )


def _effect(row: Row) -> Cell:
    low, high = row["effect_low"], row["effect_high"]
    return number(row["effect"], f"{low:.2f} to {high:.2f}" if low != high else "")
