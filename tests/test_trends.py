"""A trend is a change in a policy's choices, and not in the level of reward or in μ."""

import json

import numpy as np
import pytest

from tests.support import MU, cli, day, earning, write_mu, write_parquet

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


class TestWitnesses:
    """On the last day the bandit plays the best action half as often, and its model blurs."""

    SCORES = ("--scores", "scores", "--available", "offer")

    @staticmethod
    def log(holdout, blunt=True, retired=False):
        rows = []
        for number in range(4):
            scores = [0.31, 0.29] if number == 3 and blunt else [0.4, 0.2]
            policies = [("bandit", 400 if number == 3 else 800), (holdout, 500)]
            for name, best in policies + [("retired", 500)] * (retired and not number):
                for action, rounds, mu in (("a", best, 0.4), ("b", 1000 - best, 0.2)):
                    given = {"action": action, "context": "A", "offer": ["a", "b"]}
                    rows += earning(name, number, rounds, mu, scores=scores, **given)
        return rows

    @pytest.fixture
    def trends(self, scan, tmp_path):
        def trends(holdout, *options, **world):
            log = write_parquet(tmp_path / "log.parquet", self.log(holdout, **world))
            result = scan(log, "--window", "1d", *(options or self.SCORES))
            return {row["policy"]: row for row in result.rows("FROM trends WHERE segment IS NULL")}

        return trends

    def test_scores_that_changed_give_way_to_the_holdout(self, trends):
        bandit, holdout = trends("holdout").values()
        assert bandit["adjusted_high"] < 0 > holdout["adjusted_high"]  # by the scores, both improve
        assert (bandit["trend"], bandit["via"], holdout["trend"]) == (
            "worsening",
            "holdout",
            "unknown",
        )
        assert bandit["change"] == pytest.approx(0.36 - 0.28)

    def test_a_control_that_had_stopped_gives_way_to_the_holdout(self, trends):
        found = trends("holdout", *self.SCORES, "--control", "retired", retired=True)
        assert (found["bandit"]["trend"], found["bandit"]["via"]) == ("worsening", "holdout")

    @pytest.mark.parametrize(("withdrawn", "trend"), [(True, "flat"), (False, "unknown")])
    def test_new_offers_may_move_the_best_score_a_little(self, scan, tmp_path, withdrawn, trend):
        rows = []
        for number in range(4):
            offer = ["c" if withdrawn and number == 3 else "a", "b"]
            given = {"offer": offer, "scores": [0.39 if number == 3 else 0.4, 0.35]}
            for action, mu, rounds in zip(offer, given["scores"], (180, 20), strict=True):
                rows += earning("bandit", number, rounds, mu, action=action, **given)
        result = scan(write_parquet(tmp_path / "log.parquet", rows), "--window", "1d", *self.SCORES)
        assert result.value("SELECT trend FROM regret_by_policy") == trend

    @pytest.mark.parametrize(("late", "trend"), [(0.8, "unknown"), (0.6, "worsening")])
    def test_a_lift_that_falls_as_all_rewards_rise_alike_is_no_trend(
        self, scan, tmp_path, late, trend
    ):
        """The holdout goes from 0.2 to 0.6, and the bandit from 0.4 to `late`."""
        rows = []
        for number, means in enumerate([(0.4, 0.2)] * 3 + [(late, 0.6)]):
            for name, mean in zip(("bandit", "holdout"), means, strict=True):
                rows += earning(name, number, 2000, mean, context="A", action="a1")
        found = scan(write_parquet(tmp_path / "log.parquet", rows), "--window", "1d")
        row = found.rows("FROM trends WHERE policy = 'bandit'")[0]
        assert (row["basis"], row["change_low"] > 0, row["trend"]) == ("bridged", True, trend)

    def test_a_rival_is_no_witness(self, trends):
        assert {row["trend"] for row in trends("rival").values()} == {"unknown"}

    def test_scores_that_held_still_are(self, trends):
        found = trends("rival", blunt=False).values()
        assert [(row["basis"], row["trend"]) for row in found] == [
            ("mu", "worsening"),
            ("mu", "flat"),
        ]

    def test_a_table_that_rewards_contradict_is_not(self, trends, tmp_path):
        mu = write_mu(tmp_path / "mu.parquet", {("A", "a"): 0.2, ("A", "b"): 0.4})
        assert trends("rival", "--oracle", mu)["bandit"]["trend"] == "unknown"

    def test_periods_are_flagged_only_where_the_scores_moved(self, run, tmp_path):
        log = write_parquet(tmp_path / "log.parquet", self.log("holdout"))
        result = run(log, "--window", "1d", *self.SCORES)
        for last, moved in ((2, False), (3, True)):
            a, b = (day(last), day(last + 1)), (day(0), day(1))
            periods = ", ".join(f"'{one}'" for one in (*a, *b))
            assert (
                result.value(f"SELECT flagged FROM compare_periods('bandit', {periods})") == moved
            )
            printed = cli("compare", result.folder, "--period-a", *a, "--period-b", *b, "--json")
            bandit, _ = json.loads(printed.stdout)["comparisons"]
            assert (
                bandit["flagged"] == ("The best score on offer moved" in bandit["reason"]) == moved
            )
