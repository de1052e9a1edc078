"""Loads the sides that a run compares: policies, segments, windows and quarters."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from regretlab.analysis.verdicts import Party
from regretlab.stats.comparison import Side
from regretlab.warehouse.database import Database

Key = tuple[int, ...]

SEGMENT_STRIDE = 2**32  # a stratum is segment_id × this + context_id
SUMS = ("rounds", "gap_sum", "gap_squares", "reward_sum", "reward_squares")


def load_parties(db: Database, by: Sequence[str], name: Callable[..., str]) -> dict[Key, Party]:
    """One party for each value of the columns `by`, in order. `name` takes those values."""
    versions = defaultdict(list)
    for row in db.rows("compare/side_versions", by=by):
        versions[tuple(row[column] for column in by)].append(row)
    effects = {
        tuple(row[column] for column in by): row["design_effect"]
        for row in db.rows("compare/design_effects", by=by)
    }
    strata = db.arrays("compare/side_strata", by=by, segment_stride=SEGMENT_STRIDE)
    keys = [strata.pop(column) for column in by]
    starts = np.flatnonzero(np.any([column[1:] != column[:-1] for column in keys], axis=0)) + 1
    parties = {}
    for start, end in pairwise([0, *starts, len(keys[0])] if versions else []):
        key = tuple(column[start].item() for column in keys)
        rows = versions[key]
        parties[key] = Party(
            name(*key),
            Side(**{k: v[start:end] for k, v in strata.items()}, design_effect=effects[key]),
            {row["version"]: row["rounds"] for row in rows},
            (min(row["first"] for row in rows), max(row["last"] for row in rows) + 1),
        )
    return parties


def all_but_each(parties: Sequence[Party], name: str) -> Iterator[Party]:
    """For each party in turn, all the others taken together."""
    sides = [party.side for party in parties]
    strata, place = np.unique(np.concatenate([side.strata for side in sides]), return_inverse=True)
    totals: dict[str, Any] = {
        column: np.bincount(place, np.concatenate([getattr(side, column) for side in sides]))
        for column in SUMS
    }
    versions = sum((Counter(party.versions) for party in parties), Counter[int]())
    period = min(party.period[0] for party in parties), max(party.period[1] for party in parties)
    effect = max(side.design_effect for side in sides)
    for party in parties:
        rest = {column: total.copy() for column, total in totals.items()}
        for column in SUMS:
            rest[column][np.searchsorted(strata, party.side.strata)] -= getattr(party.side, column)
        met = rest["rounds"] > 0
        sums = {column: values[met] for column, values in rest.items()}
        side = replace(party.side, strata=strata[met], design_effect=effect, **sums)
        yield Party(name, side, versions - Counter(party.versions), period)
