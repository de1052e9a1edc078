"""Scans what the cache lacks, then labels all the cells and joins them to μ."""

from bisect import bisect_right
from collections.abc import Sequence

import pyarrow as pa

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.domain.timeline import Timeline
from regretlab.messages.progress import Progress
from regretlab.scan import duckdb_engine, sizes
from regretlab.scan.batches import Batch, plan_batches
from regretlab.scan.slicing import EvenRun, even_runs
from regretlab.scan.spans import recipes
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading

REWARD_SUMS = ["reward_sum", "reward_squares"]
WEIGHT_SUMS = [
    *("inverse", "inverse_squares", "max_inverse"),
    *("reward_inverse", "reward_inverse_squares", "reward_squares_inverse_squares"),
]


def describe_log(db: Database, settings: Settings, log: Log) -> None:
    """Tell every later query which columns and files there are."""
    keys = log.keys
    audience, pair = keys["policy"] + keys["segment"], keys["context"] + keys["action"]
    sums = REWARD_SUMS + (WEIGHT_SUMS if settings.target else [])
    db.shared.update(
        log=log, keys=audience + pair, audience_keys=audience, pair_keys=pair, sums=sums
    )
    files = {
        "path": pa.array([file.path for file in log.files], pa.string()),
        "file": pa.array([file.location for file in log.files], pa.string()),
        "rows": pa.array([file.rows for file in log.files], pa.int64()),
        "bytes": pa.array([file.size for file in log.files], pa.int64()),
        "modified": pa.array([file.modified for file in log.files], pa.int64()),
    }
    db.store("log_files", pa.table(files), "work")


def scan(
    db: Database, settings: Settings, log: Log, timeline: Timeline, cache: Cache, progress: Progress
) -> list[Batch]:
    """Leave a file of cells for every batch of files that reaches into the period."""
    period = [cut for cut in timeline.cuts if timeline.start <= cut <= timeline.end]
    db.shared.update(timeline=timeline, period_runs=even_runs(period) or [EvenRun(0, 1)])
    files = [file for file in log.filled if file.span and not timeline.excludes(file.span)]
    if files and log.clock == "file_order":
        files = log.filled
    members = recipes(db, "scan/batch_cells", files, settings.timezone)
    if settings.id and files:
        progress("Looking for repeated ids", 0, 0)
        with reading([file.location for file in files]):
            db.build("scan/duplicate_rows", "work", groups=by_layout(files))
        for row in db.rows("scan/duplicate_digests"):
            members[row["path"]] = cache_key("file", members[row["path"]], row["digest"])
    batches = plan_batches(files, members, timeline, cache)
    pending = [batch for batch in batches if not batch.cached]
    unread = [file for batch in pending for file in batch.files]
    sizes.refuse_early(db, log, unread)
    done, total = 0, sum(file.rows for file in unread)
    progress("Scanning rows", done, total)
    scan_batches = duckdb_engine.scan_batches
    if settings.engine == "spark":
        from regretlab.scan.spark import scan_batches  # an optional extra, and slow to import
    for batch in scan_batches(db, settings, pending):
        batch.remember(cache)
        done += sum(file.rows for file in batch.files)
        progress("Scanning rows", done, total)
    return batches


def load_cells(db: Database, log: Log, timeline: Timeline, batches: Sequence[Batch]) -> None:
    """Build `cells`, and the tables that give their integer keys a meaning."""
    db.build("scan/raw_cells", view=True, paths=[str(batch.cells) for batch in batches])
    db.build("scan/cell_groups")
    sizes.require_few_audiences(**db.row("scan/audience_sizes"))
    db.build("scan/raw_pairs")
    sizes.require_few_pairs(log, **db.row("scan/pair_count"))
    _store_cuts(db, timeline)
    for name in ("logged_pairs", "listed_means", "pairs"):
        db.build(f"scan/{name}")
    for name in (
        "audience_keys",
        "policies",
        "segments",
        "pair_keys",
        "contexts",
        "means",
        "slices",
    ):
        db.build(f"scan/{name}", "work")
    db.build("scan/cells")
    db.build("scan/row_counts")


def count_unit_rounds(db: Database, files: Sequence[LogFile]) -> None:
    """Build `unit_rounds`. Units are too many for the cells, so this reads the log again."""
    with reading([file.location for file in files]):
        db.build("scan/unit_rounds", groups=by_layout(files))


def _store_cuts(db: Database, timeline: Timeline) -> None:
    rows = []
    for cut in timeline.cuts:
        if timeline.start <= cut < timeline.end:
            after = bisect_right(timeline.edges, cut)
            start, end = timeline.edges[after - 1 : after + 1]
            rows.append({"slice": cut, "window_start": start, "window_end": end})
    db.store_rows("cuts", rows, dict.fromkeys(("slice", "window_start", "window_end"), pa.int64()))
