"""Sums simulated rounds as a run would, and compares two groups of them."""

from functools import cache
from types import SimpleNamespace

import duckdb
import numpy as np
import pyarrow as pa

from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.comparison import STATUSES, compare
from regretlab.stats.groups import Aligned, Groups, Plan, align
from regretlab.warehouse.database import Database, Scope

TOLERANCE, ALPHA = 0.02, 0.01
Sums = dict[str, Floats]


def context_mix(contexts: int, zipf: bool = False) -> Floats:
    weights = 1 / np.arange(1, contexts + 1) if zipf else np.ones(contexts)
    return weights / weights.sum()


def shifted(mix: Floats, distance: float = 0.05) -> Floats:
    """Moves `distance` from the odd contexts to the even, spread thinly so it is hard to see."""
    even = np.arange(mix.size) % 2 == 0
    return mix * np.where(even, 1 + distance / mix[even].sum(), 1 - distance / mix[~even].sum())


def summed(
    stratum: Integers,
    rounds: Floats | float = 1.0,
    gap: Floats | float = 0.0,
    reward: Floats | float = 0.0,
    weight: Floats | float = 1.0,
) -> Sums:
    """Sums by stratum, from entries that each stand for `rounds` identical rows."""
    return {
        name: np.bincount(stratum, np.broadcast_to(rounds * term, stratum.shape))
        for name, term in terms(gap, reward, weight).items()
    }


def terms(gap: Floats | float, reward: Floats | float, weight: Floats | float) -> dict:
    """What one row adds to each sum."""
    w2 = weight**2
    return {
        "rounds": 1.0,
        "weight": weight,
        "weight_w2": w2,
        "best_reward": 0.0,
        "regret": weight * gap,
        "regret_w2": w2 * gap,
        "gap_squares_w2": w2 * gap**2,
        "reward_sum": weight * reward,
        "reward_sum_w2": w2 * reward,
        "reward_squares_w2": w2 * reward**2,
    }


def aligned(a: Sums, b: Sums, **effects: tuple[float, float]) -> Aligned:
    met = [np.flatnonzero(sums["rounds"]) for sums in (a, b)]
    groups = Groups(
        2,
        np.repeat([0, 1], [strata.size for strata in met]),
        np.concatenate(met),
        {name: np.concatenate([a[name][met[0]], b[name][met[1]]]) for name in a},
        {name: np.array(values, dtype=float) for name, values in effects.items()},
    )
    (table,) = align(groups, Plan(*map(np.array, ([0], [1], [False], [1]))))
    return table


def compared(table: Aligned, **options) -> SimpleNamespace:
    columns = compare(table, **{"tolerance": TOLERANCE, "alpha": ALPHA} | options)
    row = {name: values[0].tolist() for name, values in columns.items()}
    return SimpleNamespace(**row, mix_status=STATUSES[row["status"]])


class _Registered(Scope):
    def read(self, table: str, query: str) -> str:
        return table


def queried(query: str, tables: dict[str, dict], **values) -> dict[str, Floats]:
    """Runs one of the job's own queries, which reads just these tables."""
    connection = _connection()
    for name, columns in tables.items():
        connection.register(name, pa.table(columns))
    return Database(connection, _Registered()).arrays(query, **values)


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})
