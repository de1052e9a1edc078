"""A ranking log: a feed shows three topics at a time, by a model that has gone stale."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

FIRST_DAY = date(2026, 3, 2)
DAYS = 14
VISITS_A_DAY = 6000
POSITION_EFFECTS = (1, 0.6, 0.3)

PAGES = ["front", "weekend"]
# The click rate in the first position on each page, and how much the feed favours the topic.
TOPICS = {
    "politics": ([0.20, 0.06], 4),
    "sport": ([0.08, 0.22], 3),
    "weather": ([0.05, 0.09], 3),
    "science": ([0.16, 0.05], 2),
    "travel": ([0.04, 0.15], 1),
    "business": ([0.11, 0.03], 1),
}
CONFIG = """\
logs = "logs"
out = "."
context = "page"
action = "topic"
reward = "click"
slate = "request_id"
position = "position"
estimate_oracle = true
"""


def write_feed(folder: Path, seed: int = 1) -> Path:
    """Write `logs` by day. Returns the config that runs them."""
    rng = np.random.default_rng(seed)
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    for number in range(DAYS):
        day = FIRST_DAY + timedelta(days=number)
        _day(day, number * VISITS_A_DAY, rng).write_parquet(folder / "logs" / f"{day}.parquet")
    (folder / "job.toml").write_text(CONFIG, encoding="utf-8")
    return folder / "job.toml"


def _day(day: date, first_visit: int, rng: np.random.Generator) -> pl.DataFrame:
    """Each position goes to one of the topics that are left, in proportion to their favour."""
    size, length = VISITS_A_DAY, len(POSITION_EFFECTS)
    rates, favour = (np.array(column) for column in zip(*TOPICS.values(), strict=True))
    shown = (-np.log(favour) - rng.gumbel(size=(size, favour.size))).argsort(axis=1)[:, :length]
    left = favour.sum() - favour[shown].cumsum(axis=1) + favour[shown]
    page = rng.integers(len(PAGES), size=size)
    clicked = rng.random(shown.shape) < rates[shown, page[:, None]] * POSITION_EFFECTS
    seconds = np.sort(rng.integers(86_400, size=size)).astype("timedelta64[s]")
    return pl.DataFrame(
        {
            "request_id": (first_visit + np.arange(size)).repeat(length),
            "timestamp": (np.datetime64(day, "us") + seconds).repeat(length),
            "page": np.array(PAGES)[page].repeat(length),
            "position": np.tile(np.arange(length) + 1, size),
            "topic": np.array(list(TOPICS))[shown.ravel()],
            "propensity": (favour[shown] / left).ravel(),
            "click": clicked.ravel().astype(np.int8),
        }
    )
