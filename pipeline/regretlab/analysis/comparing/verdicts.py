"""Judges a plan of comparisons: the figures, the flags, and the sentences that explain them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from regretlab.analysis.comparing import reasons
from regretlab.analysis.comparing.measuring import GroupedRounds, Measurer
from regretlab.analysis.comparing.plans import Pairings
from regretlab.messages.progress import Progress, silent
from regretlab.stats.arrays import sum_by
from regretlab.stats.comparison import MATCHED, STATUSES, Columns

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
NEW_VERSIONS = "μ versions, and a new μ can look like learning"


@dataclass(frozen=True)
class Rules:
    tolerance: float
    alpha: float
    supplied_mu: bool
    other_bases: Sequence[str] = ()  # what else sets the groups apart, such as "reward bounds"
    progress: Progress = silent


def judge(rounds: GroupedRounds, pairings: Pairings, rules: Rules, rest: str = "") -> Columns:
    """VERDICT_COLUMNS and more, for at least one pairing. `rest` names the rest of a family.

    Each column of the groups comes back twice, ending in _a and _b.
    """
    measurer = Measurer(rounds, pairings, rules.tolerance, rules.alpha, rules.progress)
    found = _sides(pairings, rounds.groups, rest) | measurer.differences()
    found |= _worst_aspects(list(measurer.differing_aspects()), pairings.a.size)
    worst = np.maximum(found["status"], found["aspect_status"])
    different_mu = measurer.different_versions() | bool(rules.other_bases)
    bases = np.array([None, " and ".join(rules.other_bases) or NEW_VERSIONS])
    unsound = different_mu | found["hidden_context"]
    found |= {
        "bases": bases[different_mu * 1],
        "different_mu": different_mu,
        "least_p_value": np.fmin(found["p_value"], found["aspect_p_value"]),
        "mix_status": np.array(STATUSES, object)[worst],
        "flagged": (worst != MATCHED) | unsound,
        "rank_by": np.where(~unsound & rules.supplied_mu, "regret", "reward").astype(object),
    }
    return found | {"reason": reasons.reasons(found, rules.tolerance), "note": reasons.notes(found)}


def table_of(parts: Sequence[Mapping[str, Any]], columns: Mapping[str, pa.DataType]) -> pa.Table:
    """Verdicts, one part after another. A part may give one text for a whole column, or lack it."""
    parts, arrays = [part for part in parts if "reason" in part], {}
    for name, kind in columns.items():
        pieces = [np.broadcast_to(part.get(name, None), part["reason"].shape) for part in parts]
        values = np.concatenate(pieces) if pieces else np.empty(0, object)
        arrays[name] = pa.array(values, kind, np.isnan(values) if values.dtype == float else None)
    return pa.table(arrays)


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
    for at in np.flatnonzero(status != MATCHED):
        worst = [one for one in aspects if one["status"][at] == status[at]]
        worst.sort(key=lambda one: (one["kind"][at], -one["tv_distance"][at]))
        p_value[at] = min(one["p_value"][at] for one in worst)
        differing[at] = list(dict.fromkeys(one["aspect"][at] for one in worst))
        features = [one["aspect"][at] for one in worst if one["kind"][at] == "feature"]
        reason[at] = reasons.aspect(
            {name: one.item(at) for name, one in worst[0].items()}, features
        )
    return {
        "aspect_status": status,
        "aspect_p_value": p_value,
        "aspect_reason": reason,
        "differing": differing,
    }
