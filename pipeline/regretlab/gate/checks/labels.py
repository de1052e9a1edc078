"""Checks on the labels of contexts, actions, policies and segments."""

import polars as pl

from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.messages.wording import counted, listed, percent
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row

LABELS_NAMED = 3
MANY_LABELS = 100
MOST_UNBOUNDED = 0.5  # the share of labels that are measurements, or of rounds in rare labels


@check(105, needs="rows", reads=["gate/doubtful_labels"])
def labels(db: Database, settings: Settings) -> Finding:
    """Warns of labels that differ only in capitals, or look like an exported NULL."""
    doubtful = db.frame("gate/doubtful_labels")
    twins, nulls = doubtful.filter(~pl.col("is_null")), doubtful.filter("is_null")
    problems = [
        f"The {role} labels {listed(spellings)} differ only in capitals, and count apart."
        for role, spellings in twins.head(LABELS_NAMED).select("role", "spellings").rows()
    ]
    if len(twins) > LABELS_NAMED:
        problems.append(f"So do {len(twins) - LABELS_NAMED:,} more sets of labels.")
    if problems:
        problems.append("If they are the same, use lower(column) under [derive] in a config file.")
    if roles := " and ".join(nulls["role"].unique(maintain_order=True)):
        problems.append(
            f"\\N counts as a label of {roles}, but Hive, MySQL and PostgreSQL write it for NULL."
            "\nIf it is, use nullif(column, '\\N') under [derive], or leave those rows out with"
            " `where`."
        )
    rule, blocking = rules.row_count(high=0), blocks("labels", settings)
    none = Expectation("doubtful_labels", doubtful, rule, blocking, "\n".join(problems))
    return Finding("labels", "No labels differ only in capitals, and none is \\N.", [none])


@check(110, needs="rows", reads=["gate/label_spread"])
def finite_sets(db: Database, settings: Settings) -> Finding:
    """Warns if the context or the action looks like a measurement or an id.

    The sign is 100 or more values, most of which have many decimals, or which seldom recur. Pass
    measurements as `--feature`.
    """
    shares = (pl.col("measured") / pl.col("labels"), pl.col("rare_rounds") / pl.col("rounds"))
    frame = db.frame("gate/label_spread").with_columns(
        unbounded_share=pl.when(pl.col("labels") >= MANY_LABELS).then(pl.max_horizontal(shares))
    )
    spreads = frame.to_dicts()
    signs = [
        _sign(spread) for spread in spreads if (spread["unbounded_share"] or 0) > MOST_UNBOUNDED
    ]
    problem = " ".join(signs) + (
        "\nRegret needs contexts and actions that recur. Bin a measurement under [derive] in a"
        " config file, and pass a user id as --unit."
    )
    bounded = rules.each_between("unbounded_share", high=MOST_UNBOUNDED)
    severe = blocks("finite_sets", settings)
    expectation = Expectation("unbounded_sets", frame, bounded, severe, problem)
    sizes = " and ".join(counted(spread["labels"], spread["label"]) for spread in spreads)
    rare = max(spread["rare_rounds"] for spread in spreads)
    return Finding("finite_sets", f"The log has {sizes}.", [expectation], rare)


def _sign(spread: Row) -> str:
    labels = counted(spread["labels"], spread["label"])
    if spread["measured"] > MOST_UNBOUNDED * spread["labels"]:
        return f"The {labels} look continuous: most are numbers with many decimals."
    share = percent(spread["rare_rounds"] / spread["rounds"])
    return f"The {labels} look like ids: {share} of rounds are in one seen at most twice."
