"""Adds what was learned to the log as columns, so that the scan needs to know nothing of it."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from regretlab.domain.learned import EASE_COLUMN, Bins, Learned
from regretlab.domain.log import Column, Derivation, Layout, Log
from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.templates import literal

CONTEXT_COLUMN = "learned_context"
NO_RULE = "no rule holds"
_RULE_COLUMN = "regretlab_rule"
_IDS_A_FEATURE = 100

logger = logging.getLogger(__name__)


@step(makes={"audited_bins": "temp", "feature_bins": "temp"})
def tested_bins(db: Database, settings: Settings, learned: Learned) -> list[Bins]:
    """Context columns may be learned from, but the verdict tests them already.

    A feature that foretells the action is audited, and left out of everything else.
    """
    named = set(map(fold, settings.feature))
    tested = [bins for bins in learned.bins if fold(bins.feature) in named]
    for bins in tested:
        if len(bins.labels) <= 2:  # any value, and none
            logger.warning(
                "The feature %s is constant or seldom repeats in the earlier rounds, so its values"
                " teach nothing.",
                quoted(bins.feature),
            )
    rows = [
        {"bin_id": index * _IDS_A_FEATURE + place, "feature": bins.feature, "bin": label}
        for index, bins in enumerate(tested)
        for place, label in enumerate(bins.labels)
    ]
    columns = {"bin_id": pa.int32(), "feature": pa.string(), "bin": pa.string()}
    leaks = {leak.feature for leak in learned.leaks if leak.left_out}
    db.store_rows("audited_bins", rows, columns)
    db.store_rows("feature_bins", (row for row in rows if row["feature"] not in leaks), columns)
    return tested


@step()
def measured_log(settings: Settings, timed_log: Log, metrics_in_rewards: set[str]) -> Log:
    """Under --rewards either table may hold a metric, so only now is it known that one does."""
    for name, key in settings.metric_keys.items() if timed_log.filled else ():
        if key not in timed_log.other_columns and name not in metrics_in_rewards:
            raise InputError(
                f"Neither the log nor the rewards have a column {quoted(name)}. Name the column of"
                " an outcome with --metric."
            )
    return timed_log


@step()
def log(settings: Settings, measured_log: Log, learned: Learned, tested_bins: list[Bins]) -> Log:
    """The log as it is scanned. A μ table or a reference mix lists contexts, which must stay."""
    if not settings.feature:
        return measured_log
    rules = learned.rules
    tests = " ".join(f"WHEN {rule.sql} THEN {index}" for index, rule in enumerate(rules))
    columns = [
        ("rule", _RULE_COLUMN, "INTEGER", f"CASE {tests} ELSE {len(rules)} END"),
        (None, EASE_COLUMN, "INTEGER", learned.ease),
        ("level", "regretlab_level", "INTEGER", learned.level),
    ]
    columns += [
        (f"bin_{n}", f"regretlab_bin_{n}", "INTEGER", f"{n * _IDS_A_FEATURE} + {bins.sql}")
        for n, bins in enumerate(tested_bins)
    ]
    context = measured_log.context
    if not settings.oracle and not settings.mix:
        names = " ".join(
            f"WHEN {_RULE_COLUMN} = {index} THEN {literal(rule.name)}"
            for index, rule in enumerate(rules)
        )
        naming = f"CASE {names} ELSE {literal(NO_RULE)} END"
        columns.append((f"context_{len(context)}", "regretlab_context", "VARCHAR", naming))
        context += (CONTEXT_COLUMN,)
    return replace(_with_columns(measured_log, columns), context=context)


def _with_columns(log: Log, columns: Sequence[tuple[str | None, str, str, str]]) -> Log:
    """In place of the raw features. Each column has a role or None, a name, a type and its SQL."""

    def extended(layout: Layout) -> Layout:
        kept = [one for one in layout.roles if not one[0].startswith("feature_")]
        roles = [(role, Column(name, kind)) for role, name, kind, _ in columns if role]
        derived = [Derivation(name, sql, replaces=False) for _, name, _, sql in columns]
        return replace(layout, derived=(*layout.derived, *derived), roles=(*kept, *roles))

    return log.with_layouts(extended)
