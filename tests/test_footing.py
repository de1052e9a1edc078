"""A lead is not settled by rows that one policy lost, or by users whom no context tells apart."""

import pytest
from pytest import approx

from tests.report.scenarios import first_screen
from tests.support import earning, write_parquet

OVERALL = "FROM comparisons WHERE dimension = 'policy' AND segment IS NULL"
OPTIONS = ("--estimate-oracle", "--window", "1d", "--max-rejected", 0.2)


@pytest.fixture
def compared(scan, tmp_path):
    def compared(rows):
        result = scan(write_parquet(tmp_path / "log.parquet", rows), *OPTIONS)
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
    assert (row["lift"], row["uneven_rejects"], row["settled"]) == (approx(-0.1), False, True)


def test_a_version_that_begins_to_lose_rows_is_no_better_through_a_bridge(compared):
    rows = []
    for number in range(4):
        rows += losing("holdout", number, 0, reward=0.1)
        rows += losing("v1", number, 0) if number < 2 else losing("v2", number, 100)
    found = compared(rows)
    assert {pair for pair, row in found.items() if row["uneven_rejects"]} == {
        ("holdout", "v2"),
        ("v1", "v2"),
    }
    assert (found["v1", "v2"]["settled"], found["holdout", "v2"]["settled"]) == (False, True)


def exploring(policy, favourite, ease=1.0):
    """x earns 0.2 and y 0.3, times the `ease` of the policy's users."""
    rows = []
    for action, reward in (("x", 0.2), ("y", 0.3)):
        chance = 0.8 if action == favourite else 0.2
        columns = {"action": action, "propensity": chance}
        rows += earning(policy, 0, round(2000 * chance), reward * ease, **columns)
    return rows


@pytest.mark.parametrize("ease", [1, 1.04])
def test_better_choices_leave_random_play_alike(compared, ease):
    row = compared(exploring("a", "y", ease) + exploring("b", "x"))["a", "b"]
    assert row["lift"] == approx(0.28 * ease / 0.22 - 1)
    assert (row["random_play_differs"], row["settled"]) == (False, True)


def test_rounds_with_a_propensity_do_not_speak_for_many_without(compared):
    others = earning("a", 0, 2000, 0.28 * 0.8, action="y", propensity=None)
    row = compared(exploring("a", "y", 1.2) + others + exploring("b", "y"))["a", "b"]
    assert (row["lift"], row["random_play_differs"]) == (approx(0, abs=1e-12), False)


def test_easier_users_show_in_random_play(run, tmp_path):
    rows = exploring("a", "y", 1.2) + exploring("b", "y")
    result = run(write_parquet(tmp_path / "log.parquet", rows), *OPTIONS)
    (row,) = result.rows(OVERALL)
    assert (row["mix_status"], row["random_play_differs"]) == ("matched", True)
    assert (row["lift_low"] < 0, row["lift"], row["settled"]) == (True, approx(0.2), False)
    assert "Even random play earns about 18% more" in row["reason"]  # 0.2 / 1.1
    assert "even random play earns more on one policy" in first_screen(result)
