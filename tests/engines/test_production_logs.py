"""Offers, scores, weights, features, units and late rewards publish the same tables on Spark."""

import random
from datetime import UTC

import polars as pl
import pytest

from regretlab.analysis import learning
from regretlab.scan.columns import GIVEN_BY
from regretlab.warehouse.database import Database
from tests.engines.support import assert_same_run
from tests.parsing import scanned
from tests.production import World, write_rows
from tests.support import job, write_parquet

pytestmark = pytest.mark.usefixtures("spark")


def with_users(world):
    chance = random.Random(5)
    for row in world.rows:
        user = chance.randrange(150)
        row |= {"user": f"u{user}" if user else None, "propensity": 1 / len(world.offer(row))}
    return world


def test_offers_weights_and_units(tmp_path):
    world = with_users(World({"available", "catalogue", "weight"}, size=900))

    done = assert_same_run(
        tmp_path, *world.write(tmp_path), "--unit", "user", "--segment", "device"
    )

    assert done.regret == pytest.approx(world.total(lambda row: row["gap"], "policy"))
    assert done.value("SELECT min(unit_size) FROM work.design_effects") > 2


def test_units_under_a_catalogue_alone(tmp_path):
    world = with_users(World({"catalogue"}, size=900))
    world.write(tmp_path, "csv")
    files = {"logs": "logs", "oracle": "mu.csv", "catalogue": "catalogue.csv"}
    options = {option: tmp_path / name for option, name in files.items()} | {"unit": "user"}
    effects = {}
    for engine in ("duckdb", "spark"):
        with scanned(tmp_path / engine, engine=engine, **options) as graph:
            by_unit = graph.reader().frame("unit_rounds")
            effects[engine] = graph.value("units").of_rules()
            views = graph.reader().connection.sql("SELECT view_name FROM duckdb_views()").fetchall()
        regret = by_unit.group_by("policy_id").agg(pl.sum("regret")).sort("policy_id")
        expected = world.total(lambda row: row["gap"], "policy")
        assert regret["regret"].to_list() == pytest.approx([expected["p"], expected["q"]])
        # The driver must not copy the rounds.
        assert (("scored_rows",) in views) == (engine == "spark")
    assert effects["spark"] == pytest.approx(effects["duckdb"], rel=1e-9)
    assert max(effects["spark"].values()) > 1


def test_an_offered_action_that_the_table_lacks_rejects_its_rounds(tmp_path):
    world = World({"available"})
    del world.mu["cart", "grey"]
    world.write(tmp_path)
    options = {"logs": tmp_path / "logs", "oracle": tmp_path / "mu.csv", "available": "shown"}
    kept = [row for row in world.rows if row["context"] == "home" or "grey" not in row["shown"]]
    with scanned(tmp_path / "out", engine="spark", **options) as graph:
        assert graph.value("ledger").rounds == len(kept) < len(world.rows)
        offered = graph.reader().frame("offered_actions")["rounds"].sum()
    assert offered == sum(len(row["shown"]) for row in kept)


def test_the_driver_gets_aggregates_however_many_offers_differ(tmp_path):
    chance = random.Random(0)
    offers = [[f"a{one}" for one in chance.sample(range(12), 5)] for _ in range(3000)]
    rows = [{"t": 1, "shown": own, "action": own[0], "reward": 1.0} for own in offers]
    log = write_parquet(tmp_path / "log.parquet", rows)
    with scanned(tmp_path / "out", logs=log, available="shown", engine="spark") as graph:
        (batch,) = graph.value("batches")
        assert {one.kind: len(one.read()) for one in batch.blocks} == {"rounds": 12, "offered": 12}
        ranked = GIVEN_BY["best_observed"]
        graph.table(ranked.table)
        ((firsts,),) = graph.value("engine").offers(graph.reader(), [batch], ranked)
        # All actions tie, so the first label on offer comes first.
        assert len(firsts.read()) == len({(own[0], min(own)) for own in offers})


def test_scores_with_late_rewards_and_repeated_ids(tmp_path):
    world = World({"scores", "catalogue", "rewards"}, combine="first")
    arguments = world.write(tmp_path, "jsonl")
    # Ids as padded text, a second delivery of a reward, and a second copy of a round.
    again = world.rewards[0] | {"event": f"00{world.rewards[0]['event']}"}
    write_parquet(tmp_path / "rewards" / "again.parquet", [again | {"reward": 0.0}, again])
    write_rows(tmp_path / "logs" / "again.jsonl", world.rows[:1])

    done = assert_same_run(tmp_path, *arguments, "--max-rejected", "0.01")

    assert done.regret == pytest.approx(world.total(lambda row: row["gap"], "policy"))
    assert done.pairs("SELECT policy, sum(reward) FROM rounds GROUP BY ALL") == pytest.approx(
        world.total(lambda row: row["reward"], "policy")
    )
    assert done.check("duplicates")["failed_rounds"] == 1


def test_the_executors_make_every_pass_over_the_log(tmp_path, monkeypatch):
    world = with_users(World({"available", "rewards"}, size=600))
    logs, *options = world.write(tmp_path)
    own_sql, on_driver = Database.sql, set()

    def watched(db, query, /, **values):
        sql = own_sql(db, query, **values)
        on_driver.update([query] if str(logs) in sql and "read_parquet" in sql else [])
        return sql

    monkeypatch.setattr(Database, "sql", watched)
    config = tmp_path / "job.toml"
    config.write_text("where = \"device = 'phone'\"")

    done = job(
        "run",
        logs,
        *options,
        "--config",
        config,
        "--rounds",
        "none",
        "--feature",
        "times",
        "--engine",
        "spark",
        "--out",
        tmp_path / "out",
    )

    kept = [row for row in world.scored() if row["device"] == "phone"]
    assert done.value("SELECT sum(regret) FROM regret_by_policy") == pytest.approx(
        sum(row["gap"] for row in kept)
    )
    assert on_driver == {"ingest/column_types", "ingest/sample"}  # no rows, and the first 2,000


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
