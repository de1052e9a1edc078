"""A production log: offers that vary, a model's scores, late clicks and sampled-down non-clicks."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.stats.arrays import Floats

FIRST_DAY = date(2026, 3, 2)
DAYS = 14
REQUESTS_A_DAY = 30_000
USERS = 150_000
EXPLORATION = 0.2
IN_STOCK = 0.7
ONE_IN = 3  # requests without a click are logged
MEDIAN_DELAY_MINUTES = 20

PAGES = ["home", "search", "cart"]
# The click rate on each page, then the factor for a full basket, then the days on sale.
PRODUCTS = {
    "socks": ([0.07, 0.05, 0.13], 0.6, range(DAYS)),
    "boots": ([0.10, 0.14, 0.04], 1.0, range(DAYS)),
    "scarf": ([0.12, 0.06, 0.08], 0.8, range(DAYS)),
    "jacket": ([0.06, 0.09, 0.03], 2.4, range(DAYS)),
    "gift_card": ([0.04, 0.03, 0.10], 1.8, range(DAYS)),
    "sledge": ([0.15, 0.11, 0.05], 1.0, range(8)),
    "raincoat": ([0.11, 0.16, 0.06], 1.2, range(5, DAYS)),
}
CONFIG = """\
logs = "logs"
out = "."
context = "page"
segment = "device"
id = "request_id"
unit = "user_id"
available = "eligible"
catalogue = "catalogue.csv"
scores = "scores"
weight = "weight"
rewards = "rewards"
reward = "click"
reward_window = "1d"
carry = "basket_value"
"""


def write_shop(folder: Path, seed: int = 1) -> Path:
    """Write `logs` and `rewards` by day and `catalogue.csv`. Returns the config that runs them."""
    rng = np.random.default_rng(seed)
    days = pl.concat(_day(number, rng) for number in range(DAYS))
    clicks = days.filter("clicked").select("request_id", timestamp="clicked_at", click=1)
    tables = {
        "logs": days.drop("clicked", "clicked_at"),
        "rewards": clicks.filter(pl.col("timestamp") < _date(DAYS)).sort("timestamp"),
    }
    for name, table in tables.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for (day,), rows in table.group_by(pl.col("timestamp").dt.date()):
            rows.write_parquet(folder / name / f"{day}.parquet")
    catalogue = [
        (name, _date(sale.start), _date(sale.stop) if sale.stop < DAYS else None)
        for name, (*_, sale) in PRODUCTS.items()
    ]
    columns = ["action", "valid_from", "valid_until"]
    pl.DataFrame(catalogue, columns, orient="row").write_csv(folder / "catalogue.csv")
    (folder / "job.toml").write_text(CONFIG, encoding="utf-8")
    return folder / "job.toml"


def _date(day: int) -> date:
    return FIRST_DAY + timedelta(days=day)


def _day(number: int, rng: np.random.Generator) -> pl.DataFrame:
    size, names = REQUESTS_A_DAY, pa.array(list(PRODUCTS))
    rates, basket_factors, sales = zip(*PRODUCTS.values(), strict=True)
    user, page = rng.integers(USERS, size=size), rng.choice(len(PAGES), size, p=[0.5, 0.3, 0.2])
    basket = np.round(rng.lognormal(3.3, 0.9, size), 2)
    by_page = np.array(rates).T[page]
    means = by_page * np.where(basket[:, None] > 50, basket_factors, 1)
    offered = (rng.random(means.shape) < IN_STOCK) & [number in sale for sale in sales]
    offered[:, 0] = True  # socks never sell out
    # The old policy knows only the page; the new one also sees the basket.
    is_new = user % 2 == 1
    action, propensity = _explore(np.where(is_new[:, None], means, by_page), offered, rng)
    clicked = rng.random(size) < means[np.arange(size), action]
    seconds = np.sort(rng.integers(86_400, size=size)).astype("timedelta64[s]")
    time = np.datetime64(_date(number), "us") + seconds
    delay = rng.lognormal(np.log(60 * MEDIAN_DELAY_MINUTES), 1.6, size).astype("timedelta64[s]")
    starts = np.append(0, np.cumsum(offered.sum(axis=1)))
    eligible = names.take(offered.nonzero()[1])
    requests = pl.DataFrame(
        {
            "request_id": number * size + np.arange(size),
            "timestamp": time,
            "policy": np.where(is_new, "personal", "by_page"),
            "user_id": user,
            "page": np.array(PAGES)[page],
            "device": np.where(user % 10 < 6, "phone", "desktop"),
            "basket_value": basket,
            "eligible": pa.LargeListArray.from_arrays(starts, eligible),
            "scores": pa.LargeListArray.from_arrays(starts, means[offered].round(4)),
            "action": names.take(action),
            "propensity": propensity,
            "weight": np.where(clicked, 1, ONE_IN),
            "clicked": clicked,
            "clicked_at": time + delay,
        }
    )
    return requests.filter(clicked | (rng.integers(ONE_IN, size=size) == 0))


def _explore(
    beliefs: Floats, offered: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Floats]:
    """ε-greedy over what is on offer: each round's action, and its propensity."""
    favourite = np.where(offered, beliefs, -1).argmax(axis=1)
    at_random = np.where(offered, rng.random(offered.shape), -1).argmax(axis=1)
    action = np.where(rng.random(len(offered)) < EXPLORATION, at_random, favourite)
    return action, EXPLORATION / offered.sum(axis=1) + (1 - EXPLORATION) * (action == favourite)
