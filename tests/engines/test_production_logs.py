"""Offers, scores, weights, features, units and late rewards publish the same tables on Spark."""

import random
from datetime import UTC

import pytest

from regretlab.analysis import learning
from tests.engines.support import assert_same_run
from tests.production import World
from tests.support import write_parquet

pytestmark = pytest.mark.usefixtures("spark")


def with_users(world):
    chance = random.Random(5)
    for row in world.rows:
        user = chance.randrange(150)
        row |= {"user": f"u{user}" if user else None, "propensity": 1 / len(world.offer(row))}
    return world


@pytest.mark.parametrize(
    ("features", "suffix"),
    [
        ({"available", "catalogue", "weight"}, "parquet"),
        ({"catalogue"}, "csv"),
        ({"scores", "weight"}, "jsonl"),
    ],
    ids=["lists", "catalogue", "scores"],
)
def test_offers_and_units(tmp_path, features, suffix):
    world = with_users(World(features, size=900))
    options = ("--unit", "user", "--segment", "device")

    done = assert_same_run(tmp_path, *world.write(tmp_path, suffix), *options)

    assert done.regret == pytest.approx(world.total(lambda row: row["gap"], "policy"))
    assert done.value("SELECT min(unit_size) FROM work.design_effects") > 2


def test_contexts_learned_from_a_sample_of_nested_features(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "MOST_ROUNDS", 2500)
    world, chance = with_users(World({"available"}, size=9000)), random.Random(2)
    for row in world.rows:
        basket = chance.choice([None, *[round(chance.uniform(0, 100), 2)] * 9])
        best = "red" if (basket or 0) > 50 else "green"
        row["reward"] = float(chance.random() < (0.8 if row["action"] == best else 0.1))
        row["visit"] = {
            "basket": basket,
            "member": chance.random() < 0.5,
            "pages": chance.randrange(9),
        }
        row["timestamp"] = row["timestamp"].replace(tzinfo=UTC).timestamp() * 1000
    logs = write_parquet(tmp_path / "log.parquet", world.rows)
    features = ["visit.basket", "visit.member", "visit.pages", "device"]

    done = assert_same_run(
        tmp_path,
        *(logs, "--estimate-oracle", "--available", "shown", "--time-unit", "ms"),
        *(word for name in features for word in ("--feature", name)),
        *("--warn", "stationarity"),
    )

    assert done.value("SELECT count(*) FROM contexts WHERE learned_context LIKE '%basket%'") >= 4
