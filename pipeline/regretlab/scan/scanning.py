"""Scans the files that the cache lacks, each batch to one file of cells."""

from dataclasses import replace

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.domain.timeline import Timeline
from regretlab.messages.progress import Progress
from regretlab.scan import offers, sizes
from regretlab.scan.batches import Batch, plan_batches
from regretlab.scan.engine import Engine
from regretlab.scan.spans import file_keys
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

JOINED = ("log_files", "duplicate_rows", "round_rewards", "catalogue_entries")


def files_in_period(log: Log, timeline: Timeline) -> list[LogFile]:
    """In file order a round's number depends on all earlier files, so none can be left out."""
    files = [file for file in log.filled if file.span and not timeline.excludes(file.span)]
    return log.filled if files and log.clock == "file_order" else files


@step(
    reads=["scan/shared_ids"],
    makes={"shared_ids": "temp"},
    stage="Looking for repeated ids",
)
def find_duplicates(db: Database, engine: Engine, timed_log: Log, timeline: Timeline) -> None:
    files = files_in_period(timed_log, timeline) or timed_log.filled[:1]  # for the columns
    with reading_rows(files):
        engine.on(db, files).build(
            "shared_ids", "scan/shared_ids", log=timed_log, layouts=by_layout(files)
        )


def content_keys(
    db: Database, query: str, log: Log, files: list[LogFile], settings: Settings
) -> dict[str, str]:
    """By path, a key for the file and for all that is joined to its rows. Declare JOINED."""
    keys = file_keys(db, query, log, files, settings.timezone)
    digests = {
        "scan/duplicate_digests": settings.id,
        "scan/reward_digests": settings.rewards,
        "scan/catalogue_digests": settings.catalogue,
    }
    spans = [(file.path, file.span.first, file.span.last) for file in files if file.span]
    for digest, applies in digests.items():
        for row in db.rows(digest, spans=spans) if applies and files else []:
            if row["path"] in keys:
                keys[row["path"]] = cache_key("file", keys[row["path"]], digest, row["digest"])
    return keys


@step(reads=["scan/batch_cells", "scan/early_pairs", "scan/offer_variety", *JOINED])
def batches(
    db: Database,
    settings: Settings,
    engine: Engine,
    log: Log,
    timeline: Timeline,
    cache: Cache,
    progress: Progress,
) -> list[Batch]:
    """Leave a file of cells for every batch of files that reaches into the period."""
    files = files_in_period(log, timeline)
    members = content_keys(db, "scan/batch_cells", log, files, settings)
    planned = plan_batches(files, members, timeline, cache)
    pending = [batch for batch in planned if not batch.cached]
    unread = [file for batch in pending for file in batch.files]
    sizes.refuse_early(db, log, unread)
    if settings.has_offer_lists and offers.seldom_repeat(db, unread):
        pending = [replace(batch, grouped=False) for batch in pending]
    done, total = 0, sum(file.rows for file in unread)
    progress("Scanning rows", done, total)
    for batch in engine.write_batches(db, "scan/batch_cells", pending):
        batch.remember(cache)
        done += sum(file.rows for file in batch.files)
        progress("Scanning rows", done, total)
    return planned
