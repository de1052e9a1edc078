"""Policies are compared at the same time, through a bridge, or not at all."""

import json

import numpy as np
import pytest
from pytest import approx

from regretlab.errors import InputError
from regretlab.messages.bridges import is_holdout
from tests.report.scenarios import first_screen
from tests.support import cli, day, earning, job, write_parquet

OVERALL = "FROM comparisons WHERE dimension = 'policy' AND segment IS NULL"
DAILY = ("--estimate-oracle", "--window", "1d")
PROMOTION = [1, 1, 1.5, 1.5]


def versions(holdout, **columns):
    """v2 follows v1 as a promotion starts, and is a tenth worse. v1 is twice the holdout."""
    rows = []
    for number, level in enumerate(PROMOTION):
        name, reward = ("v1", 0.4) if number < 2 else ("v2", 0.36)
        rows += earning(name, number, 400, reward * level, **columns)
        rows += earning(holdout, number, 100 * bool(holdout), 0.2 * level, **columns)
    return rows


@pytest.fixture
def compared(scan, tmp_path):
    def compared(rows, *options):
        result = scan(write_parquet(tmp_path / "log.parquet", rows), *DAILY, *options)
        return {(row["a"], row["b"]): row for row in result.rows(OVERALL)}

    return compared


def test_equal_policies_under_a_ramp_are_equal_and_the_raw_figures_are_flagged(compared):
    rows = earning("new", 0, 100, 0.2) + earning("old", 0, 900, 0.2)
    rows += earning("new", 1, 900, 0.3) + earning("old", 1, 100, 0.3)
    row = compared(rows)["new", "old"]
    assert (row["lift"], row["lift_ignoring_time"]) == approx((0, 0.29 / 0.21 - 1))
    assert (row["basis"], row["settled"], row["mix_status"]) == ("concurrent", False, "matched")
    assert (row["flagged"], row["misled_by_time"], row["different_mu"]) == (True, True, False)
    assert "ignoring time, the lift would be +38.1%" in row["reason"]


def test_without_a_bridge_rewards_rank_nothing(run, tmp_path):
    result = run(write_parquet(tmp_path / "log.parquet", versions(None)), *DAILY)
    (row,), (macro,) = result.rows(OVERALL), result.rows("FROM compare_policies('v1', 'v2')")
    for one in (row, macro):
        assert (one["basis"], one["lift"], one["flagged"]) == ("none", None, True)
    assert "No policy is clearly best." in first_screen(result)
    assert "keep a small holdout running and name it with --control" in first_screen(result)
    printed = cli("compare", result.folder, "--last", "2d").stdout
    assert "+35.0% adjusted for mix, which may be the policy or the time" in printed


@pytest.mark.parametrize(
    ("bridge", "options", "settled"),
    [("holdout", (), True), ("random_forest", (), False), ("old", ("--control", "old"), True)],
)
def test_only_a_bridge_that_is_known_to_hold_still_settles(compared, bridge, options, settled):
    row = compared(versions(bridge), *options)["v1", "v2"]
    assert (row["basis"], row["via"], row["settled"]) == ("bridged", bridge, settled)
    assert row["lift"] == approx(0.4 / 0.36 - 1)
    assert f"The bridge is '{bridge}'" in row["reason"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Holdout", "global_hold-out", "control_2", "uniform random", "RandomPolicy"], True),
        (["random_forest", "baseline_ucb", "epsilon_random", "controller", "v2"], False),
    ],
)
def test_a_name_says_holdout_only_if_it_names_no_learner(names, expected):
    assert set(map(is_holdout, names)) == {expected}


@pytest.mark.parametrize("promotion", [1, 1.5])
def test_a_holdout_whose_choices_changed_settles_nothing(scan, tmp_path, promotion):
    # The versions always play a. A poor new action costs the holdout a quarter of its reward.
    rows, means = [], {"a": 0.4, "b": 0.2, "new": 0.075}
    for number in range(4):
        level, actions = (promotion, means) if number > 1 else (1, "ab")
        for name, action in [(f"v{1 + number // 2}", "a"), *(("holdout", one) for one in actions)]:
            rows += earning(name, number, 2000, means[action] * level, action=action)
    row = scan(write_parquet(tmp_path / "log.parquet", rows), *DAILY).rows(OVERALL)[-1]
    assert (row["a"], row["b"], row["lift"]) == ("v1", "v2", approx(-0.25))
    assert row["lift_low"] < 0 < row["lift_high"] < 0.05
    assert not row["settled"]
    assert "Yet its choices changed" in row["reason"]


