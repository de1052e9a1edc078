"""What the speed benchmark runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchmarks.speed import logs
from benchmarks.speed.logs import STANDARD, WIDE, WIDE_AT_RANDOM, Dataset
from benchmarks.speed.production import FEATURES, POSITION_EFFECTS, Production

QUICK_RIVALS = ("bare_read", "sum_gaps")
ALL_RIVALS = (*QUICK_RIVALS, "pandas_script")  # pandas holds every round in memory
JOIN = ("join_and_sum",)

DECISIONS = (
    *("--context", "page", "--segment", "device"),
    *("--available", "eligible", "--reward-window", "1d"),
)
JOINED = (*DECISIONS, "--id", "request_id")
SCORED = (*JOINED, "--scores", "scores")
# A user's two clicks can both go to the later round.
WITH_USERS = (*DECISIONS, "--scores", "scores", "--unit", "user", "--reward-combine", "max")
SLATES = (
    *(*DECISIONS, "--scores", "scores", "--slate", "request_id", "--position", "position"),
    *("--position-effects", ",".join(map(str, POSITION_EFFECTS)), "--reward-action", "action"),
)
LEARNED = (*JOINED, "--estimate-oracle", *(f"--feature={name}" for name in FEATURES))
TOLERANT = (*SCORED, "--max-rejected", "0.01")
PRODUCTION, UNTIDY = Production(), Production("untidy")
EIGHTEEN_ROWS = Path(__file__).parents[2] / "fixtures" / "three_policies"


@dataclass(frozen=True)
class Workload:
    """`against` is the rival, or the other workload, that its time is a ratio to."""

    name: str
    dataset: Dataset | Production | Literal["shop", "18 rows"]
    days: range = range(0)
    rivals: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    against: str = ""
    cached_days: int = 0
    is_long: bool = False


def _joined(name: str, options: tuple[str, ...], days: int) -> list[Workload]:
    """With a window of a day, a night settles the day before and reads the new one."""
    whole, alone = f"{days} million decisions, {name}", f"Days {days - 1} and {days} alone, {name}"
    night = f"Night {days}, {name}"
    return [
        Workload(whole, PRODUCTION, range(days), JOIN, options, "join_and_sum"),
        Workload(alone, PRODUCTION, range(days - 2, days), (), options),
        Workload(night, PRODUCTION, range(days), (), options, alone, cached_days=days - 1),
    ]


def _tenfold(name: str, options: tuple[str, ...]) -> Workload:
    long, short = (f"{days} million decisions, {name}" for days in (100, 10))
    return Workload(long, PRODUCTION, range(100), JOIN, options, short, is_long=True)


def _by_user(days: int) -> list[Workload]:
    by_id, by_user = (
        f"{days} million decisions of users, joined by {key}" for key in ("id", "user")
    )
    users = Production("users")
    return [
        Workload(by_id, users, range(days), (), (*WITH_USERS, "--id", "request_id")),
        Workload(by_user, users, range(days), (), (*WITH_USERS, "--reward-unit", "user"), by_id),
    ]


def _rounds(name: str, dataset: Dataset, days: int, against: str) -> Workload:
    rivals = ALL_RIVALS if against == "pandas_script" else QUICK_RIVALS
    return Workload(name, dataset, range(days), rivals, against=against)


SMALL = [Workload("18 rows", "18 rows"), Workload("The shop demo's job", "shop", against="18 rows")]
WORKLOADS = [
    *SMALL,
    *_joined("with scores", SCORED, 10),
    *_joined("learning from 14 features", LEARNED, 10),
    Workload("10 million untidy decisions, with scores", UNTIDY, range(10), (), TOLERANT),
    Workload("Night 10 of those", UNTIDY, range(10), (), TOLERANT, cached_days=9),
    *_by_user(10),
    Workload(
        "10 million items in slates of 4, with scores",
        Production("slates"),
        range(10),
        options=SLATES,
        against="10 million decisions, with scores",
    ),
    _tenfold("with scores", SCORED),
    _tenfold("learning from 14 features", LEARNED),
    _rounds("20 million rounds, 250,000 pairs", WIDE, 20, "pandas_script"),
    _rounds("The same pairs, played at random", WIDE_AT_RANDOM, 20, "pandas_script"),
    _rounds("100 million rounds", STANDARD, 100, "bare_read"),
    _rounds("The same, without propensities", logs.NO_PROPENSITIES, 100, "bare_read"),
    Workload("1 billion rounds", STANDARD, range(1000), QUICK_RIVALS, is_long=True),
    Workload("Day 100, with 99 days cached", STANDARD, range(100), cached_days=99),
    Workload("10 million rounds in 10,000 files", logs.SMALL_FILES, range(10), QUICK_RIVALS),
    Workload("30 policies × 100 segments, 200,000 rounds", logs.MANY_GROUPS, range(10)),
    Workload("100 policies × 1,000 segments, 1 million rounds", logs.MOST_GROUPS, range(10)),
    Workload("18,720 windows", logs.MANY_WINDOWS, range(13), (), ("--window=1min",)),
    Workload("5 million rounds, all cached, in Parquet", STANDARD, range(5), cached_days=5),
    Workload("5 million rounds, all cached, in CSV", logs.AS_CSV, range(5), cached_days=5),
]
QUICK = [
    *SMALL,
    *_joined("with scores", SCORED, 4),
    _rounds("5 million rounds, 250,000 pairs", WIDE, 5, "pandas_script"),
    _rounds("20 million rounds", STANDARD, 20, "bare_read"),
]
