"""Judges a plan of comparisons: the figures, the flags, and the sentences that explain them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import ndtri

from regretlab.analysis.comparing import reasons
from regretlab.analysis.comparing.footing import allowance
from regretlab.analysis.comparing.measuring import GroupedRounds, Measurer
from regretlab.analysis.comparing.plans import Pairings
from regretlab.messages.progress import Progress, silent
from regretlab.stats.adjustment import unless_rounding
from regretlab.stats.arrays import Flags, sum_by
from regretlab.stats.comparison import MATCHED, MISMATCHED, STATUSES, Columns
from regretlab.stats.leads import settled, widened
from regretlab.stats.sequences import standard_error

FIGURES = (
    *("raw_diff", "adjusted_diff", "adjusted_low", "adjusted_high", "mix_effect"),
    *("reward_diff", "reward_low", "reward_high", "overlap", "tv_distance", "p_value"),
)
VERDICT_COLUMNS = {
    **dict.fromkeys(("rounds_a", "rounds_b"), pa.int64()),
    **dict.fromkeys(FIGURES, pa.float64()),
    "mix_status": pa.string(),
    **dict.fromkeys(("reversed", "different_mu", "disjoint_periods", "flagged"), pa.bool_()),
    **dict.fromkeys(("reason", "note"), pa.string()),
    **dict.fromkeys(("lift", "lift_low", "lift_high"), pa.float64()),
    "rank_by": pa.string(),
    "hidden_context": pa.bool_(),
    "differing": pa.list_(pa.string()),
}
TIME_COLUMNS = {
    **dict.fromkeys(("basis", "via"), pa.string()),
    "settled": pa.bool_(),
    "lift_ignoring_time": pa.float64(),
}
NEW_VERSIONS = "μ versions, and a new μ can look like learning"

InTime = Callable[[Flags], Columns]  # from whose offers were alike, to their leads


@dataclass(frozen=True)
class Rules:
    tolerance: float
    alpha: float
    supplied_mu: bool
    other_bases: Sequence[str] = ()  # what else sets the groups apart, such as "reward bounds"
    progress: Progress = silent
    from_scores: bool = False
    within_a_run: bool = True
    incident: Callable[[int], str] = str  # writes a window as --incident takes it


def judge(
    rounds: GroupedRounds,
    pairings: Pairings,
    rules: Rules,
    rest: str = "",
    in_time: InTime | None = None,
) -> Columns:
    """VERDICT_COLUMNS and more, for at least one pairing. `rest` names the rest of a family.

    Each column of the groups comes back twice, ending in _a and _b. Policies are judged `in_time`.
    """
    measurer = Measurer(rounds, pairings, rules.tolerance, rules.alpha, rules.progress)
    found = _sides(pairings, rounds.groups, rest) | measurer.differences()
    found |= _worst_aspects(list(measurer.differing_aspects()), pairings.a.size)
    found |= {
        "different_mu": measurer.different_versions() | bool(rules.other_bases),
        "settled": settled(found, "reward", found["level"], pairings.tests),
        "lift_ignoring_time": found["lift"].copy(),
        **{name: np.full(pairings.a.size, None) for name in ("basis", "via", "widened_for")},
        "allowance": np.full(pairings.a.size, "", object),
        **dict.fromkeys(
            ("misled_by_time", "other_hours", "brief", "is_holdout"),
            np.zeros(pairings.a.size, bool),
        ),
        "together": np.ones(pairings.a.size),
        "bridge_change": np.zeros(pairings.a.size),
        "diff_if_added": np.full(pairings.a.size, np.nan),
    }
    worst = np.maximum(found["status"], found["aspect_status"])
    if in_time:
        alike = offers_alike(found)
        found |= _fair_in_time(found, in_time(alike), rules, pairings.tests)
        found |= _on_one_footing(found, alike & (worst != MISMATCHED), rules, pairings.tests)
    bases = np.array([None, " and ".join(rules.other_bases) or NEW_VERSIONS])
    unsound = found["different_mu"] | found["hidden_context"]
    unfair = found["misled_by_time"] | found["other_hours"] | found["widened_for"].astype(bool)
    by_regret = ~unsound & rules.supplied_mu
    unranked = (found["basis"] == "none") & ~by_regret
    found |= {
        "bases": bases[found["different_mu"] * 1],
        "least_p_value": np.fmin(found["p_value"], found["aspect_p_value"]),
        "mix_status": np.array(STATUSES, object)[worst],
        "flagged": (worst != MATCHED) | unsound | unfair | unranked,
        "rank_by": np.where(by_regret, "regret", "reward").astype(object),
    }
    return found | {"reason": reasons.reasons(found, rules.tolerance), "note": reasons.notes(found)}


def offers_alike(found: Columns) -> Flags:
    return np.array(["offers" not in names for names in found["differing"]])


def _fair_in_time(found: Columns, leads: Columns, rules: Rules, tests: int) -> Columns:
    """`leads` replace the figures that ignored time. A μ table needs no such help."""
    if "reward_diff" not in leads:  # the log has no times
        return leads
    before, after = (
        standard_error(one["reward_low"], one["reward_high"]) for one in (found, leads)
    )
    # Were the level still, the two estimates would differ by the root of their variances' gap.
    clear = -ndtri(rules.alpha / 2 / after.size)
    by_chance = clear * np.sqrt(np.maximum(after**2 - before**2, 0))
    moved = np.abs(found["reward_diff"] - leads["reward_diff"])
    moved = unless_rounding(moved, found["level"])
    leads |= {
        "misled_by_time": moved > np.hypot(by_chance, before),
        "overlap": np.where(leads["basis"] == "none", found["overlap"], leads["covered"]),
        "level": found["level"],
        "other_hours": leads["bias_by_hour"] > 0,
    }
    leads |= widened(leads, leads["bias_by_hour"], found["level"], tests)
    if "gap_diff" not in leads:
        return leads
    met, gap = leads["basis"] == "concurrent", leads["gap_diff"]
    thinner = np.fmax(after / np.where(before > 0, before, np.nan), 1)
    margin = np.hypot(leads["gap_margin"], found["estimate_margin"] * thinner)
    ends = {"adjusted_diff": gap, "adjusted_low": gap - margin, "adjusted_high": gap + margin}
    unknown = (found["different_mu"] | rules.from_scores) & rules.within_a_run
    leads |= {
        name: np.select([met, unknown], [values, np.nan], found[name])
        for name, values in ends.items()
    }
    raw, low, high = found["raw_diff"], leads["adjusted_low"], leads["adjusted_high"]
    return leads | {
        "mix_effect": unless_rounding(raw - leads["adjusted_diff"], np.abs(raw)),
        "reversed": ((high < 0) & (raw > 0)) | ((raw < 0) & (low > 0)),
        "different_mu": found["different_mu"] & (~met | bool(rules.other_bases)),
    }


def _on_one_footing(found: Columns, alike: Flags, rules: Rules, tests: int) -> Columns:
    level = found["level"]
    allowed = allowance(found, level, alike & (found["basis"] == "concurrent"))
    off = np.nan_to_num(allowed["bias_of_regret"] * level)
    return widened(found, allowed["bias"], level, tests) | {
        "adjusted_low": found["adjusted_low"] - off,
        "adjusted_high": found["adjusted_high"] + off,
        "widened_for": allowed["widened_for"],
        "allowance": reasons.allowances(found | allowed, rules.incident),
    }


def table_of(parts: Sequence[Mapping[str, Any]], columns: Mapping[str, pa.DataType]) -> pa.Table:
    """Verdicts, one part after another. A part may give one text for a whole column, or lack it."""
    parts = [part for part in parts if "reason" in part]

    def piece(values: Any, size: int, kind: pa.DataType) -> pa.Array:
        if not isinstance(values, np.ndarray):
            return pa.repeat(pa.scalar(values, kind), size)
        return pa.array(values, kind, np.isnan(values) if values.dtype == float else None)

    return pa.table(
        {
            name: pa.chunked_array(
                [piece(part.get(name), part["reason"].size, kind) for part in parts], kind
            )
            for name, kind in columns.items()
        }
    )


def _sides(pairings: Pairings, groups: Columns, rest: str) -> Columns:
    against_rest, family = pairings.b < 0, pairings.family
    found = {f"{name}_a": column[pairings.a] for name, column in groups.items()}
    found |= {f"{name}_b": column[pairings.b] for name, column in groups.items()}
    found["name_b"][against_rest] = rest
    in_family = sum_by(family, found["distorted_a"])[family] > 0
    apart = (found["ends_a"] <= found["starts_b"]) | (found["ends_b"] <= found["starts_a"])
    return found | {
        "against_rest": against_rest,
        "hidden_context": np.where(
            against_rest, in_family, found["distorted_a"] | found["distorted_b"]
        ),
        "disjoint_periods": apart & ~against_rest,
    }


def _worst_aspects(aspects: list[Columns], size: int) -> Columns:
    """What differs besides the strata. Only the worst aspect is described."""
    status = np.max([np.full(size, MATCHED), *(one["status"] for one in aspects)], axis=0)
    p_value, reason, differing = np.full(size, np.nan), np.full(size, None), np.empty(size, object)
    differing.fill([])
    for at in np.flatnonzero(status != MATCHED).tolist():
        worst = [one for one in aspects if one["status"][at] == status[at]]
        worst.sort(key=lambda one: (one["kind"][at], -one["tv_distance"][at]))
        p_value[at] = min(one["p_value"][at] for one in worst)
        differing[at] = list(dict.fromkeys(one["aspect"][at] for one in worst))
        features = [one["aspect"][at] for one in worst if one["kind"][at] == "feature"]
        reason[at] = reasons.aspect(worst[0], at, features)
    return {
        "aspect_status": status,
        "aspect_p_value": p_value,
        "aspect_reason": reason,
        "differing": differing,
    }
