"""What the speed benchmark runs."""

from dataclasses import dataclass

from benchmarks.speed import logs
from benchmarks.speed.logs import STANDARD, WIDE, WIDE_AT_RANDOM, Dataset
from benchmarks.speed.production import FEATURES, Production

QUICK_RIVALS = ("bare_read", "sum_gaps")
ALL_RIVALS = (*QUICK_RIVALS, "pandas_script")  # pandas holds every round in memory
JOIN = ("join_and_sum",)

JOINED = (
    *("--context", "page", "--segment", "device", "--id", "request_id"),
    *("--available", "eligible", "--reward-window", "1d"),
)
SCORED = (*JOINED, "--scores", "scores")
LEARNED = (*JOINED, "--estimate-oracle", *(f"--feature={name}" for name in FEATURES))
PRODUCTION = Production()


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset | Production
    days: range
    rivals: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    cached_days: int = 0
    is_long: bool = False


def _joined(name: str, options: tuple[str, ...]) -> list[Workload]:
    """With a window of a day, the tenth night settles day 9 and reads day 10."""
    return [
        Workload(f"10 million decisions, {name}", PRODUCTION, range(10), JOIN, options),
        Workload(f"The tenth night, {name}", PRODUCTION, range(10), (), options, cached_days=9),
        Workload(f"Its open days alone, {name}", PRODUCTION, range(8, 10), (), options),
        Workload(f"100 million decisions, {name}", PRODUCTION, range(100), JOIN, options, 0, True),
    ]


WORKLOADS = [
    Workload("10 million rounds", STANDARD, range(10), ALL_RIVALS),
    Workload("100 million rounds", STANDARD, range(100), QUICK_RIVALS),
    Workload("The same, without propensities", logs.NO_PROPENSITIES, range(100), QUICK_RIVALS),
    Workload("1 billion rounds", STANDARD, range(1000), QUICK_RIVALS, is_long=True),
    Workload("Day 100 alone", STANDARD, range(99, 100)),
    Workload("Day 100, with 99 days cached", STANDARD, range(100), cached_days=99),
    Workload("10 million rounds in 10,000 files", logs.SMALL_FILES, range(10), QUICK_RIVALS),
    Workload("20 million rounds, 250,000 pairs", WIDE, range(20), ALL_RIVALS),
    Workload("The same pairs, played at random", WIDE_AT_RANDOM, range(20), ALL_RIVALS),
    Workload("1 policy × 100 segments, 200,000 rounds", logs.ONE_POLICY, range(10)),
    Workload("30 policies × 100 segments, 200,000 rounds", logs.MANY_GROUPS, range(10)),
    Workload("100 policies × 1,000 segments, 1 million rounds", logs.MOST_GROUPS, range(10)),
    Workload("18,720 windows", logs.MANY_WINDOWS, range(13), (), ("--window=1min",)),
    Workload("5 million rounds, all cached, in Parquet", STANDARD, range(5), cached_days=5),
    Workload("5 million rounds, all cached, in CSV", logs.AS_CSV, range(5), cached_days=5),
    *_joined("with scores", SCORED),
    *_joined("learning from 14 features", LEARNED),
]
