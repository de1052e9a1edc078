"""Whether contexts and actions recur, as regret needs them to."""

import polars as pl

from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.messages.wording import counted, percent
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row

MANY_LABELS = 100
MOST = 0.5


@check(110, needs="rows", reads=["gate/label_spread"])
def finite_sets(db: Database, settings: Settings) -> Finding:
    shares = (pl.col("measured") / pl.col("labels"), pl.col("rare_rounds") / pl.col("rounds"))
    frame = db.frame("gate/label_spread").with_columns(
        unbounded_share=pl.when(pl.col("labels") >= MANY_LABELS).then(pl.max_horizontal(shares))
    )
    spreads = frame.to_dicts()
    signs = [_sign(spread) for spread in spreads if (spread["unbounded_share"] or 0) > MOST]
    problem = " ".join(signs) + (
        "\nRegret needs contexts and actions that recur. Bin a measurement under [derive] in a"
        " config file, and pass a user id as --unit."
    )
    bounded = rules.each_between("unbounded_share", high=MOST)
    severe = blocks("finite_sets", settings)
    expectation = Expectation("unbounded_sets", frame, bounded, severe, problem)
    sizes = " and ".join(counted(spread["labels"], spread["label"]) for spread in spreads)
    rare = max(spread["rare_rounds"] for spread in spreads)
    return Finding("finite_sets", f"The log has {sizes}.", [expectation], rare)


def _sign(spread: Row) -> str:
    labels = counted(spread["labels"], spread["label"])
    if spread["measured"] > MOST * spread["labels"]:
        return f"The {labels} look continuous: most are numbers with many decimals."
    share = percent(spread["rare_rounds"] / spread["rounds"])
    return f"The {labels} look like ids: {share} of rounds are in one seen at most twice."
