"""A lead is not settled by rows or rewards that one policy lost, or by its easier users."""

import json
import shutil

import duckdb
import pytest
from pytest import approx

from tests.support import cli, day, earning, write_parquet

OVERALL = "FROM comparisons WHERE dimension = 'policy' AND segment IS NULL"
OPTIONS = ("--estimate-oracle", "--window", "1d", "--max-rejected", 0.2)


@pytest.fixture
def compared(scan, tmp_path):
    def compared(rows, *options):
        result = scan(write_parquet(tmp_path / "log.parquet", rows), *OPTIONS, *options)
        return {(row["a"], row["b"]): row for row in result.rows(OVERALL)}

    return compared


def losing(policy, number, lost, missing="action", reward=0.18):
    """1,000 rounds that average `reward`, of which so many earned nothing and lack a value."""
    sound = earning(policy, number, 1000 - lost, reward * 1000 / (1000 - lost))
    return sound + earning(policy, number, lost, 0, **{missing: None})


@pytest.mark.parametrize("missing", ["action", "timestamp"])
def test_rows_that_only_one_policy_lost_settle_no_lead(compared, missing):
    rows = losing("a", 0, 100, missing) + losing("b", 0, 0)
    row = compared(rows)["a", "b"]
    plain = compared([one for one in rows if one[missing] is not None])["a", "b"]
    assert row["lift"] == plain["lift"] == approx(1 / 9)
    assert (plain["settled"], row["settled"], row["flagged"]) == (True, False, True)
    assert row["lift_low"] == approx(plain["lift_low"] - 1 / 9 * (1 + 1 / 9))
    assert "lost more of its rows" in row["reason"]


def test_losses_that_both_had_or_that_came_before_they_met_need_no_allowance(compared):
    rows = losing("a", 0, 200) + losing("a", 1, 100) + losing("b", 1, 100, reward=0.2)
    rows += losing("a", 2, 0) + losing("b", 2, 0, reward=0.2)
    row = compared(rows)["a", "b"]
    assert (row["lift"], row["widened_for"], row["settled"]) == (approx(-0.1), None, True)


def test_a_version_that_begins_to_lose_rows_is_no_better_through_a_bridge(compared):
    rows = []
    for number in range(4):
        rows += losing("holdout", number, 0, reward=0.1)
        rows += losing("v1", number, 0) if number < 2 else losing("v2", number, 100)
    found = compared(rows)
    assert {pair for pair, row in found.items() if row["widened_for"] == "rejects"} == {
        ("holdout", "v2"),
        ("v1", "v2"),
    }
    assert (found["v1", "v2"]["settled"], found["holdout", "v2"]["settled"]) == (False, True)


def test_plays_that_the_mu_table_lacks_do_not_make_a_policy_best_by_regret(scan, tmp_path):
    """One policy's worst plays are rejected, and the other's milder ones are scored."""
    rows = earning("a", 0, 900, 0.2) + earning("a", 0, 100, 0, action="new")
    rows += earning("b", 0, 900, 0.2) + earning("b", 0, 100, 0.1, action="poor")
    mu = write_parquet(tmp_path / "mu.parquet", {"action": ["a", "poor"], "mu": [0.2, 0.1]})
    result = scan(write_parquet(tmp_path / "log.parquet", rows), "--oracle", mu, *OPTIONS[1:])
    (row,) = result.rows(OVERALL)
    assert (row["rank_by"], row["adjusted_diff"]) == ("regret", approx(-0.01))
    assert row["adjusted_high"] > 0.01  # the truth: 0.1 × 0.2 − 0.1 × 0.1


def canary(standings):
    """On each day, it earns so many times the 0.2 of the policy that has most of the traffic."""
    rows = []
    for number, standing in enumerate(standings):
        rows += earning("canary", number, 1000, 0.2 * standing) + earning("main", number, 4000, 0.2)
    return rows


@pytest.mark.parametrize(
    "standings", [(1, 1, 0, 1), (1, 1, 0.25, 1), (0, 1, 1, 1), (1, 1, 1, 0), (1, 0, 0.02, 1)]
)
def test_a_day_on_which_one_policy_lost_its_rewards_settles_no_lead(compared, standings):
    row = compared(canary(standings))["canary", "main"]
    assert row["lift"] == approx(sum(standings) / 4 - 1)
    assert (row["widened_for"], row["lift_high"] > 0, row["settled"]) == ("outage", True, False)
    assert f"--incident {day(standings.index(min(standings))).date()}." in row["reason"]


