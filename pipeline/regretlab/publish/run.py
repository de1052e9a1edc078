"""The tables that describe the run itself."""

from collections.abc import Sequence
from dataclasses import asdict

import pyarrow as pa

from regretlab.checks import Check
from regretlab.domain.ledger import Ledger, LostRowsError
from regretlab.domain.log import Log
from regretlab.domain.timeline import Timeline
from regretlab.settings import Settings
from regretlab.warehouse.cache import RELEASE
from regretlab.warehouse.database import FORMAT_VERSION, Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.output import Output


def checks_table(checks: Sequence[Check]) -> pa.Table:
    return pa.Table.from_pylist([asdict(check) for check in checks])


@step(reads=["regret_by_policy", "publish/oracle_fingerprint"], makes={"run": "main"})
def publish_run(
    db: Database,
    settings: Settings,
    output: Output,
    log: Log,
    timeline: Timeline,
    ledger: Ledger,
    rounds_storage: str,
) -> None:
    if (scored := sum(row["rounds"] for row in db.rows("regret_by_policy"))) != ledger.rounds:
        raise LostRowsError(f"{ledger.rounds:,} rows are sound, but {scored:,} were scored.")
    totals = ledger.totals()
    rows_pending = totals.pop("rows_pending")  # new columns go last
    facts = {
        "run_id": output.run_id,
        "created_at": output.started.replace(tzinfo=None),
        "format_version": FORMAT_VERSION,
        "regretlab_version": RELEASE,
        **totals,
        "comparator": settings.comparator,
        "reward_low": settings.reward_bounds[0],
        "reward_high": settings.reward_bounds[1],
        "oracle_fingerprint": db.row("publish/oracle_fingerprint")["fingerprint"],
        "clock": log.clock,
        "window_size": timeline.window_size,
        "timezone": settings.timezone,
        "context_columns": pa.scalar(log.context, pa.list_(pa.string())),
        "segment_columns": pa.scalar(log.segment, pa.list_(pa.string())),
        "mix_tolerance": settings.mix_tolerance,
        "alpha": settings.alpha,
        "rounds_storage": rounds_storage,
        "settings": settings.model_dump_json(),
        "rows_pending": rows_pending,
    }
    db.store("run", pa.table({name: [value] for name, value in facts.items()}))


@step()
def context_columns(log: Log) -> dict[int, str]:
    """By position from 1. The label itself has taken the name `context`."""
    names = log.context
    if [name.lower() for name in names] == ["context"]:
        return {}
    spare = "context_value" + "_" * sum(name.lower().startswith("context_value") for name in names)
    return {
        position: spare if name.lower() == "context" else name
        for position, name in enumerate(names, 1)
    }
