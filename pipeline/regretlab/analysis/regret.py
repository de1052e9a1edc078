"""Builds the regret tables. The arithmetic is in sql/regret."""

import logging

from regretlab.analysis.estimation import NOISE_GAPS
from regretlab.domain.log import Log
from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

# A comparator's name, and the table and position (from 1) of the one label that it may see.
PolicyClass = tuple[str, str | None, int | None]

logger = logging.getLogger(__name__)


def policy_classes(settings: Settings, log: Log) -> list[PolicyClass]:
    visible = {
        name.casefold(): (table, position)
        for table, names in (("segments", log.segment), ("contexts", log.context))
        for position, name in enumerate(names, 1)
    }
    classes: list[PolicyClass] = [("best_fixed_action", None, None)]
    for name in settings.policy_class:
        if name.casefold() in visible:
            classes.append((f"best_policy_by:{name}", *visible[name.casefold()]))
        elif log.filled:
            raise InputError(
                f"--policy-class {quoted(name)} is not a context or segment column"
                f" ({listed(visible) or 'there are none'}). Add it with --context or --segment."
            )
    return classes


def score(db: Database) -> None:
    """Join the cells to μ, and sum them to the strata that most figures come from."""
    db.build("regret/scored_cells", view=True)
    db.build("regret/windows", "work")
    db.build_in_parts("regret/strata", "work", db.rows("scan/slice_ranges"))
    for name in ("segment_windows", "segment_contexts"):
        db.build(f"regret/{name}")


def require_mixes_to_join(db: Database) -> None:
    for stray in db.rows("regret/stray_mixes"):
        if stray["joins"]:
            logger.warning(
                "--mix %s has contexts that neither the log nor the μ table has: %s. They lower its"
                " coverage.",
                quoted(stray["mix"]),
                listed(stray["unknown"]),
            )
        elif stray["logged"]:
            raise InputError(
                f"--mix {quoted(stray['mix'])} shares no context with the log. It has"
                f" {listed(stray['listed'])}, and the log has {listed(stray['logged'])}."
            )


def build_regret_tables(db: Database, settings: Settings, classes: list[PolicyClass]) -> None:
    if settings.oracle:
        db.store("noise_gaps", NOISE_GAPS.empty_table())
    for name in ("noise_floors", "mixes", "best_actions", "window_periods"):
        db.build(f"regret/{name}")
    db.build("regret/stationary_periods", "main")
    for grain in (
        *("policy", "segment", "context", "action", "window", "segment_window"),
        *("period", "mix", "segment_mix", "comparator"),
    ):
        db.build(f"regret/regret_by_{grain}", "main", classes=classes)
