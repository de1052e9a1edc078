"""Design effects under --unit, from the parsed rounds and from the queries that Spark runs."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from pytest import approx

from regretlab.rounds import units
from regretlab.rounds.blocks import Block
from regretlab.scan.engine import Engine
from tests.frozen.jobs import (
    LOGGED,
    MEANS,
    OFFERED,
    by_day,
    catalogue,
    decisions,
    mu_table,
    spoiled,
)
from tests.support import day, simulate, write_parquet

UNIT = ("--unit", "user")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(units, "SHARE_ROWS", 1_500)
    monkeypatch.setattr(units, "PART_ROWS", 700)


def returning(**options):
    """Each decision comes twice, so users agree with themselves."""
    rows = decisions(1, size=2_500, **options)
    return pl.concat([rows, rows]).with_columns(
        wish=pl.when(pl.col("age") > 30).then(pl.lit("hat"))
    )


def effects(scanned):
    graph = scanned.graph
    own = graph.value("units")
    (candidates,) = graph.value("candidate_design_effects").sources
    found = {("rules", key): effect for key, effect in own.of_rules().items()}
    found |= {("inverses", key): effect for key, effect in own.of_inverses().items()}
    for row in [*candidates.values(), *scanned.rows("FROM design_effects")]:
        found |= {(name, row["policy_id"]): value for name, value in row.items()}
    for row in scanned.rows("FROM comparisons"):
        key = tuple(row[name] for name in ("dimension", "policy", "segment", "a", "b"))
        found |= {(name, key): value for name, value in row.items() if isinstance(value, float)}
    return found | {"rounds per unit": own.rounds_per_unit()}


def with_a_table_and_weights(folder):
    rows = spoiled(returning(), reward=7.0, propensity=None, user=None)
    options = ("--weight", "times", "--max-rejected", 0.05, "--metric", "spend", "up")
    return rows, (*LOGGED, *mu_table(folder, later=MEANS[::-1]), *options)


def with_scores_and_a_candidate(folder):
    rows = returning(on_offer=0.7).with_columns(pl.col("user").replace(range(100), None))
    return rows, (*OFFERED, "--scores", "scores", "--candidate", "mine", "wish")


def with_features_and_few_users(folder):
    rows = returning(on_offer=0.7, tastes=True).with_columns(pl.col("user") % 90)
    return rows, (*OFFERED, "--estimate-oracle", "--feature", "age", "--metric", "spend", "up")


def with_a_catalogue(folder):
    return returning(), (*LOGGED, *catalogue(folder), "--estimate-oracle", "--max-rejected", 0.5)


@pytest.mark.parametrize(
    "world",
    [
        with_a_table_and_weights,
        with_scores_and_a_candidate,
        with_features_and_few_users,
        with_a_catalogue,
    ],
)
def test_the_queries_for_spark_give_the_same(scan, tmp_path, monkeypatch, world):
    rows, options = world(tmp_path)
    arguments = by_day(tmp_path / "logs", rows), *options, *UNIT
    found = effects(scan(*arguments))
    monkeypatch.setattr(Engine, "parses_units", False)
    assert found == approx(effects(scan(*arguments)), rel=1e-7)
    assert min(found["uniform_reward", 0], found["rules", (1, None)], found["inverses", 0]) > 1.3


def test_both_count_only_the_units_since_a_turn(scan, tmp_path, monkeypatch):
    """On the last day a user has twenty rounds and not one, and half of b’s never click."""
    rows = pl.concat(
        pl.DataFrame(simulate(12, 2_000, seed=seed)).with_columns(policy=pl.lit(name))
        for seed, name in enumerate("ab")
    ).with_row_index()
    is_last, index = pl.col("timestamp") >= day(11), pl.col("index")
    user = pl.when(is_last).then(index // 20).otherwise(index + len(rows))
    earns = ~is_last | (pl.col("policy") == "a") | (user % 2 == 0)
    rows.with_columns(pl.col("reward") * earns, user=user).write_parquet(tmp_path / "log.parquet")
    arguments = tmp_path / "log.parquet", "--window=1d", "--unit=user"
    query = "SELECT rounds_b, reward_high - reward_low AS width FROM period_comparisons"
    query += " WHERE dimension = 'policy_since_turn'"
    (found,) = scan(*arguments).rows(query)
    monkeypatch.setattr(Engine, "parses_units", False)
    assert scan(*arguments).rows(query) == [approx(found)]
    assert found["rounds_b"] == 2_000
    assert found["width"] > 1.5 * 2 * 1.96 * (2 * 0.25 / 2_000) ** 0.5


def test_a_user_is_one_unit_however_each_file_spells_it(scan, tmp_path):
    rows = decisions(2, size=1_000).with_columns(user=pl.int_range(pl.len()), policy=pl.lit("p"))
    (logs := tmp_path / "logs").mkdir()
    user = pl.col("user")
    rows.write_parquet(logs / "integers.parquet")
    rows.with_columns(user.cast(float)).write_parquet(logs / "floats.parquet")
    rows.with_columns(user=pl.format(" {}.0", user)).write_parquet(logs / "text.parquet")
    # The plain reader leaves this file to SQL.
    rows.with_columns(pl.col("action").cast(pl.Binary)).write_parquet(logs / "bytes.parquet")
    scanned = scan(logs, *LOGGED, "--estimate-oracle", *UNIT)
    assert scanned.graph.value("units").rounds_per_unit() == 4


def test_rounds_without_a_propensity_are_no_part_of_a_trial(scan, tmp_path):
    """They would all seem to differ from the favourite, and so to agree within a user."""
    rows = decisions(3, size=2_000).with_columns(user=pl.int_range(pl.len()))
    unknown = rows.with_columns(propensity=None, user=pl.col("user") // 20 + 5_000)
    pl.concat([rows, unknown], how="vertical_relaxed").write_parquet(tmp_path / "log.parquet")
    scanned = scan(tmp_path / "log.parquet", *LOGGED, "--estimate-oracle", *UNIT)
    found = scanned.graph.value("candidate_design_effects")
    assert [found.of(policy, "no_exploration", "reward") for policy in (0, 1)] == approx([1, 1])


def test_a_slate_without_a_user_still_counts_as_one(scan, tmp_path):
    rng, size = np.random.default_rng(0), 400
    columns = {
        "timestamp": [day(number / 100) for number in range(size)],
        "user": [None if number % 2 else number for number in range(size)],
        "action": rng.random((size, 4)).argsort(axis=1)[:, :3].tolist(),
        "reward": rng.integers(2, size=(size, 3)).tolist(),
    }
    scanned = scan(write_parquet(tmp_path / "log.parquet", columns), "--estimate-oracle", *UNIT)
    assert scanned.value("SELECT unit_size FROM design_effects") == approx(3)


@pytest.mark.parametrize("threads", [1, 2])
def test_each_part_has_all_the_rounds_of_its_units(tmp_path, threads):
    rng = np.random.default_rng(threads)
    hashes = rng.integers(-(2**63), 2**63, 900)
    hashes[:3] = hashes[3] + np.arange(1, 4)  # alike but for the bits that sorting borrows
    users = [np.minimum(rng.integers(1_200, size=size), 899) for size in (3_000, 0, 1, 2_000)]
    blocks = [Block({"unit": hashes[own], "user": own}) for own in users]

    parts = [*units.whole_units(blocks, lambda one: one, lambda one: one, tmp_path / "s", threads)]

    runs = [
        run
        for part in parts
        for run in np.split(part["user"], np.flatnonzero(np.diff(part["unit"])) + 1)
    ]
    assert all(len(set(run)) == 1 for run in runs)
    assert sorted((run[0], run.size) for run in runs) == sorted(Counter(np.hstack(users)).items())
    assert len(parts) > 4
