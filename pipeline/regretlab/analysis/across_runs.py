"""Compares the policies of two published runs, or of two periods."""

import json
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.analysis.comparing.footing import with_footing
from regretlab.analysis.comparing.grouping import (
    EFFECTS,
    SLOT,
    Aspect,
    Grouping,
    Rows,
    Strata,
    load_labels,
    load_sums,
    stratum_columns,
)
from regretlab.analysis.comparing.hours import Hours
from regretlab.analysis.comparing.measuring import GroupedRounds
from regretlab.analysis.comparing.periods import Period
from regretlab.analysis.comparing.plans import Pairings
from regretlab.analysis.comparing.reasons import joined
from regretlab.analysis.comparing.timing import REWARD_SUMS, Bridges, in_time
from regretlab.analysis.comparing.uniform_play import uniform_sums
from regretlab.analysis.comparing.verdicts import (
    TIME_COLUMNS,
    VERDICT_COLUMNS,
    Rules,
    judge,
    table_of,
)
from regretlab.domain.incidents import write_incident
from regretlab.domain.zones import time_zone
from regretlab.errors import InputError
from regretlab.messages.wording import quoted
from regretlab.settings.names import fold
from regretlab.stats.adjustment import SUMS
from regretlab.stats.arrays import Integers
from regretlab.stats.comparison import Columns
from regretlab.stats.leads import is_slight
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.published import PublishedRun

COLUMNS = {
    **dict.fromkeys(("a", "b", "comparator_a", "comparator_b"), pa.string()),
    **dict.fromkeys(("regret_a", "regret_b", "avg_regret_a", "avg_regret_b"), pa.float64()),
    **VERDICT_COLUMNS,
    **TIME_COLUMNS,
    "widened_for": pa.string(),
}
SAME_MU = 1e-6  # of a value, which a 32-bit float, a spreadsheet or another order of adding moves
NOISE = "Estimated regret here is not distinguishable from noise."
SCORES_MOVED = (
    "The best score on offer moved, so regret also shows a change in the model or in the level of"
    " reward."
)
OTHER_REWARDS = "The runs take their rewards from different columns or expressions."


@dataclass(frozen=True)
class _Part:
    run: PublishedRun
    db: Database
    period: Period | None
    name: str

    @cached_property
    def windows(self) -> pl.DataFrame:
        """Each window_id, with the ticks at which it `starts` and `ends`."""
        return self.db.frame("compare/window_ticks", clock=self.run.facts["clock"])


def compare_runs(
    run_a: PublishedRun,
    run_b: PublishedRun,
    period_a: Period | None = None,
    period_b: Period | None = None,
) -> pl.DataFrame:
    """Policies of the same name, and each with each of the others. Stricter settings apply."""
    runs = run_a, run_b
    noun = "period" if period_a or period_b else "run"
    with run_a.connect() as db_a, run_b.connect() as db_b:
        parts = _Part(run_a, db_a, period_a, f"{noun} A"), _Part(run_b, db_b, period_b, f"{noun} B")
        stratum, edges = _common_stratum(*parts), _common_edges(*parts)
        rounds, uniform, hours = _together(parts, stratum, edges)
        other_bases = _other_bases(*parts)
    clock, zone = run_a.facts["clock"], time_zone(run_a.facts["timezone"])
    rules = Rules(
        tolerance=min(run.facts["mix_tolerance"] for run in runs),
        alpha=max(run.facts["alpha"] for run in runs),
        supplied_mu=run_a.facts["comparator"] == "oracle",
        from_scores=any(run.facts["comparator"] == "logged_scores" for run in runs),
        within_a_run=False,
        incident=lambda at: write_incident(int(edges[at - 1]), int(edges[at]), clock, zone),
        other_bases=other_bases,
    )
    pairings, bridges = _pairings(rounds.groups), None
    if clock == run_b.facts["clock"] != "file_order" or (period_a and period_b):
        bridges = _bridges(runs, rules, rounds.strata.rows, uniform)
        bridges = replace(bridges, by_hour=Hours.of(hours, rounds.strata))
    timed = partial(in_time, rounds, pairings, stratum, bridges, gaps=not rules.supplied_mu)
    found = judge(rounds, pairings, rules, in_time=timed)
    if rules.from_scores:
        moved = ~is_slight(found["best_diff"], found["base_regret"], found["adjusted_diff"])
        moved &= (found["basis"] != "concurrent") & (found["overlap"] > 0)
        found["flagged"] |= moved
        found["reason"] = joined(found["reason"], np.where(moved, SCORES_MOVED, ""))
    noise = np.where(found["is_noise_a"] | found["is_noise_b"], NOISE, "")
    note = joined(noise, OTHER_REWARDS * (_reward_of(run_a) != _reward_of(run_b)), found["note"])
    found |= {"a": found["policy_a"], "b": found["policy_b"], "note": note}
    return pl.DataFrame(table_of([found], COLUMNS))


