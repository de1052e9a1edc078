"""Reads what tells the log's rows apart, to find repeats and to give rewards their rounds."""

from pathlib import Path

import numpy as np
import polars as pl

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.timeline import Timeline
from regretlab.rounds.hashes import Share
from regretlab.scan.batches import Batch, files_in_period
from regretlab.scan.by_file import file_keys, read_once
from regretlab.scan.engine import Engine
from regretlab.scan.hashed_keys import KEYLESS, HashedKeys, by_share, read_keys, write_keys
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows
from regretlab.warehouse.output import Output

REPEATING_ROWS = "scan/repeating_rows"
NO_PLACES = pl.DataFrame(schema={"place": pl.Int64})


@step(reads=["scan/round_keys", "spark/rewarded_rounds"], stage="Reading the ids")
def round_keys(
    db: Database, engine: Engine, output: Output, timed_log: Log, reward_feed: RewardFeed
) -> HashedKeys:
    """Of the whole log, so that a reward for a filtered round is known as such."""
    files, numbers = timed_log.filled, reward_feed.ids_are_numbers
    if not files or (reader := engine.on(db, files)) is db:
        return read_keys(db, "scan/round_keys", timed_log, files, numbers=numbers)
    path = output.scratch / "rewarded_rounds"
    with reading_rows(files):
        stored = write_keys(
            db, reader, "spark/rewarded_rounds", timed_log, files, path, numbers=numbers
        )
    return HashedKeys(files, [(one, np.arange(len(files))) for one in stored])


@step(makes={"keyless_rows": "temp"})
def list_keyless_rows(db: Database, round_keys: HashedKeys) -> None:
    db.store("keyless_rows", round_keys.located(round_keys.rows(KEYLESS).select("place")))


@step(
    reads=["scan/round_ids", "spark/repeated_ids"],
    makes={"repeated_ids": "temp"},
    stage="Looking for repeated ids",
)
def find_repeated_ids(
    db: Database, settings: Settings, engine: Engine, timed_log: Log, timeline: Timeline
) -> None:
    """The rows whose hash another row has too."""
    files = files_in_period(timed_log, timeline) if settings.id else []
    if files and (reader := engine.on(db, files)) is not db:
        with reading_rows(files):
            reader.build(
                "repeated_ids", "spark/repeated_ids", log=timed_log, layouts=by_layout(files)
            )
        return
    if files and settings.rewards and settings.reward_key == "id" and not settings.reward_action:
        keys: HashedKeys = db.value("round_keys")
    else:
        keys = read_keys(db, "scan/round_ids", timed_log, files)

    def repeated(share: Share) -> pl.DataFrame:
        if not (twice := keys.repeated(share)).size:
            return NO_PLACES
        return keys.rows(share, twice).filter("several").select("place")

    # A bare hash is a fraction of a row.
    found = by_share(settings, sum(file.rows for file in keys.files) // 3, repeated)
    db.store("repeated_ids", keys.located(pl.concat(found)))


@step(
    reads=[REPEATING_ROWS, "scan/shared_ids", "scan/repeat_digests", "scan/catalogue_digests"],
    makes={"shared_ids": "temp"},
)
def find_duplicates(
    db: Database, engine: Engine, output: Output, timed_log: Log, timeline: Timeline
) -> None:
    """Parses just the rows whose hashes repeat, to compare their ids and see which are sound."""
    doubtful = {row["path"] for row in db.rows("scan/repeat_digests")}
    files = files_in_period(timed_log, timeline)
    if timed_log.clock != "file_order" or not doubtful:
        files = [file for file in files if file.path in doubtful]
    parts = _parse_repeats(db, engine, output, timed_log, files) if files else []
    db.build("shared_ids", "scan/shared_ids", parts=[*map(str, parts)])


def _parse_repeats(
    db: Database, engine: Engine, output: Output, log: Log, files: list[LogFile]
) -> list[Path]:
    """Most days of a live log have a few, so on this machine they are cached."""
    if (reader := engine.on(db, files)) is not db:
        path = output.scratch / "repeating_rows.parquet"
        with reading_rows(files):
            reader.write_parquet(REPEATING_ROWS, path, log=log, layouts=by_layout(files))
        return [path]

    def write(batch: Batch) -> Batch:
        db.write_parquet(REPEATING_ROWS, batch.path, log=log, layouts=by_layout(batch.files))
        return batch

    digests = ["scan/repeat_digests", *["scan/catalogue_digests"] * bool(engine.settings.catalogue)]
    keys = file_keys(db, REPEATING_ROWS, log, files, engine.settings.timezone, digests)
    return [one.path for one in read_once(db, REPEATING_ROWS, log, files, keys, "repeats", write)]
