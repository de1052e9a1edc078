"""Completes a run's folder: the rest of the warehouse, and the gate's record."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from regretlab.checks import Check
from regretlab.domain.log import by_layout
from regretlab.errors import InputError
from regretlab.jobs.intake import Intake
from regretlab.settings import Settings
from regretlab.warehouse.comments import comment_on_everything
from regretlab.warehouse.database import FORMAT_VERSION, Database
from regretlab.warehouse.failures import reading
from regretlab.warehouse.output import Output

MOST_STORED_ROUNDS = 1_000_000
# Only a view of the rounds needs these once the job is over.
LOOKUPS = ("log_files", "duplicate_rows", "audience_keys", "pair_keys", "slices", "means")


def finish_warehouse(
    intake: Intake, settings: Settings, output: Output, checks: Sequence[Check]
) -> None:
    db = intake.db
    own_columns = _context_columns(intake.log.context)
    db.build("publish/contexts", "main", columns=own_columns.items())
    db.build("publish/oracle", "main")
    db.build("publish/inputs", "main")
    db.store("checks", pa.Table.from_pylist([asdict(check) for check in checks]), "main")
    storage = _publish_rounds(intake, settings)
    db.store("run", _run_row(intake, settings, output, storage), "main")
    db.connection.execute(db.sql("publish/compare_policies"))
    described = dict.fromkeys(own_columns.values(), "The value of the log's column of this name.")
    comment_on_everything(db, described)
    db.connection.execute("CHECKPOINT")  # closing would hide a full disk


def write_gate_record(
    intake: Intake,
    settings: Settings,
    output: Output,
    checks: Sequence[Check],
    expectations: Sequence[dict[str, Any]],
    published: bool,
) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "published": published,
        "run": str(output.runs / output.run_id),
        "checks": [asdict(check) for check in checks],
        **intake.ledger.totals(),
        "rejected_rounds": [asdict(example) for example in intake.ledger.examples],
        "expectations": expectations,
        "settings": settings.model_dump(),
    }
    text = json.dumps(record, indent=2, ensure_ascii=False)
    (output.draft / "gate.json").write_text(text + "\n", encoding="utf-8")


def _context_columns(names: Sequence[str]) -> dict[int, str]:
    """By position from 1. The label itself has taken the name `context`."""
    if [name.lower() for name in names] == ["context"]:
        return {}
    spare = "context_value" + "_" * sum(name.lower().startswith("context_value") for name in names)
    return {
        position: spare if name.lower() == "context" else name
        for position, name in enumerate(names, 1)
    }


def _publish_rounds(intake: Intake, settings: Settings) -> str:
    db, files = intake.db, intake.files
    storage = _rounds_storage(intake, settings)
    if storage != "none":
        # DuckDB 1.1 lacks the option that finds NaN, so a view uses it only if it could matter.
        nan_safe = storage == "stored" or intake.ledger.rows_rejected or settings.expressions
        with reading([file.location for file in files]):
            db.build(
                "publish/rounds",
                "main",
                view=storage == "view",
                groups=by_layout(files),
                nan_safe=nan_safe,
            )
        db.build("publish/regret_curve", "main", view=True)
    if storage != "view":
        _drop_lookups(db)
    return storage


def _rounds_storage(intake: Intake, settings: Settings) -> str:
    """A view can only be over Parquet files that any client on this machine can read."""
    unviewable = [file for file in intake.files if file.is_remote or file.path != file.location]
    if settings.rounds == "view" and unviewable:
        raise InputError(
            f"--rounds view needs local Parquet logs, unlike {unviewable[0].location}."
            " Pass --rounds stored or --rounds none."
        )
    if settings.rounds != "auto":
        return settings.rounds
    if intake.ledger.rounds <= MOST_STORED_ROUNDS:
        return "stored"
    if any(file.is_remote for file in unviewable):
        return "none"
    return "stored" if unviewable else "view"


def _drop_lookups(db: Database) -> None:
    db.connection.execute(";".join(f"DROP TABLE IF EXISTS work.{name}" for name in LOOKUPS))


def _run_row(intake: Intake, settings: Settings, output: Output, storage: str) -> pa.Table:
    facts = {
        "run_id": output.run_id,
        "created_at": output.started.replace(tzinfo=None),
        "format_version": FORMAT_VERSION,
        "regretlab_version": version("regretlab"),
        **intake.ledger.totals(),
        "comparator": settings.comparator,
        "reward_low": settings.reward_bounds[0],
        "reward_high": settings.reward_bounds[1],
        "oracle_fingerprint": intake.db.row("publish/oracle_fingerprint")["fingerprint"],
        "clock": intake.log.clock,
        "window_size": intake.timeline.window_size,
        "timezone": settings.timezone,
        "context_columns": pa.scalar(intake.log.context, pa.list_(pa.string())),
        "segment_columns": pa.scalar(intake.log.segment, pa.list_(pa.string())),
        "mix_tolerance": settings.mix_tolerance,
        "alpha": settings.alpha,
        "rounds_storage": storage,
        "settings": settings.model_dump_json(),
    }
    return pa.table({name: [value] for name, value in facts.items()})