@pytest.mark.parametrize(
    "standings",
    [(0.2, 1, 1, 1), (1, 1, 1, 0.2), (0, 0, 0, 0), (2, 2, 2, 4.5, 2), (3, 4, 1.2, 2, 4)],
)
def test_a_slow_start_a_late_fall_or_a_changing_lead_is_no_outage(compared, standings):
    row = compared(canary(standings))["canary", "main"]
    assert (row["widened_for"], row["settled"]) == (None, True)


def test_the_report_names_the_incident_that_ends_the_doubt(scan, compared, tmp_path):
    rows, incident = canary((1, 1, 0, 1)), f"--incident {day(2).date()}"
    result = scan(write_parquet(tmp_path / "log.parquet", rows), *OPTIONS, "--warn", "stationarity")
    assert f"lost rewards, so pass {incident}." in result.answers
    assert result.value("SELECT flagged FROM compare_policies('main', 'canary')")
    row = compared(rows, *incident.split())["canary", "main"]
    assert (row["lift"], row["flagged"]) == (approx(0, abs=1e-12), False)


def exploring(policy, favourite, ease=1.0, number=0):
    """x earns 0.2 and y 0.3, times the `ease` of the policy's users."""
    rows = []
    for action, reward in (("x", 0.2), ("y", 0.3)):
        chance = 0.8 if action == favourite else 0.2
        columns = {"action": action, "propensity": chance}
        rows += earning(policy, number, round(2000 * chance), reward * ease, **columns)
    return rows


@pytest.mark.parametrize("ease", [1, 1.04])
def test_better_choices_leave_random_play_alike(compared, ease):
    row = compared(exploring("a", "y", ease) + exploring("b", "x"))["a", "b"]
    assert row["lift"] == approx(0.28 * ease / 0.22 - 1)
    assert (row["widened_for"], row["settled"]) == (None, True)


def test_rounds_with_a_propensity_do_not_speak_for_many_without(compared):
    others = earning("a", 0, 2000, 0.28 * 0.8, action="y", propensity=None)
    row = compared(exploring("a", "y", 1.2) + others + exploring("b", "y"))["a", "b"]
    assert (row["lift"], row["widened_for"]) == (approx(0, abs=1e-12), None)


def test_easier_users_show_in_random_play(compared):
    row = compared(exploring("a", "y", 1.2) + exploring("b", "y"))["a", "b"]
    assert (row["mix_status"], row["widened_for"]) == ("matched", "random_play")
    assert (row["lift_low"] < 0, row["lift"], row["settled"]) == (True, approx(0.2), False)
    assert "Even random play earns about 18% more" in row["reason"]  # 0.2 / 1.1


def test_compare_makes_the_same_tests_from_what_two_runs_stored(run, tmp_path):
    rows = {"a": [], "b": []}
    for number in range(4):
        rows["a"] += losing("lossy", number, 200 * (number == 2), reward=0.28)
        rows["a"] += earning("cut_off", number, 1000, 0.28 * (number != 2))
        for side, policy, ease in (("a", "eased", 1.2), ("a", "sound", 1), ("b", "main", 1)):
            rows[side] += exploring(policy, "y", ease, number)
    rows["b"] = [row | {"segment": "only b has any"} for row in rows["b"]]
    for side, own in rows.items():
        log = write_parquet(tmp_path / f"{side}.parquet", [{"propensity": None} | r for r in own])
        run(log, *OPTIONS, "--warn", "stationarity", out=side)

    def causes(*options):
        output = cli("compare", tmp_path / "a", tmp_path / "b", "--json", *options).stdout
        found = json.loads(output)["comparisons"]
        assert not any(row["settled"] for row in found)
        return {row["a"]: row["widened_for"] for row in found}, output

    found, output = causes()
    assert found == {"lossy": "rejects", "cut_off": "outage", "eased": "random_play", "sound": None}
    assert f"--incident {day(2).date()}." in output
    found, _ = causes("--period-a", day(0).date(), day(2).date())
    assert found == {"lossy": None, "cut_off": None, "eased": "random_play", "sound": None}

    shutil.copytree(tmp_path / "a" / "latest", older := tmp_path / "older")
    with duckdb.connect(older / "regret.duckdb") as db:
        db.execute("DROP TABLE work.lost_rows")
    assert "lost more of its rows" not in cli("compare", tmp_path / "a", older).stdout


def test_an_outage_is_named_beside_traffic_that_differs(scan, tmp_path):
    rows = [row | {"context": "A"} for row in canary((1, 1, 0, 1))]
    rows += [row for n in range(4) for row in earning("main", n, 1000, 0.2, context="B")]
    log = write_parquet(tmp_path / "log.parquet", rows)
    found = scan(log, *OPTIONS, "--warn", "stationarity").answers
    assert "‘canary’ and ‘main’ met different traffic." in found
    assert (
        f"Also, one policy seems to have lost rewards, so pass --incident {day(2).date()}" in found
    )