def test_a_lead_that_rests_on_proportion_says_so(compared):
    # v2 is 0.54 - 0.3 above the holdout, and v1 0.4 - 0.2: by amounts, v2 is the better one.
    reason = compared(versions("holdout"))["v1", "v2"]["reason"]
    assert "by the same amount instead, the difference is -0.04" in reason


def test_stragglers_do_not_replace_the_bridge(compared):
    rows = versions("holdout") + earning("v1", 2, 2, 0.6) + earning("v1", 3, 2, 0.6)
    assert compared(rows)["v1", "v2"]["basis"] == "bridged"


def dayparted(morning_share):
    """Equal policies. Mornings earn 0.15 and evenings 0.25, with 2,000 rounds in each."""
    rows = []
    for number in range(3):
        for hours, reward, share in ((6, 0.15, morning_share), (18, 0.25, 1 - morning_share)):
            rows += earning("a", number, round(2000 * share), reward, hours)
            rows += earning("b", number, round(2000 * (1 - share)), reward, hours)
    return rows


def test_a_split_that_moves_with_the_hour_settles_no_false_lead(scan, tmp_path):
    result = scan(write_parquet(tmp_path / "log.parquet", dayparted(0.4)), *DAILY)
    (row,), (macro,) = result.rows(OVERALL), result.rows("FROM compare_policies('b', 'a')")
    assert row["lift"] == approx(0.21 / 0.19 - 1)
    assert max(row["lift_low"], row["reward_low"]) < 0
    assert (row["other_hours"], row["flagged"], macro["flagged"]) == (True, True, True)
    assert not row["settled"]
    assert "the traffic split moves with the hour, so pass --window 1h" in result.answers


@pytest.mark.parametrize(("morning_share", "window"), [(0.4, "1h"), (0.5, "1d")])
def test_hourly_windows_or_a_fixed_split_need_no_allowance(compared, morning_share, window):
    row = compared(dayparted(morning_share), "--window", window)["a", "b"]
    assert (row["lift"], row["other_hours"]) == (approx(0, abs=1e-12), False)
    assert row["lift_high"] < 0.02


@pytest.mark.parametrize("odd_day", [0, 4, 7])
def test_one_evening_without_a_policy_is_found_among_millions_of_rounds(compared, odd_day):
    # Equal policies. Mornings earn 0.15 and evenings 0.25, and b stands in for a on one evening.
    rows = [
        {"timestamp": day(number, hours), "policy": policy, "action": "a"}
        | {"views": 10**6, "reward": 10**6 * rate}
        for number in range(10)
        for hours, rate in ((6, 0.15), (18, 0.25))
        for policy in ("bb" if (number, hours) == (odd_day, 18) else "ab")
    ]
    row = compared(rows, "--trials", "views")["a", "b"]
    # That day's share at the edge of the log passes for a step, and is left out.
    assert row["other_hours"] == (row["lift"] < -0.01) == (odd_day > 0)
    assert (row["lift_low"] < 0 < row["lift_high"], row["settled"]) == (True, False)


