"""What another policy would earn on slates, by the kind of their propensities."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx

from benchmarks.calibration.slates import World
from tests.support import cli, day, job, write_parquet

AS_SLATES = ("--slate", "slate", "--position", "position")
LOGGER, TARGET = World(), World(liking=(5, 4, 3, 2, 1))
# For the 3,000 slates of `logged(LOGGER)`, a slate's reward under TARGET. docs/calibration.md says
# how to get them again.
INDEPENDENT_IPS, REWARD_INTERACTION_IPS, VOWPAL_WABBIT = 0.3897240605, 0.3920095446, 0.3909218698


def logged(world, slates=3000):
    """`drawn` is a row's slate among all that are possible."""
    rows = world.draw(np.random.default_rng(0), slates)
    places = {tuple(slate): place for place, slate in enumerate(world.every_slate)}
    drawn = np.array([places[tuple(one)] for one in rows["action"].reshape(slates, -1)])
    times = [day(8 * slate / slates) for slate in rows["slate"].tolist()]
    return pl.DataFrame(rows).with_columns(timestamp=pl.Series(times)), drawn


def write(tmp_path, frame):
    return write_parquet(tmp_path / "log.parquet", frame.to_arrow())


def evaluated(tmp_path, frame, *options):
    (policy,) = job("evaluate", write(tmp_path, frame), *AS_SLATES, *options).result["policies"]
    return policy


@pytest.mark.parametrize(
    ("kind", "peer"), [("marginal", INDEPENDENT_IPS), ("conditional", REWARD_INTERACTION_IPS)]
)
def test_values_agree_with_other_libraries(tmp_path, kind, peer):
    frame, drawn = logged(replace(LOGGER, kind=kind))
    frame = frame.with_columns(target=getattr(TARGET, kind)[drawn].ravel())
    found = evaluated(tmp_path, frame, "--target-probability", "target", "--slot-propensity", kind)
    assert 3 * found["estimates"]["ips"]["value"] == approx(peer, rel=1e-9)
    if kind == "conditional":  # it normalises each position's weights, and we those of all
        assert 3 * found["estimates"]["snips"]["value"] == approx(VOWPAL_WABBIT, rel=0.002)


@pytest.mark.parametrize("kind", ["conditional", "marginal"])
def test_every_kind_of_target_fills_a_slate_without_repeats(scan, tmp_path, kind):
    world = World(kind=kind, appeal=(0.8, 0.6, 0.4, 0.1, 0.05), liking=(2, 2, 2, 3, 1))
    frame, drawn = logged(world, 8000)
    frame = frame.with_columns(
        best=pl.col("position") - 1, offer=pl.lit([*range(5)]), scores=pl.lit([*world.appeal])
    )
    matches, rewards = world.every_slate[drawn] == [0, 1, 2], frame["reward"].to_numpy()
    weights = {"best": matches / world.marginal[drawn], "uniform": 1 / 5 / world.marginal[drawn]}
    if kind == "conditional":
        chances = {"best": matches, "uniform": 1 / np.array([5, 4, 3])}
        weights = {
            k: (one / world.conditional[drawn]).cumprod(axis=1) for k, one in chances.items()
        }
    (tmp_path / "rules.csv").write_text(
        "rule,rank,action\n" + "".join(f"true,{item + 1},{item}\n" for item in range(5))
    )
    targets = [("--target-action", "best"), ("--target", tmp_path / "rules.csv")]
    for name, target in [*(("best", one) for one in targets), ("uniform", ("--target", "uniform"))]:
        found = evaluated(tmp_path, frame, *target)
        assert found["estimates"]["ips"]["value"] == approx(
            np.mean(weights[name].ravel() * rewards)
        )
        assert found["reliable"]

    scored = ("--available", "offer", "--scores", "scores", "--position-effects", "1,0.6,0.3")
    found = scan(tmp_path / "log.parquet", *AS_SLATES, *scored, "--candidate", "mine", "best")
    assert found.graph.value("rounds").kind == kind
    assert found.check("propensity_fit")["status"] == "passed"
    gains = {row["candidate"]: row for row in found.rows("FROM policy_candidates")}
    for candidate, name in (("mine", "best"), ("top_score", "best"), ("uniform", "uniform")):
        expected = np.mean((weights[name].ravel() - 1) * (rewards - rewards.mean()))
        assert gains[candidate]["gain"] == approx(expected)
    truth = world.value(np.array([[0, 1, 2]]))[0] - world.chances @ world.value(world.every_slate)
    assert gains["rules"]["gain_low"] < truth < gains["rules"]["gain_high"]


