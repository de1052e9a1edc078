"""A gate that can be left on, through the command: seasons pass, and outages block."""

import tomllib

import numpy as np
import pytest
from pytest import approx

from tests.support import MU, day, job, regret_of, simulate, write_mu, write_parquet

ROUNDS = 3_000


def day_of(log):
    return (log["timestamp"] - np.datetime64(day(0))) // np.timedelta64(1, "D")


def at_level(log, levels, seed=1):
    """Each day keeps its share of the rewards."""
    kept = np.random.default_rng(seed).random(log["reward"].size) < np.asarray(levels)[day_of(log)]
    return log | {"reward": log["reward"] * kept}


def only(log, kept):
    return {name: column[kept] for name, column in log.items()}


def with_scores(log, factor=1.0):
    means = {context: [MU[context, "a1"], MU[context, "a2"]] for context, _ in MU}
    scores = np.array([means[context] for context in log["context"]]) * np.reshape(factor, (-1, 1))
    return log | {"scores": [{"a1": one, "a2": other} for one, other in scores]}


def daily_versions(path, levels):
    rows = [
        {"valid_from": day(number), "context": context, "action": action, "mu": mu * level}
        for number, level in enumerate(levels)
        for (context, action), mu in MU.items()
    ]
    return write_parquet(path, rows)


def config_line(message, key):
    (line,) = (line for line in message.splitlines() if line.startswith(f"{key} = "))
    return line


def test_a_rhythm_and_a_decline_pass_and_are_measured(scan, tmp_path):
    days = np.arange(21)
    rhythm, trend = np.where(days % 7 >= 5, 0.7, 1), 0.994**days
    log = at_level(simulate(21, 4 * ROUNDS), rhythm * trend)
    mu = write_mu(tmp_path / "mean.parquet", {pair: mu * rhythm.mean() for pair, mu in MU.items()})
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--oracle", mu)
    assert {result.check(name)["status"] for name in ("stationarity", "oracle_fit")} == {"passed"}
    assert "fell gradually by 1" in result.check("stationarity")["message"]
    levels = result.rows("FROM reward_levels")
    truth = {"level": rhythm * trend, "rhythm": rhythm, "trend": trend}
    for name, values in truth.items():
        assert [row[name] for row in levels] == approx(values / values.mean(), abs=0.035)
    assert result.value("SELECT count(*) FROM stationary_periods") == 1


