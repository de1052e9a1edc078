"""Reads each file's ids once, as hashes, to find repeats and to give rewards their rounds."""

from dataclasses import replace

import polars as pl

from regretlab.domain.log import Log, by_layout
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.timeline import Timeline
from regretlab.scan.batches import files_in_period, plan_batches
from regretlab.scan.engine import IDS, Engine
from regretlab.scan.spans import file_keys
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

SORTED_AT_ONCE = 12_000_000


@step(
    reads=[IDS, "spark/repeated_hashes"],
    makes={"round_ids": "temp", "repeated_hashes": "temp"},
    stage="Looking for repeated ids",
)
def read_ids(
    db: Database,
    settings: Settings,
    engine: Engine,
    cache: Cache,
    timed_log: Log,
    timeline: Timeline,
    reward_feed: RewardFeed | None,
) -> None:
    """Under --rewards, of the whole log, so that one for a filtered round is known as such."""
    log = timed_log
    files = log.filled if reward_feed else files_in_period(log, timeline) or log.filled[:1]
    if (reader := engine.on(db, files)) is not db:
        with reading_rows(files):
            reader.build("round_ids", IDS, log=log, layouts=by_layout(files))
        reader.build("repeated_hashes", "spark/repeated_hashes")
        return
    # The rows name their file's path, and that of a converted copy moves with the output folder.
    keys = file_keys(db, IDS, log, files, settings.timezone)
    members = {path: cache_key("file", key, path) for path, key in keys.items()}
    batches = plan_batches(files, members, replace(timeline, cuts=()), cache, "ids")
    unread = [batch for batch in batches if not batch.cached]
    for batch in engine.write_ids(db, log, unread):
        batch.remember(cache)
    paths = [str(batch.path) for batch in batches]
    db.build("round_ids", "scan/cached_ids", view=True, paths=paths)
    db.store("repeated_hashes", _repeated(paths, sum(file.rows for file in files)))


def _repeated(paths: list[str], rows: int) -> pl.DataFrame:
    """Sorts a share of the hashes at a time, which is far quicker than grouping in SQL.

    Each share reads them all, so past some hundreds of millions the reading takes most of the time.
    """
    high, shares = pl.col("id_high"), rows // SORTED_AT_ONCE + 1
    found = [pl.DataFrame(schema={"id_high": pl.UInt64})]
    for share in range(shares if paths else 0):
        hashes = pl.scan_parquet(paths, glob=False, hive_partitioning=False).select(high)
        in_order = hashes.filter(high % shares == share).collect()["id_high"].sort()
        found.append(in_order[1:].filter(in_order[1:] == in_order[:-1]).unique().to_frame())
    return pl.concat(found)


@step(reads=["scan/doubtful_ids"], makes={"doubtful_ids": "lookup"})
def list_doubtful_ids(db: Database, engine: Engine) -> None:
    engine.on(db).build("doubtful_ids", "scan/doubtful_ids")


@step(reads=["scan/shared_ids", "scan/doubtful_files"], makes={"shared_ids": "temp"})
def find_duplicates(db: Database, engine: Engine, timed_log: Log, timeline: Timeline) -> None:
    """Parses just the rows whose hashes repeat, to compare their ids and see which are sound."""
    doubtful = {row["path"] for row in db.rows("scan/doubtful_files")}
    files = files_in_period(timed_log, timeline)
    if timed_log.clock != "file_order" or not doubtful:
        files = [file for file in files if file.path in doubtful]
    with reading_rows(files):
        reader = engine.on(db, files) if files else db
        reader.build("shared_ids", "scan/shared_ids", log=timed_log, layouts=by_layout(files))
