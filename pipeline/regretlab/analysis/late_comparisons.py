"""Policies against each other in each recent period, and since their lead took a turn."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
import pyarrow as pa

from regretlab.analysis.comparing.grouping import labelled
from regretlab.analysis.comparing.turns import Pair
from regretlab.analysis.comparing.verdicts import table_of
from regretlab.analysis.comparisons import COLUMNS, RunComparer, Verdicts
from regretlab.messages.bridges import is_holdout
from regretlab.stats.arrays import sum_by
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

PERIOD_COLUMNS = COLUMNS | dict.fromkeys(("first_window", "last_window"), pa.int64())
MOST_POLICIES, MOST_SEGMENTS = 12, 8
MOST_PAIRED_BY_SEGMENT = 4  # policies; of more, each is followed only against a control or holdout
MOST_TURNS = 7  # dates; each costs a pass over the late strata


@step(reads=["recent_periods"], makes={"period_comparisons": "work"})
def build_period_comparisons(db: Database, run_comparer: RunComparer) -> None:
    run, tables = run_comparer, [table_of([], PERIOD_COLUMNS)]
    if 1 < run.count("policy") <= MOST_POLICIES:
        rounds = sum_by(run.strata.slots["segment_id"], run.strata.slots["rounds"])
        largest = np.argsort(-rounds, kind="stable")[: min(np.count_nonzero(rounds), MOST_SEGMENTS)]
        segments = largest.tolist() if run.count("segment") > 1 else []
        ends = {row["first_window"]: row["last_window"] for row in db.rows("recent_periods")}
        for part in _overall_and_by_segment(run, ["period"], segments):
            span = {
                "first_window": part["period_a"],
                "last_window": labelled(part["period_a"], ends),
            }
            tables.append(table_of([part | span], PERIOD_COLUMNS))
        tables += _since_turns(run, segments)
    db.store("period_comparisons", pa.concat_tables(tables))


def _since_turns(run: RunComparer, segments: Sequence[int]) -> Iterator[pa.Table]:
    turns, labels = _turns(run, segments), run.strata.labels
    names: dict[int | None, str] = dict(labels["segment_id"].items())
    dates = {
        (frozenset(labels["policy_id"][one] for one in pair), names.get(segment)): since
        for (pair, segment), since in turns.items()
    }
    overall = Counter(since for (_, segment), since in turns.items() if segment is None)
    most_told = sorted(Counter(turns.values()).most_common(), key=lambda one: -overall[one[0]])
    for since, _ in most_told[:MOST_TURNS]:
        parts = _overall_and_by_segment(run, [], segments, since)
        marks = {"dimension": "policy_since_turn", "first_window": since}
        found = table_of([part | marks for part in parts], PERIOD_COLUMNS)
        rows = zip(*(found[name].to_pylist() for name in ("a", "b", "segment")), strict=True)
        is_its_date = [dates.get((frozenset(pair), segment)) == since for *pair, segment in rows]
        yield found.filter(pa.array(is_its_date, "bool"))


def _turns(run: RunComparer, segments: Sequence[int]) -> dict[tuple[Pair, int | None], int]:
    """A segment that shows no turn of its own has that of the whole."""
    policies, by_regret = run.strata.labels["policy_id"], run.rules.supplied_mu
    pairs = [*combinations(policies, 2)]
    overall = run.turns.of_leads(pairs, [None], by_regret=by_regret)
    if len(policies) > MOST_PAIRED_BY_SEGMENT:
        steady = {i for i, one in policies.items() if one == run.bridges.control or is_holdout(one)}
        pairs = [pair for pair in pairs if steady.intersection(pair)]
    shared = {(pair, one): at for ((pair, _), at), one in product(overall.items(), segments)}
    return overall | shared | run.turns.of_leads(pairs, segments, by_regret=by_regret)


def _overall_and_by_segment(
    run: RunComparer, within: list[str], segments: Sequence[int], since: int = 0
) -> list[Verdicts]:
    parts = [run.compare("policy", within, since=since)]
    if segments:
        parts.append(run.compare("policy", [*within, "segment_id"], segments, since))
    return [part for part in parts if part]
