"""Headroom over plain contexts, through the command."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

from tests.learning.tables import tables
from tests.support import MU, day, job, simulate, write_parquet


def run(folder, log, *options):
    path = write_parquet(folder / "log.parquet", log)
    return job("run", path, "--estimate-oracle", "--out", folder / "out", *options)


def uniform(days=4, rounds=2_000, **options):
    log = simulate(days, rounds, **options)
    return log | {"propensity": np.full(days * rounds, 0.5)}


def read(folder, log, *names, **settings):
    path = write_parquet(folder / "log.parquet", log)
    with tables(folder, logs=[path], estimate_oracle=True, **settings) as table:
        return [table(name) for name in names]


def only_row(folder, log, **settings):
    (found,) = read(folder, log, "headroom_by_policy", **settings)
    return found.row(by_predicate=pl.lit(True), named=True)


def without(log, *names):
    return {name: column for name, column in log.items() if name not in names}


@pytest.fixture(scope="module")
def log():
    log = uniform()
    return log | {"segment": np.where(log["context"] == "C", "tied", "clear")}


@pytest.fixture(scope="module")
def finished(log, tmp_path_factory):
    return run(tmp_path_factory.mktemp("headroom"), log)


def test_the_gain_equals_a_round_by_round_computation(log, finished):
    choice = finished.pairs("SELECT context, action FROM suggested_policy WHERE rank = 1")
    assert (choice["A"], choice["B"]) == ("a1", "a2")
    for row in finished.rows("FROM headroom_by_policy"):
        later = log["timestamp"] >= np.datetime64(row["held_out_from"])
        terms = []
        for context, action in choice.items():
            here = log["context"] == context
            earlier = log["reward"][here & ~later]
            baseline = (earlier.sum() + 20 * log["reward"][~later].mean()) / (earlier.size + 20)
            own = here & later & (log["policy"] == row["policy"])
            terms += list(
                (2 * (log["action"][own] == action) - 1) * (log["reward"][own] - baseline)
            )
        assert (row["rounds"], row["gain"]) == (len(terms), approx(np.mean(terms)))
        # Half of the rounds of two contexts in three lose 0.6.
        assert 0.15 < row["gain_low"] < 0.2 < row["gain_high"]
        assert (row["reliable"], row["proven"], row["reason"]) == (True, True, None)
    parts = finished.pairs("SELECT policy, sum(gain) FROM headroom_by_rule GROUP BY ALL")
    assert parts == approx(finished.pairs("SELECT policy, gain FROM headroom_by_policy"))


def test_a_segment_with_nothing_to_gain_says_what_would_settle_it(finished):
    rows = {
        row["segment"]: row for row in finished.rows("FROM headroom_by_segment WHERE policy = 'p'")
    }
    assert rows["clear"]["proven"]
    assert (rows["tied"]["proven"], rows["tied"]["reliable"]) == (False, True)
    assert f"Roughly {rows['tied']['more_rounds']:,} more rounds" in rows["tied"]["reason"]
    assert finished.value("SELECT max_by(context, position) FROM suggested_policy") == "C"


def test_held_out_rewards_cannot_change_the_suggestion(log, finished, tmp_path):
    start = finished.value("SELECT min(held_out_from) FROM headroom_by_policy")
    later = log["timestamp"] >= np.datetime64(start)
    flipped = log | {"reward": np.where(later, 1 - log["reward"], log["reward"])}
    policy, gains = read(tmp_path, flipped, "suggested_policy", "headroom_by_policy")
    rankings = finished.pairs("SELECT context, rank, action FROM suggested_policy")
    assert {
        (one[0], one[1]): one[2] for one in policy["context", "rank", "action"].rows()
    } == rankings
    assert gains["gain_high"].max() < 0


def test_rules_select_the_rows_of_their_context_however_they_are_spelled(tmp_path):
    log = without(uniform(), "policy")
    spellings = {"A": ["it's", " it's"], "B": ["7", "7.0"], "C": ["{c}", "{c}"]}
    log["order"] = [spellings[one][index % 2] for index, one in enumerate(log.pop("context"))]
    log["Is New"] = np.arange(len(log["order"])) % 3 == 0
    names = "suggested_policy", "regret_by_context"
    policy, contexts = read(tmp_path, log, *names, context=["order", "Is New"])
    rows = duckdb.from_arrow(pa.table(log))
    counted = {name: len(rows.filter(rule)) for name, rule in policy["context", "rule"].rows()}
    assert len(counted) == 6
    assert counted == dict(contexts["context", "rounds"].rows())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda log: {"propensity": np.ones(8_000)}, "Every propensity is 1"),
        (lambda log: {"propensity": np.full(8_000, 0.2)}, "should be 1"),
        (lambda log: {"propensity": np.tile([0.5, 0.5, 0.5, 7.0], 2_000)}, "25% of the held-out"),
        (lambda log: {"timestamp": [day(0)] * 8_000}, "one window"),
    ],
)
def test_a_log_that_cannot_prove_a_gain_says_why(tmp_path, change, reason):
    log = without(uniform(), "policy")
    row = only_row(tmp_path, log | change(log))
    assert (row["reliable"], row["proven"]) == (False, False)
    assert reason in row["reason"]


def test_without_propensities_the_tables_are_empty(tmp_path):
    found = read(tmp_path, simulate(2, 300), "headroom_by_policy", "suggested_policy")
    assert list(map(len, found)) == [0, 0]


def test_an_action_that_has_gone_is_not_suggested(tmp_path):
    log = without(uniform(days=8, rounds=500), "policy")
    replaced = (log["action"] == "a1") & (log["timestamp"] >= np.datetime64(day(6)))
    (policy,) = read(
        tmp_path, log | {"action": np.where(replaced, "a3", log["action"])}, "suggested_policy"
    )
    assert set(policy["action"]) == {"a2"}


def test_no_rule_replaces_a_policy_that_sees_more(tmp_path):
    log, rng = without(uniform(), "policy", "context"), np.random.default_rng(1)
    keen = rng.random(8_000) < 0.5
    suits = rng.random(8_000) < 0.9
    log["action"] = np.where(keen == suits, "a1", "a2")
    log["propensity"] = np.where(suits, 0.9, 0.1)
    log["reward"] = (rng.random(8_000) < np.where(suits, 0.6, 0.1)) * 1.0
    policy, gains = read(tmp_path, log, "suggested_policy", "headroom_by_policy")
    assert policy.is_empty()
    assert "--feature" in gains["reason"].item()


def test_a_downsampled_log_gives_the_gain_of_the_whole(tmp_path):
    log = without(uniform(rounds=8_000, mu={pair: mu / 4 for pair, mu in MU.items()}), "policy")
    log["weight"] = np.where(log["reward"] == 1, 1.0, 5.0)
    kept = np.random.default_rng(1).random(32_000) < 1 / log["weight"]
    row = only_row(tmp_path, {name: one[kept] for name, one in log.items()}, weight="weight")
    assert 0.035 < row["gain_low"] < 0.2 / 4 < row["gain_high"] < 0.065


def test_units_widen_the_interval_only_if_their_rounds_go_together(tmp_path):
    def margin(name, log, **settings):
        row = only_row(tmp_path / name, log, **settings)
        return row["gain_high"] - row["gain_low"]

    log = without(uniform(), "policy") | {"user": np.arange(8_000) // 9}
    alone = margin("alone", log)
    assert margin("independent", log, unit="user") == approx(alone, rel=0.15)
    # Each user's nine rounds are copies of one, which triples the standard error.
    copies = {name: column[log["user"] * 9] for name, column in log.items()}
    assert margin("copies", copies, unit="user") == approx(3 * alone, rel=0.15)


def test_an_action_that_has_left_the_catalogue_is_not_ranked(tmp_path):
    log = without(uniform(days=8, rounds=500), "policy")
    replaced = (log["action"] == "a1") & (log["timestamp"] >= np.datetime64(day(7)))
    log["action"] = np.where(replaced, "a3", log["action"])
    catalogue = tmp_path / "catalogue.csv"
    catalogue.write_text(f"action,valid_from,valid_until\na1,,{day(7)}\na2,,\na3,{day(7)},\n")
    policy, advice = read(
        tmp_path, log, "suggested_policy", "headroom_by_rule", catalogue=catalogue
    )
    assert set(policy["action"]) == set(advice["action"]) == {"a2"}
    assert "A" not in policy["context"]  # where a2 is the worse


def test_among_very_many_segments_only_those_that_could_carry_an_estimate_are_measured(tmp_path):
    log = uniform()
    row = np.arange(len(log["reward"]))
    log["segment"] = np.where(row % 2, "large", (row // 2 % 700).astype(str))
    policies, segments = read(tmp_path, log, "headroom_by_policy", "headroom_by_segment")
    later = log["timestamp"] >= np.datetime64(policies["held_out_from"][0])
    assert policies["rounds"].sum() == later.sum()
    assert segments.filter("proven")["segment"].to_list() == ["large", "large"]
    assert segments.filter(pl.col("segment") != "large")["gain"].is_null().all()
    held_out = (later & (log["segment"] == "0") & (log["policy"] == "p")).sum()
    reason = segments.filter(policy="p", segment="0")["reason"].item()
    assert reason.startswith(f"It has {held_out} held-out round")
