"""Finds the policies that get their traffic at other hours of a window than the rest do."""

import polars as pl

from regretlab.analysis.comparing.grouping import Strata
from regretlab.domain.log import Log, LogFile
from regretlab.domain.ticks import DAY, HOUR, WEEK
from regretlab.domain.timeline import Timeline
from regretlab.scan.spans import rows_by_file
from regretlab.stats.arrays import Floats, places, sum_by
from regretlab.stats.hours import possible_bias
from regretlab.stats.time_split import roundness
from regretlab.warehouse.database import Database

READS = ("scan/hour_counts", "group_keys", "slices")
# The rounds do not keep their hours. So many show a lean of a few tenths of a percent.
ENOUGH_ROWS, FEWEST_WINDOWS = 4_000_000, 3
_HOURS = WEEK // HOUR
_COUNTS = {"policy_0": pl.String(), "hour": pl.Int64(), "weight": pl.Float64()}


def biases_by_hour(db: Database, strata: Strata) -> dict[str, float]:
    """By policy, where it is not 0: what a daily rhythm could add to its mean reward."""
    log: Log = db.value("log")
    timeline: Timeline = db.value("timeline")
    if log.clock != "timestamp" or timeline.width <= HOUR:
        return {}
    edges = db.frame("slices").select("window_id", "window_start", "window_end").unique()
    windows = _windows_to_read(strata, edges, timeline.width)
    if windows.is_empty():
        return {}
    counts = _hour_counts(db, log, timeline, windows)

    def by_hour(rows: pl.DataFrame) -> Floats:
        cells = (rows["place"] * _HOURS + rows["hour"]).to_numpy()
        return sum_by(cells, rows["weight"].to_numpy(), len(windows) * _HOURS).reshape(-1, _HOURS)

    traffic, biases = by_hour(counts), {}
    by_policy = counts.partition_by("policy", as_dict=True)
    for (policy,), rows in by_policy.items():
        own = by_hour(rows)
        biases[str(policy)] = possible_bias(own, (traffic - own).round(6), len(by_policy))
    return {policy: bias for policy, bias in biases.items() if bias}


def _windows_to_read(strata: Strata, edges: pl.DataFrame, width: int) -> pl.DataFrame:
    """For each policy its last, and then the roundest, which later nights will want again."""
    keys = {name: strata.slots[name] for name in ("policy_id", "window_id")}
    place, one = places(*keys.values())
    rounds, policy_window = strata.slots["rounds"], {name: key[one] for name, key in keys.items()}
    sums = {"rows": sum_by(place, rounds), "partial": sum_by(place, rounds * ~strata.is_whole)}
    met = pl.DataFrame(policy_window | sums).filter(pl.col("rows") > 0)
    met = met.with_columns(pl.col(*sums).sum().over("window_id"), rivals=pl.len().over("window_id"))
    met = met.filter(pl.col("rivals") > 1, partial=0).join(edges, "window_id")
    met = met.with_columns(
        is_last=pl.col("window_id") == pl.col("window_id").max().over("policy_id"),
        roundness=roundness(met["window_start"].to_numpy() // width),
    ).sort("is_last", "roundness", "window_id", descending=True)
    before = (pl.col("rows").cum_sum() - pl.col("rows")).over("policy_id")
    turn = pl.int_range(pl.len()).over("policy_id")
    wanted = met.filter((before < ENOUGH_ROWS) | (turn < FEWEST_WINDOWS))
    return wanted.select(edges.columns).unique().sort("window_id").with_row_index("place")


def _hour_counts(db: Database, log: Log, timeline: Timeline, windows: pl.DataFrame) -> pl.DataFrame:
    """By policy, `place` among the windows, and hour of the day or, in longer windows, the week."""
    starts, ends = windows["window_start"].to_numpy(), windows["window_end"].to_numpy()

    def is_wanted(file: LogFile) -> bool:
        span = file.span
        if not span or span.first is None or span.last is None:
            return False
        return bool(((starts <= span.last) & (span.first < ends)).any())

    files = [*filter(is_wanted, log.filled)]
    found = rows_by_file(db, db.value("engine"), "scan/hour_counts", log, files)
    counts = pl.DataFrame([row for rows in found.values() for row in rows], _COUNTS).drop_nulls()
    scored = [hour for hour in counts["hour"].unique() if timeline.covered(hour, hour + HOUR) > 0]
    counts = counts.filter(pl.col("hour").is_in(scored)).sort("hour")
    counts = counts.join_asof(windows, left_on="hour", right_on="window_start")
    policies = db.frame("group_keys").select("policy_0", "policy").unique().drop_nulls()
    cycle = DAY if timeline.width <= DAY else WEEK
    return (
        counts.filter(pl.col("hour") < pl.col("window_end"))
        .join(policies, "policy_0")
        .with_columns(pl.col("hour") % cycle // HOUR)
    )
