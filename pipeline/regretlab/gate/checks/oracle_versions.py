"""Whether each version of the μ table was in force at some time in the log."""

import polars as pl

from regretlab.domain.log import Log, Span
from regretlab.domain.timeline import Timeline
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding
from regretlab.messages.wording import counted, listed
from regretlab.warehouse.database import Database


@check(25, reads=["supplied_versions"])
def oracle_versions(db: Database, timed_log: Log, timeline: Timeline) -> Finding | None:
    """By the whole log, so that --since and --until do not make a version look unused."""
    span = Span.covering(file.span for file in timed_log.files if file.span)
    versions = db.frame("supplied_versions").sort("valid_from")
    if len(versions) < 2 or span.first is None or span.last is None:
        return None
    start, end = pl.col("valid_from"), pl.col("valid_from").shift(-1)
    unused = versions.filter((start > span.last) | (end <= span.first))
    problem = (
        f"{len(unused):,} of the {len(versions):,} μ versions never came into force: from"
        f" {listed(map(timeline.describe, unused['valid_from']))}. The log runs from"
        f" {timeline.describe(span.first)} to {timeline.describe(span.last)}.\n"
        "If they should apply, check valid_from, --timezone and --time-unit."
    )
    none = Expectation("never_in_force", unused, rules.row_count(high=0), False, problem)
    message = f"Each of the {counted(len(versions), 'μ version')} was in force during the log."
    return Finding("oracle_versions", message, [none])
