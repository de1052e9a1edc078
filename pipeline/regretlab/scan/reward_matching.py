"""Gives reward rows their rounds, and says what becomes of each. Pure functions of frames.

A frame has all rows of some keys, as `HashedKeys.rows` gives them.
"""

import numpy as np
import polars as pl

from regretlab.domain.rewards import RewardFeed
from regretlab.domain.ticks import NO_LIMIT
from regretlab.domain.timeline import Timeline
from regretlab.rounds.keys import Column
from regretlab.scan.hashed_keys import ROW_BITS

KEY = ["high", "low"]
OUTCOMES = pl.Enum(
    ["joined", "late", "early", "pending", "filtered", "unmatched", "repeated", "unreadable"]
)
FILE = (pl.col("place") // (1 << ROW_BITS)).alias("file")
DELAY = pl.col("tick") - pl.col("round_tick")


def with_copies(rewards: pl.DataFrame) -> pl.DataFrame:
    """`is_twin` if an earlier row of its file equals it, and `seen_before` if an earlier file has
    as many such rows."""
    rewards = rewards.with_columns(is_twin=False, seen_before=False)
    several = pl.col("several") & (pl.col("high") > 0)
    equal = [*KEY, "tick", "reward"]
    copy = pl.int_range(pl.len()).over(*equal, "file")
    # Few keys have several rows, and only those need sorting.
    compared = (
        rewards.filter(several)
        .sort("place")
        .with_columns(FILE)
        .with_columns(copy=copy)
        .with_columns(
            is_twin=pl.col("copy") > 0, seen_before=~pl.struct(*equal, "copy").is_first_distinct()
        )
    )
    return pl.concat([rewards.remove(several), compared.select(rewards.columns)], rechunk=True)


def match_by_id(rewards: pl.DataFrame, rounds: pl.DataFrame, timeline: Timeline) -> pl.DataFrame:
    """Of rounds with one key, the reward goes to the one that will be scored, if any is.

    A round's `rank` is its place among the sound rows of its id, if there are several.
    """
    found = _if_own(rewards, rounds, rounds["high"].to_numpy().searchsorted(rewards["high"]))
    if rounds["several"].any():
        kept = _is_kept(pl.col("passes").cast(pl.Boolean), pl.col("tick"), timeline)
        rivals = rounds.with_row_index().filter("several")
        rivals = rivals.sort(~kept, "rank", "tick", "place", nulls_last=True)
        best = rivals.unique(KEY, keep="first")
        chosen = rewards.select(KEY).join(best, KEY, "left", maintain_order="left")
        found = chosen["index"].fill_null(found)
    return _with_rounds(rewards, rounds, found, found.clear(found.len()))


def match_by_time(rewards: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    """The key's latest round at or before the reward, or else its first.

    `rival_tick` is that of the round before. A row that was logged twice is one round.
    """
    rounds = rounds.filter(pl.col("tick").is_not_null(), pl.col("rank").fill_null(1) == 1)
    order = [*KEY, "tick", "passes", "place"]
    # A reward follows every round of its own tick.
    events = pl.concat(
        [rounds.select(order), rewards.with_columns(passes=pl.lit(2, pl.Int8)).select(order)]
    )
    in_order = events.select(pl.arg_sort_by(order)).to_series().to_numpy()
    is_round = in_order < rounds.height
    rounds, rewards = rounds[in_order[is_round]], rewards[in_order[~is_round] - rounds.height]
    following = np.cumsum(is_round)[~is_round]
    earlier, latest, first = (_if_own(rewards, rounds, following + step) for step in (-2, -1, 0))
    return _with_rounds(rewards, rounds, latest.fill_null(first), earlier)


def _if_own(rewards: pl.DataFrame, rounds: pl.DataFrame, rows: Column) -> pl.Series:
    """For each reward its one of `rows`, if there is such a round and it has the reward's key."""
    numbers = pl.Series("row", rows).set(pl.Series((rows < 0) | (rows >= rounds.height)), None)
    own = (rounds[name].gather(numbers) == rewards[name] for name in KEY)
    return pl.select(pl.when(*own).then(numbers)).to_series()


def _with_rounds(
    rewards: pl.DataFrame, rounds: pl.DataFrame, own: pl.Series, rival: pl.Series
) -> pl.DataFrame:
    return rewards.with_columns(
        round=rounds["place"].gather(own),
        round_tick=rounds["tick"].gather(own),
        passes=rounds["passes"].gather(own).cast(pl.Boolean),
        rival_tick=rounds["tick"].gather(rival),
    )


def judged(
    matched: pl.DataFrame, feed: RewardFeed, timeline: Timeline, redelivered: list[int] | None
) -> pl.DataFrame:
    """With each row's `outcome`. `redelivered`, if given, has the files that can repeat."""
    repeats = pl.col("seen_before") & (redelivered is None or FILE.is_in(redelivered or [-1]))
    kept = _is_kept(pl.col("passes"), pl.col("round_tick"), timeline)
    tests = {
        "unreadable": pl.col("reward").is_nan(),
        "repeated": repeats,
        "unmatched": pl.col("round").is_null(),
        "pending": pl.col("passes") & pl.col("round_tick").is_between(*timeline.pending, "left"),
        "filtered": ~kept,
        "early": DELAY.lt(-feed.skew),
        "late": DELAY.ge(feed.window or NO_LIMIT),
    }
    outcome = pl.lit("joined", OUTCOMES)
    for name, test in reversed(tests.items()):
        outcome = pl.when(test).then(pl.lit(name, OUTCOMES)).otherwise(outcome)
    return matched.with_columns(outcome=outcome)


def round_rewards(rows: pl.DataFrame, feed: RewardFeed, combine: str) -> pl.DataFrame:
    """One row per round with a reward. If one of its rows is unreadable, so is its reward."""
    spoils = pl.col("outcome") == "unreadable"
    if feed.by_user:  # a user's purchase need not be any round's
        spoils &= DELAY.is_between(0, feed.window or NO_LIMIT, "left")
    rows = rows.filter((pl.col("outcome") == "joined") | spoils & pl.col("round").is_not_null())
    reward = pl.col("reward")
    combined = {"sum": reward.sum(), "max": reward.max(), "first": reward.first()}[combine]
    merged = (
        rows.filter("several")
        .sort("tick", "place")
        .group_by("round")
        .agg(pl.when(reward.is_not_nan().all()).then(combined), *map(pl.sum, feed.metrics))
    )
    return pl.concat([rows.remove("several").select(merged.columns), merged]).select(
        pl.col("round").alias("place"),
        reward.alias("joined_reward"),
        pl.col(feed.metrics).name.prefix("joined_"),
    )


def tallies(rows: pl.DataFrame, feed: RewardFeed, timeline: Timeline, combine: str) -> pl.DataFrame:
    """The rows by outcome, and by the steps of the ladder of delays that they have reached.

    `waited` is the next step above the delay, for a row that counts or would under a longer window.
    `log_age` is the last step that the log had lasted when an unmatched row came.
    """
    outcome, tick, joined = pl.col("outcome"), pl.col("tick"), pl.col("outcome") == "joined"
    arrives = outcome.is_in(["joined", "late"]) & DELAY.is_not_null()
    if combine != "sum":
        ranked = rows.filter(arrives, "several").sort(
            -pl.col("reward") * (combine == "max"), "tick", "place"
        )
        passed_over = ranked.remove(pl.col("round").is_first_distinct())["place"]
        arrives &= ~pl.col("place").is_in(passed_over.implode())
    steps = pl.lit(pl.Series([*feed.ladder.values(), NO_LIMIT]))
    ages = pl.lit(pl.Series(sorted({0, feed.window or 0, *feed.ladder.values()})))
    age = (tick - timeline.start).clip(0)
    rival_delay = tick - pl.col("rival_tick")
    return (
        rows.with_columns(
            in_span=tick.is_between(timeline.start, timeline.pending[1]).fill_null(True),
            waited=pl.when(arrives).then(
                steps.gather(steps.search_sorted(DELAY.fill_null(0), "right"))
            ),
            log_age=pl.when(outcome == "unmatched", tick.is_not_null()).then(
                ages.gather(ages.search_sorted(age.fill_null(0), "right") - 1)
            ),
            size=pl.col("reward").abs(),
            twins=joined & pl.col("is_twin") & tick.is_not_null(),
            keyless=pl.col("high") == 0,
            contested=joined & (rival_delay < (feed.window or NO_LIMIT)),
        )
        .group_by("outcome", "in_span", "waited", "log_age")
        .agg(
            pl.sum("reward", "size", "twins", "keyless", "contested"),
            reward_rows=pl.len(),
            first_place=pl.min("place"),
            last_rewarded=pl.max("round_tick"),
        )
    )


def _is_kept(passes: pl.Expr, tick: pl.Expr, timeline: Timeline) -> pl.Expr:
    """A row without a time is kept, and then rejected."""
    in_period = tick.is_between(timeline.start, timeline.end, "left")
    for start, end in timeline.left_out:
        in_period &= ~tick.is_between(start, end, "left")
    return passes & in_period.fill_null(True)
