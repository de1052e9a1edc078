"""Compares the policies of two published runs."""

import json
from collections.abc import Mapping
from itertools import product

import numpy as np
import pyarrow as pa

from regretlab.analysis.sides import SUMS
from regretlab.analysis.verdicts import VERDICT_COLUMNS, Judge, Party
from regretlab.messages.wording import quoted
from regretlab.settings.names import fold
from regretlab.stats.comparison import Side
from regretlab.warehouse.database import Row
from regretlab.warehouse.published import PublishedRun

Stratum = tuple[str | None, str]  # segment and context

COLUMNS = {
    **dict.fromkeys(("a", "b", "comparator_a", "comparator_b"), pa.string()),
    **dict.fromkeys(("regret_a", "regret_b", "avg_regret_a", "avg_regret_b"), pa.float64()),
    **VERDICT_COLUMNS,
}
BASES = {
    "comparators": ("comparator",),
    "μ tables": ("oracle_fingerprint",),
    "reward bounds": ("reward_low", "reward_high"),
}


def compare_runs(run_a: PublishedRun, run_b: PublishedRun) -> pa.Table:
    """Policies of the same name, or every pair if there are none. The stricter settings apply."""
    by_segment = run_a.facts["segment_columns"] == run_b.facts["segment_columns"] != []
    ids: dict[Stratum, int] = {}
    (policies_a, parties_a), (policies_b, parties_b) = (
        _load(run, letter, by_segment, ids) for run, letter in ((run_a, "A"), (run_b, "B"))
    )
    strata = list(ids)
    judge = Judge(
        min(run.facts["mix_tolerance"] for run in (run_a, run_b)),
        max(run.facts["alpha"] for run in (run_a, run_b)),
        lambda stratum: _name(*strata[stratum]),
    )
    differences = [
        name
        for name, columns in BASES.items()
        if any(run_a.facts[column] != run_b.facts[column] for column in columns)
    ]
    pairs = [(name, name) for name in parties_a if name in parties_b]
    pairs = pairs or list(product(parties_a, parties_b))
    rewards_differ = _reward_of(run_a) != _reward_of(run_b)
    rows = []
    for a, b in pairs:
        row = judge.compare(parties_a[a], parties_b[b], len(pairs), differences)
        identified = policies_a[a]["identified"] and policies_b[b]["identified"]
        notes = {
            "Estimated regret here is not distinguishable from noise.": not identified,
            "The runs take their rewards from different columns or expressions.": rewards_differ,
            row["note"]: row["note"],
        }
        row["note"] = " ".join(note for note, applies in notes.items() if applies) or None
        rows.append(row | _figures("a", run_a, policies_a[a]) | _figures("b", run_b, policies_b[b]))
    return pa.Table.from_pylist(rows, pa.schema(COLUMNS))


def _reward_of(run: PublishedRun) -> tuple[str, str | None]:
    settings = json.loads(run.facts["settings"])
    derived = {fold(name): sql for name, sql in settings["derive"].items()}
    return fold(settings["reward"]), derived.get(fold(settings["reward"]))


def _load(
    run: PublishedRun, letter: str, by_segment: bool, ids: dict[Stratum, int]
) -> tuple[dict[str, Row], dict[str, Party]]:
    """Numbers the run's strata in `ids`, which both runs share."""
    with run.connect() as db:
        policies = {row["policy"]: row for row in db.rows("compare/run_policies")}
        columns = db.arrays("compare/run_strata", by_segment=by_segment)
    segments = columns["stratum_segment"] if by_segment else [None] * len(columns["context"])
    labels = zip(segments, columns["context"], strict=True)
    strata = np.array([ids.setdefault(label, len(ids)) for label in labels])
    parties = {}
    for name, policy in policies.items():
        rows = np.flatnonzero(columns["policy"] == name)
        rows = rows[np.argsort(strata[rows])]
        sums = {column: columns[column][rows] for column in SUMS}
        parties[name] = Party(
            f"policy {quoted(name)} of run {letter}",
            Side(strata[rows], **sums, design_effect=policy["design_effect"]),
            policy["versions"],
            (policy["starts_at"], policy["ends_at"]),
        )
    return policies, parties


def _figures(side: str, run: PublishedRun, policy: Mapping[str, object]) -> Row:
    figures = {f"{name}_{side}": policy[name] for name in ("regret", "avg_regret")}
    return figures | {side: policy["policy"], f"comparator_{side}": run.facts["comparator"]}


def _name(segment: str | None, context: str) -> str:
    return f"context {quoted(context)}" + (f" in segment {quoted(segment)}" if segment else "")
