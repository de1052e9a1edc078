"""Builds `trends`: whether a policy chose better in its last quarter than in the one before.

A gap also moves when the level of reward does, and when μ changes. Neither is learning, so a trend
needs a witness: a μ that passed its checks and held still, or else a bridge.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regretlab.analysis.comparing import plans
from regretlab.analysis.comparing.footing import allowance
from regretlab.analysis.comparing.grouping import Rows, labelled
from regretlab.analysis.comparing.measuring import GroupedRounds
from regretlab.analysis.comparing.plans import Pairings
from regretlab.analysis.comparing.reasons import OTHER_HOURS, allowances, joined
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
from regretlab.oracles.kinds import Oracle
from regretlab.stats.adjustment import SUMS
from regretlab.stats.arrays import Integers, sum_by
from regretlab.stats.comparison import Columns
from regretlab.stats.leads import SLIDING, is_slight, settled_change, widened
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

CHANGE = ("change", "change_low", "change_high")
COLUMNS = {
    **dict.fromkeys(("policy", "segment", "trend", "comparator"), pa.string()),
    **VERDICT_COLUMNS,
    **dict.fromkeys((*CHANGE, "level_ratio"), pa.float64()),
    **{name: TIME_COLUMNS[name] for name in ("basis", "via", "settled")},
    "turned_in_window": pa.int64(),
}
ADJUSTED = ("adjusted_diff", "adjusted_low", "adjusted_high")
QUARTERS = {3: "the quarter before", 4: "the last quarter"}
WAYS = {"improving": 1, "worsening": -1}
ONE_MU = "The trend is taken under one μ, the mean of the versions."
_MOVE_BY_OFFERS = 0.05  # of the best score
_MOST_WITNESSES = 3  # each costs a pass over the strata


@step(reads=["compare/rescored_strata", "compare/noisy_policies"], makes={"trends": "main"})
def build_trends(
    db: Database, run_comparer: RunComparer, mu_misfits: Misfits, oracle: Oracle
) -> None:
    run, rescored = run_comparer, cache(partial(_rescored, db, run_comparer))
    doubted = list(run.strata.labels["policy_id"]) if mu_misfits.found else []
    if oracle.has_noise:
        doubted += db.frame("compare/noisy_policies")["policy_id"].to_list()
    trends = partial(_trends, run, rescored, doubted)
    if overall := trends(["policy_id"]):
        overall["turned_in_window"] = _turns(run, overall)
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
    _unsettle_rhythms(run, found)

    change, low, high = (found[name] for name in CHANGE)
    cases = [(low <= 0) & (high >= 0), ~found["settled"], change < 0]
    trend = np.select(cases, ["flat", "unknown", "improving"], "worsening")
    return found | run.scopes(found, within) | {"trend": trend}


def _settled(run: RunComparer, found: Columns) -> Iterator[tuple[int, int, int | None]]:
    """Each settled trend that can be followed by window: its place, its policy and any witness."""
    ids = {label: key for key, label in run.strata.labels["policy_id"].items()}
    for at in np.flatnonzero(found["settled"]).tolist():
        via = found["via"][at] if found["basis"][at] == "bridged" else None
        if via != UNIFORM:
            yield at, found["policy_id_a"][at], ids[via] if via else None


def _unsettle_rhythms(run: RunComparer, found: Columns) -> None:
    """A quarter of a fortnight may hold a weekend, and the one before it none."""
    for at, policy, witness in _settled(run, found):
        segment = found["segment_id_a"][at] if "segment_id_a" in found else None
        found["settled"][at] = not run.turns.is_rhythm(
            policy, witness, segment, -found["change"][at]
        )


def _turns(run: RunComparer, found: Verdicts) -> NDArray[np.object_]:
    """For each settled trend, the window from which the policy has gone the other way, if any."""
    windows = np.full(found["trend"].size, None)
    for at, policy, witness in _settled(run, found):
        if way := WAYS.get(found["trend"][at]):
            windows[at] = run.turns.against_trend(policy, witness, way)
    return windows


def _by_witness(
    run: RunComparer, rounds: GroupedRounds, pairings: Pairings, within: list[str], found: Columns
) -> None:
    """Where μ cannot tell, takes the change from the lift over a holdout, or over uniform play."""
    sides, tests = np.array([pairings.a, pairings.b]), SLIDING * pairings.a.size
    labels, trust = run.strata.labels["policy_id"], run.bridges.trust
    own = rounds.entries.groups
    # A lift needs some reward in both quarters, which many thin segments lack.
    earned = (sum_by(own.group, own.sums["reward_squares_w2"], own.size) > 0)[sides].all(axis=0)
    witnesses = sorted(labels, key=lambda policy: -trust(labels[policy]))
    for witness in [one for one in witnesses if trust(labels[one])][:_MOST_WITNESSES]:
        wanted = earned & (found["basis"] == "none") & (found["policy_id_a"] != witness)
        if not wanted.any():
            continue
        over_time, via = _beside(run, rounds, within, witness)
        scopes = found.get("segment_id_a", np.zeros(pairings.a.size))
        if (at := np.flatnonzero(wanted & np.isin(scopes, list(via)))).size:
            vias = np.tile(labelled(scopes[at], via).astype(int), (2, 1))
            bridged = over_time.through_policies(sides[:, at], vias, tests)
            bridged |= allowance(bridged, found["level"][at])
            by_hour = bridged["bias_by_hour"] * ~np.isnan(bridged["reward_diff"])
            bias = by_hour + bridged["bias"]
            bridged |= widened(bridged, bias, found["level"][at], tests)
            _take_change(found, at, bridged, labels[witness])
            found["flagged"][at[bias > 0]] = True
            found["reason"][at] += allowances(bridged, run.rules.incident)
            found["reason"][at[by_hour > 0]] += OTHER_HOURS
    over_time = OverTime(run.strata, rounds.group_of_slot, run.stratum, own.effects, run.bridges)
    (at,) = np.nonzero(earned & (found["basis"] == "none") & offers_alike(found))
    if by_uniform := over_time.through_uniform(sides[:, at], tests):
        _take_change(found, at, by_uniform, UNIFORM)


def _beside(
    run: RunComparer, quarters: GroupedRounds, within: list[str], witness: int
) -> tuple[OverTime, dict[int, int]]:
    """The quarters beside the witness, and its group by segment, or under 0 for all segments.

    The witness counts whole, since a policy's quarters need not be its own.
    """
    grouping, groups = run.grouping(within), quarters.entries.groups
    wholes, whole_of_slot = run.strata.groups(grouping)
    if effects := groups.effects:
        of_wholes = run.grouped(grouping, wholes, whole_of_slot).entries.groups.effects
        effects = {name: np.append(own, of_wholes[name]) for name, own in effects.items()}
    is_witness = (run.strata.slots["policy_id"] == witness) & (whole_of_slot >= 0)
    slots = np.where(is_witness, groups.size + whole_of_slot, quarters.group_of_slot)
    (own,) = np.nonzero(wholes["policy_id"] == witness)
    segments = wholes.get("segment_id", 0 * wholes["policy_id"])[own]
    via = dict(zip(segments.tolist(), (groups.size + own).tolist(), strict=True))
    return OverTime(run.strata, slots, run.stratum, effects, run.bridges), via


def _take_change(found: Columns, at: Integers, bridged: Columns, via: str) -> None:
    """Reward that is gained is regret that is shed. A lift also falls as all rewards rise alike."""
    gains = (-bridged[f"reward_{name}"] for name in ("diff", "high", "low"))
    settled = bridged["settled"] & np.isnan(bridged["diff_if_added"])
    figures = dict(zip(CHANGE, gains, strict=True)) | {"settled": settled}
    take_bridged(found, at, figures, np.full(at.size, via))


def _rescored(db: Database, run: RunComparer) -> Rows:
    """The rows of the strata, with only their sums of gaps, under one μ."""
    gaps = db.frame("compare/rescored_strata", stratum=run.stratum[1:], only_late=True)
    return replace(run.strata.rows, sums=run.strata.rows.summed(gaps, SUMS["gap"]))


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
    Where the offers changed, they may account for a little more.
    """
    change, moved = found["change"], found["best_diff"]
    ends = found["change_low"] - np.maximum(moved, 0), found["change_high"] - np.minimum(moved, 0)
    slight = is_slight(moved, found["base_regret"], change)
    slight |= ~offers_alike(found) & (np.abs(moved) < _MOVE_BY_OFFERS * found["base_best"])
    return found | dict(zip(CHANGE, np.where(slight, [change, *ends], np.nan), strict=True))


def _under_one_mu(found: Columns, rescored: Columns) -> Columns:
    """Takes the change from `rescored`, or has none where the new versions moved regret more."""
    change, new_mu = rescored["adjusted_diff"], found["different_mu"]
    nearest = change.clip(*np.sort([found["adjusted_diff"], found["scaled_diff"]], axis=0))
    slight = is_slight(nearest - change, found["base_regret"], change)
    changes = {
        name: np.select([~new_mu, slight], [found[name], rescored[source]], np.nan)
        for name, source in zip(CHANGE, ADJUSTED, strict=True)
    }
    return found | changes | {"note": joined(found["note"], np.where(new_mu & slight, ONE_MU, ""))}