def test_one_item_in_every_position_proves_nothing(scan, tmp_path):
    """Every slate shows all three items, so no ranking can gain."""
    world = World(kind="marginal", appeal=(0.5, 0.3, 0.1), liking=(1, 1, 1), effects=(1, 1, 1))
    log = write(tmp_path, logged(world)[0].with_columns(favourite=0))
    found = scan(log, *AS_SLATES, "--estimate-oracle", "--candidate", "mine", "favourite")
    assert not any(found.pairs("SELECT candidate, proven FROM policy_candidates").values())
    refused = cli("evaluate", log, *AS_SLATES, "--target-action", "favourite")
    assert refused.exit_code == 2
    assert "would show '0' more than once in a slate" in refused.stderr


def test_propensities_of_unknown_kind_prove_nothing(scan, tmp_path):
    """Two of the seven items on offer have no chance, so 1 / p tells neither kind."""
    log = write(tmp_path, logged(LOGGER)[0].with_columns(offer=pl.lit([*range(7)])))
    found = scan(log, *AS_SLATES, "--estimate-oracle", "--available", "offer")
    assert "Pass --slot-propensity conditional" in found.check("slates")["message"]
    assert not found.rows("FROM policy_candidates WHERE reliable")
    assert (
        cli("evaluate", log, *AS_SLATES, "--available", "offer", "--target", "uniform").exit_code
        == 3
    )


def test_marginal_propensities_prove_nothing_if_users_stop_at_a_click(scan, tmp_path):
    log = write(tmp_path, logged(World(kind="marginal", stops_at_a_click=True), 12_000)[0])
    found = scan(log, *AS_SLATES, "--estimate-oracle")
    assert "stop at their first click" in found.check("slates")["message"]
    assert not found.rows("FROM policy_candidates WHERE reliable")


def test_conditional_propensities_prove_nothing_if_earlier_rows_are_missing(scan, tmp_path):
    options = (*AS_SLATES, "--slot-propensity", "conditional")
    frame = logged(LOGGER)[0].with_columns(pl.col("position") * 10)
    cut_short = frame.filter((pl.col("slate") % 4 > 0) | (pl.col("position") < 30))
    found = scan(write(tmp_path, cut_short), *options, "--estimate-oracle")
    assert found.check("slates")["status"] == "passed"

    thinned = frame.filter((pl.col("slate") % 4 > 0) | (pl.col("position") > 10))
    found = scan(write(tmp_path, thinned), *options, "--estimate-oracle")
    assert "18% of the rows follow a position" in found.check("slates")["message"]  # 2 of 11
    assert not found.rows("FROM policy_candidates WHERE reliable")
    done = job("evaluate", tmp_path / "log.parquet", *options, "--target", "uniform")
    assert not done.result["policies"][0]["reliable"]


def test_comparisons_take_the_slate_as_the_unit(scan, tmp_path):
    """Where a slate's three rewards are one and the same, it tells no more than one row."""
    frame = (
        logged(LOGGER)[0]
        .drop("propensity")
        .with_columns(pl.col("reward").first().over("slate"), policy=pl.col("slate") % 2)
    )
    width = "SELECT max(reward_high - reward_low) FROM comparisons WHERE dimension = 'policy'"
    one_row = scan(write(tmp_path, frame.filter(position=1)), "--estimate-oracle").value(width)
    found = scan(write(tmp_path, frame), *AS_SLATES, "--estimate-oracle")
    assert found.value(width) == approx(one_row, rel=0.03)


def test_policies_that_met_the_same_offers_are_not_told_apart_by_what_they_left(scan, tmp_path):
    frames = [
        logged(world)[0].with_columns(policy=number, slate=2 * pl.col("slate") + number)
        for number, world in enumerate((LOGGER, TARGET))
    ]
    log = write(tmp_path, pl.concat(frames).with_columns(offer=pl.lit([*range(5)])))
    found = scan(log, *AS_SLATES, "--estimate-oracle", "--available", "offer")
    assert (
        found.check("context_mix")["status"] == found.check("propensity_fit")["status"] == "passed"
    )