def test_an_outage_marks_just_the_segment_and_the_period_that_it_falls_in(scan, tmp_path):
    # As above, but only on a late evening of many, and only on the few tablets.
    rows = [
        {"timestamp": day(number, hours), "policy": policy, "action": "a", "segment": segment}
        | {"views": views, "reward": views * rate}
        for number in range(40)
        for hours, rate in ((6, 0.15), (18, 0.25))
        for segment, views in (("phone", 800_000), ("tablet", 200_000))
        for policy in ("bb" if (number, hours, segment) == (38, 18, "tablet") else "ab")
    ]
    result = scan(write_parquet(tmp_path / "log.parquet", rows), *DAILY, "--trials", "views")
    found = result.rows("FROM comparisons WHERE dimension LIKE 'policy%'")
    marked = {(row["dimension"], row["segment"]) for row in found if row["other_hours"]}
    assert (len(found), marked) == (4, {("policy", "tablet"), ("policy_recent", None)})
    assert not any(row["settled"] for row in found)
    asked = ("NULL", "'phone'", "'tablet'", f"since := '{day(35).date()}'")
    flagged = [
        result.value(f"SELECT flagged FROM compare_policies('a', 'b', {one})") for one in asked
    ]
    assert flagged == [False, False, True, True]


def with_outages(policy_on, down, days):
    """Totals of policies that earn just what the holdout does: 0.15 a morning and 0.25 an evening.

    The holdout stands in for the day's policy on the evenings that it is `down`.
    """
    return [
        {"timestamp": day(number, hours), "policy": policy, "action": "a"}
        | {"views": views, "reward": views * rate}
        for number in range(days)
        for hours, rate in ((6, 0.15), (18, 0.25))
        for policy, views in (
            ("holdout" if hours == 18 and number in down else policy_on(number), 900_000),
            ("holdout", 100_000),
        )
    ]


def test_a_long_history_does_not_thin_out_the_outages_of_a_new_version(compared):
    rows = with_outages(lambda number: "v1" if number < 92 else "v2", (93, 95, 97), 100)
    found = compared(rows, "--trials", "views")
    assert {pair: row["other_hours"] for pair, row in found.items()} == {
        ("holdout", "v1"): False,
        ("holdout", "v2"): True,
        ("v1", "v2"): True,
    }
    for row in (found["holdout", "v2"], found["v1", "v2"]):
        assert (row["lift_low"] < 0 < 0.1 < row["lift"], row["settled"]) == (True, False)


def test_outages_make_no_trend_and_settle_no_lead_between_periods(run, tmp_path):
    rows = with_outages(lambda _: "bandit", (12, 14), 16)
    result = run(write_parquet(tmp_path / "log.parquet", rows), *DAILY, "--trials", "views")
    (trend,) = result.rows("FROM trends WHERE policy = 'bandit' AND segment IS NULL")
    assert trend["change_low"] < 0 < 0.02 < trend["change"]
    assert (trend["trend"], trend["via"], trend["flagged"]) == ("flat", "holdout", True)
    for first, has_outages in ((12, True), (4, False)):
        spans = "--period-a", day(first), day(first + 4), "--period-b", day(0), day(4)
        printed = cli("compare", result.folder, *spans, "--json").stdout
        row, _ = json.loads(printed)["comparisons"]
        assert (row["lift"] < -0.1) == ("moves with the hour" in row["reason"]) == has_outages
        assert (row["lift_high"] > 0, row["settled"]) == (True, False)


@pytest.mark.parametrize("weight", [0.001, 1000])
def test_the_scale_of_the_weights_neither_makes_nor_hides_a_lean(compared, weight):
    for morning_share, leans in ((0.495, False), (0.4, True)):
        rows = [row | {"kept": weight} for row in dayparted(morning_share)]
        assert compared(rows, "--weight", "kept")["a", "b"]["other_hours"] == leans


def test_a_lead_beyond_any_rhythm_stays_settled(compared):
    rows = [
        row | {"reward": row["reward"] * (1 + (row["policy"] == "a"))} for row in dayparted(0.4)
    ]
    row = compared(rows)["a", "b"]
    assert (row["other_hours"], row["settled"]) == (True, True)
    assert row["lift_low"] < 1 < row["lift_high"]


