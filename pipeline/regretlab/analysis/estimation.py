"""Estimates a μ table from the logs, to stand where a supplied one would."""

import numpy as np
import pyarrow as pa

from regretlab.settings import Settings
from regretlab.warehouse.database import Database

NOISE_GAPS = pa.schema({"version": pa.int32(), "pair_id": pa.int32(), "noise_gap": pa.float64()})


def estimate_by_period(db: Database, settings: Settings) -> None:
    """One μ version for each stationary period, and the `noise_gaps` that go with it."""
    db.build("regret/window_periods")
    db.build("estimate/versions")
    db.build("scan/slices", "work")
    estimate_means(db, settings, with_noise=True)


def estimate_means(db: Database, settings: Settings, *, with_noise: bool = False) -> None:
    """Replace the μ of every logged pair by its partially pooled mean."""
    from regretlab.stats import pooling  # SciPy's optimiser is slow to load

    totals = db.arrays("estimate/pair_totals")
    keys = {name: totals.pop(name) for name in ("version", "pair_id")}
    starts = np.flatnonzero(np.diff(keys["version"])) + 1
    versions = [
        pooling.PairTotals(**{name: column[rows] for name, column in totals.items()})
        for rows in np.split(np.arange(len(keys["version"])), starts)
    ]
    means = [pooling.pooled_means(pairs, settings.reward_bounds) for pairs in versions]
    db.store("estimated_means", pa.table(keys | {"mu": np.concatenate(means)}))
    db.build("estimate/listed_means")
    db.build("scan/means", "work")
    if with_noise:
        gaps = [pooling.noise_gaps(pairs, settings.reward_bounds) for pairs in versions]
        db.store("noise_gaps", pa.table(keys | {"noise_gap": np.concatenate(gaps)}))
