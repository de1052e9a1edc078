"""Builds `comparisons` and `trends`: every pair of figures that a run sets side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from math import comb

import pyarrow as pa

from regretlab.analysis.sides import SEGMENT_STRIDE, Key, all_but_each, load_parties
from regretlab.analysis.verdicts import VERDICT_COLUMNS, Judge, Party
from regretlab.domain.log import by_layout
from regretlab.messages.wording import quoted
from regretlab.scan.batches import Batch
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

MOST_PAIRED_SEGMENTS = 50
THE_REST = "(other segments)"


@step(reads=["compare/unit_rounds"], makes={"unit_rounds": "temp"})
def count_unit_rounds(db: Database, batches: list[Batch]) -> None:
    """Units are too many for the cells, so this reads the log again."""
    files = [file for batch in batches for file in batch.files]
    with reading_rows(files):
        db.build("unit_rounds", "compare/unit_rounds", layouts=by_layout(files))


@step(reads=["compare/design_effects"], makes={"design_effects": "work"})
def keep_design_effects(db: Database) -> None:
    db.build("design_effects", "compare/design_effects", by=("policy_id",))


@step(reads=["publish/compare_policies"], makes={"compare_policies": "main"})
def publish_macro(db: Database) -> None:
    db.connection.execute(db.sql("publish/compare_policies"))


@step(
    reads=[
        "compare/labels",
        "compare/side_versions",
        "compare/design_effects",
        "compare/side_strata",
    ],
    makes={"comparisons": "main", "trends": "main"},
    stage="Scoring and comparing",
)
def build_comparisons(db: Database, settings: Settings) -> None:
    run = _Comparer(db, settings)
    by_segment = load_parties(db, ("policy_id", "segment_id"), lambda *_: "")
    rows = (
        *run.policies(load_parties(db, ("policy_id",), run.policy_name), "policy"),
        *run.policies_by_segment(by_segment),
        *run.recent_policies(),
        *run.segments(by_segment),
        *run.windows(),
    )
    _store(db, settings, "comparisons", rows, ("dimension", "policy", "segment", "a", "b"))
    _store(db, settings, "trends", run.trends(), ("policy", "segment", "trend"))


def _store(
    db: Database, settings: Settings, name: str, rows: Iterable[Row], labels: Sequence[str]
) -> None:
    columns = dict.fromkeys((*labels, "comparator"), pa.string()) | VERDICT_COLUMNS
    db.store_rows(name, (row | {"comparator": settings.comparator} for row in rows), columns)


class _Comparer:
    """Each public method yields the rows of one dimension."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._policies = self._labels("policy", "policies")
        self._segments = self._labels("segment", "segments")
        self._contexts = self._labels("context", "context_ids")
        self._by_context = Judge(settings.mix_tolerance, settings.alpha, self._context_name)
        self._by_stratum = replace(self._by_context, name_stratum=self._stratum_name)

    def policy_name(self, policy: int, *_: int) -> str:
        return f"policy {quoted(self._policies[policy])}"

    def policies(
        self, parties: Mapping[Key, Party], dimension: str, segment: str | None = None
    ) -> Iterator[Row]:
        judge = self._by_stratum if segment is None else self._by_context
        for a, b in combinations(parties, 2):
            labels = {"a": self._policies[a[0]], "b": self._policies[b[0]], "segment": segment}
            verdict = judge.compare(parties[a], parties[b], comb(len(parties), 2))
            yield {"dimension": dimension} | labels | verdict

    def policies_by_segment(self, parties: Mapping[Key, Party]) -> Iterator[Row]:
        for segment, members in sorted(_grouped(parties, 1).items()):
            named = {key: replace(one, name=self.policy_name(*key)) for key, one in members.items()}
            yield from self.policies(named, "policy", self._segments[segment])

    def recent_policies(self) -> Iterator[Row]:
        parties = load_parties(self._db, ("policy_id", "recent"), self.policy_name)
        return self.policies(parties, "policy_recent")

    def segments(self, parties: Mapping[Key, Party]) -> Iterator[Row]:
        for policy, members in _grouped(parties, 0).items():
            labelled = ((self._segments[key[1]], party) for key, party in members.items())
            sides = [
                (label, replace(one, name=f"segment {quoted(label)}")) for label, one in labelled
            ]
            pairs: Iterable[tuple[tuple[str, Party], tuple[str, Party]]]
            if len(sides) > MOST_PAIRED_SEGMENTS:
                rests = all_but_each([party for _, party in sides], "the other segments")
                pairs = zip(sides, ((THE_REST, rest) for rest in rests), strict=True)
                count = len(sides)
            else:
                pairs, count = combinations(sides, 2), comb(len(sides), 2)
            for (a, party_a), (b, party_b) in pairs:
                labels = {"dimension": "segment", "policy": self._policies[policy], "a": a, "b": b}
                yield labels | self._by_context.compare(party_a, party_b, count)

    def windows(self) -> Iterator[Row]:
        parties = load_parties(self._db, ("policy_id", "window_id"), lambda _, w: f"window {w}")
        for policy, members in _grouped(parties, 0).items():
            keys = list(members)
            pairs = [*pairwise(keys), *([(keys[0], keys[-1])] if len(keys) > 2 else [])]
            for earlier, later in pairs:
                labels = {
                    "policy": self._policies[policy],
                    "a": str(later[1]),
                    "b": str(earlier[1]),
                }
                verdict = self._by_stratum.compare(members[later], members[earlier], len(pairs))
                yield {"dimension": "window"} | labels | verdict

    def trends(self) -> Iterator[Row]:
        def name(*key: int) -> str:
            return "the last quarter" if key[-1] == 1 else "the quarter before"

        for scope in (("policy_id",), ("policy_id", "segment_id")):
            judge = self._by_context if "segment_id" in scope else self._by_stratum
            parties = load_parties(self._db, (*scope, "quarter"), name)
            for (policy, *segment, quarter), last in parties.items():
                if quarter == 1 and (before := parties.get((policy, *segment, 2))):
                    verdict = judge.compare(last, before, 1)
                    yield verdict | {
                        "policy": self._policies[policy],
                        "segment": self._segments[segment[0]] if segment else None,
                        "trend": _trend(verdict),
                    }

    def _labels(self, name: str, table: str) -> dict[int, str]:
        rows = self._db.rows("compare/labels", name=name, table=table)
        return {row["id"]: row["label"] for row in rows}

    def _context_name(self, context: int) -> str:
        return f"context {quoted(self._contexts[context])}"

    def _stratum_name(self, stratum: int) -> str:
        segment, context = divmod(stratum, SEGMENT_STRIDE)
        where = f" in segment {quoted(self._segments[segment])}" if len(self._segments) > 1 else ""
        return self._context_name(context) + where


def _grouped(parties: Mapping[Key, Party], position: int) -> dict[int, dict[Key, Party]]:
    groups: dict[int, dict[Key, Party]] = defaultdict(dict)
    for key, party in parties.items():
        groups[key[position]][key] = party
    return groups


def _trend(verdict: Row) -> str:
    if verdict["adjusted_low"] is None or verdict["different_mu"]:
        return "unknown"
    if verdict["adjusted_high"] < 0:
        return "improving"
    return "worsening" if verdict["adjusted_low"] > 0 else "flat"
