"""Vets the options that shape the regret tables, whose arithmetic is in sql/5_regret."""

import logging
from dataclasses import dataclass
from typing import Literal

from regretlab.domain.log import Log
from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted
from regretlab.oracles.kinds import Oracle
from regretlab.settings.names import fold
from regretlab.settings.oracles import OracleSettings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PolicyClass:
    """A restricted comparator, and the one column that it may see: a part of a label, from 1."""

    comparator: str
    label: Literal["segment", "context"] | None = None
    position: int = 0


@step()
def policy_classes(settings: OracleSettings, log: Log, oracle: Oracle) -> list[PolicyClass]:
    if settings.policy_class and not oracle.has_table:
        raise InputError("--policy-class needs a μ table, supplied or estimated, and not --scores.")
    labels: dict[Literal["segment", "context"], tuple[str, ...]]
    labels = {"segment": log.segment, "context": log.context}
    visible = {
        fold(name): (label, position)
        for label, names in labels.items()
        for position, name in enumerate(names, 1)
    }
    classes = [PolicyClass("best_fixed_action")]
    for name in settings.policy_class:
        if fold(name) in visible:
            classes.append(PolicyClass(f"best_policy_by:{name}", *visible[fold(name)]))
        elif log.filled:
            raise InputError(
                f"--policy-class {quoted(name)} is not a context or segment column"
                f" ({listed(visible) or 'there are none'}). Add it with --context or --segment."
            )
    return classes


@step(reads=["regret/stray_mixes"])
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
