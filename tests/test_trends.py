"""A trend is a change in a policy's choices, and not in the level of reward or in μ."""

import numpy as np
import pytest

from tests.support import MU, day, write_parquet

DAYS = 8


def mistakes(policy, number):
    """Of 200 rounds in context A, where a2 is the worse action."""
    return {"steady": 100, "learner": 20, "slow": 84}[policy] if number >= 6 else 100


@pytest.fixture
def trends(scan, tmp_path):
    def trends(mu_on):
        rng = np.random.default_rng(0)
        versions = [
            {"valid_from": day(number), "context": "A", "action": action, "mu": mu}
            for number in range(DAYS)
            for action, mu in mu_on(number).items()
        ]
        rows = [
            {"timestamp": day(number), "policy": policy, "context": "A", "action": action}
            | {"reward": float(rng.random() < mu_on(number)[action])}
            for number in range(DAYS)
            for policy in ("steady", "learner", "slow")
            for action in ("a2" if n < mistakes(policy, number) else "a1" for n in range(200))
        ]
        oracle = write_parquet(tmp_path / "mu.parquet", versions)
        log = write_parquet(tmp_path / "log.parquet", rows)
        result = scan(log, "--oracle", oracle, "--window", "1d", "--warn", "stationarity")
        return {row["policy"]: row for row in result.rows("FROM trends WHERE segment IS NULL")}

    return trends


def test_a_falling_level_in_daily_versions_is_no_trend_and_hides_none(trends):
    found = trends(lambda n: {action: MU["A", action] * 0.88**n for action in ("a1", "a2")})
    steady = found["steady"]
    assert steady["adjusted_high"] < 0  # its regret does fall
    assert (steady["change"], steady["level_ratio"]) == pytest.approx((0, 0.88**2))
    assert (steady["trend"], found["learner"]["trend"]) == ("flat", "improving")
    assert "under one μ" in steady["note"]
    slow = found["slow"]  # 42% of mistakes after 50%, in 400 rounds each, is 2.3 standard errors
    assert (slow["change_high"] < 0, slow["settled"], slow["trend"]) == (True, False, "unknown")


def test_a_version_that_changes_the_standings_leaves_the_trend_unknown(trends):
    found = trends(lambda n: {"a1": 0.8, "a2": 0.2 if n < 6 else 0.75})
    assert (found["steady"]["trend"], found["steady"]["change"]) == ("unknown", None)
