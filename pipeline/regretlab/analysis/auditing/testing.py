"""Runs the tests of stats/propensity_fit.py on every slice, and gives each its verdict."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from regretlab.analysis.auditing.slices import (
    DIMENSIONS,
    EVERY_ACTION,
    SLICE,
    SUMS,
    Plays,
    totals_by,
)
from regretlab.rounds.sums import COUNTS
from regretlab.stats import propensity_fit as fit
from regretlab.stats.arrays import Floats

FEWEST_PLAYS = 10  # fewer could not be told from chance
FAVOURITE_TENTHS = 5
_ROTA_TURNS = 25_200  # a multiple of 100, and of every number up to 10
_CELL = (*SLICE, "action_id")
_SHARED = (*_CELL, "rounds", "seen", "expected", "z")
_is_whole, _is_pooled = pl.col("dimension") == "action", pl.col("action_id") == EVERY_ACTION
_row_weight = pl.col("weight_w2") / pl.col("weight")
_typical_inverse = pl.col("inverse_squares") / pl.col("inverse") / _row_weight


def run_tests(plays: Plays, design_effects: Mapping[int, float]) -> pl.DataFrame:
    """One row for each `test` of a slice and action, with plays `seen`, `expected` and a `verdict`.

    A row of the test `plays` also has their `ratio`, and the `least` that it can well be.
    """
    played, tenths = plays.by_action(), plays.by_tenths()
    slices = totals_by(played, SLICE, SUMS)
    slices = slices.filter(pl.col("rounds") >= FEWEST_PLAYS)
    policies = _policies(plays, slices, design_effects)
    cells = _cells(plays, played, slices).join(policies, "policy_id")
    parts = {
        "plays": _plays(cells),
        "remainder": _remainders(tenths.join(slices, SLICE, "semi"), policies),
        "constant": _constants(slices.join(policies, "policy_id")),
    }
    tests = pl.concat(
        (part.with_columns(test=pl.lit(name)) for name, part in parts.items()), how="diagonal"
    )
    # A cell with too few plays to be listed could have failed as well, had it had more.
    critical = fit.critical_z(len(tests) + len(played))
    # Against a mere bound, an action's plays can fail, but they cannot be said to fit.
    vacuous = pl.col("is_bound").fill_null(False) & ~_is_pooled & (pl.col("z") <= critical)
    tests = tests.filter(~vacuous)
    if plays.are_single_draws:
        tests = pl.concat([tests, _hindsight(cells).filter(pl.col("z") > critical)], how="diagonal")
    return tests.with_columns(
        verdict=pl.when(pl.col("z") > critical)
        .then(pl.lit("wrong"))
        .when(pl.col("shortfall") > critical)
        .then(pl.lit("no_chance"))
        .otherwise(pl.lit("fits")),
        least=pl.col("ratio") - critical * pl.col("error"),
    ).sort(*_CELL, "test")


def _policies(
    plays: Plays, slices: pl.DataFrame, design_effects: Mapping[int, float]
) -> pl.DataFrame:
    small = plays.timed.filter(pl.col("propensity_tenths") < FAVOURITE_TENTHS)
    small = small.group_by("policy_id").agg(pl.col(SUMS).sum())
    spread = _typical_inverse * pl.col("weight") / pl.col("inverse") - 1
    windows = plays.timed.group_by("policy_id").agg(all_windows=pl.col("window_id").n_unique())
    effect = pl.col("policy_id").replace_strict(design_effects, default=1, return_dtype=pl.Float64)
    return (
        slices.filter(_is_whole)
        .select("policy_id", design_effect=effect, usual_inverse=_typical_inverse)
        .join(small.select("policy_id", spread=spread.clip(0)), "policy_id", "left")
        .join(windows, "policy_id")
        .with_columns(pl.col("spread").fill_null(0.0))
    )


def _cells(plays: Plays, played: pl.DataFrame, slices: pl.DataFrame) -> pl.DataFrame:
    """Each action in each slice, and all of them together, beside the weight that offered them."""
    whole, offers = played.filter(_is_whole), plays.on_offer()
    possible = (
        slices.filter(_is_whole).select(SLICE).join(whole[["action_id"]].unique(), how="cross")
    )
    if offers is not None:
        possible = offers.filter(_is_whole, ~_is_pooled).select(_CELL)
    unplayed = possible.join(whole, _CELL, "anti")
    pooled = slices.with_columns(action_id=pl.lit(EVERY_ACTION, pl.Int32))
    often = played.filter(_is_whole | (pl.col("rounds") >= FEWEST_PLAYS))
    cells = pl.concat([often, unplayed, pooled], how="diagonal")
    cells = cells.with_columns(pl.col(SUMS).fill_null(0.0))
    cells = cells.join(slices.select(*SLICE, met="weight", met_w2="weight_w2"), SLICE)
    spans = plays.timed.group_by("policy_id", "action_id").agg(
        windows=pl.col("window_id").n_unique()
    )
    cells = cells.join(spans, ["policy_id", "action_id"], "left")
    if offers is None:
        choices = pl.when(_is_pooled).then(_number_of_actions(whole)).otherwise(1)
        return cells.with_columns(offered=pl.col("met") * choices, is_bound=False)
    return cells.join(offers, _CELL, "left").with_columns(
        pl.col("offered").fill_null(pl.col("met")), is_bound=pl.col("dimension") == "feature"
    )


def _number_of_actions(whole: pl.DataFrame) -> float:
    """As in Good–Turing, the actions that were played once show how many were never played."""
    once = pl.col("inverse").filter(pl.col("rounds") == 1).sum() / pl.col("weight").sum()
    unseen = whole.group_by("policy_id").agg(unseen=once)["unseen"].to_numpy()
    return whole["action_id"].n_unique() + float(unseen.max(initial=0))


def _plays(cells: pl.DataFrame) -> pl.DataFrame:
    row_weight = pl.col("met_w2") / pl.col("met")
    cells = cells.with_columns(
        variance=pl.max_horizontal("inverse_squares", row_weight * pl.col("offered")),
        own_inverse=_typical_inverse.fill_nan(1.0),
        ratio=pl.col("inverse") / pl.col("offered"),
    ).with_columns(jump=row_weight * pl.max_horizontal("own_inverse", "usual_inverse"))
    stands_for, offered, variance, inverse, jump = _arrays(
        cells, "inverse", "offered", "variance", "own_inverse", "jump"
    )
    allowance = _allowance(cells)
    lacking = fit.shortfall(stands_for, offered, jump, inverse, allowance)
    return cells.with_columns(
        z=fit.surplus(stands_for, offered, variance, inverse, allowance),
        shortfall=np.where(cells["is_bound"].to_numpy(), 0.0, lacking),
        error=np.sqrt(allowance.design_effect * variance) / offered,
        seen="weight",
        expected=(pl.col("weight") / pl.col("ratio")).fill_nan(None),
    ).select(*_SHARED, "shortfall", "ratio", "error", "offered", "met", "is_bound")


def _remainders(tenths: pl.DataFrame, policies: pl.DataFrame) -> pl.DataFrame:
    """For each slice, and each cut from 0.1 to 0.5 that some propensity is within of 1."""
    cuts = pl.DataFrame({"cut": range(1, FAVOURITE_TENTHS + 1)})
    is_large = pl.col("propensity_tenths") >= 10 - pl.col("cut")
    is_small = pl.col("propensity_tenths") < pl.col("cut")
    sums = (
        tenths.join(cuts, how="cross")
        .with_columns(
            large=pl.col("weight") * is_large,
            expected=(pl.col("inverse") - pl.col("weight")) * is_large,
            seen=pl.col("weight") * is_small,
        )
        .pipe(totals_by, (*SLICE, "cut"), (*COUNTS, "large", "expected", "seen"))
        .filter(pl.col("expected") > 0)
        .join(policies, "policy_id")
        .with_columns(row_weight=_row_weight, action_id=pl.lit(EVERY_ACTION, pl.Int32))
    )
    large, left_over, small, row_weight = _arrays(sums, "large", "expected", "seen", "row_weight")
    return sums.with_columns(
        z=fit.missing_remainder(large, left_over, small, row_weight, _allowance(sums)),
        propensity=1 - pl.col("cut") / 10,
        large_stand_for=(pl.col("large") + pl.col("expected")) / pl.col("weight"),
    ).select(*_SHARED, "propensity", "large_stand_for")


def _constants(slices: pl.DataFrame) -> pl.DataFrame:
    propensity = pl.col("weight") / pl.col("inverse")
    alike = slices.filter((_typical_inverse * propensity - 1).abs() < 1e-9)
    alike = alike.with_columns(
        propensity=propensity, independent=pl.col("rounds") / pl.col("design_effect")
    )
    logged, rounds = _arrays(alike, "propensity", "independent")
    return alike.with_columns(
        action_id=pl.lit(EVERY_ACTION, pl.Int32),
        z=fit.impossible_constant(logged, rounds),
        seen="weight",
        expected=pl.col("weight") * fit.share_at_most(logged),
    ).select(*_SHARED, "propensity")


def _hindsight(cells: pl.DataFrame) -> pl.DataFrame:
    """For each slice, and for all the slices of a dimension together, which count as the whole.

    A rota fits its shares exactly too, but those are all equal or simple fractions.
    """
    share = pl.col("weight") / pl.col("offered")
    turns = _ROTA_TURNS * pl.col("weight") / pl.col("inverse")
    is_rota = (pl.col("spread") < 1e-9) | ((turns - turns.round()).abs() < 1e-3)
    misfit = (pl.col("inverse") - pl.col("offered")) ** 2 / pl.col("inverse_squares")
    # Plays are whole, so an exact fit shows no more than that they are off by under a half.
    scatter, sums = misfit + 0.25 / pl.col("rounds"), ("rounds", "weight", "scatter", "freedom")
    each = (
        cells.lazy()
        .filter(~_is_pooled, ~pl.col("is_bound"), share.is_between(0, 0.5, "none"), ~is_rota)
        .select(*SLICE, "rounds", "weight", scatter=scatter, freedom=1 - share)
        .collect()
        .pipe(totals_by, SLICE, sums)
    )
    together = totals_by(each.filter(~_is_whole), SLICE[:2], sums)
    together = together.with_columns(dimension=pl.lit("action", DIMENSIONS), slice=0)
    found = pl.concat([each, together], how="diagonal")
    return found.with_columns(
        z=fit.hindsight(*_arrays(found, "scatter", "freedom")),
        action_id=pl.lit(EVERY_ACTION, pl.Int32),
        seen="weight",
        expected="weight",
    ).select(*_SHARED, test=pl.lit("hindsight"))


def _allowance(tests: pl.DataFrame) -> fit.Allowance:
    own = pl.coalesce(pl.col("^windows$"), "all_windows")
    windows = pl.when(pl.col("dimension") == "window").then(1).otherwise(own)
    return fit.Allowance(
        *_arrays(tests.with_columns(over=windows), "design_effect", "spread", "over")
    )


def _arrays(frame: pl.DataFrame, *names: str) -> list[Floats]:
    return [frame[name].cast(pl.Float64).to_numpy() for name in names]
