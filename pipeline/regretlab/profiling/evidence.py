"""Tests of what a column could be, on the values of a sample."""

from typing import Literal

import numpy as np
import polars as pl

from regretlab.profiling.columns import Column

MOSTLY = 0.95
ENOUGH = 20  # cases that could have told against a claim
TOLERANCE = 0.1  # of the mean of 1{played} / p, which should be 1

# "high" cannot come of true propensities. "low" also comes of actions that had no chance.
Fit = Literal["fits", "unclear", "low", "high"]


def mostly(holds: pl.Series) -> bool:
    return bool(holds.sum() >= MOSTLY * holds.count())


def is_fixed_by(column: Column, key: Column) -> bool:
    """Whether it varies, but next to never between rows with the same key."""
    known = key.values.is_not_null().to_numpy()
    keys, codes = key.codes[known], column.codes[known]
    # In the log's own order, neighbours would agree on anything that changes slowly.
    order = np.lexsort((np.random.default_rng(0).random(len(keys)), keys))
    alike = np.diff(keys[order]) == 0
    changes = np.count_nonzero(np.diff(codes[order])[alike])
    by_chance = alike.sum() * (1 - np.square(np.bincount(codes) / max(len(codes), 1)).sum())
    return bool(by_chance >= ENOUGH and changes <= 0.01 * by_chance)


def are_alike(one: Column, other: Column) -> bool:
    """Whether they part the rows in the same way, as an item's id and its name do."""
    return one.distinct == other.distinct and combinations(one, other) <= one.distinct + 1


def combinations(*columns: Column) -> int:
    return pl.DataFrame([one.codes for one in columns], orient="col").n_unique()


def holds_actions(column: Column, action: Column) -> bool:
    """As the greedy action or a fallback would. Numbers overlap by chance."""
    if not column.kind == action.kind == "label":
        return False
    own, played = column.labels, action.labels
    return bool(2 * own.is_in(played.implode()).sum() > min(len(own), len(played)))


def depends_on(column: Column, key: Column) -> bool:
    """Whether its mean differs between the values of the key by far more than chance."""
    values = column.values.cast(pl.Float64).fill_null(0).to_numpy()
    plays, sums = (np.bincount(key.codes, one) for one in (None, values - values.mean()))
    freedom = np.count_nonzero(plays) - 1
    spread = (sums**2 / np.maximum(plays, 1)).sum()
    return bool(spread > values.var() * (freedom + 6 * np.sqrt(2 * freedom)))


def lifetimes(column: Column, time: pl.Series) -> dict[str, float]:
    """For each value, the share of the log's time from its first use to nearly its last."""
    rows = pl.DataFrame({"value": column.text, "time": time.cast(pl.Float64)}).drop_nulls()
    at = pl.col("time")
    span = rows.select(at.max() - at.min()).item() or 1
    lives = rows.group_by("value").agg((at.quantile(0.99, "higher") - at.min()) / span)
    return dict(lives.rows())


def follows_the_clock(column: Column, time: pl.Series) -> bool:
    """Whether each value has a stretch of time to itself, as a date or a release has."""
    lives = lifetimes(column, time)
    return column.filled >= ENOUGH * len(lives) and len(lives) > 1 and sum(lives.values()) < 1.2


def gives_away(column: Column, reward: Column) -> bool:
    """Such as an order's size, which is blank or 0 exactly when nothing was earned."""
    there = column.values.is_not_null()
    if column.is_number:
        there &= column.values.fill_null(0) != 0
    earned = reward.values.fill_null(0) != 0
    count = int(earned.sum())
    with_reward = 10 <= count < len(earned) and (there != earned).sum() < 0.02 * count
    if with_reward or column.distinct > 30 or 2 * count > len(earned):
        return bool(with_reward)
    # Or one of its values, such as "buyer", is met only where something was earned.
    rounds, hits = (np.bincount(column.codes, weights) for weights in (None, earned.to_numpy()))
    return bool(((rounds >= ENOUGH) & (hits == rounds)).any())


def is_running_total(column: Column, action: Column, order: np.ndarray) -> bool:
    """Over the log or for each action. `order` puts the rows in order of time."""
    rows = pl.DataFrame({"rank": column.codes[order], "action": action.codes[order]})
    steps = rows.select(pl.col("rank").diff().over("action")).to_series()
    return bool(column.distinct > ENOUGH and 10 * (steps < 0).sum() < (steps > 0).sum())


def is_in_order(column: Column) -> bool:
    """Logs are mostly written as time goes by, one way round or the other."""
    steps = np.sign(np.diff(column.values.drop_nulls().cast(pl.Float64).to_numpy()))
    return bool(abs(steps.sum()) >= 0.5 * np.count_nonzero(steps) > 0)


def propensity_fit(
    chances: pl.Series, action: Column, offers: Column | None, weights: pl.Series
) -> Fit:
    """Under true propensities, 1{played} / p averages 1 over the rounds that offered an action."""
    rows = pl.DataFrame({"action": action.text, "p": chances.cast(pl.Float64)}).with_columns(
        weight=weights.cast(pl.Float64),
        offer=offers.values.cast(pl.List(pl.String)) if offers else None,
    )
    rows = rows.filter(pl.col("p") > 0, pl.col("action").is_not_null(), pl.col("weight") > 0)
    if len(rows) < ENOUGH:
        return "unclear"
    if offers:
        due = rows.select("weight", action="offer").explode("action").group_by("action").sum()
    else:
        due = rows.select(pl.col("action").unique(), weight=pl.col("weight").sum())

    def measure(chance: pl.Expr) -> tuple[np.ndarray, np.ndarray]:
        """By how much the average exceeds 1, and the margin: for each action, and last for all."""
        inverse = pl.col("weight") / chance
        played = rows.group_by("action").agg(seen=inverse.sum(), noise=inverse.pow(2).sum())
        sums = played.join(due, "action").select("seen", "noise", "weight").to_numpy()
        seen, noise, expected = np.vstack([sums, sums.sum(axis=0)]).T
        return seen / expected - 1, 4 * np.sqrt(noise) / expected

    # Raising tiny chances can only lower the average, and keeps their noise from hiding an excess.
    excess, margin = measure(pl.col("p").clip(0.02 / len(due)))
    if (excess > TOLERANCE + margin).any():
        return "high"
    excess, margin = measure(pl.col("p"))
    if excess[-1] < -TOLERANCE - margin[-1]:
        return "low"
    return "fits" if margin[-1] < 0.25 and excess[-1] < 2 * TOLERANCE else "unclear"
