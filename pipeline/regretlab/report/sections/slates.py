"""For slates: whether regret comes from the items or from their order, and in which position."""

from regretlab.messages.wording import percent
from regretlab.report.document import Cell, Paragraph, Section, Table, TableRow, number, the_rest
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
    effects = {row["position"]: row for row in results.table("position_effects")}
    rows = [_row(row, effects[row["position"]]) for row in found[:MOST_ROWS]]
    table = Table(
        "positions",
        ["Policy", "Position", "Regret", "Wrong items", "Wrong order", "Effect of the position"],
        rows,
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


def _row(row: Row, effect: Row) -> TableRow:
    low, high = effect["effect_low"], effect["effect_high"]
    return TableRow(
        [
            Cell(label(row["policy"])),
            Cell(str(row["position"]), row["position"]),
            *(number(row[name]) for name in ("regret", "item_regret", "order_regret")),
            number(effect["effect"], f"{low:.2f} to {high:.2f}" if low != high else ""),
        ]
    )
