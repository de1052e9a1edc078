"""Adds what was learned to the log as columns, so that the scan needs to know nothing of it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from regretlab.domain.learned import EASE_COLUMN, Bins, Learned, Steps
from regretlab.domain.log import Column, Derivation, Layout, Log
from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.learning.features import steps_sql
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

CONTEXT_COLUMN = "learned_context"
NO_RULE = "no rule holds"
_RULE_COLUMN, _NAME_COLUMN = "regretlab_rule", "regretlab_context"
_IDS_A_FEATURE = 100

_Learned = tuple[str | None, str, str | Sequence[Steps]]  # a role, a name, and SQL or what it sums

logger = logging.getLogger(__name__)


@step(makes={"feature_bins": "temp"})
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
    leaks = {leak.feature for leak in learned.leaks if leak.left_out}
    rows = [
        {"bin_id": bin_id, "feature": bins.feature, "bin": label, "leaks": bins.feature in leaks}
        for index, bins in enumerate(tested)
        for bin_id, label in enumerate(bins.labels, index * _IDS_A_FEATURE)
    ]
    columns = {"bin_id": pa.int32(), "feature": pa.string(), "bin": pa.string()}
    db.store_rows("feature_bins", rows, columns | {"leaks": pa.bool_()})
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
    columns: list[_Learned] = [
        ("rule", _RULE_COLUMN, f"CASE {tests} ELSE {len(rules)} END"),
        (None, EASE_COLUMN, learned.ease),
        ("level", "regretlab_level", learned.level),
    ]
    for n, bins in enumerate(tested_bins):
        ids = tuple(range(n * _IDS_A_FEATURE, n * _IDS_A_FEATURE + len(bins.labels)))
        columns.append((f"bin_{n}", f"regretlab_bin_{n}", [replace(bins.steps, results=ids)]))
    context = measured_log.context
    if not settings.oracle and not settings.mix:
        names = (*(rule.name for rule in rules), NO_RULE, NO_RULE)
        naming = Steps(_RULE_COLUMN, _RULE_COLUMN, names, edges=tuple(range(len(rules))))
        columns.append((f"context_{len(context)}", _NAME_COLUMN, [naming]))
        context += (CONTEXT_COLUMN,)
    return replace(measured_log.with_layouts(partial(_with_columns, columns)), context=context)


def _with_columns(columns: Sequence[_Learned], layout: Layout) -> Layout:
    """In place of the raw features."""
    known = {fold(column.name): column for _, column in layout.roles}
    roles = [one for one in layout.roles if not one[0].startswith("feature_")]
    derived = list(layout.derived)
    for role, name, rule in columns:
        known[name] = Column(name, "VARCHAR" if name == _NAME_COLUMN else "INTEGER")
        roles += [(role, known[name])] if role else []
        if isinstance(rule, str):
            derived.append(Derivation(name, rule, replaces=False))
        else:
            sql = " + ".join(map(steps_sql, rule)) or "0"
            steps = tuple((known[fold(one.column)], one) for one in rule)
            derived.append(Derivation(name, sql, replaces=False, steps=steps))
    return replace(layout, derived=tuple(derived), roles=tuple(roles))
