"""A production log for the speed benchmark: offers, scores, features and a table of rewards."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

DECISIONS_A_DAY = 1_000_000
FIRST_DAY = np.datetime64("2026-01-05", "us")
DAY = np.timedelta64(1, "D")
PRODUCTS, OFFERED, PAGES = 40, 8, 10
EXPLORATION = {"careful": 0.1, "curious": 0.3}
NUMBERS = [f"number_{n}" for n in range(10)]
CATEGORIES = [f"category_{n}" for n in range(4)]
FEATURES = [*NUMBERS, *CATEGORIES]


@dataclass(frozen=True)
class Production:
    """Each decision has an id of 32 hex digits and 8 of 40 products on offer, so few offers
    repeat. About one in nine is clicked, and some clicks come on the next day."""

    name: str = "production"

    def day_files(self, root: Path, days: range) -> dict[str, list[Path]]:
        """By table. Each file holds the rows that are dated on its day."""
        files = {
            table: [root / self.name / table / f"{day:04}.parquet" for day in days]
            for table in ("logs", "rewards")
        }
        for day, *paths in zip(days, *files.values(), strict=True):
            if not all(path.exists() for path in paths):
                for table, path in zip(_tables(day), paths, strict=True):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    pq.write_table(table, path.with_suffix(".tmp"), row_group_size=250_000)
                    path.with_suffix(".tmp").rename(path)
        return files


def _tables(day: int) -> tuple[pa.Table, pa.Table]:
    earlier = [_day(day - 1)[1]] if day else []
    logs, rewards = _day(day)
    rewards, start = pa.concat_tables([*earlier, rewards]), FIRST_DAY + day * DAY
    time = rewards["timestamp"].to_numpy()
    return logs, rewards.filter((time >= start) & (time < start + DAY))


@lru_cache(maxsize=1)
def _day(day: int) -> tuple[pa.Table, pa.Table]:
    """A day's decisions, and their rewards."""
    world, rng, size = np.random.default_rng(0), np.random.default_rng([1, day]), DECISIONS_A_DAY
    appeal = world.uniform(0.02, 0.12, (PAGES, PRODUCTS)).astype(np.float32)
    taste = world.uniform(0.7, 1.3, (2, PRODUCTS)).astype(np.float32)
    page, policy = rng.integers(PAGES, size=size), rng.integers(len(EXPLORATION), size=size)
    numbers = rng.normal(size=(len(NUMBERS), size)).round(2).astype(np.float32)
    shelf = PRODUCTS // OFFERED  # one product from each
    offer = rng.integers(shelf, size=(size, OFFERED)) + shelf * np.arange(OFFERED)
    scores = appeal[page[:, None], offer] * taste[(numbers[0] > 0).astype(int)[:, None], offer]
    exploration, best = np.array(list(EXPLORATION.values()))[policy], scores.argmax(axis=1)
    played = np.where(rng.random(size) < exploration, rng.integers(OFFERED, size=size), best)
    rows, ends = np.arange(size), np.arange(size + 1, dtype=np.int32) * OFFERED
    time = FIRST_DAY + day * DAY + np.sort(rng.integers(86_400_000_000, size=size))
    ids = pa.array(np.frombuffer(rng.bytes(16 * size).hex().encode(), "S32")).cast(pa.string())
    logs = {
        "request_id": ids,
        "timestamp": time,
        "policy": pc.take(list(EXPLORATION), policy),
        "page": _named("page", page),
        "device": _named("device", rng.integers(4, size=size)),
        **dict(zip(NUMBERS, numbers, strict=True)),
        **{name: _named("level", rng.integers(12, size=size)) for name in CATEGORIES},
        "eligible": pa.ListArray.from_arrays(ends, _named("product", offer.ravel())),
        "scores": pa.ListArray.from_arrays(ends, scores.ravel().astype(float)),
        "action": _named("product", offer[rows, played]),
        "propensity": exploration / OFFERED + (1 - exploration) * (played == best),
    }
    clicked = np.flatnonzero(rng.random(size) < scores[rows, played])
    delay = rng.lognormal(np.log(1200e6), 1.6, len(clicked)).clip(0, 86_000e6).astype(int)
    rewards = {"request_id": ids.take(clicked), "timestamp": time[clicked] + delay}
    return pa.table(logs), pa.table(rewards | {"reward": np.ones(len(clicked))})


def _named(kind: str, numbers: np.ndarray) -> pa.Array:
    return pc.take([f"{kind}_{n}" for n in range(numbers.max() + 1)], numbers)