def _other_bases(a: _Part, b: _Part) -> list[str]:
    def differ(*facts: str) -> bool:
        return any(a.run.facts[name] != b.run.facts[name] for name in facts)

    found = {
        "comparators": differ("comparator"),
        "μ tables": differ("oracle_fingerprint") and not _have_same_mu(a, b),
        "reward bounds": differ("reward_low", "reward_high"),
    }
    return [name for name, differs in found.items() if differs]


def _have_same_mu(a: _Part, b: _Part) -> bool:
    one, other = (part.db.frame("compare/mu_values") for part in (a, b))
    return one.drop("mu").equals(other.drop("mu")) and np.allclose(
        one["mu"], other["mu"], rtol=SAME_MU, atol=0
    )


def _bridges(
    runs: tuple[PublishedRun, PublishedRun], rules: Rules, rows: Rows, uniform: pl.DataFrame
) -> Bridges:
    """A published run keeps too little to score its rounds again under one μ."""
    has_one_mu = not (rules.other_bases or rules.from_scores or np.ptp(rows.codes["version"]))
    gaps = {name: rows.sums[name] for name in SUMS["gap"]} if has_one_mu else None
    control = _settings(runs[0]).get("control") or _settings(runs[1]).get("control")
    floor = min(run.facts["reward_low"] for run in runs)
    return Bridges(control, partial(uniform_sums, uniform, rows), lambda: gaps, floor)


def _common_stratum(a: _Part, b: _Part) -> tuple[str, ...]:
    by_segment = a.run.facts["segment_columns"] == b.run.facts["segment_columns"] != []
    of_a, of_b = stratum_columns(a.db, by_segment), stratum_columns(b.db, by_segment)
    same_bands = a.run.file == b.run.file  # each run learns its own bands of reward
    return tuple(name for name in of_a if name in of_b and (name != "level" or same_bands))


def _load(
    part: _Part, stratum: tuple[str, ...], side: int, edges: Integers
) -> tuple[list[pl.DataFrame], dict[Aspect, pl.DataFrame]]:
    """The strata, uniform play, lost rows, the hours and the policies; and each aspect.

    Ids mean nothing in another run, so labels take their place, and windows are numbered by
    `edges`. Policies get even ids on side 0 and odd ones on side 1.
    """
    windows = (part.period.first_window, part.period.last_window) if part.period else None
    db, spans = part.db, part.windows
    labels, policies = load_labels(db), db.frame("compare/run_policies")
    strata, aspects = load_sums(db, stratum, windows)
    uniform, lost, hours = map(db.frame, ("uniform_strata", "lost_rows", "hour_totals"))
    if strata.is_empty():
        raise InputError(f"There are no rounds in {part.name}.")
    window, ids = pl.col("window_id"), spans["window_id"]
    totals = strata.group_by("policy_id").agg(
        pl.col("regret").sum(),
        avg_regret=pl.col("regret").sum() / pl.col("weight").sum(),
        starts=window.min(),
        ends=window.max(),
    )
    policies = policies.join(totals, "policy_id")
    policies = policies.with_columns(
        name=pl.Series([f"policy {quoted(name)} of {part.name}" for name in policies["policy"]]),
        starts=pl.col("starts").replace_strict(ids, spans["starts"]),
        ends=pl.col("ends").replace_strict(ids, spans["ends"]),
        side=side,
    )
    segment, context = (
        pl.col(name).replace_strict(labels[name], return_dtype=pl.String)
        for name in ("segment_id", "context_id")
    )
    if "segment_id" not in stratum:
        segment = pl.lit("all").alias("segment_id")
    if windows:
        uniform, lost = (one.filter(window.is_between(*windows)) for one in (uniform, lost))
    middles = (spans["starts"] / 2 + spans["ends"] / 2).to_numpy()
    common = window.replace_strict(ids, edges.searchsorted(middles, "right"))
    kept = [*dict.fromkeys([*SLOT, *stratum]), *REWARD_SUMS]
    uniform = (uniform if uniform.height else strata.clear()).select(kept)
    own = pl.col("policy_id").cast(pl.Int64) * 2 + side
    shared = segment, context, common, own
    frames = [one.with_columns(shared) for one in (strata, uniform)]
    frames += [one.with_columns(segment, common, own) for one in (lost, hours)]
    frames.append(policies.with_columns(own))
    return frames, {name: one.with_columns(shared) for name, one in aspects.items()}


