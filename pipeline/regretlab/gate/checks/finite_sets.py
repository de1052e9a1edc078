"""Whether contexts and actions recur, as regret needs them to."""

from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.messages.wording import counted, percent
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row

MANY_LABELS = 100


@check(110, needs="rows", reads=["gate/label_spread"])
def finite_sets(db: Database, settings: Settings) -> Finding:
    spreads = db.rows("gate/label_spread")
    signs = [sign for spread in spreads if (sign := _looks_unbounded(spread))]
    problem = " ".join(signs) + (
        "\nRegret needs contexts and actions that recur. Bin a measurement under [derive] in a"
        " config file, and pass a user id as --unit."
    )
    limit = Limit("unbounded_sets", len(signs), 0, blocks("finite_sets", settings), problem)
    sizes = " and ".join(counted(spread["labels"], spread["label"]) for spread in spreads)
    rare = max(spread["rare_rounds"] for spread in spreads)
    return Finding("finite_sets", f"The log has {sizes}.", [limit], rare)


def _looks_unbounded(spread: Row) -> str | None:
    labels = counted(spread["labels"], spread["label"])
    if spread["labels"] < MANY_LABELS:
        return None
    if 2 * spread["measured"] > spread["labels"]:
        return f"The {labels} look continuous: most are numbers with many decimals."
    if 2 * spread["rare_rounds"] > spread["rounds"]:
        share = percent(spread["rare_rounds"] / spread["rounds"])
        return f"The {labels} look like ids: {share} of rounds are in one seen at most twice."
    return None
