"""`propensity_fit`: sound logs pass, and each fault is found, placed and named."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from benchmarks.calibration import loggers
from benchmarks.calibration.loggers import Logger
from regretlab.learning.action_columns import describes_action
from tests.support import day, job, write_parquet

ACTIONS = np.array(["red", "green", "blue"])


def timed(size, days):
    offsets = np.arange(size) * (days * 86_400_000_000 // size)
    return np.datetime64(day(0)) + offsets.astype("timedelta64[us]")


def cached(size=6_000, days=6, broken=range(6)):
    """On the broken days, 40% of the rounds get red without a draw."""
    rng, today = np.random.default_rng(0), np.arange(size) * days // size
    skips = np.isin(today, broken) & (rng.random(size) < 0.4)
    action = np.where(skips, 0, rng.integers(3, size=size))
    reward = (rng.random(size) < np.array([0.1, 0.5, 0.2])[action]) * 1
    log = {"timestamp": timed(size, days), "action": ACTIONS[action], "reward": reward}
    return log | {"propensity": np.full(size, 1 / 3)}


@pytest.mark.parametrize(
    ("logger", "cause"),
    [
        (Logger(""), None),
        (Logger("", "softmax", personal=0.3, decimals=3), None),
        (Logger("", "Thompson", draws=100, in_batches=False), None),
        (Logger("", offered=0.5, kept_zeros=0.2), None),
        (Logger("", users=300, sticky=True), None),
        (Logger("", fault=loggers.cold_start, offered=0.7), "local"),
        (Logger("", "uniform", loggers.fallback), "fallback"),
        (Logger("", "uniform", loggers.filters_after_the_draw), "filter"),
        (Logger("", fault=loggers.logs_the_top), "top"),
        (Logger("", fault=lambda draw: loggers.logs_the_branch(draw, whole=True)), "branch"),
        (Logger("", fault=loggers.counts_afterwards), "hindsight"),
        (Logger("", fault=lambda draw: loggers.counts_afterwards(draw, daily=True)), "hindsight"),
    ],
)
def test_a_fault_is_named_and_a_sound_logger_passes(logger, cause):
    found = logger.log(np.random.default_rng(0)).audit()
    assert (found and found.cause) == cause


def test_one_propensity_throughout_must_divide_one():
    def says_two_fifths(draw):
        draw.propensity[:] = 0.4

    found = Logger("", "uniform", says_two_fifths, rounds=500).log(np.random.default_rng(0)).audit()
    # Two actions can have 0.4, which leaves a fifth of the rounds to others.
    assert found.test["expected"] / found.test["seen"] == approx(0.8)


def test_a_cold_start_is_placed_and_proves_nothing_for_its_own_policy(scan, tmp_path):
    rng, size = np.random.default_rng(0), 40_000
    is_new, is_sound = rng.random(size) < 0.2, rng.random(size) < 0.4
    explores = np.where(is_sound, 0.3, np.where(is_new, 0.9, 0.15))
    action = np.where(rng.random(size) < explores, rng.integers(3, size=size), 0)
    log = {
        "timestamp": timed(size, 6),
        "policy": np.where(is_sound, "sound", "cold"),
        "tenure": np.where(is_new, 3, 400),
        "action": ACTIONS[action],
        "propensity": 0.1 + 0.7 * (action == 0),
        "reward": (rng.random(size) < np.where(is_new, 0.6, 0.2) * (1 + 0.5 * (action == 1))) * 1,
    }
    path = write_parquet(tmp_path / "log.parquet", log)
    result = scan(path, "--estimate-oracle", "--feature=tenure")
    check = result.check("propensity_fit")
    assert (check["status"], check["failed_rounds"]) == ("warned", (~is_sound).sum())
    assert "For 'tenure' up to 3, " in check["message"]
    for row in result.rows("FROM propensity_audit WHERE verdict = 'wrong' AND slice = '≤ 3'"):
        here = ~is_sound & is_new
        assert row["policy"] == "cold"
        assert row["plays_seen"] == (here & (log["action"] == row["action"])).sum()
        assert row["plays_expected"] == approx(0.1 * here.sum())
        assert f"{row['plays_seen'] / row['plays_expected']:.1f} times" in check["message"]
    trusted = "SELECT policy, bool_or(reliable OR proven OR settled) FROM {} GROUP BY ALL"
    for table in ("policy_candidates", "headroom_by_policy", "headroom_by_segment"):
        assert result.pairs(trusted.format(table)) == {"sound": True, "cold": False}
    assert {row["policy"] for row in result.rows("FROM headroom_by_rule")} == {"sound"}


def test_a_fault_of_some_days_names_the_incident_that_cures_it(scan, tmp_path):
    path = write_parquet(tmp_path / "log.parquet", cached(12_000, broken=[3, 4]))
    result = scan(path, "--estimate-oracle")
    assert "--incident 2026-03-05/2026-03-07." in result.check("propensity_fit")["message"]
    assert result.rows("FROM suggested_policy") == []
    cured = scan(path, "--estimate-oracle", "--incident=2026-03-05/2026-03-07")
    assert cured.check("propensity_fit")["status"] == "passed"
    assert cured.value("SELECT proven FROM headroom_by_policy")


@pytest.mark.parametrize(
    "turns", [[0, 1, 2, 3, 4], [0] * 5 + [1] * 2 + [2, 3, 4], [0] * 3 + [1, 2, 3, 4]]
)
def test_a_rota_fits_its_shares_exactly_and_passes(turns):
    def takes_turns(draw):
        draw.action = np.resize(turns, draw.action.size)
        draw.propensity = (np.bincount(turns) / len(turns))[draw.action]

    assert (
        Logger("", fault=takes_turns, rounds=98_000).log(np.random.default_rng(0)).audit() is None
    )


def test_only_the_days_whose_shares_were_counted_afterwards_are_named():
    def backfills(draw):
        action, propensity = draw.action, draw.propensity
        loggers.counts_afterwards(draw, daily=True)
        draw.action = np.where(draw.window < 3, draw.action, action)
        draw.propensity = np.where(draw.window < 3, draw.propensity, propensity)

    found = (
        Logger("", fault=backfills, actions=8, shows_bins=False)
        .log(np.random.default_rng(0))
        .audit()
    )
    assert (found.cause, found.windows) == ("hindsight", [0, 1, 2])


def test_a_mailing_that_is_cut_into_exact_shares_can_be_accepted(scan, tmp_path):
    shares = np.array([4001, 2003, 1501, 1402, 1093]) / 10_000
    action = np.random.default_rng(0).permutation(
        np.arange(5).repeat(np.rint(shares * 10_000).astype(int))
    )
    log = {"action": action, "propensity": shares[action], "reward": np.arange(10_000) % 2}
    options = write_parquet(tmp_path / "log.parquet", log), "--estimate-oracle"
    assert "pass --exact-shares" in scan(*options).check("propensity_fit")["message"]
    assert scan(*options, "--exact-shares").check("propensity_fit")["status"] == "passed"


def test_shares_counted_afterwards_prove_nothing(scan, tmp_path):
    """Keen users mostly get green, and click on anything, so equal actions look unequal."""
    rng, size = np.random.default_rng(0), 20_000
    is_keen = rng.random(size) < 0.2
    action = np.where(rng.random(size) < 0.3, rng.integers(5, size=size), is_keen)
    log = {
        "timestamp": timed(size, 6),
        "action": action,
        "propensity": (np.bincount(action) / size)[action],
        "reward": (rng.random(size) < np.where(is_keen, 0.6, 0.1)) * 1,
    }
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--estimate-oracle")
    assert "worked out afterwards" in result.check("propensity_fit")["message"]
    assert not result.value("SELECT bool_or(reliable OR proven) FROM policy_candidates")
    assert (
        result.value("SELECT any_value(test) FROM propensity_audit WHERE verdict = 'wrong'")
        == "hindsight"
    )


def test_an_action_without_a_chance_is_no_wrong_number(scan, tmp_path):
    log = cached(broken=[])
    late = log["timestamp"] >= np.datetime64(day(3))
    log["action"] = np.where(late & (log["action"] == "blue"), "amber", log["action"])
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--estimate-oracle")
    check = result.check("propensity_fit")
    assert check["status"] == "passed"
    assert "'amber', 'blue' had no chance" in check["message"]


def test_rows_that_a_catalogue_rejects_are_named_as_the_filter(scan, tmp_path):
    path = write_parquet(tmp_path / "log.parquet", cached(broken=[]))
    (catalogue := tmp_path / "catalogue.csv").write_text("action\nred\ngreen\n")
    result = scan(path, "--estimate-oracle", "--catalogue", catalogue, "--max-rejected=0.5")
    message = result.check("propensity_fit")["message"]
    assert "1.5 times as often" in message
    assert "33% of the rows were rejected for the action that they played" in message


def test_evaluate_does_not_rely_on_a_cached_arm(tmp_path):
    result = job("evaluate", write_parquet(tmp_path / "log.parquet", cached()), "--target=uniform")
    assert result.check("propensity_fit")["status"] == "warned"
    (policy,) = result.result["policies"]
    # Red has 0.4 + 0.6 / 3 of the plays, at a logged third.
    assert "'red' was played 1.8 times as often" in policy["reason"]
    assert [scope["reliable"] for scope in (policy, *policy["segments"])] == [False, False]


@pytest.mark.parametrize(
    ("column", "describes"),
    [("age", True), ("hour", False), ("taste", False), ("section", False), ("noise", False)],
)
def test_a_column_of_the_chosen_action_is_told_from_those_of_the_round(column, describes):
    """Each of two sections has five live articles, of which the reader's taste picks one."""
    rng, size = np.random.default_rng(0), 10_000
    now, section = np.arange(size) / 200, rng.integers(2, size=size)
    taste = rng.integers(5, size=size)
    slot = np.where(rng.random(size) < 0.1, rng.integers(5, size=size), taste)
    published = (now - slot) // 5 * 5 + slot
    columns = {"age": now - published, "hour": now, "taste": taste, "section": section}
    values = (columns | {"noise": rng.random(size)})[column]
    action, propensity = 2 * published + section, 0.02 + 0.9 * (slot == taste)
    assert describes_action(*map(pl.Series, (action, values, propensity))) == describes
