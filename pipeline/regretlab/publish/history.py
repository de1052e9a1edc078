"""The history of an output folder: a few figures of every run, kept after the run is deleted.

Nothing that is wrong with it may stop tonight's job.
"""

import json
import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from regretlab.checks import Check
from regretlab.domain.ticks import to_local, to_tick
from regretlab.domain.timeline import Timeline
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
        **dict.fromkeys(("period_start", "period_end", "latest_from", "latest_until"), pl.String()),
        "latest_reward": pl.Float64(),
        **dict.fromkeys(("latest_verdict", "blocked_because"), pl.String()),
        "latest_rounds": pl.Int64(),
        **dict.fromkeys(("latest_usual_reward", "latest_weight"), pl.Float64()),
        "scored_until": pl.String(),
    }
)
PERIOD = ("period_start", "period_end")
TIMES = (*PERIOD, "latest_from", "latest_until", "scored_until")
NEVER_NULL = ("published", "status", "rounds", "failed_checks", "warned_checks")

logger = logging.getLogger(__name__)


def own_history(db: Database, output: Output, checks: Sequence[Check]) -> list[Row]:
    """The rows of the run that is about to be published."""
    figures = db.rows("publish/history_figures")
    return _rows(output.run_id, "published", [asdict(check) for check in checks], figures)


def history_table(output: Output, own: Sequence[Row]) -> pa.Table:
    rows = [row | {"created_at": _created(row["run_id"])} for row in [*record_runs(output), *own]]
    return pl.DataFrame(rows, COLUMNS).sort("run_id", "policy").to_arrow()


def record_runs(output: Output, own: Sequence[Row] = ()) -> list[Row]:
    """Add to the folder's file every run that it lacks, wholly or in part. Returns all its rows.

    `own` are the rows of the run just published, which need not be read back.
    """
    try:
        lines = output.history.read_bytes().splitlines() if output.history.exists() else []
    except OSError as error:
        _warn(output.run_id, f"Cannot read {output.history}: {error.strerror}.")
        return [*_from_folders(output, own), *own]
    rows, damaged = _parse(output, lines)
    new = [*_from_folders(output, [*rows, *own]), *own]
    renewed = {row["run_id"] for row in new}
    rows = [row for row in rows if row["run_id"] not in renewed] + new
    if new:
        _write(output, [*damaged, *(json.dumps(row).encode() for row in rows)])
    return rows


def _write(output: Output, lines: Sequence[bytes]) -> None:
    draft = output.scratch / output.history.name
    try:
        with draft.open("wb") as stream:
            stream.writelines(line + b"\n" for line in lines)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(output.history)
    except OSError as error:
        _warn(output.run_id, f"Cannot write {output.history}: {error.strerror}.")


def _parse(output: Output, lines: Sequence[bytes]) -> tuple[list[Row], list[bytes]]:
    """One row for each run and policy, and the lines that give none. Of two, the later counts."""
    rows: dict[tuple[str, str | None], Row] = {}
    damaged = []
    for number, line in enumerate(lines, 1):
        try:
            row = _sound_row(line)
            rows[row["run_id"], row.get("policy")] = row
        except (ValueError, KeyError, TypeError):
            if line.strip():
                damaged.append(line)
                _warn(
                    output.run_id,
                    f"Line {number} of {output.history} is damaged, and is left out. Delete it, or"
                    " mend it if the folder of its run is gone.",
                )
    return list(rows.values()), damaged


def _sound_row(line: bytes) -> Row:
    row: Row = json.loads(line)
    _created(row["run_id"])
    needed = [*NEVER_NULL, *["policy"] * (row["published"] is True)]
    if any(row[name] is None for name in needed):
        raise ValueError("A value is missing")
    if not all(_fits(row.get(name), kind) for name, kind in COLUMNS.items()):
        raise ValueError("A value is of the wrong type")
    for name in TIMES:
        tick_of(row.get(name) or "0")
    return row


