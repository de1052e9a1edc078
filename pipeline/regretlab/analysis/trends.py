"""Builds `trends`: whether a policy chose better in its last quarter than in the one before.

A gap also moves when the level of reward does, and when μ changes. Neither is learning, so a trend
needs a witness: a μ that passed its checks and held still, or else a bridge.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa

from regretlab.analysis.comparing import plans
from regretlab.analysis.comparing.grouping import Rows, labelled
from regretlab.analysis.comparing.measuring import GroupedRounds
from regretlab.analysis.comparing.plans import Pairings
from regretlab.analysis.comparing.reasons import joined
from regretlab.analysis.comparing.timing import OverTime, take_bridged
from regretlab.analysis.comparing.verdicts import (
    TIME_COLUMNS,
    VERDICT_COLUMNS,
    judge,
    offers_alike,
    table_of,
)
from regretlab.analysis.comparisons import RunComparer, Verdicts
from regretlab.analysis.misfits import Misfits
from regretlab.messages.bridges import UNIFORM
from regretlab.stats.adjustment import SUMS
from regretlab.stats.arrays import Flags, Floats, Integers
from regretlab.stats.comparison import REWARD_FIGURES, Columns
from regretlab.stats.leads import SLIDING, settled_change
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

CHANGE = ("change", "change_low", "change_high")
COLUMNS = {
    **dict.fromkeys(("policy", "segment", "trend", "comparator"), pa.string()),
    **VERDICT_COLUMNS,
    **dict.fromkeys((*CHANGE, "level_ratio"), pa.float64()),
    **TIME_COLUMNS,
}
ADJUSTED = ("adjusted_diff", "adjusted_low", "adjusted_high")
QUARTERS = {3: "the quarter before", 4: "the last quarter"}
ONE_MU = "The trend is taken under one μ, the mean of the versions."
# A change in μ decides the trend once it moves regret by more than both of these shares.
_SHARE_OF_REGRET, _SHARE_OF_CHANGE = 0.1, 0.5


@step(reads=["compare/rescored_strata", "compare/noisy_policies"], makes={"trends": "main"})
def build_trends(db: Database, run_comparer: RunComparer, mu_misfits: Misfits) -> None:
    run, rescored = run_comparer, cache(partial(_rescored, db, run_comparer))
    doubted = list(run.strata.labels["policy_id"])
    if not mu_misfits.found:
        doubted = db.frame("compare/noisy_policies")["policy_id"].to_list()
    trends = partial(_trends, run, rescored, doubted)
    overall = trends(["policy_id"])
    by_segment = run.in_the_only_segment(overall) or trends(["policy_id", "segment_id"])
    db.store("trends", table_of([overall, by_segment], COLUMNS))


def _trends(
    run: RunComparer, rescored: Callable[[], Rows], doubted: list[int], within: list[str]
) -> Verdicts:
    """`doubted` are the policies whose regret did not pass the checks on μ."""
    grouping = run.grouping([*within, "quarter"])
    groups, group_of_slot = run.strata.groups(grouping)
    if not (pairings := plans.each_with_previous(groups, within)).a.size:
        return {}
    groups["name"] = labelled(groups["quarter"], QUARTERS)
    rounds = run.grouped(grouping, groups, group_of_slot)
    found = _whatever_the_level(judge(rounds, pairings, run.rules))

    if run.settings.scores:
        found = _under_one_model(found)
    elif found["different_mu"].any():
        own = rounds.entries.groups
        sums = {**own.sums, **rescored().grouped(group_of_slot, grouping.stratum).groups.sums}
        entries = replace(rounds.entries, groups=replace(own, sums=sums))
        found = _under_one_mu(found, judge(replace(rounds, entries=entries), pairings, run.rules))

    by_mu = ~(np.isnan(found["change"]) | found["hidden_context"])
    by_mu &= ~np.isin(found["policy_id_a"], doubted)
    found |= {name: np.where(by_mu, found[name], np.nan) for name in CHANGE}
    found["basis"] = np.where(by_mu, "mu", "none").astype(object)
    change, low, high = (found[name] for name in CHANGE)
    found["settled"] = settled_change(change, low, high, found["base_regret"], change.size)
    if run.has_times and not by_mu.all():
        _by_witness(run, rounds, pairings, within, found)

    cases = [found["basis"] == "none", ~found["settled"], found["change"] < 0]
    trend = np.select(cases, ["unknown", "flat", "improving"], "worsening")
    return found | run.scopes(found, within) | {"trend": trend}


def _by_witness(
    run: RunComparer, rounds: GroupedRounds, pairings: Pairings, within: list[str], found: Columns
) -> None:
    """Where μ cannot tell, takes the change from the lift over a holdout, or over uniform play."""
    sides, tests = np.array([pairings.a, pairings.b]), SLIDING * pairings.a.size
    effects, labels = rounds.entries.groups.effects, run.strata.labels["policy_id"]
    witness = max(labels, key=lambda policy: run.bridges.trust(labels[policy]))
    if run.bridges.trust(labels[witness]):
        # The witness counts whole, since a policy's quarters need not be its own.
        grouping, size = run.grouping(within), rounds.entries.groups.size
        wholes, whole_of_slot = run.strata.groups(grouping)
        of_wholes = run.grouped(grouping, wholes, whole_of_slot).entries.groups.effects
        (own,) = np.nonzero(wholes["policy_id"] == witness)
        scopes = found.get("segment_id_a", np.zeros(pairings.a.size))
        via = dict(zip(wholes.get("segment_id", 0 * wholes["policy_id"])[own], own, strict=True))
        wanted = (found["basis"] == "none") & (found["policy_id_a"] != witness)
        (at,) = np.nonzero(wanted & np.isin(scopes, list(via)))
        is_witness = (run.strata.slots["policy_id"] == witness) & (whole_of_slot >= 0)
        slots = np.where(is_witness, size + whole_of_slot, rounds.group_of_slot)
        both = {name: np.append(effects[name], of_wholes[name]) for name in effects}
        if at.size:
            vias = np.tile(size + labelled(scopes[at], via).astype(int), (2, 1))
            over_time = OverTime(run.strata, slots, run.stratum, both)
            bridged = over_time.through_policies(sides[:, at], vias, tests)
            _take_change(found, at, bridged, labels[witness])
    (at,) = np.nonzero((found["basis"] == "none") & offers_alike(found))
    if at.size and (sums := run.bridges.uniform()):
        over_time = OverTime(run.strata, rounds.group_of_slot, run.stratum, effects)
        _take_change(found, at, over_time.through_uniform(sides[:, at], sums, tests), UNIFORM)


def _take_change(found: Columns, at: Integers, bridged: Columns, via: str) -> None:
    """Reward that is gained is regret that is shed."""
    gains = (-bridged[f"reward_{name}"] for name in ("diff", "high", "low"))
    figures = {name: bridged[name] for name in (*REWARD_FIGURES, "settled")}
    take_bridged(found, at, figures | dict(zip(CHANGE, gains, strict=True)), np.full(at.size, via))


def _rescored(db: Database, run: RunComparer) -> Rows:
    """The rows of the strata, with only their sums of gaps, under one μ."""
    rows, gaps = run.strata.rows, db.frame("compare/rescored_strata", stratum=run.stratum[1:])
    return replace(rows, sums=rows.summed(gaps, SUMS["gap"]))


def _whatever_the_level(found: Columns) -> Columns:
    """A level may scale every gap or leave them alone, so the interval covers both."""
    value, low, high = plain = [found[name] for name in ADJUSTED]
    scaled = [one + (one + found["base_regret"]) * (1 / found["level_ratio"] - 1) for one in plain]
    return found | {
        "change": np.where(np.abs(scaled[0]) < np.abs(value), scaled[0], value),
        "change_low": np.fmin(low, scaled[1]),
        "change_high": np.fmax(high, scaled[2]),
        "scaled_diff": scaled[0],
    }


def _under_one_model(found: Columns) -> Columns:
    """No choice moves the best score on offer. Where that moved, so did the model or the world.

    A slight move widens the interval to cover the change without it, and a larger one leaves none.
    """
    change, moved = found["change"], found["best_diff"]
    ends = found["change_low"] - np.maximum(moved, 0), found["change_high"] - np.minimum(moved, 0)
    slight = _is_slight(moved, found["base_regret"], change)
    return found | dict(zip(CHANGE, np.where(slight, [change, *ends], np.nan), strict=True))


def _is_slight(moved: Floats, regret: Floats, change: Floats) -> Flags:
    limit = np.maximum(_SHARE_OF_REGRET * regret, _SHARE_OF_CHANGE * np.abs(change))
    return np.asarray(np.abs(moved) <= limit)


def _under_one_mu(found: Columns, rescored: Columns) -> Columns:
    """Takes the change from `rescored`, or has none where the new versions moved regret more."""
    change, new_mu = rescored["adjusted_diff"], found["different_mu"]
    nearest = change.clip(*np.sort([found["adjusted_diff"], found["scaled_diff"]], axis=0))
    slight = _is_slight(nearest - change, found["base_regret"], change)
    changes = {
        name: np.select([~new_mu, slight], [found[name], rescored[source]], np.nan)
        for name, source in zip(CHANGE, ADJUSTED, strict=True)
    }
    return found | changes | {"note": joined(found["note"], np.where(new_mu & slight, ONE_MU, ""))}
