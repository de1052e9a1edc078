"""Reads the reward rows, and joins them to their rounds ahead of the scan."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from regretlab.domain.log import by_layout
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.timeline import Timeline
from regretlab.rounds.blocks import Block, joined
from regretlab.rounds.hashes import Share
from regretlab.rounds.storage import Stored, write_blocks
from regretlab.scan import reward_matching as matching
from regretlab.scan.by_file import rows_by_file
from regretlab.scan.engine import Engine
from regretlab.scan.hashed_keys import KEYLESS, ROW_BITS, HashedKeys, by_share, read_keys
from regretlab.scan.passes import as_frame
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows
from regretlab.warehouse.output import Output

NEARLY_WHOLE = 0.9
MERGED_ROWS = 500_000


@step(reads=["scan/reward_rows"], stage="Reading the rewards")
def reward_rows(db: Database, reward_feed: RewardFeed) -> HashedKeys:
    table = reward_feed.table
    return read_keys(
        db, "scan/reward_rows", table, table.filled, numbers=reward_feed.ids_are_numbers
    )


@step(reads=["scan/filtered_rows"])
def rewards_excluded(db: Database, settings: Settings, reward_feed: RewardFeed | None) -> int:
    """The rows that fail `reward_where`. Rewards are read on this machine, whatever the engine."""
    if not reward_feed:
        return 0
    table = reward_feed.table
    files = [file for file in table.filled if file.layout and file.layout.where]
    found = rows_by_file(db, Engine(settings), "scan/filtered_rows", table, files)
    return sum(row["filtered"] for rows in found.values() for row in rows)


@step(makes={"reward_keys": "temp"})
def list_reward_keys(db: Database, reward_feed: RewardFeed) -> None:
    files = reward_feed.table.filled
    with reading_rows(files):
        db.build("reward_keys", "scan/reward_keys", layouts=by_layout(files))


@step(
    reads=["shared_ids"],
    makes={"round_rewards": "lookup", "reward_tallies": "temp"},
    stage="Joining the rewards",
)
def rewarded_rounds(
    db: Database,
    settings: Settings,
    output: Output,
    reward_feed: RewardFeed,
    timeline: Timeline,
    reward_rows: HashedKeys,
    round_keys: HashedKeys,
) -> int:
    """How many rounds have a reward."""
    feed, combine = reward_feed, settings.reward_combine
    shared = db.arrow("shared_ids")
    ranks = pl.Series(round_keys.places(shared)), pl.Series(shared["place"])
    redelivered = None if feed.is_timed else _redelivered(settings, reward_rows)

    def join(share: Share) -> tuple[Stored, int, pl.DataFrame]:
        rewards = matching.with_copies(reward_rows.rows(share).drop("passes", strict=False))
        wanted = rewards["high"].to_numpy()
        rounds = round_keys.rows(share, wanted[wanted > 0])
        rounds = rounds.with_columns(rank=pl.col("place").replace_strict(*ranks, default=None))
        if feed.by_user:
            matched = matching.match_by_time(rewards, rounds)
        else:
            matched = matching.match_by_id(rewards, rounds, timeline)
        rows = matching.judged(matched, feed, timeline, redelivered)
        earned = matching.round_rewards(rows, feed, combine).sort("place")
        block = Block({column.name: column.to_numpy() for column in earned})
        (stored,) = write_blocks(output.scratch / f"rewards-{share[0]}", [("rewards", block)])
        return stored, len(earned), matching.tallies(rows, feed, timeline, combine)

    logged = sum(file.rows for file in round_keys.files)
    # By id, a share holds about one round a reward, and has only to sift the others.
    rows = feed.table.rows + (logged if feed.by_user else logged // 3 + feed.table.rows)
    shares, counts, tallies = zip(join(KEYLESS), *by_share(settings, rows, join), strict=True)
    db.store("reward_tallies", pl.concat(tallies))
    lacking = set(settings.metric_keys.values()) - set(feed.metrics)
    blanks = [pl.lit(None, pl.Float64).alias(f"joined_{key}") for key in lacking]
    parts = (
        round_keys.located(part).with_columns(pl.col("joined_reward").fill_nan(None), *blanks)
        for part in _in_order(shares, len(round_keys.files), sum(counts))
    )
    db.store("round_rewards", next(parts), parts)
    return sum(counts)


def _in_order(shares: Sequence[Stored], files: int, rows: int) -> Iterator[pl.DataFrame]:
    """The shares' rewards, merged a few files at a time. Each batch can then skip the others'."""
    at_once = files * MERGED_ROWS // (rows + 1) + 1

    def of_files(share: Block, first: int) -> Block:
        ends = share["place"].searchsorted([first << ROW_BITS, first + at_once << ROW_BITS])
        return share.take(np.arange(*ends))

    for first in range(0, max(files, 1), at_once):
        merged = joined([of_files(share.read(), first) for share in shares])
        yield as_frame(merged.take(merged["place"].argsort(kind="stable")))


def _redelivered(settings: Settings, rewards: HashedKeys) -> list[int]:
    """Without times a second click looks like the first, but a second delivery repeats a file."""

    def repeating(share: Share) -> pl.DataFrame:
        rows = matching.with_copies(rewards.rows(share))
        return rows.group_by(matching.FILE).agg(pl.sum("seen_before"), pl.len())

    found = by_share(settings, sum(file.rows for file in rewards.files), repeating)
    by_file = pl.concat([repeating(KEYLESS), *found]).group_by("file").sum()
    return by_file.filter(pl.col("seen_before") > NEARLY_WHOLE * pl.col("len"))["file"].to_list()