def period_of(timeline: Timeline) -> Row:
    """From a run's first window to its last, as `history` has it. An empty log has no period."""
    ends = [
        f"{to_local(tick, UTC):%Y-%m-%d %H:%M:%S}" if timeline.clock == "timestamp" else str(tick)
        for tick in timeline.edges[:1] + timeline.edges[-1:]
    ]
    return dict(zip_longest(PERIOD, ends))


def tick_of(text: str) -> int:
    """Of a time as `history` has it: in UTC, or a round number."""
    if text.removeprefix("-").isdecimal():
        return int(text)
    return to_tick(datetime.fromisoformat(text).replace(tzinfo=UTC))


def _fits(value: Any, kind: pl.DataType) -> bool:
    if value is None or kind == pl.Datetime:
        return True
    if isinstance(kind, pl.List):
        return type(value) is list and all(one and _fits(one, pl.String()) for one in value)
    if kind == pl.String:
        return type(value) is str and value.encode(errors="replace").decode() == value
    if kind == pl.Float64:
        return type(value) in (int, float) and abs(value) < 1e100  # NaN fails too
    return type(value) is bool if kind == pl.Boolean else type(value) is int and 0 <= value < 2**63


def _from_folders(output: Output, known: Sequence[Row]) -> list[Row]:
    counts = Counter(row["run_id"] for row in known)
    whole = {row["run_id"] for row in known if row.get("lines") == counts[row["run_id"]]}
    recorded = {row["run_id"] for row in known if row["published"]}
    latest = output.latest.resolve().name
    rows = []
    for folder in sorted(output.runs.glob("*")):
        if RUN_ID.fullmatch(folder.name) and folder.name not in whole:
            # An earlier release, if killed just before it moved `latest`, left its folder behind.
            is_ahead = bool(RUN_ID.fullmatch(latest)) and folder.name > latest
            rows += _rows_of(output, folder, interrupted=is_ahead and folder.name not in recorded)
    return rows


def _rows_of(output: Output, folder: Path, *, interrupted: bool) -> list[Row]:
    """A run that cannot be read is tried again by the next."""
    try:
        record = json.loads((folder / "gate.json").read_text(encoding="utf-8"))
        figures: list[Row] = [
            {"rounds": record["rounds"]} | {name: record.get(name) for name in PERIOD}
        ]
        if not record["published"]:
            blocked = any(check["status"] == "failed" for check in record["checks"])
            status = "blocked" if blocked else "checked"
        elif interrupted:
            status = "interrupted"
        else:
            status = "published"
            with PublishedRun(folder).connect() as db:
                figures = db.rows("publish/history_figures")
        rows = _rows(folder.name, status, record["checks"], figures)
        return [_sound_row(json.dumps(row).encode()) for row in rows]
    except (InputError, OSError, ValueError, KeyError, TypeError, duckdb.Error) as error:
        _warn(output.run_id, f"The run {folder.name} cannot be read for `history`: {error}")
        return []


def _rows(
    run_id: str, status: str, checks: Sequence[Mapping[str, Any]], figures: Sequence[Row]
) -> list[Row]:
    facts = {
        "run_id": run_id,
        "published": status == "published",
        "status": status,
        "failed_checks": [check["name"] for check in checks if check["status"] == "failed"],
        "warned_checks": [check["name"] for check in checks if check["status"] == "warned"],
        "blocked_because": blocked_because(checks),
        "lines": len(figures),  # so that a lost one is noticed
    }
    return [facts | row for row in figures]


def blocked_because(checks: Sequence[Mapping[str, Any]]) -> str | None:
    failed = (check["message"] for check in checks if check["status"] == "failed")
    return " ".join(message.partition("\n")[0] for message in failed) or None


@cache
def _warn(run_id: str, text: str) -> None:
    """Once in a job, though that reads the file several times."""
    logger.warning("%s", text)


def _created(run_id: str) -> datetime:
    if not RUN_ID.fullmatch(run_id):
        raise ValueError(f"{run_id} is not the id of a run")
    return datetime.fromisoformat(run_id).replace(tzinfo=None)
