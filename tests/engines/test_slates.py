"""On either engine, the regret of slates is what a search over all of them finds."""

import numpy as np
import pyarrow as pa
import pytest

from regretlab.scan.slates import gathering
from tests.engines.support import assert_same_run
from tests.slates.worlds import (
    AS_SLATES,
    ITEMS,
    SCORED,
    assert_as_searched,
    by_scores,
    by_table,
    random_mu,
    random_rows,
    write_mu,
    write_scattered,
)
from tests.support import day, write_parquet


@pytest.mark.parametrize(("seed", "effects"), [(0, (1, 0.6, 0.3, 0.1)), (1, (0.5, 1, 0.5, 0))])
def test_regret_by_scores_is_that_of_a_search(scan, tmp_path, monkeypatch, engine, seed, effects):
    monkeypatch.setattr(gathering, "IDS_AT_ONCE", 70)
    monkeypatch.setattr(gathering, "SLATES_A_BLOCK", 50)
    gathered, arranged = [], gathering.arranged
    monkeypatch.setattr(
        gathering, "arranged", lambda part, ticks: gathered.append(part) or arranged(part, ticks)
    )
    rows = random_rows(seed)
    stated = ("--position-effects", ",".join(map(str, effects)))
    found = scan(
        write_scattered(tmp_path / "logs", rows, seed),
        *AS_SLATES,
        *SCORED,
        *stated,
        "--engine",
        engine,
    )
    assert_as_searched(found, rows, by_scores(effects))
    assert 0 < max(np.unique(part["slate"]).size for part in gathered) <= 50


@pytest.mark.parametrize(("seed", "offers"), [(2, ("--available", "offer")), (3, ())])
def test_regret_by_a_table_is_that_of_a_search(scan, tmp_path, engine, seed, offers):
    rows, mu = random_rows(seed), random_mu(seed)
    oracle = ("--oracle", write_mu(tmp_path / "mu.parquet", mu))
    found = scan(
        write_scattered(tmp_path / "logs", rows, seed),
        *AS_SLATES,
        *offers,
        *oracle,
        "--engine",
        engine,
    )
    assert_as_searched(found, rows, by_table(mu), None if offers else ITEMS)


def test_lists_counts_and_vectors_give_the_same_run(spark, tmp_path):
    """Each shape ends at the rounds, whichever engine reads it."""
    rng, size = np.random.default_rng(0), 900
    shared = {"timestamp": [day(n / 150) for n in range(size)], "user": rng.integers(99, size=size)}
    shown = rng.random((size, 4)).argsort(axis=1)[:, :2]
    single = {
        "action": shown[:, 0],
        "propensity": [0.25] * size,
        "reward": rng.integers(2, size=size),
    }
    lists = {"action": shown.tolist(), "reward": rng.integers(2, size=(size, 2)).tolist()}
    shapes = {
        ("--unit", "user"): lists | {"propensity": [[1 / 4, 1 / 3]] * size},
        ("--trials", "shown"): single | {"shown": rng.integers(1, 5, size=size)},
        ("--feature", "taste"): single | {"taste": rng.random((size, 2)).tolist()},
    }
    # Spark cannot read such a column.
    visits = pa.array(shared["user"], pa.time64("us"))
    shapes["--unit", "visit"] = shapes["--unit", "user"] | {"visit": visits}
    for number, (options, columns) in enumerate(shapes.items()):
        log = write_parquet(tmp_path / str(number) / "log.parquet", shared | columns)
        assert_same_run(log.parent, log, "--estimate-oracle", *options)
