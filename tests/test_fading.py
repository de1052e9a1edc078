"""Forecasts and advice, where the end of the log contradicts its average."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from regretlab.stats.fading import (
    GROWN,
    Stretch,
    is_within_swings,
    lasts,
    steady_sign,
    still_holding,
)
from tests.report.scenarios import first_screen, mistakes, plays, section, text
from tests.support import MU, day, job, published, simulate, write_parquet


def stretch(rounds, value, sd=1.0):
    margin = 1.96 * sd / rounds**0.5
    return Stretch(rounds, value, value - margin, value + margin)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("whole", "late", "sd", "expected"),
    [
        # 0.75 whole − late has the variance 0.75² / 1600 + (1 − 2 × 0.75 / 4) / 400, or 0.04375².
        (0.4, 0.3 - 2.0 * 0.04375, 1, 1),
        (0.4, 0.3 - 1.9 * 0.04375, 1, 0),
        (0.4, 0.3 - 1.9 * 0.04375, 0, 0),  # a quiet end may only have missed the rare rewards
        (0.4, 0.9, 1, 0),
        (0.04, -0.9, 1, 0),  # nothing was claimed
    ],
)
def test_a_difference_fades_when_it_is_clearly_a_quarter_smaller(sign, whole, late, sd, expected):
    assert still_holding([stretch(1600, sign * whole), stretch(400, sign * late, sd)]) == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    # late − 4/3 whole has the variance (4/3)² / 1600 + (1 − 2 × 4/3 / 4) / 400, or 0.0441².
    ("late", "expected"),
    [(0.4 + 2.0 * 0.0441, 1), (0.4 + 1.9 * 0.0441, 0), (-0.9, 0)],
)
def test_a_difference_grows_when_it_is_clearly_a_third_larger(sign, late, expected):
    assert still_holding([stretch(1600, sign * 0.3), stretch(400, sign * late)], GROWN) == expected


def test_the_stretch_since_the_change_is_chosen_whole():
    """The difference was 1, and has been 0.2 in the last quarter."""
    values = {8000: 0.8, 4000: 0.6, 2000: 0.2, 1000: 0.2, 500: 0.2}
    assert still_holding([stretch(*one) for one in values.items()]) == 2


def test_advice_that_was_taken_is_measured_only_on_the_rounds_since(tmp_path):
    """The policy favoured the worse action until two days ago."""
    rng, log = np.random.default_rng(0), pl.DataFrame(simulate(12, 2_000)).drop("policy")
    is_late, best = log["timestamp"] >= day(10), log["context"] != "B"
    plays_favourite = pl.Series(rng.random(len(log)) < 0.8)
    plays_first = (best == is_late) == plays_favourite
    log = log.with_columns(
        action=np.where(plays_first, "a1", "a2"), propensity=0.2 + 0.6 * plays_favourite
    )
    mu = [MU[pair] for pair in log.select("context", "action").iter_rows()]
    log = log.with_columns(
        reward=1.0 * (rng.random(len(log)) < mu), wish=np.where(best, "a1", "a2")
    )
    log.with_columns(margin=2 * pl.col("reward")).write_parquet(tmp_path / "log.parquet")
    options = "--candidate", "mine", "wish", "--metric", "margin", "up", "--window=1d"
    run = job(
        "run", tmp_path / "log.parquet", "--estimate-oracle", *options, "--out", tmp_path / "o"
    )

    late, reward = log.filter(is_late), pl.col("reward")
    ratio = (pl.col("action") == pl.col("wish")) / pl.col("propensity")
    gain = late.select(((ratio - 1) * (reward - reward.mean())).mean()).item()
    rows = {row["candidate"]: row for row in run.rows("FROM policy_candidates")}
    assert (rows["mine"]["rounds"], rows["mine"]["gain"]) == (4_000, approx(gain))
    assert rows["mine"]["measured_from"] == rows["rules"]["measured_from"] == day(10)
    # Two contexts in three gain 0.6, in the fifth of the rounds that still explore.
    assert rows["rules"]["gain_low"] < 0.08 < rows["rules"]["gain_high"] < 0.12
    assert run.value("SELECT gain_low FROM headroom_by_policy") > 0.15
    assert run.value("SELECT diff FROM metric_effects WHERE against = 'mine'") == approx(2 * gain)
    assert "That goes by the rounds from 12 Mar 2026 on" in first_screen(run)
    assert "include rounds that no longer hold" in text(section(run, "change"))


def test_a_policy_that_broke_is_rolled_back_although_it_leads_on_average(tmp_path):
    rows = plays("new", mistakes(0, 0), days=range(6)) + plays("new", mistakes(50, 50), days=[6, 7])
    rows += plays("old", mistakes(0, 50), days=range(8))
    screen = first_screen(published(tmp_path, rows, MU, "--window=1d", "--control=old"))
    # The control earns 0.7 a round, and the other 0.85 and then 0.55.
    assert "‘new’ earns 11% more than the control. Of late that no longer holds." in screen
    assert "From 8 Mar 2026 on it is 21% less" in screen
    assert "it loses about 210 in reward a week" in screen  # 0.15 × 1,400
    assert "better, but not of late" in screen
    assert "Roll ‘new’ back" in screen


@pytest.mark.parametrize(
    ("days", "late", "usual", "said"),
    [
        (16, range(9, 16), 45, "From 11 Mar 2026 on it is 21.4% more"),
        (16, range(9, 16), 45, "At that rate, on its own traffic, it wins about 1,100"),
        (14, [5, 6, 12, 13], 50, "On its own traffic, it wins about 300"),  # 2/7 of that
        (28, [23, 26], 45, "On its own traffic, it wins about 170"),  # 105 + 945 × 2 / 28
        (7, [6], 50, "On its own traffic, it wins about 150"),  # it may be a first weekend
    ],
)
def test_amounts_follow_a_lead_that_has_grown_but_no_weekend(
    scan, tmp_path, days, late, usual, said
):
    """On the `late` days it gains 0.15 in each of 1,000 rounds, or 1,050 a week."""
    rest = [number for number in range(days) if number not in late]
    rows = plays("new", mistakes(0, 0), days=late) + plays("new", mistakes(0, usual), days=rest)
    rows += plays("old", mistakes(0, 50), days=range(days))
    log = write_parquet(tmp_path / "log.parquet", rows * 5)
    assert said in scan(log, "--window=1d", "--control=old").answers


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 3, 3, 3, 3, 3, 3], True),
        ([2, 2.5, 3, 3, 3, 3.5, 4], True),
        ([3, 3, 3, 3, 3, 3, 1], True),  # one poor day
        ([1, 1, 8, 1, 1, 8, 1], False),
        ([4.5, 4.5, 4.5, 4.5, 1, 1, 1], False),  # it is over
        (([6] * 12 + [0] * 12) * 7, True),  # by day, not by hour
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_growth_from_1_to_3_lasts_if_most_days_show_it(values, sign, expected):
    size = len(values)
    assert lasts(sign * np.array(values, float), np.ones(size), 0, size, sign * 2) == expected


@pytest.mark.parametrize(
    ("high_days", "expected"),
    [([3, 4, 10, 11], True), ([10, 11], False), ([1, 2, 10, 11], False), ([4, 10, 11], False)],
)
def test_a_growth_on_two_days_lasts_if_the_same_two_had_it_the_week_before(high_days, expected):
    values = np.where(np.isin(np.arange(14), high_days), 8.0, 1.0)
    assert lasts(values, np.ones(14), 7, 7, 2) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        # Their standard error is 1 / √7, and t has 0.1% above 5.208, so the mean must pass 1.968.
        (np.array([-1, 1, -1, 1, -1, 1, 0]) + 2.0, 1),
        (np.array([-1, 1, -1, 1, -1, 1, 0]) + 1.9, 0),
        (np.repeat([-1, 1, -1, 1, -1, 1, 0], 24) + 1.9, 0),  # by day, not by hour
        (np.full(5, -1.0), -1),
        (np.full(4, -1.0), 0),
    ],
)
def test_a_sign_is_steady_if_it_stands_out_from_the_days(values, expected):
    assert steady_sign(values, np.ones(values.size), 0) == expected


def test_a_third_policy_that_overtakes_the_leader_qualifies_the_headline(scan, tmp_path):
    rows = plays("a", mistakes(0, 20), days=range(8)) + plays("b", mistakes(0, 40), days=range(8))
    rows += plays("c", mistakes(0, 80), days=range(6)) + plays("c", mistakes(0, 0), days=[6, 7])
    rows += plays("a", {("A", "a1"): 1}, days=[8])  # which does not show that the others stopped
    screen = scan(write_parquet(tmp_path / "log.parquet", rows), "--window=1d").answers
    assert "‘a’ is best over the whole log. Of late the lead of ‘a’ over ‘c’ has turned" in screen
    assert "Late in the log, though, ‘c’ is best." in screen
    assert "Giving it the traffic of ‘b’" in screen


def test_a_context_that_was_mended_gives_way_to_one_that_still_costs(scan, tmp_path):
    rows = plays("p", mistakes(10, 90), days=range(6)) + plays("p", mistakes(10, 0), days=[6, 7])
    screen = scan(write_parquet(tmp_path / "log.parquet", rows), "--window=1d").answers
    assert "a week, but less of late." in screen
    assert "From 8 Mar 2026 on it was 3.7%." in screen  # 0.03 / 0.82
    assert "What should change? In ‘A’, play ‘a1’." in screen


def test_no_advice_is_for_a_policy_that_has_stopped(scan, tmp_path):
    """The first version plays at random, and the second always plays a best action."""
    best = {pair: MU[pair] for pair in (("A", "a1"), ("B", "a2"), ("C", "a1"))}
    first = pl.DataFrame(simulate(6, 1_000)).with_columns(policy=pl.lit("v1"), propensity=0.5)
    second = pl.DataFrame(simulate(2, 1_000, mu=best, start=6))
    second = second.with_columns(policy=pl.lit("v2"), propensity=1.0)
    pl.concat([first, second]).write_parquet(tmp_path / "log.parquet")
    result = scan(tmp_path / "log.parquet", "--estimate-oracle", "--window=1d")
    assert result.value("SELECT proven FROM headroom_by_policy WHERE policy = 'v1'")
    screen = result.answers
    assert "while ‘v1’ ran" in screen
    assert "What should change? Nothing yet" in screen


@pytest.mark.parametrize(
    ("values", "day", "expected"),
    [
        ([0.3, -0.2] * 5, 1, True),  # an error of 0.5 / √2 / √10 = 0.11
        ([0.6, 0.1] * 5, 1, False),
        ([0.3, -0.2] * 10, 2, False),  # every day is alike, and only its halves differ
        ([0.3, -0.2] * 2, 1, False),  # too few
        (([0.1] * 5 + [-0.2] * 2) * 2, 1, False),
        ([-0.4, -0.2, -0.05, 0.05, 0.12, 0.16, 0.18, 0.19], 1, False),  # a learner
    ],
)
def test_a_lead_swings_if_its_days_scatter_by_enough_to_make_it(values, day, expected):
    series = np.array(values), np.ones(len(values))
    assert is_within_swings(np.mean(values), 0.01, series, day, [slice(None)]) == expected
