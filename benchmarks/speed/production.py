"""A production log for the speed benchmark: offers, scores, features and a table of rewards."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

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
USERS = 1_000_000
POSITION_EFFECTS = (1, 0.6, 0.4, 0.3)

Tables = tuple[pa.Table, pa.Table]


@dataclass(frozen=True)
class Production:
    """Each decision has an id of 32 hex digits and 8 of 40 products on offer, so few offers
    repeat. About one in nine is clicked, and some clicks come on the next day.

    In `users` the same decisions are those of a million users. In `slates` a quarter as many
    decisions show four products each. In `untidy` a few are logged twice, or lack a value."""

    name: Literal["production", "users", "slates", "untidy"] = "production"

    def day_files(self, root: Path, days: range) -> dict[str, list[Path]]:
        """By table. Each file holds the rows that are dated on its day."""
        files = {
            table: [root / self.name / table / f"{day:04}.parquet" for day in days]
            for table in ("logs", "rewards")
        }
        for day, *paths in zip(days, *files.values(), strict=True):
            if not all(path.exists() for path in paths):
                for table, path in zip(_tables(DAYS[self.name], day), paths, strict=True):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    pq.write_table(table, path.with_suffix(".tmp"), row_group_size=250_000)
                    path.with_suffix(".tmp").rename(path)
        return files


def _tables(made: Callable[[int], Tables], day: int) -> Tables:
    earlier = [made(day - 1)[1]] if day else []
    logs, rewards = made(day)
    rewards, start = pa.concat_tables([*earlier, rewards]), FIRST_DAY + day * DAY
    time = rewards["timestamp"].to_numpy()
    return logs, rewards.filter((time >= start) & (time < start + DAY))


@lru_cache(maxsize=1)
def _day(day: int) -> Tables:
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
    return pa.table(logs), _clicks(rng, pa.table(logs), scores[rows, played], ["request_id"])


def _day_of_users(day: int) -> Tables:
    logs, rewards = _day(day)
    users = _named("user", np.random.default_rng([2, day]).integers(USERS, size=len(logs)))
    clicked = pc.index_in(rewards["request_id"], logs["request_id"].combine_chunks())
    return logs.append_column("user", users), rewards.append_column("user", users.take(clicked))


def _untidy_day(day: int) -> Tables:
    (logs, rewards), rng = _day(day), np.random.default_rng([4, day])
    for name, share in (("action", 0.0005), ("eligible", 0.0002)):
        rows = pa.array(np.arange(len(logs)), mask=rng.random(len(logs)) < share)
        logs = logs.set_column(logs.column_names.index(name), name, logs[name].take(rows))
    return logs.take(np.arange(len(logs)).repeat(1 + (rng.random(len(logs)) < 0.001))), rewards


def _day_of_slates(day: int) -> Tables:
    """Each position is filled as a single decision is, from the products that are left."""
    length, rng = len(POSITION_EFFECTS), np.random.default_rng([3, day])
    slates = _day(day)[0].take(np.arange(0, DECISIONS_A_DAY, length))
    size, rows = len(slates), np.arange(len(slates))
    scores = pc.list_flatten(slates["scores"]).to_numpy().reshape(size, OFFERED)
    exploration = np.array([EXPLORATION[name] for name in slates["policy"].to_pylist()])
    left = np.ones(scores.shape, bool)
    played, propensity = np.empty((size, length), int), np.empty((size, length))
    for place in range(length):
        best, any_one = ((one * left).argmax(axis=1) for one in (scores, rng.random(left.shape)))
        played[:, place] = np.where(rng.random(size) < exploration, any_one, best)
        is_best = played[:, place] == best
        propensity[:, place] = exploration / (OFFERED - place) + (1 - exploration) * is_best
        left[rows, played[:, place]] = False
    shown = (played + OFFERED * rows[:, None]).ravel()
    logs = (
        slates.drop_columns(["action", "propensity"])
        .take(rows.repeat(length))
        .append_column("position", pa.array(np.tile(np.arange(1, length + 1), size)))
        .append_column("action", pc.list_flatten(slates["eligible"]).take(shown))
        .append_column("propensity", pa.array(propensity.ravel()))
    )
    chances = scores.ravel()[shown] * np.tile(POSITION_EFFECTS, size)
    return logs, _clicks(rng, logs, chances, ["request_id", "action"])


def _clicks(
    rng: np.random.Generator, logs: pa.Table, chances: np.ndarray, keys: list[str]
) -> pa.Table:
    clicked = logs.select([*keys, "timestamp"]).filter(rng.random(len(logs)) < chances)
    delay = rng.lognormal(np.log(1200e6), 1.6, len(clicked)).clip(0, 86_000e6).astype(int)
    came = {"timestamp": clicked["timestamp"].to_numpy() + delay, "reward": np.ones(len(clicked))}
    return pa.table({key: clicked[key] for key in keys} | came)


def _named(kind: str, numbers: np.ndarray) -> pa.Array:
    return pc.take([f"{kind}_{n}" for n in range(numbers.max() + 1)], numbers)


DAYS = {"production": _day, "users": _day_of_users, "slates": _day_of_slates, "untidy": _untidy_day}
