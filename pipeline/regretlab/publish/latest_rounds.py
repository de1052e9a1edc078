"""The rounds that are new since the last published run, and the verdict on their reward."""

import math

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.domain.log import Log
from regretlab.domain.ticks import DAY, HOUR, to_local, to_tick
from regretlab.domain.timeline import Timeline
from regretlab.publish.history import record_runs, tick_of
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.stats.hours import doubt_of_hours
from regretlab.stats.latest_rounds import MOST_DAYS, Entries, Judgement, judge_policies
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.output import Output

STRATUM = ("policy_id", "segment_id", "context_id")
SUMS = ("weight", "reward_sum", "weight_w2", "reward_sum_w2", "reward_squares_w2")
BY_SLICE = Aggregate(("slice_id", *STRATUM), ("rounds", *SUMS))
SLACK = 4 * HOUR  # a stretch this far from whole days still has about the usual mix of hours
COLUMNS = {
    "policy_id": pa.int64(),
    **dict.fromkeys(("latest_from", "latest_until", "latest_rounds"), pa.int64()),
    **dict.fromkeys(("latest_weight", "latest_reward", "latest_usual_reward"), pa.float64()),
    "latest_verdict": pa.string(),
}


@step()
def last_published_end(output: Output, timed_log: Log) -> int | None:
    """The tick at which the last published run's rounds ended, if it had this log's clock."""
    published = [row for row in record_runs(output) if row["published"]]
    last = max((row["run_id"] for row in published), default=None)
    ends = (
        row.get("scored_until") or row.get("period_end")  # earlier releases kept only the latter
        for row in published
        if row["run_id"] == last
    )
    is_dated = timed_log.clock == "timestamp"
    ticks = [tick_of(end) for end in ends if end and (":" in end) == is_dated]
    return max(ticks) if ticks and timed_log.clock != "file_order" else None


@step(
    reads=["publish/filled_slices", "publish/window_rewards", *BY_SLICE.reads],
    makes={"latest_verdicts": "temp"},
)
def judge_latest_rounds(
    db: Database, timeline: Timeline, rounds: Rounds, last_published_end: int | None
) -> None:
    slices = db.frame("publish/filled_slices")
    start = timeline.start if last_published_end is None else last_published_end
    slices = slices.with_columns(is_new=pl.col("slice") >= start, day=_days(timeline, slices))
    figures: list[Row] = []
    if timeline.clock != "file_order" and slices["is_new"].any():
        figures = _figures(timeline, rounds, _recent_sums(db, rounds, slices), start)
    db.store_rows("latest_verdicts", figures, COLUMNS)


def _days(timeline: Timeline, slices: pl.DataFrame) -> pl.Series:
    """By the local calendar, from a Monday on. Without one, each window stands for a day."""
    if timeline.clock != "timestamp":
        return slices["window_id"]
    return pl.Series([math.floor(timeline.local_days(tick)) for tick in slices["slice"]])


def _recent_sums(db: Database, rounds: Rounds, slices: pl.DataFrame) -> pl.DataFrame:
    """`strata` serves unless the last run ended amid a window's rounds, which takes a pass."""
    first_day = pl.col("day").filter("is_new").min() - MOST_DAYS
    slices = slices.filter(pl.col("day") >= first_day)
    windows = slices.unique(["window_id", "is_new"], keep="first", maintain_order=True)
    if windows["window_id"].is_duplicated().any():
        sums = rounds.frame(db, BY_SLICE).with_columns(pl.col("slice_id").cast(pl.Int32))
        return sums.join(slices, "slice_id")
    keys = STRATUM[:1] if slices["is_new"].all() else STRATUM  # with nothing to judge them by
    first = slices["window_id"][0]
    sums = db.frame("publish/window_rewards", keys=keys, sums=SUMS, first_window=first)
    return sums.join(windows, "window_id")


def _figures(timeline: Timeline, rounds: Rounds, sums: pl.DataFrame, start: int) -> list[Row]:
    """Of each policy that has new rounds."""
    new = sums.filter("is_new").sort("slice", pl.selectors.by_name(STRATUM, require_all=False))
    if new.is_empty():
        return []
    first = new["slice"][0]
    can_judge = len(new) < len(sums) and _is_comparable(timeline, start, first)
    judged = _judgements(timeline, rounds, sums, start) if can_judge else {}
    totals = new.group_by("policy_id").agg(pl.sum("rounds", "weight", "reward_sum"))
    return [
        {
            "policy_id": policy,
            "latest_from": first,
            "latest_until": _rounded_to_midnight(timeline),
            "latest_rounds": count,
            "latest_weight": weight,
            "latest_reward": reward / weight,
            "latest_usual_reward": judged.get(policy, Judgement()).usual,
            "latest_verdict": judged.get(policy, Judgement()).verdict,
        }
        for policy, count, weight, reward in totals.iter_rows()
    ]


def _is_comparable(timeline: Timeline, start: int, first: int) -> bool:
    """Part of a day cannot be judged by whole days, and a longer window hides the days."""
    if timeline.clock != "timestamp":
        return True
    lengths = (timeline.end - start, timeline.end - first)
    is_whole = any(one > SLACK and (one + SLACK) % DAY <= 2 * SLACK for one in lengths)
    return DAY % timeline.width == 0 and (is_whole or lengths[0] > 3 * DAY)


def _judgements(
    timeline: Timeline, rounds: Rounds, sums: pl.DataFrame, start: int
) -> dict[int, Judgement]:
    """The day on which the last run ended is left out of the earlier ones, as it is not whole."""
    is_whole = ~pl.col("is_new").any().over("day")
    keys = (*STRATUM, "day", "is_new")
    daily = sums.filter(pl.col("is_new") | is_whole).group_by(keys).agg(pl.sum(*SUMS)).sort(keys)
    stratum = daily.select(pl.struct(STRATUM).rle_id()).to_series().to_numpy()
    policy, day, is_new = (daily[name].to_numpy() for name in ("policy_id", "day", "is_new"))
    totals = {name: daily[name].cast(pl.Float64).to_numpy() for name in SUMS}
    entries = Entries(policy, stratum, day, is_new, totals)
    if timeline.clock != "timestamp":
        return judge_policies(entries, weekly=False)
    hours = rounds.by_hour("policy_id")
    hours = hours.where(hours["hour"] >= (start - MOST_DAYS * DAY) // HOUR)

    distinct, place = np.unique(hours["hour"], return_inverse=True)
    days = np.array([timeline.local_days(hour * HOUR) for hour in distinct.tolist()])
    hours = hours.plus(days=days[place])

    def doubt(policy: int) -> float:
        own = hours.where(hours["policy_id"] == policy)
        return doubt_of_hours(own["days"], own["weight"], own["hour"] >= round(start / HOUR))

    return judge_policies(entries, weekly=True, doubt=doubt)


def _rounded_to_midnight(timeline: Timeline) -> int:
    """A day's last round seldom falls on its last microsecond."""
    if timeline.clock != "timestamp":
        return timeline.end
    later = to_local(timeline.end + HOUR, timeline.zone)
    return max(to_tick(later.replace(hour=0, minute=0, second=0, microsecond=0)), timeline.end)
