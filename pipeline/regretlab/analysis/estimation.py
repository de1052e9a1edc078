"""Estimates a μ table from the logs, to stand where a supplied one would."""

import numpy as np
import pyarrow as pa

from regretlab.settings import Settings
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.carrying import carry_means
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
    versions, row = np.unique(totals.pop("version"), return_inverse=True)
    pairs, first, column = np.unique(totals.pop("pair_id"), return_index=True, return_inverse=True)
    rounds, means, noise = np.zeros((3, len(versions), len(pairs)))
    for period in range(len(versions)):
        own = row == period
        played = pooling.PairTotals(**{name: values[own] for name, values in totals.items()})
        rounds[period, column[own]] = played.rounds
        means[period, column[own]] = pooling.pooled_means(played, settings.reward_bounds)
        if with_noise:
            noise[period, column[own]] = pooling.noise_gaps(played, settings.reward_bounds)
    context = totals["context"][first]
    means = carry_means(means, rounds, context, settings.reward_bounds)
    db.store("estimated_means", _long_form("mu", means, versions, pairs))
    db.build("estimate/listed_means")
    db.build("scan/means", "work")
    if with_noise:
        # A gap to a carried mean is as noisy as it was in the period that the mean came from.
        borrows = [np.bincount(context, one == 0)[context] > 0 for one in rounds]
        noise = np.where(borrows, noise.max(axis=0), noise)
        db.store("noise_gaps", _long_form("noise_gap", noise, versions, pairs))


def _long_form(name: str, values: Floats, versions: Integers, pairs: Integers) -> pa.Table:
    row, column = np.nonzero(~np.isnan(values))
    return pa.table({"version": versions[row], "pair_id": pairs[column], name: values[row, column]})
