"""The same command on each engine, against a plain loop over the rounds."""

import pytest

from tests.engines.support import write_known_log
from tests.support import day, job, write_parquet

BY_WINDOW = "SELECT policy, window_start, regret FROM regret_by_window"


def test_bad_rows_nanoseconds_and_versions(engine, run, tmp_path):
    regret, rejected = write_known_log(tmp_path)
    options = (tmp_path / "logs", "--oracle", tmp_path / "mu.parquet", "--engine", engine)

    done = run(*options, "--max-rejected", "0.01")
    # Half of 1e-9 from the loop on each engine keeps the engines within 1e-9 of each other.
    assert done.pairs(BY_WINDOW) == pytest.approx(regret, rel=0, abs=5e-10)
    assert {name: done.check(name)["failed_rounds"] for name in rejected} == rejected
    assert done.value("SELECT files_scanned FROM run") == 3

    blocked = run(*options)
    assert blocked.exit_code == 3
    assert "0.parquet, row 608" in blocked.check("reward_bounds")["message"]
    assert blocked.result["files_cached"] == 3


def test_weights_of_an_off_policy_estimate(engine, tmp_path):
    rounds = [("a1", 1.0, 0.8), ("a1", 0.5, 0.8), ("a2", 1.0, 0.2), ("a2", 0.25, 0.1)] * 50
    rows = [
        {"timestamp": day(0), "action": action, "reward": reward, "propensity": propensity}
        for action, reward, propensity in [*rounds, ("a1", 1.0, 0.0)]
    ]
    log = write_parquet(tmp_path / "log.parquet", rows)

    # An estimate is held within the bounds, and this log's IPS is above 1.
    options = ("--reward-bounds", 0, 2, "--max-rejected", "0.01", "--engine", engine)
    done = job("evaluate", log, "--target", "uniform", *options)

    weights = [0.5 / propensity for *_, propensity in rounds]
    earned = sum(weight * reward for weight, (_, reward, _) in zip(weights, rounds, strict=True))
    (policy,) = done.result["policies"]
    assert policy["estimates"]["ips"]["value"] == pytest.approx(earned / 200, rel=1e-9)
    assert policy["estimates"]["snips"]["value"] == pytest.approx(earned / sum(weights), rel=1e-9)
    size = sum(weights) ** 2 / sum(weight**2 for weight in weights)
    assert policy["effective_sample_size"] == pytest.approx(size, rel=1e-9)
    assert done.check("propensities")["failed_rounds"] == 1
