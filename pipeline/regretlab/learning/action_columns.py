"""Tells a column that describes the chosen action, such as its price, from one of the round."""

import numpy as np
import polars as pl

_STEPS = 10  # of a number
_FEWEST_CHANGES = 50
_MOST_CHANGE_KEPT, _MOST_WITHOUT_PROPENSITIES = 0.2, 0.03
_PROBES = 200  # rounds in which the actions that were not played are looked up
_SURPLUS = 1.5


def describes_action(
    action: pl.Series,
    values: pl.Series,
    propensity: pl.Series | None = None,
    offers: pl.Series | None = None,
) -> bool:
    """The rows are in order of time. `offers` has the lists of actions in the `probed_rows`.

    Such a column changes from round to round, but seldom between two plays of one action. So does
    one that the policy follows closely, or that decides what is on offer. Propensities rule those
    out: the actions that had a chance in a round would then share its value.
    """
    known = propensity is not None and bool((propensity > 0).any())
    inverse = 1 / propensity if known and propensity is not None else 1.0
    steps, is_continuous = _steps(values)
    rounds = pl.DataFrame({"action": action.cast(pl.String), "step": steps})
    rounds = rounds.with_row_index("turn").with_columns(inverse=inverse)
    step, weight = pl.col("step"), pl.col("inverse")

    def change(earlier: pl.Expr) -> pl.Expr:
        return (step - earlier) ** 2 if is_continuous else step != earlier

    changes = rounds.with_columns(
        in_time=change(step.shift()), in_action=change(step.shift().over("action"))
    )
    changes = changes.filter(weight.is_finite()).drop_nulls()
    if changes["in_time"].cast(bool).sum() < _FEWEST_CHANGES:
        return False
    in_time, in_action = changes.select((pl.col("in_time", "in_action") * weight).sum()).row(0)
    if not known:
        return bool(in_action <= _MOST_WITHOUT_PROPENSITIES * in_time)
    with_a_chance = changes.select(weight.mean()).item()
    return bool(
        in_action <= _MOST_CHANGE_KEPT * in_time
        and with_a_chance > _SURPLUS * _sharing(rounds, offers)
    )


def probed_rows(size: int) -> list[int]:
    """The rows whose offers `describes_action` reads."""
    return sorted(set(np.linspace(0, size - 1, _PROBES).astype(int).tolist()))


def _steps(values: pl.Series) -> tuple[pl.Series, bool]:
    """Whole numbers from 0, for a missing value; and whether many values were cut up into them."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
    if (values.dtype.is_numeric() or values.dtype.is_temporal()) and values.n_unique() > _STEPS:
        steps = 1 + values.rank("min").cast(pl.Int64) * _STEPS // (len(values) + 1)
        return steps.fill_null(0), True
    return values.cast(pl.String).rank("dense").cast(pl.Int64).fill_null(0), False


def _sharing(rounds: pl.DataFrame, offers: pl.Series | None) -> float:
    """How many of a round's actions had its value at their nearest play, on average."""
    rows = probed_rows(len(rounds))
    probes, turn = rounds[rows].select("turn", own="step"), pl.col("turn")
    if offers is None:
        spans = rounds.group_by("action").agg(first=turn.min(), last=turn.max())
        rivals = probes.join_where(spans, turn >= pl.col("first"), turn <= pl.col("last"))
    else:
        rivals = probes.with_columns(action=offers).explode("action")
    nearest = rivals.sort("turn").join_asof(
        rounds, on="turn", by="action", strategy="nearest", check_sortedness=False
    )
    return float((nearest["step"] == nearest["own"]).sum()) / len(rows)