def test_a_handover_at_noon_is_no_meeting(compared):
    # Afternoons earn twice what mornings do, and the policies are equal.
    rows = []
    for half_day in range(10):
        number, is_late = divmod(half_day, 2)
        for name, rounds in (("v1" if half_day < 5 else "v2", 900), ("holdout", 100)):
            rows += earning(name, number, rounds, 0.2 * (1 + is_late), hours=6 + 12 * is_late)
    found = compared(rows)
    assert found["v1", "v2"]["basis"] == "bridged"
    assert [row["lift"] for row in found.values()] == approx([0, 0, 0], abs=1e-9)
    # On the night of the handover, nothing yet shows that it was one.
    (that_night,) = compared(
        [r for r in rows if r["timestamp"] < day(3) and r["policy"] > "i"]
    ).values()
    assert not that_night["settled"]


def explored(greeds, logged=None):
    """Each day's policy plays the better of two actions with that chance, under a promotion."""
    rng, number = np.random.default_rng(0), np.arange(4).repeat(20_000)
    greed, logged = np.array(greeds)[number], np.array(logged or greeds)[number]
    is_best = rng.random(number.size) < greed
    means = np.where(is_best, 0.5, 0.1) * np.array(PROMOTION)[number]
    return {
        "timestamp": np.datetime64(day(0, 12)) + number.astype("timedelta64[D]"),
        "policy": np.where(number < 2, "v1", "v2"),
        "action": np.where(is_best, "best", "other"),
        "propensity": np.where(is_best, logged, 1 - logged),
        "reward": (rng.random(number.size) < means) * 1.0,
    }


def test_propensities_bridge_only_where_they_pass_their_audit(compared):
    row = compared(explored([0.9, 0.9, 0.6, 0.6]), "--control", "v2")["v1", "v2"]
    assert (row["via"], row["settled"]) == ("(uniform play)", True)
    assert row["lift_low"] < 0.46 / 0.34 - 1 < row["lift_high"] < 0.45
    row = compared(explored([0.9, 0.9, 0.6, 0.6], logged=[0.9] * 4))["v1", "v2"]
    assert (row["basis"], row["settled"]) == ("none", False)


def test_the_latest_windows_take_more_to_settle_than_a_log_that_grows(scan, tmp_path):
    # 0.545 against 0.5 in 2,600 rounds each is 3.25 standard errors: enough for one question only.
    rows = [
        {"timestamp": day(0), "policy": name, "action": "a", "reward": float(number < clicks)}
        for name, clicks in (("new", 1417), ("old", 1300))
        for number in range(2600)
    ]
    result = scan(write_parquet(tmp_path / "log.parquet", rows), *DAILY)
    found = result.pairs("SELECT dimension, settled FROM comparisons WHERE segment IS NULL")
    assert found == {"policy": True, "policy_recent": False}


def test_an_unknown_control_is_refused(compared):
    with pytest.raises(InputError, match="Did you mean 'holdout'"):
        compared(versions("holdout"), "--control", "hold-out")


def test_past_fifty_policies_each_meets_the_control(compared):
    rows = [row for n in range(60) for row in earning(f"p{n}", 0, 10, 0.01 * (n + 1))]
    found = compared(rows, "--control", "p9")
    assert {b for _, b in found} == {"p9"}
    assert (len(found), found["p19", "p9"]["lift"]) == (59, approx(1))


def test_a_policy_meets_the_rest_only_while_it_ran(compared):
    rows = [row for n in range(60) for row in earning(f"p{n}", n % 2, 10, 0.2 + 0.2 * (n % 2))]
    assert [row["lift"] for row in compared(rows).values()] == approx([0] * 60, abs=1e-9)


@pytest.fixture(scope="module")
def controlled(tmp_path_factory):
    """In br both versions earn a quarter of what they do elsewhere, and so lose to the control."""
    folder, rows = tmp_path_factory.mktemp("controlled"), []
    for country in ("br", "de", "fr"):
        for row in versions("base", segment=country):
            is_hurt = country == "br" and row["policy"] != "base"
            rows.append(row | {"reward": row["reward"] / (4 if is_hurt else 1)})
    log = write_parquet(folder / "log.parquet", rows)
    return job("run", log, *DAILY, "--control", "base", "--out", folder / "out")


