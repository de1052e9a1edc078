"""Whether labels look like one label spelled in two ways, or like a database's NULL."""

import polars as pl

from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.messages.wording import listed
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

LABELS_NAMED = 3


@check(105, needs="rows", reads=["gate/doubtful_labels"])
def labels(db: Database, settings: Settings) -> Finding:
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