def _common_edges(*parts: _Part) -> Integers:
    """Those of the run with the longer windows, and then the other's before and after them."""
    found = (np.union1d(part.windows["starts"], part.windows["ends"]) for part in parts)
    fine, coarse = sorted(found, key=lambda edges: np.diff(edges).mean())
    return np.union1d(coarse, fine[(fine < coarse[0]) | (fine > coarse[-1])])


def _together(
    parts: tuple[_Part, _Part], stratum: tuple[str, ...], edges: Integers
) -> tuple[GroupedRounds, pl.DataFrame, pl.DataFrame]:
    """With the sums of uniform play, and the hours."""
    a, b = (part.run for part in parts)
    frames, by_side = zip(
        *(_load(part, stratum, side, edges) for side, part in enumerate(parts)), strict=True
    )
    stacked = partial(pl.concat, how="vertical_relaxed")
    sums, uniform, lost, hours, policies = map(stacked, zip(*frames, strict=True))
    aspects = {
        name: stacked(side[name] for side in by_side if name in side)
        for name in by_side[0] | by_side[1]
        if name[0] != "feature" or a.file == b.file  # each run cuts a feature into its own bins
    }
    namesake = pl.col("policy").rank("dense").cast(int)
    known = policies.select("policy_id", pl.col("distorts").cast(int), namesake=namesake)
    strata = Strata.of(sums, aspects, known)
    estimated = any(run.facts["comparator"] == "estimated_oracle" for run in (a, b))
    groups, group_of_slot = strata.groups(Grouping(("policy_id",), stratum))
    groups |= {column.name: column.to_numpy() for column in policies.sort("policy_id")}
    groups |= {"label": groups["policy"], "scope": groups["side"]}
    if (a.facts["clock"] == "timestamp") != (b.facts["clock"] == "timestamp"):
        groups["starts"] = groups["ends"] = np.full(policies.height, np.nan)
    entries = strata.rows.grouped(group_of_slot, stratum)
    effects = {name: groups[name] for name in EFFECTS}
    entries = replace(entries, groups=replace(entries.groups, effects=effects))
    floor = min(run.facts["reward_low"] for run in (a, b))
    has_slates = any(_settings(run).get("slate") for run in (a, b))
    # An older release did not store whose rows were rejected.
    if any(one.run.facts["rows_rejected"] and not one.db.scope.has("lost_rows") for one in parts):
        lost = lost.clear()
    strata = with_footing(strata, floor, lost, None if has_slates else lambda: uniform)
    strata = replace(strata, estimated=estimated)
    return GroupedRounds(strata, groups, group_of_slot, entries), uniform, hours


def _pairings(groups: Columns) -> Pairings:
    """Namesakes, and the others each with each. Versions seldom change just where a period does,
    so those others also meet any policy that began or ended within their own side."""
    side, starts, ends = groups["side"], groups["starts"], groups["ends"]
    each_with_each, same_side = side[:, None] < side, side[:, None] == side
    is_namesake = ~same_side & (groups["policy"][:, None] == groups["policy"])
    is_alone = ~is_namesake.any(axis=1)
    is_brief = (same_side & ((starts < starts[:, None]) | (ends > ends[:, None]))).any(axis=1)
    with_alone = is_alone[:, None] & (is_alone | (is_namesake & is_brief).any(axis=1))
    pairs = each_with_each & is_namesake, each_with_each & (with_alone | with_alone.T)
    a, b = np.hstack([np.nonzero(one) for one in pairs])
    return Pairings(a, b, np.zeros_like(a))


def _settings(run: PublishedRun) -> Row:
    settings: Row = json.loads(run.facts["settings"])
    return settings


def _reward_of(run: PublishedRun) -> tuple[str, str | None]:
    settings = _settings(run)
    derived = {fold(name): sql for name, sql in settings["derive"].items()}
    return fold(settings["reward"]), derived.get(fold(settings["reward"]))
