"""Varied jobs whose published results are frozen. Each writes its inputs and gives its command."""

import numpy as np
import polars as pl
import pyarrow as pa

from tests.support import FIXTURES, MONDAY, day, outside_data

JOBS = {}
PAGES, DAYS = np.array(["home", "cart", "search"]), 10
PRODUCTS = np.array(["boots", "hat", "scarf", "socks", "7"])
MEANS = np.array([[30, 12, 22, 8, 16], [10, 35, 14, 25, 6], [18, 9, 11, 28, 40]]) / 100
LOGGED = ("--context", "page", "--segment", "device")
OFFERED = (*LOGGED, "--available", "shown")


def frozen(job):
    JOBS[job.__name__] = job
    return job


def decisions(seed, size=12_000, on_offer=1.0, fall=1.0, tastes=False):
    """Two ε-greedy policies. With `tastes`, age matters too, and only `keen` sees it."""
    rng = np.random.default_rng(seed)
    seconds = np.sort(rng.integers(DAYS * 86_400, size=size))
    page, user = rng.integers(3, size=size), rng.integers(size // 4, size=size)
    age, keen = rng.integers(18, 70, size), rng.random(size) < 0.5
    means = np.where((tastes & (age > 45))[:, None], MEANS[page, ::-1], MEANS[page])
    means[seconds >= 6 * 86_400, 0] *= fall
    offered = rng.random(means.shape) < on_offer
    offered[:, 3] = True
    favourite = np.where(offered, np.where(keen[:, None], means, MEANS[page]), -1).argmax(1)
    exploring = np.where(keen, 0.3, 0.7)
    at_random = np.where(offered, rng.random(means.shape), -1).argmax(1)
    action = np.where(rng.random(size) < exploring, at_random, favourite)
    clicked = rng.random(size) < means[np.arange(size), action]
    starts = np.append(0, offered.sum(1).cumsum())
    return pl.DataFrame(
        {
            "event": [f"e{number:06}" for number in range(size)],
            "timestamp": np.datetime64(MONDAY, "us") + seconds.astype("timedelta64[s]"),
            "policy": np.where(keen, "keen", "plain"),
            "page": PAGES[page],
            "device": np.where(user % 3, "phone", "desk"),
            "user": user,
            "age": age,
            "noise": rng.normal(size=size).round(2),
            "shown": pa.LargeListArray.from_arrays(starts, PRODUCTS[offered.nonzero()[1]]),
            "scores": pa.LargeListArray.from_arrays(starts, means[offered]),
            "action": PRODUCTS[action],
            "propensity": exploring / offered.sum(1) + (1 - exploring) * (action == favourite),
            "reward": clicked.astype(float),
            "times": np.where(clicked, 1.0, rng.choice([1.0, 2.5], size)),
            "spend": (clicked * rng.lognormal(2, 0.7, size)).clip(0, 90).round(2),
            "delay": rng.lognormal(8, 1.8, size).astype(int) - 200,
        }
    )


def by_day(folder, rows, suffix="parquet"):
    folder.mkdir()
    for (date,), own in rows.group_by(pl.col("timestamp").dt.date()):
        getattr(own, f"write_{suffix}")(folder / f"{date}.{suffix}")
    return folder


def mu_table(folder, later=None, without=()):
    versions = [(day(0), MEANS)] + ([] if later is None else [(day(6, 7), later)])
    rows = [
        {"page": page, "action": action, "mu": mu}
        | ({} if later is None else {"valid_from": start})
        for start, means in versions
        for page, row in zip(PAGES, means, strict=True)
        for action, mu in zip(PRODUCTS, row, strict=True)
        if (page, action) not in without
    ]
    pl.DataFrame(rows).write_csv(folder / "mu.csv")
    return "--oracle", folder / "mu.csv"


def catalogue(folder):
    entries = "boots,,,2026-03-09 05:00\nhat,cart,2026-03-04,\nscarf,,,\nsocks,,,\n7,,,\n"
    (folder / "catalogue.csv").write_text(f"action,page,valid_from,valid_until\n{entries}")
    return "--catalogue", folder / "catalogue.csv", "--max-rejected", 0.5


def late_clicks(folder, rows):
    arrived = pl.col("timestamp") + pl.duration(seconds="delay")
    clicks = rows.filter(reward=1).select("event", timestamp=arrived, reward=0.5)
    strays = clicks.head(9).with_columns(event="x" + pl.col("event"))
    clicks = pl.concat([clicks, clicks.gather_every(40), strays])
    rewards = by_day(folder / "rewards", clicks.filter(pl.col("timestamp") < day(DAYS, 2)))
    clicks.head(25).write_parquet(rewards / "again.parquet")
    return "--rewards", rewards, "--id", "event", "--reward-window", "12h"


def spoiled(rows, **values):
    """Each column gets its bad value in some rows of its own."""
    place = pl.int_range(pl.len()) % 701
    return rows.with_columns(
        pl.when(place == 3 + number).then(pl.lit(value)).otherwise(name).alias(name)
        for number, (name, value) in enumerate(values.items())
    )


@frozen
def demo(folder):
    return ("demo",)


@frozen
def shop(folder):
    return "demo", "--scenario", "shop"


@frozen
def open_bandit(folder):
    source = outside_data("open-bandit")
    roles = ("--context", "position", "--action", "item_id", "--reward", "click")
    more = ("--segment", "user_feature_0", "--propensity", "propensity_score")
    return "run", source / "parquet", "--oracle", source / "men_mu.csv", *roles, *more


@frozen
def eighteen_rows(folder):
    source = FIXTURES / "three_policies"
    return "run", source / "log.csv", "--oracle", source / "mu.csv"


@frozen
def versions_of_mu_and_an_incident(folder):
    logs = by_day(folder / "logs", decisions(1, fall=0.4))
    mu = mu_table(folder, MEANS * [0.4, 1, 1, 1, 1])
    (folder / "mix.csv").write_text("page,weight\nhome,3\ncart,1\n")
    more = ("--incident", "2026-03-04T06:00/2026-03-05", "--since", "2026-03-02T09:00")
    mix = ("--mix", "launch", folder / "mix.csv", "--policy-class", "device")
    return "run", logs, *LOGGED, *mu, *more, *mix, "--warn", "stationarity", "--rounds", "view"


@frozen
def an_estimate_under_drift(folder):
    logs = by_day(folder / "logs", decisions(2, size=60_000, fall=0.2))
    return "run", logs, *LOGGED, "--estimate-oracle", "--warn", "stationarity"


@frozen
def hidden_context_and_revenue(folder):
    logs = by_day(folder / "logs", decisions(3, size=40_000, tastes=True))
    revenue = ("--reward", "spend", "--reward-bounds", 0, 90)
    return "run", logs, *LOGGED, "--estimate-oracle", *revenue, "--timezone", "Asia/Kolkata"


@frozen
def bad_rows_in_text(folder):
    rows = decisions(4).drop("shown", "scores")
    rows = spoiled(rows, reward=7.0, page=" ", action="7.0", propensity=0.0, times=-1, device=None)
    logs = by_day(folder / "logs", pl.concat([rows, rows.gather_every(900)]), "csv")
    roles = ("--id", "event", "--weight", "times", "--unit", "user", "--carry", "age")
    return "run", logs, *LOGGED, *mu_table(folder), *roles, "--max-rejected", 0.05


@frozen
def blocked(folder):
    rows = spoiled(decisions(5), reward=float("nan"), action="gloves", timestamp=None, spend=9.0)
    rows.with_columns(reward=pl.col("reward") + pl.col("spend")).write_parquet(folder / "l.parquet")
    return "run", folder / "l.parquet", *LOGGED, *mu_table(folder)


@frozen
def offers_with_a_table_that_lacks_one(folder):
    rows = spoiled(decisions(6, on_offer=0.6), action="7.0", shown=["hat", "hat", "socks"])
    rows = rows.filter((pl.col("page") != "cart") | (pl.col("user") % 9 == 0))
    mu = mu_table(folder, without=[("cart", "7")])
    return "run", by_day(folder / "logs", rows), *OFFERED, *mu, "--max-rejected", 0.6


@frozen
def a_catalogue_and_weights(folder):
    logs = by_day(folder / "logs", decisions(7))
    options = ("--estimate-oracle", "--weight", "times", "--warn", "stationarity")
    return "run", logs, *LOGGED, *catalogue(folder), *options


@frozen
def scores_and_late_rewards(folder):
    rows = decisions(8, on_offer=0.6)
    logged = spoiled(rows.drop("reward"), scores=[0.1], shown=None, event=None)
    logs = by_day(folder / "logs", pl.concat([logged, logged.gather_every(800)]))
    options = ("--scores", "scores", "--max-rejected", 0.02)
    return "run", logs, *OFFERED, *late_clicks(folder, rows), *options


@frozen
def features_offers_and_users(folder):
    rows = decisions(9, size=30_000, on_offer=0.8, tastes=True)
    logs = by_day(folder / "logs", rows.drop("reward"))
    features = ("--feature", "age", "--feature", "noise", "--estimate-oracle", "--unit", "user")
    return "run", logs, *OFFERED, *late_clicks(folder, rows), *features


@frozen
def a_filter_and_no_time(folder):
    decisions(10).drop("timestamp", "propensity").write_parquet(folder / "log.parquet")
    (folder / "job.toml").write_text('where = "age < 60"\nderive.young = "age < 30"')
    config = ("--config", folder / "job.toml")
    contexts = ("--context", "page", "--context", "young", "--segment", "young")
    return "run", folder / "log.parquet", *config, *contexts, "--estimate-oracle"


@frozen
def evaluate_uniform_play(folder):
    logs = by_day(folder / "logs", decisions(11))
    return "evaluate", logs, *LOGGED, "--target", "uniform", "--weight", "times"


@frozen
def evaluate_among_offers(folder):
    logs = by_day(folder / "logs", decisions(12, on_offer=0.7))
    roles = ("--scores", "scores", "--unit", "user")
    return "evaluate", logs, *OFFERED, *catalogue(folder), *roles, "--target", "uniform"
