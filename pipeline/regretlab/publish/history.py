"""The history of an output folder: a few figures of every run, kept after the run is deleted."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from regretlab.checks import Check
from regretlab.errors import InputError
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.output import RUN_ID, Output
from regretlab.warehouse.published import PublishedRun

FIGURES = ("regret", "avg_regret", "total_reward", "avg_reward")
COLUMNS = pl.Schema(
    {
        "run_id": pl.String(),
        "created_at": pl.Datetime("us"),
        "published": pl.Boolean(),
        **dict.fromkeys(("status", "policy", "comparator"), pl.String()),
        "rounds": pl.Int64(),
        **dict.fromkeys((*FIGURES, "headroom", "headroom_low", "headroom_high"), pl.Float64()),
        "identified": pl.Boolean(),
        **dict.fromkeys(("failed_checks", "warned_checks"), pl.List(pl.String())),
        **dict.fromkeys(("period_start", "period_end"), pl.String()),
    }
)

logger = logging.getLogger(__name__)


def own_history(db: Database, output: Output, checks: Sequence[Check]) -> list[Row]:
    """The rows of the run that is about to be published."""
    figures = db.rows("publish/history_figures")
    return _rows(output.run_id, True, [asdict(check) for check in checks], figures)


def history_table(output: Output, own: Sequence[Row]) -> pa.Table:
    rows = [row | {"created_at": _created(row["run_id"])} for row in [*record_runs(output), *own]]
    return pl.DataFrame(rows, COLUMNS).sort("run_id", "policy").to_arrow()


def record_runs(output: Output, own: Sequence[Row] = ()) -> list[Row]:
    """Add to the folder's file every run that it lacks, and return all its rows.

    `own` are the rows of the run just published, which need not be read back.
    """
    file = output.history
    lines = file.read_bytes().splitlines() if file.exists() else []
    rows = [row for number, line in enumerate(lines, 1) if (row := _parsed(file, number, line))]
    known = {row["run_id"] for row in [*rows, *own]}
    folders = [one for one in sorted(output.runs.glob("*")) if RUN_ID.fullmatch(one.name)]
    unrecorded = [row for one in folders if one.name not in known for row in _rows_of(one)]
    if new := [*unrecorded, *own]:
        lines += [json.dumps(row).encode() for row in new]
        draft = output.scratch / file.name
        with draft.open("wb") as stream:
            stream.writelines(line + b"\n" for line in lines)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    return rows + new


def _parsed(file: Path, number: int, line: bytes) -> Row | None:
    try:
        row: Row = json.loads(line)
        _created(row["run_id"])
    except (ValueError, KeyError, TypeError):
        logger.warning(
            "Line %d of %s is damaged, and is left out. Mend or delete it.", number, file
        )
        return None
    return row


def _rows_of(folder: Path) -> list[Row]:
    """An old run that cannot be read must not stop tonight's. It is tried again by the next."""
    try:
        record = json.loads((folder / "gate.json").read_text(encoding="utf-8"))
        figures: list[Row] = [{"rounds": record["rounds"]}]
        if record["published"]:
            with PublishedRun(folder).connect() as db:
                figures = db.rows("publish/history_figures")
        return _rows(folder.name, record["published"], record["checks"], figures)
    except (InputError, OSError, ValueError, KeyError) as error:
        logger.warning("The run %s is left out of `history`: %s", folder.name, error)
        return []


def _rows(
    run_id: str, published: bool, checks: Sequence[Mapping[str, Any]], figures: Sequence[Row]
) -> list[Row]:
    failed, warned = (
        [check["name"] for check in checks if check["status"] == status]
        for status in ("failed", "warned")
    )
    facts = {
        "run_id": run_id,
        "published": published,
        "status": "published" if published else "blocked" if failed else "checked",
        "failed_checks": failed,
        "warned_checks": warned,
    }
    return [facts | row for row in figures]


def _created(run_id: str) -> datetime:
    return datetime.fromisoformat(run_id).replace(tzinfo=None)