@pytest.mark.parametrize("source", ["estimate", "versions", "scores"])
def test_a_collapse_blocks_though_mu_follows_it(tmp_path, source):
    levels = np.r_[np.ones(9), 0.4]
    log = at_level(simulate(10, ROUNDS // 3), levels)
    options = {
        "estimate": ["--estimate-oracle"],
        "versions": ["--oracle", daily_versions(tmp_path / "mu.parquet", levels)],
        "scores": ["--scores", "scores"],
    }[source]
    path = write_parquet(tmp_path / "log.parquet", with_scores(log, levels[day_of(log)]))
    result = job("check", path, *options)
    assert (result.exit_code, result.check("stationarity")["status"]) == (3, "failed")
    assert "2026-03-11 (window 10), rewards collapsed to" in result.stderr


def test_the_printed_line_acknowledges_an_outage(scan, tmp_path):
    log = at_level(simulate(10, ROUNDS // 3), [1, 1, 0, 1, 1, 1, 1, 0, 1, 1])
    path, config = write_parquet(tmp_path / "log.parquet", log), tmp_path / "job.toml"
    config.write_text("incident = ['2026-03-04: \"tracker\" down']")
    line = config_line(scan(path, "--config", config).check("stationarity")["message"], "incident")
    assert tomllib.loads(line) == {"incident": ['2026-03-04: "tracker" down', "2026-03-09"]}

    config.write_text(line)
    result = scan(path, "--config", config)
    assert {result.check(name)["status"] for name in ("stationarity", "completeness")} == {"passed"}
    assert result.regret == approx(regret_of(only(log, ~np.isin(day_of(log), [2, 7]))))
    assert result.value("SELECT rows_filtered FROM run") == 2_000
    assert result.value("SELECT count(*) FROM rounds") == 8_000
    assert [tuple(row.values()) for row in result.rows("FROM incidents")] == [
        (day(2), day(3), '"tracker" down', 1_000),
        (day(7), day(8), None, 1_000),
    ]


@pytest.mark.parametrize("low_day", [8, 9])
def test_only_a_dip_in_the_newest_rewards_is_put_down_to_their_delay(scan, tmp_path, low_day):
    log = at_level(simulate(10, ROUNDS), np.where(np.arange(10) == low_day, 0.8, 1))
    message = scan(write_parquet(tmp_path / "log.parquet", log)).check("stationarity")["message"]
    assert "below their usual level" in message
    assert ("--settle" in message) == (low_day == 9)


@pytest.mark.parametrize(("level", "status"), [(0.42, "passed"), (0.15, "failed")])
def test_the_small_hours_of_the_last_day_may_earn_under_half(scan, tmp_path, level, status):
    log = only(at_level(simulate(10, 8000), np.r_[np.ones(9), level]), slice(9 * 8000 + 1000))
    result = scan(write_parquet(tmp_path / "log.parquet", log))
    check = result.check("stationarity")
    assert check["status"] == status
    assert result.check("oracle_fit")["status"] == status.replace("failed", "warned")
    assert ("pass --until 2026-03-11." in check["message"]) == (status == "failed")


def test_a_first_week_that_is_only_a_weekend_may_earn_less(scan, tmp_path):
    rhythm = np.where(np.arange(28) % 7 >= 5, 0.6, 1)
    log = only(at_level(simulate(28, ROUNDS), rhythm), slice(5 * ROUNDS, None))
    mu = write_mu(tmp_path / "mean.parquet", {pair: mu * rhythm.mean() for pair, mu in MU.items()})
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--oracle", mu, "--window", "1w")
    assert {result.check(name)["status"] for name in ("stationarity", "oracle_fit")} == {"passed"}


def test_a_softened_collapse_is_still_marked_as_one(scan, tmp_path):
    path = write_parquet(tmp_path / "log.parquet", at_level(simulate(5, 500), [1, 1, 0, 1, 1]))
    result = scan(path, "--estimate-oracle", "--warn", "stationarity")
    assert result.check("stationarity")["status"] == "warned"
    assert result.value("SELECT window_id FROM reward_levels WHERE status = 'collapse'") == 3
    kinds = result.pairs("SELECT DISTINCT window_id, kind FROM drift")
    assert kinds == {3: "collapse", 4: "recovery"}


def test_the_printed_line_accepts_a_new_level(scan, tmp_path):
    log = at_level(simulate(14, ROUNDS // 3), np.repeat([1, 0.4], [9, 5]))
    path, config = write_parquet(tmp_path / "log.parquet", log), tmp_path / "job.toml"
    config.write_text(config_line(scan(path).check("stationarity")["message"], "level_change"))
    result = scan(path, "--estimate-oracle", "--config", config)
    assert result.check("stationarity")["status"] == "passed"
    assert result.value("SELECT list(first_window) FROM stationary_periods") == [1, 10]


def test_lost_days_of_a_policy_a_segment_and_a_context_are_named(scan, tmp_path):
    log = simulate(14, 1_000)
    days, segment = day_of(log), np.random.default_rng(1).choice(["eu", "us"], 14_000, p=[0.2, 0.8])
    log["policy"] = np.random.default_rng(2).choice(["p", "q"], 14_000, p=[0.7, 0.3])
    lost = (log["policy"] == "q") & (days >= 5) & (days < 9)
    lost |= ((segment == "eu") & (days == 13)) | ((log["context"] == "C") & (days == 2))
    path = write_parquet(tmp_path / "log.parquet", only(log | {"segment": segment}, ~lost))
    check = scan(path).check("completeness")
    assert check["status"] == "warned"
    assert [line.partition(", where")[0] for line in check["message"].splitlines()[:-1]] == [
        "Policy 'q' has 0 rounds in the 4 windows from 2026-03-07 to 2026-03-10",
        "Segment 'eu' has 0 rounds in the window from 2026-03-15",
        "Context 'C' has 0 rounds in the window from 2026-03-04",
    ]


@pytest.mark.parametrize("apart", [False, True], ids=["in the log's file", "in a file apart"])
def test_stray_dates_are_named_and_change_nothing(scan, tmp_path, apart):
    log = simulate(4, 200)
    strays = only(log, slice(2)) | {"timestamp": np.array(["1970", "2099"], "datetime64[us]")}
    if apart:
        write_parquet(tmp_path / "logs" / "a.parquet", strays)
    else:
        strays = {name: np.concatenate([strays[name], log[name]]) for name in log}
    write_parquet(tmp_path / "logs" / "b.parquet", log if apart else strays)
    result = scan(tmp_path / "logs", "--settle", "1d")
    assert result.regret == approx(regret_of(only(log, slice(600))))
    assert result.value("SELECT window_size FROM run") == "1d"
    check = result.check("completeness")
    assert (check["status"], check["failed_rounds"]) == ("warned", 2)
    assert f"{'a' if apart else 'b'}.parquet, row 2, is dated 2099-01-01" in check["message"]


def personalised(days, favours):
    """Half the users are keen on a1. On the days that it `favours` them, the policy knows which."""
    log, rng = simulate(days, ROUNDS), np.random.default_rng(1)
    is_keen = rng.random(days * ROUNDS) < 0.5
    plays_a1 = np.where(np.asarray(favours)[day_of(log)], is_keen, ~is_keen)
    mu = np.where(plays_a1 == is_keen, 0.6, 0.2)
    return log | {
        "action": np.where(plays_a1, "a1", "a2"),
        "reward": 1.0 * (rng.random(mu.size) < mu),
        "scores": [{"a1": 0.2 + 0.4 * keen, "a2": 0.6 - 0.4 * keen} for keen in is_keen],
    }


def test_under_scores_a_worse_policy_is_no_change_in_rewards(scan, tmp_path):
    path = write_parquet(tmp_path / "log.parquet", personalised(10, [True] * 6 + [False] * 4))
    result = scan(path, "--scores", "scores")
    assert {result.check(name)["status"] for name in ("stationarity", "oracle_fit")} == {"passed"}


def test_scores_that_are_right_only_on_average_are_a_misfit(scan, tmp_path):
    log = simulate(2, ROUNDS, mu=dict.fromkeys(MU, 0.4))
    guesses = np.random.default_rng(1).choice([0.2, 0.6], (2 * ROUNDS, 2))
    log["scores"] = [{"a1": one, "a2": other} for one, other in guesses]
    path = write_parquet(tmp_path / "log.parquet", log)
    check = scan(path, "--scores", "scores").check("oracle_fit")
    assert check["status"] == "warned"
    assert "For scores near 0.2, " in check["message"]


def test_a_log_whose_sampling_rate_changes_passes_with_its_weights(scan, tmp_path):
    log = simulate(10, ROUNDS)
    weight = np.where((log["reward"] == 0) & (day_of(log) >= 6), 10.0, 1.0)
    kept = np.random.default_rng(1).random(weight.size) < 1 / weight
    path = write_parquet(tmp_path / "log.parquet", only(log | {"weight": weight}, kept))
    result = scan(path, "--weight", "weight")
    checks = ("stationarity", "oracle_fit", "completeness")
    assert {result.check(name)["status"] for name in checks} == {"passed"}
