"""Headroom and --feature with offers, scores, weights and rewards that arrive apart."""

import duckdb
import polars as pl
import pytest
from pytest import approx

from tests.learning.tables import tables
from tests.production import World


def settings_for(world, folder):
    world.write(folder)
    given = {
        "available": {"available": "shown"},
        "catalogue": {"catalogue": folder / "catalogue.csv"},
        "scores": {"scores": "model"},
        "weight": {"weight": "times"},
        "rewards": {"rewards": [folder / "rewards"], "id": "event", "reward_window": "12h"},
    }
    chosen = {name: value for one in world.features for name, value in given[one].items()}
    return {"logs": [folder / "logs"], "estimate_oracle": "scores" not in chosen, **chosen}


@pytest.mark.parametrize(
    ("features", "learned_from"),
    [
        ({"available", "weight"}, []),
        ({"catalogue", "rewards"}, []),
        ({"available", "catalogue", "rewards", "weight"}, ["device"]),
        ({"catalogue"}, ["device"]),
        ({"scores"}, ["device"]),
    ],
    ids=lambda names: "+".join(sorted(names)),
)
def test_the_gain_is_that_of_the_published_rules_played_row_by_row(
    tmp_path, features, learned_from
):
    world = World(features, size=1_500)
    for row in world.rows:
        row["propensity"] = 1 / len(world.offer(row))
    settings = settings_for(world, tmp_path)
    with tables(tmp_path, **settings, feature=learned_from, unit="event", window="6h") as table:
        policy, gains = table("suggested_policy"), table("headroom_by_policy")
        baselines = dict(
            table("rules").join(table("kept_rules"), "rule_id")["rule", "baseline"].rows()
        )

    rounds = [row for row in world.scored() if row["timestamp"] >= gains["held_out_from"][0]]
    frame = pl.DataFrame(rounds).select("policy", "context", "device", "weight").with_row_index()
    terms = [0.0] * len(rounds)
    for (rule,), ranked in policy.group_by("rule"):
        for index in duckdb.from_arrow(frame.to_arrow()).filter(rule).fetchnumpy()["index"]:
            row = rounds[index]
            if offered := [action for action in ranked["action"] if action in world.offer(row)]:
                excess = (row["action"] == offered[0]) / row["propensity"] - 1
                terms[index] = row["weight"] * excess * (row["reward"] - baselines[rule])
    assert any(terms)
    gain = pl.col("term").sum() / pl.col("weight").sum()
    expected = frame.with_columns(term=pl.Series(terms)).group_by("policy").agg(gain)
    assert dict(gains["policy", "gain"].rows()) == approx(dict(expected.rows()))
