"""Parses the files that the cache lacks into rounds."""

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.domain.timeline import DAY, Timeline
from regretlab.messages.progress import Progress
from regretlab.scan import sizes
from regretlab.scan.batches import Batch, files_in_period, files_of, plan_batches
from regretlab.scan.by_file import file_keys
from regretlab.scan.engine import ROUNDS, Engine
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

BLOCK_FORMAT = 5  # raise it when blocks change and the SQL that parses them does not
LONGEST_SLATE = DAY  # in ticks, from its first row to its last
JOINED = ("log_files", "doubtful_ids", "duplicate_rows", "round_rewards", "catalogue_entries")


@step()
def has_propensities(opened_log: Log) -> bool:
    """Whether any file has the column, whatever its values."""
    return any(layout.column("propensity") for layout, _ in by_layout(opened_log.files))


def content_keys(
    db: Database, query: str, log: Log, files: list[LogFile], settings: Settings
) -> dict[str, str]:
    """By path, a key for the file and for all that is joined to its rows. Declare JOINED."""
    digests = {
        "scan/duplicate_digests": settings.id,
        "scan/reward_digests": settings.rewards,
        "scan/catalogue_digests": settings.catalogue,
    }
    return file_keys(db, query, log, files, settings.timezone, filter(digests.get, digests))


@step(
    reads=[
        ROUNDS,
        "spark/merged_rounds",
        "spark/parsed_rounds",
        "scan/early_pairs",
        "scan/joined_rows",
        "catalogue_editions",
        *JOINED,
    ]
)
def batches(
    db: Database,
    settings: Settings,
    engine: Engine,
    log: Log,
    timeline: Timeline,
    cache: Cache,
    progress: Progress,
) -> list[Batch]:
    """Leave a file of rounds for every batch of files that reaches into the period."""
    files = files_in_period(log, timeline, reach=LONGEST_SLATE if settings.slate else 0)
    keys = content_keys(db, ROUNDS, log, files, settings)
    members = {path: cache_key("file", key, BLOCK_FORMAT) for path, key in keys.items()}
    planned = plan_batches(files, members, timeline, cache, "rounds")
    pending = [batch for batch in planned if not batch.cached]
    unread = files_of(pending)
    sizes.refuse_early(db, log, unread)
    done, total = 0, sum(file.rows for file in unread)
    progress("Scanning rows", done, total)
    parsed = {}
    for batch in engine.write_rounds(db, log, pending):
        batch.remember(cache)
        parsed[batch.path] = batch
        done += sum(file.rows for file in batch.files)
        progress("Scanning rows", done, total)
    return [parsed.get(batch.path, batch) for batch in planned]