def test_the_first_answer_is_what_each_policy_is_worth_against_the_control(controlled):
    lifts = controlled.pairs(f"SELECT a, b, lift {OVERALL}")
    assert (lifts["v1", "base"], lifts["v2", "base"]) == approx((0.5, 0.35))
    screen = first_screen(controlled)
    assert screen.index("worth against ‘base’?") < screen.index("Which policy is better?")
    assert "‘v2’ and ‘v1’ are better than the control." in screen
    # v1 earned 0.3 in each of 2,400 rounds, where the control would have earned 0.2.
    assert "‘v2’ earns 35% more than ‘base’" in screen  # the one that still runs comes first
    assert "+240 in reward over this log better" in screen
    assert "The bridge is ‘base’, which ran beside both. That assumes" in screen


def test_the_first_screen_names_the_segment_that_is_hurt(controlled):
    screen = first_screen(controlled)
    assert "‘v1’ loses" not in screen  # it has stopped
    assert "That is settled, allowing for the number of segments." in screen
    assert "‘v2’ loses to ‘base’ in ‘br’." in screen
    assert "‘de’" not in screen


def test_compare_bridges_two_periods(controlled):
    found = json.loads(cli("compare", controlled.folder, "--last", "2d", "--json").stdout)
    assert [(row["a"], row["b"], row["via"], row["lift"]) for row in found["comparisons"]] == [
        ("base", "base", None, None),
        ("v2", "v1", "base", approx(-0.1)),
    ]
    (macro,) = controlled.rows("FROM compare_policies('v2', 'v1')")
    assert (macro["via"], macro["lift"]) == ("base", approx(-0.1))


def test_compare_pairs_versions_that_changed_within_a_period(controlled):
    spans = "--period-a", day(1), day(4), "--period-b", day(0), day(1)
    found = json.loads(cli("compare", controlled.folder, *spans, "--json").stdout)["comparisons"]
    lifts = {(row["a"], row["b"]): row["lift"] for row in found}
    assert lifts == {("base", "base"): None, ("v1", "v1"): approx(0), ("v2", "v1"): approx(-0.1)}


def test_the_macro_agrees_with_the_run_on_thick_and_thin_strata(scan, tmp_path):
    rng, size = np.random.default_rng(0), 12_000
    number, segment = rng.integers(6, size=size), rng.choice(4, size, p=[0.8, 0.19, 0.007, 0.003])
    is_new = (rng.random(size) < 0.2 * number + 0.1 * segment) & (number > 0)
    log = {
        "timestamp": np.datetime64(day(0)) + number.astype("timedelta64[D]"),
        "policy": np.where(is_new, "new", "old"),
        "segment": segment,
        "context": np.minimum(rng.geometric(0.2, size), 30),
        "action": rng.integers(2, size=size),
        "reward": rng.random(size) * (0.5 + 0.02 * number),
    }
    result = scan(write_parquet(tmp_path / "log.parquet", log), *DAILY)
    figures = "SELECT adjusted_diff, reward_diff, lift, basis"
    for scope in ("NULL", "'1'", "'2'"):
        own = (
            f"FROM comparisons WHERE dimension = 'policy' AND segment IS NOT DISTINCT FROM {scope}"
        )
        macro = f"FROM compare_policies('new', 'old', in_segment := {scope})"
        assert result.rows(f"{figures} {macro}") == result.roughly(f"{figures} {own}"), scope


def test_an_estimate_finds_the_better_action_under_a_falling_level(scan, tmp_path):
    rows = []
    for number, share in enumerate([0.1, 0.1, 0.5, 0.9]):
        for action, rounds, standing in (("red", 1 - share, 0.4), ("green", share, 0.42)):
            reward = standing * (1.15 - 0.1 * number)
            rows += earning("p", number, round(2000 * rounds), reward, action=action)
    result = scan(write_parquet(tmp_path / "log.parquet", rows), *DAILY)
    green, red = result.rows("FROM oracle ORDER BY action")
    assert (red["mu"], green["mu"]) == approx((0.4, 0.42), abs=0.001)
    assert red["mu_high"] < 0.41 < green["mu_low"] < 0.42 < green["mu_high"]
    assert green["chance_best"] == approx(1)
    assert result.value("SELECT trend FROM regret_by_policy") == "improving"
